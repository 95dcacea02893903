"""The probability distribution of a redshift."""

import numpy as np
from matplotlib.figure import Figure

from csed.errors import InputError
from csed.plots.style import BLUE
from csed.posterior.posterior import Posterior
from csed.posterior.redshift import RedshiftDistribution

TICKS = (0, 0.5, 1, 2, 3, 4, 6, 8, 10, 15, 20)
WIDE = 3  # a range of more than this factor in 1 + z has those ticks


def plot_redshift(
    fit: Posterior | RedshiftDistribution, truth: float | None = None, figure: Figure | None = None
) -> Figure:
    """Draw p(z) over the whole range, with its modes and any true value, in `figure` or a new one.

    The axis is even in ln(1 + z), and equal areas are equal probabilities.
    """
    pdf = fit if isinstance(fit, RedshiftDistribution) else fit.redshift_pdf
    if pdf is None:
        raise InputError("this galaxy's redshift was not fitted, so it has no p(z)")
    figure = figure or Figure((7, 3.2))
    axes = figure.subplots(gridspec_kw={"left": 0.09, "right": 0.98, "top": 0.88, "bottom": 0.16})
    grid, height = pdf.redshift, pdf.density * (1 + pdf.redshift)
    low, median, high = pdf.percentiles((16, 50, 84))
    axes.fill_between(grid, height, color=BLUE, alpha=0.45, linewidth=0)
    axes.axvspan(low, high, color=BLUE, alpha=0.12, linewidth=0, label="16-84%")
    axes.axvline(median, color=BLUE, linewidth=1, label="median")
    if truth is not None:
        axes.axvline(truth, color="black", linewidth=1, label="truth")
    for mode in pdf.modes if len(pdf.modes) > 1 else ():
        peak = mode.redshift, float(np.interp(mode.redshift, grid, height))
        axes.annotate(
            f"{mode.probability:.0%}", peak, (0, 3), textcoords="offset points", ha="center", fontsize=8
        )
    axes.set_xscale("function", functions=(np.log1p, np.expm1))
    if 1 + grid[-1] > WIDE * (1 + grid[0]):
        axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.set(xlim=grid[[0, -1]], ylim=(0, 1.12 * height.max()), xlabel="Redshift")
    axes.set_ylabel("Probability per ln(1 + z)")
    axes.set_title(f"z = {median:.3f}  +{high - median:.3f}  −{median - low:.3f}", fontsize=10, loc="right")
    axes.legend(frameon=False, fontsize=8)
    return figure
