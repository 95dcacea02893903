"""The probability distributions of a fit's parameters."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csed.arrays import Floats
from csed.plots.style import BLUE, ORANGE, label, number, panels
from csed.posterior.percentiles import percentile_positions

# The first twelve of these that a fit has are drawn.
USUAL = (
    *("log_mstar", "log_sfr", "log_ssfr", "log_ldust", "log_mdust", "tau_v", "mu", "fmu_ir"),
    *("t_cold", "t_warm", "log_age_mass", "a_v", "tau_v_ism", "xi_cold"),
)
NUCLEAR = ("f_agn_mir", "log_lagn")
BARS = 30


class Distributions(Protocol):
    """A `Posterior`, or the contents of a ``.fit`` file."""

    @property
    def best(self) -> Mapping[str, float]: ...

    def pdf(self, name: str) -> tuple[Floats, Floats]: ...

    def percentiles(self, name: str) -> Floats: ...


def plot_pdfs(
    fit: Distributions,
    names: Sequence[str] | None = None,
    truth: Mapping[str, float] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw each parameter's distribution with its median and 16-84 range, best fit and true value.

    `names` are the parameters, by default twelve of the most used, the nucleus's among them if the galaxy
    probably has one. They go in `figure`, or a new one.
    """
    names = names or _usual(fit)
    figure, axes = panels(len(names), figure, 1.8)
    for each, name in zip(axes, names, strict=True):
        values, probability = fit.pdf(name)
        _, low, median, high, _ = fit.percentiles(name)
        each.set_xlabel(label(name), fontsize=9, labelpad=2)
        each.set_yticks([])
        if np.isnan(median):
            each.set_xticks([])
            each.text(0.5, 0.5, "no draw has one", transform=each.transAxes, ha="center", fontsize=8)
            continue
        marks = {
            "best fit": (fit.best[name], ORANGE, "--"),
            "truth": ((truth or {}).get(name, np.nan), "black", "-"),
        }
        marks = {key: mark for key, mark in marks.items() if np.isfinite(mark[0])}
        _draw_bars(each, values, probability)
        each.axvspan(low, high, color=BLUE, alpha=0.12, linewidth=0, label="16-84%")
        each.axvline(median, color=BLUE, linewidth=1, label="median")
        for key, (value, colour, style) in marks.items():
            each.axvline(value, color=colour, linestyle=style, linewidth=1, label=key)
        title = f"{number(median, 2)}  +{number(high - median, 2)}  −{number(median - low, 2)}"
        each.set_title(title, fontsize=8, pad=3, y=1)
    axes[0].set_ylabel("Probability", fontsize=9)
    legend = {
        key: handle for each in axes for handle, key in zip(*each.get_legend_handles_labels(), strict=True)
    }
    if legend:
        figure.legend(legend.values(), legend, loc="upper right", ncols=4, frameon=False, fontsize=8)
    return figure


def _usual(fit: Distributions) -> list[str]:
    nuclear = NUCLEAR if getattr(fit, "p_agn", 0) > 0.5 else ()
    usual = ("redshift", *USUAL) if getattr(fit, "redshift_pdf", None) else USUAL
    return [*[name for name in usual if name in fit.best][: 12 - len(nuclear)], *nuclear]


def _draw_bars(axes: Axes, values: Floats, probability: Floats) -> None:
    """Merge equal numbers of the bins that hold the probability, so that no bar is favoured."""
    values, probability = values[np.isfinite(values)], probability[np.isfinite(values)]
    if not probability.any():
        return
    first, last = percentile_positions(probability, (0.1, 99.9))
    merged = (last - first) // BARS + 1
    starts = np.arange(first, last + 1, merged)
    bars = np.add.reduceat(probability[: starts[-1] + merged], starts)
    width = np.ptp(values) / (len(values) - 1) if len(values) > 1 else 0.01
    edges = values[first] + width * (merged * np.arange(len(bars) + 1) - 0.5)
    axes.stairs(bars, edges, fill=True, color=BLUE, alpha=0.45)
    axes.use_sticky_edges = False
    axes.set_ylim(0, 1.08 * float(bars.max()))
