"""Absolute magnitudes, colours and the ultraviolet slope of joint draws."""

from functools import cache

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError, NoFitError
from csed.photometry.bands import Filter
from csed.photometry.curves import top_hat
from csed.photometry.filters import named_filter
from csed.posterior.samples import Samples

AB_ZERO = 10 ** (8.9 / 2.5)  # Jy
TEN_PARSECS = 1e-5  # Mpc
UVJ = ("bessell_U", "bessell_V", "twomass_J")
ULTRAVIOLET = (1450, 1550)  # Å
# Those of Calzetti et al. (1994), in Å. They avoid strong stellar and interstellar features, and the bump.
WINDOWS = (
    *((1268, 1284), (1309, 1316), (1342, 1371), (1407, 1515), (1562, 1583)),
    *((1677, 1740), (1760, 1833), (1866, 1890), (1930, 1950), (2400, 2580)),
)
COLOURS = {
    "u_v": "rest-frame Bessell U - Bessell V, AB",
    "v_j": "rest-frame Bessell V - 2MASS J, AB",
    "m_uv": "absolute AB magnitude at 1450-1550 Angstrom",
    "beta": "slope of f_lambda in the windows of Calzetti et al. (1994)",
}


def refuse_lines(filters: tuple[Filter, ...]) -> None:
    """Raise `InputError` if any of these is no band of the continuum."""
    if lines := [band.name for band in filters if band.line]:
        raise InputError(f"{lines[0]} is a line or an X-ray luminosity, so it has no magnitude")


def magnitudes(draws: Samples, filters: tuple[Filter, ...]) -> Floats:
    """Absolute AB magnitudes, of shape (draws, filters)."""
    refuse_lines(filters)
    try:
        luminosity, _ = draws.luminosities(filters, rest_frame=True)
    except NoFitError as reason:
        raise InputError(str(reason)) from None
    with np.errstate(divide="ignore"):
        return -2.5 * np.log10(luminosity / (draws.conventions.jansky * TEN_PARSECS**2 * AB_ZERO))


def magnitudes_and_colours(draws: Samples, filters: tuple[Filter, ...] = ()) -> Floats:
    """Those magnitudes and then `COLOURS`, a column for each, from one pass over the draws."""
    found = magnitudes(draws, (*filters, *_standard_bands()))
    own, (u, v, j, ultraviolet), windows = np.split(found.T, [len(filters), len(filters) + 4])
    with np.errstate(invalid="ignore"):
        return np.column_stack([*own, u - v, v - j, ultraviolet, _slope(windows)])


def _slope(windows: Floats) -> Floats:
    """Of log f_lambda against log lambda by least squares, from magnitudes of shape (`WINDOWS`, draws)."""
    x = np.log10(WINDOWS).mean(axis=1)
    x -= x.mean()
    return -0.4 * x @ windows / (x @ x) - 2


@cache
def _standard_bands() -> tuple[Filter, ...]:
    flat = (top_hat(f"{low}-{high} Å", f"{low} AA", f"{high} AA") for low, high in (ULTRAVIOLET, *WINDOWS))
    return (*map(named_filter, UVJ), *flat)
