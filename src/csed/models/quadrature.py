"""Bands as sums over a few wavelengths, at which alone attenuation need be known.

A band's flux is the integral of a spectrum times a transmission. The transmission is smooth, so it is
replaced by the polynomial through its values at the nodes of the band's own Gaussian quadrature. The
spectrum is then integrated in full, once for each node, whatever lines and breaks it has.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from csed.arrays import Floats, Ints
from csed.photometry.bands import Filter, band_weights

# Between a band's samples, in ln(wavelength): a fifth of the spacing of the finest spectra under it.
NEAR_STEP, FAR_STEP, FAR = 0.001, 0.004, 4e5  # the last in Å
WING = 5e-4  # the share of a band, at either end, beyond which the transmission is taken as constant


def gauss_nodes(x: Floats, weight: Floats, count: int) -> tuple[Floats, Floats]:
    """The nodes for weights at ascending points, and each node's Lagrange polynomial at those points."""
    weight = weight / weight.sum()
    x = np.clip(x, *x[weight.cumsum().searchsorted([WING, 1 - WING])])
    centre = weight @ x
    # Lanczos's recurrence gives the matrix whose eigenvalues are the nodes (Golub & Welsch 1969).
    basis, _ = np.linalg.qr(
        np.sqrt(weight)[:, None] * np.vander((x - centre) / (np.ptp(x) or 1), count, True)
    )
    nodes = np.linalg.eigvalsh(basis.T * x @ basis)
    apart = nodes[:, None] - nodes + np.eye(count)
    factors = np.where(np.eye(count, dtype=bool)[..., None], 1, (x - nodes[:, None]) / apart[..., None])
    return nodes, factors.prod(axis=1)


@lru_cache(4096)
def _samples(band: Filter, count: int, dust: bool) -> tuple[Floats, Floats, Floats]:
    """ln(wavelength) of fine samples of a band, of its nodes, and the samples' weights for each node."""
    if band.line or not count:
        return np.zeros(0), np.zeros(count), np.zeros((count, 0))
    low, high = np.log(band.wavelength[[0, -1]])
    points = math.ceil((high - low) / (NEAR_STEP if band.wavelength[0] < FAR else FAR_STEP))
    x = np.linspace(low - 1e-9, high + 1e-9, max(points, 16))
    weights = band_weights(band, np.exp(x), 0.0, dust=dust)
    nodes, polynomials = gauss_nodes(x, np.abs(weights) * np.exp(-2 * x), count)
    return x, nodes, polynomials * weights


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Some bands, each with a column for each of its nodes. A line has one, without samples.

    Attributes
    ----------
    ends
        Where each band's columns begin, and where the last one's end.
    log_wavelength
        Of each column, as observed.
    samples
        ln(wavelength) of all the bands' samples.
    sample, column, weight
        The terms of the sums.
    """

    ends: Ints
    log_wavelength: Floats
    samples: Floats
    sample: Ints
    column: Ints
    weight: Floats

    @classmethod
    def of(cls, filters: tuple[Filter, ...], counts: tuple[int, ...], dust: bool = False) -> Quadrature:
        """With these numbers of nodes. `dust` is as in `band_weights`."""
        parts = [_samples(band, count, dust) for band, count in zip(filters, counts, strict=True)]
        samples, nodes, weights = zip(*parts, strict=True)
        ends, starts = np.cumsum([0, *map(len, nodes)]), np.cumsum([0, *map(len, samples)])
        grids = [np.indices(each.shape).reshape(2, -1) for each in weights]
        column, sample = np.hstack([np.add(grid, [[ends[k]], [starts[k]]]) for k, grid in enumerate(grids)])
        weight = np.concatenate([each.ravel() for each in weights])
        return cls(ends, np.concatenate(nodes), np.concatenate(samples), sample, column, weight)

    def weights(self, grid: Floats, redshift: float) -> Floats:
        """As `band_weights`, with a row for each column."""
        rest = np.exp(self.samples) / (1 + redshift)
        place = np.interp(rest, grid, np.arange(len(grid)), -1, -1)
        below = np.clip(place.astype(int), 0, len(grid) - 2)
        above = (place - below)[self.sample]
        weight, cell = self.weight * (place >= 0)[self.sample], self.column * len(grid) + below[self.sample]
        size = self.ends[-1] * len(grid)
        sums = np.bincount(cell, weight * (1 - above), size) + np.bincount(cell + 1, weight * above, size)
        return sums.reshape(-1, len(grid)) / (1 + redshift)
