"""Turns whatever a user calls a catalogue into a `Catalog`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csed.errors import CsedWarning, InputError
from csed.io import spellings, text_tables
from csed.io.layout import match_filter
from csed.io.mapping import load_mapping
from csed.io.sources import declared_format
from csed.io.tables import read_table
from csed.loaders import PathLike, load_filters
from csed.models.conventions import Conventions
from csed.photometry import text, units
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog, row_label
from csed.photometry.filters import find_filter
from csed.photometry.plausibility import suspect_input
from csed.photometry.rules import CLASSIC, HIGHZ, RULES, TABLE, Rules

FORMATS = ("table", "magphys")
LIMITS = ("cigale",)


def load_catalog(
    source: Any,
    filters: PathLike | Iterable[str | Filter] | None = None,
    conventions: Conventions | None = None,
    *,
    mapping: PathLike | Mapping[str, Any] | None = None,
    unit: str | None = None,
    limits: str | None = None,
    error_floor: float = TABLE.error_floor,
    deredden: bool = False,
    non_detections: str | None = None,
    format: str | None = None,
) -> Catalog:
    """Read and check a catalogue.

    Parameters
    ----------
    source
        The path of a table or of a MAGPHYS ``observations.dat``, an astropy table, a data frame, or a
        `Catalog`, which is returned as it is.
    filters
        The bands to read, as for `csed.Fitter`. By default, all that the table's columns are named after.
    conventions
        Those of the fit. They say which version of MAGPHYS an ``observations.dat`` is meant for.
    mapping
        The path of a mapping file, or a dictionary with its keys.
    unit
        Of the fluxes that do not carry their own: Jy (the default), mJy, uJy, nJy or AB.
    limits
        ``"cigale"`` if a negative error marks an upper limit.
    error_floor
        No error is less than this fraction of its flux.
    deredden
        Correct for Galactic extinction, by the column ``ebv``.
    non_detections
        ``"table"``, ``"classic"`` or ``"highz"``, to override the rules that go with the format.
    format
        ``"table"`` to read columns by name or ``"magphys"`` by position, for a file that could be either.
    """
    bands = None if filters is None else load_filters(filters)
    if isinstance(source, Catalog):
        if mapping or unit or limits or deredden or non_detections or format:
            raise InputError("a Catalog has been read already: give the options for reading to load_catalog")
        if bands is not None and [band.name for band in bands] != [band.name for band in source.filters]:
            raise InputError("the catalogue was read for other filters: use Fitter(catalog.filters)")
        if error_floor not in (TABLE.error_floor, floor := source.rules.error_floor):
            message = f"the catalogue keeps the error floor it was read with, {floor:g}"
            warnings.warn(
                f"{message}: for {error_floor:g}, give that to load_catalog", CsedWarning, stacklevel=2
            )
        return source
    for name, value, allowed in (
        ("format", format, FORMATS),
        ("limits", limits, LIMITS),
        ("non_detections", non_detections, RULES),
    ):
        if value is not None and value not in allowed:
            raise InputError(f"{name} is {' or '.join(map(repr, allowed))}, not {value!r}")
    if unit is not None:
        units.flux_unit(unit)

    is_path = isinstance(source, str | os.PathLike)
    if format is None:
        format = _format(Path(source), bands) if is_path and bands and mapping is None else "table"
    rules = TABLE if format == "table" else HIGHZ if conventions and "highz" in conventions.name else CLASSIC
    rules = RULES[non_detections] if non_detections else rules
    rules = replace(rules, negative_error_is_limit=limits == "cigale", error_floor=error_floor)
    if format == "table":
        catalog = read_table(source, bands, rules, load_mapping(mapping), unit=unit, deredden=deredden)
    elif not is_path or bands is None:
        raise InputError("a MAGPHYS observations.dat is a file, and needs its filters (--filters)")
    elif mapping is not None or deredden:
        raise InputError(
            f"{source} is read as a MAGPHYS observations.dat, which takes no mapping or --deredden"
        )
    else:
        catalog = _read_observations(Path(source), bands, rules, unit or "Jy")
    for doubt in suspect_input(catalog):
        warnings.warn(doubt, CsedWarning, stacklevel=2)
    return replace(catalog, remarks=(*catalog.remarks, *_repeated_ids(catalog)))


def _format(path: Path, filters: Sequence[Filter]) -> str:
    """Whether a file's columns go by name or, as MAGPHYS reads them, by position."""
    if declared_format(path):
        return "table"
    lines = text.read_start(path).splitlines()
    header = text_tables.find_header(lines, lambda name: spellings.has_role(name, "redshift"))
    # MAGPHYS skips the first line, so what stands there need have nothing to do with the columns.
    if header is None or not header.as_wide_as_data:
        return "table" if _is_spreadsheet(path) else "magphys"
    names = spellings.Names(header.names)
    fluxes = [name for name in header.names if names.companions("error", name)]
    if fluxes and _is_spreadsheet(path):
        return "table"

    if _in_magphys_order(header.names, fluxes, filters):
        # Both readings give the same numbers, but not the same non-detections.
        typical = header.commented or path.suffix.lower() == ".dat"
        extras = any(spellings.has_role(name, "distance") for name in header.names) or any(
            names.companions(kind, name) for name in fluxes for kind in ("limit", "flag")
        )
        named = any(match_filter(name, filters) for name in fluxes)
        return "table" if named and (extras or not typical) else "magphys"
    if {band for band in filters if band.fitted} <= {match_filter(name, filters) for name in fluxes}:
        message = f"{path} is read as a table, by its header: the columns are not in MAGPHYS's order"
        warnings.warn(message, CsedWarning, stacklevel=3)
        return "table"
    raise InputError(
        f"{path}: the header does not name all the filters, nor agree with their order; "
        "say --format magphys to read the columns by position, or --format table by name"
    )


def _is_spreadsheet(path: Path) -> bool:
    return not {".csv", ".tsv"}.isdisjoint(suffix.lower() for suffix in path.suffixes)


def _in_magphys_order(columns: Sequence[str], fluxes: Sequence[str], filters: Sequence[Filter]) -> bool:
    """Whether no name contradicts an id, a redshift, then a flux and its error for each filter."""
    is_redshift = [spellings.has_role(name, "redshift") and name not in fluxes for name in columns]
    if any(is_redshift[: 2 + 2 * len(filters)]) and not is_redshift[1]:
        return False
    for name in fluxes:
        place, odd = divmod(columns.index(name) - 2, 2)
        named, known = match_filter(name, filters), find_filter(spellings.band_name(name))
        if place >= len(filters) and named is None:
            continue
        if odd or not 0 <= place < len(filters) or named not in (None, filters[place]):
            return False
        if known and abs(known.nominal_wavelength / filters[place].nominal_wavelength - 1) > 0.3:
            return False
    return True


def _read_observations(path: Path, filters: Sequence[Filter], rules: Rules, unit: str) -> Catalog:
    from csed.legacy.observations import read_measurements

    ids, redshift, flux, error, remarks = read_measurements(path, len(filters))
    catalog = Catalog.from_measurements(ids, redshift, *units.to_jansky(flux, error, unit), filters, rules)
    parts = ["id", "redshift"]
    for band in filters:
        parts += [f"flux of {band.name} in {unit}", f"error of {band.name}"]
    columns = tuple((str(number), part) for number, part in enumerate(parts, 1))
    return replace(catalog, remarks=tuple(remarks), columns=columns)


def _repeated_ids(catalog: Catalog) -> list[str]:
    ids = catalog.ids.tolist()
    count = len(ids) - len(set(ids))
    if count == 0:
        return []
    first_seen = np.zeros(len(ids), bool)
    first_seen[np.unique(catalog.ids, return_index=True)[1]] = True
    first = row_label(int(first_seen.argmin()), catalog.ids)
    return [f"rows that repeat an id, each fitted on its own: {count:,}, first {first}"]
