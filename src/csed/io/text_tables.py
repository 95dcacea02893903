"""Tables as people type them and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.errors import InputError
from csed.io.stated_units import is_unit
from csed.photometry.text import number

GAPS = frozenset(("", "nan", "null", "none", "na", "n/a", "#n/a", "-", "--", "---", "...", "…", "–", "—"))
# Unlike fixed-width text, this does not give every cell the memory of the longest.
TEXT = np.dtypes.StringDType()
_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_WITHIN = 2000  # lines
_SAMPLE = 20  # rows
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d+")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_UNITS_WITHIN = 3  # lines of the header
_ROWS_AT_ONCE = 1000  # that are held as Python objects


@dataclass(frozen=True)
class Header:
    """The line of a text table that names its columns."""

    index: int
    separator: str
    names: list[str]
    commented: bool
    as_wide_as_data: bool


def find_header(lines: list[str], is_key: Callable[[str], bool]) -> Header | None:
    """Tell the header, which may be a comment, from titles, other comments and data.

    It is a line of words that splits into as many cells as the first row of numbers after it.
    """
    first_row = next((index for index, line in _content(lines[:_HEADER_WITHIN]) if _is_row(line)), None)
    headers = []
    for index, line in enumerate(lines[: _HEADER_WITHIN if first_row is None else first_row]):
        for separator in _SEPARATORS:
            names = _split(line.lstrip("# "), separator)
            if sum(map(bool, names)) > 1:
                fits = first_row is not None and len(names) == len(_split(lines[first_row], separator))
                headers.append(Header(index, separator, names, _is_comment(line), fits))

    def likelihood(header: Header) -> tuple[int, ...]:
        named, fits, bare = any(map(is_key, header.names)), header.as_wide_as_data, not header.commented
        # Prose may mention a key name, so a comment counts only if it has the width of the data.
        return named and (fits or bare), fits, named, bare, len(header.names), header.index

    return max(headers, key=likelihood, default=None)


def read_text_table(lines: list[str], header: Header) -> list[NDArray[Any]]:
    """An array of text for each of the header's names."""
    rows = (
        _cells(index, line, header)
        for index, line in _content(lines, header.index + 1)
        if not _repeats(line, header) and not (index <= header.index + _UNITS_WITHIN and _units(line, header))
    )
    columns: list[list[NDArray[Any]]] = [[np.empty(0, TEXT)] for _ in header.names]
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        for column, cells in zip(columns, zip(*chunk, strict=True), strict=True):
            column.append(np.array(cells, TEXT))
    # Each column's pieces are let go as it is joined, which halves the memory.
    return _with_points([np.concatenate(columns.pop(0)) for _ in header.names])


def _with_points(columns: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Replace decimal commas, if the first rows have some that cannot separate thousands, and no points."""
    samples = [[cell for cell in column[:_SAMPLE].tolist() if _DECIMAL.fullmatch(cell)] for column in columns]
    cells = [cell for sample in samples for cell in sample]
    if any("." in cell for cell in cells) or all(THOUSANDS.fullmatch(cell) for cell in cells):
        return columns
    # Other columns settle the matter only for one that is wholly in doubt, which ids such as 1,2 are not.
    return [
        np.strings.replace(column, ",", ".") if sample and all(map(THOUSANDS.fullmatch, sample)) else column
        for column, sample in zip(columns, samples, strict=True)
    ]


def unit_row(lines: list[str], header: Header) -> list[str | None]:
    """Each column's unit, from a row of them that is next to the header."""
    near = lines[max(header.index - 1, 0) : header.index + _UNITS_WITHIN + 1]
    rows = (_units(line, header) for line in near if line != lines[header.index])
    return next(filter(None, rows), None) or [None] * len(header.names)


def comments(lines: list[str], header: Header | None) -> tuple[str, ...]:
    """The titles and comments, other than the header and a row of units."""
    top = header.index if header else next((i for i, line in _content(lines) if _is_row(line)), 0)
    found = [
        *lines[:top],
        *(line for line in lines[top + bool(header) :] if "#" in line[:20] and _is_comment(line)),
    ]
    return tuple(line for line in found if not (header and _units(line, header)))


def _cells(index: int, line: str, header: Header) -> list[str]:
    cells = _split(line, header.separator)
    if '"' in line and _split(f"{line}{header.separator}end", header.separator)[-1] != "end":
        raise InputError(f"line {index + 1} has a quotation mark that is not closed on that line")
    if len(cells) != len(header.names):
        raise InputError(
            f"line {index + 1} has {len(cells)} cells, but the header on line {header.index + 1} has "
            f"{len(header.names)}: {line.strip()[:60]!r}"
        )
    return cells


def hashed_rows(lines: list[str], header: Header) -> list[int]:
    """Numbers of the lines that are skipped as comments, though they could be rows with an id such as #12."""
    return [
        index + 1
        for index, line in enumerate(lines)
        if line[:1] == "#"
        and line[1:2].strip()
        and _is_row(line)
        and len(_split(line, header.separator)) == len(header.names)
    ]


def _units(line: str, header: Header) -> list[str | None] | None:
    """Each column's unit, if this is a line of them."""
    cells = [cell.strip("#[] ") for cell in _split(line.lstrip("# "), header.separator)]
    cells = [cell[1:-1] if cell[:1] + cell[-1:] == "()" else cell for cell in cells]
    if len(cells) != len(header.names) or any(number(cell) not in (None, 1) for cell in cells):
        return None
    # A sentence may have as many words as the table has columns, but not so many of them units.
    if sum(map(is_unit, cells)) < (2 if header.separator == " " else 1) or _is_row(line):
        return None
    return [None if cell.lower() in GAPS else cell for cell in cells]


def _is_comment(line: str) -> bool:
    start = line.lstrip()
    # Spreadsheets put quotes round a comment, but also round an id such as #12.
    return start.startswith("#") or (start.startswith('"#') and not _is_row(line))


def _content(lines: list[str], start: int = 0) -> Iterator[tuple[int, str]]:
    """Numbered lines other than comments, rules and the empty rows that spreadsheets leave."""
    for index, line in islice(enumerate(lines), start, None):
        if line.strip(' \t,;|"-=+:\x1a\xa0') and not _is_comment(line):
            yield index, line


def _repeats(line: str, header: Header) -> bool:
    """Whether this is the header again, as when files have been joined."""
    return (
        header.names[-1] in line
        and header.names[1] in line
        and _split(line, header.separator) == header.names
    )


def _is_row(line: str) -> bool:
    """Whether a line is mostly numbers, unlike a title with a date in it."""
    cells = [cell for cell in re.split(r'[\s,;|"]+', line) if cell.lower() not in GAPS]
    numbers = [cell for cell in cells if number(cell) is not None]
    if re.search(r"\d[.,]\d|\d[eEdD][-+]?\d", line):
        return len(numbers) >= max(0.4 * len(cells), 2)
    return len(numbers) >= max(len(cells) - 1, 2)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a long line is one oversized cell to the wrong separator
        return [line]
