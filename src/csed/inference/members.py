"""A library's models as a plain sum sees them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from csed.inference.pairs import Pairs
from csed.models.conventions import Conventions
from csed.models.library import BandFluxes, Library, Models, Projector
from csed.photometry.bands import Filter
from csed.threads import shared_cache


class Members:
    """Their fluxes in some bands, and their pairs. Both are left out of a pickle, and found again."""

    def __init__(self, library: Library, filters: tuple[Filter, ...], conventions: Conventions) -> None:
        self.library, self.filters, self.conventions = library, filters, conventions
        self.pairs: Callable[[Models, Models], Pairs] = shared_cache(
            partial(Pairs, conventions=conventions), 4
        )
        self._projector: Projector | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Members, (self.library, self.filters, self.conventions)

    def prepare(self, threads: int = 1) -> Projector:
        """Get ready to compute fluxes, with so many threads."""
        self._projector = self.library.projector(self.filters, self.conventions, threads)
        return self._projector

    def fluxes(self, redshift: float) -> BandFluxes:
        """In the bands."""
        return (self._projector or self.prepare())(redshift)

    def models(self, redshift: float) -> tuple[Models, Models]:
        """The stellar and the dust models. Only those of ``.lbr`` files depend on the redshift."""
        source = self.library.emission or self.fluxes(redshift)
        return source.stars, source.dust
