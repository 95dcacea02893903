"""What a library of models is, wherever it comes from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.models.conventions import Conventions
from csed.models.parameters import PARAMETERS, Parameter
from csed.photometry.bands import Filter
lazy from csed.models.sed_model import SEDModel


@dataclass(frozen=True, eq=False)
class Models:
    """The stellar or the dust models of a library, in the library's order.

    Attributes
    ----------
    number
        What MAGPHYS calls each model (``i_sfh``, ``i_ir``): from 1, and restarting in a second file.
    values
        An array for each quantity. Those named in `PARAMETERS` or `extra` are reported; others are only
        carried along. Stellar models have one solar mass of stars and remnants, so their ``log_ldust``,
        ``log_sfr`` and so on are per unit mass, and they need ``fmu_sfh``, ``log_ldust`` and ``age`` (years
        since the first stars). Dust models have unit luminosity, and need ``fmu_ir`` and ``log_mdust``.
    extra
        Definitions of further parameters to report.
    """

    number: Ints
    values: Mapping[str, Floats]
    extra: tuple[Parameter, ...] = ()

    def __len__(self) -> int:
        return len(self.number)


@dataclass(frozen=True, eq=False)
class BandFluxes:
    """A library seen through a set of filters at one redshift.

    Attributes
    ----------
    stars, dust
        The models. What is derived from them is cached by identity, so reuse these objects.
    sees_stars, sees_dust
        For each filter, whether it has a row in `star_flux` and in `dust_flux`.
    star_flux, dust_flux
        C-contiguous float32 of shape (bands, models): flux density times 4 pi D_L**2, in Lsun/Hz.
    max_age
        Stellar models older than this many years are left out.
    """

    stars: Models
    dust: Models
    sees_stars: Bools
    sees_dust: Bools
    star_flux: Floats
    dust_flux: Floats
    max_age: float = float("inf")

    def of_pairs(self, stars: Ints | int, dust: Ints | int) -> Floats:
        """The fluxes of one solar mass of some stellar models, each with a dust model: (bands, pairs)."""
        flux = np.zeros((len(self.sees_stars), *np.shape(stars)))
        flux[self.sees_dust] = self.dust_flux[:, dust]
        flux *= 10 ** self.stars.values["log_ldust"][stars].astype(float)
        flux[self.sees_stars] += self.star_flux[:, stars]
        return flux


class Spectra(Protocol):
    """The spectra of a set of `Models`, as L_lambda in Lsun/Å."""

    @property
    def wavelength(self) -> Floats:
        """In the rest frame, in Å, never decreasing."""

    @property
    def batch(self) -> int:
        """How many redshifts are worth projecting together: many, if a pass over the spectra is slow."""

    def spectrum(self, index: int, redshift: float) -> Floats:
        """One model's spectrum. It depends on the redshift only through the microwave background."""

    def project(self, weights: Floats, redshifts: Floats, threads: int) -> Floats:
        """Apply weights of shape (redshifts, bands, wavelengths) to every spectrum.

        Returns float32 of shape (redshifts, bands, models), the same for any number of threads.
        """


class Histories(Protocol):
    """Star formation histories of stellar `Models`, for one solar mass of stars and remnants today."""

    def formed(self, index: Ints, lookback: Floats) -> Floats:
        """Mass formed within each look-back time (yr), of shape (models, times)."""

    def rate(self, index: Ints, lookback: Floats) -> Floats:
        """Star formation rate (per yr) at each look-back time, of shape (models, times)."""


@dataclass(frozen=True, eq=False)
class Emission:
    """The models of a library that has spectra.

    Attributes
    ----------
    starlight, dust_emission
        Attenuated spectra of `stars`, and spectra of `dust`.
    unattenuated
        Gives one stellar model's spectrum without dust, at the wavelengths of `starlight`.
    histories
        Of `stars`.
    """

    stars: Models
    dust: Models
    starlight: Spectra
    dust_emission: Spectra
    unattenuated: Callable[[int], Floats]
    histories: Histories


Projector = Callable[[float], BandFluxes]


class Library(Protocol):
    """A source of models. It pickles as a small reference to its files, not as its arrays."""

    def __hash__(self) -> int:
        """What is prepared from a library is cached under it."""

    @property
    def description(self) -> str:
        """Its name, version and stellar populations, for people."""

    @property
    def source(self) -> str:
        """The name or absolute path that opens it again."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the models do, and not when they are moved."""

    @property
    def conventions(self) -> Conventions:
        """How it is fitted, unless the caller says otherwise."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters that fits with it report."""

    @property
    def emission(self) -> Emission | None:
        """The spectra and histories of its members, or None if it has only magnitudes or no members."""

    @property
    def has_spectra(self) -> bool:
        """Whether it has spectra and histories, and so needs filter curves. ``.lbr`` files lack them."""

    @property
    def model(self) -> SEDModel | None:
        """Its priors and physics, or None if it has only a list of models, as MAGPHYS's files do."""

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> Projector:
        """A thread-safe function from a redshift to band fluxes, which may raise `NoFitError`."""


def reported(*models: Models) -> tuple[Parameter, ...]:
    """The parameters that these models have values for, and stellar mass, in the order of the results."""
    names = {"log_mstar"}.union(*(part.values for part in models))
    standard = (parameter for name, parameter in PARAMETERS.items() if name in names)
    return (*standard, *(parameter for part in models for parameter in part.extra))
