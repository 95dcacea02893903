"""The slow, obvious fit that the core is tested against, and made-up libraries to test it on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr

from csed.inference.pairs import Pairs, ScaledPhotometry
from csed.models.conventions import Conventions
from csed.models.library import BandFluxes, Models, reported

# As shares of the scale at which a pair is as bright as the data: the best scale below which noise or a limit
# has mostly cancelled it, and single precision's error in such a scale.
CANCELLED, ROUNDING_IN_SCALE = 0.25, 2e-5


@dataclass
class Problem:
    """Photometry in a library's own units."""

    fluxes: BandFluxes
    flux: np.ndarray
    error: np.ndarray
    is_limit: np.ndarray
    conventions: Conventions

    def solve(self, exact=False, threads=1):
        pairs = Pairs(self.fluxes.stars, self.fluxes.dust, self.conventions)
        return pairs.sum(self.fluxes, ScaledPhotometry(self.flux, self.error, self.is_limit), exact, threads)

    def model(self, star, dust):
        """Fluxes of shape (pairs, bands)."""
        fluxes = self.fluxes
        model = np.zeros((len(self.flux), len(star)))
        model[fluxes.sees_stars] = fluxes.star_flux[:, star]
        model[fluxes.sees_dust] += fluxes.dust_flux[:, dust] * 10 ** fluxes.stars.values["log_ldust"][star]
        return model.T

    def chi2(self, star, dust):
        """Chi2 and scale of each pair."""
        data, model = self.flux / self.error, self.model(star, dust) / self.error
        measured, limited = np.isfinite(data) & ~self.is_limit, np.isfinite(data) & self.is_limit
        y, m, limit, m_limit = data[measured], model[:, measured], data[limited], model[:, limited]
        length2 = (m**2).sum(1)
        scale = np.maximum(m @ y, 0) / np.where(length2 > 0, length2, 1)
        if limited.any():
            low, high = np.zeros_like(scale), scale
            for _ in range(50):
                scale = (low + high) / 2
                room = limit - scale[:, None] * m_limit
                hazard = np.sqrt(2 / np.pi) / erfcx(-room / np.sqrt(2))
                rising = scale * length2 - m @ y + (hazard * m_limit).sum(1) > 0
                low, high = np.where(rising, low, scale), np.where(rising, scale, high)
            scale = low
        chi2 = ((y - scale[:, None] * m) ** 2).sum(1)
        return chi2 - 2 * log_ndtr(limit - scale[:, None] * m_limit).sum(1), scale

    def matching_scale(self, star, dust):
        """The scale at which each pair is as bright as the data or their noise, or 0 if it is dark."""
        measured = np.isfinite(self.flux) & ~self.is_limit
        length = np.linalg.norm((self.model(star, dust) / self.error)[:, measured], axis=1)
        signal = max(np.linalg.norm((self.flux / self.error)[measured]), 1)
        return signal / np.where(length > 0, length, np.inf)


class PlainSum:
    """Every energy-balanced pair, in double precision."""

    def __init__(self, problem):
        self.conventions = conventions = problem.conventions
        self.stars, self.dust = stars, dust = problem.fluxes.stars, problem.fluxes.dust
        balanced = np.abs(stars.values["fmu_sfh"][:, None] - dust.values["fmu_ir"]) <= conventions.window
        balanced &= (stars.values["age"] <= problem.fluxes.max_age)[:, None]
        for name, ceiling in conventions.ceilings.items():
            below = stars.values[name][:, None] if name in stars.values else dust.values[name]
            balanced &= below < ceiling
        self.i, self.j = np.nonzero(balanced)
        self.chi2, self.scale = problem.chi2(self.i, self.j)
        matching = problem.matching_scale(self.i, self.j)
        self.scale_error = np.where(self.scale < CANCELLED * matching, ROUNDING_IN_SCALE * matching, 0)
        self.has_fit = bool((self.scale > 0).any())
        if self.has_fit:
            self.best = np.argmin(np.where(self.scale > 0, self.chi2, np.inf))
            weight = np.exp((self.chi2.min() - self.chi2) / 2)
            self.log_evidence = np.log(weight.mean()) - self.chi2.min() / 2
            self.probability = weight / weight.sum()

    def values(self, parameter, scale):
        name = parameter.name
        if name in self.dust.values:
            values = self.dust.values[name][self.j]
            if parameter.scaled:
                values = values + self.stars.values["log_ldust"][self.i]
        else:
            values = self.stars.values.get(name, np.zeros(len(self.stars)))[self.i]
        with np.errstate(divide="ignore"):
            return np.maximum(values, parameter.floor) + (np.log10(scale) if parameter.scaled else 0)

    def worst_cumulative_error(self, histograms, slack=0.0):
        """The largest difference at any bin edge, for values allowed to be `slack` of a bin out."""
        worst = 0.0
        for parameter in reported(self.stars, self.dust):
            histogram, bins = histograms[parameter.name], self.conventions.bins_for(parameter)
            index = np.round((histogram.values - bins.origin) / bins.step - 0.5)
            found = np.cumsum(histogram.probability)
            edges, found = np.r_[index + 1, index], np.r_[found, found - histogram.probability]
            edges, found = edges[np.isfinite(edges)], found[np.isfinite(edges)]
            for sign in (-1, 1):  # the least and then the most that rounding allows below each edge
                values = self.values(parameter, np.maximum(self.scale - sign * self.scale_error, 0))
                order = np.argsort(values)
                running = np.concatenate([[0], np.cumsum(self.probability[order])])
                below = np.searchsorted(values[order], bins.origin + (edges + sign * slack) * bins.width)
                worst = np.max(sign * (found - running[below]), initial=worst)
        return worst


def random_library(rng, n_stars, n_dust, classes, spread=0.3):
    """Smooth families of made-up spectra. `classes` has a letter for each band: (s)tars, (d)ust or (b)oth."""
    classes = np.array(list(classes))
    sees_stars, sees_dust = classes != "d", classes != "s"

    def spectra(traits, n_bands):
        shapes = rng.normal(size=(n_bands, 1)) + spread * rng.normal(size=(n_bands, len(traits))) @ traits
        return np.ascontiguousarray(1e-14 * np.exp(shapes), np.float32)

    star, grain = rng.uniform(-1, 1, (4, n_stars)), rng.uniform(-1, 1, (4, n_dust))
    log_ssfr = -11.5 + 2.5 * star[1]
    stars = Models(
        np.arange(1, n_stars + 1),
        {
            "fmu_sfh": np.round((star[0] + 1) / 2, 4),
            "log_ssfr": log_ssfr,
            "log_sfr": log_ssfr,
            "log_ldust": 2 * spread * star[2],
            "tau_v": 2 + 2 * star[2],
            "age": 5e9 * (1 + star[3]),
        },
    )
    dust = Models(
        np.arange(1, n_dust + 1),
        {
            "fmu_ir": np.round((grain[0] + 1) / 2, 3),
            "t_cold": 20 + 5 * grain[1],
            "xi_pah": 0.1 + 0.1 * grain[2],
            "log_mdust": -3 - grain[1] + 0.3 * grain[3],
        },
    )
    star_flux, dust_flux = spectra(star, sees_stars.sum()), spectra(grain, sees_dust.sum())
    return BandFluxes(stars, dust, sees_stars, sees_dust, star_flux, dust_flux)


def observe(rng, fluxes, noise, mass=1e10, scatter=1.0, conventions=None):
    """A random pair seen with fractional errors `noise`, and displaced by `scatter` times them."""
    n_bands = len(fluxes.sees_stars)
    problem = Problem(fluxes, np.ones(n_bands), np.ones(n_bands), np.zeros(n_bands, bool), Conventions())
    problem.conventions = conventions or problem.conventions
    truth = mass * problem.model(*(rng.integers(len(m), size=1) for m in (fluxes.stars, fluxes.dust)))[0]
    problem.error = noise * np.where(truth > 0, truth, mass * 1e-14)
    problem.flux = truth + scatter * problem.error * rng.normal(size=n_bands)
    return problem
