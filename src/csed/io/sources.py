"""The columns of a catalogue, from a file of any format or a table in memory."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy from astropy.table import Table

from csed.errors import CsedWarning, InputError
from csed.io import formats, stated_units, text_tables
from csed.io.columns import Column
from csed.photometry import text, units

MAX_COLUMNS = 10_000


def load_columns(source: Any, is_key: Callable[[str], bool]) -> dict[str, Column]:
    """The columns, by name, of a path, an astropy table, a data frame or whatever else makes a table.

    `is_key` knows a name, such as the redshift's, by which to tell the header of a text table.
    """
    if not isinstance(source, str | os.PathLike):
        columns = _astropy_columns(_from_memory(source))
    elif (kind := formats.declared_format(path := Path(source))) is None:
        columns = _text_columns(path, text.read_lines(path), is_key)
    elif kind == formats.SPREADSHEET:
        columns = _sheet_columns(path, is_key)
    else:
        columns = _astropy_columns(formats.open_table(path, kind))
    named = _without_units([column for column in columns if column.name])
    for name, count in Counter(column.name for column in named).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}")
    return {column.name: column for column in named}


def _without_units(columns: list[Column]) -> list[Column]:
    """Move units out of names. Of W1, W1_mJy and W1_AB, only the first that there is becomes W1."""
    split = [stated_units.split_name(column.name) for column in columns]
    ranks = [(name, 0 if unit is None else 1 + stated_units.is_magnitudes(unit)) for name, unit in split]
    best = dict(sorted(ranks, reverse=True))
    return [
        replace(column, name=name if rank == best[name] else column.name, unit=column.unit or unit)
        for column, (name, unit), (_, rank) in zip(columns, split, ranks, strict=True)
    ]


def _text_columns(path: Path, lines: list[str], is_key: Callable[[str], bool]) -> list[Column]:
    header = text_tables.find_header(lines, is_key)
    if header is None:
        raise InputError("no line names the columns (for a MAGPHYS observations.dat, give --filters)")
    _check_width(header.names)
    cells = text_tables.read_text_table(lines, header)
    if hashed := text_tables.hashed_rows(lines, header):
        message = f"{path}: rows skipped as comments (put an id that starts with # in quotes)"
        warnings.warn(f"{message}: {len(hashed):,}, first on line {hashed[0]}", CsedWarning, stacklevel=2)
    stated, comments = text_tables.unit_row(lines, header), text_tables.comments(lines, header)
    return [Column(*column, comments=comments) for column in zip(header.names, cells, stated, strict=True)]


def _sheet_columns(path: Path, is_key: Callable[[str], bool]) -> list[Column]:
    sheets = formats.open_sheets(path)
    headers = {name: text_tables.find_header(lines, is_key) for name, lines in sheets.items()}
    tables = [name for name, header in headers.items() if header and header.as_wide_as_data]
    tables = [name for name in tables if any(map(is_key, headers[name].names))] or tables  # type: ignore[union-attr]
    if len(tables) != 1:
        raise InputError(f"one sheet of a workbook must be a catalogue, but here these are: {tables}")
    columns = _text_columns(path, sheets.pop(tables[0]), is_key)
    comments = (*columns[0].comments, *(line for lines in sheets.values() for line in lines))
    return [replace(column, comments=comments) for column in columns]


def _from_memory(source: Any) -> Any:
    try:
        if hasattr(source, "iloc") and not isinstance(source, Table):
            return Table.from_pandas(source, index=source.index.name is not None)
        table = Table(source, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"a {type(source).__name__} is neither a path nor a table: {error}") from None
    for name, values in source.items() if isinstance(source, Mapping) else ():
        if table[name].unit is None:
            table[name].unit = units.unit_of(values)
    return table


def _check_width(names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"csed takes tables of up to {MAX_COLUMNS:,} columns, not {len(names):,}")


def _astropy_columns(table: Any) -> list[Column]:
    _check_width(table.colnames)
    comments = tuple(_sentences(table.meta))
    columns = []
    for name, column in table.columns.items():
        unit = units.unit_of(column)
        unit = unit if str(unit).strip(" -") not in ("", "None") else None
        described = (column.info.description, *comments) if column.info.description else comments
        values, masked = np.asarray(column), np.ma.getmask(column)
        if values.dtype == object and values.ndim == 1:
            masked = masked | np.array([value is None for value in values], bool)
        columns.append(Column(name.strip(), values, unit, masked, described))
    return columns


def _sentences(meta: Any, label: str = "") -> Iterator[str]:
    """A table's keywords and comments, however they are nested."""
    if isinstance(meta, Mapping):
        for key, value in meta.items():
            yield from _sentences(value, label if key == "value" else f"{key} = ")
    elif isinstance(meta, list | tuple):
        for item in meta:
            yield from _sentences(item, label)
    elif isinstance(meta, bytes):
        yield label + meta.decode(errors="replace")
    elif isinstance(meta, str | int | float):
        yield f"{label}{meta}"
