"""Fitting galaxies from cosmological simulations, whose light comes from real radiative transfer."""

from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table, hstack, join
from scipy.special import gamma

from experiments.fits import estimates, fitter_for, in_parallel, recoveries

STEPS, STEP = 28, 478e6  # yr. The table has one more, which is empty and ends before csed's Big Bang
# A history's steps meet at the geometric means of its times. Those of these are 1, 2, 3... times `STEP`.
_COUNT = np.arange(1, STEPS + 1)
LOOKBACK = 2 * STEP * (gamma((_COUNT + 1) / 2) / gamma(_COUNT / 2)) ** 2


def fit_transfer(reference: Path, library: str) -> Table:
    """Each galaxy of ``truth/transfer.csv``, with what a library makes of it."""
    histories = Table.read(reference / "truth/extra/transfer_histories.csv")
    steps = np.column_stack([histories[name] for name in histories.colnames[1 : STEPS + 1]])
    galaxies = Table.read(reference / "truth/transfer.csv")
    galaxies = join(galaxies, Table({"id": histories["id"], "true_sfh": steps}), "id")
    bands = tuple(name.removesuffix("_err") for name in galaxies.colnames if name.endswith("_err"))
    fitter = fitter_for(library, bands)

    def fit(galaxy: Any) -> dict[str, Any]:
        flux, error = ([galaxy[band + suffix] for band in bands] for suffix in ("", "_err"))
        posterior = fitter.fit(flux, error, galaxy["redshift"], galaxy["distance"])
        history = recoveries(posterior.sfh(LOOKBACK), galaxy["true_sfh"])
        return estimates(posterior, ("log_mformed", "log_sfr")) | history

    return hstack([galaxies, in_parallel(fit, galaxies)])
