"""The compiled model against its NumPy twin, and the band tables of both against whole spectra."""

import numpy as np
import pytest

import csed
from csed.inference.likelihood import Likelihood
from csed.io.loaders import load_filters, load_library
from csed.models.redshifts import Redshifts
from csed.models.view import View, band_model
from csed.photometry.bands import LIGHT_SPEED
from csed.posterior.model_samples import ModelSamples
from csed.posterior.samples import DUST, STARS, UNATTENUATED

NEARBY = ["GALEX_FUV", "GALEX_NUV", "SDSS_u", "SDSS_r", "2MASS_Ks", "WISE_W3", "PACS_100", "SPIRE_500"]
DISTANT = ["acs_wfc_f814w", *(f"jwst_f{band}" for band in ("115w", "200w", "335m", "356w", "410m", "444w"))]
CASES = [
    *((name, NEARBY, 0.1) for name in ("general", "classic", "extended")),
    ("highz", DISTANT, 2.0),
    ("general", DISTANT, 2.0),
    ("general", DISTANT, 6.5),
]
each_case = pytest.mark.parametrize(("name", "bands", "redshift"), CASES)


def seen(name, bands, redshift, compiled=True):
    """A view, and draws from its priors that are somewhat wider than they should be."""
    view = View(
        band_model(load_library(name).model, load_filters(bands), False), Redshifts(redshift), compiled
    )
    return view, 1.2 * np.random.default_rng(0).normal(size=(200, view.size)).astype(np.float32)


@each_case
def test_the_compiled_model_is_the_numpy_one(name, bands, redshift):
    (view, points), (twin, _) = seen(name, bands, redshift), seen(name, bands, redshift, compiled=False)
    light, expected = view.light(points), twin.light(points)
    flux, twin_flux = light.flux[:, : len(bands)], expected.flux[:, : len(bands)]
    assert np.all(np.abs(flux - twin_flux) < 0.01 * twin_flux + 1e-5 * twin_flux.max(axis=1, keepdims=True))
    assert np.mean((light.conditions[:, 1] < 0) == (expected.conditions[:, 1] < 0)) > 0.98
    values, twin_values = (each.values(view.model, np.full(len(points), 10.0)) for each in (light, expected))
    for parameter in view.model.parameters:
        pair = values[parameter.name], twin_values[parameter.name]
        # The twin has these times from the populations' bins of age, and not from the history's own.
        rtol = 0.05 if parameter.name in ("t50", "t90") else 0.005
        assert np.mean(np.isclose(*pair, rtol=rtol, atol=0.01, equal_nan=True)) > 0.98, parameter.name


@each_case
def test_the_tables_give_the_fluxes_of_direct_integration(name, bands, redshift):
    (view, points), library = seen(name, bands, redshift), load_library(name)
    constant = np.ones(len(points))
    draws = ModelSamples(
        {"log_mstar": constant},
        redshift * constant,
        constant,
        library.conventions,
        library,
        points,
        view.redshifts,
    )
    parts, rules = draws.rest_spectra(), library.conventions

    def in_janskys(part, observed):
        rest, luminosity = parts[part]
        if part != DUST:
            luminosity = luminosity * rules.igm(rest, redshift)
        flux = luminosity * rest**2 * (1 + redshift) / (LIGHT_SPEED * rules.jansky)
        return np.array([np.interp(observed, rest * (1 + redshift), each, left=0) for each in flux])

    # A band that dust or the intergalactic medium has put out need only be negligible.
    darkest = 1e-4 * in_janskys(STARS, 1e4 * (1 + redshift))
    for band, found in zip(view.bands.filters, draws.fluxes(view.bands.filters)[0].T, strict=True):
        if band.nominal_wavelength > 5:
            continue  # these have other calibrations than a flat spectrum
        fine = np.geomspace(*band.wavelength[[0, -1]], 3000)
        response = np.interp(fine, band.wavelength, band.response)
        unseen = {UNATTENUATED} if rules.band_classes([band], redshift)[1] else {UNATTENUATED, DUST}
        direct = sum(in_janskys(part, fine) for part in parts.keys() - unseen) @ response / response.sum()
        assert np.all(np.abs(found - direct) < 0.01 * direct + darkest), band.name


def test_the_gradient_is_that_of_finite_differences():
    galaxy = csed.draw_mocks(1, NEARBY, 0.1, 0.3, seed=2).catalog.galaxy(0)
    fit = csed.Fitter(NEARBY).fit_galaxy(galaxy)
    view, _ = seen("general", NEARBY, 0.1)
    is_limit = np.arange(len(NEARBY)) == len(NEARBY) - 1
    likelihood = Likelihood(galaxy.flux, galaxy.error, is_limit, np.full(len(NEARBY), 0.05), 5)
    units = view.bands.units[: len(NEARBY)] / (fit.conventions.jansky * fit.distance**2)
    target, points = view.target(likelihood.compiled(view.model, units)), fit.draws.points[:64].copy()
    points[:, [name for name, _ in view.model.variates].index("nucleus")] = 1.3
    gradient, step = target(points)[1], 0.01
    for k, shift in enumerate(step * np.eye(view.size, dtype=np.float32)):
        slope = (target(points + shift)[0] - target(points - shift)[0]) / (2 * step)
        # The tables have corners, at which a difference straddles two slopes.
        assert np.mean(np.isclose(gradient[:, k], slope, rtol=0.05, atol=0.03)) > 0.7, k


@each_case
def test_the_target_with_gaps_is_the_likelihood_of_the_whole_model(name, bands, redshift):
    view, points = seen(name, bands, redshift)
    light, place = view.light(points), np.arange(len(bands))
    flux = np.where(np.isin(place, (0, 3, 4)), np.nan, 1e10 * np.median(light.flux[:, : len(bands)], axis=0))
    data = Likelihood(flux, 0.3 * flux, place == 1, np.full(len(bands), 0.05), view.model.noise.freedom)
    likelihood = data.compiled(view.model, np.ones(len(bands)))
    expected = likelihood(points, light.flux, light.variance, *light.conditions.T)[0]
    np.testing.assert_allclose(view.target(likelihood)(points)[0], expected, rtol=1e-3, atol=0.01)
