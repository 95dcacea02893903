"""What a fit says about one galaxy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.fitting.goodness import chi2_limit
from csed.fitting.percentiles import LEVELS, percentile_positions
from csed.models.conventions import Conventions
from csed.models.library import Emission, Histories, Models
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy

if TYPE_CHECKING:
    from csed.fitting.sfh import StarFormationHistory

DETECTION_SIGMA = 3.0
FAR_INFRARED = (40.0, 1300.0)  # µm, rest frame
FEW_MODELS = 10.0


@dataclass(frozen=True, eq=False)
class Histogram:
    """The probability in each bin of one parameter. A first value of -inf stands for zero mass or light."""

    values: Floats
    probability: Floats
    step: float

    def blurred(self, sigma: float) -> Histogram:
        """The distribution after Gaussian noise is added to each value."""
        zero = int(self.values[0] == -np.inf)
        if zero == len(self.values):
            return self
        reach = math.ceil(5 * sigma / self.step)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * (self.step / sigma)) ** 2)
        probability = np.convolve(self.probability[zero:], kernel / kernel.sum())
        values = self.values[zero] + (np.arange(len(probability)) - reach) * self.step
        return Histogram(
            np.concatenate([self.values[:zero], values]),
            np.concatenate([self.probability[:zero], probability]),
            self.step,
        )


@dataclass(frozen=True, eq=False)
class Weights:
    """The stellar models that carry probability.

    Attributes
    ----------
    stars, histories
        The set of models, and their histories if the library has any. For a refined fit these are models that
        were drawn for this galaxy, and otherwise the library's.
    variates
        For a refined fit, the points of the unit cube that `stars` come from.
    index
        The positions in that set of the models that carry probability.
    probability
        Of each, summed over its dust partners. The total is 1.
    mass
        The probability-weighted mean stellar mass of each, in solar masses.
    n_eff
        See `Posterior.n_eff`.
    """

    stars: Models
    histories: Histories | None
    variates: Floats | None
    index: Ints
    probability: Floats
    mass: Floats
    n_eff: float


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The fit of one galaxy.

    Attributes
    ----------
    galaxy, filters
        The photometry as it was fitted.
    conventions
        The rules by which it was fitted.
    distance
        The luminosity distance used, in Mpc.
    universe_age
        At the galaxy's redshift, in years.
    stars, dust, emission
        The library's models, and their spectra and histories if it has any.
    parameters
        What is reported.
    chi2
        Total chi-squared of the best pair.
    best_star, best_dust
        Positions of the best pair in `stars` and `dust`.
    best_mass
        Its stellar mass, in solar masses.
    model_flux
        Its flux in each band, in Jy.
    weights
        The probability and mass of each stellar model.
    histograms
        The distribution of each parameter, by name.
    prior_edges
        For some parameters, the values beyond which only the library's most extreme models lie.
    dropped
        For an exact fit, a proven upper bound on the probability left out. Otherwise None.
    """

    galaxy: Galaxy
    filters: tuple[Filter, ...]
    conventions: Conventions
    distance: float
    universe_age: float
    stars: Models
    dust: Models
    emission: Emission | None
    parameters: tuple[Parameter, ...]
    chi2: float
    best_star: int
    best_dust: int
    best_mass: float
    model_flux: Floats
    weights: Weights
    histograms: Mapping[str, Histogram]
    prior_edges: Mapping[str, tuple[float, float]]
    dropped: float | None

    def __repr__(self) -> str:
        low, median, high = self.percentiles("log_mstar", (16, 50, 84))
        return (
            f"<Posterior: log_mstar = {median:.2f} +{high - median:.2f} -{median - low:.2f}, "
            f"chi2 = {self.chi2:.1f} in {self.n_bands} bands>"
        )

    def percentiles(self, name: str, levels: ArrayLike = LEVELS) -> Floats:
        """Percentiles of a parameter: by default the 2.5th, 16th, 50th, 84th and 97.5th."""
        histogram = self._histogram(name)
        return histogram.values[percentile_positions(histogram.probability, levels)]

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        """The centres of a parameter's bins, and the probability in each."""
        histogram = self._histogram(name)
        return histogram.values, histogram.probability

    def _histogram(self, name: str) -> Histogram:
        if name not in self.histograms:
            raise InputError(f"no parameter {name!r}; this library has {', '.join(self.histograms)}")
        return self.histograms[name]

    @cached_property
    def summary(self) -> Floats:
        """The five default percentiles of every parameter, a row for each of `parameters`."""
        # Laid end to end, the histograms are one distribution in which each has the same share.
        histograms = [self.histograms[parameter.name] for parameter in self.parameters]
        levels = (100 * np.arange(len(histograms))[:, None] + LEVELS) / len(histograms)
        positions = percentile_positions(np.concatenate([each.probability for each in histograms]), levels)
        return np.concatenate([each.values for each in histograms])[positions]

    @cached_property
    def best(self) -> dict[str, float]:
        """Each parameter's value for the best pair."""
        star, log_mass = self.best_star, float(np.log10(self.best_mass))
        best = {}
        for parameter in self.parameters:
            name = parameter.name
            if name == "log_mstar":
                value = 0.0
            elif name in self.stars.values:
                value = self.stars.values[name][star]
            else:
                per_luminosity = self.stars.values["log_ldust"][star] if parameter.scaled else 0.0
                value = self.dust.values[name][self.best_dust] + per_luminosity
            # As in MAGPHYS the best pair ignores the floor, unless it forms no stars at all.
            best[name] = float(parameter.floor if value == -np.inf else value) + log_mass * parameter.scaled
        return best

    @property
    def refined(self) -> bool:
        """Whether the distributions come from models drawn for this galaxy. The best pair never does."""
        return self.weights.variates is not None

    @property
    def i_sfh(self) -> int:
        """The best stellar model, numbered as MAGPHYS does."""
        return int(self.stars.number[self.best_star])

    @property
    def i_ir(self) -> int:
        """The best dust model, numbered as MAGPHYS does."""
        return int(self.dust.number[self.best_dust])

    @property
    def n_bands(self) -> int:
        """How many bands were fitted, upper limits included."""
        return int(np.count_nonzero(np.isfinite(self.galaxy.flux)))

    @cached_property
    def detected(self) -> Bools:
        """Which bands are measured at 3 sigma or more."""
        return (self.galaxy.flux >= DETECTION_SIGMA * self.galaxy.error) & ~self.galaxy.upper_limit

    @property
    def n_detected(self) -> int:
        """How many bands are measured at 3 sigma or more."""
        return int(np.count_nonzero(self.detected))

    @property
    def n_eff(self) -> float:
        """The effective number of stellar models, 1 / sum(p**2).

        Refined models that share a history count as one, or those that share a metallicity and an
        attenuation if that gives fewer.
        """
        return self.weights.n_eff

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """What to know before quoting a number from this fit."""
        low, high = (limit * (1 + max(self.galaxy.redshift, 0)) for limit in FAR_INFRARED)
        far_infrared = [low <= band.nominal_wavelength <= high for band in self.filters]
        raised = {
            "no_detection": not self.detected.any(),
            "no_fir_detection": not self.detected[far_infrared].any(),
            "few_models": self.n_eff < FEW_MODELS,
            "refined": self.refined,
        }
        for parameter, median in zip(self.parameters, self.summary[:, 2].tolist(), strict=True):
            if edges := self.prior_edges.get(parameter.name):
                raised[f"prior_edge:{parameter.name}"] = not edges[0] < median < edges[1]
        return tuple(flag for flag, is_raised in raised.items() if is_raised)

    @property
    def good_fit(self) -> bool:
        """False if `chi2` is beyond what 99% of the galaxies that the library describes would give."""
        # An upper limit is a band with no signal.
        signal_to_noise = np.where(self.galaxy.upper_limit, 0, self.galaxy.flux / self.galaxy.error)
        return self.chi2 <= chi2_limit(signal_to_noise, self.conventions.coarseness)

    def sfh(self, *args: Any, **options: Any) -> "StarFormationHistory":  # noqa: UP037
        """The star formation history with its uncertainty: see `csed.fitting.sfh.star_formation_history`."""
        from csed.fitting.sfh import star_formation_history

        return star_formation_history(self, *args, **options)
