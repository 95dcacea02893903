"""From spectra to band fluxes, at one redshift or at any."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import ClassVar

import numpy as np

from csed.arrays import Bools, Floats
from csed.compiled import core
from csed.errors import NoFitError
from csed.models.conventions import Conventions
from csed.models.coverage import Coverage
from csed.models.library import BandFluxes, Emission, Projector, Spectra
from csed.photometry.bands import Filter, band_weights
from csed.threads import shared_cache

LATTICE_STEP = 0.002  # in ln(1 + z)
LINES_STEP = 0.0005  # the same for spectra with nebular lines, which cross a band's edges abruptly
STEPS_ACROSS_BAND = 48
JANSKY_IN_CGS = 1e-23  # a line's flux in erg/s/cm2 takes the place of a flux density in Jy

_Source = Callable[[Bools, float], Floats]  # the fluxes of all models in some bands at a redshift


@dataclass(frozen=True, eq=False)
class DenseSpectra:
    """Spectra in a C-contiguous float32 array of shape (wavelengths, models), which may be memory-mapped."""

    wavelength: Floats
    luminosity: Floats
    batch: ClassVar[int] = 1

    def spectrum(self, index: int, redshift: float = 0.0) -> Floats:
        """One model's spectrum."""
        return np.array(self.luminosity[:, index], float)

    def project(self, weights: Floats, redshifts: Floats, threads: int) -> Floats:
        """See `Spectra.project`."""
        rows = np.ascontiguousarray(weights.reshape(-1, weights.shape[-1]), np.float32)
        flux = core.weighted_sums(rows, self.luminosity, threads)
        return flux.reshape(*weights.shape[:2], self.luminosity.shape[1])


@dataclass(frozen=True, eq=False)
class Integrator:
    """Integrates one kind of spectra through filters."""

    spectra: Spectra
    is_dust: bool
    filters: Sequence[Filter]
    conventions: Conventions
    threads: int

    def sees(self, redshift: float) -> Bools:
        """Which of the filters see these spectra."""
        return self.conventions.band_classes(self.filters, redshift)[self.is_dust]

    def weights(self, bands: Bools, redshift: float) -> Floats:
        """What multiplies a spectrum to give its flux in each of `bands`, of shape (bands, wavelengths)."""
        grid, rules = self.spectra.wavelength, self.conventions
        weights = np.zeros((np.count_nonzero(bands), len(grid)))
        for row, band in zip(weights, compress(self.filters, bands), strict=True):
            if not band.line:
                row[:] = band_weights(
                    band, grid, redshift, dust=self.is_dust, redshifted_samples=rules.redshifted_samples
                )
        return weights * rules.igm(grid, redshift) if rules.igm and not self.is_dust else weights

    def fluxes(self, bands: Bools, redshifts: Floats) -> Floats:
        """Of shape (redshifts, bands, models)."""
        weights = np.array([self.weights(bands, redshift) for redshift in redshifts])
        return self.spectra.project(weights, redshifts, self.threads)


def integrators(
    emission: Emission, filters: Sequence[Filter], conventions: Conventions, threads: int
) -> tuple[Integrator, Integrator]:
    """Those for starlight and for dust emission."""
    return (
        Integrator(emission.starlight, False, filters, conventions, threads),
        Integrator(emission.dust_emission, True, filters, conventions, threads),
    )


def fill_lines(star_flux: Floats, bands: Iterable[Filter], values: Mapping[str, Floats]) -> Floats:
    """Put the models' line luminosities in the rows of `star_flux` whose band is an emission line."""
    for row, band in zip(star_flux, bands, strict=True):
        if band.line:
            row[:] = values[f"l_{band.line}"] * JANSKY_IN_CGS
    return star_flux


def checked_projector(
    emission: Emission, filters: Sequence[Filter], conventions: Conventions, stars: _Source, dust: _Source
) -> Projector:
    """Joins sources of stellar and of dust fluxes, and refuses bands that the models do not cover."""
    lines = [name.removeprefix("l_") for name in emission.stars.values if name.startswith("l_")]
    coverage = Coverage(
        filters, emission.starlight.wavelength[0], emission.dust_emission.wavelength[-1], lines
    )

    def at(redshift: float) -> BandFluxes:
        if reason := coverage.fault(redshift):
            raise NoFitError(reason)
        sees_stars, sees_dust = conventions.band_classes(filters, redshift)
        return BandFluxes(
            emission.stars,
            emission.dust,
            sees_stars,
            sees_dust,
            fill_lines(stars(sees_stars, redshift), compress(filters, sees_stars), emission.stars.values),
            dust(sees_dust, redshift),
            conventions.cosmology.age(redshift),
        )

    return at


def project(
    emission: Emission,
    filters: Sequence[Filter],
    conventions: Conventions,
    redshift: float,
    threads: int = 1,
    *,
    rest_frame: bool = False,
) -> BandFluxes:
    """Band fluxes by direct integration at one redshift.

    With `rest_frame` the filters move with the galaxy, and no intergalactic medium lies in between.
    """

    def direct(each: Integrator) -> _Source:
        return lambda bands, shift: each.spectra.project(
            each.weights(bands, shift)[None], np.array([redshift]), threads
        )[0]

    rules = replace(conventions, igm=None) if rest_frame else conventions
    stars, dust = map(direct, integrators(emission, filters, rules, threads))
    return checked_projector(emission, filters, rules, stars, dust)(0.0 if rest_frame else redshift)


class _Lattice:
    """Interpolates between fixed redshifts, so that a result does not depend on what else is fitted."""

    def __init__(self, integrator: Integrator, step: float) -> None:
        self.integrator, self.step, self.batch = integrator, step, integrator.spectra.batch
        # A catalogue is fitted in order of redshift, so only the latest nodes are wanted again.
        self.nodes = shared_cache(self._integrate, 2 if self.batch > 1 else 8)

    def _integrate(self, batch: int) -> tuple[Bools, Floats]:
        # A galaxy uses nodes on both sides of it, so take every band that is wanted one step further out.
        redshifts = np.expm1(self.step * np.arange(batch * self.batch - 1, (batch + 1) * self.batch + 1))
        bands = self.integrator.sees(redshifts[0]) | self.integrator.sees(redshifts[-1])
        return bands, self.integrator.fluxes(bands, redshifts[1:-1])

    def _node(self, node: int, wanted: Bools) -> Floats:
        bands, fluxes = self.nodes(node // self.batch)
        rows = fluxes[node % self.batch]
        return rows if np.array_equal(bands, wanted) else rows[wanted[bands]]

    def at(self, wanted: Bools, redshift: float) -> Floats:
        share, node = math.modf(math.log1p(redshift) / self.step)
        below = self._node(int(node), wanted)
        return core.blend(below, self._node(int(node) + 1, wanted), share) if share else below


def _lattice_step(filters: Sequence[Filter], spectra: Spectra, step: float) -> float:
    """Halve the step until it resolves the narrowest band, or the spectra under it."""
    spacing = np.diff(np.log(spectra.wavelength.astype(float)))
    finest = np.percentile(spacing[spacing > 0], 10)
    widths = [
        np.trapezoid(f.response, np.log(f.wavelength)) / f.response.max() for f in filters if not f.line
    ]
    needed = max(min(widths, default=1), finest, LATTICE_STEP / 4) / STEPS_ACROSS_BAND
    return step / 2 ** max(0, math.ceil(math.log2(step / needed)))


def lattice_projector(
    emission: Emission, filters: Sequence[Filter], conventions: Conventions, threads: int, lines: bool = False
) -> Projector:
    """Band fluxes at any redshift. Integrating a library costs more than a fit, so nodes are shared."""
    starlight, dust_emission = integrators(emission, filters, conventions, threads)
    stars = _Lattice(
        starlight, _lattice_step(filters, emission.starlight, LINES_STEP if lines else LATTICE_STEP)
    )
    dust = _Lattice(dust_emission, _lattice_step(filters, emission.dust_emission, LATTICE_STEP))
    return lru_cache(1)(checked_projector(emission, filters, conventions, stars.at, dust.at))
