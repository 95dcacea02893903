"""An outside yardstick: Bagpipes and csed on the same simulated galaxies, on one thread."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from astropy.table import Table
from common import Context, Figure, environment

from csed import Fitter, load_catalog

SETS = ("noon", "quiescent", "submm", "dawn")  # the first galaxies of each, so none is picked
QUANTITIES, LEVELS = ("log_mformed", "log_sfr"), (2.5, 16, 50, 84, 97.5)


def _bagpipes(context: Context, posterior) -> dict:
    galaxy = posterior.galaxy
    used = np.flatnonzero(np.isfinite(galaxy.flux) & ~galaxy.upper_limit)
    curves = [
        (posterior.filters[k].wavelength.tolist(), posterior.filters[k].response.tolist()) for k in used
    ]
    job = {"id": galaxy.id, "redshift": galaxy.redshift, "universe_age": posterior.universe_age}
    job |= {"flux": galaxy.flux[used].tolist(), "error": galaxy.error[used].tolist()}
    done = subprocess.run(
        [context.bagpipes, Path(__file__).with_name("bagpipes_fit.py")],
        input=json.dumps(job | {"curves": curves, "levels": LEVELS}),
        cwd=context.scratch,
        env=environment(context.bagpipes),
        text=True,
        capture_output=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return json.loads(done.stdout)


def measure(context: Context) -> list[Figure]:
    if not (context.bagpipes and context.reference):
        return []
    times, errors = {"csed": [], "Bagpipes": []}, {}
    for name in SETS:
        path = context.reference / "truth" / f"{name}.csv"
        truths, catalog = Table.read(path), load_catalog(path)
        fitter = Fitter(catalog.filters, threads=1)
        fitter.fit_galaxy(catalog.galaxy(len(catalog) - 1))
        for row in range(5 if context.full else 1):
            start = time.process_time()
            posterior = fitter.fit_galaxy(catalog.galaxy(row))
            ours = {quantity: posterior.percentiles(quantity, LEVELS) for quantity in QUANTITIES}
            ours["seconds"] = time.process_time() - start
            for code, found in {"csed": ours, "Bagpipes": _bagpipes(context, posterior)}.items():
                times[code].append(found["seconds"])
                print(catalog.ids[row], code, found, file=sys.stderr, flush=True)
                # A quiescent galaxy's rate is only an upper limit.
                for quantity in QUANTITIES[:1] if name == "quiescent" else QUANTITIES:
                    error = np.subtract(found[quantity], truths[f"true_{quantity}"][row])
                    errors.setdefault(f"{code}, {quantity}", []).append(error)

    figures = [Figure(f"{code}, for each galaxy", np.mean(each), "s") for code, each in times.items()]
    figures.append(Figure("speed-up", np.mean(times["Bagpipes"]) / np.mean(times["csed"]), "x"))
    for what, each in errors.items():
        lowest, low, median, high, highest = np.transpose(each)
        figures += [
            Figure(f"{what}: rms error", np.sqrt(np.mean(median**2)), "dex"),
            Figure(f"{what}: mean 68% half-width", np.mean(high - low) / 2, "dex"),
            Figure(f"{what}: truths in the 68% interval", float(np.sum(low * high <= 0)), f"of {len(each)}"),
            Figure(f"{what}: in the 95% one", float(np.sum(lowest * highest <= 0)), f"of {len(each)}"),
        ]
    return figures
