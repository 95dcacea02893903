"""The physical parameters that a fit reports, and the bins in which their probability is summed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats, Ints

LOG_SSFR_FLOOR = -13.0
# A median among the most extreme 1% of a prior is at its edge. That is flagged for these parameters.
EDGE_PARAMETERS = ("t_cold", "t_warm", "tau_v", "log_ssfr", "metallicity")
EDGE_SHARE = 0.01


@dataclass(frozen=True)
class Bins:
    """An endless row of equal bins, so that no value is ever pinned to an end.

    Bin k holds the values from ``origin + k * width`` and stands for ``origin + (k + 0.5) * step``.
    `step` differs from `width` only in MAGPHYS's bins.
    """

    origin: float
    width: float
    step: float

    @classmethod
    def centred(cls, width: float) -> Bins:
        """Bins that stand for the multiples of `width`."""
        return cls(-width / 2, width, width)

    def index(self, value: ArrayLike) -> Ints:
        """The bin that holds each finite value."""
        return np.floor((np.asarray(value, float) - self.origin) / self.width).astype(np.int64)

    def centre(self, index: ArrayLike) -> Floats:
        """The value that each bin stands for."""
        return self.origin + (np.asarray(index) + 0.5) * self.step


@dataclass(frozen=True)
class Parameter:
    """A reported quantity.

    Attributes
    ----------
    name, definition
        As in the results.
    unit
        In astropy's notation. Where `name` starts with ``log_``, that of what is in the logarithm.
    resolution
        Width of its bins.
    scaled
        Whether it is the logarithm of something proportional to the galaxy's mass.
    floor
        The least value of a model that enters the probability distribution.
    """

    name: str
    definition: str
    unit: str = ""
    resolution: float = 0.005
    scaled: bool = False
    floor: float = -np.inf


REDSHIFT = Parameter("redshift", "redshift", resolution=0.002)  # of a fit that may find it
PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("log_mstar", "log10 mass of living stars and remnants", "solMass", scaled=True),
        Parameter(
            "log_sfr", "log10 mean SFR over the last 100 Myr", "solMass/yr", scaled=True, floor=LOG_SSFR_FLOOR
        ),
        Parameter("log_ssfr", "log10 SFR over 100 Myr per stellar mass", "1/yr", floor=LOG_SSFR_FLOOR),
        Parameter("log_ldust", "log10 luminosity emitted by dust", "solLum", scaled=True),
        Parameter("log_mdust", "log10 dust mass, kappa(850 um) = 0.77 cm2/g", "solMass", scaled=True),
        Parameter("tau_v", "V-band optical depth seen by young stars behind dust"),
        Parameter("tau_v_ism", "V-band optical depth of the diffuse medium"),
        Parameter("mu", "share of tau_v from the diffuse medium", resolution=0.001),
        Parameter("fmu_sfh", "share of L_dust absorbed by the diffuse medium", resolution=0.001),
        Parameter("fmu_ir", "share of L_dust emitted by the diffuse medium", resolution=0.001),
        Parameter("t_cold", "temperature of cold grains in the diffuse medium", "K", 0.025),
        Parameter("t_warm", "temperature of warm grains in birth clouds", "K", 0.025),
        Parameter("xi_cold", "share of all L_dust from cold grains", resolution=0.001),
        Parameter("xi_pah", "share of all L_dust from PAHs", resolution=0.001),
        Parameter("xi_mir", "share of all L_dust from the hot continuum", resolution=0.001),
        Parameter("xi_warm", "share of all L_dust from warm grains", resolution=0.001),
        Parameter("a_v", "V-band attenuation of all starlight", "mag"),
        Parameter("metallicity", "mass-weighted stellar metallicity, solar at Z = 0.02", resolution=0.002),
        Parameter("log_age_mass", "log10 mass-weighted age of the stars", "yr"),
        Parameter(
            "log_sfr_10myr",
            "log10 mean SFR over the last 10 Myr",
            "solMass/yr",
            scaled=True,
            floor=LOG_SSFR_FLOOR,
        ),
        Parameter("log_mformed", "log10 mass of all stars ever formed", "solMass", scaled=True),
        Parameter("t_dust", "luminosity-weighted dust temperature", "K", 0.05),
        Parameter("t50", "look-back time by which half of the mass had formed", "yr", 1e7),
        Parameter("t90", "look-back time by which 90% of the mass had formed", "yr", 1e7),
        Parameter("f_agn", "the nucleus's share of the rest-frame light at 8-1000 um", resolution=0.001),
        Parameter("f_agn_mir", "the nucleus's share of the rest-frame light at 5-15 um", resolution=0.001),
        Parameter(
            "log_lagn", "log10 bolometric luminosity of the nucleus, if there is one", "solLum", scaled=True
        ),
        Parameter("log_ml_h", "log10 stellar mass per H-band luminosity", "solMass/solLum"),
        Parameter("log_ml_k", "log10 stellar mass per K-band luminosity", "solMass/solLum"),
    )
}
