"""A model's fluxes at each redshift as a mixture of Gaussians, over which a scan can integrate.

Draws from the priors are grouped by the shape of their spectra. In each group the fluxes are a mean, a few
factors with standard normal amounts, and independent errors: a mixture of factor analysers (Ghahramani &
Hinton 1996). The groups have the same members at every redshift, so p(z) is smooth.
"""

import warnings

import numpy as np
lazy from scipy.cluster.vq import kmeans2

from csed.arrays import Floats, Ints
from csed.compiled import sampler
from csed.models.band_model import V
from csed.models.view import View

COMPONENTS = 64  # a multiple of the widest vector
DRAWS, MEMBERS = 8192, 48  # that are grouped, and that then stand for each group
SHAPE_REDSHIFTS = 8  # at which their shapes are compared
FAINTEST = 0.01  # of a band's median: differences below this say nothing of a shape
# A band's scatter within a group counts in proportion between these fractions. Photometry is seldom better
# than the first, and beyond the second the band has mostly dropped out.
LEAST_SCATTER, MOST_SCATTER = 0.05, 0.3
TINY = 1e-15  # a flux that single precision can still square


def mixture(view: View, nodes: Ints) -> Floats:
    """The table of the compiled ``Scan`` at these nodes of a view's lattice, for fluxes at 1 Mpc."""
    points, shares = _groups(view)
    count, factors = len(view.bands.filters), int(sampler().Mixture.FACTORS)
    directions = np.random.default_rng(0).normal(size=(COMPONENTS, MEMBERS, factors))
    rows: list[Floats] = []
    for node in nodes:
        flux, variance, log_mass, shift = (
            each.reshape(COMPONENTS, MEMBERS, -1) for each in _unit_light(view, points, node)
        )
        # The scale is fitted, so the members are brought to one brightness in their steadiest bands.
        relative = flux / flux.mean(axis=1, keepdims=True)
        steadiness = 1 / (LEAST_SCATTER**2 + relative.var(axis=1)[..., None])
        brightness = relative @ (steadiness / steadiness.sum(axis=1, keepdims=True))
        values = np.concatenate([log_mass - np.log(brightness), flux / brightness], axis=2)
        mean = values.mean(axis=1, keepdims=True)
        deviations = (values - mean) / MEMBERS**0.5
        total = np.square(deviations).sum(axis=1, keepdims=True)
        scaled = (deviations / np.sqrt(mean**2 + total / MOST_SCATTER**2))[..., 1:]
        # Subspace iteration, which after the first redshift has only to follow.
        for _ in range(1 if rows else 10):
            directions = np.linalg.qr(scaled @ (scaled.mT @ directions.astype(np.float32)))[0]
        loadings = deviations.mT @ directions
        left = np.maximum(total[:, 0] - np.square(loadings).sum(axis=2), 0)[:, 1:]
        terms = np.concatenate([mean.mT, loadings], axis=2)
        error = left + (variance / brightness**2).mean(axis=1)
        bands = np.dstack([terms[:, 1:], error]).reshape(COMPONENTS, count * (factors + 2))
        rows.append(np.hstack([np.log(shares)[:, None], shift[:, 0], terms[:, 0], bands], dtype=np.float32))
    return np.array(rows)


def _unit_light(view: View, points: Floats, node: int) -> tuple[Floats, Floats, Floats, Floats]:
    """For one luminosity in rest-frame V: fluxes, their variance, ln M at 1 Mpc, and the prior's shift."""
    found, count = (
        view.describe(view.made_young(points, node), np.full(len(points), node)),
        len(view.bands.filters),
    )
    scale = 1 / (found["flux"][:, [V]] + np.float32(TINY))
    log_mass, _, shift = found["conditions"].T
    flux, variance = found["flux"][:, :count] * scale, found["variance"][:, :count] * scale**2
    return flux + np.float32(TINY), variance, log_mass + np.log(scale[:, 0]), shift


def _groups(view: View) -> tuple[Floats, Floats]:
    """The points of each group's members, one group after another, and each group's share of the prior."""
    points = np.random.default_rng(0).normal(size=(DRAWS, view.size)).astype(np.float32)
    # A few members with inflated errors would widen their whole group's.
    points[:, [k for k, (name, _) in enumerate(view.model.variates) if name == "error_scale"]] = 0
    points = points[view.describe(points, np.zeros(DRAWS, int))["conditions"][:, 1] == 0]
    shapes = []
    for node in np.linspace(0, len(view.redshifts.nodes) - 1, SHAPE_REDSHIFTS).astype(int):
        flux = _unit_light(view, points, node)[0]
        shapes.append(np.log(flux + FAINTEST * np.median(flux, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # of a group that has become empty
        _, groups = kmeans2(np.hstack(shapes), COMPONENTS, minit="points", rng=0)
    members = [np.resize(np.flatnonzero(groups == group), MEMBERS) for group in range(COMPONENTS)]
    return points[np.concatenate(members)], np.bincount(groups, minlength=COMPONENTS) / len(points) + TINY
