"""Matching the rows of a table, which its user may have sorted or cut, with what the run stored for them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.arrays import Ints
from csed.errors import InputError

type Columns = Mapping[str, NDArray[Any]]


def stored_rows(table: Columns, stored: Columns, flux: NDArray[Any], path: Path, as_written: bool) -> Ints:
    """For each row of a table, the row of the catalogue that it is the result of.

    Parameters
    ----------
    table, stored
        The columns that tell galaxies apart, ``id`` first: as they are now, and as the run made them.
    flux
        The catalogue's. Rows that agree in it too are one galaxy, listed twice.
    path
        Of the table, for messages.
    as_written
        Whether the file is the one that csed wrote, and not one that was read and written again.
    """
    if as_written and all(
        np.array_equal(table[name], stored[name], equal_nan=name != "id") for name in table
    ):
        return np.arange(len(flux))
    places = defaultdict(list)
    for row, key in enumerate(_keys({name: stored[name] for name in table})):
        places[key].append(row)
    alike = {
        key: rows[0]
        for key, rows in places.items()
        if all(np.array_equal(flux[rows[0]], flux[row], equal_nan=True) for row in rows[1:])
    }
    keys = list(_keys(table))
    for row, key in enumerate(keys, 1):
        if key not in alike:
            count = "several galaxies have" if key in places else "no galaxy has"
            raise InputError(
                f"{path} has been edited, and in its run {count} the {' and '.join(table)} of row {row} "
                f"({key[0]}): restore the table, or make it again with csed fit --overwrite"
            )
    return np.array([alike[key] for key in keys], int)


def _keys(columns: Columns) -> Iterator[tuple[Any, ...]]:
    """FITS keeps no blanks at the end of text, and NaN equals nothing."""
    ids, *numbers = columns.values()
    filled = (np.nan_to_num(column, nan=np.inf).tolist() for column in numbers)
    return zip(np.strings.rstrip(ids).tolist(), *filled, strict=True)
