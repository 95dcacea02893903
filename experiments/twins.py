"""The least variable history that gives the same light as a merger's."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import linprog

from csed.arrays import Floats
from experiments.bands import PAPER
from experiments.scenarios import Snapshot
from experiments.simulate import observe

EDGES = np.append(0, np.geomspace(0.01, 10, 31))  # of a twin's steps, in Gyr of look-back time
TOLERANCE = 0.05  # of each flux: a quarter of the paper's errors, and the default floor on errors
NEWTON_STEPS = 3  # light is linear in the SFRs but for the dust's temperature


@dataclass(frozen=True)
class Twins:
    """The SFR at `TIMES` of a merger and of its twin, and the twin's fluxes over the merger's, less 1."""

    merger: Floats
    twin: Floats
    differences: Floats

    @property
    def chi2(self) -> float:
        """Of the twin's fluxes, with the paper's errors."""
        return float(np.sum((self.differences / list(PAPER.values())) ** 2))

    @property
    def mass_error(self) -> float:
        """dM/M of the twin, if the merger is the truth."""
        return float(np.nansum(np.abs(self.twin - self.merger)) / np.nansum(self.merger))


def twins_of(merger: Snapshot) -> Twins:
    """Both have the same dust, and are seen face-on."""

    def stepwise(age: Floats, rates: Floats) -> Floats:
        return np.append(rates, 0)[EDGES[1:].searchsorted(merger.age - age)]

    def face_on(*histories: Floats) -> tuple[Floats, Floats]:
        seen = observe([merger, *(replace(merger, sfr=partial(stepwise, rates=each)) for each in histories)])
        seen = seen[seen["view"] == 0]
        flux = np.column_stack([seen[band] for band in PAPER])
        return flux[1:] / flux[0] - 1, np.asarray(seen["true_sfh"])

    rates = merger.sfr(merger.age - (EDGES[:-1] + EDGES[1:]) / 2)
    for _ in range(NEWTON_STEPS):
        differences, _ = face_on(rates, *(rates + np.eye(len(rates))))
        slopes = (differences[1:] - differences[0]).T
        rates = _least_variable(slopes, slopes @ rates - differences[0])
    differences, histories = face_on(rates)
    return Twins(*histories, differences[0])


def _least_variable(slopes: Floats, wanted: Floats) -> Floats:
    """The rates with the least sum of rises and falls for which `slopes` @ rates is close to `wanted`."""
    count = slopes.shape[1]
    # The unknowns are the rates, and then a bound on the size of each change.
    changes, bounds = np.diff(np.eye(count), axis=0), -np.eye(count - 1)
    free = np.zeros((len(slopes), count - 1))
    conditions = np.block([[slopes, free], [-slopes, free], [changes, bounds], [-changes, bounds]])
    limits = np.concatenate([TOLERANCE + wanted, TOLERANCE - wanted, np.zeros(2 * len(changes))])
    return linprog(np.repeat([0, 1], [count, count - 1]), conditions, limits).x[:count]
