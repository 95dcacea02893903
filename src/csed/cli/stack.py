"""``csed stack``: the mean star formation history of a run's galaxies, as a table and a figure."""

import argparse
import io
from pathlib import Path

from csed.cli.options import add_output, check_output, numbers, write_output
from csed.errors import InputError
from csed.io.results.table import OK
from csed.plots.stack import plot_stack
from csed.plots.style import render
from csed.survey.folder import Folder
from csed.survey.results import read_results
from csed.survey.stack import STEP, stack_histories


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="from csed fit; it is quickest with --keep-weights")
    add("ids", nargs="*", metavar="ID", help="which galaxies (default: all whose good_fit is true)")
    add("--by", metavar="COLUMN", help="make a stack for each value of this column of the results")
    add("--bins", type=numbers, metavar="E1,E2,...", help="or for each bin in it; as --bins=-2,0 if negative")
    add("--normalise", action="store_true", help="divide each history by its stellar mass")
    add("--step", type=float, default=STEP, metavar="DEX", help="in look-back time (default: %(default)s)")
    add_output(parser, "an ECSV table, with the figure beside it (default: DIR/stack.ecsv)")
    add("--format", choices=("png", "pdf"), default="png", help="of the figure (default: %(default)s)")
    add("--library", metavar="DIR", help="where the library now is, if it has moved")


def run(arguments: argparse.Namespace) -> None:
    results = read_results(arguments.folder, arguments.library)
    out = arguments.out or arguments.folder / "stack.ecsv"
    if out.suffix != ".ecsv":
        raise InputError(f"the table is ECSV, so its name ends in .ecsv: not {out}")
    picture = out.with_suffix(f".{arguments.format}")
    for path in (out, picture):
        check_output(path, arguments.overwrite)
    rows = [row for id in arguments.ids for row in results.rows(id)] or None
    options = {name: getattr(arguments, name) for name in ("by", "bins", "normalise", "step")}
    stack, text = stack_histories(results, rows, **options), io.StringIO()
    stack.write(text, format="ascii.ecsv")
    owner = None if arguments.out else Folder(arguments.folder)
    write_output(out, text.getvalue().encode(), owner)
    write_output(picture, render(plot_stack(stack), arguments.format), owner)
    groups = stack[stack["start"] == 0]
    for name, count in groups.iterrows("group", "n"):
        print(f"{count:>9,}  {name}")
    fitted = (results.table["status"] == OK).sum()
    print(f"Stacked {groups['n'].sum():,} of {fitted:,} fitted galaxies into {out} and {picture}.")
