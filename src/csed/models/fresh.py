"""Band fluxes of models that are not in a library, straight from their points in the unit cube."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from itertools import compress, pairwise

import numpy as np

from csed.arrays import Floats
from csed.models.blocks import Blocks, Cutter
from csed.models.built import BuiltLibrary
from csed.models.infrared import Piece
from csed.models.library import BandFluxes
from csed.models.stars import StellarPrior
from csed.photometry.bands import Filter

Evaluated = tuple[dict[str, Floats], Floats]  # as `Models.values`, and fluxes of shape (bands, models)

_cutter = lru_cache(2)(Cutter)


class FreshModels:
    """Evaluates a built library's priors as its members' `fluxes` were, but without making spectra."""

    def __init__(
        self, library: BuiltLibrary, filters: Sequence[Filter], fluxes: BandFluxes, redshift: float
    ) -> None:
        assert fluxes.weights
        self._stellar_prior, self._dust_prior = library.stellar_prior, library.dust_prior
        star_weights, dust_weights = fluxes.weights
        self._piece_fluxes = cache(partial(Piece.fluxes, weights=dust_weights, redshift=redshift))

        cutter, bands = _cutter(self._stellar_prior.populations), [*compress(filters, fluxes.sees_stars)]
        self._fine, self._rough = cutter.fine(bands, star_weights), cutter.rough(bands, star_weights)

    def stars(self, variates: Floats) -> Evaluated:
        """The stellar models at these points."""
        stars, table = self._stellar_prior(variates), self._fine
        blocks = stars.attenuated(table.light.transpose(1, 2, 0), table.wavelength)
        in_band = np.eye(len(table.ends) - 1, dtype=np.float32).repeat(np.diff(table.ends), axis=1)
        return stars.values(), in_band @ blocks.T

    def dust(self, variates: Floats) -> Evaluated:
        """The dust models at these points."""
        values, terms = self._dust_prior(variates)
        return values, terms.sums(self._piece_fluxes)

    def responses(self, episodes: Floats) -> Responses:
        """For episodes of star formation: the mass that each forms in each age bin, (ages, episodes)."""
        return Responses(self._stellar_prior, self._rough, episodes)


class Responses:
    """The light of some episodes of star formation, in any setting. A history's own is a sum over them."""

    def __init__(self, prior: StellarPrior, table: Blocks, episodes: Floats) -> None:
        self._prior, self._table, self._episodes = prior, table, episodes.astype(np.float32).T
        # Tabulated metallicities beyond the prior's range have no share.
        extremes = prior.populations.shares(np.array([prior.metallicity.low, prior.metallicity.high]))
        used = np.flatnonzero(extremes.any(axis=0))
        self._metallicities = slice(used[0], used[-1] + 1)
        self._by_age = table.light[:, self._metallicities].reshape(-1, len(episodes)).T
        self._by_episode = self._episodes @ self._by_age

    def __call__(self, variates: Floats) -> Floats:
        """In the settings at these points, of shape (bands + 2, episodes, points).

        After the bands come the luminosity that all dust absorbs, and that which the diffuse medium absorbs.
        """
        setting, ends = self._prior.setting(variates), self._table.ends
        shares, in_clouds, diffuse, clouds = (
            np.ascontiguousarray(array.T, np.float32)
            for array in (
                setting.shares[:, self._metallicities],
                setting.in_clouds,
                *setting.transmission(self._table.wavelength),
            )
        )
        *bands, absorbing = (slice(*pair) for pair in pairwise(ends.tolist()))

        def add_up(table: Floats, blocks: slice, factor: Floats, out: Floats) -> None:
            columns = table[:, blocks.start * len(shares) : blocks.stop * len(shares)]
            np.matmul(columns, (factor[:, None] * shares).reshape(-1, len(variates)), out)

        # First as if there were no birth clouds, and then what they change for the youngest ages.
        light = np.empty((len(ends), len(self._episodes), len(variates)), np.float32)
        change = np.empty((len(ends), len(in_clouds), len(variates)), np.float32)
        young, held_back = self._by_age[: len(in_clouds)], clouds - 1
        lost, absorbed = diffuse * held_back, 1 - diffuse[absorbing]
        for row, band in enumerate(bands):
            add_up(self._by_episode, band, diffuse[band], light[row])
            add_up(young, band, lost[band], change[row])
        add_up(self._by_episode, absorbing, absorbed, light[-2])
        light[-1] = light[-2]
        add_up(young, absorbing, -lost[absorbing], change[-2])
        add_up(young, absorbing, absorbed * held_back[absorbing], change[-1])
        change *= in_clouds
        light += self._episodes[:, : len(in_clouds)] @ change
        return light
