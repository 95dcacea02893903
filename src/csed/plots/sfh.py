"""A star formation history."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from csed.plots.style import BLUE, GREY, ORANGE, logarithmic
from csed.posterior.sfh import StarFormationHistory

RARE = 0.05


def plot_sfh(
    history: StarFormationHistory, truth: ArrayLike | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the median history with its 16-84 band, the best fit's, and the probability of reaching each time.

    `truth` is an SFR for each of the history's look-back times. They go in `figure`, or a new one.
    """
    figure = figure or Figure((7, 4))
    axes = figure.subplots(gridspec_kw={"left": 0.11, "right": 0.9, "top": 0.88, "bottom": 0.13})
    logarithmic(axes)
    curves = {"median": (history.p50, BLUE, "-"), "best fit": (history.best, ORANGE, "--")}
    if truth is not None:
        curves["truth"] = history.aligned(truth), "black", "-"
    rates = np.concatenate([history.p16, history.p84, *(sfr for sfr, _, _ in curves.values())])
    # A best fit that is far from the rest must not push them off the axes.
    top = 2 * min(np.nanmax(rates, initial=1e-30), 100 * np.nanmax(history.p84, initial=1e-30))
    bottom = np.clip(np.nanmin(rates[rates > 0], initial=top) / 2, top * 1e-5, top / 120)

    # A rate of zero is drawn as leaving the foot of the axes, and not as a gap.
    time, zero = history.lookback, bottom / 100
    band = np.maximum([history.p16, history.p84], zero)
    axes.fill_between(time, *band, color=BLUE, alpha=0.2, linewidth=0, label="16-84%")
    for layer, (name, (sfr, colour, style)) in enumerate(curves.items(), 2):
        axes.plot(time, np.maximum(sfr, zero), style, color=colour, linewidth=1.3, label=name, zorder=layer)
    # Where nearly every model has no stars yet, the percentiles are of a few outliers, so they fade.
    if (rare := history.probability < RARE).any():
        axes.axvspan(time[rare][0], max(history.edges[-1], time[-1]), color="white", alpha=0.7, zorder=2.1)
    axes.set(xlabel="Look-back time / yr", ylabel="SFR / M$_☉$ yr⁻¹", ylim=(bottom, top))
    axes.set_xlim(time[0], history.edges[-1])

    right = axes.twinx()
    right.plot(time, history.probability, ":", color=GREY, label="total probability")
    right.set(ylim=(0, 1.05), ylabel="Total probability")
    lines = [*axes.get_legend_handles_labels()[0], *right.lines]
    axes.legend(
        handles=lines, loc="lower center", bbox_to_anchor=(0.5, 0.99), ncols=5, frameon=False, fontsize=8
    )
    return figure
