"""The part of a range of redshifts in which one run of the sampler works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.special import expit, logit, ndtr

from csed.arrays import Floats
from csed.models.compiled import Curve
from csed.models.redshifts import Redshifts
from csed.models.sed_model import REACH
from csed.posterior.redshift import Mode, RedshiftDistribution

VARIATES = np.linspace(-REACH, REACH, 401)
LOGISTIC_84 = 1.658  # the 84th percentile of the logistic distribution
# The scan's peak is widened by this factor, and then by this much in ln(1 + z) but at most threefold.
WIDENING, MARGIN = 1.3, 0.01


@dataclass(frozen=True, eq=False)
class Window:
    """Maps a standard normal variate to a logistic distribution of ln(1 + z) that covers one mode of a scan.

    Attributes
    ----------
    stretch
        ln(1 + z) at each of `VARIATES`.
    places, log_weight
        As for `View.target`. The weight restores the prior, so the evidences of windows add up.
    """

    stretch: Floats
    places: Curve
    log_weight: Curve

    @classmethod
    def about(
        cls,
        mode: Mode,
        scanned: RedshiftDistribution,
        lattice: Redshifts,
        log_prior: Callable[[Floats], Floats],
        possible: Floats,
    ) -> Self:
        """`log_prior` is of the density in redshift. At each node a share of the models is `possible`."""
        levels = scanned.below(mode.low) + mode.probability * np.array([0.16, 0.5, 0.84])
        low, centre, high = np.log1p(scanned.percentiles(100 * levels.clip(0, 1)))
        scale = (WIDENING * (high - low) / 2 + min(MARGIN, high - low)) / LOGISTIC_84
        first, last = expit((np.log1p([mode.low, mode.high]) - centre) / scale)
        below = first + (last - first) * ndtr(VARIATES)
        stretch = centre + scale * logit(below)
        redshift = np.expm1(stretch)
        log_weight = log_prior(redshift) + stretch - np.log(below * (1 - below) / ((last - first) * scale))
        # The sampler draws only possible models, which would favour the redshifts that have more of them.
        share = np.interp(redshift, lattice.nodes, possible)
        log_weight += np.log(np.average(share, weights=np.exp(-0.5 * VARIATES**2)) / share)
        return cls(stretch, _curve(lattice.place(redshift)), _curve(log_weight))

    def redshift(self, points: Floats) -> Floats:
        """Of the sampler's points."""
        return np.expm1(np.interp(points[:, -2], VARIATES, self.stretch))


def _curve(values: Floats) -> Curve:
    return VARIATES[0], VARIATES[1] - VARIATES[0], values.astype(np.float32)
