"""A ``.fit`` file and its ``.sed`` in the form that is plotted."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import CsedWarning, InputError
from csed.legacy.fitfile import FitFile, luminosity_per_jansky
from csed.legacy.sedfile import SedFile, read_sed
from csed.photometry.bands import LIGHT_SPEED, Filter
from csed.photometry.filters import find_filter
from csed.plots.sed import DUST, TOTAL, UNATTENUATED, Sed

# In µm: the bands that many instruments have, for a name that ends in one and is no particular filter's.
_LETTERS = {
    "u": 0.36,
    "g": 0.47,
    "r": 0.62,
    "i": 0.75,
    "z": 0.89,
    "Y": 1.03,
    "J": 1.25,
    "H": 1.65,
    "K": 2.2,
    "Ks": 2.15,
}


def as_sed(fit: FitFile, sed: Path, filters: Sequence[Filter] | None) -> Sed:
    """The fit with the spectra of `sed`, if that exists.

    A ``.fit`` has no wavelengths, so they come from `filters` or else from the bands' names.
    """
    if filters is None:
        wavelength = np.array([_wavelength(name) for name in fit.bands])
    elif [band.name[:12] for band in filters] == list(fit.bands):
        wavelength = np.array([band.nominal_wavelength for band in filters])
    else:
        raise InputError(f"the filters are not those of {fit.name}.fit, which has {', '.join(fit.bands)}")
    known = np.isfinite(wavelength)
    if not known.all():
        message = f"{fit.name}.fit: no wavelength is known for {', '.join(np.array(fit.bands)[~known])}"
        if not np.isfinite(fit.flux[known]).any():
            raise InputError(f"{message}: give its filters.dat with --filters")
        warnings.warn(
            f"{message}; to draw them, give its filters.dat with --filters", CsedWarning, stacklevel=2
        )
    # MAGPHYS fits its limits as measurements of zero, and that is how they are drawn.
    bands: tuple[Any, ...] = wavelength, fit.flux, fit.error, np.zeros(len(known), bool), fit.model_flux
    spectra = _spectra(fit, read_sed(sed)) if sed.exists() else (np.empty(0), {})
    chi2 = fit.reduced_chi2 * np.count_nonzero(fit.flux > 0)
    return Sed(fit.name, fit.redshift, chi2, *(each[known] for each in bands), *spectra)


def _wavelength(name: str) -> float:
    if band := find_filter(name):
        return band.nominal_wavelength
    return next((value for letter, value in _LETTERS.items() if name.endswith(letter)), np.nan)


def _spectra(fit: FitFile, sed: SedFile) -> tuple[Floats, dict[str, Floats]]:
    stretch = 1 + max(fit.redshift, 0)
    scale = sed.wavelength**2 / (LIGHT_SPEED * luminosity_per_jansky(0, fit.distance))
    # The file has only the sum of dust and starlight. In the infrared the stars are old, and dimmed only
    # by the diffuse medium, so they can be taken off wherever they are not nearly all of the light.
    rest = sed.wavelength / stretch
    depth = sed.parameters["mu"] * sed.parameters["tau_v"] * (rest / 5500) ** -0.7
    dust = sed.attenuated - sed.unattenuated * np.exp(-depth)
    dust[(rest < 2.5e4) | (dust < 0.2 * sed.attenuated)] = 0
    spectra = {TOTAL: sed.attenuated, UNATTENUATED: sed.unattenuated, DUST: dust}
    return sed.wavelength / 1e4, {name: spectrum * scale for name, spectrum in spectra.items()}
