"""The prior on stellar mass."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csed.arrays import Floats

LOG_MASSES = np.linspace(-20, 40, 1201)
# A normal distribution of log10 M that is flat across any measurement, but proper and without edges.
BROAD_CENTRE, BROAD_WIDTH = 10.0, 5.0
# What a mass function leaves to that, so that data which ask for an impossible mass get it and are flagged.
BROAD_SHARE = 1e-4
FAINTEST = 6.0  # log10 M below which a mass function turns over
# With a free redshift an impossible mass means a wrong redshift, as for a model that has dropped out
# of every band. So there the prior falls off above this log10 M, as a normal distribution of this width.
HEAVIEST, HEAVIEST_WIDTH = 12.5, 0.25
# Priors that move with mass have their stated form at the second of these log10 M, and stop at the others.
TIE_MASSES = (7.0, 10.0, 10.7)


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
    thinning
        How far the number of galaxies in a comoving volume falls for each unit of redshift, in dex. It bears
        only on a redshift that is fitted.
    is_bounded
        Whether it rules out masses far above `HEAVIEST`.
    """

    slope: float = 0.0
    cutoff: float | None = None
    fading: float = 0.0
    thinning: float = 0.0
    is_bounded: bool = False

    def bounded(self) -> MassFunction:
        """The same, for a fit whose redshift is free."""
        return replace(self, is_bounded=True)

    def shift(self, redshift: float) -> float:
        """How far it lies above `density` at a redshift, in dex of mass."""
        return -self.fading * redshift

    @cached_property
    def log_density(self) -> Floats:
        """ln of `density`, with any bound."""
        excess = self.is_bounded * np.maximum(LOG_MASSES - HEAVIEST, 0) / HEAVIEST_WIDTH
        return np.log(self.density) - excess**2 / 2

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
