"""How well fits recover the parameters of mocks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from csed.arrays import Bools, Floats
from csed.errors import InputError, NoFitError
from csed.fitter import Fitter
from csed.mocks.draw import Mocks
from csed.models.parameters import Parameter


@dataclass(frozen=True, eq=False)
class Score:
    """The recovery of one parameter.

    Attributes
    ----------
    truth, percentiles
        For each mock: its value, and the 2.5th, 16th, 50th, 84th and 97.5th percentiles of its fit.
        ``log_lagn`` has only the mocks that have a nucleus, and whose fits allow one.
    """

    parameter: Parameter
    truth: Floats
    percentiles: Floats

    @property
    def median(self) -> Floats:
        """Of each fit."""
        return self.percentiles[:, 2]

    @property
    def bias(self) -> float:
        """The median of the fits' errors, each being its median minus the truth."""
        return float(np.median(self.median - self.truth))

    @property
    def scatter(self) -> float:
        """Half the 16-84 range of those errors."""
        return _spread(self.median - self.truth)

    @property
    def prior_scatter(self) -> float:
        """Half the 16-84 range of the true values. Bands that say nothing leave `scatter` as large."""
        return _spread(self.truth)

    @property
    def coverage(self) -> tuple[float, float]:
        """How often the 68% and the 95% intervals hold the truth."""
        inside = (self.truth >= self.percentiles[:, [1, 0]].T) & (self.truth <= self.percentiles[:, [3, 4]].T)
        return float(inside[0].mean()), float(inside[1].mean())


@dataclass(frozen=True, eq=False)
class Validation:
    """The `scores` by parameter, and `good_fit` for each of the mocks that could be fitted."""

    scores: dict[str, Score]
    good_fit: Bools


def validate(fitter: Fitter, mocks: Mocks) -> Validation:
    """Fit mocks, and compare every parameter that they share with the fitter's library."""
    if [band.name for band in fitter.filters] != [band.name for band in mocks.catalog.filters]:
        raise InputError("the mocks have other bands than the fitter: use Fitter(mocks.catalog.filters)")

    def fit(row: int) -> tuple[int, bool, Floats] | None:
        try:
            posterior = fitter.fit_galaxy(mocks.catalog.galaxy(row), threads=1)
        except NoFitError:
            return None
        return row, posterior.good_fit, posterior.summary

    # In order of redshift, neighbours share the library's band fluxes.
    with ThreadPoolExecutor(fitter.threads) as pool:
        fits = sorted(
            filter(None, pool.map(fit, np.argsort(mocks.catalog.redshift))), key=lambda each: each[0]
        )
    if not fits:
        raise InputError("none of the mocks could be fitted")
    rows, good_fit, summaries = map(np.array, zip(*fits, strict=True))
    scores, truths = {}, {**mocks.truth, "redshift": mocks.catalog.redshift}
    for parameter, percentiles in zip(fitter.parameters, summaries.swapaxes(0, 1), strict=True):
        if parameter.name in truths:
            truth = truths[parameter.name][rows]
            if (defined := np.isfinite(truth + percentiles[:, 2])).any():
                scores[parameter.name] = Score(parameter, truth[defined], percentiles[defined])
    return Validation(scores, good_fit)


def _spread(values: Floats) -> float:
    return float(np.ptp(np.percentile(values, [16, 84]))) / 2
