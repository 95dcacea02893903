"""Families of star formation histories and of bursts. All their times are in Gyr.

A history gives the mass formed within each look-back time, on any scale; look-back times never exceed its
``age``. A burst gives the share of its mass that has formed by each time since its onset, which may be
negative.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy.special import ndtr

from csed.arrays import Floats, Ints
from csed.models.grids import AGE_EDGES
from csed.models.priors import Family, dimensions, draw

GYR = 1e9
QUENCHING_SHARPNESS = 4  # so that most of the fall takes a factor of three in look-back time
TREND_EDGES = (0.0, 0.01, 10**-1.5)  # the stars that ionise most, and the rest that ionise at all
MAX_TABLE_AGE = 100.0  # Gyr; sets the histories of a table apart on one axis


def exponential(lookback: Floats, age: Floats, gamma: Floats) -> Floats:
    """SFR as exp(-gamma t), t being the time since the first stars. It rises if gamma is negative."""
    gamma = np.where(gamma == 0, 1e-12, gamma)
    return np.exp(gamma * (lookback - age)) * np.expm1(-gamma * lookback) / -gamma


def delayed(lookback: Floats, age: Floats, gamma: Floats) -> Floats:
    """SFR as t exp(-gamma t)."""
    then, within = gamma * (age - lookback), gamma * lookback
    mass = np.exp(-then) * (-(1 + then + within) * np.expm1(-within) - within)
    # The difference above cancels as gamma goes to zero.
    slow = abs(gamma) < 1e-6
    return np.where(slow, lookback * (age - lookback / 2), mass / np.where(slow, 1, gamma) ** 2)


def rising(lookback: Floats, age: Floats, power: Floats) -> Floats:
    """SFR as t**power."""
    return 1 - (1 - lookback / age) ** (power + 1)


def quenched(lookback: Floats, age: Floats, gamma: Floats, quenched_share: Floats, decline: Floats) -> Floats:
    """A delayed history that, for the last `quenched_share` of its age, falls by e every `decline` Gyr."""
    since = quenched_share * age
    peak = (age - since) * np.exp(-gamma * (age - since))
    tail = peak * exponential(np.minimum(lookback, since), since, 1 / decline)
    return tail + delayed(np.maximum(lookback - since, 0), age - since, gamma)


def continuity(lookback: Floats, age: Floats, steps: Floats, first_bin: Floats | float = 0.03) -> Floats:
    """Constant SFR in bins, with log10 SFR higher by one of `steps` in each bin than in the one before it.

    The latest bin lasts `first_bin` Gyr, or a third of the age if that is less. The rest are equal in
    log time.
    """
    first = np.minimum(first_bin, age / 3)
    ends = first * (age / first) ** np.linspace(0, 1, steps.shape[1] + 1)
    return _stepwise(lookback, ends, 10 ** -np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1))


def trend(
    lookback: Floats,
    age: Floats,
    rise: Floats,
    steps: Floats,
    burstiness: Floats | float = 1.0,
    quenched_share: Floats | float = 1e-9,
    quenching: Floats | float = 0.0,
) -> Floats:
    """Constant SFR in bins that reach back to the Big Bang, so that `age` is that of the universe.

    The SFR goes as cosmic time to the power `rise`, with `burstiness` times `steps` about that trend as in
    `continuity`. For about the last `quenched_share` of the age it is lower by `quenching` dex.
    """
    edges = trend_edges(age, steps.shape[1] + 1)
    middle = (edges[:, :-1] + edges[:, 1:]) / (2 * age)
    quenched = 1 / (1 + (middle / np.maximum(quenched_share, 1e-9)) ** QUENCHING_SHARPNESS)
    below = burstiness * np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1) + quenching * quenched
    return _stepwise(lookback, edges[:, 1:], (1 - middle) ** rise * 10**-below)


def trend_edges(age: Floats, count: int) -> Floats:
    """Of so many bins of `trend`, for a column of ages. After `TREND_EDGES` they are equal in log time."""
    older = TREND_EDGES[-1] * (age / TREND_EDGES[-1]) ** np.linspace(0, 1, count - 1)[1:]
    return np.hstack([np.tile(TREND_EDGES, (len(age), 1)), older])


def _stepwise(lookback: Floats, ends: Floats, rate: Floats) -> Floats:
    # The cumulative mass is a sum of ramps, one for each change of rate.
    change = -np.diff(rate, append=0)
    return sum(
        (change[:, [k]] * np.minimum(lookback, ends[:, [k]]) for k in range(rate.shape[1])), np.zeros(1)
    )


@dataclass(frozen=True, eq=False)
class HistoryTable:
    """A user's own histories, as a family whose parameter ``choice``, from 0 to 1, picks one of them.

    Attributes
    ----------
    age
        Of each history.
    axis
        The look-back times of all the histories, each offset by `MAX_TABLE_AGE` from the one before.
    formed
        Mass formed within each of those times.
    """

    age: Floats
    axis: Floats
    formed: Floats

    def rows(self, choice: Floats) -> Ints:
        """The history that each value of ``choice`` picks."""
        return np.minimum(choice * len(self.age), len(self.age) - 1).astype(int)

    def __call__(self, lookback: Floats, choice: Floats) -> Floats:
        return np.interp(lookback + MAX_TABLE_AGE * self.rows(choice), self.axis, self.formed)


def top_hat(elapsed: Floats, duration: Floats) -> Floats:
    """Constant SFR for `duration`."""
    return np.clip(elapsed / duration, 0, 1)


def gaussian(elapsed: Floats, duration: Floats) -> Floats:
    """A Gaussian whose full width at half maximum is `duration`, peaking that long after its onset."""
    return ndtr((elapsed / duration - 1) * math.sqrt(8 * math.log(2)))


def log_normal(elapsed: Floats, duration: Floats, width: Floats | float = 0.5) -> Floats:
    """A log-normal of this `width` in ln t, half of whose mass has formed after `duration`."""
    return ndtr(np.log(np.maximum(elapsed, 1e-30) / duration) / width)


HISTORIES: dict[str, Callable[..., Any]] = {
    family.__name__: family for family in (exponential, delayed, rising, quenched, continuity, trend)
}
BURSTS = {family.__name__: family for family in (top_hat, gaussian, log_normal)}


@dataclass(frozen=True, eq=False)
class StarFormation:
    """The histories of some models: a smooth part of unit mass, with bursts on top.

    Attributes
    ----------
    history, burst
        The families.
    values, burst_values
        Their parameters. Those of bursts have a column for each, from the latest back, and include
        ``onset``, a look-back time. Bursts that would begin before the first stars do not happen.
    age
        Of shape (models, 1).
    """

    history: Family
    burst: Family | None
    values: Mapping[str, Floats]
    burst_values: Mapping[str, Floats]
    age: Floats

    @classmethod
    def drawn(cls, history: Family, burst: Family | None, variates: Floats) -> StarFormation:
        """From the variates of the history and then those of the bursts."""
        values = draw(history.priors, variates)
        if isinstance(history.function, HistoryTable):
            values["age"] = history.function.age[history.function.rows(values["choice"])]
        bursts = {}
        if burst:
            shape = len(variates), burst.priors["wait"].size
            drawn = draw(burst.priors, variates[:, dimensions(history.priors) :])
            bursts = {name: np.broadcast_to(value, shape) for name, value in drawn.items()}
            # Exponential waits make bursts equally likely at all times.
            bursts["onset"] = np.cumsum(-np.log1p(-bursts["wait"]), axis=1) / bursts["rate"]
        return cls(history, burst, values, bursts, np.broadcast_to(values["age"], (len(variates), 1)))

    def take(self, rows: Ints) -> StarFormation:
        """The histories at these positions."""
        # A fixed parameter has one row for all.
        values = {name: value[rows] if len(value) > 1 else value for name, value in self.values.items()}
        bursts = {name: value[rows] for name, value in self.burst_values.items()}
        return replace(self, values=values, burst_values=bursts, age=self.age[rows])

    def in_bursts(self, lookback: Floats) -> Floats:
        """Mass formed in bursts within each look-back time, of shape (models, times)."""
        formed = np.zeros((len(self.age), lookback.shape[-1]))
        if self.burst:
            slots, rows = (self.burst_values["onset"] < self.age).T.nonzero()
            each = {name: value[rows, slots, None] for name, value in self.burst_values.items()}
            within = np.minimum(lookback, self.age[rows])
            mass = each["mass"] * (self.burst(each["onset"], each) - self.burst(each["onset"] - within, each))
            # Within one slot no model comes twice.
            for start, stop in pairwise([0, *np.bincount(slots).cumsum()]):
                formed[rows[start:stop]] += mass[start:stop]
        return formed

    def smooth(self, lookback: Floats) -> Floats:
        """Mass formed outside bursts within each look-back time, of shape (models, times)."""
        return self.history(np.minimum(lookback, self.age), self.values) / self.history(self.age, self.values)

    def formed(self, lookback: Floats) -> Floats:
        """All mass formed within each look-back time, of shape (models, times)."""
        return self.smooth(lookback) + self.in_bursts(lookback)

    def in_age_bins(self) -> Floats:
        """The mass formed in each bin of `AGE_EDGES`, of shape (models, ages)."""
        return np.diff(self.formed(AGE_EDGES / GYR))
