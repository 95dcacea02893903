"""Recipes: what a library is built from."""

import json
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from itertools import chain, combinations
from pathlib import Path
from typing import Any, Protocol

import numpy as np
lazy from astropy import cosmology

from csed.arrays import Floats
from csed.errors import InputError
from csed.models import igm
from csed.models.attenuation import LAWS
from csed.models.conventions import Conventions
from csed.models.dust import EMISSION
from csed.models.grids import AGE_EDGES
from csed.models.histories import BURSTS, GYR, HISTORIES, HistoryTable, trend
from csed.models.infrared import DustPrior
from csed.models.nebulae import DATA
from csed.models.parameters import PARAMETERS, Parameter
from csed.models.populations import Populations
from csed.models.priors import Family, Prior, imported
from csed.models.recipe_model import completed
from csed.models.sections import Section
from csed.models.sed_model import OTHERS, SEDModel
from csed.models.stars import StellarPrior
from csed.photometry.cosmology import Cosmology, as_cosmology

SHIPPED = {path.stem: path for path in sorted((DATA / "recipes").glob("*.toml"))}
# Version 1 of the shipped libraries, which stored runs need: its recipes and tables, and its escape fraction.
VERSION_1, VERSION_1_ESCAPE_FRACTION = DATA / "v1", 0.3
SECTIONS = ("stars", "history", "bursts", "attenuation", "nebular", "dust", "radio", "fit")
FLEXIBLE_SECTIONS = ("agn", "mass", "noise")
IGM = {"madau": igm.transmission, "inoue": igm.inoue_transmission}
FAMILY_FREE = ("count", "cmb", "balance", "rate", "mass", "birth_cloud_time")  # keys that any family keeps
DUST_BEGINS = 1.0  # µm: below this even the hottest grains give nothing
MAX_MODELS = 50_000_000
OLDEST = math.floor(AGE_EDGES[-1] / GYR * 10) / 10  # Gyr

_SHARE, _TIME, _TEMPERATURE = (0, 1), (1e-4, OLDEST), (5, 1000)
LIMITS = {
    **dict.fromkeys(("mu", "fmu", "xi_cold_ism", "xi_warm_bc", "pah_split", "xi_small_max"), _SHARE),
    **dict.fromkeys(("age", "duration", "decline", "first_bin", "birth_cloud_time"), _TIME),
    "t_cold": _TEMPERATURE,
    "t_warm": _TEMPERATURE,
    "pah_share_max": (0.5, 1),
    "quenched_share": (0, 0.999),
    "gamma": (-30, 1000),
    "power": (0, 100),
    "steps": (-10, 10),
    "mass": (0, 1e6),
    "width": (0.01, 3),
    "tau_v": (0, 100),
    "slope_ism": (0, 4),
    "slope_bc": (0, 4),
    "bump": (0, 10),
    "patchiness": (0, 10),
    "rise": (-10, 20),
    "burstiness": (0, 10),
    "quenching": (0, 10),
    **dict.fromkeys(("warm", "pah", "lukewarm", "hot"), (0, 1e3)),
}
DEFINITIONS = {
    "slope_ism": "power of 1/wavelength in the diffuse medium's optical depth",
    "slope_bc": "power of 1/wavelength in the birth clouds' optical depth",
    "bump": "optical depth of the 2175 A bump over that in the V band",
}

Source = str | os.PathLike[str] | Mapping[str, Any]


class UserFiles(Protocol):
    """Reads the files that a recipe names."""

    def read_populations(self, source: str | list[Any], folder: Path) -> Populations:
        """Those that ``stars.populations`` names, with paths that start at `folder`."""

    def read_histories(self, path: Path) -> HistoryTable:
        """Those of ``history.file``."""


@cache
def shipped_versions() -> dict[str, Path]:
    """The recipe of every version of the shipped libraries, under names such as ``classic@1``."""
    paths = *sorted(VERSION_1.glob("*.toml")), *SHIPPED.values()
    return {f"{path.stem}@{tomllib.loads(path.read_text())['version']}": path for path in paths}


def shipped_recipe(source: Source) -> Path | None:
    """The file of the shipped recipe that has this name, with or without a version."""
    return (SHIPPED.get(source) or shipped_versions().get(source)) if isinstance(source, str) else None


def read_recipe(source: Source) -> Recipe:
    """A shipped recipe, a TOML file or a mapping, with its ``base`` filled in."""
    shipped = shipped_recipe(source)
    if isinstance(source, Mapping):
        table, folder = json.loads(json.dumps(dict(source), default=_plain)), Path()
    else:
        path = shipped or Path(source)
        try:
            table, folder = tomllib.loads(path.read_text("utf-8-sig")), path.parent
        except ValueError as error:
            raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
        table.setdefault("name", path.stem)
    # Results name their library, so an edited copy must not pass for a released one.
    if table.get("name") in list(SHIPPED) and not shipped:
        table["name"] = f"modified {table['name']}"
    return Recipe(_on_base(table, table.pop("base")) if "base" in table else table, folder)


def _on_base(table: Mapping[str, Any], base: Any) -> dict[str, Any]:
    if base not in list(SHIPPED):
        raise InputError(f"base must be one of {', '.join(SHIPPED)}, not {base!r}")
    merged = {**read_recipe(base).table, "name": f"modified {base}", "version": 1}
    for key, value in table.items():
        old = merged.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            # Another family has other parameters.
            if value.get("family", old.get("family")) != old.get("family"):
                old = {name: old[name] for name in FAMILY_FREE if name in old}
            value = {**old, **value}
        merged[key] = value
    return merged


def _plain(value: Any) -> Any:
    """What TOML would say for something that only Python can give."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "luminosity_distance"):
        numbers = {k: np.asarray(v) for k, v in value.parameters.items() if v is not None}
        return {"model": type(value).__name__, **numbers}
    name = f"{getattr(value, '__module__', '')}:{getattr(value, '__qualname__', '')}"
    if not callable(value) or "<" in name or imported(name) is not value:
        raise InputError(f"a recipe cannot hold {value!r}: a family must be a top-level function of a module")
    return name


@dataclass(frozen=True, eq=False)
class Recipe:
    """What a recipe means. Each part is checked when it is first used.

    Attributes
    ----------
    table
        As in the TOML file.
    folder
        Where its relative paths start.
    stored
        The `inputs` kept in a built library, so that it never needs the user's files again.
    files
        Reads those files, while a library is being built.
    """

    table: Mapping[str, Any]
    folder: Path = Path()
    stored: Mapping[str, Floats] = field(default_factory=dict)
    files: UserFiles | None = None

    @property
    def _files(self) -> UserFiles:
        if self.files is None:
            raise InputError("a recipe that names files must be built first, with `csed library build`")
        return self.files

    @cached_property
    def _top(self) -> Section:
        Section(self.table).only(["name", "version", "seed", "base", *SECTIONS, *FLEXIBLE_SECTIONS])
        # A section is switched off by setting it to false.
        return Section({key: value for key, value in self.table.items() if value is not False})

    @cached_property
    def _stars(self) -> Section:
        return self._top.section("stars").only(
            ["count", "metallicity", "populations", *self._others("stars")]
        )

    @property
    def is_flexible(self) -> bool:
        """Whether it is for the sampler alone: a recipe that gives no ``count`` of models to store."""
        return "count" not in self._top.section("stars")

    def _others(self, section: str) -> list[str]:
        return [*OTHERS[section]] if self.is_flexible else []

    @cached_property
    def model(self) -> SEDModel:
        """All its priors and physics."""
        model = SEDModel(self.stars, self.dust, self.conventions, tuple(chain(*self.extra)), self.is_flexible)
        if self.is_flexible:
            return completed(model, self._top)
        moving = [name for name, prior in model.variates if prior.with_mass or prior.with_redshift]
        for name in (
            *moving,
            *filter(self._top.__contains__, FLEXIBLE_SECTIONS),
            *["trend"] * model.follows_trend,
        ):
            raise InputError(
                f'{name} as given here needs the sampler alone: use base = "general", and no stars.count'
            )
        return model

    @property
    def description(self) -> str:
        """Name, version and stellar populations."""
        name, version = (
            self._top.get("name", str, "text", "unnamed"),
            self._top.integer("version", (0, 1e9), 1),
        )
        populations = "user-supplied populations" if self._has_own_populations else "BC03 (Chabrier IMF)"
        return f"{name} v{version}, {populations}"

    @property
    def _has_own_populations(self) -> bool:
        return bool(self._stars.table.get("populations", "bc03") != "bc03")

    @property
    def seed(self) -> int:
        """Of the variates."""
        return self._top.integer("seed", (0, 2**63), 0)

    @property
    def counts(self) -> tuple[int, int]:
        """How many stellar and dust models."""
        stars, dust = (self._top.section(key).integer("count", (1, MAX_MODELS)) for key in ("stars", "dust"))
        return stars, dust

    @cached_property
    def conventions(self) -> Conventions:
        """How the library is fitted."""
        fit = self._top.section("fit", {}).only(["window", "ceilings", "cosmology", "coarseness", "igm"])
        ceilings = fit.section("ceilings", {})
        if (medium := fit.get("igm", str, "text", "madau")) not in IGM:
            fit.refuse("igm", f"must be {' or '.join(IGM)}, not {medium!r}")
        return Conventions(
            window=fit.number("window", (1e-3, 1), 1 if self.is_flexible else Conventions.window),
            star_limit=math.inf if self.is_flexible else Conventions.star_limit,
            dust_limit=DUST_BEGINS if self.is_flexible else Conventions.dust_limit,
            ceilings={name: ceilings.number(name) for name in ceilings.table},
            coarseness=fit.number("coarseness", (1e-3, 1e3), Conventions.coarseness),
            igm=IGM[medium],
        ).with_cosmology(_cosmology(fit))

    @cached_property
    def stars(self) -> StellarPrior:
        """The map from variates to stellar models."""
        populations, history = self._populations(), self._history()
        table = history.function
        age = float(table.age.max()) if isinstance(table, HistoryTable) else history.priors["age"].high
        age = self.conventions.cosmology.age(0.0) / GYR if table is trend else age
        if age * GYR > populations.max_age.min() * (1 + 1e-6):
            oldest = populations.max_age.min() / GYR
            raise InputError(f"history.age reaches {age:g} Gyr, but stars.populations end at {oldest:g} Gyr")
        metallicity = self._stars.prior("metallicity", populations.metallicity[[0, -1]].round(9).tolist())
        attenuation = self._top.section("attenuation").family(LAWS, LIMITS, ["birth_cloud_time"])
        return StellarPrior(populations, metallicity, attenuation, history, self._bursts(age))

    @cached_property
    def dust(self) -> DustPrior:
        """The map from variates to dust models."""
        dust = self._top.section("dust")
        q_ir = (
            self._top.section("radio").only(["q_ir"]).prior("q_ir", (-2, 6)) if "radio" in self._top else None
        )
        return DustPrior(
            dust.family(EMISSION, LIMITS, others=["count", "cmb", *self._others("dust")]),
            q_ir,
            dust.flag("cmb", False),
        )

    @property
    def inputs(self) -> dict[str, Floats]:
        """The tables that the models are made from."""
        arrays = {f"populations.{name}": value for name, value in vars(self.stars.populations).items()}
        if isinstance(table := self.stars.history.function, HistoryTable):
            arrays |= {f"histories.{name}": value for name, value in vars(table).items()}
        return arrays

    @property
    def extra(self) -> tuple[list[Parameter], list[Parameter]]:
        """Stellar and dust parameters to report besides the standard ones.

        They are the free parameters of the shipped attenuation law and of the user's own families.
        """
        shipped = [*HISTORIES.values(), *LAWS.values(), *EMISSION.values()]

        def of(family: Family) -> list[Parameter]:
            own = family.function not in shipped and not isinstance(family.function, HistoryTable)
            return [
                Parameter(
                    name,
                    f"parameter of {family.function.__name__}" if own else DEFINITIONS[name],
                    resolution=10 ** math.floor(math.log10(prior.high - prior.low) - 2.3),
                )
                for name, prior in family.priors.items()
                if name in family.arguments and prior.dimensions == 1
                if (own or name in DEFINITIONS) and name not in (*PARAMETERS, "age")
            ]

        families = self.stars.attenuation, self.stars.history, self.dust.emission
        for first, second in combinations(families, 2):
            for name in first.priors.keys() & second.priors.keys():
                raise InputError(f"{name} is a parameter of two sections: rename it in your own family")
        return [*of(families[0]), *of(families[1])], of(families[2])

    def _restored(self, kind: type, prefix: str) -> Any:
        return kind(*(self.stored[f"{prefix}.{part.name}"] for part in fields(kind)))

    @property
    def may_have_lines(self) -> bool:
        """Whether the stellar spectra may have nebular emission lines, as the user's own populations may."""
        return "nebular" in self._top or self._has_own_populations

    def _populations(self) -> Populations:
        if self.stored:
            return self._restored(Populations, "populations")
        source = self._stars.get("populations", str | list, "bc03, a table's path or a list of files", "bc03")
        data, escape_fraction = DATA, 0.0
        if self.folder == VERSION_1:
            data, escape_fraction = VERSION_1, VERSION_1_ESCAPE_FRACTION
        if source == "bc03":
            populations = Populations.bc03(data)
        else:
            populations = self._files.read_populations(source, self.folder)
        if "nebular" not in self._top:
            return populations.with_gas(escape_fraction)
        nebular = self._top.section("nebular").only({"log_u", "escape_fraction", *self._others("nebular")})
        escape_fraction = nebular.number("escape_fraction", _SHARE, escape_fraction)
        if self.is_flexible:
            return replace(
                populations.with_gas(escape_fraction),
                spectra=populations.beyond_gas(escape_fraction).astype(np.float32),
            )
        return populations.with_gas(escape_fraction, nebular.number("log_u", (-4, -1), -3), data)

    def _history(self) -> Family:
        history = self._top.section("history")
        if history.table.get("family") == "trend":
            # The age is that of the universe, for which a point of the unit cube has a place all the same.
            history.only(["family", "rise", "steps", "burstiness", "quenched_share", "quenching"])
            history = replace(history, table={**history.table, "age": [1e-4, OLDEST]})
            if history.prior("steps", many=True).size < 2:
                history.refuse("steps", "needs a size of 2 or more")
        if history.table.get("family") != "table":
            return history.family({**HISTORIES, "table": HistoryTable}, LIMITS, ["age"])
        path = self.folder / history.only(["family", "file"]).get("file", str, "a path")
        table = self._restored(HistoryTable, "histories") if self.stored else self._files.read_histories(path)
        return Family(table, {"choice": Prior(0, 1)}, ("choice",))

    def _bursts(self, oldest: float) -> Family | None:
        if "bursts" not in self._top:
            return None
        section = self._top.section("bursts")
        family, rate = section.family(BURSTS, LIMITS, ["mass"], ["rate"]), section.number("rate", (1e-6, 10))
        # Room for all the bursts of 999 in 1000 of the oldest models.
        slots = math.ceil(rate * oldest + 3.1 * math.sqrt(rate * oldest) + 1)
        priors = {**family.priors, "wait": Prior(0, 1), "rate": Prior(rate, rate)}
        return replace(family, priors={name: replace(prior, size=slots) for name, prior in priors.items()})


def _cosmology(fit: Section) -> Cosmology | None:
    value = fit.get("cosmology", str | dict, "a name, H0,Om or a table", None)
    try:
        if isinstance(value, dict):
            numbers = dict(value)
            value = getattr(cosmology, numbers.pop("model"))(**numbers)
        return None if value is None else as_cosmology(value)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        fit.refuse("cosmology", f"is not a cosmology of astropy's ({type(error).__name__}: {error})")
