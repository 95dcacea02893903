"""What differs between csed's own way of fitting and each version of MAGPHYS, as data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from csed.arrays import Bools, Floats
from csed.models.parameters import Bins, Parameter
from csed.photometry.bands import Filter
from csed.photometry.cosmology import Cosmology, FlatCosmology, as_cosmology

MEGAPARSEC = 3.0856775814913673e24  # cm
SOLAR_LUMINOSITY = 3.826e33  # erg/s, the unit of the BC03 spectra


@dataclass(frozen=True, eq=False)
class Conventions:
    """The rules by which a library is compared with photometry. The defaults are csed's own.

    Attributes
    ----------
    name
        Recorded in results.
    window
        A stellar and a dust model pair up if their f_mu differ by no more than this.
    ceilings
        Models with a value at or above the one given for its name are left out.
    star_limit, dust_limit
        A band sees stars below the first rest wavelength (µm) and dust above the second.
    igm
        Transmission of the intergalactic medium, given rest wavelengths in Å and a redshift.
    redshifted_samples
        See `csed.photometry.bands.band_weights`.
    cosmology
        Used unless the user names another.
    jansky
        The band flux, in the models' Lsun/Hz, of a source of 1 Jy at 1 Mpc.
    bins
        For the parameters that do not use bins centred on multiples of their resolution.
    coarseness
        How far, relative to ``classic``, a galaxy from the priors lies from the nearest model. See
        `csed.posterior.goodness`.
    """

    name: str = "csed"
    window: float = 0.15
    ceilings: Mapping[str, float] = field(default_factory=dict)
    star_limit: float = 30.0
    dust_limit: float = 2.5
    igm: Callable[[Floats, float], Floats] | None = None
    redshifted_samples: bool = True
    cosmology: Cosmology = field(default_factory=FlatCosmology)
    jansky: float = 1e-23 * 4 * math.pi * MEGAPARSEC**2 / SOLAR_LUMINOSITY
    bins: Mapping[str, Bins] = field(default_factory=dict)
    coarseness: float = 1.0

    def with_cosmology(self, cosmology: Any) -> Conventions:
        """These rules with the cosmology that a user named, if any."""
        return self if cosmology is None else replace(self, cosmology=as_cosmology(cosmology))

    def allows(self, values: Mapping[str, Floats]) -> Bools:
        """Which of the models with these values are below every ceiling."""
        allowed = np.ones(len(next(iter(values.values()))), bool)
        for name in self.ceilings.keys() & values.keys():
            allowed &= values[name] < self.ceilings[name]
        return allowed

    def bins_for(self, parameter: Parameter) -> Bins:
        """The bins in which the probability of `parameter` is summed."""
        return self.bins.get(parameter.name) or Bins.centred(parameter.resolution)

    def band_classes(self, filters: Sequence[Filter], redshift: float) -> tuple[Bools, Bools]:
        """Which of the bands see stars, and which see dust."""
        rest = np.array([0 if band.line else band.nominal_wavelength for band in filters]) / (1 + redshift)
        return rest < self.star_limit, rest > self.dust_limit
