"""The wavelengths and ages at which models are computed, and resampling onto them."""

import math
from itertools import pairwise

import numpy as np

from csed.arrays import Floats
from csed.models.igm import LYMAN_LIMIT


def log_grid(knots: list[float], resolutions: list[float]) -> Floats:
    """Points from the first knot to the last, with one resolving power between each two knots."""
    pieces = [
        np.geomspace(low, high, math.ceil(resolution * math.log(high / low)), endpoint=False)
        for (low, high), resolution in zip(pairwise(knots), resolutions, strict=True)
    ]
    return np.concatenate([*pieces, knots[-1:]])


def cell_edges(grid: Floats) -> Floats:
    """Edges of the cells that the trapezoid rule gives to the points of `grid`."""
    return np.concatenate([grid[:1], (grid[:-1] + grid[1:]) / 2, grid[-1:]])


def cell_means(x: Floats, y: Floats, edges: Floats) -> Floats:
    """Mean between each two `edges` of a function that is linear between its points and zero beyond.

    `y` has `x` along its last axis. Cells are summed one by one: differences of a running sum would
    lose a faint tail.
    """
    points = np.union1d(x[(x > edges[0]) & (x < edges[-1])], edges)
    left = np.clip(np.searchsorted(x, points[:-1], side="right") - 1, 0, len(x) - 2)
    middle = (points[:-1] + points[1:]) / 2
    share = (middle - x[left]) / (x[left + 1] - x[left])
    width = np.diff(points) * ((middle > x[0]) & (middle < x[-1]))
    area = (y[..., left] * (1 - share) + y[..., left + 1] * share) * width
    return np.add.reduceat(area, np.searchsorted(points, edges[:-1]), axis=-1) / np.diff(edges)


def interpolation_weights(x: Floats, nodes: Floats) -> Floats:
    """Weights of linear interpolation, of shape (points, nodes)."""
    places = np.arange(len(nodes))
    return np.maximum(1 - np.abs(np.interp(x, nodes, places) - places[:, None]), 0).T


# In Å. The two points that straddle the Lyman limit keep that edge sharp.
STELLAR_WAVELENGTH = log_grid(
    [91.0, LYMAN_LIMIT - 0.25, LYMAN_LIMIT + 0.25, 2.5e4, 5e4, 3e5, 3e7], [15, 1, 200, 100, 40, 10]
)
STELLAR_WIDTHS = np.diff(cell_edges(STELLAR_WAVELENGTH))

# Look-back times in years. Stars formed between two edges share one spectrum.
AGE_EDGES = np.concatenate([[0.0], 10 ** (np.r_[120:160:2, 160:207] / 20)])
