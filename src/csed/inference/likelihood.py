"""The probability of a galaxy's photometry, given a model's fluxes."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
lazy from scipy import special

from csed.arrays import Bools, Floats
from csed.compiled import sampler
from csed.models.mass_function import LOG_MASSES, TIE_MASSES, MassFunction
from csed.models.sed_model import SEDModel

LN10 = math.log(10)
LIMIT_POINTS = 1025


@cache
def _limit_term(freedom: float) -> tuple[float, float, Floats]:
    """ln of the cumulative probability at r, less the density's fall below 0, evenly in r / (1 + |r|)."""
    steps = np.linspace(-1, 1, LIMIT_POINTS).clip(-0.999, 0.999)
    residual = steps / (1 - np.abs(steps))
    cumulative = np.log(special.stdtr(freedom, residual)) if freedom else special.log_ndtr(residual)
    return (
        -1.0,
        2 / (LIMIT_POINTS - 1),
        (cumulative + deviance(np.minimum(residual, 0), freedom) / 2).astype(np.float32),
    )


@lru_cache(16)
def _mass_prior(mass_function: MassFunction) -> tuple[float, float, Floats]:
    step = (LOG_MASSES[1] - LOG_MASSES[0]) * LN10
    return LOG_MASSES[0] * LN10, step, (mass_function.log_density - math.log(LN10)).astype(np.float32)


def whole_error(error: Floats, floor: Floats, variance: Floats | float) -> Floats:
    """An error that was raised to a floor, with as much of the model's own variance as exceeds that floor."""
    return np.sqrt(error**2 + np.maximum(variance - floor**2, 0))


def deviance(residual: Floats, freedom: float) -> Floats:
    """-2 ln of the density of residuals, in units of their error, over that of no residual."""
    return (freedom + 1) * np.log1p(residual**2 / freedom) if freedom else residual**2


def limit_deviance(residual: Floats, freedom: float) -> Floats:
    """-2 ln of the probability of a measurement below a limit that is this many errors above the model."""
    start, step, table = _limit_term(freedom)
    rest = np.interp((residual / (1 + np.abs(residual)) - start) / step, np.arange(len(table)), table)
    return deviance(np.minimum(residual, 0), freedom) - 2 * rest


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A galaxy's data, with its errors' distribution. Each array has a value for every filter.

    Attributes
    ----------
    flux, error, is_limit
        As in `Galaxy`.
    floors
        The fraction of the flux to which each error was raised. The model's error counts only beyond that.
    freedom
        Of Student's t. Zero stands for a Gaussian.
    """

    flux: Floats
    error: Floats
    is_limit: Bools
    floors: Floats
    freedom: float = 0.0

    @cached_property
    def fitted(self) -> Bools:
        """Which bands have data."""
        return np.isfinite(self.flux)

    @property
    def degrees_of_freedom(self) -> float:
        """How many measurements there are. A limit binds on one side only, and so counts as half."""
        return float(self.fitted @ np.where(self.is_limit, 0.5, 1))

    def residuals(self, flux: Floats, variance: Floats | float = 0.0) -> Floats:
        """The data less a model's fluxes, over the whole error, given the variance of the model's own."""
        return (self.flux - flux) / whole_error(self.error, self.floors * flux, variance)

    def deviances(self, residuals: Floats, freedom: float) -> Floats:
        """Each band's part of chi-squared, or of what takes its place for Student's t."""
        parts = np.where(self.fitted, deviance(residuals, freedom), 0)
        if (limits := self.is_limit & self.fitted).any():
            parts[..., limits] = limit_deviance(residuals[..., limits], freedom)
        return parts

    def compiled(self, model: SEDModel, units: Floats) -> Any:
        """The sampler's form, with the priors that depend on mass.

        `units` is the flux in Jy that 1 in each band of the model's tables stands for.
        """
        detected = np.flatnonzero(self.fitted & ~self.is_limit)
        bands = np.concatenate([detected, np.flatnonzero(self.fitted & self.is_limit)])
        error, freedom = self.error[bands], self.freedom
        inverse_error = units[bands] / error
        norm = (
            math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(math.pi * freedom) / 2
            if freedom
            else -math.log(math.tau) / 2
        )
        tied = np.flatnonzero(model.ties)
        return sampler().Likelihood(
            bands=bands.astype(np.int32),
            detections=len(detected),
            signal=(self.flux[bands] / error).astype(np.float32),
            inverse_error=(inverse_error / inverse_error.max()).astype(np.float32),
            floors=self.floors[bands].astype(np.float32),
            freedom=freedom,
            norm=norm,
            constant=len(detected) * norm - np.log(self.error[detected]).sum(),
            mass_unit=-math.log(inverse_error.max()),
            limit_term=_limit_term(freedom)
            if len(detected) < len(bands)
            else (0, 1, np.zeros(2, np.float32)),
            mass_prior=_mass_prior(model.mass_function),
            tied=tied.astype(np.int32),
            ties=(model.ties[tied] / LN10).astype(np.float32),
            tie_masses=[LN10 * mass for mass in TIE_MASSES],
        )
