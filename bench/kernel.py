"""The fit itself, beside the Fortran: one thread, library in memory, from fluxes to every percentile."""

import time
from pathlib import Path

import numpy as np
from common import CLASSES, Context, Figure, seconds
from fortran import fit_seconds

from csed import Fitter, load_catalog
from csed.io.loaders import load_filters
from csed.photometry.catalog import Catalog

TARGETS = {  # default, exact
    "surv": (40_000, 10_000),
    "paper": (10_000, 1_000),
    "hatl": (10_000, 1_000),
    "nofir": (10_000, 1_000),
    "opt": (30_000, 10_000),
    "faint": (4_000, 60),
}
TURNS = 8  # that the two sides of a ratio take, so that a busy spell slows both
SLOWEST = 5  # how many times its class's target one galaxy may take


def reference_classes(inputs: Path) -> tuple[Fitter, Catalog]:
    """A default fitter on one thread with the reference library, and the galaxies of the six classes."""
    fitter = Fitter(inputs / "filters.dat", inputs, threads=1)
    return fitter, load_catalog(inputs / "observations.dat", fitter.filters, fitter.conventions)


def fit_times(fitter: Fitter, catalog, rows, least_seconds: float = 3) -> np.ndarray:
    """The mean seconds for each row, after one fit that loads the models.

    The rows are fitted in turn for `least_seconds`, so these means see noise as the Fortran's runs do.
    """

    def fit(row: int) -> float:
        flux, error, limit = catalog.flux[row], catalog.error[row], catalog.upper_limit[row]
        start = time.perf_counter()
        fitter.fit(flux, error, catalog.redshift[row], catalog.distance[row], limit).summary  # noqa: B018
        return time.perf_counter() - start

    fit(rows[0])
    rounds = []
    while np.sum(rounds) < least_seconds:
        rounds.append([fit(row) for row in rows])
    return np.mean(rounds, axis=0)


def measure(context: Context) -> list[Figure]:
    if context.reference is None:
        return []
    inputs = context.reference / "bench"
    default, catalog = reference_classes(inputs)
    fitters = {"default": default, "exact": default.replace(exact=True)}
    curves = context.reference / "real" / "filters" / "FILTERBIN_2016.RES"
    refining = Fitter(load_filters(inputs / "filters.dat", curves), "classic", threads=1)

    figures = []
    for name in CLASSES:
        rows = np.flatnonzero(np.char.startswith(catalog.ids, name))
        fortran, ours = [], {mode: [] for mode in fitters}
        for group in np.array_split(rows, TURNS):
            if context.fortran:
                program, folder = context.fortran / "fit_sed", context.scratch / "fortran"
                fortran.append(fit_seconds(program, inputs, folder, group[0] + 1))
            for mode, fitter in fitters.items():
                ours[mode].extend(fit_times(fitter, catalog, group, 1))
        if context.fortran:
            theirs = np.mean(fortran)
            figures.append(Figure(f"{name}: Fortran", theirs, "s"))
        for mode, target in zip(fitters, TARGETS[name], strict=True):
            times = np.array(ours[mode])
            figures.append(Figure(f"{name}, {mode}: mean", 1e3 * times.mean(), "ms"))
            if context.fortran:
                figures.append(
                    Figure(f"{name}, {mode}: speed-up", theirs / times.mean(), "x", at_least=target)
                )
                slowest = times.max() / (theirs / target)
                figures.append(Figure(f"{name}, {mode}: slowest / target", slowest, "", at_most=SLOWEST))
        figures.append(
            Figure(f"{name}, refined: mean", 1e3 * fit_times(refining, catalog, rows).mean(), "ms")
        )

    slow = np.flatnonzero(catalog.ids == "faint00")
    for mode, fitter in fitters.items():
        both = [fitter.replace(threads=n) for n in (1, 2)]
        one, two = np.mean([[fit_times(each, catalog, slow, 1)[0] for each in both] for _ in range(TURNS)], 0)
        figures.append(Figure(f"faint00, {mode}: two threads against one", one / two, "x", at_least=1.7))

    fluxes = default.library.projector(default.filters, default.conventions, 1)(0.1)
    floor = seconds(lambda: (fluxes.star_flux.max(), fluxes.dust_flux.max()), repeats=50)
    return [*figures, Figure("floor: one pass over the library's fluxes", 1e3 * floor, "ms")]
