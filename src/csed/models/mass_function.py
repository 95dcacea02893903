"""The prior on stellar mass."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csed.arrays import Floats

LOG_MASSES = np.linspace(-20, 40, 1201)
# A normal distribution of log10 M that is flat across any measurement, but proper and without edges.
BROAD_CENTRE, BROAD_WIDTH = 10.0, 5.0
# What a mass function leaves to that, so that data which ask for an impossible mass get it and are flagged.
BROAD_SHARE = 1e-4
FAINTEST = 6.0  # log10 M below which a mass function turns over
# Priors that move with mass have their stated form at the middle one of these log10 M, and stop at the others.
TIE_MASSES = (8.0, 10.0, 10.7)


@dataclass(frozen=True)
class MassFunction:
    """A Schechter function, or without a `cutoff` only the broad prior.

    Attributes
    ----------
    slope
        Of the number of galaxies in each dex, against mass.
    cutoff
        log10 of the mass above which it falls exponentially, at redshift zero.
    fading
        How far the whole function moves to lower masses for each unit of redshift, in dex.
    """

    slope: float = 0.0
    cutoff: float | None = None
    fading: float = 0.0

    def shift(self, redshift: float) -> float:
        """How far it lies above `density` at a redshift, in dex of mass."""
        return -self.fading * redshift

    @cached_property
    def density(self) -> Floats:
        """The probability in each dex, at `LOG_MASSES`."""
        broad = np.exp(-0.5 * ((LOG_MASSES - BROAD_CENTRE) / BROAD_WIDTH) ** 2) / (
            BROAD_WIDTH * math.sqrt(math.tau)
        )
        if self.cutoff is None:
            return broad
        ratio = 10 ** (LOG_MASSES - self.cutoff)
        schechter = ratio**self.slope * np.exp(-ratio) / (1 + 10 ** (FAINTEST - LOG_MASSES))
        return (1 - BROAD_SHARE) * schechter / np.trapezoid(schechter, LOG_MASSES) + BROAD_SHARE * broad
