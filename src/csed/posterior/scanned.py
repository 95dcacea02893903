"""The posterior that a scan of redshifts gives, which is of the redshift alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.errors import InputError
from csed.posterior.percentiles import LEVELS
from csed.posterior.posterior import Posterior
from csed.posterior.redshift import RedshiftDistribution

ONLY_REDSHIFTS = (
    "a scan finds only redshifts: for anything else, leave out --redshift-only (redshift_only=True)"
)


@dataclass(frozen=True, eq=False, repr=False)
class ScannedPosterior(Posterior):
    """Its best fit is the most probable component of the scan's mixture. `raised` has its own flags."""

    raised: Mapping[str, bool]

    def percentiles(self, name: str, levels: ArrayLike = LEVELS) -> Floats:
        return self._distribution(name).percentiles(levels)

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        return self._distribution(name).histogram(self._parameter(name).resolution)

    @property
    def summary(self) -> Floats:
        return self.percentiles("redshift")[np.newaxis]

    @property
    def draws(self) -> NoReturn:
        raise InputError(ONLY_REDSHIFTS)

    best_draw = draws

    def _histories(self, exact: bool) -> NoReturn:
        raise InputError(ONLY_REDSHIFTS)

    def _flags(self) -> Mapping[str, bool]:
        return {"no_fir_detection": False, **self.raised}

    def _distribution(self, name: str) -> RedshiftDistribution:
        self._parameter(name)
        assert self.redshift_pdf
        return self.redshift_pdf
