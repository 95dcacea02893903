"""A filter curve, and the one integrator that turns spectra into band fluxes."""

from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats

LIGHT_SPEED = 2.99792458e18  # Å/s
SECOND_RADIATION_CONSTANT = 1.438776877e8  # hc/k, Å K


@dataclass(frozen=True)
class Calibration:
    """The spectrum that an instrument assumes when it quotes a flux density.

    The default, constant F_nu, is the AB system.

    Attributes
    ----------
    wavelength
        Where the flux density is quoted, in Å.
    slope
        F_nu goes as wavelength**slope: 1 for constant nu F_nu.
    temperature
        If given, the spectrum is a blackbody of this many kelvin instead.
    """

    wavelength: float = 1.0
    slope: float = 0.0
    temperature: float | None = None

    def spectrum(self, wavelength: Floats) -> Floats:
        """F_nu at `wavelength` (Å), relative to the quoted value."""
        ratio = wavelength / self.wavelength
        if self.temperature is None:
            return ratio**self.slope
        x = SECOND_RADIATION_CONSTANT / (self.wavelength * self.temperature)
        return ratio**-3 * np.expm1(x) / np.expm1(x / ratio)


@dataclass(frozen=True, eq=False)
class Filter:
    """One photometric band.

    Attributes
    ----------
    name
        What catalogues and results call it.
    nominal_wavelength
        In µm. Decides whether the band sees stars, dust or both, and where it is plotted.
    wavelength, response
        The curve: ascending wavelengths in Å, and the signal per *photon* on any scale. Both are empty
        for a band known only by name, which is all that ``.lbr`` libraries need.
    calibration
        The spectrum that quoted flux densities assume.
    dust_calibration
        Another one for dust emission. MAGPHYS chooses by the source of the light, not by the instrument.
    fitted
        False for a band that is predicted but never compared with data.
    line
        For a measured emission line, which has no curve, its name. Its flux is in erg/s/cm2, not Jy.
        The X-ray luminosity, in erg/s, counts as the line ``lx``.
    """

    name: str
    nominal_wavelength: float
    wavelength: Floats
    response: Floats
    calibration: Calibration = Calibration()
    dust_calibration: Calibration | None = None
    fitted: bool = True
    line: str | None = None

    @property
    def is_luminosity(self) -> bool:
        """Whether it is the X-ray luminosity, which no distance, lens or dust dims."""
        return self.line == "lx"

    @property
    def unit(self) -> str:
        """Of its measurements, as FITS spells it."""
        return "erg s-1" if self.is_luminosity else "erg s-1 cm-2" if self.line else "Jy"


def band_weights(
    band: Filter, grid: Floats, redshift: float, *, dust: bool = False, redshifted_samples: bool = True
) -> Floats:
    """Weights w such that ``w @ L_lambda`` is the band's flux density times 4 pi D_L**2.

    The spectrum is linear between the points of `grid` and zero beyond them. The integral is a trapezoid
    sum over the curve's own points and those of the spectrum.

    Parameters
    ----------
    band
        The filter.
    grid
        Rest-frame wavelengths of the spectrum in Å, never decreasing. With L_lambda in Lsun/Å the product
        is in Lsun/Hz.
    redshift
        Of the source.
    dust
        Whether the spectrum is dust emission, for `Filter.dust_calibration`.
    redshifted_samples
        False takes the spectrum's wavelengths as sample points without redshifting them, as MAGPHYS does.
    """
    stretch = 1 + redshift
    grid = grid.astype(float)
    extra = grid * stretch if redshifted_samples else grid
    extra = extra[(extra > band.wavelength[0]) & (extra < band.wavelength[-1])]
    observed = np.concatenate([band.wavelength, extra])
    response = np.concatenate([band.response, np.interp(extra, band.wavelength, band.response)])
    order = np.argsort(observed, kind="stable")
    observed, response = observed[order], response[order]

    steps = np.diff(observed, prepend=observed[0], append=observed[-1])
    response = response * (steps[:-1] + steps[1:]) / 2
    calibration = (band.dust_calibration if dust else None) or band.calibration
    reference = LIGHT_SPEED * np.sum(response / observed * calibration.spectrum(observed))
    weight = response * observed / (reference * stretch)

    rest = observed / stretch
    left = np.searchsorted(grid, rest, side="right") - 1
    inside = (left >= 0) & (left < len(grid) - 1)
    left, rest, weight = left[inside], rest[inside], weight[inside]
    share = (rest - grid[left]) / (grid[left + 1] - grid[left])
    weights = np.zeros(len(grid))
    np.add.at(weights, left, weight * (1 - share))
    np.add.at(weights, left + 1, weight * share)
    return weights
