"""``csed report``: one HTML page on a run."""

import argparse
from pathlib import Path

from csed.cli.options import add_output, check_output, write_output
from csed.report.page import report
from csed.survey.folder import Folder
from csed.survey.results import read_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="from csed fit")
    add_output(parser, "the page (default: DIR/report.html)")
    parser.add_argument("--library", metavar="DIR", help="where the library now is, if it has moved")


def run(arguments: argparse.Namespace) -> None:
    results = read_results(arguments.folder, arguments.library)
    out = arguments.out or arguments.folder / "report.html"
    check_output(out, arguments.overwrite)
    write_output(out, report(results), None if arguments.out else Folder(arguments.folder))
    print(f"Wrote {out}.")
