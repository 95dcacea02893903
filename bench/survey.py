"""Whole runs of ``csed fit``: overhead, threads, growth with size, memory and cost.

Alone: ``python bench/survey.py GALAXIES [LIBRARY]``. The targets hold for 20,000 galaxies.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import BANDS, Context, Figure

FULL, QUICK = 20_000, 500
# Each band's error in per cent, or 0 if it is not observed.
CLASSES = {
    "surv": [10, 10, *[5] * 8, 7, 7, 7, 7, 10, 20, 15, 15, 12, 12, 15],
    "paper": [20] * 21,
    "hatl": [20, 20, *[10] * 8, *[0] * 5, 20, 10, 20, 15, 15, 15],
    "nofir": [10, 10, *[5] * 8, 7, 7, *[0] * 9],
    "opt": [0, 0, *[5] * 8, *[0] * 11],
    "faint": [0, 0, 40, 25, 25, 25, 30, 0, 0, 30, 30, 30, 0, 0, 40, 0, 0, 0, 50, 0, 0],
}


@dataclass(frozen=True)
class Run:
    """One whole command. `fitting` is the time in its fits, from band fluxes to percentiles."""

    seconds: float
    gigabytes: float
    fitting: float


def simulate(path: Path, redshifts: np.ndarray, classes: list[str], library: str | None) -> Path:
    """Write a catalogue of galaxies that are drawn from the library's priors, and are not its members."""
    from astropy.table import Table

    from csed import draw_mocks

    mocks = draw_mocks(len(redshifts), BANDS, redshifts, 0.1, seed=6, library=library)
    random, filters, flux = np.random.default_rng(6), mocks.catalog.filters, mocks.true_flux

    share = np.array([CLASSES[name] for name in classes])[np.arange(len(flux)) % len(classes)] / 100
    # A band that drops out keeps the depth of its neighbours.
    error = np.where(share > 0, share, np.nan) * np.maximum(flux, 0.01 * flux[:, [4]])
    flux += error * random.standard_normal(flux.shape)
    table = Table({"id": np.arange(len(flux)).astype("U7"), "redshift": redshifts})
    for k, band in enumerate(filters):
        table[band.name], table[f"{band.name}_err"] = flux[:, k], error[:, k]
    table.write(path, overwrite=True)
    return path


def run(catalog: Path, threads: int, library: str | None, *options: str) -> Run:
    """Time ``csed fit`` as a process of its own."""
    with tempfile.TemporaryDirectory(dir=catalog.parent) as out:
        words = ["fit", catalog, "--out", out, "--threads", str(threads), *options]
        words += ["--library", library] if library else []
        start = time.perf_counter()
        done = subprocess.run([sys.executable, __file__, *words], capture_output=True, text=True, check=True)
        return Run(time.perf_counter() - start, **json.loads(done.stdout.splitlines()[-1]))


def instrumented(words: list[str]) -> int:
    """Be ``csed``, and then print the peak memory and the time in fits, which so needs no run of its own."""
    from csed.cli import main
    from csed.models.built import BuiltLibrary
    from csed.survey.job import Job

    spent = {"galaxies": 0.0, "projection": 0.0}

    def timed(name, function):
        def wrapper(*arguments):
            start = time.perf_counter()
            try:
                return function(*arguments)
            finally:
                spent[name] += time.perf_counter() - start

        return wrapper

    projector = BuiltLibrary.projector
    BuiltLibrary.projector = lambda *arguments: timed("projection", projector(*arguments))
    Job.fit = timed("galaxies", Job.fit)
    status = main(words)
    # Unlike ru_maxrss, Linux's own mark does not inherit the parent's peak.
    memory = Path("/proc/self/status")
    if memory.exists():
        peak = 1024 * int(memory.read_text().partition("VmHWM:")[2].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # With two threads there is at most one other process. Its shared pages are counted again.
    peak += resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1024 if memory.exists() else 1)
    print(json.dumps({"gigabytes": peak / 1e9, "fitting": spent["galaxies"] - spent["projection"]}))
    return status


def spread(count: int, size: int) -> np.ndarray:
    """Distinct redshifts from 0 to 3; or below the full size, as densely over a part of that range."""
    return 0.5 + (np.random.default_rng(count).uniform(0.001, 3, count) - 0.5) * min(1, size / FULL)


def mixed(scratch: Path, size: int, library: str | None = None) -> list[Figure]:
    """All six classes with default settings: overhead, the gain from a second thread, and the cost."""
    catalog = simulate(scratch / "mixed.fits", spread(size, size), list(CLASSES), library)
    one, two = (run(catalog, threads, library) for threads in (1, 2))
    what = f"{size:,} mixed galaxies"
    return [
        Figure(f"{what}, two threads", two.seconds, "s"),
        Figure(f"{what}, one thread: time / sum of fits", one.seconds / one.fitting, "", at_most=1.3),
        Figure(f"{what}, two threads: time / half that sum", 2 * two.seconds / one.fitting, "", at_most=1.3),
        Figure(f"{what}: two threads against one", one.seconds / two.seconds, "x", at_least=1.85),
        Figure(f"{what}: peak memory", two.gigabytes, "GB", at_most=1.5),
        Figure(
            "A million mixed galaxies, scaled from two threads", 2e6 * two.seconds / size / 3600, "core-h"
        ),
    ]


def growth(scratch: Path, size: int, library: str | None = None) -> list[Figure]:
    """Time and memory at two sizes, and for pixels.

    These use the quickest fits (``surv``, unrefined), beside which anything that grows faster shows the most.
    """
    cases = {
        f"{size:,} surv galaxies": spread(size, size),
        f"{10 * size:,} surv galaxies": spread(10 * size, size),
        f"{5 * size:,} surv pixels at one redshift": np.full(5 * size, 0.01),
    }
    figures, runs = [], []
    for what, redshifts in cases.items():
        runs.append(
            run(simulate(scratch / "surv.fits", redshifts, ["surv"], library), 2, library, "--no-refine")
        )
        figures.append(Figure(f"{what}, --no-refine, two threads", runs[-1].seconds, "s"))
        figures.append(Figure(f"{what}: peak memory", runs[-1].gigabytes, "GB", at_most=1.5))
    return [
        *figures,
        Figure("Ten times the galaxies takes", runs[1].seconds / runs[0].seconds, "x", at_most=10),
    ]


def measure(context: Context) -> list[Figure]:
    size = FULL if context.full else QUICK
    single = simulate(context.scratch / "one.csv", np.array([0.1]), ["surv"], None)
    start_up = min(run(single, 2, None).seconds for _ in range(3))
    figures = mixed(context.scratch, size) + growth(context.scratch, size)
    if not context.full:
        # Start-up is most of a short run's overhead, so the targets say nothing about it.
        figures = [replace(figure, at_most=None, at_least=None) for figure in figures]
    return [Figure("csed fit on one galaxy", start_up, "s", at_most=1.5), *figures]


if __name__ == "__main__":
    if sys.argv[1] == "fit":
        sys.exit(instrumented(sys.argv[1:]))
    with tempfile.TemporaryDirectory() as folder:
        for part in (mixed, growth):
            for figure in part(Path(folder), int(sys.argv[1]), *sys.argv[2:]):
                print(f"{figure.name}: {figure.value:.3g} {figure.unit}", flush=True)
