"""Draw the figures of docs/plots.md. Run it from the top of a clone."""

import runpy
from pathlib import Path

import numpy as np

import csed
from csed.plots.style import save

FOLDER = Path("docs/figures")
REDSHIFT, NOISE = 0.1, 0.1

bands = list(runpy.run_path("experiments/bands.py")["PAPER"])
mocks = csed.draw_mocks(2000, bands, REDSHIFT, NOISE, seed=1)
# A galaxy in which every component shows.
truth = mocks.truth
row = np.argmin(np.hypot(truth["f_agn_mir"] - 0.7, truth["log_ssfr"] + 10) + np.abs(truth["a_v"] - 0.7))
flux, error, is_limit = mocks.catalog.flux[row].copy(), mocks.catalog.error[row], np.arange(len(bands)) == 20
flux[is_limit] *= 2
posterior = csed.Fitter(bands).fit(flux, error, REDSHIFT, upper_limit=is_limit)
save(csed.plot_sed(posterior), FOLDER / "plot_sed.png")
save(
    csed.plot_pdfs(posterior, truth={name: each[row] for name, each in truth.items()}),
    FOLDER / "plot_pdfs.png",
)
save(csed.plot_sfh(posterior.sfh(), mocks.sfh[row]), FOLDER / "plot_sfh.png")
