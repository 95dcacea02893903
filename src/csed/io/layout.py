"""Deciding, from their names, what a table's columns are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from csed.errors import InputError
from csed.io import spellings, stated_units
from csed.io.mapping import ROLES, BandSettings, ColumnMapping
from csed.photometry.bands import Filter
from csed.photometry.catalog import check_band_count
from csed.photometry.filters import (
    find_filter,
    mentioned,
    resembles_filter,
    search,
    spelling,
    suggestion,
    words,
)
from csed.photometry.lines import find_line

# These are distances only if their unit says so.
_DISTANCES = ("dist", "Dist", "DIST", "D", "d")


@dataclass(frozen=True)
class BandColumns:
    """The columns of one band."""

    filter: Filter
    flux: str
    error: str | None
    limit: str | None
    lower_limit: str | None
    flags: tuple[str, ...]
    settings: BandSettings


@dataclass(frozen=True)
class CatalogLayout:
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
    elif not found and (line := find_line(name)):
        found = [band for band in filters if band.name == line.name]
    return found[0] if len(found) == 1 else None


def find_layout(
    units: Mapping[str, Any], mapping: ColumnMapping, filters: Sequence[Filter] | None
) -> CatalogLayout:
    """Give each column its part, or refuse with every column that may be photometry and has none.

    `units` has each column's own, or None. With `filters`, the bands are those; without, whichever the
    columns are named after.
    """
    columns = list(units)
    names = spellings.Names(columns)
    roles = {role: _required(names, name, columns) for role, name in mapping.roles.items()}
    mapped = {_required(names, name, columns): settings for name, settings in mapping.bands.items()}
    ignored = [stated_units.split_name(pattern)[0].casefold() for pattern in mapping.ignore]
    ignored += [pattern.casefold() for pattern in ("true_*", *mapping.ignore)]
    free = [
        column
        for column in columns
        if column not in roles.values()
        and (column in mapped or not any(fnmatchcase(column.casefold(), pattern) for pattern in ignored))
    ]
    check_band_count(max(sum(bool(names.errors(column)) for column in free), 1))

    bands, spare, repeats = _find_bands(free, names, columns, mapped, mapping, filters)
    taken = {n for band in bands for n in (band.flux, band.error, band.limit, band.lower_limit, *band.flags)}
    free = [column for column in free if column not in taken]
    roles = _find_roles(
        [name for name in free if names.is_other_quantity(name) or name in _DISTANCES], units, roles
    )
    switched_off = [column for column, settings in mapped.items() if not settings.fit]
    unused = [name for name in free if name not in (*roles.values(), *spare, *switched_off)]
    unknown = [name for name in unused if name not in (*repeats, *mapping.spare)]
    passed_over = _refuse_strays(unknown, names, units, [name for name in columns if name not in unused])
    _require_essentials(roles, bands, columns, mapping)

    if filters is None:
        filters = sorted((band.filter for band in bands), key=lambda band: band.nominal_wavelength)
    off = {band.filter.name for band in bands if not band.settings.fit}
    filters = [replace(band, fitted=False) if band.name in off else band for band in filters]

    present = {band.filter.name for band in bands}
    flags = [flag for band in bands for flag in names.companions("flag", band.flux) if flag in unused]
    distances = [name for name in unused if name.lower().startswith("dist") and "distance" not in roles]
    factors = [name for name in unused if spellings.key(name) in ("mu", "μ") and "magnification" not in roles]
    doubts = {
        "not among the filters, so not fitted": spare,
        "filters with no column": [band.name for band in filters if band.fitted and band.name not in present],
        "flag columns not used (a mapping file can say which values mask a flux)": flags,
        "not used as the distance (a mapping file can name it)": distances,
        "not used as a lensing magnification (a mapping file can name it, or ignore it)": factors,
        "not taken as bands, though they have errors (a mapping file can give them filters)": passed_over,
    }
    return CatalogLayout(
        roles,
        tuple(filters),
        tuple(bands),
        tuple(name for name in unused if not names.is_companion(name) or name in flags),
        tuple(f"{doubt}: {listed(which)}" for doubt, which in doubts.items() if which),
    )


def _find_bands(
    free: Sequence[str],
    names: spellings.Names,
    columns: Sequence[str],
    mapped: Mapping[str, BandSettings],
    mapping: ColumnMapping,
    filters: Sequence[Filter] | None,
) -> tuple[list[BandColumns], list[str], list[str]]:
    """The bands, the columns of known bands that are not among `filters`, and those that repeat a band."""

    def is_second_best(column: str) -> bool:
        return column not in mapped and (spellings.is_magnitude(column) or not names.errors(column))

    bands: list[BandColumns] = []
    spare, repeats = [], []
    for column in sorted(free, key=lambda name: (is_second_best(name), not names.errors(name))):
        if column not in mapped and (
            names.is_companion(column) or names.is_redshift_not_band(column) or column in mapping.spare
        ):
            continue
        settings = mapped.get(column, mapping.defaults)
        band = settings.filter or find_filter(spellings.band_name(column))
        if filters is not None:
            known, band = band, match_filter(column, filters)
            if band is None and settings.filter:
                band = _same_curve(settings.filter, filters)
            spare += [column] if known and not band else []
        if band and is_second_best(column) and _has_better(band, column, bands):
            repeats.append(column)
        elif band and (found := _band_columns(column, band, settings, names, columns, column in mapped)):
            bands.append(found)
    return bands, spare, repeats


def _has_better(band: Filter, column: str, bands: Sequence[BandColumns]) -> bool:
    """Whether this filter has a column of fluxes already, or one with errors where this has none."""
    others = [other.flux for other in bands if other.filter is band]
    return bool(others) and not (spellings.is_magnitude(column) and all(map(spellings.is_magnitude, others)))


def _find_roles(free: Sequence[str], units: Mapping[str, Any], stated: Mapping[str, str]) -> dict[str, str]:
    roles = dict(stated)
    # A cross-match leaves a "distance" on the sky.
    free = [name for name in free if not re.fullmatch(r"arc(sec|min)|deg|mas|rad", str(units[name]).lower())]
    for role in ROLES:
        if role not in roles and (name := spellings.role_column(role, free)):
            roles[role] = name
    lengths = [name for name in free if name in _DISTANCES and str(units[name]).lower() in ("mpc", "kpc")]
    if "distance" not in roles and len(lengths) == 1:
        roles["distance"] = lengths[0]
    return roles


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
    found = names.find(name) or names.find(stated_units.split_name(name)[0])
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
        found = names.errors(column) if kind == "error" else names.companions(kind, column)
        found = found if stated is None else []
        if len(found) > 1:
            raise InputError(f"the {kind} of column {column!r} could be {' or '.join(map(repr, found))}")
        return found[0] if found else None

    def stated_column(name: str) -> str | None:
        # A pattern must suit some band, which `_require_essentials` checks, but not every one.
        if "{band}" in name:
            return names.find(name.replace("{band}", column))
        return _required(names, name, columns)

    error = companion("error", settings.error) or companion("error", None)
    is_limit = mapped and settings.limit is True
    if band.is_luminosity:
        is_limit = is_limit or bool(companion("limit", settings.limit))
    if error is None and settings.fit and not is_limit:
        if mapped or not (names.is_other_quantity(column) or spellings.is_magnitude(column)):
            raise InputError(
                f"column {column!r} is the band {band.name}, but has no column of errors such as "
                f'{column}_err; name that in a mapping file, or put ignore = ["{column}"] there'
            )
        return None
    flags = tuple(filter(None, map(stated_column, settings.flag))) if settings.mask else ()
    limits = (
        companion("limit", settings.limit),
        companion("lower limit", False if settings.limit is False else None),
    )
    return BandColumns(band, column, error, *limits, flags, settings)


def _refuse_strays(
    columns: Sequence[str], names: spellings.Names, units: Mapping[str, Any], accounted: Sequence[str]
) -> list[str]:
    """Refuse the columns that look like photometry and have no filter, and give the others with errors."""

    def is_redshift(column: str) -> bool:
        """Like z_grism. With errors, a lone z_sdss or z_flux could be either."""
        doubtful = find_filter(column) or re.search("flux|mag|band", column.lower())
        return names.is_redshift_not_band(column) and not (doubtful and names.errors(column))

    def is_repeat(column: str) -> bool:
        name, unit = stated_units.split_name(column)
        return name in accounted and stated_units.is_magnitudes(unit or "")

    known = set().union(*map(mentioned, accounted))
    columns = [name for name in columns if not (names.is_other_quantity(name) or names.is_companion(name))]
    columns = [name for name in columns if not is_redshift(name) and not is_repeat(name)]

    def is_stray(column: str) -> bool:
        if names.errors(column):
            return _could_be_band(column, units[column])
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
    return [column for column in columns if names.errors(column)]


def _could_be_band(column: str, unit: Any) -> bool:
    """Whether a name has a number, a band's letter, an instrument or a word for flux, or its unit is one."""
    if re.search(
        r"\d|flux|fnu|mag|band|jy|alma|radio|vla",
        f"{column} {re.sub(r'[0-9]', '', str(unit))}",
        re.IGNORECASE,
    ):
        return True
    parts = words(column)
    return (
        len(column) <= 3 or resembles_filter(column) or any(len(part) <= 2 or search(part) for part in parts)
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
    if "redshift" not in roles and "distance" not in roles and not mapping.redshifts:
        raise InputError(
            f"no redshift among the columns {shown}; a mapping file can name it, "
            'or --redshift free (redshift="free") fits the redshifts too'
        )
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
