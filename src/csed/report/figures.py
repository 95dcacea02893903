"""The report's figures of the whole run."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from csed.arrays import Bools, Floats
from csed.plots.style import BLUE, GREY, ORANGE, label
from csed.report.residuals import FEWEST, BandResidual

WAVELENGTH_BIN = 0.1  # dex
REACH = 0.6  # of the axis of residuals against wavelength
MOST_POINTS = 30_000
MOST_LABELS = 60
SSFR_RANGE = (-12, -8)


def plot_bands(bands: Sequence[BandResidual]) -> Figure:
    """The median residual of each band, with its 16-84% range."""
    figure, axes = _axes((9, 3.8))
    for place, each in enumerate(bands):
        colour = ORANGE if each.is_suspect else BLUE
        axes.plot([place, place], [each.low, each.high], color=colour, alpha=0.4, linewidth=4)
        axes.plot(place, each.median, "o", color=colour, markersize=5)
    every = -(-len(bands) // MOST_LABELS)
    names = [each.band.name[:24] for each in bands[::every]]
    axes.set_xticks(range(0, len(bands), every), names, rotation=90, fontsize=8, parse_math=False)
    _as_residuals(axes)
    return figure


def plot_rest_wavelength(wavelength: Floats, residual: Floats) -> Figure:
    """Each residual at its rest wavelength in µm, with a running median and 16-84% range."""
    figure, axes = _axes((9, 3.4))
    known = np.isfinite(residual) & np.isfinite(wavelength)
    wavelength, residual = wavelength[known], residual[known]
    shown = np.random.default_rng(0).permutation(len(residual))[:MOST_POINTS]
    axes.plot(wavelength[shown], residual[shown], ".", color=GREY, markersize=2, alpha=_opacity(len(shown)))
    bins = np.round(np.log10(wavelength) / WAVELENGTH_BIN)
    for each in np.unique(bins):
        if np.count_nonzero(inside := bins == each) >= FEWEST:
            low, median, high = np.percentile(residual[inside], (16, 50, 84))
            place, bars = np.median(wavelength[inside]), [[median - low], [high - median]]
            axes.errorbar(place, median, bars, fmt="o", color=BLUE, markersize=4)
    axes.set(xscale="log", xlabel="Rest wavelength / µm", ylim=(-REACH, REACH))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    _as_residuals(axes)
    return figure


def plot_main_sequence(table: Table, redshift: Floats) -> Figure:
    """SFR against stellar mass, coloured by redshift."""
    values = table["log_mstar_p50"].value, table["log_sfr_p50"].value, redshift
    return _scatter(values, (label("log_mstar"), label("log_sfr"), "Redshift"), table["good_fit"].value)


def plot_uvj(table: Table) -> Figure:
    """Rest-frame colours, coloured by specific SFR."""
    values = table["v_j_p50"].value, table["u_v_p50"].value, table["log_ssfr_p50"].value.clip(*SSFR_RANGE)
    labels = "V − J / AB", "U − V / AB", label("log_ssfr")
    return _scatter(values, labels, table["good_fit"].value, "viridis_r")


def _scatter(
    values: Sequence[Floats], labels: Sequence[str], good: Bools, colours: str = "viridis"
) -> Figure:
    figure, axes = _axes((5.4, 4.4))
    (x, y, colour), size = values, np.clip(8000 / max(len(good), 1), 2, 18)
    points = axes.scatter(x[good], y[good], size, c=colour[good], cmap=colours, linewidths=0)
    if not good.all():
        axes.scatter(
            x[~good], y[~good], size, c=ORANGE, marker="x", linewidths=0.8, label="good_fit is false"
        )
        axes.legend(frameon=False, fontsize=8, loc="upper left")
    axes.set(xlabel=labels[0], ylabel=labels[1])
    figure.colorbar(points, label=labels[2])
    return figure


def _axes(inches: tuple[float, float]) -> tuple[Figure, Axes]:
    figure = Figure(inches, layout="constrained")
    return figure, figure.subplots()


def _as_residuals(axes: Axes) -> None:
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_ylabel("Data / model − 1")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _opacity(count: int) -> float:
    return float(np.clip(1500 / max(count, 1), 0.08, 0.6))
