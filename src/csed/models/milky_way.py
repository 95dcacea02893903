"""Stars of the Milky Way, which pass for galaxies in a catalogue.

Each is a black body, less the broad features that its temperature allows. Their depths are free within wide
limits, so the spectra need to be right only in kind.
"""

import numpy as np

from csed.arrays import Floats
from csed.models.dust import greybody
from csed.models.grids import STELLAR_WAVELENGTH
from csed.models.quadrature import Quadrature
from csed.photometry.bands import Filter

TEMPERATURES = np.geomspace(2000, 30000, 64)  # K, from the first L dwarfs to hot white dwarfs
# Each feature's optical depth against wavelength (Å), and its strength against temperature: the Balmer
# jump, metal lines, titanium oxide, the window in the opacity of H-, and water with CO.
FEATURES = (
    (((3650, 3950), (1, 0)), ((5000, 7000, 10000, 30000), (0, 0.6, 1.1, 0.2))),
    (((1500, 2500, 3800, 4300, 5500), (6, 2, 0.8, 0.3, 0)), ((4500, 6000, 9000), (1.4, 0.6, 0))),
    (((4000, 7000, 8500, 10000), (1, 1, 0.3, 0)), ((2000, 3000, 4000), (1.5, 0.6, 0))),
    (((10000, 16500, 25000), (0, -1, 0)), ((2000, 4000, 7000), (0, 0.35, 0))),
    (((13000, 14000, 25000, 45000), (0, 0.5, 0.5, 1)), ((2000, 3500, 6000), (0.4, 0.2, 0))),
)
SPREAD = 0.3  # of a feature's depth, as a fraction of it
ERROR = 0.05  # of the flux in any band


def star_table(filters: tuple[Filter, ...]) -> Floats:
    """The table of a compiled ``Scan`` with one redshift, and a component for each of `TEMPERATURES`."""
    depths = np.array(
        [
            np.outer(np.interp(TEMPERATURES, *by_kind), np.interp(STELLAR_WAVELENGTH, *shape))
            for shape, by_kind in FEATURES
        ]
    )
    spectra = np.array([greybody(STELLAR_WAVELENGTH, each, 0) for each in TEMPERATURES]) * np.exp(
        -depths.sum(axis=0)
    )
    weights = Quadrature.of(filters, (1,) * len(filters)).weights(STELLAR_WAVELENGTH, 0.0)
    terms = np.concatenate([[spectra], SPREAD * depths * spectra]) @ weights.T
    terms /= np.maximum(terms[0].max(axis=1, keepdims=True), np.finfo(float).tiny)
    bands = np.dstack([*terms, (ERROR * terms[0]) ** 2]).reshape(len(TEMPERATURES), -1)
    return np.hstack([np.zeros((len(TEMPERATURES), 2 + len(terms))), bands], dtype=np.float32)[np.newaxis]
