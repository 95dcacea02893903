"""Columns of each galaxy's light in other bands: in its own frame, and as it would be observed."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.errors import InputError, NoFitError
from csed.io.results.columns import Column
from csed.io.results.table import ESTIMATES, printable
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog
from csed.posterior.percentiles import LEVELS, sample_percentiles
from csed.posterior.posterior import Posterior
from csed.posterior.rest_frame import COLOURS, magnitudes_and_colours
from csed.survey.products import Product

PERCENTILES = {suffix: words for suffix, words in ESTIMATES.items() if suffix != "best"}


@dataclass(frozen=True)
class _InBands(Product):
    """Five percentiles of each of some quantities."""

    filters: tuple[Filter, ...]

    def __post_init__(self) -> None:
        names = [column.name.lower() for column in self.columns]
        if len(set(names)) < len(names):
            raise InputError(f"two of {', '.join(band.name for band in self.filters)} would share a column")

    @property
    def quantities(self) -> list[tuple[str, str, str]]:
        """The name, description and unit of each."""
        raise NotImplementedError

    @cached_property
    def columns(self) -> Sequence[Column]:
        return [
            Column(f"{printable(name):.62}_{suffix}", "float32", f"{description}: {words}", unit)
            for name, description, unit in self.quantities
            for suffix, words in PERCENTILES.items()
        ]

    @property
    def _bands(self) -> list[str]:
        """A user's curve may change under its name."""
        curves = (np.float32(np.concatenate([band.wavelength, band.response])) for band in self.filters)
        return [f"{b.name} ({zlib.crc32(c):08x})" for b, c in zip(self.filters, curves, strict=True)]

    def _cells(self, percentiles: Floats) -> dict[str, float]:
        return dict(zip((each.name for each in self.columns), percentiles.T.ravel().tolist(), strict=True))


class RestFrame(_InBands):
    """`Posterior.rest_magnitudes` and `Posterior.rest_colours`."""

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"rest frame": self._bands}

    @property
    def quantities(self) -> list[tuple[str, str, str]]:
        return [
            *((f"rest_{band.name}", "absolute AB magnitude", "mag") for band in self.filters),
            *((name, words, "" if name == "beta" else "mag") for name, words in COLOURS.items()),
        ]

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        return self._cells(sample_percentiles(magnitudes_and_colours(posterior.draws, self.filters)))


class Predicted(_InBands):
    """`Posterior.predict`, with the model's own error."""

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"predict": self._bands}

    @property
    def quantities(self) -> list[tuple[str, str, str]]:
        return [
            (f"predicted_{band.name}", "flux, with the model's error", "erg s-1 cm-2" if band.line else "Jy")
            for band in self.filters
        ]

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        return self._cells(_predicted(posterior, self.filters))


def _predicted(posterior: Posterior, filters: tuple[Filter, ...]) -> Floats:
    """NaN in a band that lies beyond the models at this galaxy's redshift."""
    try:
        return posterior.predict(filters, model_error=True)
    except NoFitError:
        if len(filters) == 1:
            return np.full((len(LEVELS), 1), np.nan)
        return np.hstack([_predicted(posterior, (band,)) for band in filters])
