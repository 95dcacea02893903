"""Priors as functions of a standard normal variate, in the tables from which the sampler evaluates them."""

import math

import numpy as np

from csed.arrays import Floats
from csed.models.priors import Prior
from csed.models.sed_model import REACH

SEGMENTS, POINTS = 32, 1025
TOLERANCE = 1e-4  # in cumulative probability
HEAVY_TAILS = 1.2  # how many times farther than a normal one a prior must reach at two standard deviations

normal_cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
POINTS_UNIT = normal_cdf(np.linspace(-REACH, REACH, POINTS))

# Each segment's cubic passes through four points, and is checked at two more.
_PLACES = np.array([0, 0.25, 0.75, 1, 0.12, 0.5])
_TO_CUBIC = np.linalg.inv(np.vander(_PLACES[:4]))
_UNIT = normal_cdf((np.arange(SEGMENTS) + _PLACES[:, None]) * (2 * REACH / SEGMENTS) - REACH)


def quantile_table(prior: Prior, share: float = 1.0) -> Floats:
    """The lowest `share` of a prior, or with ``log`` its ln, from -`REACH` to `REACH`.

    First come the coefficients of cubics, which are quick: by power, and again by segment, to suit any
    vectors. Then come its values at `POINTS`, for a prior that `is_rough`.
    """
    cubics = _TO_CUBIC @ _scaled(prior, share * _UNIT[:4])
    return np.concatenate(
        [cubics.ravel(), cubics.T.ravel(), _scaled(prior, share * POINTS_UNIT)], dtype=np.float32
    )


def is_rough(prior: Prior) -> bool:
    """Whether cubics fail to follow a prior, as at a corner or a gap in its density."""
    found = np.vander(_PLACES[4:], 4) @ _TO_CUBIC @ _scaled(prior, _UNIT[:4])
    low, high = (_scaled(prior, np.clip(_UNIT[4:] + side * TOLERANCE, 0, 1)) for side in (-1, 1))
    slack = TOLERANCE * (prior.span[1] - prior.span[0])
    return bool(np.any((found < low - slack) | (found > high + slack)))


def stretch(prior: Prior) -> float:
    """The c for which sinh(c x) grows with a normal variate x as the parameter does, or 0 for light tails."""
    values = _scaled(prior, normal_cdf(np.array([-2, -1, 1, 2])))
    growth = (values[3] - values[0]) / (values[2] - values[1]) / 2
    return math.acosh(growth) if growth > HEAVY_TAILS else 0.0


def _scaled(prior: Prior, unit: Floats) -> Floats:
    return np.log(prior(unit)) if prior.log else prior(unit)
