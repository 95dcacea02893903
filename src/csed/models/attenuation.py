"""Families of attenuation laws.

A law takes wavelengths in Å, and gives the optical depth of the diffuse medium, which all stars see, and that
of the birth clouds, which only young stars see.
"""

import numpy as np

from csed.arrays import Floats

V_BAND = 5500.0  # Å
BUMP_CENTRE, BUMP_WIDTH = 2175.0, 350.0  # Å


def drude(wavelength: Floats | float, centre: float, width: float) -> Floats | float:
    """A Drude profile that is 1 at its centre and has this full width at half maximum."""
    return 1 / (1 + ((wavelength**2 - centre**2) / (wavelength * width)) ** 2)


def two_component(
    wavelength: Floats,
    tau_v: Floats,
    mu: Floats,
    slope_ism: Floats | float = 0.7,
    slope_bc: Floats | float = 1.3,
    bump: Floats | float = 0.0,
    patchiness: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """MAGPHYS's two power laws, with a 2175 Å bump that adds `bump` times the V-band depth.

    With `patchiness`, the diffuse medium's depth varies from star to star as a gamma distribution, whose
    variance is that many times its squared mean.
    """
    blueness = np.log(V_BAND / wavelength)
    extra = bump * drude(wavelength, BUMP_CENTRE, BUMP_WIDTH)
    # The bump's wing reaches the V band, where the depth must stay tau_v.
    depth = tau_v / (1 + bump * drude(V_BAND, BUMP_CENTRE, BUMP_WIDTH))
    diffuse = mu * depth * (np.exp(slope_ism * blueness) + extra)
    if np.any(patchiness):
        patchiness = np.maximum(patchiness, 1e-3)
        diffuse = np.log1p(patchiness * diffuse) / patchiness
    return diffuse, (1 - mu) * depth * (np.exp(slope_bc * blueness) + extra)


LAWS = {"two_component": two_component}
