"""What the figures have in common."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from csed.files import atomic

# These stay apart for readers with colour blindness.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#777777"
DPI = 150

LABELS = {
    "redshift": "z",
    "log_mstar": "log M$_*$ / M$_☉$",
    "log_sfr": "log SFR / M$_☉$ yr⁻¹",
    "log_ssfr": "log sSFR / yr⁻¹",
    "log_ldust": r"log L$_\mathrm{dust}$ / L$_☉$",
    "log_mdust": r"log M$_\mathrm{dust}$ / M$_☉$",
    "tau_v": r"τ$_\mathrm{V}$",
    "tau_v_ism": r"τ$_\mathrm{V}$, diffuse",
    "mu": "μ",
    "fmu_sfh": "f$_μ$, absorbed",
    "fmu_ir": "f$_μ$, emitted",
    "t_cold": r"T$_\mathrm{cold}$ / K",
    "t_warm": r"T$_\mathrm{warm}$ / K",
    "t_dust": r"T$_\mathrm{dust}$ / K",
    "xi_cold": "ξ, cold",
    "xi_pah": "ξ, PAH",
    "xi_mir": "ξ, mid-infrared",
    "xi_warm": "ξ, warm",
    "a_v": r"A$_\mathrm{V}$ / mag",
    "metallicity": "Z / Z$_☉$",
    "log_age_mass": "log age / yr",
    "log_sfr_10myr": "log SFR(10 Myr) / M$_☉$ yr⁻¹",
    "log_mformed": r"log M$_\mathrm{formed}$ / M$_☉$",
    "t50": "t$_{50}$ / yr",
    "t90": "t$_{90}$ / yr",
    "f_agn": r"f$_\mathrm{AGN}$, 8-1000 µm",
    "f_agn_mir": r"f$_\mathrm{AGN}$, 5-15 µm",
    "log_lagn": r"log L$_\mathrm{AGN}$ / L$_☉$",
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def label(parameter: str) -> str:
    """A parameter's name for an axis."""
    return LABELS.get(parameter, parameter)


def number(value: float, decimals: int, sign: str = "") -> str:
    """With so many decimals, or if it is large, as a time in years is, with an exponent."""
    return (
        format(value, f"{sign}.{decimals}f" if abs(value) < 1e4 else f"{sign}.1e")
        .replace("e+0", "e")
        .replace("e+", "e")
    )


def panels(count: int, figure: Figure | None, height: float) -> tuple[Figure, list[Axes]]:
    """Small axes in rows of four, each row `height` inches high."""
    rows = -(-count // 4)
    inches = rows * height + 0.4
    figure = figure or Figure((8, inches))
    margins = {"left": 0.07, "right": 0.98, "top": 1 - 0.55 / inches, "bottom": 0.5 / inches}
    grid = figure.add_gridspec(rows, 4, wspace=0.27, hspace=0.75 / (height - 0.75), **margins)
    axes = [figure.add_subplot(grid[k]) for k in range(count)]
    for each in axes:
        each.tick_params(labelsize=8)
        each.locator_params(nbins=4)
    return figure, axes


def logarithmic(axes: Axes) -> None:
    """Make both axes logarithmic. Labels in plain text, and no minor ticks, halve the time to draw them."""
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_power_of_ten))
        axis.set_minor_locator(NullLocator())


def _power_of_ten(value: float, _position: int) -> str:
    if 1e-2 <= value <= 1e3:
        return f"{value:g}"
    return "10" + str(int(f"{value:e}".partition("e")[2])).translate(_SUPERSCRIPTS)


def render(figure: Figure, format: str) -> bytes:
    """A figure as the contents of a file."""
    content = io.BytesIO()
    figure.savefig(content, format=format, dpi=DPI)
    return content.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its suffix names."""
    with atomic(path) as scratch:
        scratch.write_bytes(render(figure, path.suffix[1:]))
