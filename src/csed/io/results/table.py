"""The table of results: its columns, and its forms as NumPy records, a FITS file and an astropy Table.

Records are structured arrays whose text is UTF-8. FITS allows only printable ASCII, so a file with any other
character has all its text escaped as in Python, and says so in its header.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from astropy import table
lazy from astropy.io import fits
lazy from astropy.table import Table

from csed import __version__
from csed.arrays import Ints
from csed.errors import InputError
from csed.io.results.columns import BASIC, BEST_PAIR, Column
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter
from csed.photometry.x_rays import LX

FORMAT = 2
OK = "ok"
ESTIMATES = {
    "best": "best fit",
    "p025": "2.5th percentile",
    "p16": "16th percentile",
    "p50": "median",
    "p84": "84th percentile",
    "p975": "97.5th percentile",
}
ESCAPED = "ESCAPED"  # the keyword of a file whose text is escaped
_FITS_BLOCK = 2880
FITS_MAX_COLUMNS = 999
_FITS_TYPES = {"S": "A", "bool": "L", "int32": "J", "int64": "K", "float32": "E", "float64": "D"}

Records = NDArray[np.void]
Row = tuple[Any, ...]
Metadata = Mapping[str, str | float | bool]


def float_type(units: Iterable[str]) -> str:
    """That of a column which holds values in these units. A luminosity overflows single precision."""
    return "float64" if LX.unit in units else "float32"


@dataclass(frozen=True)
class Layout:
    """The columns for some parameters and bands, and the means to fill them.

    Attributes
    ----------
    parameters
        Each has a column for each of `ESTIMATES`.
    bands
        The filters' names. Each has a column for the flux of the best fit.
    units
        Of those of `bands` that are not in Jy.
    leading, trailing
        The columns before the parameters, and those that products add after the bands.
    best
        What the best fit is, in words.
    """

    parameters: tuple[Parameter, ...]
    bands: tuple[str, ...]
    units: Mapping[str, str] = frozendict()
    leading: tuple[Column, ...] = BASIC
    trailing: tuple[Column, ...] = ()
    best: str = BEST_PAIR

    @classmethod
    def of(cls, parameters: Sequence[Parameter], filters: Sequence[Filter], **others: Any) -> Layout:
        """The layout for these filters."""
        units = frozendict({band.name: band.unit for band in filters if band.line})
        return cls(tuple(parameters), tuple(band.name for band in filters), units, **others)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """All of them, in order."""
        return (*self.leading, *self._estimates, *self.models, *self.trailing)

    @cached_property
    def _estimates(self) -> list[Column]:
        columns = []
        for parameter in self.parameters:
            logarithm = parameter.name.startswith("log_") and parameter.unit
            definition = f"{parameter.definition} [{parameter.unit}]" if logarithm else parameter.definition
            unit = "" if logarithm else parameter.unit
            for suffix, estimate in ESTIMATES.items():
                name = f"{parameter.name}_{suffix}"
                columns.append(Column(name, "float32", f"{definition}: {estimate}", unit))
        return columns

    @cached_property
    def models(self) -> list[Column]:
        """Those for the fluxes of the best fit."""
        dtype = float_type(self.units.values())
        if sum(map(len, (self.leading, self._estimates, self.bands, self.trailing))) > FITS_MAX_COLUMNS:
            return [Column("model", dtype, "best fit in each band", "Jy", (len(self.bands),))]
        columns = []
        # FITS readers ignore case, and MAGPHYS lets two filters have one name.
        seen: Counter[str] = Counter()
        for band in self.bands:
            name = f"model_{printable(band):.56}"
            repeat = seen[name.lower()] = seen[name.lower()] + 1
            name += f"#{repeat}" if repeat > 1 else ""
            unit = self.units.get(band, "Jy")
            quantity = "luminosity" if unit == LX.unit else "flux"
            columns.append(Column(name, float_type([unit]), f"{quantity} of the {self.best}", unit))
        return columns

    def row(self, id: str, flags: str, estimates: ArrayLike, model: ArrayLike, **others: Any) -> Row:
        """The row of a fitted galaxy.

        Parameters
        ----------
        id, flags
            As in the table.
        estimates
            Of shape (parameters, 6), in the order of `ESTIMATES`.
        model
            The best fit's flux in each band, in Jy.
        **others
            The other `leading` and `trailing` columns. What is left out is NaN, zero, false or empty.
        """
        given = {"id": id, "status": OK, "flags": flags} | others
        fluxes = [model] if self.models[0].shape else np.asarray(model).tolist()
        return (
            *(_cell(column, given) for column in self.leading),
            *np.ravel(estimates).tolist(),
            *fluxes,
            *(_cell(column, given) for column in self.trailing),
        )

    def failure(self, id: str, redshift: float, reason: str, cells: Mapping[str, Any] | None = None) -> Row:
        """The row of a galaxy that was not fitted, with any other `cells` that it has."""
        estimates = np.full((len(self.parameters), len(ESTIMATES)), np.nan)
        others = {**(cells or {}), "redshift": redshift, "status": reason}
        return self.row(id, "", estimates, np.full(len(self.bands), np.nan), **others)

    def records(self, rows: Sequence[Row]) -> Records:
        """Rows as one array, with text columns just wide enough."""
        dtype = [
            (column.name, f"S{max([1, *(len(row[place]) for row in rows)])}")
            if column.dtype == "S"
            else (column.name, column.dtype, column.shape)
            for place, column in enumerate(self.columns)
        ]
        return np.array(list(rows), dtype)


def _cell(column: Column, given: Mapping[str, Any]) -> Any:
    if column.dtype != "S":
        return given.get(column.name, np.nan if "float" in column.dtype else 0)
    text = given.get(column.name, "")
    return (text if isinstance(text, str) else ",".join(text)).encode()


def _names(records: Records, kind: str) -> list[str]:
    """Of the columns of one of NumPy's kinds: ``"S"`` for text, ``"b"`` for booleans."""
    return [name for name in records.dtype.names or () if records.dtype[name].kind == kind]


def needs_escapes(text: NDArray[np.bytes_]) -> bool:
    """Whether this UTF-8 has anything that FITS does not allow."""
    return bool(text.tobytes().translate(None, b"\0" + bytes(range(ord(" "), ord("~") + 1))))


def escaped(text: NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    """UTF-8 as printable ASCII."""
    if not needs_escapes(text) and b"\\" not in text.tobytes():
        return text
    return np.strings.encode(np.strings.decode(text, "utf-8"), "unicode_escape")


@dataclass(frozen=True)
class RowFormat:
    """What a FITS table must allow for to hold some records. Its header needs this before any row.

    Attributes
    ----------
    plain, escaped
        The type of a row, with its text as it is and escaped.
    needs_escapes
        Whether the second is to be used.
    """

    plain: np.dtype[np.void]
    escaped: np.dtype[np.void]
    needs_escapes: bool

    @classmethod
    def of(cls, records: Records) -> RowFormat:
        """The least that holds these records."""
        text = {name: records[name] for name in _names(records, "S")}
        names = records.dtype.names or ()
        wider = [(name, escaped(text[name]).dtype if name in text else records.dtype[name]) for name in names]
        return cls(records.dtype, np.dtype(wider), any(map(needs_escapes, text.values())))

    def __or__(self, other: RowFormat) -> RowFormat:
        plain = np.result_type(self.plain, other.plain)
        wider = np.result_type(plain, self.escaped, other.escaped)
        return RowFormat(plain, wider, self.needs_escapes or other.needs_escapes)


def write_table(path: Path, layout: Layout, metadata: Metadata, records: Records) -> None:
    """Write records as a FITS table. `metadata` has header keywords of up to eight letters."""
    with path.open("wb") as file:
        writer = TableWriter(file, layout, metadata, RowFormat.of(records), len(records))
        writer.put(np.arange(len(records)), records)


class TableWriter:
    """Writes the rows of a FITS table in any order, so that they need never all be in memory."""

    def __init__(
        self, file: IO[bytes], layout: Layout, metadata: Metadata, row: RowFormat, length: int
    ) -> None:
        self._escape, dtype = row.needs_escapes, row.escaped if row.needs_escapes else row.plain
        cards: list[tuple[str, Any]] = [("XTENSION", "BINTABLE"), ("BITPIX", 8), ("NAXIS", 2)]
        cards += [("NAXIS1", dtype.itemsize), ("NAXIS2", length), ("PCOUNT", 0), ("GCOUNT", 1)]
        cards += [("TFIELDS", len(layout.columns)), ("EXTNAME", "RESULTS"), ("LONGSTRN", "OGIP 1.0")]
        cards += _keywords(metadata).items()
        cards += [(ESCAPED, True)] * self._escape
        for n, column in enumerate(layout.columns, 1):
            repeat = dtype[column.name].itemsize // (np.dtype(column.dtype).itemsize or 1)
            cards += [(f"TTYPE{n}", column.name), (f"TFORM{n}", f"{repeat}{_FITS_TYPES[column.dtype]}")]
            cards += [(f"TUNIT{n}", column.unit)] if column.unit else []
            cards += [(f"TCOMM{n}", printable(column.description))]
        primary = fits.Header([("SIMPLE", True), ("BITPIX", 8), ("NAXIS", 0), ("EXTEND", True)])
        file.write((primary.tostring() + fits.Header(cards).tostring()).encode("ascii"))
        self._file, self._start, self._dtype = file, file.tell(), dtype.newbyteorder(">")
        size = length * dtype.itemsize
        file.truncate(self._start + size + -size % _FITS_BLOCK)

    def put(self, rows: Ints, records: Records) -> None:
        """Write records as these rows of the table."""
        given, records = records, records.astype(self._dtype)
        for name in _names(records, "S") if self._escape else ():
            records[name] = escaped(given[name])
        for name in _names(records, "b"):
            records[name].view(np.uint8)[:] = np.where(records[name], ord("T"), ord("F"))
        scatter(self._file, self._start, rows, records)


def scatter(file: IO[bytes], start: int, rows: Ints, array: NDArray[Any]) -> None:
    """Write an array as these rows of a longer one that begins at byte `start` of a file.

    A memory map would be shorter, but kills the process without a word when the disk is full.
    """
    order = np.argsort(rows, kind="stable")
    rows, data = rows[order], array[order].tobytes()
    size = len(data) // max(len(rows), 1)
    firsts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
    for first, stop in zip(firsts, [*firsts[1:], len(rows)], strict=False):
        file.seek(start + int(rows[first]) * size)
        file.write(data[first * size : stop * size])


def as_table(layout: Layout, metadata: Metadata, records: Records) -> Table:
    """Records as an astropy Table."""
    columns = ((column.name, column.unit, column.description) for column in layout.columns)
    return _table(records, columns, _keywords(metadata))


def read_header(path: Path) -> fits.Header:
    """That of a results file. Raises `InputError` if the file is something else, or is not all there."""
    try:
        with warnings.catch_warnings(action="ignore"), fits.open(path) as file:
            header, place = file[1].header, file.fileinfo(1)
        whole = path.stat().st_size >= place["datLoc"] + place["datSpan"]
    except (IndexError, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        whole = False
    if not whole:
        raise InputError(
            f"{path} is damaged or cut short: restore it, or start again with csed fit --overwrite"
        )
    if "CSEDFMT" not in header:
        raise InputError(f"{path} is not a table of csed's results")
    check_format(header["CSEDFMT"], path)
    return header


def is_as_written(header: fits.Header) -> bool:
    """Whether `TableWriter` made this header. Other programs put the columns' cards before the keywords."""
    return bool(header.index("CSEDFMT") < header.index("TTYPE1"))


def read_table(path: Path) -> Table:
    """The table in a results file, just as `as_table` gives it. Its numbers are read on demand."""
    header = read_header(path)
    columns = [
        (header[f"TTYPE{n}"], header.get(f"TUNIT{n}", ""), header.get(f"TCOMM{n}", ""))
        for n in range(1, header["TFIELDS"] + 1)
    ]
    own = header[header.index("CSEDFMT") :]
    metadata = {key: value for key, value in own.items() if not re.fullmatch(rf"T[A-Z]+\d+|{ESCAPED}", key)}
    with fits.open(path, character_as_bytes=True) as file:
        data = {name: np.asarray(file[1].data[name]) for name, _, _ in columns}
    for name, values in data.items() if header.get(ESCAPED) else ():
        if values.dtype.kind == "S":
            data[name] = np.strings.encode(np.strings.decode(values, "unicode_escape"))
    return _table(data, columns, metadata)


def as_text(column: Any) -> NDArray[np.str_]:
    """A column of text as `str`, whether it is held so or as UTF-8."""
    values = np.asarray(column)
    return np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values.astype(str)


def check_format(version: int, path: Path) -> None:
    """Refuse what a later csed has written."""
    if version > FORMAT:
        raise InputError(f"{path} has results of format {version}, and this csed reads up to {FORMAT}")


def _table(data: Any, columns: Iterable[tuple[str, str, str]], metadata: Metadata) -> Table:
    result = []
    for name, unit, description in columns:
        values = np.asarray(data[name])
        # Text beyond ASCII stays as UTF-8, which astropy shows and compares as str and can write to FITS.
        if values.dtype.kind == "S" and values.tobytes().isascii():
            values = values.astype(str)
        result.append(table.Column(values, name, unit=unit or None, description=description, copy=False))
    return table.Table(result, meta=dict(metadata), copy=False)


def _keywords(metadata: Metadata) -> Metadata:
    given = {key: printable(value) if isinstance(value, str) else value for key, value in metadata.items()}
    return {"CSEDFMT": FORMAT, "CSEDVER": __version__, **given}


def printable(text: str) -> str:
    """FITS headers hold printable ASCII only, so anything else is escaped as Python would."""
    return text.encode("unicode_escape").decode("ascii")
