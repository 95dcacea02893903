"""Galaxies drawn from a model's priors, with the physics that a fit uses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError, NoFitError
from csed.io.loaders import PathLike, load_library
from csed.models.histories import GYR
from csed.models.library import Library
from csed.models.mass_function import LOG_MASSES
from csed.models.parameters import LOG_SSFR_FLOOR, Parameter
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.models.view import View, model_under, view
from csed.photometry.bands import Filter
from csed.posterior.ensemble import Ensemble
from csed.posterior.times import Times

LOG_MASS_RANGE = (9.0, 11.5)
CHUNK = 256  # galaxies that are drawn together
CANDIDATES = 128  # tried at once, at least
MAX_FRUITLESS_ROUNDS = 1000
# For a galaxy of a given brightness: among how many candidates the mass function chooses, and how often each
# one's priors are moved to its mass. The mass depends on them so weakly that it settles at once.
RIVALS, TIE_ROUNDS = 64, 3
STREAM = 2  # apart from those of a library's members

# The masses that some rows must have, given their fluxes for one solar mass.
type MassRule = Callable[[Ints, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Galaxies:
    """Galaxies without noise. `variance` is that of the model's own error; the rest is as in `Mocks`."""

    filters: tuple[Filter, ...]
    redshift: Floats
    distance: Floats
    flux: Floats
    variance: Floats
    parameters: tuple[Parameter, ...]
    values: Mapping[str, Floats]
    lookback: Floats
    sfh: Floats


@dataclass(frozen=True, eq=False)
class Population:
    """A model's priors, and a stream of random numbers."""

    model: SEDModel
    random: np.random.Generator

    @classmethod
    def open(cls, library: PathLike | Library | None, cosmology: Any, seed: int) -> Population:
        """That of a library, which must have priors."""
        if seed < 0:
            raise InputError(f"a seed is a whole number from 0, not {seed}")
        opened = load_library(library)
        if opened.model is None:
            raise InputError(
                "MAGPHYS's files hold models but not their priors, so mocks need a built-in or built library"
            )
        model = model_under(opened, opened.conventions.with_cosmology(cosmology))
        return cls(model, np.random.default_rng([seed, STREAM]))

    def draw(
        self,
        filters: tuple[Filter, ...],
        redshift: Floats,
        distance: Floats,
        mass_rule: MassRule | None = None,
    ) -> Galaxies:
        """A galaxy at each redshift, and at each distance in Mpc that is not NaN."""
        model, rules, n, count = self.model, self.model.conventions, len(redshift), len(filters)
        if any(band.is_luminosity for band in filters):
            raise InputError("mocks have no X-ray luminosities: leave lx out of their bands")
        lookback = Times.logarithmic(rules.cosmology.age(0.0)).lookback
        (flux, variance), sfh = np.zeros((2, n, count)), np.full((n, len(lookback)), np.nan)
        values = {parameter.name: np.empty(n) for parameter in model.parameters}
        for z, rows in _chunks(np.maximum(redshift, 0)):
            seen = self._view(filters, z)
            far = np.where(np.isnan(distance[rows]), rules.cosmology.distance(z), distance[rows])
            units = seen.bands.units[:count] / (rules.jansky * far[:, None] ** 2)
            points, log_mass = self._allowed(seen, rows, units, mass_rule)
            light, mass = seen.light(points), 10**log_mass
            flux[rows] = light.flux[:, :count] * (scale := units * mass[:, None])
            variance[rows] = light.variance[:, :count] * scale**2
            for name, value in light.values(model, log_mass).items():
                values[name][rows] = value
            unit = seen.galaxies(points).unit[:, : model.stars.dimensions]
            rates = Ensemble.sampled(model.stars, unit, mass).rates(
                Times.logarithmic(seen.universe_ages[0]), True
            )
            sfh[rows, : len(rates)] = rates.T
        values["log_ssfr"] = np.maximum(values["log_ssfr"], LOG_SSFR_FLOOR)
        return Galaxies(filters, redshift, distance, flux, variance, model.parameters, values, lookback, sfh)

    def _view(self, filters: tuple[Filter, ...], redshift: float) -> View:
        try:
            return view(self.model, filters, Redshifts(redshift))
        except NoFitError as reason:
            raise InputError(f"no mock can be made at redshift {redshift:g}: {reason}") from None

    def _allowed(
        self, seen: View, rows: Ints, units: Floats, mass_rule: MassRule | None
    ) -> tuple[Floats, Floats]:
        """A point and a log10 mass for each row.

        Drawing again until a galaxy is possible makes every energy-balanced pair equally likely.
        """
        chosen, masses = np.empty((len(rows), seen.size), np.float32), np.empty(len(rows))
        waiting, fruitless = np.arange(len(rows)), 0
        while len(waiting):
            places = waiting.repeat(tries := max(CANDIDATES // len(waiting), RIVALS if mass_rule else 1))
            points, log_mass, log_weight = (
                self._matched(seen, rows[places], units[places], mass_rule)
                if mass_rule
                else self._free(seen, len(places))
            )
            # The largest of these falls on each candidate in proportion to its weight.
            keys = (log_weight + self.random.gumbel(size=len(places))).reshape(-1, tries)
            best, found = keys.argmax(axis=1) + tries * np.arange(len(keys)), np.isfinite(keys).any(axis=1)
            chosen[waiting], masses[waiting] = points[best], log_mass[best]
            waiting, fruitless = waiting[~found], 0 if found.any() else fruitless + 1
            if fruitless == MAX_FRUITLESS_ROUNDS:
                raise InputError(
                    "the library gives no energy-balanced galaxy that shines in these bands and is "
                    f"younger than the universe, {seen.universe_ages[0] / GYR:.2f} Gyr"
                )
        return chosen, masses

    def _free(self, seen: View, count: int) -> tuple[Floats, Floats, Floats]:
        """Candidates' points, log10 masses and ln weights, with masses from `LOG_MASS_RANGE`."""
        grid = np.linspace(*LOG_MASS_RANGE, 251)
        density = np.exp(_log_prior(seen, grid)) if self.model.mass_function.cutoff else np.ones(len(grid))
        below = np.cumulative_sum(density[1:] + density[:-1], include_initial=True)
        log_mass = np.interp(self.random.uniform(0, below[-1], count), below, grid)
        points = self._tied(self.random.normal(size=(count, seen.size)), log_mass)
        return points, log_mass, np.where(_possible(seen.light(points).conditions), 0, -np.inf)

    def _matched(
        self, seen: View, rows: Ints, units: Floats, mass_rule: MassRule
    ) -> tuple[Floats, Floats, Floats]:
        """As `_free`, but the masses follow from the fluxes, and the prior on mass weighs them."""
        variates, log_mass = (
            self.random.normal(size=(len(rows), seen.size)),
            np.full(len(rows), np.mean(LOG_MASS_RANGE)),
        )
        for _ in range(TIE_ROUNDS if self.model.ties.any() else 1):
            light = seen.light(points := self._tied(variates, log_mass))
            mass = mass_rule(rows, light.flux[:, : units.shape[1]] * units)
            log_mass = np.log10(np.where(mass > 0, mass, 1))
        possible = _possible(light.conditions) & (mass > 0)
        return points, log_mass, np.where(possible, _log_prior(seen, log_mass), -np.inf)

    def _tied(self, variates: Floats, log_mass: Floats) -> Floats:
        points = variates.astype(np.float32)
        points[:, : len(self.model.variates)] += self.model.means(log_mass)
        return points


def _log_prior(seen: View, log_mass: Floats) -> Floats:
    function = seen.model.mass_function
    return np.interp(log_mass - function.shift(seen.redshifts.low), LOG_MASSES, np.log(function.density))


def _possible(conditions: Floats) -> Bools:
    # The compiled sampler rules a point out by a huge finite number.
    return np.exp(conditions[:, 1]) > 0


def _chunks(redshift: Floats) -> Iterator[tuple[float, Ints]]:
    """Each redshift with its rows, a few at a time."""
    order = np.argsort(redshift, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(redshift[order])) + 1):
        for start in range(0, len(rows), CHUNK):
            yield float(redshift[rows[0]]), rows[start : start + CHUNK]
