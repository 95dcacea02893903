"""Correcting fluxes for extinction in the Milky Way."""

import numpy as np
lazy from astropy.units import micron
lazy from dust_extinction.parameter_averages import G23

from csed.arrays import Floats
from csed.photometry.bands import Filter

R_V = 3.1
MAX_EBV = 10.0
# Schlafly & Finkbeiner (2011) find the map of Schlegel, Finkbeiner & Davis (1998) too high by this factor.
SFD_SCALE = 0.86


def correction(band: Filter, ebv: Floats, redshift: Floats) -> Floats:
    """The factor that undoes each galaxy's E(B-V), for a source with constant F_nu across the band."""
    if band.is_luminosity:
        return np.ones(1)
    if not len(band.wavelength):
        stretch = 1 + np.fmax(redshift, 0) if band.line else np.ones(1)
        return 10 ** (0.4 * ebv * _extinction(band.nominal_wavelength * stretch))
    weight = band.response * np.gradient(band.wavelength) / band.wavelength
    # The band's extinction is so nearly linear in E(B-V) that a coarse table serves any number of rows.
    nodes = np.linspace(0, MAX_EBV, 201)
    passed = 10 ** (-0.4 * np.outer(nodes, _extinction(band.wavelength / 1e4))) @ weight / weight.sum()
    return np.exp(-np.interp(ebv, nodes, np.log(passed)))


def _extinction(wavelength: Floats) -> Floats:
    """Magnitudes for each unit of E(B-V), at wavelengths in µm."""
    law = G23(Rv=R_V)
    shortest, longest = 1.0001 / law.x_range[1], 0.9999 / law.x_range[0]
    # Beyond the law's 32 µm, extinction is under 2% of A_V and falling.
    return R_V * law(wavelength.clip(shortest, longest) * micron) * (wavelength < longest)
