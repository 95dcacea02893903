"""The default model: its tolerance of bad data, its nuclei, and what a recipe can change."""

import tempfile
from dataclasses import replace

import numpy as np
import pytest

import csed


@pytest.fixture(scope="module")
def fitter(bands):
    return csed.Fitter(bands)


@pytest.fixture(scope="module")
def galaxy(bands):
    """A disc that another model made."""
    return csed.draw_mocks(1, bands, 0.1, 0.05, seed=4, library="classic").catalog.galaxy(0)


@pytest.fixture(scope="module")
def posterior(fitter, galaxy):
    return fitter.fit_galaxy(galaxy)


@pytest.fixture
def changed(tmp_path):
    return lambda **changes: csed.build_library(
        {"base": "general", **changes}, tempfile.mkdtemp(dir=tmp_path)
    )


def scaled(galaxy, factor):
    return replace(galaxy, flux=galaxy.flux * factor, error=galaxy.error * factor)


def with_hot_dust(galaxy, filters):
    """A power law from 2 to 30 µm, which is ten times as bright as the galaxy at 4.5 µm."""
    wavelength = np.array([band.nominal_wavelength for band in filters])
    shape = wavelength**1.2 * np.exp(-((2 / wavelength) ** 3)) / (1 + (wavelength / 30) ** 4)
    at = np.abs(wavelength - 4.5).argmin()
    return scaled(galaxy, 1 + 10 * shape / shape[at] * galaxy.flux[at] / galaxy.flux)


def mass(posterior):
    return posterior.percentiles("log_mstar", 50)


def half_width(posterior):
    return np.ptp(posterior.percentiles("log_mstar", (16, 84))) / 2


def test_an_ordinary_galaxy_fits_well_without_a_nucleus(posterior):
    assert posterior.library.description.startswith("general")
    assert (posterior.good_fit, posterior.flags, posterior.outlier_bands) == (True, ("refined",), ())
    assert posterior.p_agn < 0.3
    assert posterior.percentiles("f_agn", 50) == 0
    assert posterior.percentiles("t90", 50) < posterior.percentiles("t50", 50) < posterior.universe_age


@pytest.mark.parametrize("band", [3, 8, 18])
def test_one_tripled_band_is_named_and_hardly_moves_the_mass(fitter, galaxy, posterior, band):
    spoilt = fitter.fit_galaxy(scaled(galaxy, 1 + 2 * (np.arange(len(galaxy.flux)) == band)))
    assert spoilt.outlier_bands == (fitter.filters[band].name,)
    assert mass(spoilt) == pytest.approx(mass(posterior), abs=0.05)


def test_a_fit_that_misses_the_data_says_so_and_is_no_more_precise(fitter, galaxy, posterior):
    bad = fitter.fit_galaxy(scaled(galaxy, 2.0 ** (-1) ** np.arange(len(galaxy.flux))))
    assert not bad.good_fit
    assert half_width(bad) > half_width(posterior)


def test_the_mass_function_does_not_hide_a_wrong_unit(fitter, galaxy, posterior):
    wrong = fitter.fit_galaxy(scaled(galaxy, 1e6))
    assert mass(wrong) == pytest.approx(mass(posterior) + 6, abs=0.3)
    assert "impossible_mass" in wrong.flags


def test_without_the_priors_on_mass_a_pixel_is_a_small_galaxy(fitter, galaxy):
    whole, pixel = (fitter.replace(mass_priors=False).fit_galaxy(scaled(galaxy, each)) for each in (1, 1e-4))
    for name in ("log_mstar", "log_sfr"):
        assert pixel.percentiles(name, 50) + 4 == pytest.approx(whole.percentiles(name, 50), abs=0.04)


def test_a_hidden_nucleus_is_found_and_leaves_the_host_as_it_was(fitter, galaxy, posterior):
    active = fitter.fit_galaxy(with_hot_dust(galaxy, fitter.filters))
    assert active.p_agn > 0.95
    assert active.percentiles("f_agn_mir", 50) > 0.6
    assert "agn_dominated" not in active.flags
    for name in ("log_mstar", "log_ldust"):
        assert active.percentiles(name, 50) == pytest.approx(posterior.percentiles(name, 50), abs=0.15)
    spectrum = active.spectrum([50])
    hot = spectrum[spectrum["wavelength"].searchsorted(4.5e4)]
    assert hot["agn_p50"] / hot["p50"] == pytest.approx(10 / 11, abs=0.06)


def test_a_recipe_switches_the_nucleus_off_or_forces_it_on(bands, galaxy, changed):
    off, on = (
        csed.Fitter(bands, changed(agn=each)).fit_galaxy(galaxy) for each in (False, {"probability": 1})
    )
    assert (off.p_agn, on.p_agn) == (0, 1)
    assert "f_agn" not in off.best
    assert on.percentiles("f_agn", 2.5) > 0


def test_a_recipe_changes_a_prior(bands, galaxy, changed):
    posterior = csed.Fitter(bands, changed(stars={"metallicity": [0.1, 0.2]})).fit_galaxy(galaxy)
    low, high = posterior.percentiles("metallicity", (0, 100))
    assert 0.0999 < low < high < 0.2001


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agn": {"probability": 2}}, "agn.probability"),
        ({"noise": {"freedom": 1}}, "must be above 2"),
        ({"noise": {"stars": [0.1, 0.2]}}, "noise.stars"),
        ({"mass": {"knee": 11}}, "knee"),
        ({"stars": {"count": 100}}, "count"),
    ],
)
def test_a_bad_recipe_is_refused_by_its_key(changed, changes, message):
    with pytest.raises(csed.InputError, match=message):
        changed(**changes)


@pytest.mark.parametrize("option", [{"refine": False}, {"exact": True}])
def test_a_plain_sum_is_refused_or_else_made_with_classic(bands, option):
    with pytest.raises(csed.InputError, match="no list of models"):
        csed.Fitter(bands, "general", **option)
    with pytest.warns(csed.CsedWarning, match="the library is classic"):
        assert csed.Fitter(bands, **option).library.description.startswith("classic")


def test_it_reaches_redshift_twenty():
    posterior = csed.Fitter(["jwst_f200w", "jwst_f356w", "jwst_f444w"]).fit([0, 9e-9, 8e-9], [1e-9] * 3, 20)
    assert posterior.good_fit
    assert posterior.model_flux[0] < 1e-11
    assert posterior.percentiles("t50", 97.5) < posterior.universe_age


def outside(shared, name, **options):
    catalog = csed.load_catalog(shared / f"faults/outside/{name}.csv", **options)
    return [csed.Fitter(catalog.filters).fit_galaxy(catalog.galaxy(row)) for row in range(len(catalog))]


def test_quasars_are_flagged_and_their_hosts_uncertain(shared):
    for posterior in outside(shared, "quasars", unit="uJy"):
        assert "agn_dominated" in posterior.flags
        assert posterior.percentiles("f_agn_mir", 50) > 0.5
        assert half_width(posterior) > 0.3


def test_lines_are_as_strong_as_jwst_sees(shared):
    posterior = outside(shared, "strong_lines", unit="nJy")[0]
    flux = dict(zip((band.name for band in posterior.filters), posterior.model_flux, strict=True))
    assert posterior.good_fit
    assert flux["jwst_f356w"] / flux["jwst_f410m"] > 2


def test_little_lyman_alpha_escapes_before_reionisation(shared):
    posterior = outside(shared, "lyman_alpha", mapping=shared / "faults/outside/lyman_alpha.toml")[0]
    flux = dict(zip((band.name for band in posterior.filters), posterior.model_flux, strict=True))
    assert flux["line"] / flux["continuum"] < 0.6
