"""Mock catalogues: new galaxies from a library's priors, observed with noise."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.inference.likelihood import whole_error
from csed.io.loaders import PathLike, load_filters
from csed.mocks.population import Galaxies, Population
from csed.models.library import Library
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter
from csed.photometry.catalog import MAX_REDSHIFT, Catalog
from csed.photometry.rules import TABLE, Reading, Rules
from csed.posterior.posterior import DETECTION_SIGMA

MAX_MOCKS = 1_000_000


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
        What a fit reports, and the true values by name. As in a fit, sSFR is at least 1e-13 per year,
        but the SFR has no floor. ``log_lagn`` is NaN for a galaxy without a nucleus.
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
    model_error: bool = False,
) -> Mocks:
    """Simulate galaxies from a library's priors. None of them is a member of it.

    Every energy-balanced pair of a stellar and a dust model is equally likely, as in a fit. log10 of the
    stellar mass lies from 9 to 11.5. It follows the library's mass function there, or else is uniform.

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
    model_error
        Scatter the fluxes as a fit assumes that they are: by the library's own distribution of errors, at the
        scale of the floored error and the model's together. The catalogue's errors stay those of `noise`.
    """
    _check_count(n)
    population = Population.open(library, cosmology, seed)
    bands = load_filters(filters)
    redshifts, fractions = (
        _one_each("redshift", redshift, n, "galaxy"),
        _one_each("noise", noise, len(bands), "band"),
    )
    if not np.all((redshifts > 0) & (redshifts <= MAX_REDSHIFT)):
        raise InputError(f"a mock's redshift must be above 0 and at most {MAX_REDSHIFT:g}")
    if not np.all((fractions > 0) & (fractions <= 1)):
        raise InputError("noise is a fraction of the flux, above 0 and at most 1, such as 0.1")
    galaxies = population.draw(bands, redshifts, np.full(n, np.nan))
    error, rules = fractions * galaxies.flux, replace(TABLE, error_floor=error_floor)
    if model_error:
        return _observed(galaxies, error, _assumed_noise(population, galaxies, error, rules), rules)
    return _observed(galaxies, error, population.random.normal(0, error), rules)


def draw_mocks_like(
    catalog: Catalog,
    n: int | None = None,
    *,
    seed: int = 0,
    library: PathLike | Library | None = None,
    cosmology: Any = None,
    model_error: bool = False,
) -> Mocks:
    """Simulate galaxies with the bands, gaps, redshifts, distances and errors of real ones.

    Each mock copies one row that can be fitted, and is given the mass that makes it as bright as that galaxy
    in the median of its detected bands. By default there is one for each row, in order; for another number
    `n`, the rows are shuffled and used in turn. The rest is as in `draw_mocks`.
    """
    rows = catalog.fittable_rows()
    if not len(rows):
        raise InputError("the catalogue has no galaxy that can be fitted")
    _check_count(n := len(rows) if n is None else n)
    population = Population.open(library, cosmology, seed)
    real = catalog.take(rows if n == len(rows) else np.resize(population.random.permutation(rows), n))

    def matching_mass(rows: Ints, flux: Floats) -> Floats:
        significance = np.where(
            ~real.upper_limit[rows] & (flux > 0), real.flux[rows] / real.error[rows], np.nan
        )
        bright = significance >= np.minimum(
            DETECTION_SIGMA, np.fmax.reduce(significance, axis=1, keepdims=True)
        )
        return np.ma.median(
            np.ma.array(real.flux[rows] / np.where(bright, flux, 1), mask=~bright), axis=1
        ).filled(0)

    galaxies = population.draw(real.filters, real.redshift, real.distance, matching_mass)
    error = np.where(real.readings == Reading.MEASURED, real.given_error, real.error)
    rules = replace(TABLE, error_floor=real.rules.error_floor, band_floors=real.rules.band_floors)
    if model_error:
        return _observed(galaxies, error, _assumed_noise(population, galaxies, error, rules), rules)
    # The fit raises errors to the floor, so the noise has to be as large.
    scatter = np.maximum(error, _floor(galaxies, rules))
    return _observed(galaxies, error, population.random.normal(size=error.shape) * scatter, rules)


def _check_count(n: int) -> None:
    if not 1 <= n <= MAX_MOCKS:
        raise InputError(f"the number of mocks must be from 1 to {MAX_MOCKS:,}, not {n:,}")


def _one_each(name: str, value: ArrayLike, count: int, each: str) -> Floats:
    if np.size(value) not in (1, count):
        raise InputError(f"give one {name} for all, or one for each {each}: {count}, not {np.size(value)}")
    return np.broadcast_to(np.ravel(value).astype(float), count)


def _floor(galaxies: Galaxies, rules: Rules) -> Floats:
    return rules.floors(band.name for band in galaxies.filters) * galaxies.flux


def _assumed_noise(population: Population, galaxies: Galaxies, error: Floats, rules: Rules) -> Floats:
    floor = _floor(galaxies, rules)
    scale = whole_error(np.maximum(error, floor), floor, galaxies.variance)
    return scale * population.model.noise.variates(population.random, scale.shape)


def _observed(galaxies: Galaxies, error: Floats, noise: Floats, rules: Rules) -> Mocks:
    ids = [f"mock{row:0{len(str(len(error) - 1))}}" for row in range(len(error))]
    catalog = Catalog.from_measurements(
        ids, galaxies.redshift, galaxies.flux + noise, error, galaxies.filters, rules, galaxies.distance
    )
    return Mocks(
        catalog, galaxies.flux, galaxies.parameters, galaxies.values, galaxies.lookback, galaxies.sfh
    )
