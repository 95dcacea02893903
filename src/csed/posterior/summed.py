"""The posterior that the plain sum over a library's pairs gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.inference.members import Members
from csed.inference.pairs import PairSums, ScaledPhotometry
from csed.models.library import Emission, Models
from csed.models.parameters import Parameter
from csed.posterior.percentiles import LEVELS, percentile_positions
from csed.posterior.posterior import Posterior
from csed.posterior.samples import Samples
lazy from csed.inference.pair_draws import draw_pairs
lazy from csed.posterior.ensemble import ALWAYS_KEPT, Ensemble, thinned
lazy from csed.posterior.pair_samples import PairSamples
lazy from csed.posterior.sfh import best_model

FEW_MODELS = 10.0
DRAWS = 1024  # as many as a sampled fit has


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SummedPosterior(Posterior):
    """Its percentiles come from histograms of all the pairs, and so have no sampling error.

    Its joint draws are made when they are first wanted.

    Attributes
    ----------
    members
        The library's models, which are left out of a pickle.
    sums
        Over their pairs.
    i_sfh, i_ir
        The best stellar and dust models, numbered as MAGPHYS does.
    prior_edges
        For some parameters, the values beyond which only the library's most extreme models lie.
    n_draws
        How many joint draws it makes.
    """

    members: Members
    sums: PairSums
    i_sfh: int
    i_ir: int
    prior_edges: Mapping[str, tuple[float, float]]
    n_draws: int = DRAWS

    def percentiles(self, name: str, levels: ArrayLike = LEVELS) -> Floats:
        values, probability = self.pdf(name)
        return values[percentile_positions(probability, levels)]

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        histogram = self.sums.histograms[self._parameter(name).name]
        return histogram.values, histogram.probability

    @cached_property
    def summary(self) -> Floats:
        # Laid end to end, the histograms are one distribution in which each has the same share.
        histograms = [self.sums.histograms[parameter.name] for parameter in self.parameters]
        levels = (100 * np.arange(len(histograms))[:, None] + LEVELS) / len(histograms)
        positions = percentile_positions(np.concatenate([each.probability for each in histograms]), levels)
        return np.concatenate([each.values for each in histograms])[positions]

    @property
    def emission(self) -> Emission | None:
        """The library's spectra and histories, if it has any."""
        return self.library.emission

    @property
    def stars(self) -> Models:
        """The library's stellar models."""
        return self.members.models(self.redshift)[0]

    @property
    def dust(self) -> Models:
        """The library's dust models."""
        return self.members.models(self.redshift)[1]

    @cached_property
    def draws(self) -> Samples:
        fluxes = self.members.fluxes(self.redshift)
        pairs = self.members.pairs(fluxes.stars, fluxes.dust)
        per_jansky = self.conventions.jansky * self.distance**2 / self.galaxy.magnification
        data = ScaledPhotometry.of(self.galaxy, per_jansky)
        star, dust, mass = draw_pairs(pairs, fluxes, data, self.sums, self.n_draws, np.random.default_rng(0))
        values = pair_values(self.parameters, fluxes.stars, fluxes.dust, star, dust, mass)
        return self._samples(values, star, dust, mass)

    @property
    def best_draw(self) -> Samples:
        values = {name: np.array([value]) for name, value in self.best.items()}
        sums = self.sums
        return self._samples(
            values, np.array([sums.best_star]), np.array([sums.best_dust]), np.array([sums.scale])
        )

    def _samples(self, values: Mapping[str, Floats], star: Ints, dust: Ints, mass: Floats) -> Samples:
        redshift, distance = np.full(len(star), self.redshift), np.full(len(star), self.distance)
        return PairSamples(
            values,
            redshift,
            distance,
            self.conventions,
            self.members,
            star,
            dust,
            mass,
            magnification=self.galaxy.magnification,
        )

    def _histories(self, exact: bool) -> tuple[Ensemble, Ensemble]:
        sums = self.sums
        best = best_model(self.emission, sums.best_star, sums.scale)
        probability = sums.star_probability
        kept: Ints = np.arange(len(probability))
        if not exact and len(kept) > ALWAYS_KEPT:
            kept, probability = thinned(probability, best.age[sums.stars])
        # These are the numbers that a run stores, so histories that are redone from them are the same.
        single = probability.astype(np.float32), sums.star_mass[kept].astype(np.float32)
        return Ensemble(best.histories, best.age, sums.stars[kept], *single), best

    def _flags(self) -> Mapping[str, bool]:
        raised = {"few_models": self.n_eff < FEW_MODELS}
        for parameter, median in zip(self.parameters, self.summary[:, 2].tolist(), strict=True):
            if edges := self.prior_edges.get(parameter.name):
                raised[f"prior_edge:{parameter.name}"] = not edges[0] < median < edges[1]
        return raised | {"sfr_floor": self._rests_on_floor()}

    def _rests_on_floor(self) -> bool:
        """Whether the models whose SFR is raised to the floor are probable enough to hold a percentile."""
        values, sums = self.stars.values, self.sums
        return any(
            sums.star_probability.sum(where=values[p.name].take(sums.stars) <= p.floor) > LEVELS[0] / 100
            for p in self.parameters
            if p.scaled and p.floor > -np.inf
        )


def pair_values(
    parameters: tuple[Parameter, ...], stars: Models, dust: Models, star: Ints, partner: Ints, mass: Floats
) -> dict[str, Floats]:
    """Each parameter's values for the pairs of models at these positions, at these stellar masses."""
    with np.errstate(divide="ignore"):
        return {
            p.name: np.maximum(_per_mass(p, stars, dust, star, partner), p.floor)
            + (np.log10(mass) if p.scaled else 0.0)
            for p in parameters
        }


def best_values(
    parameters: tuple[Parameter, ...], stars: Models, dust: Models, sums: PairSums
) -> dict[str, float]:
    """Each parameter's value for the best pair."""
    log_mass, best = float(np.log10(sums.scale)), {}
    for p in parameters:
        value = _per_mass(p, stars, dust, sums.best_star, sums.best_dust)
        # As in MAGPHYS the best pair ignores the floor, unless it forms no stars at all.
        best[p.name] = float(p.floor if value == -np.inf else value) + log_mass * p.scaled
    return best


def _per_mass(
    parameter: Parameter, stars: Models, dust: Models, star: Ints | int, partner: Ints | int
) -> Any:
    """A parameter of some pairs, for one solar mass."""
    name = parameter.name
    if name == "log_mstar":
        return 0.0
    if name in stars.values:
        return stars.values[name][star]
    return dust.values[name][partner] + (stars.values["log_ldust"][star] if parameter.scaled else 0.0)
