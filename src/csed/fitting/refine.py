"""Sums over new models where the library has too few for a galaxy, and adds the error of the scale."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from csed.errors import NoFitError
from csed.fitting.misfit import Guides
from csed.fitting.pairs import Data, Pairs, PairSums
from csed.fitting.percentiles import effective_number
from csed.fitting.posterior import Histogram, Weights
from csed.fitting.sampler import Sampler
from csed.models.built import BuiltLibrary
from csed.models.conventions import Conventions
from csed.models.fresh import FreshModels
from csed.models.library import BandFluxes
from csed.models.stars import DrawnHistories
from csed.photometry.bands import Filter

ENOUGH_MODELS = 100.0  # a galaxy is refined if its stellar or its dust models are worth fewer than this


class Refiner:
    """Refines the fits of galaxies seen in one set of bands."""

    def __init__(self, library: BuiltLibrary, filters: Sequence[Filter], conventions: Conventions) -> None:
        self._library, self._conventions = library, conventions
        self._fresh = lru_cache(1)(partial(FreshModels, library, filters))
        self._scaled = [parameter.name for parameter in library.parameters if parameter.scaled]
        self._blas = ThreadpoolController().select(user_api="blas")

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._library, self._conventions)

    def refine(
        self, fluxes: BandFluxes, redshift: float, data: Data, plain: PairSums, exact: bool
    ) -> tuple[Weights, dict[str, Histogram]]:
        """The weights and distributions that take the place of those of the plain sum."""
        weights, histograms = self._resample(fluxes, redshift, data, plain, exact) or (
            plain.weights(fluxes.stars, self._library.emission.histories),
            plain.histograms,
        )
        # The core gives each pair its best scale, as MAGPHYS does. Honest intervals need its error too.
        signal_to_noise = math.sqrt(np.nansum(np.square(data.flux / data.error)[~data.is_limit]))
        error = min(1 / signal_to_noise, 0.3) / math.log(10)
        return weights, histograms | {name: histograms[name].blurred(error) for name in self._scaled}

    def _resample(
        self, fluxes: BandFluxes, redshift: float, data: Data, plain: PairSums, exact: bool
    ) -> tuple[Weights, dict[str, Histogram]] | None:
        """The sum over new models, or None if the library's own are as good."""
        had = min(effective_number(plain.star_probability), effective_number(plain.dust_probability))
        if had >= ENOUGH_MODELS:
            return None
        generator = np.random.default_rng([plain.best_star, plain.best_dust])
        # The products are small, and threads of BLAS's own would compete with ours and could change bits.
        with self._blas.limit(limits=1):
            if self._sampler.youngest > fluxes.max_age:
                return None
            fresh = self._fresh(fluxes, redshift)
            stars, dust = self._sampler.draw(Guides(fluxes, data, plain), fluxes, fresh, generator)
        drawn = replace(
            fluxes, stars=stars.models, dust=dust.models, star_flux=stars.flux, dust_flux=dust.flux
        )
        try:
            pairs = Pairs(stars.models, dust.models, self._conventions, (stars.prior, dust.prior))
            sums = pairs.sum(drawn, data, exact)
        except NoFitError:
            return None

        groups = (np.bincount(origin[sums.stars], sums.star_probability) for origin in stars.origins)
        n_eff = min(effective_number(group.astype(float)) for group in groups)
        if n_eff < had:
            return None
        library, log_mformed = self._library, stars.models.values["log_mformed"]
        histories = DrawnHistories(lambda: library.stellar_prior, stars.variates, log_mformed)
        weights = replace(sums.weights(stars.models, histories), variates=stars.variates, n_eff=n_eff)
        return weights, sums.histograms
