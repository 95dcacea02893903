"""Lays out a model's priors and tables for the compiled sampler."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.compiled import sampler
from csed.models import agn, dust, histories
from csed.models.attenuation import two_component
from csed.models.band_model import BandModel, BandTables
from csed.models.grids import AGE_EDGES
from csed.models.histories import GYR, TREND_EDGES, trend_bins
from csed.models.infrared import FIR_FREQUENCY, SMALL_GRAINS, TEMPERATURE_STEP, Terms, product
from csed.models.light import Light
from csed.models.priors import Prior
from csed.models.sed_model import REACH, SEDModel
from csed.models.templates import old_share
from csed.threads import shared_cache

HISTORIES = (histories.exponential, histories.delayed, histories.quenched, histories.trend)
BURSTS = (None, histories.top_hat, histories.gaussian)
# The members of the sampler's ``Rows`` that a recipe need not have, and those that the sampler works out.
OPTIONAL = "gamma quenched_share decline rise steps wait rate mass duration fmu xi_cold_ism xi_warm_bc pah_split xi_small_max pah_share_max pah hot lukewarm warm q_ir"
DERIVED = "node surviving starlight absorbed fmu_sfh xi_pah dust_mass nuclear"
VECTOR = 16  # floats in the widest vector
SEGMENTS = 32
QUANTILE_TOLERANCE = 2e-3  # in cumulative probability
BACKGROUND_STEP = 0.02  # in ln(1 + z), between the dust spectra that the microwave background has heated

# Each segment's cubic passes through four points, and is checked at two more.
_PLACES = np.array([0, 0.25, 0.75, 1, 0.12, 0.5])
_TO_CUBIC = np.linalg.inv(np.vander(_PLACES[:4]))
_UNIT = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)(
    (np.arange(SEGMENTS) + _PLACES[:, None]) * (2 * REACH / SEGMENTS) - REACH
)


def _values(prior: Prior, unit: Floats) -> Floats:
    return prior(unit.reshape(-1, 1)).reshape(unit.shape)


def _cubics(prior: Prior, share: float = 1.0) -> Floats:
    """The lowest `share` of a prior as a function of a normal variate, of shape (powers, segments)."""
    return _TO_CUBIC @ _values(prior, share * _UNIT[:4])


def _is_smooth(prior: Prior) -> bool:
    found, slack = np.vander(_PLACES[4:], 4) @ _cubics(prior), 1e-6 * (prior.high - prior.low)
    low, high = (_values(prior, np.clip(_UNIT[4:] + side * QUANTILE_TOLERANCE, 0, 1)) for side in (-1, 1))
    return bool(np.all((low - slack <= found) & (found <= high + slack)))


def _table(*parts: Floats, lead: int = 0) -> Floats:
    """The rows of these arrays and one to spare, with `lead` empty columns before theirs, in whole vectors."""
    rows = [part.reshape(-1, part.shape[-1]) for part in parts]
    stop = lead + rows[0].shape[1]
    shape = sum(map(len, rows)) + 1 + (not len(rows[0])), -(-stop // VECTOR) * VECTOR
    memory = np.zeros(shape[0] * shape[1] + VECTOR, np.float32)
    table = memory[-memory.ctypes.data // 4 % VECTOR :][: shape[0] * shape[1]].reshape(shape)
    np.concatenate(rows, out=table[: sum(map(len, rows)), lead:stop], casting="same_kind")
    return table


class CompiledModel:
    """What the sampler needs of a model whatever the bands. Only `supported` models have a compiled form."""

    def __init__(self, model: SEDModel) -> None:
        self.model = model
        self._heated = lru_cache(16)(
            lambda step: self._basis.basis_at(math.expm1(step * BACKGROUND_STEP)).T.astype(
                np.float32, order="C"
            )
        )

    @cached_property
    def supported(self) -> bool:
        """Whether the sampler has its families, and can follow its priors."""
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
        return in_bins and capped and all(_is_smooth(prior) for _, prior in model.variates)

    @cached_property
    def _layout(self) -> tuple[dict[str, int], Floats]:
        model = self.model
        rows = {name: row for row, (name, _) in reversed([*enumerate(model.variates)])}
        values = [0.0] * len(model.variates)
        defaults = model.stars.attenuation.defaults | model.dust.emission.defaults
        fixed = {
            name: [prior.low] * prior.size for priors in model.sections for name, prior in priors.items()
        }
        for name, value in (
            dict.fromkeys(f"{OPTIONAL} {DERIVED}".split(), [0.0])
            | {k: [v] for k, v in defaults.items()}
            | fixed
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
    def arguments(self) -> dict[str, Any]:
        """Those of the sampler's ``Model`` that do not depend on the bands or the redshift."""
        model, stars, priors = self.model, self.model.stars, self.model.dust.emission.priors
        pah, lukewarm, hot, warm, _, diffuse, cold = self._dust.rows[:7, 0]
        law = stars.attenuation.priors
        edges = self.edges(np.array([1e10]))[0] / GYR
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
            "agn_probability": model.agn_probability,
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
            "quantiles": np.reshape([_cubics(prior) for _, prior in model.variates], (-1, 4, SEGMENTS)),
            "drifts": model.drifts,
            "edges": edges,
            "metallicities": np.log(stars.populations.metallicity),
            "log_u": model.nebulae.log_u if model.nebulae else [0],
            "obscurations": np.log(agn.OBSCURATIONS),
            "ceilings": [*ceilings.values()],
        }
        capped = np.array([self.rows[name] for name in ceilings], np.int32)
        return {"rows": self.rows, "options": options, "capped": capped} | {
            k: np.array(v, np.float32) for k, v in floats.items()
        }

    def edges(self, universe_age: Floats) -> Floats:
        """Of the bins of look-back time (yr) in which the sampler has histories, a row for each age of the universe."""
        if not self.model.follows_trend:
            return AGE_EDGES[None]
        return (
            trend_bins(universe_age[:, None] / GYR, self.model.stars.history.priors["steps"].size + 1)[0]
            * GYR
        )

    def quantiles(self, universe_age: float) -> Floats:
        """The priors, with that on a history's age cut off at the universe's."""
        model, quantiles = self.model, self.arguments["quantiles"]
        share = model.young_enough(universe_age)
        if model.age_variate is not None and not model.follows_trend:
            quantiles = quantiles.copy()
            quantiles[model.age_variate] = _cubics(model.variates[model.age_variate][1], share)
        return quantiles

    def tables(self, bands: BandModel, tables: BandTables) -> dict[str, Floats]:
        """The sampler's tables at one redshift."""
        model, templates, redshift = self.model, tables.templates, tables.redshift
        age, populations = model.conventions.cosmology.age(redshift), model.stars.populations
        stars = np.concatenate(
            [populations.mass[..., None], populations.ionising[..., None], templates.stars],
            axis=2,
            dtype=np.float32,
        )
        edges = self.edges(np.array([age]))[0]
        of_bins = [old_share(edges)]
        if model.follows_trend:
            shares = np.diff(np.clip(AGE_EDGES, edges[:-1, None], edges[1:, None])) / np.diff(edges)[:, None]
            stars = np.array([product(shares, each) for each in stars])
            of_bins += [np.log(np.diff(edges) / age), np.log(1 - (edges[:-1] + edges[1:]) / (2 * age))]

        weights = tables.dust_weights
        share, step = math.modf(math.log1p(redshift) / BACKGROUND_STEP if model.dust.cmb else 0)
        emission = product(weights, self._heated(step))
        if share:
            emission += share * (product(weights, self._heated(step + 1)) - emission)
        fractions = np.pad(model.noise.fractions(bands.filters, redshift), ((0, 0), (0, 3)))
        conditions = np.concatenate(
            [[math.log1p(redshift), 0, 0, 0, age / GYR], *fractions, emission[:, -1], *of_bins]
        )
        return {
            "conditions": _table(conditions),
            "stars": _table(stars.transpose(1, 0, 2), np.r_[0, 0, templates.old_uv]),
            "nebulae": _table(templates.nebulae, templates.lyman_alpha, lead=2),
            "dust": _table(np.hstack([self._dust_totals, emission.T])),
            "nuclei": _table(np.add.reduceat(templates.nuclei, tables.ends[:-1], axis=2)),
        }


compiled_model = shared_cache(CompiledModel, 8)


def sampler_model(
    bands: BandModel, first: BandTables, tables: Mapping[str, Floats], node_quantiles: Floats
) -> Any:
    """The sampler's ``Model``, for tables at some redshifts of which `first` is the lowest. One thread may use it."""
    form = compiled_model(bands.model)
    log_wavelength = np.log(first.templates.wavelength) + first.observed * math.log1p(first.redshift)
    return sampler().Model(
        **form.arguments
        | {"quantiles": form.quantiles(bands.model.conventions.cosmology.age(first.redshift))},
        **tables,
        node_quantiles=(-REACH, 2 * REACH / (len(node_quantiles) - 1), node_quantiles),
        log_wavelength=np.concatenate([[0, 0], log_wavelength], dtype=np.float32),
        observed=np.concatenate([[0, 0], first.observed], dtype=np.float32),
        ends=(first.ends + 2).astype(np.int32),
        fitted=len(bands.filters),
    )


def described(model: SEDModel, found: Mapping[str, Floats], universe_ages: Floats) -> Light:
    """From what the sampler's ``Model.describe`` found, and the age of the universe at each of its redshifts."""
    form = compiled_model(model)
    values = np.array(found["values"].T, float)
    row = {name: values[place] for name, place in form.rows.items()}
    per_mass = 1 / row["surviving"]
    names = [name for priors in model.sections for name in priors]
    if model.follows_trend:
        edges = form.edges(universe_ages)[row["node"].astype(int)]
    else:
        edges = np.minimum(AGE_EDGES, GYR * row["age"][:, None], dtype=np.float32)
    scale = per_mass[:, None].astype(np.float32)
    return Light(
        {name: row[name][:, None] for name in (*names, "node")},
        found["formed"] * scale,
        edges,
        found["flux"] * scale,
        found["variance"] * scale**2,
        *(found[name] * scale for name in ("stars", "agn", "unattenuated")),
        row["absorbed"] * per_mass,
        row["fmu_sfh"],
        row["nuclear"] * per_mass,
        row["dust_mass"],
        np.hstack([found["log_mass"] + np.log(scale), found["log_weight"], found["mass_shift"]]),
    )
