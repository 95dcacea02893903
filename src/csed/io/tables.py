"""Reading a table with named columns into a `Catalog`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.arrays import Bools, Floats
from csed.errors import CsedWarning, InputError
from csed.io import spellings
from csed.io.layout import BandColumns, Layout, find_layout, listed
from csed.io.mapping import ColumnMapping
from csed.io.sources import CellError, Column, load_columns
from csed.photometry import units
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog, row_label
from csed.photometry.reddening import MAX_EBV, correction
from csed.photometry.rules import Rules, rescale
from csed.photometry.text import number


def read_table(
    source: Any,
    filters: Sequence[Filter] | None,
    rules: Rules,
    mapping: ColumnMapping,
    *,
    unit: str | None = None,
    deredden: bool = False,
) -> Catalog:
    """Read a file or a table in memory. `csed.catalog_loader.load_catalog` describes the arguments."""
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"
    stated, unit = spellings.Names(mapping.roles.values()), unit or mapping.unit

    def is_redshift(name: str) -> bool:
        return spellings.has_role(name, "redshift") or bool(stated.find(name))

    try:
        columns = load_columns(source, is_redshift)
        layout = find_layout(list(columns), mapping, filters)
        ids = _ids(columns, layout)
        catalog = _read(columns, layout, ids, rules, unit, deredden)
        doubts = [*layout.doubts, *_unit_doubts(columns, layout, unit)]
    except CellError as error:
        raise InputError(f"{label}, {row_label(error.row, ids)}, column {error.column!r}: {error}") from None
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(label) else f"{label}: {error}") from None
    for doubt in doubts:
        warnings.warn(f"{label}: {doubt}", CsedWarning, stacklevel=3)
    return catalog


def _ids(columns: Mapping[str, Column], layout: Layout) -> NDArray[np.str_]:
    count = len(columns[layout.roles["redshift"]].values)
    if count == 0:
        raise InputError("it has no rows")
    return columns[layout.roles["id"]].text() if "id" in layout.roles else np.arange(1, count + 1).astype(str)


def _read(
    columns: Mapping[str, Column],
    layout: Layout,
    ids: NDArray[np.str_],
    rules: Rules,
    unit: str | None,
    deredden: bool,
) -> Catalog:
    roles = {role: columns[name] for role, name in layout.roles.items()}
    redshift, distance = roles["redshift"].numbers(), None
    if "distance" in roles:
        distance = roles["distance"].numbers() * units.megaparsecs(roles["distance"].unit or "Mpc")
    ebv = _reddening(roles.get("ebv")) if deredden else None

    # A row for each band, so that each column is written in one run of memory.
    flux, error = np.full((2, len(layout.filters), len(ids)), np.nan)
    limit = np.zeros(flux.shape, bool)
    position = {band.name: index for index, band in enumerate(layout.filters)}
    n_masked = 0
    for band in layout.bands:
        index = position[band.filter.name]
        flux[index], error[index] = _photometry(columns, band, unit)
        if ebv is not None:
            factor = correction(band.filter, ebv, redshift)
            flux[index], error[index] = rescale(flux[index], factor), rescale(error[index], factor)
        limit[index] = columns[band.limit].truths() if band.limit else band.settings.limit is True
        for flag in band.flags:
            hidden = _matches(columns[flag], band.settings.mask)
            n_masked += int(np.count_nonzero(hidden & ~np.isnan(flux[index])))
            flux[index, hidden] = error[index, hidden] = np.nan

    floors = {band.filter.name: band.settings.error_floor for band in layout.bands}
    rules = replace(rules, band_floors={name: floor for name, floor in floors.items() if floor is not None})
    remarks = {
        "no column of ids: rows are numbered from 1": "id" not in roles,
        f"columns not used: {listed(layout.unused)}": layout.unused,
        f"fluxes masked by their flags: {n_masked:,}": n_masked,
        "fluxes corrected for Galactic extinction (Gordon et al. 2023, R_V = 3.1)": deredden,
    }
    return replace(
        Catalog.from_measurements(ids, redshift, flux.T, error.T, layout.filters, rules, distance, limit.T),
        remarks=tuple(remark for remark, applies in remarks.items() if applies),
        columns=_describe(columns, layout, unit),
    )


def _unit(column: Column, band: BandColumns, general: str | None) -> Any:
    """The band's unit in the mapping, else the column's own, else the one given for the whole table."""
    if band.settings.unit:
        return band.settings.unit
    if band.filter.line:
        return column.unit or units.LINE_UNIT
    # A bare "mag" leaves open which magnitudes.
    if column.unit is None or (
        str(column.unit) == "mag" and general and units.flux_unit(general) == units.AB
    ):
        return general or "Jy"
    return column.unit


def _unit_doubts(columns: Mapping[str, Column], layout: Layout, general: str | None) -> list[str]:
    bands = [(columns[b.flux], b) for b in layout.bands if not (b.settings.unit or b.filter.line)]
    if general is None:
        hints = {column.hint for column, _ in bands if column.unit is None and column.hint}
        return [f"the file mentions {hint}, but the fluxes are read in Jy (see --unit)" for hint in hints]
    scale = units.flux_unit(general)
    others = [column.name for column, band in bands if units.flux_unit(_unit(column, band, general)) != scale]
    return [f"columns read in their own unit, not in {general}: {listed(others)}"] if others else []


def _photometry(
    columns: Mapping[str, Column], band: BandColumns, general: str | None
) -> tuple[Floats, Floats]:
    column = columns[band.flux]
    errors = columns[band.error] if band.error else Column("", np.full(len(column.values), np.nan))
    flux, error = column.numbers(), errors.numbers()
    unit, error_unit = _unit(column, band, general), None if band.settings.unit else errors.unit
    if column.unit is None and general is None and str(error_unit) not in ("None", unit):
        raise InputError(f"column {errors.name!r} is in {error_unit}, but {column.name!r} has no unit")
    try:
        if band.filter.line:
            return rescale(flux, units.line_unit(unit)), rescale(error, units.line_unit(error_unit or unit))
        return units.to_jansky(flux, error, unit, error_unit)
    except InputError as cause:
        raise InputError(f"column {column.name!r}: {cause}") from None


def _reddening(column: Column | None) -> Floats:
    if column is None:
        raise InputError("--deredden needs a column ebv, with each galaxy's Galactic E(B-V)")
    ebv = column.numbers()
    if (wrong := ~((ebv >= 0) & (ebv <= MAX_EBV))).any():
        row = int(wrong.argmax())
        raise CellError(column.name, row, f"E(B-V) must be from 0 to {MAX_EBV:g}, not {ebv[row]:g}")
    return ebv


def _matches(flags: Column, mask: Sequence[str | float]) -> Bools:
    """The rows whose flag is one of the numbers, or fits one of the patterns, in `mask`."""

    def hides(flag: str) -> bool:
        value = {"true": 1.0, "false": 0.0}.get(flag.lower(), number(flag))
        return any(fnmatchcase(flag, item) if isinstance(item, str) else value == item for item in mask)

    values, rows = np.unique(flags.text(), return_inverse=True)
    # Few spellings of a gap are safe here: DustPedia has a flag NA.
    return np.array([flag not in ("", "nan") and hides(flag) for flag in values.tolist()])[rows]


def _describe(columns: Mapping[str, Column], layout: Layout, unit: str | None) -> tuple[tuple[str, str], ...]:
    parts: dict[str | None, str] = {name: role for role, name in layout.roles.items()}
    if name := layout.roles.get("distance"):
        parts[name] = f"luminosity distance in {columns[name].unit or 'Mpc'}"
    parts[layout.roles.get("ebv")] = "Galactic E(B-V), for --deredden"
    for band in layout.bands:
        kind = "upper limit" if band.settings.limit is True else "flux"
        parts[band.flux] = f"{kind} of {band.filter.name} in {_unit(columns[band.flux], band, unit)}"
        parts[band.error] = f"error of {band.filter.name}"
        parts[band.limit] = f"marks upper limits of {band.filter.name}"
        parts |= dict.fromkeys(band.flags, "flag")
    return tuple((name, parts.get(name, "not used")) for name in columns)
