"""Reading and checking catalogues."""

import numpy as np
from astropy.table import Table
from common import BANDS, CSED, Context, Figure, cost


def simulated(rows: int) -> Table:
    """A catalogue in 21 bands, with gaps, markers and negative fluxes."""
    random = np.random.default_rng(1)
    table = Table({"id": np.arange(rows), "redshift": random.uniform(0.01, 2, rows)})
    for band in BANDS:
        flux = random.normal(3e-5, 1e-5, rows).astype(np.float32)
        flux[random.random(rows) < 0.1] = np.nan
        flux[random.random(rows) < 0.05] = -99
        table[band], table[f"{band}_err"] = flux, np.full(rows, 1e-5, np.float32)
    return table


def measure(context: Context) -> list[Figure]:
    """Time the whole of ``csed check``."""
    figures = []
    for rows, kind, target in ((1_000_000, "fits", 10.0), (100_000, "csv", None)):
        path = context.scratch / f"catalogue.{kind}"
        simulated(rows).write(path)
        time = cost([CSED, "check", path], cwd=context.scratch).cpu_seconds
        figures.append(Figure(f"csed check, {rows:,} rows of {kind.upper()} in 21 bands", time, "s", target))
    return figures
