"""Columns of each galaxy's light in other bands: in its own frame, and as it would be observed."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.errors import InputError, NoFitError
from csed.io.results.columns import Column
from csed.io.results.table import ESTIMATES, float_type, printable
from csed.models.redshifts import Redshifts
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog
from csed.posterior.percentiles import LEVELS, sample_percentiles
from csed.posterior.posterior import Posterior
from csed.posterior.rest_frame import COLOURS, magnitudes_and_colours
from csed.posterior.sampled import SampledPosterior
from csed.posterior.summed import SummedPosterior
from csed.survey.products import Product

PERCENTILES = {suffix: words for suffix, words in ESTIMATES.items() if suffix != "best"}
DRAWS = 256  # place a median to 0.08 of the 68% half-width
# Tables at a new redshift cost more than the draws, so galaxies share those on steps in ln(1 + z). Distances
# stay exact. The first step moves a band by 0.1% at most, and the second only an age, by 0.8%.
OBSERVED_STEP, REST_STEP = 0.002, 0.01


@dataclass(frozen=True)
class OtherBands(Product):
    """Percentiles of absolute magnitudes and colours, and of fluxes with the model's own error.

    Attributes
    ----------
    rest_frame
        The bands for absolute magnitudes. None leaves out the colours too.
    predict
        The bands for fluxes.
    """

    rest_frame: tuple[Filter, ...] | None
    predict: tuple[Filter, ...]

    def __post_init__(self) -> None:
        names = [column.name.lower() for column in self._columns]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two filters would share the column {repeated[0]}")

    @property
    def settings(self) -> Mapping[str, Any]:
        given = {"rest frame": self.rest_frame, "predict": self.predict or None}
        return {name: list(map(_identity, bands)) for name, bands in given.items() if bands is not None}

    @property
    def columns(self) -> Sequence[Column]:
        return self._columns

    @cached_property
    def _columns(self) -> list[Column]:
        quantities = [(f"rest_{b.name}", "absolute AB magnitude", "mag") for b in self.rest_frame or ()]
        if self.rest_frame is not None:
            quantities += [(name, words, "" if name == "beta" else "mag") for name, words in COLOURS.items()]
        for band in self.predict:
            unit = band.unit
            quantities.append((f"predicted_{band.name}", "flux, with the model's own error", unit))
        return [
            Column(f"{printable(name):.62}_{suffix}", float_type([unit]), f"{description}: {words}", unit)
            for name, description, unit in quantities
            for suffix, words in PERCENTILES.items()
        ]

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        posterior, found = _with_fewer_draws(posterior), []
        if self.rest_frame is not None:
            draws = _on_step(posterior, REST_STEP).draws
            found.append(sample_percentiles(magnitudes_and_colours(draws, self.rest_frame)))
        if self.predict:
            found.append(_predicted(_on_step(posterior, OBSERVED_STEP), self.predict))
        cells = np.hstack(found).T.ravel().tolist()
        return {column.name: cell for column, cell in zip(self._columns, cells, strict=True)}


def _identity(band: Filter) -> str:
    """A user's curve may change under its name."""
    curve = np.concatenate([band.wavelength, band.response], dtype=np.float32)
    return f"{band.name} ({zlib.crc32(curve.tobytes()):08x})"


def _with_fewer_draws(posterior: Posterior) -> Posterior:
    if isinstance(posterior, SummedPosterior):
        return replace(posterior, n_draws=DRAWS)
    assert isinstance(posterior, SampledPosterior)
    return replace(posterior, particles=posterior.draws.take(np.arange(min(DRAWS, len(posterior.draws)))))


def _on_step(posterior: Posterior, step: float) -> Posterior:
    """With the tables of the nearest step. Plain sums and free redshifts have lattices of their own."""
    if not isinstance(posterior, SampledPosterior) or posterior.draws.redshifts.high is not None:
        return posterior
    nearest = math.expm1(step * round(math.log1p(posterior.redshift) / step))
    return replace(posterior, particles=replace(posterior.draws, redshifts=Redshifts(nearest)))


def _predicted(posterior: Posterior, filters: tuple[Filter, ...]) -> Floats:
    """NaN in a band that lies beyond the models at this galaxy's redshift."""
    try:
        return posterior.predict(filters, model_error=True)
    except NoFitError:
        if len(filters) == 1:
            return np.full((len(LEVELS), 1), np.nan)
        return np.hstack([_predicted(posterior, (band,)) for band in filters])
