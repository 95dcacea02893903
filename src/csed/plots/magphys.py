"""A ``.fit`` file and its ``.sed`` in the form that is plotted."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import CsedWarning, InputError
from csed.io.magphys import band_names
from csed.io.magphys.fitfile import FitFile, luminosity_per_jansky
from csed.io.magphys.sedfile import SedFile, read_as_printed
from csed.photometry.bands import LIGHT_SPEED, Filter
from csed.plots.sed import DUST, TOTAL, UNATTENUATED, Sed


def as_sed(fit: FitFile, sed: Path, filters: Sequence[Filter] | None) -> Sed:
    """The fit with the spectra of `sed`, if that exists.

    A ``.fit`` has no wavelengths, so they come from `filters` or else from the bands' names.
    """
    if filters is None:
        wavelength = band_names.wavelengths(fit.bands)
    elif band_names.is_named(fit.bands, [band.name for band in filters]):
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
    wavelength, flux, error, model = np.array([wavelength, fit.flux, fit.error, fit.model_flux])[:, known]
    bands = wavelength, flux, error, np.zeros(len(flux), bool), model
    spectra = _spectra(fit, read_as_printed(sed)) if sed.exists() else (np.empty(0), {})
    return Sed(fit.name, fit.redshift, fit.chi2, *bands, *spectra)


def _spectra(fit: FitFile, sed: SedFile) -> tuple[Floats, dict[str, Floats]]:
    stretch = 1 + max(fit.redshift, 0)
    per_luminosity = sed.wavelength**2 / (LIGHT_SPEED * luminosity_per_jansky(0, fit.distance))
    scale = 1.0 if sed.unit == "Jy" else per_luminosity
    # The file has only the sum of dust and starlight. In the infrared the stars are old, and dimmed only
    # by the diffuse medium, so they can be taken off wherever they are not nearly all of the light.
    rest = sed.wavelength / stretch
    depth = sed.parameters["mu"] * sed.parameters["tau_v"] * (rest / 5500) ** -0.7
    dust = sed.attenuated - sed.unattenuated * np.exp(-depth)
    dust[(rest < 2.5e4) | (dust < 0.2 * sed.attenuated)] = 0
    # SED3FIT's total has an AGN too, and the dust has a column of its own.
    dust = sed.columns.get("Dusty_SF", dust)
    spectra = {TOTAL: sed.attenuated, UNATTENUATED: sed.unattenuated, DUST: dust}
    return sed.wavelength / 1e4, {name: spectrum * scale for name, spectrum in spectra.items()}
