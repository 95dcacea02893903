"""Simple stellar populations on the common grids, and the nebulae around the young ones."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.models.grids import (
    AGE_EDGES,
    STELLAR_WAVELENGTH,
    STELLAR_WIDTHS,
    cell_edges,
    cell_means,
    interpolation_weights,
)
from csed.models.igm import LYMAN_LIMIT
from csed.models.nebulae import DATA, Nebulae

TINY = 1e-30  # stands for zero in a logarithm
HC = 1.98644586e-8  # erg Å
# Case B recombination at 1e4 K: wavelength in Å, and erg emitted for each ionising photon.
BALMER_LINES = {"l_halpha": (6564.6, 1.37e-12), "l_hbeta": (4862.7, 4.79e-13)}
NEBULA_LIFETIME = 3.2e7  # yr; the ionising light of older stars is a thousandth of the total


@dataclass(frozen=True, eq=False)
class Populations:
    """The light and mass left by one solar mass of stars formed in each bin of `AGE_EDGES`.

    Attributes
    ----------
    metallicity
        Ascending, in solar units (Z = 0.02).
    spectra
        L_lambda in Lsun/Å at `STELLAR_WAVELENGTH`, of shape (metallicities, ages, wavelengths).
    mass
        Of living stars and remnants, of shape (metallicities, ages).
    ionising
        Photons from young stars, in Lsun/erg, of the same shape. After `with_gas`, those that gas absorbs.
    max_age
        Of the oldest population that the table was made from, in years.
    """

    metallicity: Floats
    spectra: Floats
    mass: Floats
    ionising: Floats
    max_age: Floats

    @classmethod
    def bc03(cls, data: Path = DATA) -> Populations:
        """Bruzual & Charlot (2003), with a Chabrier initial mass function."""
        with np.load(data / "bc03.npz") as table:
            return cls(**table)

    @classmethod
    def resampled(
        cls, metallicity: float, age: Floats, wavelength: Floats, spectra: Floats, mass: Floats
    ) -> Populations:
        """Populations of one metallicity, from `spectra` of shape (ages, wavelengths), conserving flux."""

        def in_age_bins(values: Floats) -> Floats:
            # The youngest population stands for all that are younger, and the oldest fills its bin.
            ages = np.concatenate([[-1.0], age, [age[-1] + AGE_EDGES[-1]]])
            return cell_means(ages, np.concatenate([values[:1], values, values[-1:]]).T, AGE_EDGES).T[None]

        photons = cell_means(wavelength, spectra * wavelength / HC, np.array([0, LYMAN_LIMIT])) * LYMAN_LIMIT
        return cls(
            np.array([metallicity]),
            in_age_bins(cell_means(wavelength, spectra, cell_edges(STELLAR_WAVELENGTH))).astype(np.float32),
            in_age_bins(mass),
            in_age_bins(photons[:, 0]) * (AGE_EDGES[1:] < NEBULA_LIFETIME),
            np.array([age[-1]]),
        )

    @classmethod
    def joined(cls, parts: list[Populations]) -> Populations:
        """One table from several of one metallicity each."""
        parts = sorted(parts, key=lambda part: part.metallicity[0])
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})

    def with_gas(
        self, escape_fraction: float = 0.0, log_u: float | None = None, data: Path = DATA
    ) -> Populations:
        """These populations with gas around the young stars, which absorbs their ionising photons.

        Its lines and continuum enter the spectra only if the ionisation parameter `log_u` is given.
        """
        ionising = self.ionising * (1 - escape_fraction)
        if log_u is None:
            return replace(self, ionising=ionising)
        per_photon = Nebulae.cloudy(data).spectra(log_u, self.metallicity)
        spectra = self.beyond_gas(escape_fraction) + ionising[:, :, None] * per_photon[:, None, :]
        return replace(self, spectra=spectra.astype(np.float32), ionising=ionising)

    def beyond_gas(self, escape_fraction: float) -> Floats:
        """The `spectra` without the ionising light that gas absorbs."""
        absorbed = (AGE_EDGES[1:, None] < NEBULA_LIFETIME) & (STELLAR_WAVELENGTH < LYMAN_LIMIT)
        return self.spectra * np.where(absorbed, escape_fraction, 1)

    @property
    def lines(self) -> tuple[Floats, Floats]:
        """The wavelengths of the `BALMER_LINES`, and their luminosities: (metallicities, ages, lines)."""
        centres, energies = np.array([*BALMER_LINES.values()]).T
        return centres, self.ionising[:, :, None] * energies

    def in_blocks(self, count: int) -> tuple[Floats, Floats]:
        """As `lines`, for broad blocks that hold all the light, with `count` edges from 912 Å to 2.5 µm."""
        logarithm = np.log(STELLAR_WAVELENGTH)
        block = np.log(np.r_[300, 600, np.geomspace(912, 2.5e4, count), 4e4, 8e4]).searchsorted(logarithm)
        member = block[:, None] == np.unique(block)
        weight = member * STELLAR_WIDTHS[:, None]
        light = self.spectra.mean(axis=(0, 1))[:, None] * weight + TINY * member
        return np.exp(logarithm @ light / light.sum(axis=0)), self.spectra @ weight

    def shares(self, metallicity: Floats) -> Floats:
        """The share of each tabulated metallicity in each given one: linear in its logarithm."""
        return interpolation_weights(np.log(metallicity), np.log(self.metallicity))


def combine(table: Floats, shares: Floats, mass: Floats) -> Floats:
    """Sum a quantity over the populations of each model.

    Parameters
    ----------
    table
        Of shape (metallicities, ages, columns): `Populations.spectra`, or anything linear in them.
    shares
        From `Populations.shares`.
    mass
        Formed in each of the first few age bins, or in all, of shape (models, ages).
    """
    total = np.empty((len(mass), table.shape[2]), table.dtype)
    shares, mass = shares.astype(table.dtype), mass.astype(table.dtype, copy=False)
    # A model has a share in two neighbouring metallicities at most.
    lowest = (shares > 0).argmax(axis=1)
    for low in np.flatnonzero(np.bincount(lowest)):
        rows, pair = np.flatnonzero(lowest == low), slice(low, low + 2)
        masses = (shares[rows, pair, None] * mass[rows, None]).reshape(len(rows), -1)
        total[rows] = masses @ table[pair, : mass.shape[1]].reshape(masses.shape[1], -1)
    return total
