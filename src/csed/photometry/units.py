"""Turning fluxes into janskys and distances into megaparsecs. astropy is imported only for its own units."""

import re
import warnings
from typing import Any

import numpy as np
lazy import astropy.units

from csed.arrays import Floats
from csed.errors import InputError
from csed.photometry.rules import is_marker, rescale

AB = "AB"
LINE_UNIT = "erg/(s cm2)"
LUMINOSITY_UNIT = "erg/s"
LOGARITHM = re.compile(r"(?:log(?:10)?|dex|(?=\[))\s*[(\[]?(?P<unit>.*?)[)\]]?")  # [erg/s] is CDS's form
_AB_ZERO = 10 ** (8.9 / 2.5)  # Jy
_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "n": 1e-9, "nano": 1e-9}
_PREFIXES |= dict.fromkeys(("u", "μ", "mu", "micro"), 1e-6)
_AB_SPELLING = re.compile(r"ab(mag(nitude)?s?)?|mag(nitude)?s?ab")
# A non-detection's limiting magnitude lies between these, unlike the 9.99 or 99 of a missing error.
_LIMITING_MAGNITUDES = 10.0, 40.0


def flux_unit(unit: Any) -> float | str:
    """How many janskys a unit (text or astropy's) is, or `AB` for AB magnitudes."""
    text = str(unit).strip()
    spelling = re.sub(r"[-_ ()=]", "", text.casefold())
    if _AB_SPELLING.fullmatch(spelling):
        return AB
    if is_magnitude(unit):
        raise InputError(
            "the unit 'mag' could be AB or Vega: if these are AB magnitudes, give the unit as AB"
        )
    if spelling == "mjy" and text.startswith("M"):
        raise InputError(f"{text!r} is megajanskys: write mJy for millijanskys")
    if (match := re.fullmatch(r"(.*)(jy|janskys?|janskies)", spelling)) and match[1] in _PREFIXES:
        return _PREFIXES[match[1]]
    if re.fullmatch(r"nanomagg(y|ies)|nmgy", spelling):
        return 1e-9 * _AB_ZERO
    if match := re.fullmatch(r"zp[ =]?(-?\d\d?(\.\d*)?)", text.lower()):
        return _AB_ZERO * 10 ** (-0.4 * float(match[1]))
    return _factor(unit, "Jy", "flux density, such as Jy, mJy, uJy, nJy or AB")


def is_magnitude(unit: Any) -> bool:
    """Whether a unit is magnitudes, of no stated system."""
    return bool(re.fullmatch(r"mag(nitude)?s?", str(unit).strip().lower()))


def to_jansky(flux: Floats, error: Floats, unit: Any, error_unit: Any = None) -> tuple[Floats, Floats]:
    """Convert fluxes and errors. The errors are in `unit` too, unless they have their own."""
    scale = flux_unit(unit)
    error_scale = scale if error_unit is None else AB if is_magnitude(error_unit) else flux_unit(error_unit)
    if isinstance(scale, float) and isinstance(error_scale, float):
        return rescale(flux, scale), rescale(error, error_scale)
    if scale != error_scale:
        raise InputError(f"a flux in {unit} cannot have its error in {error_unit}")
    # Catalogues mark a missing magnitude with 0, -9.99, 99 or -99, and a missing error with 9.99 or 99.
    janskys = _from_magnitudes(np.where((flux > -9) & (flux < 50) & (flux != 0), flux, np.nan))
    sigma = janskys * np.where(np.abs(error) < 9, error, np.nan) * (0.4 * np.log(10))
    # As in BPZ, 99 is instead a non-detection if its error is the magnitude of 1 sigma.
    undetected = (flux >= 50) & (error > _LIMITING_MAGNITUDES[0]) & (error < _LIMITING_MAGNITUDES[1])
    depth = _from_magnitudes(np.where(undetected, error, np.nan))
    return np.where(undetected, 0.0, janskys), np.where(undetected, depth, sigma)


def _from_magnitudes(magnitude: Floats) -> Floats:
    return _AB_ZERO * 10 ** (-0.4 * magnitude)


def line_unit(unit: Any) -> float:
    """How many erg/s/cm2 a unit (text or astropy's) is."""
    return _factor(unit, LINE_UNIT, "line flux, such as 1e-17 erg/(s cm2)")


def to_ergs(luminosity: Floats, error: Floats, unit: Any, error_unit: Any = None) -> tuple[Floats, Floats]:
    """Luminosities and errors in erg/s. With a unit such as ``log(erg/s)`` the errors are in dex."""
    logarithm = LOGARITHM.fullmatch(str(unit).strip())
    scale = _luminosity_unit(logarithm["unit"] or LUMINOSITY_UNIT if logarithm else unit)
    if not logarithm:
        error_scale = scale if error_unit is None else _luminosity_unit(error_unit)
        return (
            np.where(is_marker(luminosity), luminosity, luminosity * scale),
            np.where(is_marker(error), error, error * error_scale),
        )
    # As with magnitudes, 0, 99 and -99 are gaps.
    is_gap = is_marker(luminosity) | (luminosity == 0) | ((luminosity >= 99) & (luminosity < 1e21))
    linear = scale * 10 ** np.where(is_gap, np.nan, luminosity.clip(max=99))
    return linear, linear * np.log(10) * np.where(np.abs(error) < 9, error, np.nan)


def _luminosity_unit(unit: Any) -> float:
    return _factor(unit, LUMINOSITY_UNIT, "luminosity, such as erg/s, 1e42 erg/s, W or log(erg/s)")


def unit_of(values: Any) -> Any:
    """The unit of a quantity or column, even one inside a NumPy masked array; otherwise None."""
    unit = getattr(values, "unit", None)
    return getattr(values.data, "unit", None) if unit is None and _is_masked(values) else unit


def _is_masked(values: Any) -> bool:
    # Asking np.ma would import it, which a plain array can be spared.
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


def as_floats(values: Any, name: str) -> Floats:
    """A plain array of `values`, without any unit, with NaN for those that are masked or None."""
    try:
        floats = np.asarray(getattr(values, "unmasked", values), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    mask = getattr(values, "mask", None)
    return np.where(mask, np.nan, floats) if isinstance(mask, np.ndarray | np.bool_) else floats


def as_jansky(flux: Any, error: Any) -> tuple[Floats, Floats]:
    """Fluxes and errors in Jy, from plain numbers in Jy or from quantities."""
    flux, error = _gathered(flux), _gathered(error)
    unit, error_unit = unit_of(flux), unit_of(error)
    values = as_floats(flux, "flux"), as_floats(error, "error")
    if unit is None and error_unit is None:
        return values
    if unit is None or error_unit is None:
        raise InputError("give both flux and error a unit, or neither")
    if values[0].shape != values[1].shape:
        raise InputError(f"flux has the shape {values[0].shape}, but error {values[1].shape}")
    return to_jansky(*values, unit, error_unit)


def as_megaparsecs(distance: Any) -> Floats:
    """Distances in Mpc, from plain numbers in Mpc or from quantities."""
    distance = _gathered(distance)
    unit = unit_of(distance)
    return as_floats(distance, "distance") * (1.0 if unit is None else megaparsecs(unit))


def as_redshifts(redshift: Any) -> Floats:
    """Redshifts, which may be a quantity only if it is no velocity, distance or the like."""
    redshift = _gathered(redshift)
    unit = unit_of(redshift)
    scale = 1.0 if unit is None or str(unit) == "redshift" else _factor(unit, "", "redshift")
    return as_floats(redshift, "redshift") * scale


def megaparsecs(unit: Any) -> float:
    """How many Mpc a unit (text or astropy's) is."""
    return 1.0 if str(unit).lower() == "mpc" else _factor(unit, "Mpc", "distance")


def _factor(unit: Any, target: str, kind: str) -> float:
    try:
        with warnings.catch_warnings(action="ignore", category=astropy.units.UnitsWarning):
            return float(astropy.units.Unit(unit).to(target))
    except ValueError, TypeError:
        raise InputError(f"{str(unit)!r} is not a unit of {kind}") from None


def _gathered(values: Any) -> Any:
    """One quantity from a list of them, whose units NumPy would drop."""
    if not isinstance(values, list | tuple):
        return values
    items = [_gathered(item) if isinstance(item, list | tuple) else item for item in values]
    units = [unit_of(item) for item in items]
    if all(unit is None for unit in units):
        return [as_floats(item, "a list") for item in items] if any(map(_is_masked, items)) else values
    try:
        plain = [as_floats(item, "a list") for item in items]
        return astropy.units.Quantity(
            [item if unit is None else item * unit for item, unit in zip(plain, units, strict=True)],
            subok=True,
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"a list mixes values of different kinds of unit: {error}") from None
