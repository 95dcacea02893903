"""The posterior that the sampler gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.posterior.ensemble import Ensemble
from csed.posterior.model_samples import ModelSamples
from csed.posterior.percentiles import LEVELS, sample_percentiles
from csed.posterior.posterior import Posterior

PDF_BINS = 40  # at most, across the middle 95%


@dataclass(frozen=True, eq=False, repr=False)
class SampledPosterior(Posterior):
    """Everything about it is read off its draws. The best fit is the draw of highest likelihood.

    Attributes
    ----------
    particles, best_row
        The draws, and the position of the best.
    raised
        The flags that the fit itself raised.
    outlier_bands
        The names of the bands that the model treats as wrong.
    """

    particles: ModelSamples
    best_row: int
    raised: Mapping[str, bool]
    outlier_bands: tuple[str, ...]
    mass_priors: bool = True

    refined = True

    @property
    def draws(self) -> ModelSamples:
        return self.particles

    @property
    def best_draw(self) -> ModelSamples:
        return self.particles.take(np.array([self.best_row]))

    @property
    def p_agn(self) -> float:
        """The probability that the galaxy has an active nucleus."""
        return float(np.isfinite(self.particles.values.get("log_lagn", np.nan)).mean())

    def percentiles(self, name: str, levels: ArrayLike = LEVELS) -> Floats:
        return sample_percentiles(self._values(self._parameter(name).name), levels)

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        resolution, values = self._parameter(name).resolution, self._values(name)
        values = values[np.isfinite(values)]
        if not len(values):
            return np.zeros(0), np.zeros(0)
        width = resolution * max(
            1, math.ceil(np.ptp(sample_percentiles(values, (2.5, 97.5))) / PDF_BINS / resolution)
        )
        bins = np.round(values / width).astype(int)
        return width * np.arange(bins.min(), bins.max() + 1), np.bincount(bins - bins.min()) / len(values)

    @cached_property
    def summary(self) -> Floats:
        return sample_percentiles(
            np.array([self._values(parameter.name) for parameter in self.parameters]).T
        ).T

    def _values(self, name: str) -> Floats:
        values = self.particles.values[name]
        return np.maximum(values, self._parameter(name).floor) if name == "log_ssfr" else values

    def _histories(self, exact: bool) -> tuple[Ensemble, Ensemble]:
        draws = self.particles
        stars = draws.model.stars
        everything = Ensemble.sampled(stars, draws.galaxies.unit[:, : stars.dimensions], draws.mass)
        return everything, everything.only(self.best_row)

    def _flags(self) -> Mapping[str, bool]:
        return self.raised
