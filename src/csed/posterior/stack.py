"""The mean star formation history of many galaxies, and how much they truly differ.

The scatter of the galaxies' estimates is no measure of that: noise widens it, and the prior narrows it. So
each posterior is divided by its prior, which leaves the likelihood, and a normal distribution is fitted to
those (Hogg, Myers & Bovy 2010). A normal would take a few passive galaxies beside a main sequence for noise,
so where a distribution of any shape fits far better, that one gives the spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from csed.arrays import Floats, Ints
from csed.posterior.ensemble import Ensemble

RESAMPLES, FREE_RESAMPLES = 400, 100  # give a bootstrap error to 4% and 7%
BATCH = 256  # galaxies whose likelihoods of all the normals are held at once
# Cells of log10(SFR / stellar mass) in 1/yr. The first and last take in all that lies beyond them.
CELL_EDGES = np.linspace(-13.5, -7.5, 61)
CELL_CENTRES = np.linspace(-13.55, -7.45, 62)
# The normal distributions that are tried. Their means and widths, in dex, have flat priors.
MEANS, WIDTHS = np.arange(-15, -7, 0.05), np.geomspace(0.02, 3, 60)
BAND = (16, 50, 84)
# A free shape must gain so much in log likelihood. For a normal population it gains a few by chance.
FAR_BETTER = 8.0
# A cell with less of the prior holds few of a posterior's draws, and a free shape would follow their noise.
RARE = 0.005
FREE_STEPS = 200  # of expectation-maximisation, after which its standard deviation has settled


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
        self._prior_cells = np.zeros((len(edges) - 1, len(CELL_CENTRES)))
        self._likelihoods: list[list[Floats]] = [[] for _ in edges[1:]]

    def __len__(self) -> int:
        return len(self._histories)

    def add(self, posterior: Steps, prior: Steps, universe_age: float) -> None:
        """One galaxy, and its prior for one solar mass."""
        self._histories.append(posterior.specific if self._normalise else posterior.sfr)
        self._priors += prior.specific * (1 if self._normalise else posterior.mass)
        # A step that is mostly before the Big Bang says nothing of how galaxies differ.
        reached = (self._edges[:-1] + self._edges[1:]) / 2 < universe_age
        self._estimates.append(np.where(reached, posterior.cells @ CELL_CENTRES, np.nan))
        # A cell that no draw of the prior fell in counts as the rarest that one did.
        rarest = prior.cells.min(where=prior.cells > 0, initial=1)
        self._prior_cells += (cells := np.maximum(prior.cells, rarest))
        for step in np.flatnonzero(reached):
            self._likelihoods[step].append((posterior.cells[step] / cells[step]).astype(np.float32))

    def columns(self) -> dict[str, Floats]:
        """The mean with its error, the prior's, the estimates' scatter and percentiles of the spread."""
        histories, count = np.array(self._histories), len(self)
        means = [times @ histories / count for times in _resamples(count, RESAMPLES)]
        spread = np.array([*map(_spread, self._likelihoods, self._prior_cells, strict=True)]).T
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


def _resamples(count: int, resamples: int) -> Iterator[Ints]:
    """How often each galaxy is drawn in each of a bootstrap's samples."""
    random = np.random.default_rng(0)
    for _ in range(resamples):
        yield np.bincount(random.integers(count, size=count), minlength=count)


def _spread(galaxies: list[Floats], prior: Floats) -> Floats:
    """Percentiles of the standard deviation, from each galaxy's likelihood of each cell."""
    if len(galaxies) < 2:
        return np.full(len(BAND), np.nan)
    likelihood, log_likelihood = np.array(galaxies, float), np.zeros((len(WIDTHS), len(MEANS)))
    for batch in np.array_split(likelihood, len(likelihood) // BATCH + 1):
        log_likelihood += np.log(np.tensordot(batch, _normals(), 1) + 1e-300).sum(axis=0)
    likelihood *= np.minimum(prior / prior.sum() / RARE, 1)
    (free,) = _free_shapes(likelihood, prior, np.ones((1, len(likelihood))))
    if np.log(likelihood @ free).sum() > log_likelihood.max() + FAR_BETTER:
        shapes = _free_shapes(likelihood, prior, np.array([*_resamples(len(likelihood), FREE_RESAMPLES)]))
        offsets = CELL_CENTRES - (shapes @ CELL_CENTRES)[:, None]
        return np.percentile(np.sqrt((shapes * offsets**2).sum(axis=1)), BAND)
    probability = np.exp(log_likelihood - log_likelihood.max()).sum(axis=1) * WIDTHS
    below = (probability.cumsum() - probability / 2) / probability.sum()
    return np.interp(np.array(BAND) / 100, below, WIDTHS)


def _free_shapes(likelihood: Floats, start: Floats, weights: Floats) -> Floats:
    """For each row of the galaxies' `weights`, the likeliest share of them in each cell."""
    shapes = np.tile(start / start.sum(), (len(weights), 1))
    for _ in range(FREE_STEPS):
        shapes *= (weights / (shapes @ likelihood.T + 1e-300)) @ likelihood / len(likelihood)
    return shapes
