"""The lines and continuum that ionised gas emits for each photon that it absorbs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.models.grids import STELLAR_WAVELENGTH, STELLAR_WIDTHS, interpolation_weights

DATA = Path(__file__).parents[1] / "data"


@dataclass(frozen=True, eq=False)
class Nebulae:
    """Dust-free nebulae that absorb all ionising light, on a grid of ionisation parameter and metallicity.

    Attributes
    ----------
    line_names
        Such as ``Lyalpha``, ``Halpha``, ``[O III] 5007`` and ``[C II] 158um``.
    line_wavelengths
        In Å, in vacuum, ascending.
    line_luminosities
        In erg for each absorbed photon, of shape (log U, metallicities, lines).
    continuum
        In erg/Å for each absorbed photon at `STELLAR_WAVELENGTH`: (log U, metallicities, wavelengths).
    log_u, metallicities
        Both ascending. Metallicities are in solar units.
    """

    line_names: tuple[str, ...]
    line_wavelengths: Floats
    line_luminosities: Floats
    continuum: Floats
    log_u: Floats
    metallicities: Floats

    @classmethod
    def cloudy(cls, data: Path = DATA) -> Nebulae:
        """Cloudy 25's, around BC03 stars of 2 Myr at 100 atoms/cm³, as computed for Bagpipes."""
        with np.load(data / "nebulae.npz") as table:
            return cls(**{**table, "line_names": tuple(table["line_names"].tolist())})

    def spectra(self, log_u: float, metallicities: Floats) -> Floats:
        """Lines and continuum in erg/Å for each absorbed photon, of shape (metallicities, wavelengths).

        They are interpolated in log U and log Z, and constant beyond the grid.
        """
        # Sharing a line between its two neighbours keeps both its flux and its wavelength.
        profiles = interpolation_weights(self.line_wavelengths, STELLAR_WAVELENGTH) / STELLAR_WIDTHS
        grid = self.continuum + self.line_luminosities @ profiles
        at_u = np.tensordot(interpolation_weights(np.array([log_u]), self.log_u)[0], grid, 1)
        return interpolation_weights(np.log(metallicities), np.log(self.metallicities)) @ at_u
