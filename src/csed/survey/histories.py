"""Storing each galaxy's star formation history with a run, and reading it back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from csed.errors import InputError, NoFitError
from csed.photometry.catalog import Catalog
from csed.posterior.ensemble import NO_HISTORIES, Ensemble
from csed.posterior.posterior import Posterior
from csed.posterior.sfh import BAND, StarFormationHistory, best_model, summarise
from csed.posterior.times import Times
from csed.survey.products import Field

if TYPE_CHECKING:
    from csed.fitter import Fitter
    from csed.survey.results import Results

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
class StoredHistories:
    """The `Product` that stores histories on the default grid, and optionally the weights behind them.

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
        """See `Product.settings`."""
        return {"sfh": True, "keep weights": self.keep_weights}

    @property
    def fields(self) -> Mapping[str, Field]:
        """See `Product.fields`."""
        curves = {f"sfh_{name}": Field("float32", (self.length,)) for name in CURVES}
        return {
            **curves,
            "sfh_universe_age": Field("float64", (1,)),
            **(WEIGHTS if self.keep_weights else {}),
        }

    def files(self, ids: Sequence[str]) -> Sequence[str]:
        """See `Product.files`."""
        return []

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        history = posterior.sfh()
        curves = np.full((len(CURVES), self.length), np.nan)
        curves[:, : len(history.lookback)] = [getattr(history, name) for name in CURVES]
        arrays: dict[str, ArrayLike] = {f"sfh_{name}": row for name, row in zip(CURVES, curves, strict=True)}
        arrays["sfh_universe_age"] = [posterior.universe_age]
        if self.keep_weights and (models := history.ensemble):
            # Models that were drawn for this galaxy are in no library, so their variates stand for them.
            drawn = models.variates
            arrays |= {
                "weights_index": models.index if drawn is None else [],
                "weights_variates": [] if drawn is None else drawn[models.index].ravel(),
                "weights_probability": models.probability,
                "weights_mass": models.mass,
                "weights_best_index": [posterior.sums.best_star],
                "weights_best_mass": [posterior.sums.scale],
            }
        return arrays


def stored_history(results: Results, row: int, *grid: Any, **options: Any) -> StarFormationHistory:
    """The history of one row of a run: as stored, or redone from its weights with other options."""
    arrays = results.arrays
    if "sfh_universe_age" not in arrays:
        raise InputError("this run stored no histories: fit with --sfh, or use Results.refit(row).sfh()")
    age = float(arrays["sfh_universe_age"][row][0])
    if np.isnan(age):
        raise NoFitError(f"{results.table['id'][row]} was not fitted: {results.table['status'][row]}")
    if "weights_index" in arrays:
        index, mass = (arrays[f"weights_best_{name}"][row][0] for name in ("index", "mass"))
        best = best_model(results.fitter.library.emission, index, mass)
        return summarise(_ensemble(results, row, best), best, age, *grid, **options)
    if grid or options:
        raise InputError(
            "this run kept no weights, so its histories cannot be redone: fit with --keep-weights"
        )
    times = Times.logarithmic(age)
    *band, probability, best_sfr = (
        arrays[f"sfh_{name}"][row][: len(times.lookback)].astype(float) for name in CURVES
    )
    return StarFormationHistory(times, dict(zip(BAND, band, strict=True)), probability, best_sfr)


def _ensemble(results: Results, row: int, best: Ensemble) -> Ensemble:
    from csed.models.built import BuiltLibrary
    from csed.models.stars import DrawnHistories

    index, probability, mass, variates = (
        np.array(results.arrays[f"weights_{name}"][row])
        for name in ("index", "probability", "mass", "variates")
    )
    if not len(variates):
        return Ensemble(best.histories, best.age, index, probability, mass)
    library = results.fitter.library
    assert isinstance(library, BuiltLibrary)
    prior, variates = library.stellar_prior, variates.reshape(len(mass), -1)
    values = prior(variates).values()
    histories = DrawnHistories(lambda: prior, variates, values["log_mformed"])
    return Ensemble(histories, values["age"], np.arange(len(mass)), probability, mass, variates)
