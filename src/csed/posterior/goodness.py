"""Whether a best chi-squared is one that a galaxy which the library describes could give.

Two things raise it. Noise gives a chi-squared distribution, with fewer degrees of freedom than bands.
And no model of a finite library is exactly the galaxy, which costs in proportion to the squared
signal-to-noise ratio. The constants are fitted to the 99th percentile of mocks (see docs/mocks.md).
"""

import math

import numpy as np

from csed.arrays import Floats

NORMAL_99 = 2.326348  # the 99th percentile of a unit normal
FREEDOM_PER_BAND, FREEDOM_LOST = 0.8, 3.0
MISMATCH = 7e-4


def chi2_terms(signal_to_noise: Floats) -> tuple[float, float]:
    """What noise and a library like ``classic`` each add to chi-squared. NaN is a band left out."""
    fitted = signal_to_noise[np.isfinite(signal_to_noise)]
    freedom = max(FREEDOM_PER_BAND * len(fitted) - FREEDOM_LOST, 1.0)
    # A few precise bands among poor ones are easier to match than all of them equally precise.
    power = fitted**2
    total = power.sum()
    evenness = total**2 / (len(power) * (power @ power)) if total else 0.0
    return _chi2_99(freedom), MISMATCH * freedom * float(total * evenness**2)


def chi2_limit(signal_to_noise: Floats, coarseness: float = 1.0) -> float:
    """The best chi-squared that 99% of the galaxies which a library describes stay under."""
    noise, mismatch = chi2_terms(signal_to_noise)
    return math.hypot(noise, coarseness * mismatch)


def fits_well(deviances: Floats, count: float, freedom: float) -> bool:
    """Whether a sampled fit is as good as 99% of those of galaxies that the model describes.

    `deviances` are the draws' chi-squared in `count` measurements, or what takes its place for Student's t
    with this `freedom`. Their mean exceeds their least by the number of parameters that the data fix
    (Spiegelhalter et al. 2002), and the least follows chi-squared with the measurements that are left.
    """
    if freedom:
        # A t's deviance is close to chi-squared times its mean, which is a difference of digamma functions.
        slopes = [
            (math.lgamma(x + 1e-4) - math.lgamma(x - 1e-4)) / 2e-4 for x in ((freedom + 1) / 2, freedom / 2)
        ]
        deviances = deviances / ((freedom + 1) * (slopes[0] - slopes[1]))
    least = float(deviances.min())
    return least <= _chi2_99(max(count - (float(deviances.mean()) - least), 1.0))


def _chi2_99(freedom: float) -> float:
    # The cube root of chi-squared is close to normal, which spares importing SciPy.
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance + NORMAL_99 * math.sqrt(variance)) ** 3
