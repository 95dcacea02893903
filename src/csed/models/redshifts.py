"""The redshifts that a galaxy may have."""

from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats
from csed.models.galaxies import Galaxies
from csed.models.sed_model import SEDModel


@dataclass(frozen=True)
class Redshifts:
    """One redshift, which is known."""

    low: float

    def galaxies(self, model: SEDModel, points: Floats) -> Galaxies:
        """Those at these points."""
        age = model.conventions.cosmology.age(self.low)
        return Galaxies(
            model, model.in_unit_cube(points, np.full(len(points), self.low), np.full(len(points), age), age)
        )
