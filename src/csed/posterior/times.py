"""The look-back times at which star formation histories are given, and the steps around them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.models.library import Histories

FIRST = 1e6  # yr
STEP = 0.05  # dex
MAX_TIMES = 2000


@dataclass(frozen=True, eq=False)
class Times:
    """Look-back times in years, each within a step.

    Attributes
    ----------
    lookback
        Ascending.
    edges
        Of the steps: midway in log time, but from zero to the age of the universe so that no mass is missed.
    """

    lookback: Floats
    edges: Floats

    @classmethod
    def logarithmic(cls, universe_age: float, step: float = STEP) -> Times:
        """From 1 Myr to the age of the universe, `step` dex apart."""
        span = math.log10(universe_age / FIRST)
        if not span / MAX_TIMES < step < math.inf:
            raise InputError(f"the step is in dex and must exceed {span / MAX_TIMES:.2g}, not {step}")
        return cls._spanning(FIRST * 10 ** (step * np.arange(span // step + 1)), universe_age)

    @classmethod
    def at(cls, lookback: ArrayLike, universe_age: float) -> Times:
        """The times that a user gave. Those beyond the age of the universe get a step with no duration."""
        times = np.atleast_1d(years(lookback))
        if not (times.ndim == 1 and 0 < len(times) <= MAX_TIMES and np.all(np.diff(times, prepend=0) > 0)):
            raise InputError(f"give from 1 to {MAX_TIMES:,} look-back times, positive and ascending")
        return cls._spanning(times, universe_age)

    @classmethod
    def _spanning(cls, lookback: Floats, universe_age: float) -> Times:
        edges = np.concatenate([[0], np.sqrt(lookback[:-1] * lookback[1:]), [np.inf]])
        edges[lookback.searchsorted(universe_age, side="right") :] = universe_age
        return cls(lookback, edges)

    @cached_property
    def duration(self) -> Floats:
        """Of each step."""
        return np.diff(self.edges)

    def mean_rates(self, histories: Histories, index: Ints, age: Floats) -> Floats:
        """SFRs averaged over each step, of shape (models, times); NaN before a model's first stars."""
        with np.errstate(invalid="ignore", divide="ignore"):
            rates = np.maximum(np.diff(histories.formed(index, self.edges)), 0) / self.duration
        return np.where((self.edges[:-1] < age[:, None]) & (self.duration > 0), rates, np.nan)

    def sampled_rates(self, histories: Histories, index: Ints, age: Floats) -> Floats:
        """As `mean_rates`, but the SFRs at the times themselves."""
        return np.where(self.lookback <= age[:, None], histories.rate(index, self.lookback), np.nan)


def years(time: Any) -> Floats:
    """Times given in years or as an astropy quantity."""
    if hasattr(time, "unit"):
        return np.asarray(time.to_value("yr"), float)
    given = np.asarray(time, float)
    # No model resolves so short a time, so these must be in other units.
    if not np.all(np.isfinite(given)) or 0 < given.max(initial=0) < 1e5:
        raise InputError(f"look-back times are finite and in years, such as 1e8, not {given.max():g}")
    return given
