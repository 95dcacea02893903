"""Fitting by the plain sum over a library's pairs, as MAGPHYS does."""

from functools import lru_cache

import numpy as np

from csed.inference.members import Members
from csed.inference.pairs import ScaledPhotometry
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.posterior.goodness import chi2_limit
from csed.posterior.percentiles import effective_number
from csed.posterior.summed import SummedPosterior, best_values


class Summing:
    """Holds the library's fluxes at the latest redshifts."""

    def __init__(
        self,
        library: Library,
        filters: tuple[Filter, ...],
        conventions: Conventions,
        exact: bool,
        threads: int,
    ) -> None:
        self._library, self._filters, self._conventions, self._exact = library, filters, conventions, exact
        self.parameters = library.parameters
        self._members = Members(library, filters, conventions)
        self._members.prepare(threads)
        self._universe_age = lru_cache(1)(conventions.cosmology.age)

    def fit(self, galaxy: Galaxy, redshift: float, distance: float, threads: int) -> SummedPosterior:
        """One galaxy, at this redshift and distance in Mpc."""
        fluxes = self._members.fluxes(redshift)
        pairs = self._members.pairs(fluxes.stars, fluxes.dust)
        per_jansky = self._conventions.jansky * distance**2 / galaxy.magnification
        sums = pairs.sum(fluxes, ScaledPhotometry.of(galaxy, per_jansky), self._exact, threads)
        # An upper limit is a band with no signal.
        signal_to_noise = np.where(galaxy.upper_limit, 0, galaxy.flux / galaxy.error)
        return SummedPosterior(
            galaxy=galaxy,
            filters=self._filters,
            library=self._library,
            conventions=self._conventions,
            redshift=redshift,
            distance=distance,
            universe_age=self._universe_age(redshift),
            parameters=pairs.parameters,
            best=best_values(pairs.parameters, fluxes.stars, fluxes.dust, sums),
            chi2=sums.chi2,
            model_flux=fluxes.of_pairs(sums.best_star, sums.best_dust) * (sums.scale / per_jansky),
            good_fit=sums.chi2 <= chi2_limit(signal_to_noise, self._conventions.coarseness),
            n_eff=effective_number(sums.star_probability),
            log_evidence=sums.log_evidence,
            dropped=sums.dropped,
            members=self._members,
            i_sfh=int(fluxes.stars.number[sums.best_star]),
            i_ir=int(fluxes.dust.number[sums.best_dust]),
            sums=sums,
            prior_edges=pairs.prior_edges,
        )
