"""Joint draws from a posterior, whichever method made them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from csed.arrays import Floats, Ints
from csed.models import corona
from csed.models.conventions import Conventions
from csed.photometry import x_rays
from csed.photometry.bands import LIGHT_SPEED, Filter

# A spectrum's total, and its parts. The stars' light includes their nebulae.
TOTAL, STARS, DUST, AGN, UNATTENUATED = "total", "stars", "dust", "agn", "unattenuated"
LOG_ZERO = -800.0  # can be interpolated, and its exponential is zero


@dataclass(frozen=True, eq=False)
class Samples(ABC):
    """Equally weighted draws, with a row of each array for each.

    Attributes
    ----------
    values
        Every parameter, by name.
    redshift, distance
        At which each is seen. The luminosity distance is in Mpc.
    magnification
        By how much a lens brightens them. It enters fluxes and spectra, but no luminosity.
    """

    values: Mapping[str, Floats]
    redshift: Floats
    distance: Floats
    conventions: Conventions
    magnification: float = field(default=1.0, kw_only=True)

    def __len__(self) -> int:
        return len(self.redshift)

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """The draws at these positions."""

    @abstractmethod
    def luminosities(self, filters: tuple[Filter, ...], rest_frame: bool = False) -> tuple[Floats, Floats]:
        """4 pi D_L**2 times the flux densities in Lsun/Hz, as (draws, filters), and the model's error.

        With `rest_frame` the filters move with the galaxy, and no intergalactic medium lies in between.
        """

    @abstractmethod
    def rest_spectra(self) -> Mapping[str, tuple[Floats, Floats]]:
        """For each part: its wavelengths in Å, and L_lambda in Lsun/Å of shape (draws, wavelengths)."""

    def fluxes(self, filters: tuple[Filter, ...]) -> tuple[Floats, Floats]:
        """Observed flux densities in Jy, of shape (draws, filters), and the model's own error in them."""
        flux, error = self.luminosities(filters)
        flux, error = flux / self._per_jansky, error / self._per_jansky
        for k in x_rays.places(filters):
            flux[:, k] = corona.luminosity(flux[:, k], area := corona.area(self.distance, self.magnification))
            error[:, k] *= area / corona.slope(flux[:, k])
        return flux, error

    def spectra(self) -> tuple[Floats, dict[str, Floats]]:
        """Observed wavelengths in Å, and the total and each part in Jy, of shape (draws, wavelengths)."""
        parts, stretch, igm = self.rest_spectra(), 1 + self.redshift, self.conventions.igm
        observed = np.unique(np.concatenate([rest for rest, _ in parts.values()], dtype=float)) * np.median(
            stretch
        )
        spectra = {}
        for name, (rest, luminosity) in parts.items():
            rest = rest.astype(float)
            flux = luminosity * rest**2 * stretch[:, None] / (LIGHT_SPEED * self._per_jansky)
            if igm and name != DUST:
                for redshift in np.unique(self.redshift).tolist():
                    flux[self.redshift == redshift] *= igm(rest, redshift)
            # Rounding must not push an end of the spectrum off its own grid.
            grids = np.log(rest) + np.log(stretch)[:, None] + np.linspace(-1e-12, 1e-12, len(rest))
            logarithms = np.log(flux, out=np.full(flux.shape, LOG_ZERO), where=flux > 0)
            resampled = [
                np.interp(np.log(observed), *each, -np.inf, -np.inf)
                for each in zip(grids, logarithms, strict=True)
            ]
            spectra[name] = np.exp(resampled)
        return observed, {TOTAL: sum(spectra[name] for name in spectra if name != UNATTENUATED), **spectra}

    @property
    def _per_jansky(self) -> Floats:
        return self.conventions.jansky * self.distance[:, None] ** 2 / self.magnification
