"""Whole runs of ``csed fit`` with defaults: beside 0.2.0, with a second thread, and on a fresh install."""

from pathlib import Path

import numpy as np
from common import CLASSES, CSED, Context, Cost, Figure, cost
from samples import candels, distinct_redshifts, dustpedia, simulate

GALAXIES = 3_000


def fit(catalog: Path, scratch: Path, *options: str | Path, threads=2, program=CSED, env=None) -> Cost:
    command = [program, "fit", catalog, "--out", "out", "--overwrite", "--threads", str(threads), *options]
    folder = scratch / ("this" if program == CSED else "earlier")
    folder.mkdir(exist_ok=True)
    return cost(command, cwd=folder, env=env)


def measure(context: Context) -> list[Figure]:
    scratch, earlier = context.scratch, context.earlier and context.earlier.with_name("csed")
    single = simulate(scratch / "one.csv", np.array([0.1]), [CLASSES["surv"]])
    first = fit(single, scratch, env={"CSED_CACHE": str(scratch / "cache")}).seconds
    figures = [
        Figure("one galaxy, with an empty cache", first, "s", at_most=10),
        Figure("one galaxy, best of three", min(fit(single, scratch).seconds for _ in range(3)), "s", 1.5),
    ]
    if earlier:
        fit(single, scratch, program=earlier)  # builds its library

    many = simulate(scratch / "many.fits", distinct_redshifts(GALAXIES))
    # What to fit, and how many times as fast as 0.2.0.
    cases = {f"{GALAXIES:,} galaxies": ([many], 1.5)}
    if context.reference:
        table, mapping = candels(context.reference, scratch)
        cases |= {
            "DustPedia": ([dustpedia(context.reference)], 1),
            "CANDELS": ([table, "--mapping", mapping], 1),
        }
    for name, ((catalog, *options), target) in cases.items():
        ours = fit(catalog, scratch, *options)
        figures += [
            Figure(f"{name}, two threads", ours.seconds, "s"),
            Figure(f"{name}: processor time", ours.cpu_seconds, "s"),
            Figure(f"{name}: peak memory of a process", ours.gigabytes, "GB", at_most=1.5),
        ]
        if earlier:
            theirs = fit(catalog, scratch, *options, program=earlier).seconds
            figures.append(Figure(f"{name}: 0.2.0", theirs, "s"))
            figures.append(Figure(f"{name}: against 0.2.0", theirs / ours.seconds, "x", at_least=target))
        if catalog == many:
            one = fit(catalog, scratch, threads=1)
            alone, slowing = one.seconds, ours.cpu_seconds / one.cpu_seconds
            figures.append(Figure(f"{name}, one thread", alone, "s"))
            # What falls short of two is either idle time, or cores that slow each other.
            figures.append(
                Figure(f"{name}: cores that two threads keep busy", ours.cpu_seconds / ours.seconds, "")
            )
            figures.append(Figure(f"{name}: processor time of two threads against one", slowing, "x"))
            figures.append(
                Figure(f"{name}: two threads against one", alone / ours.seconds, "x", at_least=1.9)
            )
    return figures
