"""Time and memory of ``csed fit`` at ten times the galaxies, and at ten times the bands."""

import numpy as np
from common import CLASSES, Context, Figure
from samples import distinct_redshifts, simulate
from survey import fit

from csed import top_hat

BANDS, FOR_BANDS = 20, 40  # the fewer, and how many galaxies have them
METHODS = {"general": (), "plain sum": ("--no-refine",)}


def _narrow_bands(count: int, context: Context):
    """A catalogue in so many bands from the far UV to 500 µm, and the options that give their curves."""
    ends = [[f"{0.95 * centre} um", f"{1.05 * centre} um"] for centre in np.geomspace(0.15, 500, count)]
    bands = [top_hat(f"b{k}", *pair) for k, pair in enumerate(ends)]
    mapping = context.scratch / f"{count}.toml"
    lines = [f"b{k} = {{ top_hat = {pair} }}" for k, pair in enumerate(ends)]
    mapping.write_text("\n".join(["[bands]", *lines]))
    redshifts = distinct_redshifts(FOR_BANDS)
    return simulate(context.scratch / f"{count}.fits", redshifts, [[10] * count], bands), "--mapping", mapping


def measure(context: Context) -> list[Figure]:
    size = 3_000 if context.full else 100
    jobs = {
        "galaxies": {
            count: [
                simulate(context.scratch / f"n{count}.fits", distinct_redshifts(count), [CLASSES["surv"]])
            ]
            for count in (size, 10 * size)
        },
        "bands": {count: _narrow_bands(count, context) for count in (BANDS, 10 * BANDS)},
    }
    figures = []
    for what, sizes in jobs.items():
        for method, options in METHODS.items():
            few, many = (fit(catalog, context.scratch, *more, *options) for catalog, *more in sizes.values())
            for count, each in zip(sizes, (few, many), strict=True):
                figures.append(Figure(f"{method}, {count:,} {what}: processor time", each.cpu_seconds, "s"))
                figures.append(Figure(f"{method}, {count:,} {what}: peak memory", each.gigabytes, "GB"))
            figures += [
                Figure(f"{method}, ten times the {what}: time", many.cpu_seconds / few.cpu_seconds, "x", 10),
                Figure(f"{method}, ten times the {what}: memory", many.gigabytes / few.gigabytes, "x", 10),
            ]
    return figures
