"""Kinds of option that several commands take."""

import argparse
from pathlib import Path

from csed.errors import InputError
from csed.files import atomic
from csed.survey.folder import Folder, refuse_run_file


def numbers(text: str) -> list[float]:
    """The type of an option that takes numbers separated by commas."""
    return [float(word) for word in text.split(",")]


def names(text: str) -> list[str]:
    """The type of an option that takes names separated by commas."""
    return [word.strip() for word in text.split(",") if word.strip()]


def add_output(parser: argparse.ArgumentParser, help: str, required: bool = False) -> None:
    """Add ``--out FILE`` and ``--overwrite``."""
    parser.add_argument("--out", type=Path, required=required, metavar="FILE", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE")


def check_output(path: Path, overwrite: bool) -> None:
    """Refuse to replace a file unasked or one of a run's at all, and make its folder."""
    refuse_run_file(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or allow it with --overwrite")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_output(path: Path, content: bytes, owner: Folder | None) -> None:
    """Write a file. One that has an `owner` lies in that folder, and goes when its run does."""
    with atomic(path) as scratch:
        scratch.write_bytes(content)
        if owner:
            owner.ledger.record(path.name, scratch)
