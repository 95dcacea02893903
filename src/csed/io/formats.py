"""Telling a table's format from its first bytes, and opening those that other libraries read."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pyfive
lazy import python_calamine
lazy from astropy.io import fits
lazy from astropy.table import Column, Table, meta
lazy from astropy.units import UnitsWarning

from csed.errors import InputError
from csed.photometry import text

SPREADSHEET = "spreadsheet"
# By astropy's names. Bytes that are not UTF-8 have become U+FFFD.
_SIGNATURES = {
    "fits": r"SIMPLE  =",
    "votable": r"\s*<(\?xml|VOTABLE)",
    "ascii.ecsv": r"\s*# %ECSV",
    "parquet": r"PAR1",
    "hdf5": r"\ufffdHDF",
    SPREADSHEET: r"PK\x03\x04|\ufffd+\x11\ufffd",
    "ascii.cds": r"(?s:.*?\n)?Byte-by-byte Description",
    "ascii.ipac": r"(\s*\\.*\n)*\s*\|.*\n\|[- ]*(char|int|long|double|real|float|date|[cildrf])[- ]*\|",
    "ascii.sextractor": r"# +1 +[A-Za-z]\w*\b.*\s+# +\d+ +[A-Za-z]",
}


def declared_format(path: Path) -> str | None:
    """The format of a file that declares one, or None for plain text."""
    start = re.sub(r"\r\n?", "\n", text.read_start(path))
    found = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    return found or ("ascii.cds" if _readme(path) else None)


def _readme(path: Path) -> Path | None:
    """VizieR's description of a file, if it lies beside it."""
    readme = path.with_name("ReadMe")
    heading = rf"Byte-by-byte Description of file:.*(?<![\w.]){re.escape(path.name.removesuffix('.gz'))}"
    return readme if readme.is_file() and re.search(heading, text.read_start(readme)) else None


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        # Only the units of the columns that are used matter, and those are checked later.
        with warnings.catch_warnings(action="ignore", category=UnitsWarning):
            yield
    except InputError:
        raise
    except Exception as error:  # each library raises its own kinds for a damaged file
        raise InputError(
            f"it is damaged or holds no table that csed can read as {kind} ({error}); "
            "if it is whole, save it in another format, such as ECSV"
        ) from None


def open_table(path: Path, kind: str) -> Any:
    """The astropy table in a file of a `declared_format` other than a spreadsheet."""
    with _reading(kind.removeprefix("ascii.")):
        if kind == "hdf5":
            return _hdf5(path)
        if kind == "fits":
            table = Table.read(path, format=kind, mask_invalid=True)
            table.meta["primary"] = [{key: value} for key, value in fits.getheader(path, 0).items()]
            return table
        if kind == "votable":
            return Table.read(path, format=kind, use_names_over_ids=True)
        if kind == "parquet":
            return _parquet(path)
        if kind == "ascii.cds" and (readme := _readme(path)):
            return Table.read(str(path), format=kind, readme=str(readme))
        return Table.read([line for line in text.read_lines(path) if line.strip()], format=kind, guess=False)


def _parquet(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # that astropy did not write it
        return Table.read(path, format="parquet")


def _hdf5(path: Path) -> Any:
    """One table, as astropy writes it, or one group with an array for each column."""
    with pyfive.File(str(path)) as file:
        datasets: dict[str, Any] = {}
        file.visititems(lambda name, item: datasets.update({name: item} if hasattr(item, "dtype") else {}))
        tables = [name for name, item in datasets.items() if item.dtype.names]
        groups = {name.rpartition("/")[0] for name in datasets}
        if len(tables or groups) != 1:
            raise InputError(f"an HDF5 file must hold one table, but this has {sorted(tables or groups)}")
        if not tables:
            table = Table(meta=dict(file.attrs) | dict(file[groups.pop() or "/"].attrs))
            for name, item in datasets.items():
                unit = _decoded(item.attrs.get("unit", item.attrs.get("units")))
                table[name.rpartition("/")[2]] = Column(item[...], unit=unit)
            return table
        table = Table(datasets[tables[0]][...], meta=dict(file.attrs) | dict(datasets[tables[0]].attrs))
        if (lines := datasets.get(f"{tables[0]}.__table_column_meta__")) is not None:
            header = meta.get_header_from_yaml(map(_decoded, lines[...]))
            table.meta["comments"] = header.get("meta", {}).get("comments", [])
            for column in header["datatype"]:
                table[column["name"]].unit = column.get("unit")
    return table


def _decoded(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def open_sheets(path: Path) -> dict[str, list[str]]:
    """Each sheet of an Excel or OpenDocument workbook, as lines with tabs between the cells."""
    sheets = {}
    with _reading("a workbook"), path.open("rb") as file:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            content = io.StringIO()
            csv.writer(content, delimiter="\t").writerows(map(_cell, row) for row in rows)
            sheets[name] = content.getvalue().splitlines()
    return sheets


def _cell(value: Any) -> str:
    # A workbook holds every number as a float, an id too.
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
