"""How the data differ from the best fits, band by band. A wrong zero point shows here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table

from csed.arrays import Floats
from csed.io.results.table import Layout, as_text
from csed.photometry.bands import Filter

# Choosing by the model's flux, unlike by the measured one, does not favour upward noise.
LEAST_SIGNAL = 5.0
# A band is marked if its median is off by this fraction, and by so many of its own errors.
SUSPECT_OFFSET, SUSPECT_ERRORS = 0.05, 4.0
FEWEST = 10  # galaxies, for that
MEDIAN_ERROR = 1.2533  # over that of a mean, for a normal distribution


@dataclass(frozen=True)
class BandResidual:
    """Of one band: the 16th, 50th and 84th percentiles of data / model - 1, among `count` galaxies."""

    band: Filter
    count: int
    low: float
    median: float
    high: float
    outliers: int

    @property
    def error(self) -> float:
        """Of the median."""
        return MEDIAN_ERROR * (self.high - self.low) / 2 / max(self.count, 1) ** 0.5

    @property
    def is_suspect(self) -> bool:
        """Whether the offset is both large and sure."""
        return self.count >= FEWEST and abs(self.median) > max(SUSPECT_OFFSET, SUSPECT_ERRORS * self.error)


def residuals(table: Table, photometry: Mapping[str, Any], layout: Layout) -> Floats:
    """Data / model - 1, of shape (rows, bands), and NaN for limits, gaps and faint bands."""
    blank = np.full(len(table), np.nan)
    model = np.column_stack([table.columns.get(column.name, blank) for column in layout.models])
    strong = (model >= LEAST_SIGNAL * photometry["error"]) & ~photometry["upper_limit"]
    return np.divide(photometry["flux"], model, out=np.full(model.shape, np.nan), where=strong) - 1


def by_band(table: Table, filters: tuple[Filter, ...], residual: Floats) -> list[BandResidual]:
    """Those of each band, in order of wavelength."""
    named = ",".join(as_text(table.columns.get("outlier_bands", [])).tolist()).split(",")
    found = []
    for band, column in zip(filters, residual.T, strict=True):
        values = column[np.isfinite(column)]
        low, median, high = np.percentile(values, (16, 50, 84)) if len(values) else [np.nan] * 3
        found.append(BandResidual(band, len(values), low, median, high, named.count(band.name)))
    return sorted(found, key=lambda each: each.band.nominal_wavelength)
