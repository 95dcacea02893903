"""Absolute magnitudes and colours, against sedpy's integrals of the same spectra."""

import numpy as np
import pytest
from astropy import units
from sedpy import observate

import csed
from csed.posterior.rest_frame import UVJ, WINDOWS, magnitudes, magnitudes_and_colours

TEN_PARSECS = (10 * units.pc).to_value("cm")


@pytest.fixture(scope="module", params=["general", "summed"])
def fit(request, bands, library):
    """At a redshift at which the intergalactic medium and the factor 1 + z matter."""
    options = {"library": library} if request.param == "summed" else {}
    mocks = csed.draw_mocks(1, bands, 2.0, 0.2, seed=4, **options)
    fitter = csed.Fitter(bands, threads=1, refine=not options, **options)
    return fitter.fit_galaxy(mocks.catalog.galaxy(0))


@pytest.fixture(scope="module")
def draws(fit):
    return fit.draws.take(np.arange(12))


@pytest.fixture(scope="module")
def spectra(draws):
    """Rest wavelengths, and f_lambda at 10 pc."""
    parts = draws.rest_spectra()
    wavelength = parts["stars"][0].astype(float)
    luminosity = sum(parts[name][1] for name in ("stars", "agn") if name in parts).astype(float)
    return wavelength, luminosity * 3.826e33 / (4 * np.pi * TEN_PARSECS**2)


def test_magnitudes_and_colours_are_sedpys(draws, spectra):
    u, v, j = observate.getSED(*spectra, observate.load_filters(list(UVJ))).T
    found = magnitudes_and_colours(draws, (csed.named_filter("bessell_V"),))
    np.testing.assert_allclose(found[:, :3].T, [v, u - v, v - j], atol=0.015)


def test_the_ultraviolet_is_that_of_the_spectrum(draws, spectra):
    wavelength, flux = spectra

    def mean(low, high):
        points = np.linspace(low, high, 200)
        return np.array([np.interp(points, wavelength, each).mean() for each in flux])

    beta = np.polyfit(np.log(np.mean(WINDOWS, axis=1)), np.log([mean(*each) for each in WINDOWS]), 1)[0]
    m_uv = -2.5 * np.log10(mean(1450, 1550) * 1500**2 / 2.998e18) - 48.6
    np.testing.assert_allclose(magnitudes_and_colours(draws)[:, 2:].T, [m_uv, beta], atol=0.02)


def test_a_band_that_is_redshifted_with_the_galaxy_needs_only_the_distance_and_1_plus_z(fit, draws):
    at_rest, observed = (csed.top_hat("b", f"{k * 5000} AA", f"{k * 6000} AA") for k in (1, 3))
    apparent = 8.9 - 2.5 * np.log10(draws.fluxes((observed,))[0])
    expected = apparent - 5 * np.log10(fit.distance * 1e5) + 2.5 * np.log10(3)
    np.testing.assert_allclose(magnitudes(draws, (at_rest,)), expected, atol=0.01)


def test_the_posterior_gives_percentiles_of_them(fit):
    found = magnitudes_and_colours(fit.draws, (csed.named_filter("sdss_r0"),))
    expected = np.percentile(found, (16, 84), axis=0).T
    np.testing.assert_allclose(fit.rest_magnitudes("sdss_r0", (16, 84))[:, 0], expected[0], atol=1e-3)
    colours = fit.rest_colours((16, 84))
    np.testing.assert_allclose([colours[k] for k in ("u_v", "v_j", "m_uv", "beta")], expected[1:], atol=1e-3)


@pytest.mark.parametrize(("band", "message"), [("halpha", "no magnitude"), ("10MHz", "far from|beyond")])
def test_what_has_no_magnitude_is_refused(fit, band, message):
    with pytest.raises(csed.InputError, match=message):
        fit.rest_magnitudes(band)
