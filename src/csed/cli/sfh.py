"""``csed sfh``: write a run's star formation histories as a table, on any grid if it kept its weights."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
lazy from astropy.table import Column, Table

from csed import __version__
from csed.cli.options import add_output, check_output, numbers
from csed.errors import InputError
from csed.files import atomic
from csed.io.results.table import ESCAPED, OK, as_text, escaped, needs_escapes
from csed.posterior.sfh import SAMPLINGS, StarFormationHistory
from csed.posterior.times import STEP
from csed.survey.folder import Folder
from csed.survey.results import read_results

FORMAT = 1
UNITS = {"lookback": "yr", "edges": "yr", "probability": None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="from csed fit --sfh or --keep-weights")
    add_output(parser, "a FITS table (default: DIR/sfh.fits)")
    parser.add_argument("--library", metavar="DIR", help="where the library now is, if it has moved")
    redoing = parser.add_argument_group("for a run with --keep-weights")
    grid = redoing.add_mutually_exclusive_group().add_argument
    grid("--step", type=float, metavar="DEX", help=f"between look-back times (default: {STEP})")
    grid("--lookback", type=numbers, metavar="T1,T2,...", help="look-back times of your own, in years")
    add = redoing.add_argument
    add("--percentiles", dest="levels", type=numbers, metavar="P1,P2,...", help="besides 16, 50 and 84")
    add("--sampling", choices=SAMPLINGS, help="the mean over each step (default), or the value at its time")
    add(
        "--window",
        type=numbers,
        action="append",
        default=[],
        metavar="START,STOP",
        help="also give the mean SFR between these look-back times, in years; may be repeated",
    )


def run(arguments: argparse.Namespace) -> None:
    folder, results = Folder(arguments.folder), read_results(arguments.folder, arguments.library)
    out = arguments.out or folder.histories
    if any(len(window) != 2 for window in arguments.window):
        raise InputError("a window is two look-back times in years, such as --window 0,1e8")
    check_output(out, arguments.overwrite)
    given = {name: getattr(arguments, name) for name in ("lookback", "step", "levels", "sampling")}
    options = {name: value for name, value in given.items() if value is not None}
    fitted = np.flatnonzero(results.table["status"] == OK)
    if not len(fitted):
        raise InputError(f"no galaxy in {arguments.folder} was fitted")

    table = Table(results.table["id", "redshift"].columns)
    # The nearest galaxy has the longest history, so it sets the width of the columns.
    for row in fitted[np.argsort(results.redshift[fitted])]:
        for name, values in _columns(results.sfh(row, **options), arguments.window).items():
            if name not in table.columns:
                blank = np.full((len(table), *values.shape), np.nan, np.float32)
                table.add_column(
                    Column(blank, name, unit=UNITS.get(name, "solMass / yr"), copy=False), copy=False
                )
            table[name].data[(row, *map(slice, values.shape))] = values
    table.meta = {"CSEDVER": __version__, "CSEDSFH": FORMAT, "SAMPLING": arguments.sampling or SAMPLINGS[0]}
    table.meta |= {
        f"WINDOW{n}": "{:g} to {:g} yr".format(*window) for n, window in enumerate(arguments.window, 1)
    }
    ids = np.strings.encode(as_text(table["id"]), "utf-8")
    if needs_escapes(ids):
        table["id"], table.meta[ESCAPED] = escaped(ids), True
    with atomic(out) as scratch:
        table.write(scratch, format="fits")
        if out.resolve() == folder.histories.resolve():
            folder.ledger.record(folder.histories.name, scratch)
    print(f"Wrote the histories of {len(fitted):,} galaxies to {out}.")


def _columns(history: StarFormationHistory, windows: list[list[float]]) -> dict[str, Any]:
    names = [f"p{level:g}".replace(".", "_") for level in history.percentiles]
    columns = {"lookback": history.lookback, "edges": history.edges}
    columns |= dict(zip(names, history.percentiles.values(), strict=True))
    columns |= {"probability": history.probability, "best": history.best}
    for n, (start, stop) in enumerate(windows, 1):
        means = history.mean_sfr(start, stop, list(history.percentiles))
        columns |= {f"window{n}_{name}": mean for name, mean in zip(names, means, strict=True)}
    return columns
