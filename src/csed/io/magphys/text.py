"""The two kinds of text that MAGPHYS has: tables that programs print, and lists that people type."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import dropwhile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.files import atomic
from csed.io.magphys import _text

_DESCRIPTOR = re.compile(r"(\d*)([IFE])(\d+)(?:\.(\d+))?(?:E(\d))?")
_FIELD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^\s,;]*))\s*[,;]?""")
_NUMBER = re.compile(r"""(?:^|[\s,;"'])(?:[-+−]?\.?\d|nan\b)""", re.IGNORECASE)
_PUNCTUATION = re.compile(r"""[,;"']""")


@cache
def _fields(layout: str) -> Ints:
    fields = []
    for repeat, kind, width, decimals, exponent in _DESCRIPTOR.findall(layout):
        fields += int(repeat or 1) * [(int(width), int(decimals or 0), int(exponent or 2) * (kind == "E"))]
    return np.array(fields, np.intc)


def render(table: ArrayLike, layout: str) -> bytes:
    """Print a row or a table by Fortran edit descriptors, such as ``"I10 2F8.3 E12.3E3"``, under 1P."""
    return _text.render(np.atleast_2d(np.asarray(table, float)), _fields(layout))


def as_printed(values: Floats, descriptor: str) -> Floats:
    """What a program reads back after `values` were printed."""
    return _text.parse(render(values[:, None], descriptor))[0].copy() if len(values) else values


def parse(text: bytes | memoryview, path: Path) -> tuple[Floats, Ints]:
    """The numbers in the contents of `path`, and how many of them are on each line."""
    try:
        return _text.parse(text)
    except ValueError as error:
        raise InputError(f"{path}, {error}") from None


def names_field(names: Sequence[str], width: int) -> bytes:
    """Band names in fields of so many bytes, as MAGPHYS's headers have them."""
    return b"".join(name.encode()[:width].decode(errors="ignore").encode().ljust(width) for name in names)


def split_names(field: bytes, width: int) -> list[str]:
    """The reverse of `names_field`."""
    starts = range(0, len(field.rstrip()), width)
    return [field[start : start + width].decode(errors="ignore").strip() for start in starts]


def write(path: Path, content: bytes) -> None:
    """Write a whole file, or none of it."""
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def data_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a typed file with their numbers from 1, but for blank ones and titles without a number."""
    # The Fortran takes any bytes, so a header in another encoding must do no harm.
    content = path.read_text("utf-8-sig", errors="surrogateescape")
    if "\0" in content:
        raise InputError(f"{path} is not plain text: save it as UTF-8")
    lines = ((number, line) for number, line in enumerate(content.split("\n"), 1) if line.strip(" \t,;"))
    return dropwhile(lambda item: not _NUMBER.search(item[1]), lines)


def quoted(name: str) -> str:
    """A name as it has to be typed."""
    return name if split(name) == [name] and "/" not in name else f"'{name}'" if '"' in name else f'"{name}"'


def split(line: str) -> list[str]:
    """Split on blanks, commas or semicolons, as Fortran does. Two commas in a row enclose an empty field."""
    if not _PUNCTUATION.search(line):
        return line.split()
    return ["".join(groups) for groups in _FIELD.findall(line.strip())[:-1]]


def first_field(line: str) -> str:
    """As ``split(line)[0]``, without the cost of the rest."""
    return "".join(next(_FIELD.finditer(line)).groups(""))


def has_decimal_commas(line: str) -> bool:
    """Whether commas stand inside the numbers of a line, which would split each of them in two."""
    numbers = [word for word in re.split(r"[\s;]+", line.strip())[1:] if word[:1] != ","]
    return any(re.fullmatch(r'"?[-+]?\d+,\d+([eE][-+]?\d+)?"?', word) for word in numbers)
