"""An active nucleus: an accretion disc and its torus, seen through dust that is not the host's."""

import math

import numpy as np

from csed.arrays import Floats
from csed.models.attenuation import V_BAND, drude
from csed.models.dust import MICRON, greybody, unit_luminosity

# The V-band depths at which the nucleus is tabulated, from a bare quasar to a hidden one.
OBSCURATIONS = np.geomspace(0.01, 100, 41)
# The disc's L_nu goes as nu to a power that changes at these wavelengths (Å). Between the first two it has
# one of these slopes, in the bluest and the reddest disc. Then come a thin disc's 1/3 (Kishimoto et al. 2008)
# and its edge.
DISC_BREAKS, DISC_SLOPES = (1200.0, 5000.0, 3e4), (0.0, -0.8)
IONISING_SLOPE = -1.76  # the same below 1200 Å (Telfer et al. 2002)
# Wavelength and equivalent width (Å) of the strongest lines of quasars (Vanden Berk et al. 2001).
BROAD_LINES = ((1216, 93), (1397, 9), (1549, 24), (1909, 21), (2800, 32), (4863, 46), (5008, 13), (6565, 195))
LINE_WIDTH = 0.008  # standard deviation in ln(wavelength), for 5,600 km/s at half maximum
SUBLIMATION_TEMPERATURE = 1300.0  # K
# Grains in the body of the torus and beyond it, whose equal luminosities give a flat nu L_nu.
WARM_TEMPERATURES, COOL_TEMPERATURES = (700.0, 420.0, 250.0), (150.0, 90.0)
# Wavelength and width (µm) of each silicate feature, and its depth over that in the V band.
SILICATES = ((9.7, 2.4, 0.055), (18.0, 7.0, 0.022))
SILICATE_EMISSION = 4.0  # the V-band depth whose features the warm grains show in emission


def disc(wavelength: Floats, slope: float) -> Floats:
    """L_lambda of a broken power law with broad lines, of unit luminosity."""
    slopes = IONISING_SLOPE, slope, 1 / 3, 2
    edges = np.log([1.0, *DISC_BREAKS, 1e9])
    l_nu = np.exp(np.interp(np.log(wavelength), edges, np.cumsum([0, *-np.diff(edges) * slopes])))
    continuum = l_nu / wavelength**2
    lines = sum(
        width / centre * np.exp(-0.5 * (np.log(wavelength / centre) / LINE_WIDTH) ** 2)
        for centre, width in BROAD_LINES
    )
    return unit_luminosity(continuum * (1 + lines / (LINE_WIDTH * math.sqrt(2 * math.pi))), wavelength)


def torus(wavelength: Floats) -> list[Floats]:
    """L_lambda of its hot, warm and cool dust, each of unit luminosity."""

    def grains(temperatures: tuple[float, ...], beta: float) -> Floats:
        return np.sum(
            [unit_luminosity(greybody(wavelength, t, beta), wavelength) for t in temperatures], axis=0
        )

    warm = grains(WARM_TEMPERATURES, 0) * (1 + SILICATE_EMISSION * _silicates(wavelength))
    # Thick dust is black, but thins out in the far infrared.
    thinning = 1 / (1 + (wavelength / (40 * MICRON)) ** 2)
    parts = grains((SUBLIMATION_TEMPERATURE,), 0) * thinning, warm * thinning, grains(COOL_TEMPERATURES, 1.5)
    return [unit_luminosity(part, wavelength) for part in parts]


def extinction(wavelength: Floats) -> Floats:
    """The depth of the dust in front of a nucleus over that in the V band.

    It is the Small Magellanic Cloud's power law (Prevot et al. 1984), as reddened quasars show, which
    steepens in the near infrared and then levels off under the silicate features.
    """
    power_law = (wavelength / V_BAND) ** -1.2 / (1 + (wavelength / (1.5 * MICRON)) ** 2) ** 0.5
    plateau = 0.03 / (1 + (wavelength / (15 * MICRON)) ** 2)
    return (power_law + plateau) / 0.969 + _silicates(wavelength)


def nuclei(wavelength: Floats) -> Floats:
    """Two discs and the torus's three parts, behind each of `OBSCURATIONS`: (5, depths, wavelengths)."""
    parts = np.array([*(disc(wavelength, slope) for slope in DISC_SLOPES), *torus(wavelength)])
    return parts[:, None] * np.exp(-np.minimum(OBSCURATIONS[:, None] * extinction(wavelength), 50))


def _silicates(wavelength: Floats) -> Floats:
    return np.sum(
        [depth * drude(wavelength / MICRON, centre, width) for centre, width, depth in SILICATES], axis=0
    )
