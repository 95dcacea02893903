"""Distances and ages from redshifts."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
lazy import astropy.cosmology

from csed.arrays import Floats
from csed.errors import InputError


class Cosmology(Protocol):
    """What a fit needs of a cosmology. Its ``str`` describes it in results."""

    def distance(self, redshift: float) -> float:
        """Luminosity distance in Mpc."""

    def age(self, redshift: float) -> float:
        """Age of the universe in years."""


@cache
def _quadrature() -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(24)
    return (points + 1) / 2, weights / 2


@dataclass(frozen=True)
class FlatCosmology:
    """Flat Lambda-CDM without radiation.

    Importing astropy's takes longer than a hundred fits, and MAGPHYS needs its own rounded constants.
    """

    h0: float = 70.0
    omega_m: float = 0.3
    light_speed: float = 299792.458  # km/s
    hubble_unit: float = 1.0227121650537e-12  # 1 km/s/Mpc, per year

    def __str__(self) -> str:
        return f"flat, H0 = {self.h0:g}, Om = {self.omega_m:g}"

    def distance(self, redshift: float) -> float:
        """Luminosity distance in Mpc."""
        points, weights = _quadrature()
        span = math.log1p(redshift)
        stretch = np.exp(span * points)
        comoving = span * weights @ (stretch / np.sqrt(self.omega_m * stretch**3 + 1 - self.omega_m))
        return float((1 + redshift) * comoving * self.light_speed / self.h0)

    def age(self, redshift: float) -> float:
        """Age of the universe in years."""
        matter_only = 2 / (3 * self.h0 * self.hubble_unit * math.sqrt(self.omega_m * (1 + redshift) ** 3))
        x = math.sqrt((1 / self.omega_m - 1) / (1 + redshift) ** 3)
        return matter_only * (math.asinh(x) / x if x else 1.0)


@dataclass(frozen=True)
class AstropyCosmology:
    """Any of astropy's cosmologies."""

    model: Any

    def __str__(self) -> str:
        return str(self.model)

    def distance(self, redshift: float) -> float:
        """Luminosity distance in Mpc."""
        return float(self.model.luminosity_distance(redshift).to_value("Mpc"))

    def age(self, redshift: float) -> float:
        """Age of the universe in years."""
        return float(self.model.age(redshift).to_value("yr"))


def redshift_at(cosmology: Cosmology, distance: Floats) -> Floats:
    """The redshifts, up to 30, of these positive luminosity distances in Mpc."""
    redshifts = np.geomspace(1e-9, 30, 500)
    distances = [cosmology.distance(redshift) for redshift in redshifts]
    return np.exp(np.interp(np.log(distance), np.log(distances), np.log(redshifts)))


def as_cosmology(value: Any) -> Cosmology:
    """A cosmology from ``"H0,Om"``, the name of one of astropy's, or a cosmology object."""
    if not isinstance(value, str):
        return AstropyCosmology(value) if hasattr(value, "luminosity_distance") else value
    if value[:1].isalpha():
        names = {name.lower(): name for name in astropy.cosmology.available}
        if value.lower() not in names:
            raise InputError(f"unknown cosmology {value!r}: give H0,Om or one of {', '.join(names.values())}")
        return AstropyCosmology(getattr(astropy.cosmology, names[value.lower()]))
    try:
        h0, omega_m = map(float, value.split(","))
    except ValueError:
        raise InputError(f"cosmology {value!r} is not two numbers H0,Om, such as 70,0.3") from None
    if not (10 <= h0 <= 200 and 0 < omega_m <= 1):
        raise InputError(f"cosmology {value!r}: H0 must be 10 to 200 km/s/Mpc, and Om above 0 and at most 1")
    return FlatCosmology(h0, omega_m)
