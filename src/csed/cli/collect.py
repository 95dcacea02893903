"""``csed collect``: gather a tree of MAGPHYS ``.fit`` files into one table."""

import argparse
from pathlib import Path

from csed.errors import InputError
from csed.files import atomic
from csed.io.magphys.collect import collect
from csed.io.results.table import OK, write_table
from csed.survey.folder import refuse_run_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="searched for .fit files at any depth")
    parser.add_argument("--out", type=Path, metavar="PATH", help="a .fits file, or a folder (default: DIR)")
    parser.add_argument("--overwrite", action="store_true", help="replace a table that is already there")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or arguments.folder / "results.fits"
    if out.suffix.lower() != ".fits":
        out /= "results.fits"
    refuse_run_file(out)
    if out.exists() and not arguments.overwrite:
        raise InputError(f"{out} exists: give --overwrite, or another place with --out")
    layout, records = collect(arguments.folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as scratch:
        write_table(scratch, layout, {"LIBRARY": "not known: collected from MAGPHYS .fit files"}, records)
    failed = records["status"][records["status"] != OK.encode()]
    print(f"Collected {len(records):,} files into {out}.")
    if len(failed):
        print(f"Of no use, with the reason as their status: {len(failed):,}. The first: {failed[0].decode()}")
    if flagged := int((records["flags"] != b"").sum()):
        print(f"With flags to read before quoting a number: {flagged:,}.")
