"""Processor time around the fits: start-up, new redshifts, and the other commands."""

import itertools
import sys
from pathlib import Path

import numpy as np
from common import BANDS, CSED, Context, Figure, cost, seconds

from csed import Fitter, draw_mocks
from csed.mocks.table import write_mocks


def measure(context: Context) -> list[Figure]:
    def whole(*command: str | Path, repeats: int = 5) -> float:
        return min(cost(command, cwd=context.scratch).cpu_seconds for _ in range(repeats))

    figures = [
        Figure("import csed", whole(sys.executable, "-c", "import csed"), "s", at_most=0.25),
        Figure("csed --help", whole(CSED, "--help"), "s", at_most=0.25),
    ]

    galaxy, redshifts = draw_mocks(1, BANDS, 0.1, 0.05).catalog.galaxy(0), itertools.count(0.1, 0.0137)
    for library, refine in (("general", True), ("classic", True), ("classic", False)):
        fitter = Fitter(BANDS, library, threads=1, refine=refine)
        times = [
            seconds(lambda fitter=fitter: fitter.fit(galaxy.flux, galaxy.error, next(redshifts)).summary, 1)
            for _ in range(21)
        ]
        name = f"Fitter.fit at a new redshift, {library if refine else 'plain sum'}"
        figures.append(Figure(name, 1e3 * np.mean(times[1:]), "ms", at_most=100))

    write_mocks(draw_mocks(10, BANDS, 0.1, 0.1), context.scratch / "ten.fits")
    whole(CSED, "fit", "ten.fits", "--out", "ten", "--sfh", repeats=1)
    plotting = whole(CSED, "plot", "ten", "--out", "plots", repeats=1)
    count = len(list((context.scratch / "plots").iterdir()))
    figures.append(Figure(f"csed plot, for each of {count} figures", plotting / count, "s", at_most=0.5))
    return figures
