"""Catalogues made for EAZY or FAST: a ``.cat``, its ``.translate``, ``FILTER.RES`` and parameter file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io import spellings, stated_units
from csed.io.columns import Column
from csed.io.eazy_filters import read_filter_res, standard_filter
from csed.io.mapping import ROLES, ColumnMapping
from csed.photometry import text, units
from csed.photometry.curves import Response

DEFAULT_ZERO_POINT = 25.0  # EAZY's
_NOT_OBSERVED = -90.0  # EAZY's NOT_OBS_THRESHOLD
_CODE = re.compile(r"(F|E|TOT)(\d+)([a-z]?)")
# In other catalogues F250 and E250 are a flux and its error at so many µm.
_MICRONS = {12, 24, 25, 60, 70, 100, 160, 250, 350, 450, 500, 850, 870}


@dataclass(frozen=True)
class Setup:
    """What the files that go with a catalogue say of it.

    Attributes
    ----------
    translation
        For a column, its code, such as F205 or z_spec, and the factor for its errors.
    parameters
        Those of the parameter file, by name.
    """

    translation: Mapping[str, tuple[str, float]]
    parameters: Mapping[str, str]
    filter_res: Path | None

    def parameter(self, *names: str) -> float | None:
        """The first of these numbers that the parameter file has."""
        value = next((self.parameters[name] for name in names if name in self.parameters), None)
        if value is not None and text.number(value) is None:
            raise InputError(f"the parameter file's {' or '.join(names)} is {value!r}, which is not a number")
        return None if value is None else text.number(value)


def find_setup(path: Path, translate: Path | None, filter_res: Path | None, *, stated: bool) -> Setup | None:
    """The files given or lying beside a catalogue; None if it is neither `stated` nor seen to be EAZY's."""
    stem = path.name.removesuffix(".gz").rpartition(".")[0] or path.name
    is_cat = ".cat" in path.suffixes
    if not (stated or is_cat or path.with_name(f"{stem}.translate").is_file()):
        return None
    beside = (
        path.with_name(name) for name in (f"{stem}.translate", f"{path.name}.translate", "zphot.translate")
    )
    translate = translate or next(filter(Path.is_file, beside), None)
    translation = _read_translation(translate) if translate else {}
    words = set(re.findall(r"[^\s,;|#'\"]+", text.read_start(path)))
    codes = [translation[word][0] if word in translation else word for word in words]
    numbers = {int(code[1:]) for code in codes if re.fullmatch(r"F\d+", code) and f"E{code[1:]}" in codes}
    if not (stated or numbers - _MICRONS or (numbers and translation)):
        return None
    parameters = _find_parameters(path, stem)
    if filter_res is None:
        named = [path.parent / parameters["FILTERS_RES"]] if "FILTERS_RES" in parameters else []
        found = [file for file in named if file.is_file()] or [
            file for file in path.parent.glob("FILTER*.RES*") if file.suffix not in (".info", ".npy")
        ]
        if len(found) > 1:
            raise InputError(f"the curves could be in {' or '.join(map(str, found))}: give --filter-res")
        filter_res = found[0] if found else None
    return Setup(translation, parameters, filter_res)


def _read_translation(path: Path) -> dict[str, tuple[str, float]]:
    translation = {}
    for index, line in enumerate(text.read_lines(path), 1):
        cells = re.findall(r'[^\s,;"]+', line.partition("#")[0])
        if not cells or cells[:2] == ["column", "trans"]:
            continue
        factor = text.number(cells[2]) if len(cells) == 3 else 1.0
        if len(cells) not in (2, 3) or factor is None:
            raise InputError(f"{path}, line {index}: expected a column and its code, not {line.strip()!r}")
        translation[cells[0]] = cells[1], factor
    return translation


def _find_parameters(path: Path, stem: str) -> dict[str, str]:
    """The parameter file beside a catalogue that names it: EAZY's or, with an equals sign, FAST's."""
    found = []
    for file in sorted(path.parent.glob("*.param")):
        pairs = (re.match(r"\s*([A-Z_]+)[\s=]+['\"]?([^\s'\"#]+)", line) for line in text.read_lines(file))
        values = {pair[1]: pair[2] for pair in pairs if pair}
        named = Path(values.get("CATALOG_FILE", values.get("CATALOG", file.stem))).name
        if named in (path.name, stem):
            found.append(values)
    zero_points = {text.number(each.get("PRIOR_ABZP", each.get("AB_ZEROPOINT", ""))) for each in found}
    if len(zero_points - {None}) > 1:
        raise InputError("the parameter files beside it give it different zero points: move the wrong one")
    return {name: value for each in found for name, value in each.items()}


def translated(
    columns: Mapping[str, Column], mapping: ColumnMapping, setup: Setup, unit: str | None
) -> tuple[dict[str, Column], ColumnMapping, list[str]]:
    """The columns as those codes read them, the mapping that says what they are, and what to warn of."""
    translation = {stated_units.split_name(name)[0]: entry for name, entry in setup.translation.items()}
    by_code: dict[str, str] = {}
    for name in columns:
        code = translation[name][0] if name in translation else name
        if _CODE.fullmatch(code) and code in by_code:
            raise InputError(f"columns {by_code[code]!r} and {name!r} are both translated as {code}")
        by_code[code] = name
    codes = [match for match in map(_CODE.fullmatch, by_code) if match]
    fluxes = [match for match in codes if match[1] == "F"]
    if not fluxes:
        raise InputError("no column is named or translated as EAZY's are, such as F205: give --translate")

    unit, doubts = (unit, []) if unit else _unit(setup, columns[by_code[fluxes[0][0]]])
    response: Response = "energy" if setup.parameter("FILTER_FORMAT") == 0 else "photon"
    curves = read_filter_res(setup.filter_res) if setup.filter_res else None
    if curves is None:
        doubts.append("with no --filter-res, filter numbers are taken as those of EAZY's FILTER.RES.latest")
    threshold = setup.parameter("NOT_OBS_THRESHOLD") or _NOT_OBSERVED
    scale = 1.0 if unit and units.flux_unit(unit) == units.AB else _to_total(columns, by_code, codes)

    result, bands = dict(columns), {}
    for match in fluxes:
        name, errors = by_code[match[0]], by_code.get(f"E{match[0][1:]}")
        if errors is None:
            raise InputError(f"column {name!r} is {match[0]}, but none is its error E{match[0][1:]}")
        flux, error = columns[name].numbers(), columns[errors].numbers()
        error = error * translation.get(errors, ("", 1.0))[1]
        # To both codes a negative error is a band that was not observed.
        seen = np.where((flux > threshold) & (error > 0), scale, np.nan)
        for each, values in ((name, flux), (errors, error)):
            result[each] = Column(each, values * seen, columns[each].unit or unit)
        band = curves.filter(int(match[2]), response) if curves else standard_filter(int(match[2]), name)
        bands[name] = replace(
            mapping.defaults, filter=replace(band, name=name), curve=band.name, error=errors
        )

    roles = {role: by_code[code] for role, code in (("id", "id"), ("redshift", "z_spec")) if code in by_code}
    others = tuple(name for name in columns if not any(spellings.has_role(name, role) for role in ROLES))
    mapping = replace(
        mapping, roles={**roles, **mapping.roles}, bands={**bands, **mapping.bands}, spare=others
    )
    return result, mapping, doubts


def _unit(setup: Setup, column: Column) -> tuple[str | None, list[str]]:
    if setup.parameters.get("MAGNITUDES", "n").lower() in ("y", "yes", "1", "true"):
        return "AB", []
    if (zero_point := setup.parameter("PRIOR_ABZP", "AB_ZEROPOINT")) is not None:
        return f"ZP{zero_point:g}", []
    if unit := column.unit or stated_units.commented_unit(column.comments):
        return unit, []
    return f"ZP{DEFAULT_ZERO_POINT:g}", [
        f"no parameter file names it, so its fluxes are given EAZY's AB zero point of {DEFAULT_ZERO_POINT:g} "
        "(for another, give --unit ZP23.9, --unit uJy or the like)"
    ]


def _to_total(
    columns: Mapping[str, Column], by_code: Mapping[str, str], codes: list[re.Match[str]]
) -> Floats | float:
    """FAST scales all of a galaxy's fluxes by the ratio of TOTn to Fn."""
    total = next((match for match in codes if match[1] == "TOT" and f"F{match[2]}" in by_code), None)
    if total is None:
        return 1.0
    whole, part = (columns[by_code[code]].numbers() for code in (total[0], f"F{total[2]}"))
    return whole / np.where((whole > 0) & (part > 0), part, np.nan)
