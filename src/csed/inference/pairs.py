"""Prepares a library's models for the compiled core, and turns its sums into distributions."""

import math
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.compiled import core
from csed.errors import InputError, NoFitError
from csed.models.conventions import Conventions
from csed.models.library import BandFluxes, Models, reported
from csed.models.parameters import EDGE_PARAMETERS, EDGE_SHARE, Parameter
from csed.photometry.galaxy import Galaxy

_per_thread = threading.local()


class ScaledPhotometry(NamedTuple):
    """Photometry in the models' units. The flux is NaN in a band that is not fitted."""

    flux: Floats
    error: Floats
    is_limit: Bools

    @classmethod
    def of(cls, galaxy: Galaxy, per_jansky: float) -> ScaledPhotometry:
        """A galaxy's, if 1 Jy is this much in the models' units."""
        return cls(galaxy.flux * per_jansky, galaxy.error * per_jansky, galaxy.upper_limit)


@dataclass(frozen=True, eq=False)
class Histogram:
    """The probability in each bin of one parameter. A first value of -inf stands for zero mass or light."""

    values: Floats
    probability: Floats
    step: float


@dataclass(frozen=True, eq=False)
class PairSums:
    """The sums over every pair for one galaxy.

    Attributes
    ----------
    best_star, best_dust, chi2, scale
        The positions of the best pair's models, its chi-squared, and its stellar mass.
    stars, star_probability, star_mass
        The stellar models that carry probability, that of each over all its partners, and its mean mass.
    dust
        The dust models that carry probability.
    log_evidence
        The natural logarithm of the mean of exp(-chi2 / 2) over the allowed pairs.
    histograms
        The distribution of each parameter, by name.
    dropped
        For an exact sum, a proven upper bound on the probability left out. Otherwise None.
    """

    best_star: int
    best_dust: int
    chi2: float
    scale: float
    stars: Ints
    star_probability: Floats
    star_mass: Floats
    dust: Ints
    log_evidence: float
    histograms: dict[str, Histogram]
    dropped: float | None


def partner_ranges(star_fmu: Floats, sorted_dust_fmu: Floats, window: float) -> Ints:
    """For each stellar model, the first and one past the last dust model with ``|difference| <= window``."""
    levels, starts = np.unique(sorted_dust_fmu, return_index=True)
    # MAGPHYS's four decimals leave few distinct values, and a search is quickest in ascending order.
    star_fmu, places = np.unique(star_fmu, return_inverse=True)
    first = np.searchsorted(levels, star_fmu - window - 1e-12)
    last = np.searchsorted(levels, star_fmu + window + 1e-12, side="right")
    # Rounding decides a pair that is exactly a window apart, so test the ends as the definition does.
    first += np.abs(star_fmu - levels[np.minimum(first, len(levels) - 1)]) > window
    last -= np.abs(star_fmu - levels[last - 1]) > window
    ends = np.clip(np.column_stack([first, last]), 0, len(levels))
    return np.append(starts, len(sorted_dust_fmu))[ends].astype(np.int32).take(places, 0)


def _by_fmu(models: Models, fmu: str, conventions: Conventions) -> Ints:
    # Two of NumPy's vectorised sorts take a fraction of the time of its stable one.
    levels = np.unique(models.values[fmu], return_inverse=True)[1]
    order = np.argsort(levels * len(levels) + np.arange(len(levels))).astype(np.int32)
    return order[conventions.allows(models.values)[order]]


def _floored(models: Models, parameter: Parameter) -> Floats:
    values = np.zeros(len(models)) if parameter.name == "log_mstar" else models.values[parameter.name]
    return np.maximum(values, parameter.floor, dtype=float)


def _middle(position: Floats) -> int:
    finite = position[np.isfinite(position)]
    return int(max(finite.min(), finite.max() - 4000) + finite.max()) // 2 if finite.size else 0


class _ModelBins:
    """The bins of the parameters that belong to one model alone, laid end to end."""

    def __init__(
        self, models: Models, order: Ints, parameters: list[Parameter], conventions: Conventions
    ) -> None:
        self.bins = np.empty((len(order), len(parameters)), np.int32)
        self.spans: dict[str, tuple[slice, Floats, float]] = {}
        self.size = 0
        for column, parameter in enumerate(parameters):
            bins, values = conventions.bins_for(parameter), _floored(models, parameter)
            if not np.isfinite(values).all():
                raise InputError(f"the library has a model whose {parameter.name} is not a finite number")
            index = bins.index(values)
            centres = bins.centre(np.arange(index.min(), index.max() + 1))
            centres.flags.writeable = False
            self.bins[:, column] = index[order] + (self.size - index.min())
            self.spans[parameter.name] = slice(self.size, self.size + len(centres)), centres, bins.step
            self.size += len(centres)

    def histograms(self, models: Ints, probability: Floats) -> dict[str, Histogram]:
        sums = core.bin_sums(self.bins, models, probability, self.size)
        return {
            name: Histogram(values, sums[span], step) for name, (span, values, step) in self.spans.items()
        }


class Pairs:
    """The energy-balanced pairs of a set of stellar and dust models.

    Parameters
    ----------
    stars, dust
        The models.
    conventions
        The rules for pairing and binning them.
    """

    def __init__(self, stars: Models, dust: Models, conventions: Conventions) -> None:
        self._models, self.parameters = (stars, dust), reported(stars, dust)
        fmu_sfh, fmu_ir = stars.values["fmu_sfh"].astype(float), dust.values["fmu_ir"].astype(float)
        star_order, dust_order = _by_fmu(stars, "fmu_sfh", conventions), _by_fmu(dust, "fmu_ir", conventions)
        if len(dust_order):
            partners = partner_ranges(fmu_sfh, fmu_ir[dust_order], conventions.window)
            n_partners = partners[:, 1] - partners[:, 0]
            star_order = star_order[n_partners[star_order] > 0]
        if not (len(dust_order) and len(star_order)):
            raise NoFitError("the library has no energy-balanced pair of models")

        plain = [parameter for parameter in self.parameters if not parameter.scaled]
        self._star_bins = _ModelBins(
            stars, star_order, [p for p in plain if p.name in stars.values], conventions
        )
        self._dust_bins = _ModelBins(
            dust, dust_order, [p for p in plain if p.name in dust.values], conventions
        )

        # The core adds a dust model's part to the last parameter only.
        scaled = sorted((p for p in self.parameters if p.scaled), key=lambda p: p.name == "log_mdust")
        self._scaled = [(parameter.name, conventions.bins_for(parameter)) for parameter in scaled]
        values = [*(_floored(stars, parameter) for parameter in scaled[:-1]), stars.values["log_ldust"]]
        positions = [(v - b.origin) / b.width for v, (_, b) in zip(values, self._scaled, strict=True)]
        dust_position = dust.values["log_mdust"][dust_order] / self._scaled[-1][1].width
        self._middles, dust_middle = [_middle(position) for position in positions], _middle(dust_position)
        star_position = np.column_stack(positions) - self._middles
        self._middles[-1] += dust_middle
        self._star_order, self._dust_order, self._partners = star_order, dust_order, partners
        by_age = star_order[stars.values["age"][star_order].argsort()]
        self._ages, self._counts = stars.values["age"][by_age].astype(float), n_partners[by_age].cumsum()
        self._pairs = core.Pairs(
            counts=(len(stars), len(dust)),
            star_order=star_order,
            dust_order=dust_order,
            partners=partners[star_order],
            luminosity=10 ** stars.values["log_ldust"][star_order].astype(float),
            age=stars.values["age"][star_order].astype(float),
            star_position=star_position[star_order],
            dust_position=(dust_position - dust_middle).astype(np.float32),
            bins_per_dex=np.array([1 / bins.width for _, bins in self._scaled]),
            smooth=_is_smooth(dust_position - dust_middle, int(n_partners[star_order].min())),
        )

    @cached_property
    def prior_edges(self) -> dict[str, tuple[float, float]]:
        """For some parameters, the values beyond which only the most extreme models lie."""
        return {
            name: tuple(np.quantile(models.values[name], [EDGE_SHARE, 1 - EDGE_SHARE], method="nearest"))
            for models in self._models
            for name in EDGE_PARAMETERS
            if name in models.values and np.ptp(models.values[name]) > 0
        }

    def partners(self, star: int) -> Ints:
        """The positions of the dust models that pair with a stellar model."""
        return self._dust_order[slice(*self._partners[star])]

    def sum(self, fluxes: BandFluxes, data: ScaledPhotometry, exact: bool, threads: int = 1) -> PairSums:
        """Compare every pair with the data."""
        flux, error, is_limit = data
        if not hasattr(_per_thread, "workspace"):
            _per_thread.workspace = core.Workspace()
        sums = self._pairs.sum(
            flux,
            error,
            is_limit.tolist(),
            fluxes.sees_stars.tolist(),
            fluxes.sees_dust.tolist(),
            fluxes.star_flux,
            fluxes.dust_flux,
            fluxes.max_age,
            exact,
            threads,
            _per_thread.workspace,
        )
        if sums is None:
            if fluxes.stars.values["age"].min() > fluxes.max_age:
                raise NoFitError("every model is older than the universe at this redshift")
            raise NoFitError("the photometry is best fitted with no light at all")
        return PairSums(
            best_star=int(self._star_order[sums["best_star"]]),
            best_dust=int(self._dust_order[sums["best_dust"]]),
            chi2=sums["chi2"],
            scale=sums["scale"],
            stars=self._star_order.take(sums["stars"]),
            star_probability=sums["star_probability"],
            star_mass=sums["star_scale"],
            dust=self._dust_order.take(sums["dust"]),
            log_evidence=math.log(sums["weight"] / self._count(fluxes.max_age)) - sums["chi2"] / 2,
            histograms=self._histograms(sums),
            dropped=sums["dropped"],
        )

    def _count(self, max_age: float) -> int:
        """Of the pairs whose stellar model is no older."""
        return int(self._counts[self._ages.searchsorted(max_age, side="right") - 1])

    def _histograms(self, sums: dict[str, Any]) -> dict[str, Histogram]:
        histograms = self._star_bins.histograms(sums["stars"], sums["star_probability"])
        histograms |= self._dust_bins.histograms(sums["dust"], sums["dust_probability"])
        for (name, bins), middle, (first, has_zero, probability) in zip(
            self._scaled, self._middles, sums["histograms"], strict=True
        ):
            values = bins.centre(np.arange(first + middle, first + middle + len(probability)))
            if has_zero:
                values[0] = -np.inf
            histograms[name] = Histogram(values, probability, bins.step)
        return histograms


def _is_smooth(dust_position: Floats, fewest_partners: int) -> bool:
    """Whether moving dust masses by a small part of a bin cannot matter to any stellar model."""
    if fewest_partners < 2000 or not np.abs(dust_position).max() < 2000:
        return False
    crowds = np.bincount(((dust_position - dust_position.min()) * core.phases).astype(int))
    return bool(crowds.max() < min(0.002 * len(dust_position), 2**16 / core.phases))
