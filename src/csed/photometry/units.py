"""Turning fluxes into janskys and distances into megaparsecs. astropy is imported only for its own units."""

from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.photometry.rules import rescale

AB = "AB"
LINE_UNIT = "erg/(s cm2)"
_AB_ZERO = 10 ** (8.9 / 2.5)  # Jy
# By lower-case spelling, except for MJy.
_JANSKYS = {"jy": 1.0, "mjy": 1e-3, "ujy": 1e-6, "µjy": 1e-6, "μjy": 1e-6, "mujy": 1e-6, "njy": 1e-9}
_JANSKYS |= {"microjy": 1e-6, "nanomaggy": 1e-9 * _AB_ZERO, "nanomaggies": 1e-9 * _AB_ZERO}
_AB_SPELLINGS = {"ab", "abmag", "magab", "mag(ab)", "ab_mag", "mag_ab"}


def flux_unit(unit: Any) -> float | str:
    """How many janskys a unit (text or astropy's) is, or `AB` for AB magnitudes."""
    text = str(unit).strip()
    spelling = text.lower().replace(" ", "")
    if spelling in _AB_SPELLINGS:
        return AB
    if spelling in _JANSKYS and not text.startswith("M"):
        return _JANSKYS[spelling]
    if spelling == "mag":
        raise InputError(
            "the unit 'mag' could be AB or Vega: if these are AB magnitudes, give the unit as AB"
        )
    if spelling == "mjy":
        raise InputError(f"{text!r} is megajanskys: write mJy for millijanskys")
    return _factor(unit, "Jy", "flux density, such as Jy, mJy, uJy, nJy or AB")


def to_jansky(flux: Floats, error: Floats, unit: Any, error_unit: Any = None) -> tuple[Floats, Floats]:
    """Convert fluxes and errors. The errors are in `unit` too, unless they have their own."""
    scale = flux_unit(unit)
    error_scale = scale if error_unit is None else AB if str(error_unit) == "mag" else flux_unit(error_unit)
    if isinstance(scale, float) and isinstance(error_scale, float):
        return rescale(flux, scale), rescale(error, error_scale)
    if scale != error_scale:
        raise InputError(f"a flux in {unit} cannot have its error in {error_unit}")
    # Catalogues mark a missing magnitude with 0, -9.99, 99 or -99, and a missing error with 9.99 or 99.
    magnitude = np.where((flux > -9) & (flux < 50) & (flux != 0), flux, np.nan)
    janskys = _AB_ZERO * 10 ** (-0.4 * magnitude)
    return janskys, janskys * np.where(np.abs(error) < 9, error, np.nan) * (0.4 * np.log(10))


def line_unit(unit: Any) -> float:
    """How many erg/s/cm2 a unit (text or astropy's) is."""
    return _factor(unit, LINE_UNIT, "line flux, such as 1e-17 erg/(s cm2)")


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
    unit, error_unit = getattr(flux, "unit", None), getattr(error, "unit", None)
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
    unit = getattr(distance, "unit", None)
    return as_floats(distance, "distance") * (1.0 if unit is None else megaparsecs(unit))


def megaparsecs(unit: Any) -> float:
    """How many Mpc a unit (text or astropy's) is."""
    return 1.0 if str(unit).lower() == "mpc" else _factor(unit, "Mpc", "distance")


def _factor(unit: Any, target: str, kind: str) -> float:
    import astropy.units

    try:
        return float(astropy.units.Unit(unit).to(target))
    except ValueError, TypeError:
        raise InputError(f"{str(unit)!r} is not a unit of {kind}") from None


def _gathered(values: Any) -> Any:
    """One quantity from a list of them, whose units NumPy would drop."""
    if not isinstance(values, list | tuple):
        return values
    items = [_gathered(item) if isinstance(item, list | tuple) else item for item in values]
    if not any(hasattr(item, "unit") for item in items):
        return values
    import astropy.units

    try:
        return astropy.units.Quantity(items, subok=True)
    except (ValueError, TypeError) as error:
        raise InputError(f"a list mixes values of different kinds of unit: {error}") from None
