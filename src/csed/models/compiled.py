"""Lays out a model's priors and tables for the compiled sampler."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from csed.arrays import Floats, Ints
from csed.models import agn, dust, histories
from csed.models.attenuation import two_component
from csed.models.band_model import BandModel, BandTables
from csed.models.grids import AGE_EDGES
from csed.models.histories import GYR, TREND_EDGES, trend_edges
from csed.models.infrared import FIR_FREQUENCY, SMALL_GRAINS, TEMPERATURE_STEP, Terms, product
from csed.models.light import Light
from csed.models.quantiles import POINTS, POINTS_UNIT, SEGMENTS, is_rough, quantile_table, stretch
from csed.models.sed_model import REACH, SEDModel
from csed.models.templates import old_share
from csed.threads import shared_cache

HISTORIES = (histories.exponential, histories.delayed, histories.quenched, histories.trend)
BURSTS = (None, histories.top_hat, histories.gaussian)
BURST_PARAMETERS = ("wait", "mass", "duration")  # which have a value for each burst
# The members of the sampler's ``Rows`` that a recipe need not have, and those that the sampler works out.
OPTIONAL = (
    *("gamma", "quenched_share", "decline", "rise", "steps", "burstiness", "quenching"),
    *(*BURST_PARAMETERS, "rate", "q_ir"),
    *("fmu", "xi_cold_ism", "xi_warm_bc", "pah_split", "xi_small_max", "pah_share_max"),
    *("pah", "hot", "lukewarm", "warm"),
)
DERIVED = (
    "node",
    "surviving",
    "starlight",
    "absorbed",
    "emitted",
    "fmu_sfh",
    "xi_pah",
    "dust_mass",
    "nuclear",
)
VECTOR = 16  # floats in the widest vector
BACKGROUND_STEP = 0.02  # in ln(1 + z), between the dust spectra that the microwave background has heated

Curve = tuple[float, float, Floats]  # a function at even steps: the first point, the step, and float32 values
NO_CURVE: Curve = 0.0, 1.0, np.zeros(2, np.float32)


def _lay_out(
    tables: dict[str, Floats], name: str, parts: list[Floats], *, node: int, nodes: int, lead: int = 0
) -> None:
    """Put the rows of `parts` at one node of a table, after `lead` columns. It begins at a cache line."""
    rows = np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])
    stop = lead + rows.shape[1]
    if name not in tables:
        # The sampler reads whole vectors, and the row after each.
        shape = nodes, max(len(rows), 1) + 1, -(-stop // VECTOR) * VECTOR
        memory = np.zeros(math.prod(shape) + VECTOR, np.float32)
        tables[name] = memory[-memory.ctypes.data // 4 % VECTOR :][: math.prod(shape)].reshape(shape)
    tables[name][node, : len(rows), lead:stop] = rows


def in_bands(arguments: Mapping[str, Any], bands: Ints) -> dict[str, Any]:
    """The arguments of the sampler's ``Model`` at one redshift, cut down to the bands that a galaxy has."""
    ends, count = arguments["ends"], len(arguments["ends"]) - 1
    columns = np.concatenate([np.arange(ends[0]), *map(np.arange, ends[bands], ends[bands + 1], strict=True)])
    of_bands = 4 + np.add.outer(count * np.arange(3), bands).ravel()
    kept = {
        "conditions": np.r_[:4, of_bands, 4 + 3 * count : arguments["conditions"].shape[2]],
        "stars": columns,
        "nebulae": columns,
        "dust": np.r_[:2, 2 + bands],
        "nuclei": bands,
    }
    tables: dict[str, Floats] = {}
    for name, each in kept.items():
        _lay_out(tables, name, [arguments[name][0, :-1].take(each, axis=1)], node=0, nodes=1)
    return {
        **arguments,
        **tables,
        **{name: arguments[name][columns] for name in ("log_wavelength", "observed")},
        "ends": np.cumsum(np.r_[ends[0], np.diff(ends)[bands]], dtype=np.int32),
        "fitted": len(bands),
    }


class CompiledModel:
    """What the sampler needs of a model whatever the bands. Only `supported` models have a compiled form."""

    def __init__(self, model: SEDModel) -> None:
        self.model, self.edges = model, lru_cache(16)(self._edges)
        self._heated = lru_cache(16)(
            lambda step: self._basis.basis_at(math.expm1(step * BACKGROUND_STEP)).T.astype(
                np.float32, order="C"
            )
        )

    @cached_property
    def supported(self) -> bool:
        """Whether the sampler has its families, in a form that it can follow."""
        model, stars = self.model, self.model.stars
        if not (
            stars.history.function in HISTORIES
            and (stars.burst and stars.burst.function) in BURSTS
            and stars.attenuation.function is two_component
            and model.dust.emission.function in (dust.grains, dust.ratios)
        ):
            return False
        clouds, history = stars.attenuation.priors["birth_cloud_time"], stars.history.priors
        if model.follows_trend:
            in_bins = not stars.burst and clouds.low == clouds.high and clouds.low in TREND_EDGES
        else:
            # Single precision must hold the growth of a rising history.
            in_bins = history["gamma"].low * history["age"].high > -60
        capped = model.conventions.ceilings.keys() <= self.rows.keys()
        return in_bins and capped

    @cached_property
    def has_gradient(self) -> bool:
        """Whether the sampler can differentiate it. The bursts and walls of other histories defeat that."""
        return self.model.follows_trend and self.model.dust.emission.function is dust.ratios

    @cached_property
    def stretches(self) -> list[float]:
        """For each variate: see the sampler's ``Target``."""
        return [stretch(prior) for _, prior in self.model.variates]

    @cached_property
    def starts(self) -> list[float]:
        """For each variate: see the sampler's ``Target``. Half of the first particles have a nucleus."""
        start = min(max(self.model.agn_threshold, 0), REACH / 2)
        return [start * (name == "nucleus") for name, _ in self.model.variates]

    @cached_property
    def _layout(self) -> tuple[dict[str, int], Floats]:
        model = self.model
        rows = {name: row for row, (name, _) in reversed([*enumerate(model.variates)])}
        values = [0.0] * len(model.variates)
        defaults = (
            model.stars.history.defaults | model.stars.attenuation.defaults | model.dust.emission.defaults
        )
        fixed = {
            name: [prior.low] * prior.size for priors in model.sections for name, prior in priors.items()
        }
        for name, value in (
            {k: [v] for k, v in (dict.fromkeys((*OPTIONAL, *DERIVED), 0.0) | defaults).items()} | fixed
        ).items():
            if name not in rows:
                rows[name] = len(values)
                values += value
        if model.follows_trend:
            # Its age is the universe's, so the sampler must not compare the two.
            rows["age"] = rows["gamma"]
        return rows, np.array(values, np.float32)

    @property
    def rows(self) -> dict[str, int]:
        """Where each quantity is among a particle's values."""
        return self._layout[0]

    @cached_property
    def _dust(self) -> Terms:
        """Of the models at the two ends of every prior, whose basis therefore serves for all."""
        return self.model.dust(np.repeat([[0.0], [1.0]], self.model.dust.dimensions, axis=1))[1]

    @cached_property
    def _basis(self) -> Any:
        return self._dust.spectra()

    @cached_property
    def _dust_totals(self) -> Floats:
        mass, far_infrared = np.concatenate([piece.totals for piece in self._dust.pieces], axis=1)
        return np.column_stack(
            [far_infrared / FIR_FREQUENCY * bool(self.model.dust.q_ir), SMALL_GRAINS * mass]
        )

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        """Those of the sampler's ``Model`` that do not depend on the bands or the redshift."""
        model, stars, priors = self.model, self.model.stars, self.model.dust.emission.priors
        pah, lukewarm, hot, warm, _, diffuse, cold = self._dust.rows[:7, 0]
        law = stars.attenuation.priors
        edges = self.edges(1e10) / GYR
        options = {
            "history": HISTORIES.index(stars.history.function),
            "bursts": BURSTS.index(stars.burst and stars.burst.function),
            "burst_count": stars.burst.priors["wait"].size if stars.burst else 0,
            "patchy": "patchiness" in law,
            "ratios": model.dust.emission.function is dust.ratios,
            "nebulae": bool(model.nebulae),
            "old_uv": model.others["old_uv"].high > 0,
            "model_error": bool(
                model.noise.agn or model.noise.lines or any(model.noise.stars + model.noise.dust)
            ),
            **{f"free_{name}": name in dict(model.variates) for name in ("slope_ism", "slope_bc")},
            "agn": model.agn_probability > 0,
            "agn_threshold": model.agn_threshold,
            "agn_error": model.noise.agn,
            "window": model.conventions.window + 1e-6,
            "cloud_bins": edges.searchsorted(law["birth_cloud_time"].high * (1 - 1e-9)),
            "warm_row": warm - math.floor(math.log(priors["t_warm"].low) / TEMPERATURE_STEP),
            "cold_row": cold - math.floor(math.log(priors["t_cold"].low) / TEMPERATURE_STEP),
            "temperature_step": TEMPERATURE_STEP,
            "pah_row": pah,
            "lukewarm_row": lukewarm,
            "hot_row": hot,
            "diffuse_row": diffuse,
        }
        ceilings = model.conventions.ceilings
        floats = {
            "fixed": self._layout[1],
            "quantiles": np.reshape(
                [quantile_table(prior) for _, prior in model.variates], (-1, 8 * SEGMENTS + POINTS)
            ),
            "drifts": model.drifts,
            "edges": edges,
            "metallicities": np.log(stars.populations.metallicity),
            "log_u": model.nebulae.log_u if model.nebulae else [0],
            "obscurations": np.log(agn.OBSCURATIONS),
            "ceilings": [*ceilings.values()],
        }
        capped = np.array([self.rows[name] for name in ceilings], np.int32)
        return {
            "rows": self.rows,
            "options": options,
            "capped": capped,
            "rough": np.array([is_rough(prior) for _, prior in model.variates], np.int32),
            "of_bursts": np.array([name in BURST_PARAMETERS for name, _ in model.variates], np.int32),
            "logarithmic": np.array([prior.log for _, prior in model.variates], np.int32),
            "luminosities": self._luminosities,
        } | {k: np.array(v, np.float32) for k, v in floats.items()}

    @property
    def _luminosities(self) -> Curve:
        """ln of a nucleus's luminosity over the stars', as a function of its variate."""
        return (
            -REACH,
            2 * REACH / (POINTS - 1),
            np.log(self.model.nuclear_ratio(POINTS_UNIT), dtype=np.float32),
        )

    def _edges(self, universe_age: float) -> Floats:
        """Of the sampler's bins of look-back time (yr)."""
        if not self.model.follows_trend:
            return AGE_EDGES
        count = self.model.stars.history.priors["steps"].size + 1
        return trend_edges(np.array([[universe_age / GYR]]), count)[0] * GYR

    def model_arguments(
        self, bands: BandModel, first: BandTables, others: Iterable[BandTables], nodes: int
    ) -> dict[str, Any]:
        """All those of the sampler's ``Model``, for the tables at so many redshifts in ascending order."""
        model, quantiles = self.model, self._arguments["quantiles"]
        if model.age_variate is not None and not model.follows_trend:
            share = model.young_enough(model.conventions.cosmology.age(first.redshift))
            quantiles = quantiles.copy()
            quantiles[model.age_variate] = quantile_table(model.variates[model.age_variate][1], share)
        tables: dict[str, Floats] = {}
        for node, each in enumerate(chain([first], others)):
            self._add_tables(partial(_lay_out, tables, node=node, nodes=nodes), bands, each, nodes > 1)
        log_wavelength = np.log(first.templates.wavelength) + first.observed * math.log1p(first.redshift)
        return (
            self._arguments
            | tables
            | {
                "quantiles": quantiles,
                "log_wavelength": np.concatenate([[0, 0], log_wavelength], dtype=np.float32),
                "observed": np.concatenate([[0, 0], first.observed], dtype=np.float32),
                "ends": (first.ends + 2).astype(np.int32),
                "fitted": len(bands.filters),
            }
        )

    def _add_tables(
        self, lay_out: Callable[..., None], bands: BandModel, tables: BandTables, at_distance: bool
    ) -> None:
        model, templates, redshift = self.model, tables.templates, tables.redshift
        cosmology, populations = model.conventions.cosmology, model.stars.populations
        age = cosmology.age(redshift)
        totals = populations.mass[..., None], populations.ionising[..., None]
        stars = np.concatenate([*totals, templates.stars], axis=2, dtype=np.float32).transpose(1, 0, 2)
        edges = self.edges(age)
        of_bins = [old_share(edges)]
        if model.follows_trend:
            shares = np.diff(np.clip(AGE_EDGES, edges[:-1, None], edges[1:, None])) / np.diff(edges)[:, None]
            stars = product(shares, stars.reshape(len(stars), -1)).reshape(len(shares), *stars.shape[1:])
            middle = (edges[:-1] + edges[1:]) / (2 * age)
            of_bins += [np.log(np.diff(edges) / age), np.log(1 - middle), np.log(middle)]

        weights = tables.dust_weights
        share, step = math.modf(math.log1p(redshift) / BACKGROUND_STEP if model.dust.cmb else 0)
        emission = product(weights, self._heated(step))
        if share:
            emission += share * (product(weights, self._heated(step + 1)) - emission)
        dimming = 2 * math.log(cosmology.distance(redshift)) if at_distance else 0
        scalars = [
            math.log1p(redshift),
            dimming,
            model.mass_function.shift(redshift) * math.log(10),
            age / GYR,
        ]
        lay_out(
            "conditions",
            [np.concatenate([scalars, *bands.error_fractions(redshift), emission[:, -1], *of_bins])],
        )
        lay_out("stars", [stars, np.concatenate([[0, 0], templates.old_uv])])
        lay_out("nebulae", [templates.nebulae, templates.lyman_alpha], lead=2)
        lay_out("dust", [np.hstack([self._dust_totals, emission.T])])
        lay_out("nuclei", [np.add.reduceat(templates.nuclei, tables.ends[:-1], axis=2)])

    def light(self, found: Mapping[str, Floats], edges: Floats, nodes: Ints) -> Light:
        """From what the sampler's ``Model.describe`` found at these nodes, given each node's `edges`."""
        values = np.array(found["values"].T, float)
        row = {name: values[place] for name, place in self.rows.items()}
        per_mass = 1 / row["surviving"]
        if self.model.follows_trend:
            edges = edges[nodes] if len(edges) > 1 else edges
        else:
            edges = np.minimum(AGE_EDGES, GYR * row["age"][:, None], dtype=np.float32)
        scale, conditions = per_mass[:, None].astype(np.float32), found["conditions"].copy()
        conditions[:, :1] += np.log(scale)
        return Light(
            drawn={name: row[name][:, None] for priors in self.model.sections for name in priors},
            edges=edges,
            variance=found["variance"] * scale**2,
            emitted=row["emitted"] * per_mass,
            fmu=row["fmu_sfh"],
            nuclear=row["nuclear"] * per_mass,
            dust_mass=row["dust_mass"],
            conditions=conditions,
            **{name: found[name] * scale for name in ("formed", "flux", "stars", "agn", "unattenuated")},
        )


compiled_model = shared_cache(CompiledModel, 8)
