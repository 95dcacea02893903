"""Priors as piecewise cubic functions of a standard normal variate, which is how the sampler evaluates them."""

import math

import numpy as np

from csed.arrays import Floats
from csed.models.priors import Prior
from csed.models.sed_model import REACH

SEGMENTS = 32
HEAVY_TAILS = 1.2  # how many times farther than a normal one a prior must reach at two standard deviations
TOLERANCE = 2e-3  # in cumulative probability

normal_cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)

# Each segment's cubic passes through four points, and is checked at two more.
_PLACES = np.array([0, 0.25, 0.75, 1, 0.12, 0.5])
_TO_CUBIC = np.linalg.inv(np.vander(_PLACES[:4]))
_UNIT = normal_cdf((np.arange(SEGMENTS) + _PLACES[:, None]) * (2 * REACH / SEGMENTS) - REACH)


def cubics(prior: Prior, share: float = 1.0) -> Floats:
    """For the lowest `share` of a prior, of shape (powers, segments). With ``log`` they give its ln."""
    return _TO_CUBIC @ _scaled(prior, share * _UNIT[:4])


def is_smooth(prior: Prior) -> bool:
    """Whether its cubics follow a prior, which they do not across a gap in it."""
    found, slack = np.vander(_PLACES[4:], 4) @ cubics(prior), 1e-6 * (prior.span[1] - prior.span[0])
    low, high = (_scaled(prior, np.clip(_UNIT[4:] + side * TOLERANCE, 0, 1)) for side in (-1, 1))
    return bool(np.all((low - slack <= found) & (found <= high + slack)))


def stretch(prior: Prior) -> float:
    """The c for which sinh(c x) grows with a normal variate x as the parameter does. Light tails give zero."""
    values = _scaled(prior, normal_cdf(np.array([-2, -1, 1, 2])))
    growth = (values[3] - values[0]) / (values[2] - values[1]) / 2
    return math.acosh(growth) if growth > HEAVY_TAILS else 0.0


def _scaled(prior: Prior, unit: Floats) -> Floats:
    return np.log(prior(unit)) if prior.log else prior(unit)
