"""What a free redshift costs on one core: beside a known one, beside EAZY and LePhare, and in memory."""

import subprocess
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table
from common import CSED, Context, Figure, cost, environment

import csed
from csed.fitter.calibration import Accuracy

SETS = ("clauds", "jades", "cosmos")  # of 6, 14 and 45 bands
PEERS = {"eazy": "EAZY", "lephare": "LePhare"}
JOINT_FITS = 50
REDDEST = 10.0  # µm: the peers' templates are for starlight, so they are given no band beyond this
ROWS, QUICK_ROWS = 50_000, 5_000


def measure(context: Context) -> list[Figure]:
    if not context.reference:
        return []
    warnings.simplefilter("ignore", csed.CsedWarning)  # the catalogues have a few faulty errors
    paths = [context.reference / f"redshifts/{name}.csv" for name in SETS]
    return [*(figure for path in paths for figure in speed(context, path)), *memory(context, paths[-1])]


def cpu_seconds(fitter: csed.Fitter, galaxy) -> float:
    start = time.process_time()
    fitter.fit_galaxy(galaxy).summary  # noqa: B018
    return time.process_time() - start


def speed(context: Context, path: Path) -> Iterator[Figure]:
    mapping, truth = path.with_suffix(".toml"), np.array(Table.read(path)["true_redshift"])
    catalog = csed.load_catalog(path, mapping=mapping if mapping.exists() else None, redshift="free")
    galaxies = [replace(catalog.galaxy(row), redshift=redshift) for row, redshift in enumerate(truth)]
    name, known = f"{path.stem}, {len(catalog.filters)} bands", csed.Fitter(catalog.filters, threads=1)
    scanner, joint = known.replace(redshift_only=True), known.replace(redshift="free")

    yield Figure(f"{name}: set-up", cpu_seconds(scanner, galaxies[0]), "s")
    scan = 1000 * np.mean([cpu_seconds(scanner, galaxy) for galaxy in galaxies])
    yield Figure(f"{name}: scan", scan, "ms")
    # In a catalogue each known redshift needs tables of its own. A second fit finds them made.
    times = [
        [cpu_seconds(each, galaxy) for each in (joint, known, known)] for galaxy in galaxies[:JOINT_FITS]
    ]
    free, fixed, repeated = 1000 * np.mean(times, axis=0)
    yield Figure(f"{name}: joint fit", free, "ms")
    yield Figure(f"{name}: joint fit over one at a known redshift", free / fixed, "times", at_most=3)
    yield Figure(f"{name}: joint fit over one whose tables are made", free / repeated, "times")

    for code, title in PEERS.items() if context.peers else ():
        milliseconds, redshifts = run_peer(context, code, catalog)
        found = Accuracy.of((redshifts - truth) / (1 + truth))
        yield Figure(f"{name}: {title}", milliseconds, "ms")
        yield Figure(f"{name}: {title} over the scan", milliseconds / scan, "times", at_least=2)
        yield Figure(f"{name}: {title}'s NMAD", found.scatter, "")
        yield Figure(f"{name}: {title}'s outliers", 100 * found.outliers, "%")


def run_peer(context: Context, code: str, catalog: csed.Catalog) -> tuple[float, np.ndarray]:
    """Its time for a galaxy, without its set-up, and its redshifts."""
    bands = [k for k, band in enumerate(catalog.filters) if band.nominal_wavelength < REDDEST]
    curves = [np.c_[catalog.filters[k].wavelength, catalog.filters[k].response] for k in bands]
    source, target = context.scratch / "photometry.npz", context.scratch / "redshifts.npy"
    np.savez(
        source,
        flux=catalog.given_flux[:, bands],
        error=catalog.given_error[:, bands],
        **{f"curve{k}": curve for k, curve in enumerate(curves)},
    )
    python = context.peers / code / ".venv/bin/python"
    printed = subprocess.run(
        [python, Path(__file__).with_name("redshift_peers.py"), code, source, target],
        cwd=context.peers / code,
        env=environment(python, {"OMP_NUM_THREADS": "1"}),
        text=True,
        capture_output=True,
        check=True,
    )
    return float(printed.stdout.split()[-1]), np.load(target)


def memory(context: Context, path: Path) -> Iterator[Figure]:
    table, options = Table.read(path), ("--mapping", path.with_suffix(".toml"), "--threads", "1")
    for name, option, rows in (
        ("joint fits", "--redshift=free", len(table)),
        ("scans", "--redshift-only", len(table)),
        ("scans", "--redshift-only", ROWS if context.full else QUICK_ROWS),
    ):
        table[np.arange(rows) % len(table)].write(context.scratch / "rows.fits", overwrite=True)
        command = [CSED, "fit", "rows.fits", "--out", "out", "--overwrite", option, *options]
        peak = cost(command, cwd=context.scratch).gigabytes
        yield Figure(f"{path.stem}: memory for {rows:,} {name}", peak, "GB", at_most=1.5)
