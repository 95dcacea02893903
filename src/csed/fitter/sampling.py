"""Fitting by sampling a recipe's priors."""

from itertools import compress

import numpy as np

from csed.fitter import flags
from csed.fitter.draws import FEW_DRAWS, Draws, galaxy_seed
from csed.inference.likelihood import Likelihood
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.redshifts import Redshifts
from csed.models.view import band_model, model_under, view
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.posterior.goodness import fits_well
from csed.posterior.model_samples import ModelSamples
from csed.posterior.sampled import SampledPosterior

KEPT_DRAWS = 1024  # at most, in random order but for the best, which is last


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
        self._units = band_model(self._model, filters, False).units[: len(filters)] / conventions.jansky
        self._wavelength = np.array([0 if band.line else band.nominal_wavelength for band in filters])
        self.parameters = self._model.parameters

    def fit(self, galaxy: Galaxy, redshift: float, distance: float, threads: int) -> SampledPosterior:
        """One galaxy, at this redshift and distance in Mpc. It takes one thread, whatever is offered."""
        model, count = self._model, len(self._filters)
        seen, units = view(model, self._filters, Redshifts(redshift)), self._units / distance**2
        likelihood = Likelihood(
            galaxy.flux, galaxy.error, galaxy.upper_limit, self._floors, model.noise.freedom
        )
        seed = galaxy_seed(self._seed, likelihood)
        draws = Draws.sampled(seen, likelihood.compiled(self._mass_priors, units), seed)

        light, values, size = draws.light, draws.values, len(draws.points)
        scale = np.outer(10 ** values["log_mstar"], units)
        flux, variance = light.flux[:, :count] * scale, light.variance[:, :count] * scale**2
        # A fit is judged by the errors that the model expects, not by those that it would need.
        expected = likelihood.residuals(flux, variance / light.drawn["error_scale"] ** 2)
        deviances = likelihood.deviances(expected, likelihood.freedom).sum(axis=1)
        outliers = flags.outliers(likelihood, likelihood.residuals(flux, variance))
        best, order = int(draws.log_likelihood.argmax()), np.random.default_rng(seed).permutation(size)
        means = self._mass_priors.means(values["log_mstar"].mean(keepdims=True))[0]
        everywhere = np.full(size, redshift), np.full(size, distance)
        particles = ModelSamples(
            values, *everywhere, self._conventions, self._library, draws.points, seen.redshifts
        )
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
            model_flux=flux[best].copy(),
            good_fit=fits_well(deviances, likelihood.degrees_of_freedom, likelihood.freedom),
            n_eff=draws.n_eff,
            log_evidence=draws.log_evidence,
            dropped=0.0 if self._exact else None,
            particles=particles.take(np.append(order[order != best][: KEPT_DRAWS - 1], best)),
            best_row=min(size, KEPT_DRAWS) - 1,
            raised={
                "few_models": draws.n_eff < FEW_DRAWS,
                "refined": True,
                "agn_dominated": flags.is_agn_dominated(draws, likelihood, self._wavelength / (1 + redshift)),
                **flags.prior_edges(model, draws, means, redshift),
            },
            mass_priors=self._mass_priors is model,
            outlier_bands=tuple(band.name for band in compress(self._filters, outliers)),
        )
