"""Absorption by the intergalactic medium: Madau (1995) as MAGPHYS high-z has it, and Inoue et al. (2014)."""

import numpy as np

from csed.arrays import Floats

LYMAN_LIMIT = 912.0  # Å
REIONISATION, REIONISATION_WIDTH = (
    7.7,
    0.5,
)  # its midpoint (Planck Collaboration 2020), and its e-folding in redshift

# Wavelength (Å) and optical depth at redshift zero of each line of the Lyman series.
_LINES, _DEPTHS = np.array(
    [
        (1215.67, 0.0036),
        (1025.72, 0.0017),
        (972.537, 0.001185),
        (949.743, 0.000941),
        (937.803, 0.000796),
        (930.748, 0.000697),
        (926.226, 0.0006236),
        (923.15, 0.0005665),
        (920.963, 0.00052),
        (919.352, 0.0004817),
        (918.129, 0.0004487),
        (917.181, 0.00042),
        (916.429, 0.0003947),
        (915.824, 0.000372),
        (915.329, 0.000352),
        (914.919, 0.00033336),
        (914.576, 0.0003165),
    ]
).T
_LINES_ABOVE_LIMIT = 13  # MAGPHYS counts the last four lines only at the limit itself

# Table 2 of Inoue et al.: each line's wavelength (Å), and its optical depths at redshift zero in the Lyman
# alpha forest and in damped systems. The table's other columns follow, because the depths are continuous.
_SERIES, _FOREST, _DAMPED = np.array(
    [
        (1215.67, 1.690e-02, 1.617e-04),
        (1025.72, 4.692e-03, 1.545e-04),
        (972.537, 2.239e-03, 1.498e-04),
        (949.743, 1.319e-03, 1.460e-04),
        (937.803, 8.707e-04, 1.429e-04),
        (930.748, 6.178e-04, 1.402e-04),
        (926.226, 4.609e-04, 1.377e-04),
        (923.150, 3.569e-04, 1.355e-04),
        (920.963, 2.843e-04, 1.335e-04),
        (919.352, 2.318e-04, 1.316e-04),
        (918.129, 1.923e-04, 1.298e-04),
        (917.181, 1.622e-04, 1.281e-04),
        (916.429, 1.385e-04, 1.265e-04),
        (915.824, 1.196e-04, 1.250e-04),
        (915.329, 1.043e-04, 1.236e-04),
        (914.919, 9.174e-05, 1.222e-04),
        (914.576, 8.128e-05, 1.209e-04),
        (914.286, 7.251e-05, 1.197e-04),
        (914.039, 6.505e-05, 1.185e-04),
        (913.826, 5.868e-05, 1.173e-04),
        (913.641, 5.319e-05, 1.162e-04),
        (913.480, 4.843e-05, 1.151e-04),
        (913.339, 4.427e-05, 1.140e-04),
        (913.215, 4.063e-05, 1.130e-04),
        (913.104, 3.738e-05, 1.120e-04),
        (913.006, 3.454e-05, 1.110e-04),
        (912.918, 3.199e-05, 1.101e-04),
        (912.839, 2.971e-05, 1.091e-04),
        (912.768, 2.766e-05, 1.082e-04),
        (912.703, 2.582e-05, 1.073e-04),
        (912.645, 2.415e-05, 1.065e-04),
        (912.592, 2.263e-05, 1.056e-04),
        (912.543, 2.126e-05, 1.048e-04),
        (912.499, 2.000e-05, 1.040e-04),
        (912.458, 1.885e-05, 1.032e-04),
        (912.420, 1.779e-05, 1.024e-04),
        (912.385, 1.682e-05, 1.017e-04),
        (912.353, 1.593e-05, 1.009e-04),
        (912.324, 1.510e-05, 1.002e-04),
    ][::-1]
).T
_INOUE_LIMIT = 911.8  # Å
# Depths are broken power laws in the absorbers' 1 + z, with three pieces for the forest and two for damped
# systems. Each piece has a start, an end, a power, and a factor that joins it to the one before.
_START, _END, _POWER, _FACTOR = np.array(
    [
        (1.0, 2.2, 1.2, 1.0),
        (2.2, 5.7, 3.7, 2.2**-2.5),
        (5.7, np.inf, 5.5, 2.2**-2.5 * 5.7**-1.8),
        (1.0, 3.0, 2.0, 1.0),
        (3.0, np.inf, 3.0, 1 / 3),
    ]
).T[..., None]
# For each piece, the running sum over the lines of depth / (observed wavelength)**power.
_SUMS = np.cumulative_sum(
    _FACTOR * np.array([_FOREST] * 3 + [_DAMPED] * 2) / _SERIES**_POWER, axis=1, include_initial=True
)
# Their equations 25 to 29 for the Lyman continuum are sums of terms c x**a [s**b], where x is the observed
# wavelength over the limit, and [...] is the change over the absorbers' s = 1 + z within one piece.
# Each row is the piece's start and end, c, a and b.
_CONTINUUM = np.array(
    [
        (1.0, 2.2, -0.3248, 2.1, -0.9),
        (2.2, 5.7, 2.545e-2, 2.1, 1.6),
        (5.7, np.inf, 5.221e-4, 2.1, 3.4),
        (1.0, 3.0, 0.2113, 0.0, 2.0),
        (1.0, 3.0, -7.661e-2, -0.3, 2.3),
        (3.0, np.inf, 4.696e-2, 0.0, 3.0),
        (3.0, np.inf, -1.779e-2, -0.3, 3.3),
    ]
).T[..., None]


def transmission(rest_wavelength: Floats, redshift: float) -> Floats:
    """Mean share of a source's light that reaches us: none below the Lyman limit, all above Lyman alpha.

    Parameters
    ----------
    rest_wavelength
        In Å.
    redshift
        Of the source.
    """
    rest = np.asarray(rest_wavelength, float)
    result = (rest >= LYMAN_LIMIT).astype(float)
    forest = (rest >= LYMAN_LIMIT) & (rest <= _LINES[0])
    column = rest[forest][:, None]
    absorbs = (column <= _LINES) & ((np.arange(len(_LINES)) < _LINES_ABOVE_LIMIT) | (column == LYMAN_LIMIT))
    depth = absorbs * _DEPTHS * (column * (1 + redshift) / _LINES) ** 3.46
    result[forest] = np.exp(-depth.sum(axis=1))
    return result


def inoue_transmission(rest_wavelength: Floats, redshift: float) -> Floats:
    """Mean share of a source's light that reaches us, after Inoue et al. (2014, MNRAS 442, 1805).

    It counts the Lyman series and continuum, of the Lyman alpha forest and of damped systems. Light at or
    above Lyman alpha, 1215.67 Å, is not absorbed.

    Parameters
    ----------
    rest_wavelength
        In Å.
    redshift
        Of the source.
    """
    rest = np.asarray(rest_wavelength, float)
    depth = np.zeros(rest.shape)
    blue, ionising = rest < _SERIES[-1], rest < _INOUE_LIMIT
    depth[blue] = _series_depth(rest[blue], redshift)
    depth[ionising] += _continuum_depth(rest[ionising], redshift)
    return np.exp(-depth)


def _series_depth(rest: Floats, redshift: float) -> Floats:
    observed = rest * (1 + redshift)
    # A line absorbs where 1 + z = observed / line, which must be in front of the source and within the piece.
    first = _SERIES.searchsorted(np.maximum(rest, observed / _END), "right")
    last = np.maximum(_SERIES.searchsorted(observed / _START, "right"), first)
    pieces = np.arange(len(_SUMS))[:, None]
    return ((_SUMS[pieces, last] - _SUMS[pieces, first]) * observed**_POWER).sum(axis=0)


def _continuum_depth(rest: Floats, redshift: float) -> Floats:
    start, end, c, a, b = _CONTINUUM
    x = rest * (1 + redshift) / _INOUE_LIMIT
    terms = c * x**a * (np.clip(1 + redshift, start, end) ** b - np.clip(x, start, end) ** b)
    # The approximation for damped systems turns negative in X-rays.
    return np.maximum(terms.sum(axis=0), 0)


def lyman_alpha_transmission(redshift: Floats | float) -> Floats | float:
    """The share of a galaxy's own Lyman alpha line that neutral gas around it lets through.

    It is the ionised share of the universe, a step about the `REIONISATION` redshift, but never quite zero.
    """
    return 0.02 + 0.98 / (1 + np.exp((redshift - REIONISATION) / REIONISATION_WIDTH))
