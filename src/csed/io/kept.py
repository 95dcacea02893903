"""The user's own columns, which go into the results as they are."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.errors import InputError
from csed.io.columns import CellError, Column
from csed.io.stated_units import split_name
from csed.io.text_tables import GAPS, TEXT

MAX_LENGTH = 1000  # characters in a cell
EXACT_DIGITS = 15  # of a whole number, in double precision
# Text such as 007 or 12_3 would lose something as a number.
_NOT_A_NUMBER = re.compile(r"[-+]?0\d|.*_")
_WHOLE = re.compile(r"[-+]?\d+")


def kept_columns(
    columns: Mapping[str, Column], wanted: Iterable[str]
) -> tuple[NDArray[np.void] | None, dict[str, str]]:
    """The columns that have these names or fit these patterns, as records, and the unit of each."""
    chosen = {name: columns[name] for word in wanted for name in _named(columns, word)}
    if not chosen:
        return None, {}
    values = {name: _values(column) for name, column in chosen.items()}
    records = np.empty(len(next(iter(values.values()))), [(name, v.dtype) for name, v in values.items()])
    for name, cells in values.items():
        records[name] = cells
    return records, {name: str(column.unit or "") for name, column in chosen.items()}


def _named(columns: Mapping[str, Column], word: str) -> list[str]:
    for name in (word, split_name(word)[0]):
        if name in columns:
            return [name]
    if names := [name for name in columns if fnmatchcase(name.casefold(), word.casefold())]:
        return names
    close = "".join(f" (did you mean {name!r}?)" for name in get_close_matches(word, columns, 1))
    raise InputError(f"it has no column {word!r} to keep{close}")


def _values(column: Column) -> NDArray[Any]:
    """Numbers where nothing is lost by that, and otherwise text."""
    values = column.values
    if values.ndim == 1 and values.dtype.kind == "f":
        return np.where(column.masked, np.nan, values).astype("f4" if values.itemsize <= 4 else "f8")
    if values.ndim == 1 and np.can_cast(values.dtype, np.int64) and not np.any(column.masked):
        return values.astype(bool if values.dtype == bool else np.int64)
    text = column.text()
    # Only a text file leaves it open whether a cell is a number.
    if (values.dtype == TEXT or values.dtype.kind in "iu") and (numbers := _numbers(column)) is not None:
        return numbers
    lengths = np.strings.str_len(text)
    if lengths.max(initial=0) > MAX_LENGTH:
        raise CellError(
            column.name, int(lengths.argmax()), f"a kept cell has at most {MAX_LENGTH:,} characters"
        )
    return text.astype(f"U{lengths.max(initial=1)}")


def _numbers(column: Column) -> NDArray[Any] | None:
    text = column.text()
    cells = [cell for cell in text.tolist() if cell.lower() not in GAPS]
    if not cells or any(map(_NOT_A_NUMBER.match, cells)):
        return None
    try:
        if not all(map(_WHOLE.fullmatch, cells)):
            return column.numbers()
        if len(cells) == len(text):
            return np.array([int(cell) for cell in cells], np.int64)
        return column.numbers() if max(map(len, cells)) <= EXACT_DIGITS else None
    except CellError, OverflowError:
        return None
