"""Carrying the user's own columns from a catalogue into its results."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from csed.io.results.columns import Column
from csed.io.results.table import printable
from csed.photometry.catalog import Catalog
from csed.posterior.posterior import Posterior
from csed.survey.products import Product

PREFIX = "input_"  # of a column whose name is taken, or starts as FITS advises against


@dataclass(frozen=True)
class KeptColumns(Product):
    """Copies `Catalog.kept`, for every row.

    Attributes
    ----------
    checksum
        Of their cells, so that a run does not go on with others.
    """

    kept: tuple[Column, ...]
    checksum: int

    @classmethod
    def of(cls, catalog: Catalog, taken: Iterable[str]) -> KeptColumns:
        """Those of a catalogue, under names that are not among the `taken`."""
        assert catalog.kept is not None
        # FITS readers ignore case.
        dtype, used, columns = catalog.kept.dtype, {name.lower() for name in taken}, []
        for own, unit in zip(dtype.names or (), catalog.kept_units, strict=True):
            name = f"{printable(own):.56}"
            while name.lower() in used or not re.match(r"\w", name):
                name = PREFIX + name
            used.add(name.lower())
            kind = "S" if dtype[own].kind == "U" else dtype[own].name
            columns.append(Column(name, kind, f"{printable(own)}, as in the catalogue", printable(unit)))
        return cls(tuple(columns), zlib.crc32(catalog.kept.tobytes()))

    @property
    def settings(self) -> Mapping[str, Any]:
        names = [f"{each.name} [{each.unit}]".removesuffix(" []") for each in self.kept]
        return {"kept columns": names, "checksum of the kept columns": f"{self.checksum:08x}"}

    @property
    def columns(self) -> Sequence[Column]:
        return self.kept

    def without_fit(self, entry: Catalog) -> Mapping[str, ArrayLike]:
        assert entry.kept is not None
        return dict(zip((each.name for each in self.kept), entry.kept.item(), strict=True))

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        return self.without_fit(entry)
