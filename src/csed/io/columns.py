"""One column of a table, and the numbers or marks in its cells."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.io.text_tables import GAPS, TEXT, THOUSANDS
from csed.photometry.text import number

# What a cell in a column of limits says of its flux.
NO_LIMIT, LIMIT, BELOW, ABOVE = range(4)
_LIMIT_MARKS = (
    dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "=", *GAPS), NO_LIMIT)
    | dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "u", "ul", "upper", "limit", "upper limit"), LIMIT)
    | dict.fromkeys(("<", "<=", "≤"), BELOW)
    | dict.fromkeys((">", ">=", "≥"), ABOVE)
)


class CellError(InputError):
    """A cell that cannot be read. The reader, which knows the ids, says where it is."""

    def __init__(self, column: str, row: int, cause: str) -> None:
        super().__init__(cause)
        self.column, self.row = column, row


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers or text, their unit if they have one, and which of them are masked.

    `comments` are those of the file, and the column's own description: either may state a unit.
    """

    name: str
    values: NDArray[Any]
    unit: Any = None
    masked: Bools | np.bool_ = np.False_
    comments: tuple[str, ...] = ()

    def text(self) -> NDArray[Any]:
        """The cells as text, empty where masked."""
        values = self._scalars()
        if values.dtype.kind == "S":
            values = np.strings.decode(values, "utf-8", "replace")
        words = np.strings.strip(values.astype(TEXT))
        words[self.masked] = ""
        return words

    def numbers(self) -> Floats:
        """The cells as numbers, NaN where they are empty."""
        if self.values.dtype.kind in "fiu":
            return np.where(self.masked, np.nan, self._scalars().astype(float))
        cells = [cell or "nan" for cell in self.text().tolist()]
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return np.array([self._number(row, cell) for row, cell in enumerate(_with_points(cells))])

    def bounds(self) -> tuple[Floats, Ints]:
        """The cells as numbers, and whether each is written as a limit, such as ``<3``."""
        try:
            return self.numbers(), np.zeros(len(self.values), int)
        except CellError:
            cells = self.text()
        marks = np.array(
            [_LIMIT_MARKS[cell[0]] if cell[:1] in tuple("<>≤≥") else 0 for cell in cells.tolist()]
        )
        return replace(self, values=np.strings.lstrip(cells, "<>≤≥= ")).numbers(), marks

    def limits(self) -> Ints:
        """What each cell of a column of limits says: `NO_LIMIT`, `LIMIT`, `BELOW` or `ABOVE`."""
        values, rows = np.unique(self.text(), return_inverse=True)
        marks = np.array([_LIMIT_MARKS.get(value.lower(), -1) for value in values.tolist()])[rows]
        if marks.min() < 0:
            row = int(marks.argmin())
            raise CellError(self.name, row, f"{values[rows[row]]!r} is neither true (1) nor false (0)")
        return marks

    def marks_limits(self, *, named: bool) -> bool:
        """Whether it has marks such as ``<`` or, if it is `named` for limits, says yes or no of each row."""
        cells = {cell.lower() for cell in np.unique(self.text()).tolist()}
        if not cells.isdisjoint(("<", ">", "ul", "upper limit")):
            return True
        if not named or not cells <= _LIMIT_MARKS.keys():
            return False
        # A column of detections marks the others.
        detections = re.search(r"(?<!non)(?<!non_)(?<!un)det", self.name.lower())
        return any((_LIMIT_MARKS[cell] == NO_LIMIT) == bool(detections) for cell in cells - GAPS)

    def _scalars(self) -> NDArray[Any]:
        if self.values.ndim != 1:
            raise InputError(f"column {self.name!r} has several values in each cell")
        return self.values

    def _number(self, row: int, cell: str) -> float:
        value = np.nan if cell.lower() in GAPS else number(cell)
        if value is None:
            advice = ": write it with a decimal point and no other separator" if "," in cell else ""
            raise CellError(self.name, row, f"{cell[:60]!r} is not a number{advice}")
        return value


def _with_points(cells: list[str]) -> list[str]:
    """A column with its decimal commas replaced, unless they could separate thousands."""
    if any("." in cell for cell in cells) or all(THOUSANDS.fullmatch(cell) for cell in cells if "," in cell):
        return cells
    return [cell.replace(",", ".") for cell in cells]
