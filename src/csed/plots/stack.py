"""Stacked star formation histories."""

from itertools import cycle

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from csed.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, logarithmic

COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#e69f00", "#56b4e9", "black")


def plot_stack(stack: Table, figure: Figure | None = None) -> Figure:
    """Draw a table from `stack_histories`, in `figure` or a new one.

    Above are each group's mean with its error and the prior's, and below the spread among its galaxies.
    """
    figure = figure or Figure((7, 6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2.4, 1))
    logarithmic(top)
    for name, colour in zip(dict.fromkeys(stack["group"].tolist()), cycle(COLOURS), strict=False):
        steps = stack[stack["group"] == name]
        # The first step starts at zero, which a logarithmic axis has not.
        edges = np.array([steps["stop"][0] / 2, *steps["stop"]])
        sfr, error = steps["sfr"].value, steps["sfr_error"].value
        line = {"edges": edges, "baseline": None, "color": colour}
        band = {"edges": edges, "color": colour, "fill": True, "alpha": 0.2, "linewidth": 0}
        top.stairs(sfr, **line, linewidth=1.5, label=f"{name} ({steps['n'][0]:,})")
        top.stairs(steps["prior_sfr"].value, **line, linestyle=":")
        if steps["n"][0] > 1:
            top.stairs(sfr + error, baseline=sfr - error, **band)
            bottom.stairs(steps["scatter"].value, **line, linestyle="--", linewidth=0.8)
            bottom.stairs(steps["spread_p50"].value, **line, linewidth=1.5)
            bottom.stairs(steps["spread_p84"].value, baseline=steps["spread_p16"].value, **band)
    top.plot([], ":", color=GREY, label="prior")
    top.plot([], "--", color=GREY, linewidth=0.8, label="scatter of the estimates, uncorrected")
    rates = np.concatenate([stack["sfr"].value, stack["prior_sfr"].value])
    label = "SFR / M$_*$ / yr⁻¹" if stack.meta["NORMED"] else "SFR / M$_☉$ yr⁻¹"
    least = max(rates[rates > 0].min() / 2, rates.max() * 1e-4)
    top.set(ylabel=f"Mean {label}", ylim=(min(least, rates.max() / 20), rates.max() * 2), xlim=edges[[0, -1]])
    bottom.set(xlabel="Look-back time / yr", ylabel="Spread / dex", ylim=(0, None))
    legend = top.legend(frameon=False, fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
