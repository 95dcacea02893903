"""The experiments' figures."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from PIL import Image

from csed import named_filter
from csed.plots.style import BLUE, GREEN, GREY, ORANGE, label, logarithmic
from experiments.bands import PAPER
from experiments.scenarios import DISCS, PAST_MERGERS
from experiments.simulate import TIMES
from experiments.tables import Fits, by_view, offset
from experiments.twins import Twins

COLOURS = (BLUE, ORANGE, GREEN, GREY, "#cc79a7")
SHOWN = {
    "Disc, last snapshot": ("discs", len(DISCS) - 2),
    "Burst 0.3 Gyr ago": ("mergers", 3),
    "Burst 0.5 Gyr ago": ("mergers", 3 + len(PAST_MERGERS) // 2),
}


def save(figure: Figure, path: Path) -> None:
    """Write a PNG of few colours, which is a third of the size."""
    figure.savefig(full := BytesIO(), dpi=110)
    Image.open(full).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def histories(fits: Fits) -> Figure:
    """The median and best-fit histories from all seven angles, for a disc and two mergers."""
    figure = Figure((9, 0.6 + 2.5 * len(fits)), layout="constrained")
    grid = figure.subplots(len(fits), len(SHOWN), sharex=True, sharey="col", squeeze=False)
    for row, (library, runs) in zip(grid, fits.items(), strict=True):
        for axes, (title, (run, snapshot)) in zip(row, SHOWN.items(), strict=True):
            views = runs[run][runs[run]["snapshot"] == snapshot]
            logarithmic(axes)
            band = axes.fill_between(
                TIMES.lookback, views["sfh_p16"][0], views["sfh_p84"][0], color=BLUE, alpha=0.15, linewidth=0
            )
            best = axes.plot(TIMES.lookback, views["sfh_best"].T, color=ORANGE, linewidth=0.5)
            median = axes.plot(TIMES.lookback, views["sfh_p50"].T, color=BLUE, linewidth=0.8)
            truth = axes.plot(TIMES.lookback, views["true_sfh"][0], color="black")
            typical = np.nanmedian(views["true_sfh"][0])
            axes.set(xlim=TIMES.lookback[[0, -1]], ylim=(typical / 20, typical * 150))
            axes.set_title(f"{title}: {library}", fontsize=10)
    names = ["truth", "median, 7 angles", "16-84%, face-on", "best fit, 7 angles"]
    figure.legend(
        [truth[0], median[0], band, best[0]], names, loc="outside upper center", ncols=4, frameon=False
    )
    figure.supxlabel("Look-back time / yr")
    figure.supylabel("SFR / M$_☉$ yr⁻¹")
    return figure


def twins(pairs: Sequence[Twins]) -> Figure:
    """The mergers of `histories` with their twins, and the difference in their light."""
    figure = Figure((9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    logarithmic(left)
    wavelength = [named_filter(band).nominal_wavelength for band in PAPER]
    shown = {title: pairs[place] for title, (run, place) in SHOWN.items() if run == "mergers"}
    for colour, (title, pair) in zip(COLOURS, shown.items(), strict=False):
        left.plot(TIMES.lookback, pair.merger, color=colour, label=title)
        left.plot(TIMES.lookback, pair.twin, "--", color=colour, label="its twin")
        right.plot(wavelength, 100 * pair.differences, "o", color=colour, markersize=4)
    left.set(xlabel="Look-back time / yr", ylabel="SFR / M$_☉$ yr⁻¹", ylim=(0.3, 300))
    left.legend(frameon=False, fontsize=8)
    right.axhspan(-20, 20, color=GREY, alpha=0.15, linewidth=0, label="the paper's errors")
    right.set(
        xscale="log", xlabel="Wavelength / µm", ylabel="Twin's flux less the merger's / %", ylim=(-25, 25)
    )
    right.legend(frameon=False, fontsize=8)
    return figure


def median_against_best(fits: Fits) -> Figure:
    """Each measure of the discs' median history against that of their best fit."""
    figure = Figure((7, 3.4), layout="constrained")
    measures = {"chi2": r"χ²$_\mathrm{SFH}$", "mass_error": "ΔM/M"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        logarithmic(axes)
        for colour, (library, runs) in zip(COLOURS, fits.items(), strict=False):
            discs = runs["discs"]
            axes.plot(
                discs[f"best_{measure}"],
                discs[f"median_{measure}"],
                ".",
                color=colour,
                markersize=4,
                label=library,
            )
        limits = (
            min(axes.get_xlim()[0], axes.get_ylim()[0], 0.09),
            max(axes.get_xlim()[1], axes.get_ylim()[1]),
        )
        axes.plot(limits, limits, color="black", linewidth=0.7)
        axes.set(title=title, xlabel="Best fit", ylabel="Median history", xlim=limits, ylim=limits)
    axes.legend(frameon=False)
    return figure


def lives(curves: Mapping[str, Table], names: tuple[str, ...]) -> Figure:
    """Offsets from the truth through a disc's life and a merger: the median and range over the angles.

    Each of `curves` is one line, named by its key.
    """
    figure = Figure((9, 0.8 + 1.25 * len(names)), layout="constrained")
    grid = figure.subplots(len(names), 2, sharex="col", sharey="row", width_ratios=(2, 3))
    for row, name in zip(grid, names, strict=True):
        for axes, kind in zip(row, ("disc", "merger"), strict=True):
            axes.axhline(0, color="black", linewidth=0.7)
            for colour, (title, run) in zip(COLOURS, curves.items(), strict=False):
                fits = run[run["kind"] == kind]
                offsets = by_view(offset(fits, name))
                time = by_view(fits["time"])[:, 0]
                axes.fill_between(time, offsets.min(1), offsets.max(1), color=colour, alpha=0.15, linewidth=0)
                axes.plot(time, np.median(offsets, axis=1), color=colour, label=title)
        row[0].set_ylabel("Δ " + label(name).partition(" /")[0])
    grid[-1, 0].set_xlabel("Time in the disc's simulation / Gyr")
    grid[-1, 1].set_xlabel("Time since the merger's burst / Gyr")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure
