"""What a run that fits redshifts adds to its results: the modes of each p(z), and p(z) itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.io.results.columns import Column
from csed.models.redshifts import Redshifts
from csed.photometry.catalog import Catalog
from csed.photometry.redshift_search import RedshiftSearch
from csed.posterior.posterior import Posterior
from csed.survey.products import Field, Product

PDF = "redshift_pdf"
COLUMNS = (
    Column("redshift_fitted", "bool", "false if the redshift was taken as known"),
    Column("redshift_mode1", "float32", "peak of the most probable mode of p(z)"),
    Column("redshift_mode2", "float32", "peak of the second mode, if there is one"),
    Column("p_mode2", "float32", "probability of the second mode"),
)


def pdf_grid(search: RedshiftSearch) -> Floats:
    """The redshifts at which p(z) is stored."""
    return Redshifts(search.low, search.high).nodes


@dataclass(frozen=True)
class RedshiftModes(Product):
    """The columns, and with `stores_pdf` the density. A redshift that was known has NaN for that."""

    search: RedshiftSearch
    stores_pdf: bool

    @property
    def settings(self) -> Mapping[str, Any]:
        return {}

    @property
    def columns(self) -> Sequence[Column]:
        return COLUMNS

    @property
    def fields(self) -> Mapping[str, Field]:
        return {PDF: Field("float32", pdf_grid(self.search).shape)} if self.stores_pdf else {}

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        grid, pdf = pdf_grid(self.search), posterior.redshift_pdf
        modes = (
            [(mode.redshift, mode.probability) for mode in pdf.modes] if pdf else [(posterior.redshift, 1.0)]
        )
        (first, _), second, *_ = *modes, (np.nan, 0.0)
        cells = dict(zip((column.name for column in COLUMNS), (pdf is not None, first, *second), strict=True))
        return cells | {PDF: pdf.on(grid).density if pdf else np.full(len(grid), np.nan)}
