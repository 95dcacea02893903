"""High-z MAGPHYS's mass-to-light ratios, for a library that does not list them.

MAGPHYS does not define them. Its own files agree with the stellar mass over nu L_nu of the attenuated
starlight, in the rest frame and in bolometric solar luminosities, through the 2MASS curves.
"""

import numpy as np

from csed.arrays import Floats
from csed.models.library import Spectra
lazy from csed.photometry.filters import named_filter

BANDS = {"log_ml_h": "twomass_H", "log_ml_k": "twomass_Ks"}


def mass_to_light(starlight: Spectra) -> dict[str, Floats]:
    """The logarithm of each ratio, for each of these spectra of one solar mass."""
    grid, bands = starlight.wavelength, map(named_filter, BANDS.values())
    shares = np.gradient(grid) * [np.interp(grid, band.wavelength, band.response, 0, 0) for band in bands]
    weights = grid * shares / shares.sum(axis=1, keepdims=True)
    (luminosity,) = starlight.project(weights[np.newaxis], np.zeros(1), 1)
    return dict(zip(BANDS, -np.log10(luminosity.astype(float)), strict=True))
