"""Fitting the simulated galaxies."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table, hstack

from csed import Fitter
from csed.threads import thread_count
from experiments import scenarios
from experiments.bands import H_ATLAS, PAPER, REDSHIFT
from experiments.simulate import observe

PARAMETERS = ("log_mstar", "log_sfr", "log_ssfr", "log_ldust", "log_mdust", "a_v")
CATALOGUES = {
    "discs": (scenarios.DISCS, {}),
    "mergers": (scenarios.PAST_MERGERS, {}),
    "lives": (scenarios.LIVES, {}),
    **{law: (scenarios.LIVES, {"law": law}) for law in ("Milky Way", "LMC", "SMC")},
    **{f"AGN {share:.0%}": (scenarios.LIVES, {"agn": share}) for share in (0.25, 0.75)},
}
_PACS = ("herschel_pacs_100", "herschel_pacs_160")
# Each run's catalogue, bands, and whether it has noise.
RUNS = {
    "discs": ("discs", PAPER, False),
    "mergers": ("mergers", PAPER, False),
    "fiducial": ("lives", H_ATLAS, False),
    **{name: (name, H_ATLAS, False) for name in ("Milky Way", "LMC", "SMC", "AGN 25%", "AGN 75%")},
    "noise": ("lives", H_ATLAS, True),
    "no PACS": ("lives", {k: v for k, v in H_ATLAS.items() if k not in _PACS}, False),
    "no PACS or IRAS": ("lives", {k: v for k, v in H_ATLAS.items() if k not in (*_PACS, "iras_60")}, False),
}


def catalogue(name: str, folder: Path) -> Table:
    """One of `CATALOGUES`, simulated unless it is in `folder` already."""
    path = folder / f"{name.replace(' ', '_').rstrip('%')}.ecsv"
    if not path.exists():
        snapshots, options = CATALOGUES[name]
        folder.mkdir(parents=True, exist_ok=True)
        observe(snapshots, **options).write(path)
    return Table.read(path)


def fit_run(run: str, library: Any, folder: Path, **options: Any) -> Table:
    """The catalogue of one of `RUNS`, with what a library makes of each row. `options` are the fitter's."""
    name, bands, noisy = RUNS[run]
    galaxies = catalogue(name, folder)
    flux = np.column_stack([galaxies[band] for band in bands])
    error = flux * list(bands.values())
    if noisy:
        flux = np.random.default_rng(0).normal(flux, error)
    fitter = Fitter(list(bands), library, threads=1, **options)
    with ThreadPoolExecutor(thread_count(None)) as pool:
        rows = list(pool.map(partial(_fit, fitter), flux, error, galaxies["true_sfh"]))
    return hstack([galaxies, Table(rows)])


def _fit(fitter: Fitter, flux: Any, error: Any, true_history: Any) -> Mapping[str, Any]:
    posterior = fitter.fit(flux, error, REDSHIFT)
    history = posterior.sfh(sampling="point")
    row = {"chi2": posterior.chi2, "good_fit": posterior.good_fit, "best_a_v": posterior.best["a_v"]}
    row |= {name: posterior.percentiles(name)[2] for name in PARAMETERS}
    row |= {f"sfh_{name}": getattr(history, name) for name in ("p16", "p50", "p84", "best")}
    for of in ("median", "best"):
        row |= {f"{of}_{name}": value for name, value in asdict(history.recovery(true_history, of)).items()}
    return row
