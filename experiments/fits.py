"""Fitting the simulated galaxies."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import numpy as np
from astropy.table import Table, hstack

from csed import Fitter, Posterior, StarFormationHistory, named_filter
from csed.io.loaders import load_library
from csed.threads import thread_count
from experiments.bands import H_ATLAS, PAPER, REDSHIFT, WISE
from experiments.scenarios import DISCS, LIVES, PAST_MERGERS, Snapshot
from experiments.simulate import Physics, observe

PARAMETERS = ("log_mstar", "log_sfr", "log_ssfr", "log_ldust", "log_mdust", "a_v")
UNSEEN = "wise_w3"  # a band in the gap between those of H-ATLAS


@dataclass(frozen=True)
class Run:
    """Some galaxies in some bands. Those in the first paper's bands have their histories measured."""

    snapshots: Sequence[Snapshot]
    bands: Mapping[str, float]
    physics: Physics = field(default_factory=Physics)
    noisy: bool = False


_MERGER = [snapshot for snapshot in LIVES if snapshot.kind == "merger"]
_NO_PACS = {band: error for band, error in H_ATLAS.items() if "pacs" not in band}
RUNS = {
    "discs": Run(DISCS, PAPER),
    "mergers": Run(PAST_MERGERS, PAPER),
    "fiducial": Run(LIVES, H_ATLAS),
    **{grains: Run(_MERGER, H_ATLAS, Physics(grains)) for grains in ("LMC", "SMC")},
    "SMC, screen": Run(_MERGER, H_ATLAS, Physics("SMC", screen=True)),
    "noise": Run(_MERGER, H_ATLAS, noisy=True),
    "no PACS": Run(_MERGER, _NO_PACS),
    "no PACS or IRAS": Run(_MERGER, {band: error for band, error in _NO_PACS.items() if band != "iras_60"}),
    "AGN off": Run(LIVES, H_ATLAS, Physics(agn=0)),
    "AGN 75%": Run(LIVES, H_ATLAS, Physics(agn=0.75)),
    "AGN off, WISE": Run(LIVES, H_ATLAS | WISE, Physics(agn=0)),
    "AGN 75%, WISE": Run(LIVES, H_ATLAS | WISE, Physics(agn=0.75)),
    "AGN 75%, WISE, torus": Run(LIVES, H_ATLAS | WISE, Physics(agn=0.75, nucleus_heats_host=False)),
}


@cache
def fitter_for(library: str, bands: tuple[str, ...]) -> Fitter:
    """A library is summed, as MAGPHYS was in the papers, unless it has no list of models."""
    return Fitter(bands, library, threads=1, refine=load_library(library).emission is None)


def in_parallel(function: Any, *arguments: Iterable[Any]) -> Table:
    """A table of the rows that a function gives."""
    with ThreadPoolExecutor(thread_count(None)) as pool:
        return Table(list(pool.map(function, *arguments)))


def fit_run(name: str, library: str) -> Table:
    """The galaxies of one of `RUNS`, with what a library makes of each."""
    run = RUNS[name]
    galaxies, fitter = observe(run.snapshots, run.physics), fitter_for(library, tuple(run.bands))
    flux = np.column_stack([galaxies[band] for band in run.bands])
    error = flux * list(run.bands.values())
    if run.noisy:
        flux = np.random.default_rng(0).normal(flux, error)

    def fit(row: int) -> dict[str, Any]:
        posterior = fitter.fit(flux[row], error[row], REDSHIFT)
        found = estimates(posterior, (*PARAMETERS, "t_cold", "fmu_sfh")) | {"best_a_v": posterior.best["a_v"]}
        if run.bands is PAPER:
            found |= recoveries(posterior.sfh(sampling="point"), galaxies["true_sfh"][row])
        if name == "fiducial":
            found["unseen"] = posterior.best_draw.fluxes((named_filter(UNSEEN),))[0].item()
            found["i_band"] = ((flux[row] - posterior.model_flux) / error[row])[[*run.bands].index("sdss_i0")]
        return found

    return hstack([galaxies, in_parallel(fit, range(len(galaxies)))])


def estimates(posterior: Posterior, names: Iterable[str]) -> dict[str, Any]:
    """The quality of a fit, and the five usual percentiles of each parameter."""
    quality = {"chi2": posterior.chi2, "good_fit": posterior.good_fit}
    nucleus = {"p_agn": getattr(posterior, "p_agn", 0.0), "flagged": "agn_dominated" in posterior.flags}
    return quality | nucleus | {name: posterior.percentiles(name) for name in names}


def recoveries(history: StarFormationHistory, truth: Any) -> dict[str, Any]:
    """A history, and the first paper's measures of its median and of its best fit."""
    row = {f"sfh_{name}": getattr(history, name) for name in ("p16", "p50", "p84", "best")}
    for of in ("median", "best"):
        row |= {f"{of}_{name}": value for name, value in asdict(history.recovery(truth, of)).items()}
    return row
