"""The tools of adaptive importance sampling in a unit cube whose prior is uniform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats, Ints
from csed.fitting.percentiles import effective_number
from csed.models.priors import Prior

TAILS = 6  # degrees of freedom of the proposals
WIDENING = 1.6  # of their variance
CELLS = 1024  # along each axis of `Coordinates`
RUN = 16  # weights that `thin` adds up at a time


def moments(points: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and covariance of points of shape (points, dimensions)."""
    weight = weight / weight.sum()
    mean = weight @ points
    return mean, ((points - mean).T * weight) @ (points - mean)


def thin(weight: Floats, count: int, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """About `count` distinct picks, likelier the heavier they are, and the chance that each one had."""
    # The weight that makes a pick certain. What the certain picks cannot use goes to the others.
    certain = float(weight.sum()) / count
    padded = np.zeros(-(-len(weight) // RUN) * RUN, weight.dtype)
    capped = np.minimum(weight, certain, out=padded[: len(weight)])
    for _ in range(2):
        sure = np.count_nonzero(capped == certain)
        if not sure or sure >= count or (rest := float(capped.sum()) - sure * certain) < 1e-3 * certain:
            break
        certain = min(rest / (count - sure), certain)
        np.minimum(capped, certain, out=capped)

    # Evenly spaced marks on the running sum, which is slow: so take it over runs, and then within a few.
    runs = padded.reshape(-1, RUN)
    totals = runs @ np.ones(RUN, runs.dtype)
    running = totals.cumsum(dtype=float)
    marks = np.arange((1 - generator.random()) * certain, running[-1], certain)
    run = running.searchsorted(marks)
    within = runs[run].cumsum(axis=1, dtype=float)
    share = ((marks - running[run]) / totals[run] + 1).clip(1e-12, 1)
    picks = run * RUN + (within >= (share * within[:, -1])[:, None]).argmax(axis=1)
    picks = picks[np.append(True, picks[1:] > picks[:-1])[: len(picks)]]
    return picks, capped[picks].astype(float) / certain


def tempered(chi2: Floats, priors: Sequence[Floats], wanted: float, temperature: float = 1.0) -> Floats:
    """``exp(-chi2 / 2T)`` times `priors`, with T raised until the first axis is worth `wanted` weights."""
    least, weight = chi2.min(), np.empty_like(chi2)
    while True:
        np.subtract(chi2, least, out=weight)
        weight *= -0.5 / temperature
        np.exp(weight, out=weight)
        for prior in priors:
            weight *= prior.astype(weight.dtype)
        if not wanted or temperature > 1e5:
            return weight
        if effective_number(weight.reshape(len(weight), -1).sum(axis=1).astype(float)) >= wanted:
            return weight
        temperature *= 1.6


class Coordinates:
    """Axes for the unit cube, each from 0 to 1, along which a posterior is nearly Gaussian.

    Each goes with a power of a parameter's place in its range; `priors` has the prior of each variate. Data
    constrain products of parameters, such as mu times tau_V, and a small power straightens those curves.
    The map is linear within each of `CELLS` equal cells, so its Jacobian is exact and needs no search.
    """

    def __init__(self, priors: Sequence[Prior], power: float) -> None:
        variates = np.sin(np.linspace(3e-4, np.pi / 2 - 3e-4, 256)) ** 2
        self._edges = np.linspace(0, 1, CELLS + 1)
        self._variates = np.empty((len(priors), CELLS + 1))
        for row, prior in zip(self._variates, priors, strict=True):
            values = prior(variates[:, None])[:, 0]
            axis = ((np.log10(values) if prior.log else values) - prior.span[0]) ** power
            row[:] = np.interp(self._edges, (axis - axis[0]) / np.ptp(axis), variates)
        self._rises = np.diff(self._variates, append=0)

    def __len__(self) -> int:
        return len(self._variates)

    def of(self, variates: Floats) -> Floats:
        """The coordinates of points of the cube."""
        points = [np.interp(*axis, self._edges) for axis in zip(variates.T, self._variates, strict=True)]
        return np.reshape(points, variates.T.shape).T

    def variates(self, points: Floats) -> tuple[Floats, Floats]:
        """The places in the cube of points that are inside it, and the prior's density at each point."""
        position = points.T * CELLS
        cell = np.minimum(position.astype(int), CELLS - 1)
        position -= cell
        cell += (CELLS + 1) * np.arange(len(self))[:, None]
        rises = self._rises.take(cell)
        variates = self._variates.take(cell) + rises * position
        return variates.astype(np.float32).T, (rises * CELLS).prod(axis=0)


@dataclass(frozen=True, eq=False)
class Draws:
    """Points in some `Coordinates`, their places in the cube, and the prior weight that each stands for."""

    points: Floats
    variates: Floats
    prior: Floats


@dataclass(frozen=True, eq=False)
class Proposal:
    """A Student's t distribution to draw from."""

    coordinates: Coordinates
    mean: Floats
    covariance: Floats

    @classmethod
    def broad(cls, coordinates: Coordinates) -> Proposal:
        """One with the moments of the prior."""
        points = coordinates.of(np.tile(np.linspace(0.02, 0.98, 25)[:, None], len(coordinates)))
        return cls(coordinates, points.mean(axis=0), np.diag(points.var(axis=0)))

    @property
    def centre(self) -> Floats:
        """The place in the cube of the mean."""
        return self.coordinates.variates(self.mean[None])[0][0]

    def adapted(self, points: Floats, weight: Floats, memory: float = 0.5) -> Proposal:
        """One that fits weighted points. The fewer they are, the more it keeps of this one's spread."""
        mean, covariance = moments(points, weight)
        kept = memory * len(mean) / (memory * len(mean) + effective_number(weight))
        return Proposal(self.coordinates, mean, (1 - kept) * covariance + kept * self.covariance)

    def draw(self, count: int, generator: np.random.Generator) -> Draws:
        """`count` points inside the cube."""
        root, dimensions = np.linalg.cholesky(WIDENING * self.covariance), len(self.mean)
        kept, distances, found, batch = [], [], 0, count
        while found < count:
            # Each step is taken both ways, which halves the cost of the random numbers.
            steps = generator.standard_normal((dimensions, batch), np.float32)
            steps /= np.sqrt(generator.chisquare(TAILS, batch) / TAILS).astype(np.float32)
            distance, steps = np.einsum("dm,dm->m", steps, steps), root @ steps
            for points in (self.mean[:, None] + steps, self.mean[:, None] - steps):
                inside = np.flatnonzero(((points > 0) & (points < 1)).all(axis=0))[: count - found]
                kept.append(points.take(inside, axis=1))
                distances.append(distance[inside])
                found += len(inside)
            batch = max(count - found, count // 4)
        points = np.concatenate(kept, axis=1).T
        variates, density = self.coordinates.variates(points)
        prior = density * (1 + np.concatenate(distances, dtype=float) / TAILS) ** ((TAILS + dimensions) / 2)
        return Draws(points, variates, prior / prior.max())
