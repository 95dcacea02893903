"""The mean star formation history of many galaxies, and how much they truly differ.

The scatter of the galaxies' estimates is no measure of that: noise widens it, and the prior narrows it. So
each posterior is divided by its prior, which leaves the likelihood, and a normal distribution is fitted to
those (Hogg, Myers & Bovy 2010).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from csed.arrays import Floats
from csed.posterior.ensemble import Ensemble

RESAMPLES = 400  # give the bootstrap error to 4%
# Cells of log10(SFR / stellar mass) in 1/yr. The first and last take in all that lies beyond them.
CELL_EDGES = np.linspace(-13.5, -7.5, 61)
CELL_CENTRES = np.linspace(-13.55, -7.45, 62)
# The normal distributions that are tried. Their means and widths, in dex, have flat priors.
MEANS, WIDTHS = np.arange(-15, -7, 0.05), np.geomspace(0.02, 3, 60)
BAND = (16, 50, 84)


@dataclass(frozen=True, eq=False)
class Steps:
    """One ensemble of histories in some steps of look-back time, with a row of each array for each step.

    Attributes
    ----------
    sfr, specific
        The mean SFR, and the mean of that over the stellar mass.
    cells
        The probability of each cell between `CELL_EDGES`.
    mass
        The mean stellar mass.
    """

    sfr: Floats
    specific: Floats
    cells: Floats
    mass: float

    @classmethod
    def of(cls, ensemble: Ensemble, edges: Floats) -> Steps:
        """Between these look-back times in years. The last step takes in all that is older."""
        formed = ensemble.histories.formed(ensemble.index, np.append(edges[:-1], 2 * edges[-1]))
        specific = np.maximum(np.diff(formed), 0) / np.diff(edges)
        weight = ensemble.probability / ensemble.probability.sum(dtype=float)
        cells = [
            np.bincount(cell, weight, len(CELL_EDGES) + 1)
            for cell in np.searchsorted(10**CELL_EDGES, specific.T)
        ]
        mass = weight * ensemble.mass
        return cls(mass @ specific, weight @ specific, np.array(cells), mass.sum())


class Stack:
    """Gathers galaxies one at a time. With `normalise`, each history is divided by its stellar mass."""

    def __init__(self, edges: Floats, normalise: bool) -> None:
        self._edges, self._normalise = edges, normalise
        self._histories: list[Floats] = []
        self._estimates: list[Floats] = []
        self._priors = np.zeros(len(edges) - 1)
        self._log_likelihood = np.zeros((len(edges) - 1, len(WIDTHS), len(MEANS)))
        self._reaching = np.zeros(len(edges) - 1, int)

    def __len__(self) -> int:
        return len(self._histories)

    def add(self, posterior: Steps, prior: Steps, universe_age: float) -> None:
        """One galaxy, and its prior for one solar mass."""
        self._histories.append(posterior.specific if self._normalise else posterior.sfr)
        self._priors += prior.specific * (1 if self._normalise else posterior.mass)
        # A step that is mostly before the Big Bang says nothing of how galaxies differ.
        reached = (self._edges[:-1] + self._edges[1:]) / 2 < universe_age
        self._reaching += reached
        self._estimates.append(np.where(reached, posterior.cells @ CELL_CENTRES, np.nan))
        # A cell that no draw of the prior fell in counts as the rarest that one did.
        rarest = prior.cells.min(where=prior.cells > 0, initial=1)
        likelihood = (posterior.cells / np.maximum(prior.cells, rarest))[reached]
        self._log_likelihood[reached] += np.log(np.tensordot(likelihood, _normals(), 1) + 1e-300)

    def columns(self) -> dict[str, Floats]:
        """The mean with its error, the prior's, the estimates' scatter and percentiles of the spread."""
        histories, count = np.array(self._histories), len(self)
        random = np.random.default_rng(0)
        means = [
            np.bincount(random.integers(count, size=count), minlength=count) @ histories / count
            for _ in range(RESAMPLES)
        ]
        spread = np.where(self._reaching > 1, np.array([*map(_spread, self._log_likelihood)]).T, np.nan)
        scatter = np.ma.masked_invalid(self._estimates).std(axis=0, ddof=1).filled(np.nan)
        return {
            "sfr": histories.mean(axis=0),
            "sfr_error": np.std(means, axis=0) if count > 1 else np.full(len(self._priors), np.nan),
            "prior_sfr": self._priors / count,
            "scatter": scatter,
            **{f"spread_p{level}": values for level, values in zip(BAND, spread, strict=True)},
        }


@cache
def _normals() -> Floats:
    """The probability of each cell, of shape (cells, `WIDTHS`, `MEANS`)."""
    below = ndtr((CELL_EDGES[:, None, None] - MEANS) / WIDTHS[:, None])
    return np.diff(below, axis=0, prepend=0, append=1)


def _spread(log_likelihood: Floats) -> Floats:
    probability = np.exp(log_likelihood - log_likelihood.max()).sum(axis=1) * WIDTHS
    below = (probability.cumsum() - probability / 2) / probability.sum()
    return np.interp(np.array(BAND) / 100, below, WIDTHS)
