"""Filters from a user's own curve, a top hat, or a single wavelength or frequency."""

import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from csed.errors import InputError
from csed.photometry.bands import LIGHT_SPEED, Calibration, Filter
lazy from csed.photometry.text import number, read_lines

Response = Literal["photon", "energy"]

_ANGSTROMS = {"a": 1.0, "aa": 1.0, "å": 1.0, "angstrom": 1.0, "nm": 10.0, "mm": 1e7, "cm": 1e8, "m": 1e10}
_ANGSTROMS |= dict.fromkeys(("um", "µm", "μm", "micron"), 1e4)
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9, "thz": 1e12}
# Wider than any model: from the extreme ultraviolet to 10 MHz.
_SHORTEST, _LONGEST = 90.0, 3e11  # Å


def angstroms(values: Any, unit: str) -> Any:
    """Wavelengths in Å, from wavelengths or frequencies in `unit`."""
    spelling = unit.lower().removesuffix("s")
    if spelling in _HERTZ:
        return LIGHT_SPEED / (values * _HERTZ[spelling])
    if spelling in _ANGSTROMS:
        return values * _ANGSTROMS[spelling]
    raise InputError(f"{unit!r} is not a unit of wavelength or frequency, such as AA, nm, um, mm or GHz")


def _position(value: Any) -> float:
    """A wavelength in Å, from a quantity or from text such as ``"870 um"`` or ``"1.4GHz"``."""
    match = re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d]+)\s*", str(value))
    if not match or float(match[1]) == 0:
        raise InputError(f'{value!r} is not a wavelength or frequency with its unit, such as "870 um"')
    return angstroms(float(match[1]), match[2])


def from_curve(
    name: str,
    wavelength: ArrayLike,
    transmission: ArrayLike,
    *,
    unit: str,
    response: Response,
    calibration: Calibration | None = None,
) -> Filter:
    """A filter from a tabulated curve.

    Parameters
    ----------
    name
        What catalogues and results call it.
    wavelength, transmission
        In any order, and on any scale. Negative values, the noise of a measured curve, count as zero.
    unit
        Of `wavelength`: AA, nm, um, mm, cm, m, or a frequency from Hz to THz.
    response
        Whether the curve is the signal per ``"photon"`` or per unit of ``"energy"``.
    calibration
        The spectrum that quoted flux densities assume, if not constant F_nu.
    """
    if response not in ("photon", "energy"):
        raise InputError(f'filter {name}: response is "photon" or "energy", not {response!r}')
    points, signal = np.asarray(wavelength, float), np.asarray(transmission, float)
    if points.ndim != 1 or points.shape != signal.shape or len(np.unique(points)) < 2:
        raise InputError(f"filter {name}: a curve needs two or more wavelengths, each with a response")
    if not (
        np.isfinite(points).all() and np.isfinite(signal).all() and points.min() > 0 and signal.max() > 0
    ):
        raise InputError(
            f"filter {name}: a curve needs positive wavelengths, finite values and some response"
        )
    points = angstroms(points, unit)
    if points[0] > points[-1]:
        # Reversing, unlike sorting, keeps the two sides of a vertical edge in their order.
        points, signal = points[::-1], signal[::-1]
    order = np.argsort(points, kind="stable")
    points, signal = points[order], signal[order].clip(0)
    if response == "energy":
        signal = signal / points

    # Long empty wings would make a band seem to reach where the models do not.
    signal = signal / signal.max()
    inside = np.flatnonzero(signal > 1e-5)
    kept = slice(max(inside[0] - 1, 0), inside[-1] + 2)
    points, signal = points[kept], signal[kept]
    pivot = np.sqrt(np.trapezoid(signal * points, points) / np.trapezoid(signal / points, points))
    if not _SHORTEST < pivot < _LONGEST:
        raise InputError(
            f"filter {name} lies at {pivot / 1e4:.3g} µm, far from any model: is its unit right?"
        )
    nominal = pivot if calibration is None else calibration.wavelength
    return Filter(name, float(nominal / 1e4), points, signal, calibration or Calibration())


def top_hat(name: str, start: Any, end: Any) -> Filter:
    """A filter that counts all photons alike between two wavelengths or frequencies, such as ``"8 um"``."""
    return _flat(name, _position(start), _position(end))


def monochromatic(name: str, wavelength: Any) -> Filter:
    """A band at one wavelength or frequency, such as ``"1.2 mm"`` or ``"1.4 GHz"``."""
    centre = _position(wavelength)
    return _flat(name, centre * (1 - 1e-4), centre * (1 + 1e-4), points=2)


def _flat(name: str, start: float, end: float, points: int = 65) -> Filter:
    if start == end:
        raise InputError(f"filter {name}: the two ends of a top hat must differ")
    return from_curve(name, np.geomspace(start, end, points), np.ones(points), unit="AA", response="photon")


def read_curve(path: str | Path, *, unit: str, response: Response, name: str | None = None) -> Filter:
    """A filter from a text file of wavelengths and responses, with any header above them.

    See `from_curve`. The name defaults to the file's.
    """
    path = Path(path)
    rows: list[list[float]] = []
    for index, line in enumerate(read_lines(path), 1):
        cells = re.findall(r'[^\s,;|"]+', line.partition("#")[0])
        values = [value for value in map(number, cells) if value is not None]
        if len(values) == len(cells) == 2:
            rows.append(values)
        # A lone number above the curve is the count of its points.
        elif cells and (rows or len(values) == len(cells) > 2):
            raise InputError(
                f"{path}, line {index}: expected a wavelength and a response, with decimal points, "
                f"not {line.strip()!r}"
            )
    if not rows:
        raise InputError(f"{path}: no line holds a wavelength and a response")
    wavelength, transmission = np.array(rows).T
    if (np.diff(wavelength) > 0).any() and (np.diff(wavelength) < 0).any() and _one_way(transmission):
        raise InputError(f"{path}: the wavelength must be the first column, and the response the second")
    try:
        return from_curve(name or path.stem, wavelength, transmission, unit=unit, response=response)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _one_way(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())
