"""The redshifts at which a model's tables are made: one that is known, or a lattice across a range."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csed.arrays import Floats, Ints

LATTICE_STEP = 0.004  # at most, in ln(1 + z): a fraction of the error of any photometric redshift
FEWEST_STEPS = 8


@dataclass(frozen=True)
class Redshifts:
    """From `low`, to `high` if that is given."""

    low: float
    high: float | None = None

    @cached_property
    def nodes(self) -> Floats:
        """The redshifts themselves, at even steps in ln(1 + z)."""
        if self.high is None:
            return np.array([self.low])
        start, stop = math.log1p(self.low), math.log1p(self.high)
        return np.expm1(
            np.linspace(start, stop, max(math.ceil((stop - start) / LATTICE_STEP), FEWEST_STEPS) + 1)
        )

    def place(self, redshift: Floats) -> Floats:
        """The position of each redshift among the `nodes`."""
        return np.interp(np.log1p(redshift), np.log1p(self.nodes), np.arange(len(self.nodes)))

    def nearest(self, redshift: Floats) -> Ints:
        """The node that stands for each redshift."""
        return (self.place(redshift) + 0.5).astype(int)
