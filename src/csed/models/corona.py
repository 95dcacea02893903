"""How a nucleus's 2-10 keV luminosity, in erg/s, follows from its bolometric one (Duras et al. 2020).

The bolometric correction is K = a [1 + (log10(L_X / Lsun) / b)**c]. The models scale with mass, so their band
``lx`` holds L_bol / a, and the rest of K is applied to the datum. It is 1 where X-ray binaries matter.
"""

import math

import numpy as np

from csed.arrays import Floats
from csed.models.conventions import MEGAPARSEC, SOLAR_LUMINOSITY

X_RAY_CORRECTION, KNEE, POWER = 15.33, 11.48, 16.20  # a, b and c
_GRID = np.geomspace(1e36, 1e50, 2801)


def area(distance: Floats | float, magnification: float) -> Floats | float:
    """The luminosity over the flux, in cm2, at a distance in Mpc."""
    return 4 * math.pi * (distance * MEGAPARSEC) ** 2 / magnification


def flux(luminosity: Floats, area: Floats | float) -> Floats:
    """What the models' band has for this luminosity."""
    return luminosity * (1 + _ratio(luminosity) ** POWER) / area


def slope(luminosity: Floats) -> Floats:
    """The derivative of `flux`, for unit area."""
    ratio = _ratio(luminosity)
    return 1 + ratio**POWER + POWER * ratio ** (POWER - 1) / (KNEE * math.log(10))


def luminosity(band: Floats, area: Floats | float) -> Floats:
    """The inverse of `flux`."""
    linear, grid = np.asarray(band, float) * area, flux(_GRID, 1.0)
    return linear * np.interp(linear, grid, _GRID / grid)


def _ratio(luminosity: Floats) -> Floats:
    return np.log10(np.maximum(luminosity / SOLAR_LUMINOSITY, 1)) / KNEE
