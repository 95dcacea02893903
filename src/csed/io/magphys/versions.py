"""The conventions of the two versions of MAGPHYS."""

import math
from dataclasses import dataclass

import numpy as np

from csed.models import igm
from csed.models.conventions import Conventions
from csed.models.parameters import Bins
from csed.photometry.cosmology import FlatCosmology

NEARBY = 1e-5  # Mpc: where MAGPHYS puts a galaxy whose redshift is zero or less
# Lsun/Hz at 1 Mpc for 1 Jy, by the fitter's constants. Files print luminosities in these units.
LUMINOSITY_PER_JANSKY = 1e-23 * 3.283608731e-33 * 3.086e24**2
# An AB magnitude of zero in a .lbr file, in Lsun/Hz as the colour programs have it.
ZERO_POINT = 1768.4**2 * 10 ** (-0.4 * 48.6)
# The fitter undoes the 1768.4**2 with a slightly different number.
_JANSKY = LUMINOSITY_PER_JANSKY * 1768.4**2 / 3.117336e6


@dataclass(frozen=True)
class MagphysCosmology(FlatCosmology):
    """A flat cosmology with MAGPHYS's rounded constants."""

    light_speed: float = 3e5
    hubble_unit: float = 1.022e-12

    def age(self, redshift: float) -> float:
        """By MAGPHYS's midpoint rule, whose error of 1e-5 decides whether the oldest model is kept."""
        previous, points = math.inf, 1
        while True:
            step = 1 / (1 + redshift) / points
            scale = (np.arange(points) + 0.5) * step
            age = step * float(np.sum((self.omega_m / scale + (1 - self.omega_m) * scale**2) ** -0.5))
            if abs(age / previous - 1) < 1e-4:
                return age / (self.h0 * self.hubble_unit)
            previous, points = age, 3 * points


def _single(value: float) -> float:
    """A constant as the Fortran holds it: single precision, widened."""
    return float(np.float32(value))


def _bins(names: str, low: float, high: float, step: float) -> dict[str, Bins]:
    """MAGPHYS's fine bins, carried on beyond its range. It places values by the range, not by the step."""
    width = (_single(high) - low) / round((high - low) / step - 0.25)
    return dict.fromkeys(names.split(), Bins(low, width, _single(step)))


_SHARED_BINS = (
    _bins("fmu_sfh fmu_ir mu xi_cold", 0, 1.0005, 0.001)
    | _bins("xi_pah xi_mir xi_warm", 0, 1.0001, 0.001)
    | _bins("log_ssfr", -13, -5.9975, 0.05)
    | _bins("t_cold", 15, 25.0125, 0.025)
    | _bins("t_warm", 30, 60.0125, 0.025)
)


@dataclass(frozen=True, eq=False)
class Version:
    """A version of MAGPHYS. The modules for the file formats keep their layouts under its `name`.

    Attributes
    ----------
    name
        ``classic`` or ``highz``.
    populations
        What its stellar ``.lbr`` files are named after, whatever is in them.
    """

    name: str
    populations: str
    conventions: Conventions

    def __reduce__(self) -> str:
        # Versions are compared by identity, so another process gets its own object of the same name.
        return self.name.upper()


CLASSIC = Version(
    "classic",
    "cb07",
    Conventions(
        name="magphys-classic",
        window=_single(0.15),
        star_limit=10.0,
        redshifted_samples=False,
        cosmology=MagphysCosmology(),
        jansky=_JANSKY,
        bins=_SHARED_BINS
        | _bins("tau_v tau_v_ism", 0, 6.0025, 0.005)
        | _bins("log_mstar log_ldust", 7, 13.0025, 0.005)
        | _bins("log_mdust", 3, 9, 0.005)
        | _bins("log_sfr", -3, 3.5005, 0.005),
    ),
)
HIGHZ = Version(
    "highz",
    "bc03",
    Conventions(
        name="magphys-highz",
        window=_single(0.2),
        ceilings={"xi_pah": _single(0.15), "fmu_sfh": _single(0.9)},
        star_limit=30.0,
        igm=igm.transmission,
        redshifted_samples=False,
        cosmology=MagphysCosmology(),
        jansky=_JANSKY,
        bins=_SHARED_BINS
        | _bins("tau_v tau_v_ism", 0, 20.0025, 0.025)
        | _bins("log_mstar log_ldust", 8, 14.0025, 0.005)
        | _bins("log_mdust", 6, 12, 0.005)
        | _bins("log_sfr", -2, 4.5005, 0.005)
        | _bins("log_age_mass", 5.5, 10.5, 0.005)
        | _bins("log_ml_h log_ml_k", -1, 4, 0.005)
        | _bins("a_v", 0, 20, 0.025)
        | _bins("t_dust", 10, 80, 0.1),
    ),
)
VERSIONS = {version.name: version for version in (CLASSIC, HIGHZ)}


def layout_for(conventions: Conventions) -> Version:
    """The version whose files suit a library: high-z for any that pairs its models by that one's ceilings."""
    return HIGHZ if conventions.ceilings.keys() >= HIGHZ.conventions.ceilings.keys() else CLASSIC


def version_of(conventions: Conventions) -> Version:
    """The version that has these conventions. csed's own count as classic."""
    return HIGHZ if conventions.name == HIGHZ.conventions.name else CLASSIC
