"""Fitted against true values."""

from matplotlib.figure import Figure

from csed.mocks.validation import Validation
from csed.plots.style import BLUE, label, number, panels


def plot_validation(validation: Validation, figure: Figure | None = None) -> Figure:
    """Draw each parameter's medians and 16-84 ranges against the truth, in `figure` or a new one."""
    figure, axes = panels(len(validation.scores), figure, 2.0)
    for each, (name, score) in zip(axes, validation.scores.items(), strict=True):
        low, high = score.percentiles[:, [1, 3]].T
        each.vlines(score.truth, low, high, color=BLUE, alpha=0.15, linewidth=0.6)
        each.plot(score.truth, score.median, ".", color=BLUE, markersize=2)
        each.axline((score.truth[0],) * 2, slope=1, color="black", linewidth=0.7)
        each.yaxis.offsetText.set_visible(False)  # it is that of the other axis, and would cross the title
        each.set_xlabel(label(name), fontsize=9, labelpad=2)
        each.set_title(
            f"{number(score.bias, 2, '+')} ± {number(score.scatter, 2)}, {score.coverage[0]:.0%}",
            fontsize=8,
            pad=3,
            y=1,
        )
    figure.suptitle(
        "Fitted against true values: bias ± scatter, and the coverage of the 68% interval",
        y=0.995,
        fontsize=10,
    )
    return figure
