"""What can be made of each galaxy's posterior besides its row of the table."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csed.arrays import Ints
from csed.io.results.columns import Column
lazy from csed.photometry.catalog import Catalog
lazy from csed.posterior.posterior import Posterior


@dataclass(frozen=True)
class Field:
    """An array that is stored for every galaxy.

    Attributes
    ----------
    dtype
        NumPy's name for the type of its numbers.
    shape
        For one galaxy, or None for a vector whose length varies. A galaxy that was not fitted gets NaN
        (zero, for integers), or an empty vector.
    """

    dtype: str
    shape: tuple[int, ...] | None = None

    def blank(self) -> NDArray[Any]:
        """The array of a galaxy that was not fitted."""
        fill = np.nan if np.dtype(self.dtype).kind == "f" else 0
        return np.full((0,) if self.shape is None else self.shape, fill, self.dtype)


class Product(Protocol):
    """An extra that is made from each fitted galaxy: columns of the table, arrays to store, or files.

    It is called from many threads at once, and sent to other processes with every batch: keep it small.
    """

    @property
    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """All that decides what it makes, as JSON values under names fit for a message.

        They are stored with the results, and a run is not resumed with different ones.
        """

    @property
    def fields(self) -> Mapping[str, Field]:
        """The arrays that it returns."""
        return {}

    @property
    def columns(self) -> Sequence[Column]:
        """The columns that it adds to the table, and returns a value for."""
        return ()

    def files(self, ids: Sequence[str]) -> Sequence[str]:
        """The names of all files that it may write in the output folder for a catalogue with these ids.

        It is asked before any fit, and may raise `InputError`. A run replaces none of these files unless
        told to overwrite. Those that were written through the folder's `Ledger` go when the run does.
        """
        return ()

    def without_fit(self, entry: Catalog) -> Mapping[str, ArrayLike]:
        """What its columns hold for a galaxy that was not fitted. The rest are blank."""
        return {}

    @abstractmethod
    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        """Make the product for one galaxy. `entry` is the catalogue of that galaxy alone."""


@dataclass(frozen=True, eq=False)
class Ragged:
    """A vector for each galaxy, of varying length: ``ragged[row]``.

    Attributes
    ----------
    values
        All the vectors, end to end in any order.
    bounds
        Of shape (galaxies, 2): where each vector starts and stops.
    """

    values: NDArray[Any]
    bounds: Ints

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, row: int) -> NDArray[Any]:
        start, stop = self.bounds[row]
        return self.values[start:stop]
