"""The mapping file: what a user says about a catalogue's columns. docs/catalogues.md describes it."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from csed.errors import InputError
from csed.photometry.bands import Filter
from csed.photometry.curves import monochromatic, read_curve, top_hat
from csed.photometry.filters import named_filter
from csed.photometry.text import read_lines

ROLES = ("id", "redshift", "distance", "ebv", "magnification")

_TEXT, _LIST = ((str,), "text in quotes"), ((list, str), "a list")
_FILE_KEYS = (
    dict.fromkeys(ROLES, _TEXT)
    | {"ignore": _LIST, "redshift_error": _LIST}
    | dict.fromkeys(("defaults", "bands"), ((dict,), "a table"))
)
_DEFAULT_KEYS = dict.fromkeys(("unit", "error", "wavelength_unit", "response"), _TEXT) | {
    "error_floor": ((float, int), "a number"),
    "limit": ((str, bool), "the name of a column, or true"),
    "flag": _LIST,
    "mask": ((list, str, int, bool), "a list"),
}
_FILTER_KEYS = dict.fromkeys(("filter", "curve", "wavelength", "frequency"), _TEXT) | {"top_hat": _LIST}
_BAND_KEYS = _DEFAULT_KEYS | _FILTER_KEYS | {"fit": ((bool,), "true or false")}


@dataclass(frozen=True)
class BandSettings:
    """What the mapping says about one flux column. ``{band}`` in a column's name stands for that one's.

    The `filter` has the column's name, and `curve` says where its curve is from.
    """

    filter: Filter | None = None
    curve: str | None = None
    fit: bool = True
    unit: str | None = None
    error: str | None = None
    error_floor: float | None = None
    limit: str | bool | None = None
    flag: tuple[str, ...] = ()
    mask: tuple[str | float, ...] = ()


@dataclass(frozen=True)
class ColumnMapping:
    """The columns for `ROLES`, patterns of those to ignore, the default unit and the bands' settings.

    The `spare` columns are known to be no bands, unless `bands` has them. `redshift_error` names the
    column of the redshifts' errors or those of two percentiles, and `redshifts` says which are to be fitted.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    unit: str | None = None
    defaults: BandSettings = BandSettings()
    bands: Mapping[str, BandSettings] = field(default_factory=dict)
    spare: tuple[str, ...] = ()
    redshift_error: tuple[str, ...] = ()
    redshifts: str | None = None


def load_mapping(source: str | os.PathLike[str] | Mapping[str, Any] | None) -> ColumnMapping:
    """Read a TOML file, or a dictionary with the same keys."""
    if source is None or isinstance(source, Mapping):
        label, folder, content = "the mapping", Path(), source or {}
    else:
        label, folder = str(source), Path(source).parent
        try:
            content = tomllib.loads("\n".join(read_lines(Path(source))))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{label} is not valid TOML: {error}") from None

    where = label
    try:
        _check(content, _FILE_KEYS)
        where, defaults = f"{label}, [defaults]", dict(content.get("defaults", {}))
        _check(defaults, _DEFAULT_KEYS)
        # Unlike a band's unit, the default gives way to a column's own.
        unit = defaults.pop("unit", None)
        shared = _settings(defaults, None)
        bands = {}
        for name, entry in content.get("bands", {}).items():
            where, entry = f"{label}, band {name!r}", {"filter": entry} if isinstance(entry, str) else entry
            if not isinstance(entry, dict):
                raise InputError("give a filter's name in quotes, or a table such as { fit = false }")
            if any(isinstance(value, dict) or key[0].isdigit() for key, value in entry.items()):
                raise InputError('a name with a dot in it needs quotes, as in "WISE_3.4"')
            _check(entry, _BAND_KEYS)
            bands[name] = _settings(defaults | entry, _filter(name, defaults | entry, folder))
        for name, settings in ({"defaults": shared} | bands).items():
            # Defaults may hold one half for the bands to complete.
            if bool(settings.flag) != bool(settings.mask) and (name in bands or not bands):
                where = f"{label}, {name!r}"
                raise InputError("flag (the columns) and mask (their values that hide a flux) go together")
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    roles = {role: content[role] for role in ROLES if role in content}
    ignore, errors = (_items(content.get(key, ())) for key in ("ignore", "redshift_error"))
    return ColumnMapping(roles, (*ignore, *errors), unit, shared, bands, redshift_error=errors)


def _check(table: Mapping[str, Any], keys: Mapping[str, tuple[tuple[type, ...], str]]) -> None:
    for key, value in table.items():
        if key not in keys:
            advice = f"the keys here are {', '.join(keys)}"
            if close := get_close_matches(key.lower(), keys, 1, 0.75):
                advice = f"did you mean {close[0]}?"
            elif key in _DEFAULT_KEYS:
                advice = "it belongs under [defaults], or in a band's table"
            raise InputError(f"unknown key {key!r}: {advice}")
        types, wanted = keys[key]
        if not isinstance(value, types):
            raise InputError(f"{key} must be {wanted}, not {value!r}")
        allowed = (str, int, float) if key == "mask" else str
        if isinstance(value, list) and not all(isinstance(item, allowed) for item in value):
            raise InputError(f"{key} must be a list of text in quotes, not {value!r}")


def _items(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _settings(entry: Mapping[str, Any], band: Filter | None) -> BandSettings:
    plain = {key: entry[key] for key in ("fit", "unit", "error", "error_floor", "limit") if key in entry}
    curve = next((" to ".join(_items(entry[key])) for key in _FILTER_KEYS if key in entry), None)
    curve = named_filter(entry["filter"]).name if "filter" in entry else curve
    return BandSettings(
        band, curve, **plain, flag=_items(entry.get("flag", ())), mask=_items(entry.get("mask", ()))
    )


def _filter(name: str, entry: Mapping[str, Any], folder: Path) -> Filter | None:
    given = [key for key in _FILTER_KEYS if key in entry]
    if len(given) > 1:
        raise InputError(f"give only one of {' and '.join(given)}")
    if "filter" in entry:
        return replace(named_filter(entry["filter"]), name=name)
    if "curve" in entry:
        if not {"wavelength_unit", "response"} <= entry.keys():
            raise InputError(
                'a curve needs its wavelength_unit, such as "AA", and response, "photon" or "energy"'
            )
        path = folder / Path(entry["curve"]).expanduser()
        return read_curve(path, unit=entry["wavelength_unit"], response=entry["response"], name=name)
    if "top_hat" in entry:
        if len(_items(entry["top_hat"])) != 2:
            raise InputError('top_hat takes its two ends, such as ["8 um", "12 um"]')
        return top_hat(name, *entry["top_hat"])
    return monochromatic(name, entry[given[0]]) if given else None
