"""Pairs of models drawn in proportion to their probability in a plain sum."""

import math
from collections.abc import Iterator

import numpy as np
lazy from scipy import special

from csed.arrays import Bools, Floats, Ints
from csed.inference.pairs import Pairs, PairSums, ScaledPhotometry
from csed.models.library import BandFluxes

MAX_STEPS, TOLERANCE = 100, 1e-9  # of Newton's method; the second is in chi-squared
FIRST_TRIED = 32  # partners, the best of which rules out most of the others


def draw_pairs(
    pairs: Pairs,
    fluxes: BandFluxes,
    data: ScaledPhotometry,
    sums: PairSums,
    count: int,
    random: np.random.Generator,
) -> tuple[Ints, Ints, Floats]:
    """The positions of the stellar and dust models of `count` pairs, in random order, and their best scales.

    A stellar model is drawn by its probability over all its partners, and then a partner by its likelihood.
    """
    running = sums.star_probability.cumsum()
    drawn = sums.stars[running.searchsorted((np.arange(count) + random.random()) / count * running[-1])]
    comparison, (stars, repeats) = _Comparison(fluxes, data), np.unique_counts(drawn)
    found = [
        (star, *partner)
        for star, times in zip(stars.tolist(), repeats.tolist(), strict=True)
        for partner in comparison.draw(star, pairs.partners(star), times, random)
    ]
    star, dust, scale = (np.array(column) for column in zip(*found, strict=True))
    order = random.permutation(count)
    return star[order], dust[order], scale[order]


class _Comparison:
    """The data and the models in units of the errors, with the measurements apart from the limits."""

    def __init__(self, fluxes: BandFluxes, data: ScaledPhotometry) -> None:
        self._fluxes, self._error = fluxes, data.error
        self._measured, self._limited = (
            np.isfinite(data.flux) & (data.is_limit == kind) for kind in (False, True)
        )
        self._signal, self._limits = self._split(np.ones(len(data.flux), bool), data.flux)
        self._dust, self._dust_in_limits = self._split(fluxes.sees_dust, fluxes.dust_flux)
        self._dust_along, self._dust_length2 = self._dust @ self._signal, np.vecdot(self._dust, self._dust)
        # Only the bands that see both couple a stellar model to its partners.
        self._mixed = (fluxes.sees_stars & fluxes.sees_dust)[self._measured]
        self._dust_in_mixed = np.ascontiguousarray(self._dust[:, self._mixed])

    def draw(
        self, star: int, partners: Ints, count: int, random: np.random.Generator
    ) -> Iterator[tuple[int, float]]:
        """Some of a stellar model's partners, each with its scale."""
        own, own_in_limits = self._split(self._fluxes.sees_stars, self._fluxes.star_flux[:, star])
        share = 10 ** float(self._fluxes.stars.values["log_ldust"][star])
        along = np.maximum(own @ self._signal + share * self._dust_along[partners], 0)
        overlap = self._dust_in_mixed.take(partners, axis=0) @ own[self._mixed]
        length2 = own @ own + share * (2 * overlap + share * self._dust_length2[partners]) + 1e-300
        scale = along / length2
        chi2 = self._signal @ self._signal - along * scale

        def with_limits(places: Ints) -> tuple[Floats, Floats]:
            flux = own_in_limits + share * self._dust_in_limits[partners[places]]
            return _limited(scale[places], length2[places], flux, self._limits)

        for _ in range(count):
            # The least of these falls on each partner in proportion to exp(-chi2 / 2).
            keys = chi2 + 2 * np.log(random.standard_exponential(len(partners)))
            if not len(self._limits):
                yield partners[best := keys.argmin()], scale[best]
                continue
            # Limits only add to chi-squared, so most partners are out before their limits are looked at.
            first = keys.argpartition(min(FIRST_TRIED, len(keys) - 1))[:FIRST_TRIED]
            rivals = np.flatnonzero(keys <= (keys[first] + with_limits(first)[0]).min())
            added, scales = with_limits(rivals)
            yield partners[rivals[best := (keys[rivals] + added).argmin()]], scales[best]

    def _split(self, sees: Bools, flux: Floats) -> tuple[Floats, Floats]:
        """From a row for each band that `sees` the fluxes, to columns of measurements and of limits."""
        whole = np.zeros((*flux.shape[1:], len(sees)))
        whole[..., sees] = flux.T
        measured, limited = (whole[..., kind] / self._error[kind] for kind in (self._measured, self._limited))
        return measured, limited


def _limited(free_scale: Floats, length2: Floats, flux: Floats, limits: Floats) -> tuple[Floats, Floats]:
    """What limits add to the least chi-squared of some models, and the scales that then fit best."""
    scale = free_scale
    for _ in range(MAX_STEPS):
        excess = scale[:, None] * flux - limits
        hazard = math.sqrt(2 / math.pi) / special.erfcx(excess / math.sqrt(2))
        slope = length2 * (scale - free_scale) + np.vecdot(hazard, flux)
        curve = length2 + np.vecdot(flux**2, np.where(excess > 1e4, 1, hazard * (hazard - excess)))
        step = np.minimum(slope / curve, scale)
        scale = scale - step
        if (step * slope).max() <= TOLERANCE:
            break
    terms = special.log_ndtr(limits - scale[:, None] * flux)
    return length2 * (scale - free_scale) ** 2 - 2 * terms.sum(axis=1), scale
