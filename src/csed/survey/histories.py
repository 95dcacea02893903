"""Storing each galaxy's star formation history with a run, and reading it back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from csed.errors import InputError, NoFitError
from csed.models.view import model_under
from csed.photometry.catalog import Catalog
from csed.posterior.ensemble import NO_HISTORIES, Ensemble
from csed.posterior.posterior import Posterior
from csed.posterior.sampled import SampledPosterior
from csed.posterior.scanned import ONLY_REDSHIFTS
from csed.posterior.sfh import BAND, StarFormationHistory, best_model, summarise
from csed.posterior.summed import SummedPosterior
from csed.posterior.times import Times
from csed.survey.products import Field, Product
lazy from csed.fitter import Fitter

CURVES = ("p16", "p50", "p84", "probability", "best")
WEIGHTS = {
    "weights_index": Field("int32"),
    "weights_probability": Field("float32"),
    "weights_mass": Field("float32"),
    "weights_variates": Field("float32"),
    "weights_best_index": Field("int32", (1,)),
    "weights_best_mass": Field("float64", (1,)),
}


@dataclass(frozen=True)
class StoredHistories(Product):
    """Stores histories on the default grid, and optionally the weights behind them.

    Attributes
    ----------
    length
        Of the grid at redshift zero. Shorter histories are padded with NaN.
    """

    length: int
    keep_weights: bool

    @classmethod
    def of(cls, fitter: Fitter, keep_weights: bool) -> StoredHistories:
        """The product for a fitter. Raises `InputError` if its library has no histories."""
        if not fitter.library.has_spectra:
            raise InputError(NO_HISTORIES)
        return cls(len(Times.logarithmic(fitter.conventions.cosmology.age(0.0)).lookback), keep_weights)

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"sfh": True, "keep weights": self.keep_weights}

    @property
    def fields(self) -> Mapping[str, Field]:
        curves = {f"sfh_{name}": Field("float32", (self.length,)) for name in CURVES}
        return {
            **curves,
            "sfh_universe_age": Field("float64", (1,)),
            **(WEIGHTS if self.keep_weights else {}),
        }

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        history = posterior.sfh()
        curves = np.full((len(CURVES), self.length), np.nan)
        curves[:, : len(history.lookback)] = [getattr(history, name) for name in CURVES]
        arrays: dict[str, ArrayLike] = {f"sfh_{name}": row for name, row in zip(CURVES, curves, strict=True)}
        arrays["sfh_universe_age"] = [posterior.universe_age]
        if self.keep_weights and (models := history.ensemble):
            arrays |= {f"weights_{name}": array for name, array in _weights(posterior, models).items()}
        return arrays


def _weights(posterior: Posterior, models: Ensemble) -> dict[str, Any]:
    common = {"probability": models.probability, "mass": models.mass}
    if isinstance(posterior, SummedPosterior):
        best = {"best_index": [posterior.sums.best_star], "best_mass": [posterior.sums.scale]}
        return {"index": models.index, "variates": [], **common, **best}
    # Draws are in no library, so their variates stand for them.
    assert isinstance(posterior, SampledPosterior)
    best = {"best_index": [posterior.best_row], "best_mass": [models.mass[posterior.best_row]]}
    return {"index": [], "variates": models.variates, **common, **best}


class StoredRun(Protocol):
    """What a history needs of `Results`."""

    @property
    def arrays(self) -> Mapping[str, Any]: ...
    @property
    def settings(self) -> Mapping[str, Any]: ...
    @property
    def table(self) -> Any: ...
    @property
    def fitter(self) -> Fitter: ...
    @property
    def is_refined(self) -> bool: ...


def stored_history(results: StoredRun, row: int, *grid: Any, **options: Any) -> StarFormationHistory:
    """The history of one row of a run: as stored, or redone from its weights with other options."""
    arrays = results.arrays
    if results.settings.get("redshift only"):
        raise InputError(ONLY_REDSHIFTS)
    if "sfh_universe_age" not in arrays:
        raise InputError("this run stored no histories: fit with --sfh, or use Results.refit(row).sfh()")
    age = float(arrays["sfh_universe_age"][row][0])
    if np.isnan(age):
        raise NoFitError(f"{results.table['id'][row]} was not fitted: {results.table['status'][row]}")
    if "weights_index" in arrays:
        return summarise(*_ensembles(results, row), age, *grid, **options)
    if grid or options:
        raise InputError(
            "this run kept no weights, so its histories cannot be redone: fit with --keep-weights"
        )
    times = Times.logarithmic(age)
    *band, probability, best_sfr = (
        arrays[f"sfh_{name}"][row][: len(times.lookback)].astype(float) for name in CURVES
    )
    return StarFormationHistory(times, dict(zip(BAND, band, strict=True)), probability, best_sfr)


def _ensembles(results: StoredRun, row: int) -> tuple[Ensemble, Ensemble]:
    """All the models of a row, and the best."""
    index, probability, mass, variates, (best_index,), (best_mass,) = (
        np.array(results.arrays[name][row]) for name in WEIGHTS
    )
    library, conventions = results.fitter.library, results.fitter.conventions
    if not len(variates):
        best = best_model(library.emission, best_index, best_mass)
        return Ensemble(best.histories, best.age, index, probability, mass), best
    prior = model_under(library, conventions).stars
    draws = Ensemble.sampled(prior, variates.reshape(len(mass), -1), mass, probability)
    if results.is_refined:
        return draws, best_model(library.emission, best_index, best_mass)
    return draws, draws.only(best_index)
