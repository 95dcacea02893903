"""Drawing new galaxies from a library's priors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.loaders import PathLike, load_filters, load_library
from csed.models.built import BuiltLibrary
from csed.models.conventions import Conventions
from csed.models.histories import GYR
from csed.models.library import Emission, Library
from csed.models.parameters import Parameter
from csed.models.priors import uniform_variates
from csed.models.projection import project
from csed.photometry.bands import Filter
from csed.photometry.catalog import MAX_REDSHIFT, Catalog
from csed.photometry.rules import TABLE, Reading, Rules
from csed.posterior.times import Times

LOG_MASS_RANGE = (9.0, 11.5)
MAX_MOCKS = 1_000_000
CHUNK = 500  # galaxies whose spectra are in memory together
CANDIDATES = 4000  # pairs tried at once
MAX_FRUITLESS_ROUNDS = 50
STREAM = 2  # a library's members and its other draws use 0 and 1


@dataclass(frozen=True, eq=False)
class Mocks:
    """Simulated galaxies, with one row of each array for each.

    Attributes
    ----------
    catalog
        Their noisy photometry, ready to fit.
    true_flux
        In Jy, without noise.
    parameters, truth
        What a fit reports, and the true values by name. As in a fit, sSFR is at least 1e-13 per year.
    lookback, sfh
        The default look-back times in years, and the true SFR in Msun/yr averaged over the step around each.
        It is NaN before a galaxy's first stars.
    """

    catalog: Catalog
    true_flux: Floats
    parameters: tuple[Parameter, ...]
    truth: Mapping[str, Floats]
    lookback: Floats
    sfh: Floats


def draw_mocks(
    n: int,
    filters: PathLike | Iterable[str | Filter],
    redshift: ArrayLike,
    noise: ArrayLike,
    *,
    seed: int = 0,
    library: PathLike | Library | None = None,
    cosmology: Any = None,
    error_floor: float = TABLE.error_floor,
) -> Mocks:
    """Simulate galaxies from a library's priors. None of them is a member of it.

    Every energy-balanced pair of a stellar and a dust model is equally likely, as in a fit. log10 of the
    stellar mass is uniform from 9 to 11.5.

    Parameters
    ----------
    n
        How many.
    filters, library, cosmology, error_floor
        As for `csed.Fitter`. The library must be built in, or built from a recipe.
    redshift
        One for all, or one for each.
    noise
        The Gaussian error as a fraction of the true flux: one for all bands, or one for each.
    seed
        The same seed gives the same galaxies.
    """
    source = _Source.open(n, library, cosmology, seed)
    bands = load_filters(filters)
    redshifts, fractions = (
        _one_each("redshift", redshift, n, "galaxy"),
        _one_each("noise", noise, len(bands), "band"),
    )
    if not np.all((redshifts > 0) & (redshifts <= MAX_REDSHIFT)):
        raise InputError(f"a mock's redshift must be above 0 and at most {MAX_REDSHIFT:g}")
    if not np.all((fractions > 0) & (fractions <= 1)):
        raise InputError("noise is a fraction of the flux, above 0 and at most 1, such as 0.1")
    galaxies = source.galaxies(bands, redshifts, np.full(n, np.nan))
    mass = 10 ** source.random.uniform(*LOG_MASS_RANGE, n)
    error = fractions * mass[:, None] * galaxies.flux
    return galaxies.observed(
        mass, error, source.random.normal(0, error), replace(TABLE, error_floor=error_floor)
    )


def draw_mocks_like(
    catalog: Catalog,
    n: int | None = None,
    *,
    seed: int = 0,
    library: PathLike | Library | None = None,
    cosmology: Any = None,
) -> Mocks:
    """Simulate galaxies with the bands, gaps, redshifts, distances and errors of real ones.

    Each mock copies one row that can be fitted, and is given the mass that makes it as bright as that galaxy
    in the median of its detected bands. By default there is one for each row, in order; for another number
    `n`, the rows are shuffled and used in turn. The rest is as in `draw_mocks`.
    """
    rows = catalog.fittable_rows()
    if not len(rows):
        raise InputError("the catalogue has no galaxy that can be fitted")
    source = _Source.open(len(rows) if n is None else n, library, cosmology, seed)
    real = catalog.take(rows if n in (None, len(rows)) else np.resize(source.random.permutation(rows), n))
    galaxies = source.galaxies(real.filters, real.redshift, real.distance)

    significance = np.where(~real.upper_limit & (galaxies.flux > 0), real.flux / real.error, np.nan)
    bright = significance >= np.minimum(3, np.fmax.reduce(significance, axis=1, keepdims=True))
    mass = np.nanmedian(np.where(bright, real.flux, np.nan) / np.where(bright, galaxies.flux, 1), axis=1)
    error = np.where(real.readings == Reading.MEASURED, real.given_error, real.error)
    # The fit raises errors to the floor, so the noise has to be as large.
    rules = replace(TABLE, error_floor=real.rules.error_floor, band_floors=real.rules.band_floors)
    floor = rules.floors(band.name for band in real.filters)
    scatter = np.maximum(error, floor * mass[:, None] * galaxies.flux)
    return galaxies.observed(mass, error, source.random.normal(size=error.shape) * scatter, rules)


def _one_each(name: str, value: ArrayLike, count: int, each: str) -> Floats:
    if np.size(value) not in (1, count):
        raise InputError(f"give one {name} for all, or one for each {each}: {count}, not {np.size(value)}")
    return np.broadcast_to(np.ravel(value).astype(float), count)


@dataclass(frozen=True, eq=False)
class _Galaxies:
    """Galaxies of one solar mass, from whose fluxes their masses and errors have yet to be chosen."""

    filters: tuple[Filter, ...]
    redshift: Floats
    distance: Floats
    flux: Floats
    parameters: tuple[Parameter, ...]
    values: Mapping[str, Floats]
    lookback: Floats
    sfh: Floats

    def observed(self, mass: Floats, error: Floats, noise: Floats, rules: Rules) -> Mocks:
        flux = self.flux * mass[:, None]
        ids = [f"mock{row:0{len(str(len(mass) - 1))}}" for row in range(len(mass))]
        catalog = Catalog.from_measurements(
            ids, self.redshift, flux + noise, error, self.filters, rules, self.distance
        )
        truth = {p.name: self.values[p.name] + p.scaled * np.log10(mass) for p in self.parameters}
        return Mocks(catalog, flux, self.parameters, truth, self.lookback, self.sfh * mass[:, None])


@dataclass(frozen=True, eq=False)
class _Source:
    """A library's priors, and a stream of random numbers."""

    library: BuiltLibrary
    conventions: Conventions
    random: np.random.Generator

    @classmethod
    def open(cls, n: int, library: PathLike | Library | None, cosmology: Any, seed: int) -> _Source:
        if not 1 <= n <= MAX_MOCKS:
            raise InputError(f"the number of mocks must be from 1 to {MAX_MOCKS:,}, not {n:,}")
        if seed < 0:
            raise InputError(f"a seed is a whole number from 0, not {seed}")
        opened = load_library(library)
        if not isinstance(opened, BuiltLibrary):
            raise InputError(
                "MAGPHYS's files hold models but not their priors, so mocks need a built-in or built library"
            )
        return cls(
            opened, opened.conventions.with_cosmology(cosmology), np.random.default_rng([seed, STREAM])
        )

    def galaxies(self, filters: tuple[Filter, ...], redshift: Floats, distance: Floats) -> _Galaxies:
        cosmology, parameters, n = self.conventions.cosmology, self.library.parameters, len(redshift)
        lookback = Times.logarithmic(cosmology.age(0.0)).lookback
        flux, sfh = np.zeros((n, len(filters))), np.full((n, len(lookback)), np.nan)
        values = {parameter.name: np.empty(n) for parameter in parameters}
        for rows in np.split(np.argsort(redshift, kind="stable"), range(CHUNK, n, CHUNK)):
            redshifts = np.maximum(redshift[rows], 0)
            models = self._pairs(np.array([cosmology.age(z) for z in redshifts]))
            for parameter in parameters:
                values[parameter.name][rows] = _values(models, parameter)
            for z in np.unique(redshifts).tolist():
                index = np.flatnonzero(redshifts == z)
                here = rows[index]
                far = np.where(np.isnan(distance[here]), cosmology.distance(z), distance[here])
                flux[here] = (
                    self._luminosities(models, index, filters, z)
                    / (self.conventions.jansky * far**2)[:, None]
                )
                times = Times.logarithmic(cosmology.age(z))
                rates = times.mean_rates(models.histories, index, models.stars.values["age"][index])
                sfh[here, : rates.shape[1]] = rates
        return _Galaxies(filters, redshift, distance, flux, parameters, values, lookback, sfh)

    def _pairs(self, max_age: Floats) -> Emission:
        """A stellar model and its dust model for each age of the universe.

        Drawing the two independently, and again until they balance, makes every balanced pair equally likely.
        """
        priors = self.library.stellar_prior, self.library.dust_prior
        chosen = [np.empty((len(max_age), prior.dimensions), np.float32) for prior in priors]
        waiting, fruitless = np.arange(len(max_age)), 0
        while len(waiting):
            rows = np.resize(waiting, CANDIDATES)
            points = [
                uniform_variates([*self.random.integers(2**32, size=4)], CANDIDATES, p.dimensions)
                for p in priors
            ]
            young = priors[0].star_formation(points[0]).age[:, 0] * GYR <= max_age[rows]
            rows, points = rows[young], [each[young] for each in points]
            allowed = np.flatnonzero(self._allowed(*points)) if len(rows) else rows
            found, first = np.unique(rows[allowed], return_index=True)
            for kept, each in zip(chosen, points, strict=True):
                kept[found] = each[allowed[first]]
            waiting, fruitless = np.setdiff1d(waiting, found), 0 if len(found) else fruitless + 1
            if fruitless == MAX_FRUITLESS_ROUNDS:
                age = max_age[waiting].max() / GYR
                raise InputError(
                    f"the library gives no energy-balanced galaxy younger than the universe, {age:.2f} Gyr"
                )
        return self.library.models_at(*chosen)

    def _allowed(self, star_points: Floats, dust_points: Floats) -> Bools:
        values = {
            **self.library.stellar_prior(star_points).values(),
            **self.library.dust_prior(dust_points)[0],
        }
        allowed = np.abs(values["fmu_sfh"] - values["fmu_ir"]) <= self.conventions.window
        for name, ceiling in self.conventions.ceilings.items():
            allowed &= values[name] < ceiling
        return allowed

    def _luminosities(self, models: Emission, index: Ints, filters: tuple[Filter, ...], z: float) -> Floats:
        return project(models, filters, self.conventions, z).of_pairs(index, index).T


def _values(models: Emission, parameter: Parameter) -> Floats:
    """A parameter of each stellar model with the dust model in the same position, for one solar mass."""
    stars, name = models.stars.values, parameter.name
    if name in models.dust.values:
        return models.dust.values[name] + parameter.scaled * stars["log_ldust"]
    return np.zeros(len(models.stars)) if name == "log_mstar" else np.maximum(stars[name], parameter.floor)
