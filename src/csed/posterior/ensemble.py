"""The weighted set of star formation histories that a fit gives, and percentiles across it."""

import math
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.models.histories import GYR
from csed.models.library import Histories
from csed.models.stars import DrawnHistories, StellarPrior
from csed.posterior.percentiles import percentile_positions
from csed.posterior.times import Times

THINNING_ERROR = 0.003  # the standard deviation that thinning may add to a cumulative probability
ALWAYS_KEPT = 512  # models
NO_HISTORIES = (
    ".lbr files hold magnitudes and a few parameters of each model, but not its star formation history: "
    "use a built-in library, or a folder with MAGPHYS's three .bin files"
)

# Reaches beyond the age of the universe in any plausible cosmology.
_LATTICE = Times.logarithmic(2e10)
_tables: WeakKeyDictionary[Histories, tuple[Floats, Bools]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Stellar models, each with a probability and scaled to a mass.

    Attributes
    ----------
    histories, age
        Of a set of models. Ages are in years.
    index, probability, mass
        The positions in that set of those that count, and their probabilities and stellar masses.
    variates
        Where a sampled set lies in the prior's unit cube. None for a library.
    """

    histories: Histories
    age: Floats
    index: Ints
    probability: Floats
    mass: Floats
    variates: Floats | None = None

    @classmethod
    def sampled(
        cls, prior: StellarPrior, variates: Floats, mass: Floats, probability: Floats | None = None
    ) -> Ensemble:
        """The models at these points of a prior's unit cube, by default equally probable."""
        # These are the numbers that a run stores, so histories that are redone from them are the same.
        variates, mass, count = variates.astype(np.float32), mass.astype(np.float32), len(mass)
        stars = prior(variates)
        histories = DrawnHistories(
            lambda: prior, variates, np.log10(stars.formed.sum(axis=1)).astype(np.float32)
        )
        age = (stars.star_formation.age[:, 0] * GYR).astype(np.float32)
        probability = np.full(count, 1 / count, np.float32) if probability is None else probability
        return cls(histories, age, np.arange(count), probability, mass, variates)

    def only(self, position: int) -> Ensemble:
        """One of the models that count, alone."""
        return replace(self, index=self.index[[position]], probability=np.ones(1), mass=self.mass[[position]])

    def rates(self, times: Times, averaged: bool) -> Floats:
        """SFRs in Msun/yr, of shape (times, models); NaN where a history does not reach."""
        count = len(times.lookback)
        if not averaged:
            rates = times.sampled_rates(self.histories, self.index, self.age[self.index])
        elif self.variates is None and np.array_equal(times.lookback, _LATTICE.lookback[:-1][:count]):
            rates = self._tabulated(times)
        else:
            rates = times.mean_rates(self.histories, self.index, self.age[self.index])
        return np.multiply(rates.T, self.mass, dtype=np.float32, order="C")

    def formed(self, start: float, stop: float) -> Floats:
        """The mass that each model formed between two look-back times, in Msun."""
        formed = self.histories.formed(self.index, np.array([start, stop]))
        return np.maximum(formed[:, 1] - formed[:, 0], 0) * self.mass

    def _tabulated(self, times: Times) -> Floats:
        """`Times.mean_rates`, computing each of a library's histories only when a galaxy first needs it."""
        if self.histories not in _tables:
            shape = len(self.age), len(_LATTICE.lookback)
            _tables.setdefault(self.histories, (np.empty(shape, np.float32), np.zeros(shape[0], bool)))
        table, known = _tables[self.histories]
        if len(new := self.index[~known[self.index]]):
            # Threads that meet here write the same numbers, so they need no lock.
            table[new] = _LATTICE.mean_rates(self.histories, new, self.age[new])
            known[new] = True
        # The galaxy's last step takes in all that is older.
        rates, last = table.take(self.index, axis=0), len(times.lookback) - 1
        oldest = np.fmax(rates[:, last + 1 :], 0) @ _LATTICE.duration[last + 1 :]
        rates[:, last] = (rates[:, last] * _LATTICE.duration[last] + oldest) / times.duration[last]
        return rates[:, : last + 1]


def thinned(probability: Floats, age: Floats) -> tuple[Ints, Floats]:
    """Positions and probabilities of fewer models that stand for all.

    The probable models stay as they are. The rest, holding P in all, are replaced by an evenly spaced sample
    in order of age, each of weight w. That adds a variance of about w P / 4 at most to a cumulative
    probability, so the division is made where this reaches `THINNING_ERROR` squared.
    """
    ascending = np.sort(probability)[:-ALWAYS_KEPT]
    allowed = ascending[: np.searchsorted(ascending * ascending.cumsum(), 4 * THINNING_ERROR**2)]
    limit = allowed.max(initial=0)
    heavy, light = np.flatnonzero(probability >= limit), np.flatnonzero(probability < limit)
    total = probability[light].sum()
    if not total:
        return heavy, probability[heavy]
    count = math.ceil(total / limit)
    light = light[_order(age[None, light])[0]]
    sample = light[percentile_positions(probability[light], (np.arange(count) + 0.5) * (100 / count))]
    return np.concatenate([heavy, sample]), np.concatenate(
        [probability[heavy], np.full(count, total / count)]
    )


def weighted_percentiles(values: Floats, probability: Floats, levels: ArrayLike) -> tuple[Floats, Floats]:
    """Percentiles of each row of `values`, which are not negative, leaving out NaNs.

    Returns them with shape (levels, rows), and the probability of the values in each row that are not NaN.
    """
    fractions = np.atleast_1d(levels)[:, None] / 100
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise InputError(f"percentiles must lie between 0 and 100, not {levels!s}")
    (rows, count), weights = values.shape, probability / probability.sum(dtype=float)
    row = np.arange(rows)
    order = _order(values)
    in_order = weights.take(order)
    # NaNs come last in each row. Laid end to end, the rows are one distribution in which each holds 1 / rows.
    defined = values == values
    share = np.minimum(np.einsum("rm,m->r", defined, weights), 1)
    found = percentile_positions(in_order.ravel(), np.minimum((row + fractions * share) * (100 / rows), 100))
    place = np.clip(found - row * count, 0, np.maximum(np.count_nonzero(defined, axis=1) - 1, 0))
    return values[row, order[row, place]].astype(float), share


def _order(values: Floats) -> Ints:
    """`argsort` along rows for values that are not negative, five times faster.

    Such floats sort as their bits do. Each position replaces the last bits of its value and is sorted with
    it, so values within 0.2% of each other may be out of order.
    """
    bits = max(values.shape[1] - 1, 1).bit_length()
    size = 4 if bits <= 14 else 8
    keys = values.astype(f"f{size}", copy=False).view(f"u{size}") & (2 ** (8 * size - 1) - 2**bits)
    keys |= np.arange(values.shape[1], dtype=keys.dtype)
    keys.sort(axis=1)
    keys &= 2**bits - 1
    return keys.view(f"i{size}")
