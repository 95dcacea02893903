"""Lines and numbers as people type them."""

import re
from pathlib import Path

lazy from astropy.utils.data import get_readable_fileobj

from csed.errors import InputError


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, which may be compressed."""
    try:
        return re.split(r"\r\n?|\n", _read(path).decode("utf-8-sig").replace("\0", ""))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} cannot be read as UTF-8 text; save it in that form ({error})") from None


def read_start(path: Path) -> str:
    """Enough of any file to tell what it is."""
    return _read(path, 2**18).decode("utf-8-sig", "replace")


def _read(path: Path, size: int = -1) -> bytes:
    try:
        with get_readable_fileobj(path, encoding="binary") as file:
            return file.read(size)
    except (OSError, EOFError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def number(cell: str) -> float | None:
    """The number in a cell, which may have Fortran's D exponent or a typeset minus; otherwise None."""
    try:
        return float(cell.lower().replace("d", "e").replace("−", "-"))
    except ValueError:
        return None
