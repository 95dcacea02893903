"""p(z), and what is read off it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.signal import find_peaks

from csed.arrays import Floats
from csed.posterior.percentiles import LEVELS, fractions_of

VALLEY = 2.0  # two peaks are modes if ln p falls by this much below the lower one between them
LEAST_MODE = 0.01  # the probability below which a mode counts as part of its neighbour
NEGLIGIBLE = 1e-30  # of the highest density
# It is piled at an end of the range if the density there is this share of the highest.
PILED = 0.5


@dataclass(frozen=True)
class Mode:
    """A peak of p(z), with the redshifts between which it lies and the probability between them."""

    redshift: float
    low: float
    high: float
    probability: float


@dataclass(frozen=True, eq=False)
class RedshiftDistribution:
    """The probability `density` for each unit of redshift, at each `redshift` of an ascending grid."""

    redshift: Floats
    density: Floats

    @classmethod
    def normalised(cls, redshift: Floats, density: Floats) -> RedshiftDistribution:
        """From a density on any scale."""
        return cls(redshift, density / np.trapezoid(density, redshift))

    @classmethod
    def of_draws(cls, grid: Floats, groups: Sequence[tuple[float, Floats]]) -> RedshiftDistribution:
        """From groups of draws, each with its probability, on a grid that is even in ln(1 + z).

        Each group is smoothed by Silverman's rule, and reflected at the ends of the grid.
        """
        places, total = np.arange(len(grid)), np.zeros(len(grid))
        for probability, draws in groups:
            place = np.interp(draws, grid, places)
            counts = np.bincount((place + 0.5).astype(int), minlength=len(grid)) * probability / len(draws)
            counts[[0, -1]] *= 2  # their cells are half as wide
            width = max(np.ptp(np.percentile(place, (25, 75))) * 0.67 * len(draws) ** -0.2, 0.1)
            reach = int(4 * width) + 1
            kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
            total += np.convolve(np.pad(counts, reach, "reflect"), kernel / kernel.sum(), "valid")
        return cls.normalised(grid, total / (1 + grid))

    @cached_property
    def _cumulative(self) -> Floats:
        steps = np.diff(self.redshift) * (self.density[1:] + self.density[:-1])
        return np.concatenate([[0], steps.cumsum()]) / steps.sum()

    def below(self, redshift: ArrayLike) -> Floats:
        """The probability of a lower redshift than each of these."""
        return np.interp(np.asarray(redshift), self.redshift, self._cumulative)

    def percentiles(self, levels: ArrayLike = LEVELS) -> Floats:
        """By default the 2.5th, 16th, 50th, 84th and 97.5th."""
        return np.interp(fractions_of(levels), self._cumulative, self.redshift)

    def on(self, grid: Floats) -> RedshiftDistribution:
        """Averaged over the cells of another grid, which keeps a peak that is narrower than they are."""
        edges = np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])
        return RedshiftDistribution(grid, np.diff(self.below(edges)) / np.diff(edges))

    def histogram(self, width: float) -> tuple[Floats, Floats]:
        """The centres of bins of this width, and the probability in each."""
        first, last = (self.percentiles((0.01, 99.99)) / width).round()
        edges = width * (np.arange(first, last + 2) - 0.5)
        return edges[1:] - width / 2, np.diff(self.below(edges))

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        """The most probable first. Together they cover the grid."""
        height = np.log(self.density / self.density.max() + NEGLIGIBLE)
        peaks = find_peaks(np.concatenate([[-np.inf], height, [-np.inf]]), prominence=VALLEY)[0] - 1

        def divided() -> tuple[list[int], Floats]:
            valleys = (left + int(height[left:right].argmin()) for left, right in pairwise(peaks))
            ends = [0, *valleys, len(height) - 1]
            return ends, np.diff(self._cumulative[ends])

        shares = divided()[1]
        peaks = peaks[shares >= min(LEAST_MODE, float(shares.max()))]
        ends, shares = divided()
        found = zip(
            self.redshift[peaks].tolist(),
            pairwise(self.redshift[ends].tolist()),
            shares.tolist(),
            strict=True,
        )
        modes = (Mode(peak, *span, share) for peak, span, share in found)
        return tuple(sorted(modes, key=lambda mode: -mode.probability))

    @property
    def is_piled(self) -> bool:
        """Whether it is still high at an end of the grid, so that the redshift may lie beyond."""
        return bool(self.density[[0, -1]].max() > PILED * self.density.max())
