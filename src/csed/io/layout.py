"""Deciding, from their names, what a table's columns are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from csed.errors import InputError
from csed.io import spellings
from csed.io.mapping import ROLES, BandSettings, ColumnMapping
from csed.photometry.bands import Filter
from csed.photometry.catalog import check_band_count
from csed.photometry.filters import find_filter, mentioned, resembles_filter, spelling, suggestion


@dataclass(frozen=True)
class BandColumns:
    """The columns of one band."""

    filter: Filter
    flux: str
    error: str | None
    limit: str | None
    flags: tuple[str, ...]
    settings: BandSettings


@dataclass(frozen=True)
class Layout:
    """What a table's columns are.

    Attributes
    ----------
    roles
        The columns for those of `ROLES` that it has.
    filters, bands
        The catalogue's filters, and the columns of those that have any.
    unused
        The columns that have no part, though nothing said to ignore them.
    doubts
        What deserves a warning.
    """

    roles: Mapping[str, str]
    filters: tuple[Filter, ...]
    bands: tuple[BandColumns, ...]
    unused: tuple[str, ...]
    doubts: tuple[str, ...]


def match_filter(column: str, filters: Sequence[Filter]) -> Filter | None:
    """The one of `filters` that a column is named after."""
    name = spellings.band_name(column)
    found = [band for band in filters if band.name in (column, name)]
    found = found or [band for band in filters if spelling(band.name) in (spelling(column), spelling(name))]
    if not found and (named := find_filter(name)):
        found = [band for band in filters if find_filter(band.name) is named]
    return found[0] if len(found) == 1 else None


def find_layout(columns: Sequence[str], mapping: ColumnMapping, filters: Sequence[Filter] | None) -> Layout:
    """Give each column its part, or refuse with every column that may be photometry and has none.

    With `filters`, the bands are those; without, whichever the columns are named after.
    """
    names = spellings.Names(columns)
    roles = {role: _required(names, name, columns) for role, name in mapping.roles.items()}
    mapped = {_required(names, name, columns): settings for name, settings in mapping.bands.items()}
    ignored = [pattern.casefold() for pattern in ("true_*", *mapping.ignore)]
    free = [
        column
        for column in columns
        if column not in roles.values()
        and (column in mapped or not any(fnmatchcase(column.casefold(), pattern) for pattern in ignored))
    ]
    check_band_count(max(sum(bool(names.companions("error", column)) for column in free), 1))

    bands, spare = [], []
    for column in free:
        settings = mapped.get(column, mapping.defaults)
        band = settings.filter or find_filter(spellings.band_name(column))
        if filters is not None:
            known, band = band, match_filter(column, filters)
            if band is None and settings.filter:
                band = _same_curve(settings.filter, filters)
            spare += [column] if known and not band else []
        if band and (found := _band_columns(column, band, settings, names, columns, column in mapped)):
            bands.append(found)

    taken = {name for band in bands for name in (band.flux, band.error, band.limit, *band.flags)}
    free = [column for column in free if column not in taken]
    for role in ROLES:
        if role not in roles and (name := spellings.role_column(role, filter(names.is_other_quantity, free))):
            roles[role] = name
    switched_off = [column for column, settings in mapped.items() if not settings.fit]
    unused = [name for name in free if name not in (*roles.values(), *spare, *switched_off)]
    _refuse_strays(unused, names, accounted=[name for name in columns if name not in unused])
    _require_essentials(roles, bands, columns, mapping)

    if filters is None:
        filters = sorted((band.filter for band in bands), key=lambda band: band.nominal_wavelength)
    off = {band.filter.name for band in bands if not band.settings.fit}
    filters = [replace(band, fitted=False) if band.name in off else band for band in filters]

    present = {band.filter.name for band in bands}
    flags = [flag for band in bands for flag in names.companions("flag", band.flux) if flag in unused]
    distances = [name for name in unused if name.lower().startswith("dist") and "distance" not in roles]
    doubts = {
        "not among the filters, so not fitted": spare,
        "filters with no column": [band.name for band in filters if band.fitted and band.name not in present],
        "flag columns not used (a mapping file can say which values mask a flux)": flags,
        "not used as the distance (a mapping file can name it)": distances,
    }
    return Layout(
        roles,
        tuple(filters),
        tuple(bands),
        tuple(name for name in unused if not names.is_companion(name)),
        tuple(f"{doubt}: {listed(which)}" for doubt, which in doubts.items() if which),
    )


def listed(names: Sequence[str]) -> str:
    """Names for a message, cut short if there are many."""
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _same_curve(mapped: Filter, filters: Sequence[Filter]) -> Filter | None:
    """The one of `filters` that is named after the curve that a mapping gives a column."""
    curves = ((find_filter(band.name) or band).wavelength for band in filters)
    return next(
        (band for band, curve in zip(filters, curves, strict=True) if curve is mapped.wavelength), None
    )


def _required(names: spellings.Names, name: str, columns: Sequence[str]) -> str:
    found = names.find(name)
    if found is None:
        close = "".join(f" (did you mean {near!r}?)" for near in get_close_matches(name, columns, 1))
        raise InputError(f"the mapping names a column {name!r} that is not there{close}")
    return found


def _band_columns(
    column: str,
    band: Filter,
    settings: BandSettings,
    names: spellings.Names,
    columns: Sequence[str],
    mapped: bool,
) -> BandColumns | None:
    def companion(kind: str, stated: str | bool | None) -> str | None:
        if isinstance(stated, str):
            return stated_column(stated)
        found = names.companions(kind, column) if stated is None else []
        if len(found) > 1:
            raise InputError(f"the {kind} of column {column!r} could be {' or '.join(map(repr, found))}")
        return found[0] if found else None

    def stated_column(name: str) -> str | None:
        # A pattern must suit some band, which `_require_essentials` checks, but not every one.
        if "{band}" in name:
            return names.find(name.replace("{band}", column))
        return _required(names, name, columns)

    error = companion("error", settings.error) or companion("error", None)
    if error is None and settings.fit and not (mapped and settings.limit is True):
        if mapped or not names.is_other_quantity(column):
            raise InputError(
                f"column {column!r} is the band {band.name}, but has no column of errors such as "
                f'{column}_err; name that in a mapping file, or put ignore = ["{column}"] there'
            )
        return None
    flags = tuple(filter(None, map(stated_column, settings.flag))) if settings.mask else ()
    return BandColumns(band, column, error, companion("limit", settings.limit), flags, settings)


def _refuse_strays(columns: Sequence[str], names: spellings.Names, accounted: Sequence[str]) -> None:
    """Refuse the columns that look like photometry and have no filter."""
    known = set().union(*map(mentioned, accounted))

    def is_stray(column: str) -> bool:
        if names.is_other_quantity(column) or names.is_companion(column):
            return False
        if names.companions("error", column):
            return True
        # Beside a column for W1, W1_exposure is something else; alone, it may be the band.
        named = mentioned(column)
        return named.isdisjoint(known) if named else resembles_filter(spellings.band_name(column))

    if strays := list(filter(is_stray, columns)):
        lines = [f"{column}{suggestion(spellings.band_name(column))}" for column in strays[:40]]
        lines += [f"and {len(strays) - 40} more"] if len(strays) > 40 else []
        raise InputError(
            "\n  ".join(["these columns look like bands, but match no single filter:", *lines])
            + "\nIn a mapping file (--mapping), give each its filter under [bands], or list it in "
            'ignore = ["..."]. `csed filters` lists the names.'
        )


def _require_essentials(
    roles: Mapping[str, str], bands: Sequence[BandColumns], columns: Sequence[str], mapping: ColumnMapping
) -> None:
    shown = listed(columns)
    if not bands:
        raise InputError(
            f"no column is a band with errors, such as sdss_r0 and sdss_r0_err (the columns are {shown}); "
            "for a MAGPHYS observations.dat, give --filters"
        )
    if "redshift" not in roles:
        raise InputError(f"no redshift among the columns {shown}; a mapping file can name it")
    by_filter: dict[str, str] = {}
    for band in bands:
        if (first := by_filter.setdefault(band.filter.name, band.flux)) != band.flux:
            raise InputError(
                f"columns {first!r} and {band.flux!r} are both {band.filter.name}; in a mapping file, "
                "ignore one, or give each its filter to fit both"
            )
    for kind, stated in (("flag", mapping.defaults.flag), ("limit", [mapping.defaults.limit])):
        for pattern in stated:
            wanted = spellings.Names(str(pattern).replace("{band}", band.flux) for band in bands)
            if isinstance(pattern, str) and not any(map(wanted.find, columns)):
                raise InputError(f"the mapping's {kind} {pattern!r} matches no column")
