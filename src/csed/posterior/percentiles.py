"""Statistics of weights: the one percentile routine, and how many models they are worth."""

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.errors import InputError

LEVELS = (2.5, 16.0, 50.0, 84.0, 97.5)


def effective_number(weight: Floats) -> float:
    """How many equal weights these are worth."""
    return float(weight.sum() ** 2 / np.square(weight).sum())


def percentile_positions(weights: Floats, levels: ArrayLike = LEVELS) -> Ints:
    """Where the running sum of `weights` first exceeds each of `levels` per cent of the total.

    The weights are those of bins or models in ascending order of value. Level 100 gives the last with any.
    """
    fractions, running = fractions_of(levels), weights.cumsum()
    total = running[-1]
    return running.searchsorted(np.minimum(fractions * total, np.nextafter(total, 0)), side="right")


def sample_percentiles(values: Floats, levels: ArrayLike = LEVELS) -> Floats:
    """Along the first axis of equally weighted draws, leaving out NaNs. The levels' axis comes first."""
    fractions = fractions_of(levels)
    ordered = np.sort(values.T.reshape(-1, len(values)))
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    share, below = np.modf(np.multiply.outer(fractions, last))
    rows, below = np.arange(len(ordered)), below.astype(int)
    low, high = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    return (low + share * (high - low)).reshape((*fractions.shape, *values.shape[1:]))


def percentile_name(level: float) -> str:
    """Such as ``p16`` or ``p2_5``."""
    return f"p{level:g}".replace(".", "_")


def fractions_of(levels: ArrayLike) -> Floats:
    """Percentile levels as fractions. Raises `InputError` for any that is none."""
    fractions = np.asarray(levels, float) / 100
    if levels is not LEVELS and not np.all((fractions >= 0) & (fractions <= 1)):
        raise InputError(f"percentiles must lie between 0 and 100, not {levels!s}")
    return np.asarray(fractions)
