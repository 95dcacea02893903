"""The columns of a catalogue, from a file of any format or a table in memory."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.arrays import Bools, Floats
from csed.errors import CsedWarning, InputError
from csed.io import text_tables
from csed.photometry import text

MAX_COLUMNS = 10_000

_SIGNATURES = {"SIMPLE  =": "fits", "<?xml": "votable", "<VOTABLE": "votable", "# %ECSV": "ascii.ecsv"}
# As in "W1 [mJy]" or "W1_mJy_err".
_UNIT_IN_NAME = re.compile(
    r"(?P<name>.+?)(?:\s*[\[(](?P<bracketed>.*(?:jy|mag|pc|erg).*|ab)[\])]|_(?P<suffix>[mnuµμ]?jy))(?P<rest>_.+)?",
    re.IGNORECASE,
)
_OTHER_UNIT = re.compile(r"\b(?:[mnuµμ]|micro|milli|nano)-?Jy\b|\bAB\b")
_TRUE, _FALSE = ("1", "1.0", "true", "t", "yes", "y", "<"), ("0", "0.0", "false", "f", "no", "n", "=")


class CellError(InputError):
    """A cell that cannot be read. The reader, which knows the ids, says where it is."""

    def __init__(self, column: str, row: int, cause: str) -> None:
        super().__init__(cause)
        self.column, self.row = column, row


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers or text, their unit if they have one, and which of them are masked.

    `hint` is a unit that the comments at the top of a text table mention, perhaps for something else.
    """

    name: str
    values: NDArray[Any]
    unit: Any = None
    masked: Bools | np.bool_ = np.False_
    hint: str | None = None

    def text(self) -> NDArray[np.str_]:
        """The cells as text, empty where masked."""
        values = self._scalars()
        words = (
            np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values.astype(str)
        )
        return np.where(self.masked, "", np.strings.strip(words))

    def numbers(self) -> Floats:
        """The cells as numbers, NaN where they are empty."""
        if self.values.dtype.kind in "fiu":
            return np.where(self.masked, np.nan, self._scalars().astype(float))
        cells = self.text()
        cells = np.where(cells == "", "nan", cells).tolist()
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return np.array([self._number(row, cell) for row, cell in enumerate(_with_points(cells))])

    def truths(self) -> Bools:
        """The cells as true or false, false where they are empty."""
        values, rows = np.unique(self.text(), return_inverse=True)
        words = np.strings.lower(values)
        unknown = ~np.isin(words, (*_TRUE, *_FALSE, *text_tables.GAPS))[rows]
        if unknown.any():
            row = int(unknown.argmax())
            raise CellError(self.name, row, f"{str(values[rows[row]])!r} is neither true (1) nor false (0)")
        return np.isin(words, _TRUE)[rows]

    def _scalars(self) -> NDArray[Any]:
        if self.values.ndim != 1:
            raise InputError(f"column {self.name!r} has several values in each cell")
        return self.values

    def _number(self, row: int, cell: str) -> float:
        value = np.nan if cell.lower() in text_tables.GAPS else text.number(cell)
        if value is None:
            advice = ": write it with a decimal point and no other separator" if "," in cell else ""
            if cell.startswith("<"):
                advice = ": declare an upper limit in a column of its own, named <band>_limit"
            raise CellError(self.name, row, f"{cell!r} is not a number{advice}")
        return value


def _with_points(cells: list[str]) -> list[str]:
    """A column with its decimal commas replaced, unless they could separate thousands."""
    if any("." in cell for cell in cells) or all(
        re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", cell) for cell in cells if "," in cell
    ):
        return cells
    return [cell.replace(",", ".") for cell in cells]


def declared_format(path: Path) -> str | None:
    """astropy's name for the format of a file that declares one, or None for plain text."""
    start = text.read_start(path).lstrip()
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)


def load_columns(source: Any, is_redshift: Callable[[str], bool]) -> dict[str, Column]:
    """The columns, by name, of a path, an astropy table, a data frame or whatever else makes a table."""
    if not isinstance(source, str | os.PathLike):
        columns = _astropy_columns(_from_memory(source))
    elif kind := declared_format(Path(source)):
        columns = _astropy_columns(_from_file(Path(source), kind))
    else:
        columns = _text_columns(Path(source), is_redshift)
    named = []
    for column in columns:
        if match := _UNIT_IN_NAME.fullmatch(column.name):
            unit = match["bracketed"] or match["suffix"] if column.unit is None else column.unit
            column = replace(column, name=match["name"] + (match["rest"] or ""), unit=unit)
        named += [column] if column.name else []
    for name, count in Counter(column.name for column in named).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}")
    return {column.name: column for column in named}


def _text_columns(path: Path, is_redshift: Callable[[str], bool]) -> list[Column]:
    lines = text.read_lines(path)
    header = text_tables.find_header(lines, is_redshift)
    if header is None:
        raise InputError("no line names the columns (for a MAGPHYS observations.dat, give --filters)")
    _check_width(header.names)
    cells, units = text_tables.read_text_table(lines, header)
    if hashed := text_tables.hashed_rows(lines, header):
        message = f"{path}: rows skipped as comments (put an id that starts with # in quotes)"
        warnings.warn(f"{message}: {len(hashed):,}, first on line {hashed[0]}", CsedWarning, stacklevel=2)
    mentions = (_OTHER_UNIT.search(line) for line in lines[: header.index + 3])
    hint = next((match[0] for match in mentions if match), None)
    return [Column(*column, hint=hint) for column in zip(header.names, cells, units, strict=True)]


def _from_memory(source: Any) -> Any:
    from astropy.table import Table

    try:
        if hasattr(source, "iloc") and not isinstance(source, Table):
            return Table.from_pandas(source, index=source.index.name is not None)
        return Table(source, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"a {type(source).__name__} is neither a path nor a table: {error}") from None


def _from_file(path: Path, kind: str) -> Any:
    from astropy.table import Table
    from astropy.units import UnitsWarning

    options: dict[str, dict[str, Any]] = {
        "fits": {"mask_invalid": True},
        "votable": {"use_names_over_ids": True},
    }
    source = text.read_lines(path) if kind == "ascii.ecsv" else path
    try:
        with warnings.catch_warnings():
            # Only the units of the columns that are used matter, and those are checked later.
            warnings.simplefilter("ignore", UnitsWarning)
            return Table.read(source, format=kind, **options.get(kind, {}))
    except Exception as error:  # astropy's readers raise many kinds for a damaged file
        raise InputError(f"it is damaged or holds no table: {error}") from None


def _check_width(names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"csed takes tables of up to {MAX_COLUMNS:,} columns, not {len(names):,}")


def _astropy_columns(table: Any) -> list[Column]:
    _check_width(table.colnames)
    columns = []
    for name, column in table.columns.items():
        unit = getattr(column, "unit", None)
        unit = unit if str(unit).strip(" -") not in ("", "None") else None
        columns.append(Column(name.strip(), np.asarray(column), unit, np.ma.getmask(column)))
    return columns
