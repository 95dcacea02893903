"""Fitting by sampling a recipe's priors."""

import math
import zlib
from functools import cache
from itertools import compress

import numpy as np

from csed.arrays import Floats
from csed.inference.likelihood import LN10, Likelihood
from csed.inference.sampler import sample
from csed.models.band_model import COUNT_STEP
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.light import Light
from csed.models.parameters import EDGE_PARAMETERS, EDGE_SHARE
from csed.models.redshifts import Redshifts
from csed.models.view import band_model, model_under, view
from csed.photometry.bands import Filter
from csed.photometry.curves import monochromatic
from csed.photometry.galaxy import Galaxy
from csed.posterior.goodness import fits_well
from csed.posterior.model_samples import ModelSamples
from csed.posterior.sampled import SampledPosterior

EDGE_VARIATE = 2.326  # a normal variate is beyond this with the probability `EDGE_SHARE`
OUTLIER = (
    3.5  # errors, the model's own included; Student's t with 5 degrees of freedom is beyond it 2% of the time
)
ANY_BAND = monochromatic("any", "1 um")
DOMINANT = 0.5  # a nucleus's share of the light that would otherwise weigh the stars


class Sampling:
    """Holds the model's tables for one set of filters."""

    def __init__(
        self,
        library: Library,
        filters: tuple[Filter, ...],
        conventions: Conventions,
        error_floor: float,
        *,
        exact: bool,
        seed: int,
        mass_priors: bool,
    ) -> None:
        self._library, self._filters, self._conventions = library, filters, conventions
        self._floors, self._exact, self._seed = np.full(len(filters), error_floor), exact, seed
        self._model = model_under(library, conventions)
        self._mass_priors = self._model if mass_priors else self._model.without_mass_priors()
        self._bands, self.parameters = band_model(self._model, filters, False), self._model.parameters
        self._ssfr_edges = cache(self._ssfr_edges_at)

    def fit(self, galaxy: Galaxy, redshift: float, distance: float, threads: int) -> SampledPosterior:
        """One galaxy, at this redshift and distance in Mpc. It takes one thread, whatever is offered."""
        model, count = self._model, len(self._filters)
        seen = view(model, self._filters, Redshifts(redshift))
        units = self._bands.units[:count] / (self._conventions.jansky * distance**2)
        likelihood = Likelihood(
            galaxy.flux, galaxy.error, galaxy.upper_limit, self._floors, model.noise.freedom
        )
        compiled = likelihood.compiled(self._mass_priors, units)
        particles = sample(seen.target(compiled), self._seed_for(galaxy))

        points = particles.points
        light = seen.light(points)
        _, log_likelihood, log_mass = compiled(points, light.flux, light.variance, *light.conditions.T)
        values = light.values(model, log_mass.astype(float) / LN10)
        scale = np.outer(10 ** values["log_mstar"], units)
        flux, best = light.flux[:, :count] * scale, int(log_likelihood.argmax())
        # A fit is judged by the errors that the model expects, not those that it would need.
        variance = light.variance[:, :count] * (scale / light.drawn["error_scale"]) ** 2
        residuals = likelihood.residuals(flux, variance)
        deviances = likelihood.deviances(residuals, likelihood.freedom).sum(axis=1)
        typical = residuals.mean(axis=0)
        outliers = (np.where(galaxy.upper_limit, -typical, np.abs(typical)) > OUTLIER) & bool(
            likelihood.freedom
        )
        raised = {
            "few_models": not particles.converged,
            "refined": True,
            **self._edges(points, values, redshift),
        }
        return SampledPosterior(
            galaxy=galaxy,
            filters=self._filters,
            library=self._library,
            conventions=self._conventions,
            redshift=redshift,
            distance=distance,
            universe_age=float(seen.universe_ages[0]),
            parameters=self.parameters,
            best={name: float(value[best]) for name, value in values.items()},
            chi2=float(likelihood.deviances(likelihood.residuals(flux[best]), 0).sum()),
            model_flux=flux[best],
            good_fit=fits_well(deviances, likelihood.degrees_of_freedom, likelihood.freedom),
            n_eff=particles.n_eff,
            log_evidence=particles.log_evidence,
            dropped=0.0 if self._exact else None,
            particles=ModelSamples(
                values,
                np.full(len(points), redshift),
                np.full(len(points), distance),
                self._conventions,
                self._library,
                points,
                seen.redshifts,
            ),
            best_row=best,
            raised=raised | {"agn_dominated": self._is_agn_dominated(light, likelihood, redshift)},
            outlier_bands=tuple(band.name for band in compress(self._filters, outliers)),
        )

    def _seed_for(self, galaxy: Galaxy) -> np.random.SeedSequence:
        """Galaxies get draws of their own, which their names, units and places in a catalogue do not change."""
        fitted = np.isfinite(galaxy.flux)
        signal = np.arcsinh(galaxy.flux[fitted] / galaxy.error[fitted]).astype(np.float16)
        return np.random.SeedSequence([self._seed, zlib.crc32(signal)])

    def _edges(self, points: Floats, values: dict[str, Floats], redshift: float) -> dict[str, bool]:
        names = [name for name, _ in self._model.variates]
        means = self._mass_priors.means(values["log_mstar"][:1])[0]
        beyond = {
            name: abs(np.median(points[:, k]) - means[k]) > EDGE_VARIATE
            for k, name in enumerate(names)
            if name in EDGE_PARAMETERS
        }
        low, high = self._ssfr_edges(math.floor(math.log1p(redshift) / COUNT_STEP))
        beyond["log_ssfr"] = low < high and not low <= np.median(values["log_ssfr"]) <= high
        return {f"prior_edge:{p.name}": bool(beyond[p.name]) for p in self.parameters if p.name in beyond}

    def _ssfr_edges_at(self, step: int) -> Floats:
        seen = view(self._model, (ANY_BAND,), Redshifts(math.expm1(step * COUNT_STEP)))
        light = seen.light(np.random.default_rng(0).normal(size=(2048, seen.size)))
        return np.quantile(
            light.values(self._model, np.zeros(2048))["log_ssfr"], [EDGE_SHARE, 1 - EDGE_SHARE]
        )

    def _is_agn_dominated(self, light: Light, likelihood: Likelihood, redshift: float) -> bool:
        """Whether a nucleus probably outshines the stars in most of the bands that could weigh them."""
        rest = np.array([0 if band.line else band.nominal_wavelength for band in self._filters]) / (
            1 + redshift
        )
        weighing = np.flatnonzero(likelihood.fitted & ~likelihood.is_limit & (rest > 0.3) & (rest < 2.5))
        if not (self._model.agn_probability and len(weighing)):
            return False
        return bool(np.median((light.agn[:, weighing] / light.flux[:, weighing]).mean(axis=1)) > DOMINANT)
