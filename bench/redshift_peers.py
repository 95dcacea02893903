"""Runs EAZY or LePhare on photometry that the benchmark `redshifts` saved, and prints its time for a galaxy.

It needs only that code, in an environment of its own, and is started in the folder that holds the code's
templates: a copy of eazy-photoz or of lephare-data.

python redshift_peers.py eazy|lephare photometry.npz redshifts.npy
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.table import Table

MICROJANSKY, CGS = 1e6, 1e-23  # for each Jy


def curves(data):
    return [data[f"curve{k}"] for k in range(data["flux"].shape[1])]


def cell_means(x, xp, fp, left=0, right=0):
    """What EAZY's `interp_conserve` gives, whose loop in Python takes minutes for each template."""
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    points = np.union1d(edges, xp[(edges[0] < xp) & (xp < edges[-1])])
    values = np.interp(points, xp, fp, left, right)
    area = np.concatenate([[0], np.cumsum(np.diff(points) * (values[1:] + values[:-1]) / 2)])
    return np.diff(np.interp(edges, points, area)) / np.maximum(np.diff(edges), 1e-9)


def run_eazy(data, scratch):
    """With templates that suit JWST better than its default. The catalogues share no band for a prior."""
    import eazy.photoz

    eazy.utils.interp_conserve = cell_means  # only its set-up uses it, which is not timed
    table = Table({"id": np.arange(len(data["flux"])), "z_spec": np.full(len(data["flux"]), -1.0)})
    lines = []
    for k, curve in enumerate(curves(data)):
        table[f"F{k + 1}"] = np.nan_to_num(data["flux"][:, k] * MICROJANSKY, nan=-99)
        table[f"E{k + 1}"] = np.nan_to_num(data["error"][:, k] * MICROJANSKY, nan=-99)
        lines += [
            f"{len(curve)} band{k} lambda_c",
            *(f"{n} {at} {value}" for n, (at, value) in enumerate(curve, 1)),
        ]
    table.write(scratch / "catalog.fits")
    (scratch / "FILTER.RES").write_text("\n".join(lines) + "\n")
    (scratch / "translate").write_text("id id\n")
    settings = {"CATALOG_FILE": str(scratch / "catalog.fits"), "FILTERS_RES": str(scratch / "FILTER.RES")}
    settings |= {
        "MAIN_OUTPUT_FILE": str(scratch / "out"),
        "APPLY_PRIOR": "n",
        "PRIOR_ABZP": 23.9,
        "Z_MAX": 15.0,
    }
    settings |= {"SYS_ERR": 0.05, "N_MIN_COLORS": 3, "TEMPLATES_FILE": "templates/sfhz/corr_sfhz_13.param"}
    fitter = eazy.photoz.PhotoZ(
        None, str(scratch / "translate"), params=settings, load_prior=False, n_proc=-1
    )
    start = time.process_time()
    fitter.fit_catalog(n_proc=0, verbose=False)
    seconds = time.process_time() - start
    return fitter.pz_percentiles([50])[:, 0], seconds


def run_lephare(data, scratch):
    """With its COSMOS galaxies alone, at z = 0-7 in steps of 0.04."""
    os.environ |= {"LEPHAREDIR": str(Path.cwd()), "LEPHAREWORK": str(scratch)}
    import lephare

    count, table = len(curves(data)), Table({"id": np.arange(len(data["flux"]))})
    for k, curve in enumerate(curves(data)):
        np.savetxt(scratch / f"band{k}", curve, header=f"band{k}")
        table[f"f{k}"] = np.nan_to_num(data["flux"][:, k] * CGS, nan=-99)
        table[f"e{k}"] = np.nan_to_num(data["error"][:, k] * CGS, nan=-99)
    table["context"], table["zspec"], table["text"] = 0, -99.0, "-"
    config = lephare.default_cosmos_config | {
        "FILTER_REP": str(scratch),
        "FILTER_CALIB": "0",
        "ERR_SCALE": "0.02",
    }
    config |= {"FILTER_LIST": ",".join(f"band{k}" for k in range(count)), "Z_STEP": "0.04,0.,7."}
    config |= {"ZPHOTLIB": "CE_COSMOS", "MABS_CONTEXT": "0", "MABS_REF": "1", "RF_COLORS": "1,2,2,3"}
    dust = {"MOD_EXTINC": "18,26,26,33,26,33,26,33"}
    lephare.prepare(config, star_config=None, gal_config=dust, qso_config=None)
    times = []
    for rows in (table[:1], table):  # the first is to take off the time in which it loads its library
        start = time.process_time()
        results, _ = lephare.process(config, rows)
        times.append(time.process_time() - start)
    return np.array(results["Z_BEST"]), times[1] - times[0]


if __name__ == "__main__":
    code, source, target = sys.argv[1:]
    with TemporaryDirectory() as folder:
        redshifts, elapsed = {"eazy": run_eazy, "lephare": run_lephare}[code](np.load(source), Path(folder))
    np.save(target, redshifts)
    print(1000 * elapsed / len(redshifts))
