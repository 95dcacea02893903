"""The joint posterior of several parameters."""

from collections.abc import Mapping, Sequence

import corner
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from csed.arrays import Floats
from csed.errors import InputError
from csed.plots.style import BLUE, GREY, label, number
from csed.posterior.posterior import Posterior
from csed.posterior.prior import prior_values

USUAL = ("redshift", "log_mstar", "log_sfr", "tau_v", "log_age_mass", "metallicity", "log_ldust")
BINS = 24
MARGIN = 0.3  # of the draws' range on each side, in which the prior shows
FEWEST_DRAWS = 50
MOST_PARAMETERS = 16


def plot_corner(
    posterior: Posterior,
    names: Sequence[str] | None = None,
    truth: Mapping[str, float] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw each pair of parameters with its 68% and 95% contours, and each alone over its prior.

    The prior is that at the galaxy's redshift and mass. Draws that lack one of the parameters, as those
    without a nucleus lack ``log_lagn``, are left out. It goes in `figure`, or a new one.
    """
    draws = posterior.draws
    values = {**draws.values, **({"redshift": draws.redshift} if np.ptp(draws.redshift) else {})}
    names = names or [name for name in USUAL if name in values]
    if unknown := [name for name in names if name not in values]:
        raise InputError(f"no parameter {unknown[0]!r}; this fit has {', '.join(values)}")
    if (size := len(names)) > MOST_PARAMETERS:
        raise InputError(f"a corner plot takes up to {MOST_PARAMETERS} parameters, not {size}")
    points = _finite(values, names)
    figure = figure or Figure((side := 1.3 * size + 2, side))
    if len(points) < FEWEST_DRAWS:
        figure.text(0.5, 0.5, f"only {len(points)} draws have all these parameters", ha="center")
        return figure

    prior = prior_values(posterior)
    prior_points = _finite(prior, shown := [name for name in names if name in prior and name != "log_mstar"])
    priors = dict(zip(shown, prior_points.T, strict=False))
    ranges = [_range(column, priors.get(name)) for name, column in zip(names, points.T, strict=True)]
    corner.corner(
        points,
        bins=BINS,
        range=ranges,
        fig=figure,
        color=BLUE,
        labels=list(map(label, names)),
        label_kwargs={"fontsize": 9},
        truths=[truth.get(name) for name in names] if truth else None,
        truth_color="black",
        levels=(0.68, 0.95),
        smooth=0.8,
        plot_density=False,
        fill_contours=True,
        max_n_ticks=3,
        labelpad=0.1,
        quiet=True,
    )
    for axes, name, limits, column in zip(figure.axes[:: size + 1], names, ranges, points.T, strict=True):
        lower, median, upper = np.percentile(column, (16, 50, 84))
        title = f"{number(median, 2)}  +{number(upper - median, 2)}  −{number(median - lower, 2)}"
        axes.set_title(title, fontsize=8)
        if name in shown and len(prior_points):
            counts, edges = np.histogram(priors[name], BINS, limits)
            heights = counts * len(points) / len(prior_points)
            axes.stairs(heights, edges, fill=True, color=GREY, alpha=0.35)
            axes.set_ylim(0, max(axes.get_ylim()[1], 1.05 * heights.max()))
    for axes in figure.axes:
        axes.tick_params(labelsize=8)
    edge = 0.95 / figure.get_figwidth()
    figure.subplots_adjust(left=edge, bottom=edge, top=1 - edge * 0.7)
    share = f" ({len(points) / len(draws):.0%} of draws)" * (len(points) < len(draws))
    handles = [
        Line2D([], [], color=BLUE, label=f"posterior{share}"),
        Patch(color=GREY, alpha=0.35, label="prior, at this mass and redshift"),
        *[Line2D([], [], color="black", label="truth")] * bool(truth),
    ]
    figure.legend(handles=handles, loc="upper right", frameon=False, fontsize=8)
    return figure


def _range(draws: Floats, prior: Floats | None) -> tuple[float, float]:
    """Of an axis: a little more than the draws span, where the prior has any values there."""
    low, high = map(float, np.percentile(draws, (0.5, 99.5)))
    margin = MARGIN * (high - low or 1)
    if prior is None or low == high:
        return low - margin, high + margin
    return max(low - margin, float(prior.min(initial=low))), min(
        high + margin, float(prior.max(initial=high))
    )


def _finite(values: Mapping[str, Floats], names: Sequence[str]) -> Floats:
    """The draws that have all these parameters, with a column for each."""
    points = np.array([values[name] for name in names], float, ndmin=2).T
    return points[np.isfinite(points).all(axis=1)]
