"""How far a recipe expects real galaxies to lie from its models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats
from csed.photometry.bands import Filter


@dataclass(frozen=True)
class Noise:
    """The model's own error in each band, as fractions of its components, and the shape of all errors.

    Attributes
    ----------
    freedom
        Of Student's t. Zero stands for a Gaussian.
    wavelength, stars, dust
        Rest wavelengths in µm, and the errors of starlight and of dust emission at each.
    agn, lines
        The errors of a nucleus's light, and of a measured line.
    """

    freedom: float = 0.0
    wavelength: tuple[float, ...] = (1.0,)
    stars: tuple[float, ...] = (0.0,)
    dust: tuple[float, ...] = (0.0,)
    agn: float = 0.0
    lines: float = 0.0

    def variates(self, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Random errors of unit scale."""
        return random.standard_t(self.freedom, shape) if self.freedom else random.normal(size=shape)

    def fractions(self, filters: Sequence[Filter], redshift: float) -> tuple[Floats, Floats]:
        """The errors of starlight and of dust emission in each band."""
        rest = np.log([band.nominal_wavelength / (1 + redshift) for band in filters])
        stars, dust = (np.interp(rest, np.log(self.wavelength), each) for each in (self.stars, self.dust))
        return np.where([bool(band.line) for band in filters], self.lines, stars), dust
