"""The posterior that the plain sum over a library's pairs gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.inference.pairs import PairSums
from csed.models.library import Emission, Models
from csed.models.parameters import Parameter
from csed.posterior.percentiles import LEVELS, percentile_positions
from csed.posterior.posterior import Posterior
from csed.posterior.samples import Samples
lazy from csed.posterior.ensemble import ALWAYS_KEPT, Ensemble, thinned
lazy from csed.posterior.sfh import best_model

FEW_MODELS = 10.0


@dataclass(frozen=True, eq=False, repr=False)
class SummedPosterior(Posterior):
    """Its percentiles come from histograms of all the pairs, and so have no sampling error.

    Attributes
    ----------
    stars, dust
        The library's models.
    sums
        Over their pairs.
    prior_edges
        For some parameters, the values beyond which only the library's most extreme models lie.
    """

    stars: Models
    dust: Models
    sums: PairSums
    prior_edges: Mapping[str, tuple[float, float]]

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
    def draws(self) -> Samples:
        raise InputError("a plain sum has no joint draws")

    @property
    def best_draw(self) -> Samples:
        raise InputError("a plain sum has no joint draws")

    @property
    def i_sfh(self) -> int:  # type: ignore[override]
        """The best stellar model, numbered as MAGPHYS does."""
        return int(self.stars.number[self.sums.best_star])

    @property
    def i_ir(self) -> int:  # type: ignore[override]
        """The best dust model, numbered as MAGPHYS does."""
        return int(self.dust.number[self.sums.best_dust])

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
        return raised


def best_values(
    parameters: tuple[Parameter, ...], stars: Models, dust: Models, sums: PairSums
) -> dict[str, float]:
    """Each parameter's value for the best pair."""
    star, log_mass = sums.best_star, float(np.log10(sums.scale))
    best = {}
    for parameter in parameters:
        name = parameter.name
        if name == "log_mstar":
            value = 0.0
        elif name in stars.values:
            value = stars.values[name][star]
        else:
            per_luminosity = stars.values["log_ldust"][star] if parameter.scaled else 0.0
            value = dust.values[name][sums.best_dust] + per_luminosity
        # As in MAGPHYS the best pair ignores the floor, unless it forms no stars at all.
        best[name] = float(parameter.floor if value == -np.inf else value) + log_mass * parameter.scaled
    return best
