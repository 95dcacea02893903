"""Fitting by sampling a recipe's priors."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.fitter import flags
from csed.fitter.draws import FEW_DRAWS, Draws, galaxy_seed
from csed.inference.likelihood import Likelihood
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.parameters import REDSHIFT
from csed.models.redshifts import Redshifts
from csed.models.view import View, band_model, model_under, view
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.photometry.redshift_search import PRIOR, RedshiftSearch, has_estimate
from csed.posterior.goodness import fits_well
from csed.posterior.model_samples import ModelSamples
from csed.posterior.posterior import Posterior
from csed.posterior.sampled import SampledPosterior
from csed.threads import shared_cache
lazy from csed.fitter.free_redshift import FreeRedshift, Search
lazy from csed.models.redshift_prior import Estimate
lazy from csed.posterior.redshift import RedshiftDistribution
lazy from csed.posterior.scanned import ScannedPosterior

KEPT_DRAWS = 1024  # at most, in random order but for the best, which is last
RANGES_KEPT = 3  # of redshift, with their tables
LEAST_ERROR = 1e-11  # of the brightest flux. Only mocks go below it, where single precision cannot follow


class Sampling:
    """Holds the model's tables for one set of filters.

    With `reports_redshift` even a known redshift is a parameter, so that one table holds both kinds of fit.
    """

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
        reports_redshift: bool = False,
    ) -> None:
        self._library, self._filters, self._conventions = library, filters, conventions
        self._floors, self._exact, self._seed = np.full(len(filters), error_floor), exact, seed
        self._model = model_under(library, conventions)
        self._mass_priors = self._model if mass_priors else self._model.without_mass_priors()
        self._bounded = replace(self._mass_priors, mass_function=self._mass_priors.mass_function.bounded())
        self._units = band_model(self._model, filters, False).units[: len(filters)] / conventions.jansky
        self._wavelength = np.array([0 if band.line else band.nominal_wavelength for band in filters])
        self._free = shared_cache(
            lambda lattice: FreeRedshift(view(self._model, filters, lattice), self._mass_priors), RANGES_KEPT
        )
        self.parameters = (REDSHIFT,) * reports_redshift + self._model.parameters

    def fit(self, galaxy: Galaxy, redshift: float, distance: float, threads: int) -> SampledPosterior:
        """One galaxy, at this redshift and distance in Mpc. It takes one thread, whatever is offered."""
        seen, likelihood = view(self._model, self._filters, Redshifts(redshift)), self._likelihood(galaxy)
        compiled = likelihood.compiled(self._mass_priors, self._seen_units(galaxy) / distance**2)
        draws = Draws.sampled(seen, compiled, galaxy_seed(self._seed, likelihood))
        return self._posterior(galaxy, likelihood, seen, draws, distance, parameters=self.parameters)

    def search(self, galaxy: Galaxy, wanted: RedshiftSearch, scan_only: bool) -> Posterior:
        """One galaxy whose redshift is to be fitted, with everything else or alone."""
        free, likelihood = self._free(Redshifts(wanted.low, wanted.high)), self._likelihood(galaxy)
        compiled, estimate = likelihood.compiled(self._bounded, self._seen_units(galaxy)), None
        if wanted.kind == PRIOR and has_estimate(galaxy):
            estimate = Estimate.of(galaxy.redshift, *galaxy.redshift_error)
        search = free.search(compiled, estimate)
        if scan_only:
            return self._scanned(galaxy, likelihood, compiled, free, search)
        draws, pdf = free.sample(compiled, search, galaxy_seed(self._seed, likelihood))
        raised = flags.of_redshift(pdf, search.scanned)
        parameters = (REDSHIFT, *self._model.parameters)
        return self._posterior(
            galaxy, likelihood, free.view, draws, None, raised, parameters=parameters, redshift_pdf=pdf
        )

    def _seen_units(self, galaxy: Galaxy) -> Floats:
        """The flux at 1 Mpc that 1 in each band of the tables stands for, through this galaxy's lens."""
        return self._units * galaxy.magnification

    def scanned_flux(self, galaxy: Galaxy, wanted: RedshiftSearch) -> Floats:
        """In Jy, of the scan's best fit at the galaxy's own redshift."""
        scan = self._free(Redshifts(wanted.low, wanted.high)).scan
        compiled = self._likelihood(galaxy).compiled(self._bounded, units := self._seen_units(galaxy))
        return scan.best_fit(compiled, scan.best_at(compiled, galaxy.redshift))[1] * units

    def _likelihood(self, galaxy: Galaxy) -> Likelihood:
        floors = self._floors if galaxy.floors is None else galaxy.floors
        detected = (galaxy.flux > galaxy.error) & ~galaxy.upper_limit
        brightest = np.max(galaxy.flux / self._units, where=detected, initial=0)
        error = np.maximum(galaxy.error, LEAST_ERROR * brightest * self._units)
        return Likelihood(galaxy.flux, error, galaxy.upper_limit, floors, self._model.noise.freedom)

    def _setting(self, galaxy: Galaxy, redshift: float, distance: float | None = None) -> dict[str, Any]:
        """What every posterior says of where it is, and of how it was made."""
        cosmology = self._conventions.cosmology
        return {
            "galaxy": galaxy,
            "filters": self._filters,
            "library": self._library,
            "conventions": self._conventions,
            "redshift": redshift,
            "distance": distance or cosmology.distance(redshift),
            "universe_age": cosmology.age(redshift),
            "dropped": 0.0 if self._exact else None,
        }

    def _scanned(
        self, galaxy: Galaxy, likelihood: Likelihood, compiled: Any, free: FreeRedshift, search: Search
    ) -> ScannedPosterior:
        pdf: RedshiftDistribution = search.distribution
        redshift, flux, variance = free.scan.best_fit(compiled, search.scanned.best)
        units = self._seen_units(galaxy)
        flux, variance = flux * units, variance * units**2
        deviance = likelihood.deviances(likelihood.residuals(flux, variance), likelihood.freedom).sum(
            keepdims=True
        )
        return ScannedPosterior(
            **self._setting(galaxy, float(pdf.percentiles(50))),
            parameters=(REDSHIFT,),
            best={"redshift": redshift},
            chi2=float(likelihood.deviances(likelihood.residuals(flux), 0).sum()),
            model_flux=flux,
            good_fit=fits_well(deviance, likelihood.degrees_of_freedom, likelihood.freedom),
            n_eff=np.nan,
            log_evidence=search.log_evidence,
            redshift_pdf=pdf,
            raised=flags.of_redshift(pdf, search.scanned),
        )

    def _posterior(
        self,
        galaxy: Galaxy,
        likelihood: Likelihood,
        seen: View,
        draws: Draws,
        distance: float | None,
        raised: Mapping[str, bool] = frozendict(),
        **others: Any,
    ) -> SampledPosterior:
        """`distance` is None if each draw has that of its own redshift."""
        light, values, size, count = draws.light, draws.values, len(draws.points), len(self._filters)
        redshift = float(np.median(draws.redshift))
        distances = np.full(size, distance) if distance else seen.distance(draws.redshift)
        scale = np.outer(10 ** values["log_mstar"] / distances**2, self._seen_units(galaxy))
        flux, variance = light.flux[:, :count] * scale, light.variance[:, :count] * scale**2
        # A fit is judged by the errors that the model expects, not by those that it would need.
        expected = likelihood.residuals(flux, variance / light.drawn["error_scale"] ** 2)
        deviances = likelihood.deviances(expected, likelihood.freedom).sum(axis=1)
        outliers = flags.outliers(likelihood, likelihood.residuals(flux, variance))
        random = np.random.default_rng(galaxy_seed(self._seed, likelihood))
        best, order = int(draws.log_likelihood.argmax()), random.permutation(size)
        means = self._mass_priors.means(values["log_mstar"].mean(keepdims=True))[0]
        if REDSHIFT in others["parameters"]:
            values = {"redshift": draws.redshift, **values}
        particles = ModelSamples(
            values,
            draws.redshift,
            distances,
            self._conventions,
            self._library,
            draws.points,
            seen.redshifts,
            magnification=galaxy.magnification,
        )
        return SampledPosterior(
            **self._setting(galaxy, redshift, distance),
            **others,
            best={name: float(value[best]) for name, value in values.items()},
            chi2=float(likelihood.deviances(likelihood.residuals(flux[best]), 0).sum()),
            model_flux=flux[best].copy(),
            good_fit=fits_well(deviances, likelihood.degrees_of_freedom, likelihood.freedom),
            n_eff=draws.n_eff,
            log_evidence=draws.log_evidence,
            particles=particles.take(np.append(order[order != best][: KEPT_DRAWS - 1], best)),
            best_row=min(size, KEPT_DRAWS) - 1,
            raised={
                "few_models": draws.n_eff < FEW_DRAWS,
                "refined": True,
                "impossible_mass": flags.has_impossible_mass(draws, distances),
                "agn_dominated": flags.is_agn_dominated(draws, likelihood, self._wavelength / (1 + redshift)),
                **flags.prior_edges(self._model, draws, means, redshift),
                **raised,
            },
            mass_priors=self._mass_priors is self._model,
            outlier_bands=tuple(band.name for band in compress(self._filters, outliers)),
        )
