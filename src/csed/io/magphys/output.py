"""Naming and writing a galaxy's ``.fit`` and ``.sed``."""

from pathlib import Path

from csed.errors import InputError
from csed.io.magphys import text

_LONGEST_NAME = 255 - len(".fit")  # bytes


def check_name(name: str, where: str) -> None:
    """Refuse a galaxy's name that would not make a file of its own in the output folder."""
    if not name or name[0] == "." or "/" in name or "\\" in name or not name.isprintable():
        raise InputError(
            f"{where}: the name {name[:60]!r} is no safe file name: it must not be empty, start with a dot, "
            "or hold a slash or a control character"
        )
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"{where}: the name {name[:60]!r}... is too long for a file name")


def write_files(folder: Path, name: str, fit: bytes, sed: bytes | None) -> None:
    """Write the ``.sed`` last, since job scripts take it to mean that the galaxy is done."""
    text.write(folder / f"{name}.fit", fit)
    if sed is not None:
        text.write(folder / f"{name}.sed", sed)
