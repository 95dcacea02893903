"""What is believed of a galaxy's redshift before its photometry is seen."""

import math
from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats
from csed.models.sed_model import SEDModel

# A catalogue's redshift has the tails of Student's t, and may be altogether wrong (this often).
FREEDOM, WRONG_SHARE = 4, 0.02
T_84 = 1.134  # the 84th percentile of that t
LOPSIDED = 0.1  # the least share of the whole width that lies on either side
DETAIL = np.sinh(np.linspace(-3, 3, 61))  # errors from its centre, at which a grid must have points


def log_abundance(model: SEDModel, redshift: Floats) -> Floats:
    """ln of the number of galaxies for each unit of ln(1 + z), but for a constant.

    It is the comoving volume times the number in it. Without a mass function to weigh against the volume,
    all redshifts are alike.
    """
    if model.mass_function.cutoff is None:
        return np.zeros(len(redshift))
    distance, step = np.vectorize(model.conventions.cosmology.distance), 1e-4
    near, far = (distance(z) / (1 + z) for z in (redshift, redshift + step * (1 + redshift)))
    return np.log(far**3 - near**3) - math.log(10) * model.mass_function.thinning * redshift


@dataclass(frozen=True)
class Estimate:
    """A catalogue's redshift, with the distances down to its 16th and up to its 84th percentile."""

    redshift: float
    below: float
    above: float

    @classmethod
    def of(cls, redshift: float, below: float, above: float) -> Estimate:
        """From a catalogue's values, which may put the redshift at or beyond one of its percentiles."""
        least = LOPSIDED * (below + above)
        return cls(redshift, max(below, least), max(above, least))

    @property
    def grid(self) -> Floats:
        """Redshifts that resolve it, however narrow it is."""
        return self.redshift + DETAIL * np.where(DETAIL < 0, self.below, self.above)

    def log_density(self, redshift: Floats, span: float) -> Floats:
        """For each unit of redshift. If it is wrong, it could be anywhere in a `span`."""
        offset = redshift - self.redshift
        t = offset * T_84 / np.where(offset < 0, self.below, self.above)
        peak = math.gamma((FREEDOM + 1) / 2) / math.gamma(FREEDOM / 2) / math.sqrt(math.pi * FREEDOM)
        density = peak * (1 + t**2 / FREEDOM) ** (-(FREEDOM + 1) / 2) * 2 * T_84 / (self.below + self.above)
        return np.log((1 - WRONG_SHARE) * density + WRONG_SHARE / span)
