"""Fits one galaxy with Bagpipes, in a Python that has it: a JSON job in, and its time and percentiles out."""

import contextlib
import json
import sys
import time

import numpy as np

EDGES = 9  # of the history's bins, as many as general has


def model(redshift: float, universe_age: float) -> dict:
    """As free as ``general``, but for its AGN, its energy balance and its allowance for the model's error."""
    edges = [0, 10, *np.geomspace(32, 0.99 * universe_age / 1e6, EDGES - 1)]  # Myr
    history = {"massformed": (6.0, 13.0), "bin_edges": edges}
    history |= {"metallicity": (0.01, 2.5), "metallicity_prior": "log_10"}
    for step in range(1, EDGES):
        history |= {f"dsfr{step}": (-10.0, 10.0), f"dsfr{step}_prior": "student_t"}
    attenuation = {
        "type": "Salim",
        "Av": (0.0, 5.0),
        "delta": (-1.2, 0.4),
        "B": (0.0, 5.0),
        "eta": (1.0, 5.0),
    }
    emission = {"umin": (0.1, 25.0), "qpah": (0.5, 4.5), "gamma": (0.0, 0.5)}
    return {
        "redshift": redshift,
        "continuity": history,
        "dust": attenuation | emission,
        "nebular": {"logU": (-4.0, -1.0)},
    }


def fit(job: dict) -> dict:
    import bagpipes

    curves = [f"band{k}.txt" for k in range(len(job["curves"]))]
    for path, curve in zip(curves, job["curves"], strict=True):
        np.savetxt(path, np.transpose(curve))
    start = time.process_time()
    microjansky = 1e6 * np.column_stack([job["flux"], job["error"]])
    galaxy = bagpipes.galaxy(job["id"], lambda _: microjansky, spectrum_exists=False, filt_list=curves)
    run = bagpipes.fit(galaxy, model(job["redshift"], job["universe_age"]))
    # Lighter than its defaults of 400 points and four networks, which favours Bagpipes's time.
    run.fit(sampler="nautilus", n_live=150, n_networks=1, n_eff=200)
    draws = {
        "log_mformed": run.posterior.samples["formed_mass"],
        "log_sfr": np.log10(run.posterior.samples["sfr"]),
    }
    levels = {name: np.percentile(values, job["levels"]).tolist() for name, values in draws.items()}
    return {"seconds": time.process_time() - start, **levels}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = fit(json.load(sys.stdin))
    print(json.dumps(found))
