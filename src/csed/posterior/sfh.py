"""Star formation histories with their uncertainty, after Smith & Hayward (2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.errors import InputError
from csed.models.library import Emission
from csed.posterior.ensemble import NO_HISTORIES, Ensemble, weighted_percentiles
from csed.posterior.times import STEP, Times, years

BAND = (16.0, 50.0, 84.0)
SAMPLINGS = ("average", "point")

Sampling = Literal["average", "point"]


@dataclass(frozen=True)
class Recovery:
    """How far a history is from the true one, over the times where both are defined.

    Attributes
    ----------
    chi2
        The mean of (SFR - true)**2 / sigma**2, sigma being half the 16-84 range. Times at which that range is
        empty are left out.
    mass_error
        dM/M = sum |SFR - true| / sum true. On a logarithmic grid it is mostly about recent times.
    mass_error_by_duration
        The same with each time weighted by the duration of its step.
    """

    chi2: float
    mass_error: float
    mass_error_by_duration: float


@dataclass(frozen=True, eq=False, repr=False)
class StarFormationHistory:
    """One galaxy's SFR in Msun/yr, at look-back times in years.

    Attributes
    ----------
    times
        The look-back times, and the steps around them.
    percentiles
        The SFR by level, among the models whose history reaches back to each time. It is NaN where none does.
    probability
        The total probability of those models.
    best
        The SFR of the best fit, and NaN before its first stars.
    ensemble
        The models, unless the history was stored without them.
    """

    times: Times
    percentiles: dict[float, Floats]
    probability: Floats
    best: Floats
    ensemble: Ensemble | None = None

    def __repr__(self) -> str:
        first, last = self.lookback[[0, -1]]
        return f"<StarFormationHistory: {len(self.lookback)} times from {first:.3g} to {last:.3g} yr>"

    @property
    def lookback(self) -> Floats:
        """The look-back times, in years."""
        return self.times.lookback

    @property
    def edges(self) -> Floats:
        """Of the steps around `lookback`, from zero to the age of the universe."""
        return self.times.edges

    @property
    def p16(self) -> Floats:
        """The 16th percentile of the SFR at each time."""
        return self.percentiles[16]

    @property
    def p50(self) -> Floats:
        """The median SFR at each time."""
        return self.percentiles[50]

    @property
    def p84(self) -> Floats:
        """The 84th percentile of the SFR at each time."""
        return self.percentiles[84]

    def mass_formed(self, start: ArrayLike, stop: ArrayLike, levels: ArrayLike = BAND) -> Floats:
        """Percentiles of the mass formed between two look-back times, in Msun.

        It comes from each model's own history, not from the grid. Every model counts, even one that had no
        stars then.
        """
        if self.ensemble is None:
            raise InputError(
                "windows need each model's weight: fit with --keep-weights, or use Results.refit"
            )
        formed = self.ensemble.formed(*_window(start, stop))
        return weighted_percentiles(formed[None], self.ensemble.probability, levels)[0][:, 0]

    def mean_sfr(self, start: ArrayLike, stop: ArrayLike, levels: ArrayLike = BAND) -> Floats:
        """Percentiles of the mean SFR between two look-back times, in Msun/yr. See `mass_formed`."""
        first, last = _window(start, stop)
        return self.mass_formed(first, last, levels) / (last - first)

    def recovery(self, truth: ArrayLike, of: Literal["median", "best"] = "median") -> Recovery:
        """Compare the median or the best history with the true SFR at `lookback`, NaN where it has none."""
        if of not in ("median", "best"):
            raise InputError(f"of is 'median' or 'best', not {of!r}")
        true = self.aligned(truth)
        error = np.abs((self.p50 if of == "median" else self.best) - true)
        both, sigma = np.isfinite(error), (self.p84 - self.p16) / 2
        pulls = error[both & (sigma > 0)] / sigma[both & (sigma > 0)]
        error, true, duration = error[both], true[both], self.times.duration[both]
        with np.errstate(divide="ignore", invalid="ignore"):
            measures = (
                pulls @ pulls / len(pulls),
                error.sum() / true.sum(),
                error @ duration / (true @ duration),
            )
        return Recovery(*map(float, measures))

    def aligned(self, sfr: ArrayLike) -> Floats:
        """An SFR for each of `lookback`, without the NaNs that pad a mock's history to a fixed length."""
        values: Floats = np.ma.filled(np.ma.asarray(sfr, float), np.nan)
        count = len(self.lookback)
        if values.ndim != 1 or len(values) < count or not np.isnan(values[count:]).all():
            raise InputError(f"the true history needs an SFR for each of the {count} look-back times")
        return np.asarray(values[:count])


def best_model(emission: Emission | None, star: int, mass: float) -> Ensemble:
    """One of a library's models at a given mass."""
    if emission is None:
        raise InputError(NO_HISTORIES)
    return Ensemble(
        emission.histories, emission.stars.values["age"], np.array([star]), np.ones(1), np.array([mass])
    )


def summarise(
    ensemble: Ensemble,
    best: Ensemble,
    universe_age: float,
    lookback: ArrayLike | None = None,
    step: float = STEP,
    levels: Sequence[float] = (),
    sampling: Sampling = "average",
) -> StarFormationHistory:
    """The history of an ensemble and its best model. See `Posterior.sfh`."""
    if sampling not in SAMPLINGS:
        raise InputError(f"sampling is 'average' or 'point', not {sampling!r}")
    times = Times.logarithmic(universe_age, step) if lookback is None else Times.at(lookback, universe_age)
    averaged, wanted = sampling == "average", sorted({*BAND, *map(float, levels)})
    sfr, probability = weighted_percentiles(ensemble.rates(times, averaged), ensemble.probability, wanted)
    best_sfr = best.rates(times, averaged)[:, 0].astype(float)
    return StarFormationHistory(times, dict(zip(wanted, sfr, strict=True)), probability, best_sfr, ensemble)


def _window(start: ArrayLike, stop: ArrayLike) -> tuple[float, float]:
    first, last = float(years(start)), float(years(stop))
    if not 0 <= first < last:
        raise InputError(f"a window runs from a look-back time to a greater one, not {first:g} to {last:g}")
    return first, last
