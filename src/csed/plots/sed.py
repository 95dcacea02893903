"""The spectral energy distribution of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csed.arrays import Bools, Floats
from csed.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, logarithmic, number
from csed.posterior.percentiles import sample_percentiles
from csed.posterior.posterior import Posterior
from csed.posterior.samples import AGN, DUST, TOTAL, UNATTENUATED
from csed.posterior.scanned import ScannedPosterior

# The label and colour of each part that is drawn.
CURVES = {
    UNATTENUATED: ("unattenuated stars", BLUE),
    DUST: ("dust", ORANGE),
    AGN: ("nucleus", PURPLE),
    TOTAL: ("total", "black"),
}
STARLIGHT_END = 10.0  # µm, rest frame. Beyond it dust hides little, and nebular lines clutter the figure
BAND_DRAWS = 200  # place the band's edges to a tenth of its half-width


@dataclass(frozen=True, eq=False)
class Sed:
    """What is drawn. Wavelengths are observed and in µm, and fluxes in Jy.

    Attributes
    ----------
    wavelength, flux, error, upper_limit, model_flux
        Of each band. The flux is NaN for one that was not fitted.
    spectrum_wavelength, spectra
        The best model's, by their names in `CURVES`. There are none if the library has only magnitudes.
    band
        For a sampled fit, the 16th and 84th percentiles of the total.
    """

    name: str
    redshift: float
    chi2: float
    wavelength: Floats
    flux: Floats
    error: Floats
    upper_limit: Bools
    model_flux: Floats
    spectrum_wavelength: Floats
    spectra: Mapping[str, Floats]
    band: Floats | None = None

    @classmethod
    def of(cls, posterior: Posterior, band: bool = True) -> Sed:
        """Of a fit, by default with its `band`. Lines are left out, since their fluxes are not densities."""
        galaxy, bands = posterior.galaxy, np.array([not band.line for band in posterior.filters])
        wavelength = np.array([band.nominal_wavelength for band in posterior.filters])
        data = galaxy.flux[bands], galaxy.error[bands], galaxy.upper_limit[bands]
        photometry = wavelength[bands], *data, posterior.model_flux[bands]
        return cls(
            galaxy.id,
            posterior.redshift if posterior.redshift_pdf else galaxy.redshift,
            posterior.chi2,
            *photometry,
            *_spectra(posterior, band),
        )


def _spectra(posterior: Posterior, with_band: bool) -> tuple[Floats, dict[str, Floats], Floats | None]:
    if not posterior.library.has_spectra or isinstance(posterior, ScannedPosterior):
        return np.empty(0), {}, None
    wavelength, best = posterior.best_draw.spectra()
    spectra = {name: best[name][0] for name in CURVES if name in best and best[name].any()}
    if not (posterior.refined and with_band):
        return wavelength / 1e4, spectra, None
    grid, drawn = posterior.draws.take(np.arange(min(BAND_DRAWS, len(posterior.draws)))).spectra()
    band = [np.interp(wavelength, grid, edge) for edge in sample_percentiles(drawn[TOTAL], (16, 84))]
    return wavelength / 1e4, spectra, np.array(band)


def plot_sed(fit: Posterior | Sed, figure: Figure | None = None) -> Figure:
    """Draw the photometry and the best model, with the residuals below, in `figure` or a new one."""
    sed = fit if isinstance(fit, Sed) else Sed.of(fit)
    figure = figure or Figure((7, 4.6))
    margins = {"left": 0.11, "right": 0.98, "top": 0.93, "bottom": 0.11, "hspace": 0.06}
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3.4, 1), gridspec_kw=margins)
    logarithmic(top)
    if sed.band is not None:
        top.fill_between(
            sed.spectrum_wavelength, *sed.band, color=GREY, alpha=0.3, linewidth=0, label="16-84%"
        )
    for name, (label, colour) in CURVES.items():
        if name in sed.spectra:
            shown = np.where(sed.spectra[name] > 0, sed.spectra[name], np.nan)
            if name == UNATTENUATED:
                shown[sed.spectrum_wavelength > STARLIGHT_END * (1 + sed.redshift)] = np.nan
            top.plot(sed.spectrum_wavelength, shown, color=colour, linewidth=0.8, label=label)
    top.plot(sed.wavelength, sed.model_flux, "s", color=GREY, fillstyle="none", markersize=7, label="model")
    heights = _draw_data(top, sed)

    limits = sed.wavelength.min(initial=0.2) / 2, sed.wavelength.max(initial=500) * 2.5
    inside = (sed.spectrum_wavelength > limits[0]) & (sed.spectrum_wavelength < limits[1])
    peak = max([heights.max(), *(np.nanmax(each[inside], initial=0) for each in sed.spectra.values())])
    top.set(xlim=limits, ylim=(heights.min() / 8, peak * 3), ylabel="Flux density / Jy")
    count = np.count_nonzero(np.isfinite(sed.flux))
    title = f"{sed.name}    z = {sed.redshift:.4g}    χ² = {number(sed.chi2, 1)} in {count} bands"
    top.set_title(title.strip(), fontsize=10, parse_math=False)
    top.legend(frameon=False, fontsize=8, loc="upper left", ncols=2)

    residual = (sed.flux - sed.model_flux) / sed.error
    # A limit says nothing against a model that lies below it.
    residual = np.where(sed.upper_limit, np.minimum(residual, 0), residual)
    bottom.axhspan(-1, 1, color=GREY, alpha=0.2, linewidth=0)
    for bands, marker in ((~sed.upper_limit, "o"), (sed.upper_limit, "v")):
        bottom.plot(sed.wavelength[bands], residual[bands], marker, color=GREEN, markersize=4)
    reach = 1.25 * np.nanmax(np.abs(residual), initial=2.4)
    bottom.set(xlabel="Observed wavelength / µm", ylabel="Residual / σ", ylim=(-reach, reach))
    return figure


def _draw_data(axes: Axes, sed: Sed) -> Floats:
    """Returns the height at which each band is drawn."""
    x, positive, faint = sed.wavelength, sed.flux > 0, sed.flux <= 0
    measured, height = positive & ~sed.upper_limit, np.where(faint, 2 * sed.error, sed.flux)
    axes.errorbar(
        x[measured],
        height[measured],
        sed.error[measured],
        fmt="o",
        color=GREEN,
        markersize=4,
        zorder=3,
        label="data",
    )
    for bands, fill, name in (
        (positive & sed.upper_limit, GREEN, "upper limit"),
        (faint, "white", "no flux: 2σ"),
    ):
        if bands.any():
            axes.plot(x[bands], height[bands], "v", color=GREEN, markerfacecolor=fill, zorder=3, label=name)
    return height[positive | faint]
