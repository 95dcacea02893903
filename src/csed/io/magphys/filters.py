"""``filters.dat``: the list of a catalogue's bands, and the curves that its ids stand for."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from csed.errors import CsedWarning, InputError
from csed.io.magphys import text
from csed.io.magphys.filterbin import Curve, read_filterbin
from csed.io.magphys.standard_ids import STANDARD_IDS
from csed.photometry.bands import Calibration, Filter
from csed.photometry.text import number
lazy from csed.photometry.filters import named_filter

# How far a curve may lie from its listed wavelength. Real lists are rough: H is found at 1.4 µm.
SUSPECT_OFFSET, REFUSED_OFFSET = 0.1, 0.3


@dataclass(frozen=True)
class Entry:
    """One row of ``filters.dat``. The wavelength is in µm."""

    name: str
    wavelength: float
    id: int
    fitted: bool = True


def _entry(line: str) -> Entry | None:
    name, *words = text.split(line) or [""]
    values = [value for word in words[:3] if (value := number(word)) is not None]
    if len(values) < 3 or not (name and name.isprintable()) or text.has_decimal_commas(line):
        return None
    wavelength, id, flag = values
    if not (0 < wavelength < math.inf and id.is_integer() and flag.is_integer()):
        return None
    return Entry(name, wavelength, int(id), flag != 0)


def read_entries(path: Path) -> list[Entry]:
    """The rows of a ``filters.dat``."""
    entries, commented = [], None
    for line_number, line in text.data_lines(path):
        entry, where = _entry(line), f"{path}, line {line_number}"
        if line_number == 1:
            if entry and entry.name[0] != "#":
                raise InputError(f"{where} is a band, but MAGPHYS takes it for a header. Put one above it")
        elif entry:
            # MAGPHYS fits a band "#u" as any other, and ends the list at "# u".
            if commented or entry.name[0] == "#":
                raise InputError(
                    f"{commented or where}: a band is commented out, so it is unclear whether the "
                    "observations have columns for it. If not, delete the line; if so, give it the flag 0"
                )
            entries.append(entry)
        elif not line.lstrip().startswith("#"):
            raise InputError(
                f"{where}: {line.strip()[:60]!r} is not a name, a wavelength in µm (with a decimal point), "
                "a filter id and 1 or 0"
            )
        elif _entry(line.lstrip(" \t#")):
            commented = where
    if not entries:
        raise InputError(f"{path} lists no bands")
    return entries


def write_entries(path: Path, entries: Sequence[Entry]) -> None:
    """Write a ``filters.dat``."""
    rows = (f"{text.quoted(e.name):12} {e.wavelength!s:>10} {e.id:5} {e.fitted:3}\n" for e in entries)
    text.write(path, "".join(["#name lambda_eff filter_id fit?\n", *rows]).encode())


def read_filters(path: Path, filterbin: Path | None = None, *, curves: bool = True) -> tuple[Filter, ...]:
    """The filters of a ``filters.dat``.

    Parameters
    ----------
    path
        The list.
    filterbin
        A ``FILTERBIN.RES``, by default that of ``$FILTERS``. Without one, the standard ids of common bands
        stand for csed's named curves.
    curves
        False leaves the curves empty, which is enough for ``.lbr`` libraries.
    """
    entries = read_entries(path)
    if not curves:
        return tuple(Filter(e.name, e.wavelength, np.empty(0), np.empty(0), fitted=e.fitted) for e in entries)
    source = filterbin or os.environ.get("FILTERS")
    if source:
        stored = dict(enumerate(read_filterbin(Path(source)), 1))
        _check_ids(path, [e for e in entries if e.id not in stored], f"{source} has ids 1 to {len(stored)}")
        found = [_from_stored(stored[entry.id], f"{source}, id {entry.id}") for entry in entries]
    else:
        unknown = [entry for entry in entries if entry.id not in STANDARD_IDS]
        _check_ids(path, unknown, "set FILTERS or --filterbin to the FILTERBIN.RES that has the curves")
        found = [named_filter(STANDARD_IDS[entry.id]) for entry in entries]
    for entry, band in zip(entries, found, strict=True):
        _check_wavelength(path, entry, band)
    return tuple(
        replace(band, name=entry.name, nominal_wavelength=entry.wavelength, fitted=entry.fitted)
        for entry, band in zip(entries, found, strict=True)
    )


def _check_ids(path: Path, unknown: list[Entry], advice: str) -> None:
    if unknown:
        ids = ", ".join(f"{entry.id} ({entry.name})" for entry in unknown)
        raise InputError(f"{path}: unknown filter id {ids}; {advice}")


def _mean_wavelength(curve: Curve | Filter) -> float:
    area = np.trapezoid(curve.response, curve.wavelength)
    return float(np.trapezoid(curve.response * curve.wavelength, curve.wavelength) / area)


def _from_stored(curve: Curve, where: str) -> Filter:
    """Sort a curve, keeping its negative responses as MAGPHYS does, but not a point at wavelength zero."""
    order = np.argsort(curve.wavelength, kind="stable")
    order = order[curve.wavelength[order] > 0]
    curve = Curve(curve.label, curve.wavelength[order].astype(float), curve.response[order].astype(float))
    if not 0 < np.trapezoid(curve.response, curve.wavelength) < math.inf:
        raise InputError(f"{where}: the curve is empty or damaged")
    mean = _mean_wavelength(curve)
    # MAGPHYS quotes all dust emission for constant nu F_nu at the mean wavelength.
    dust = Calibration(mean, slope=1)
    return Filter(curve.label, mean / 1e4, curve.wavelength, curve.response, dust_calibration=dust)


def _check_wavelength(path: Path, entry: Entry, band: Filter) -> None:
    mean = _mean_wavelength(band) / 1e4
    offset = abs(mean / entry.wavelength - 1)
    message = (
        f"{path}: {entry.name} is listed at {entry.wavelength:g} µm, "
        f"but the curve of id {entry.id} ({band.name}) lies at {mean:.4g} µm"
    )
    if entry.fitted and offset > REFUSED_OFFSET:
        raise InputError(f"{message}. Correct the id or the wavelength, or switch the band off")
    if offset > SUSPECT_OFFSET:
        warnings.warn(message, CsedWarning, stacklevel=3)
