"""Turns whatever a user calls a catalogue into a `Catalog`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import CsedWarning, InputError
from csed.io import eazy, measurements, spellings, stated_units, text_tables
from csed.io.columns import Column
from csed.io.formats import declared_format
from csed.io.layout import match_filter
from csed.io.loaders import PathLike, load_filters
from csed.io.mapping import load_mapping
from csed.io.tables import read_table
from csed.io.zero_points import ZeroPoints, with_zero_points
from csed.models.conventions import Conventions
from csed.photometry import text, units
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog, row_label
from csed.photometry.cosmology import FlatCosmology
from csed.photometry.filters import find_filter, is_cigale_name
from csed.photometry.plausibility import suspect_input
from csed.photometry.redshift_search import PRIOR, RedshiftSearch
from csed.photometry.rules import CLASSIC, HIGHZ, RULES, TABLE, Rules
lazy from csed.io.magphys import observations

FORMATS = ("table", "magphys", "eazy")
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
    spare_columns: bool = False,
    translate: PathLike | None = None,
    filter_res: PathLike | None = None,
    keep_columns: str | Sequence[str] = (),
    zero_points: ZeroPoints | None = None,
    redshift: Any = None,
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
        Of the fluxes that do not carry their own: Jy (the default), mJy, uJy, nJy, AB, or an AB zero point
        such as ZP25.
    limits
        ``"cigale"`` if a negative error marks an upper limit.
    error_floor
        No error is less than this fraction of its flux.
    deredden
        Correct for Galactic extinction, by the column ``ebv``.
    non_detections
        ``"table"``, ``"classic"`` or ``"highz"``, to override the rules that go with the format.
    format
        ``"table"`` to read columns by name or ``"magphys"`` by position, for a file that could be either;
        ``"eazy"`` for a catalogue of EAZY's or FAST's that nothing shows to be one.
    spare_columns
        Whether an ``observations.dat`` is meant to have columns after those of its filters.
    translate, filter_res
        The ``.translate`` and ``FILTER.RES`` of an EAZY or FAST catalogue, if they do not lie beside it.
    keep_columns
        Names of columns to copy into the results, in which ``*`` stands for any text.
    zero_points
        The path of a file from ``csed calibrate``, or a factor for the fluxes of each band, by its name.
    redshift
        As for `csed.Fitter`, if redshifts are to be fitted. Rows then need none, and ``"prior"`` reads
        their errors.
    """
    bands = None if filters is None else load_filters(filters)
    keep = [keep_columns] if isinstance(keep_columns, str) else list(keep_columns)
    search = None if redshift is None else RedshiftSearch.parse(redshift)
    if isinstance(source, Catalog):
        if any([mapping, unit, limits, deredden, non_detections, format, translate, filter_res, keep]):
            raise InputError("a Catalog has been read already: give the options for reading to load_catalog")
        if bands is not None and [band.name for band in bands] != [band.name for band in source.filters]:
            raise InputError("the catalogue was read for other filters: use Fitter(catalog.filters)")
        if error_floor not in (TABLE.error_floor, floor := source.rules.error_floor):
            message = f"the catalogue keeps the error floor it was read with, {floor:g}"
            warnings.warn(
                f"{message}: for {error_floor:g}, give that to load_catalog", CsedWarning, stacklevel=2
            )
        return _completed(source, search, zero_points)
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
    settings, setup = replace(load_mapping(mapping), redshifts=search.kind if search else None), None
    for_eazy = bool(format == "eazy" or translate or filter_res)
    if for_eazy and not (is_path and format in (None, "eazy")):
        raise InputError("--translate and --filter-res go with the file of an EAZY or FAST catalogue")
    if for_eazy or (is_path and format is None and not settings.bands):
        files = (None if file is None else Path(file) for file in (translate, filter_res))
        setup = eazy.find_setup(Path(source), *files, stated=for_eazy)
    if format is None:
        format = (
            _format(Path(source), bands) if is_path and bands and mapping is None and not setup else "table"
        )
    rules = (
        TABLE if format != "magphys" else HIGHZ if conventions and "highz" in conventions.name else CLASSIC
    )
    rules = RULES[non_detections] if non_detections else rules
    rules = replace(rules, negative_error_is_limit=limits == "cigale", error_floor=error_floor)
    if format != "magphys":
        cosmology = conventions.cosmology if conventions else FlatCosmology()
        catalog = read_table(
            source, bands, rules, settings, cosmology, unit=unit, deredden=deredden, setup=setup, keep=keep
        )
    elif not is_path or bands is None:
        raise InputError("a MAGPHYS observations.dat is a file, and needs its filters (--filters)")
    elif keep:
        raise InputError(f"{source} is read as a MAGPHYS observations.dat, which has no columns to keep")
    elif mapping is not None or deredden:
        raise InputError(
            f"{source} is read as a MAGPHYS observations.dat, which takes no mapping or --deredden"
        )
    else:
        catalog = _read_observations(Path(source), bands, rules, unit, spare_columns)
    catalog = _completed(catalog, search, zero_points)
    for doubt in suspect_input(catalog):
        warnings.warn(doubt, CsedWarning, stacklevel=2)
    return replace(catalog, remarks=(*catalog.remarks, *_repeated_ids(catalog)))


def _completed(catalog: Catalog, search: RedshiftSearch | None, zero_points: ZeroPoints | None) -> Catalog:
    if search and search.kind == PRIOR and catalog.redshift_error is None:
        raise InputError(
            "redshifts are a prior only if they are read with their errors, from a table that has them"
        )
    catalog = replace(catalog, needs_redshift=False) if search else catalog
    return catalog if zero_points is None else with_zero_points(catalog, zero_points)


def _format(path: Path, filters: Sequence[Filter]) -> str:
    """Whether a file's columns go by name or, as MAGPHYS reads them, by position."""
    if declared_format(path):
        return "table"
    header = _header(text.read_start(path).splitlines())
    # MAGPHYS skips the first line, so what stands there need have nothing to do with the columns.
    if header is None or not header.as_wide_as_data:
        return "table" if _is_spreadsheet(path) else "magphys"
    columns = [stated_units.split_name(name)[0] for name in header.names]
    names = spellings.Names(columns)
    fluxes = [name for name in columns if names.errors(name)]
    if fluxes and _is_spreadsheet(path):
        return "table"

    if _in_magphys_order(columns, fluxes, filters):
        # Both readings give the same numbers, but not the same non-detections.
        typical = header.commented or path.suffix.lower() == ".dat"
        extras = any(spellings.has_role(name, "distance") for name in columns) or any(
            names.companions(kind, name) for name in fluxes for kind in ("limit", "lower limit", "flag")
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


def _header(lines: list[str]) -> text_tables.Header | None:
    return text_tables.find_header(lines, lambda name: spellings.has_role(name, "redshift"))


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


def _read_observations(
    path: Path, filters: Sequence[Filter], rules: Rules, unit: str | None, spare_columns: bool
) -> Catalog:
    ids, redshift, flux, error = observations.read_measurements(
        path, len(filters), spare_columns=spare_columns
    )
    pairs = _observed_columns(observations.read_lines(path), filters, flux.T, error.T)
    parts, bands = ["id", "redshift"], []
    try:
        for index, (band, (column, errors)) in enumerate(zip(filters, pairs, strict=True)):
            its_unit = measurements.flux_unit(column, unit)
            cigale = column.name if column.name != band.name and is_cigale_name(column.name) else None
            if its_unit.source == "nobody" and (cigale or rules.negative_error_is_limit):
                raise InputError(measurements.cigale_needs_unit(cigale))
            flux[:, index], error[:, index], _ = measurements.measure(column, errors, its_unit)
            bands.append((column, its_unit, index))
            parts += [f"flux of {band.name} in {its_unit.name}", f"error of {band.name}"]
        remarks, doubts = measurements.review(bands, filters, flux.T, error.T, unit)
    except InputError as cause:
        raise InputError(f"{path}: {cause}") from None
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", CsedWarning, stacklevel=3)
    columns = tuple((str(number), part) for number, part in enumerate(parts, 1))
    catalog = Catalog.from_measurements(ids, redshift, flux, error, filters, rules)
    return replace(catalog, remarks=tuple(remarks), columns=columns)


def _observed_columns(
    lines: list[str], filters: Sequence[Filter], flux: Floats, error: Floats
) -> list[tuple[Column, Column]]:
    """Each band's flux and error in an ``observations.dat``, with what its header says of them."""
    header = _header(lines)
    named = [stated_units.split_name(name) for name in header.names] if header else []
    # A sentence may have a word for each column too.
    if not (header and header.as_wide_as_data and spellings.has_role(named[1][0], "redshift")):
        header, named = None, [("", None), ("", None)]
        named += [(band.name, None) for band in filters for _ in range(2)]
    stated = text_tables.unit_row(lines, header) if header else [None] * len(named)
    comments = text_tables.comments(lines, header)

    def column(place: int, values: Floats) -> Column:
        name, unit = named[place]
        return Column(name, values, unit or stated[place], comments=comments)

    return [(column(2 + 2 * i, flux[i]), column(3 + 2 * i, error[i])) for i in range(len(filters))]


def _repeated_ids(catalog: Catalog) -> list[str]:
    ids = catalog.ids.tolist()
    count = len(ids) - len(set(ids))
    if count == 0:
        return []
    first_seen = np.zeros(len(ids), bool)
    first_seen[np.unique(catalog.ids, return_index=True)[1]] = True
    first = row_label(int(first_seen.argmin()), catalog.ids)
    return [f"rows that repeat an id, each fitted on its own: {count:,}, first {first}"]
