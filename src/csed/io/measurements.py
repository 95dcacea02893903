"""One band's columns as fluxes, errors and limits in Jy, whatever unit and form they are written in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.io import spellings, stated_units
from csed.io.columns import ABOVE, BELOW, Column
from csed.io.layout import listed
from csed.photometry import units
from csed.photometry.bands import Filter
from csed.photometry.plausibility import check_not_magnitudes
from csed.photometry.rules import rescale


@dataclass(frozen=True)
class Unit:
    """The unit of a band's columns, and who said so: mapping, column, option, name, comment or nobody."""

    name: Any
    source: str


def flux_unit(
    column: Column, general: str | None, mapped: str | None = None, *, band: Filter | None = None
) -> Unit:
    """The first that there is of the band's unit in the mapping, the column's own, and the table's."""
    if band and band.is_luminosity:
        unit = mapped or column.unit or units.LUMINOSITY_UNIT
        is_logarithm = re.match(r"log|lg", column.name.lower()) and not units.LOGARITHM.fullmatch(str(unit))
        return Unit(f"log({unit})" if is_logarithm else unit, "mapping" if mapped else "column")
    if mapped:
        return Unit(mapped, "mapping")
    if band and band.line:
        return Unit(column.unit or units.LINE_UNIT, "column")
    implied = spellings.implied_unit(column.name)
    own = column.unit or (implied if spellings.is_magnitude(column.name) else None)
    # A bare "mag" leaves open which magnitudes.
    if units.is_magnitude(own):
        stated = general or _commented_unit(column.comments)
        return Unit(stated if stated and units.flux_unit(stated) == units.AB else own, "column")
    if own is not None:
        return Unit(own, "column")
    if general or implied:
        return Unit(general, "option") if general else Unit(implied, "name")
    commented = _commented_unit(column.comments)
    return Unit(commented, "comment") if commented else Unit("Jy", "nobody")


@lru_cache(maxsize=1)
def _commented_unit(comments: tuple[str, ...]) -> str | None:
    return stated_units.commented_unit(comments)


def cigale_needs_unit(column: str | None) -> str:
    """The refusal of a file of no stated unit that has such a column, or else CIGALE's limits."""
    sign = f"{column!r} is CIGALE's name for a band" if column else "it is read with CIGALE's limits"
    return f"{sign}, and CIGALE's fluxes are in mJy where csed's are in Jy: give --unit mJy or --unit Jy"


def review(
    bands: Sequence[tuple[Column, Unit, int]],
    filters: Sequence[Filter],
    flux: Floats,
    error: Floats,
    general: str | None,
) -> tuple[list[str], list[str]]:
    """Remarks and warnings on the units of the bands, each of which has its row of `flux` and `error`."""
    if unstated := [(column.name, row) for column, unit, row in bands if unit.source == "nobody"]:
        check_not_magnitudes([(name, filters[row], flux[row], error[row]) for name, row in unstated])
    reasons = {"comment": "a comment in the file says", "name": "their names imply"}
    remarks = {
        f"fluxes read in {unit.name}, as {reasons[unit.source]}"
        for _, unit, _ in bands
        if unit.source in reasons
    }
    if general is None:
        return sorted(remarks), []
    own = [
        column.name
        for column, unit, row in bands
        if unit.source == "column" and not filters[row].line and not _same(unit.name, general)
    ]
    doubts = {f"columns read in their own unit, not in {general}: {listed(own)}"} if own else set()
    for column, unit, _ in bands:
        with suppress(InputError):
            if unit.source == "option" and not _same(
                stated := _commented_unit(column.comments) or general, general
            ):
                doubts.add(f"a comment gives the unit as {stated}, but the fluxes are read in {general}")
    return sorted(remarks), sorted(doubts)


def _same(unit: Any, other: Any) -> bool:
    return units.flux_unit(unit) == units.flux_unit(other)


def measure(
    column: Column, errors: Column | None, unit: Unit, *, band: Filter | None = None
) -> tuple[Floats, Floats, Ints]:
    """A band's fluxes and errors, and the marks of any that are written as limits, such as ``<3``."""
    flux, marks = column.bounds()
    error, error_unit = np.full(len(flux), np.nan), None
    if errors is not None:
        error, error_unit = _sigma(errors, flux, unit)
        if spellings.spread(errors.name) == "inverse variance":  # whose zero is a band not observed
            flux = np.where(np.isnan(error), np.nan, flux)
        if unit.source == "nobody" and str(error_unit) not in ("None", unit.name):
            raise InputError(f"column {errors.name!r} is in {error_unit}, but {column.name!r} has no unit")
    try:
        if band and band.is_luminosity:
            return *units.to_ergs(flux, error, unit.name, error_unit), marks
        if band and band.line:
            scale, error_scale = units.line_unit(unit.name), units.line_unit(error_unit or unit.name)
            return rescale(flux, scale), rescale(error, error_scale), marks
        return *units.to_jansky(flux, error, unit.name, error_unit), marks
    except InputError as cause:
        raise InputError(f"column {column.name!r}: {cause}") from None


def lower_bound(unit: Unit) -> int:
    """The mark of a lower limit on the flux: on a magnitude, that is ``<``."""
    try:
        return BELOW if units.flux_unit(unit.name) == units.AB else ABOVE
    except InputError:  # a line's unit
        return ABOVE


def _sigma(errors: Column, flux: Floats, unit: Unit) -> tuple[Floats, Any]:
    """Standard deviations and their unit, if it is not the flux's, from any measure of spread."""
    values, kind = errors.numbers(), spellings.spread(errors.name)
    own = None if unit.source == "mapping" else errors.unit
    if kind == "error":
        return values, own
    values = np.where(values > 0, values, np.nan)
    if kind == "signal-to-noise ratio":
        if lower_bound(unit) == BELOW:
            return 2.5 / np.log(10) / values, None
        return np.abs(flux) / values, None
    # The unit of a variance is some power of a flux's, spelled in any way.
    root = None if own is None else re.sub(r"^1 ?/ ?|[\s^*(]*-?2\)?$", "", str(own))
    return values ** (0.5 if kind == "variance" else -0.5), root
