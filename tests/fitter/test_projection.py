from dataclasses import replace

import numpy as np
import pytest

import csed
from csed.io.loaders import load_filters
from csed.models.projection import lattice_projector, project
from csed.photometry.bands import LIGHT_SPEED, Calibration, band_weights

GRID = np.geomspace(500, 1e7, 20000)
NARROW = ["subaru_suprimecam_ia427", "subaru_suprimecam_ia679", "jwst_f410m", "wise_w3", "uvot_w2"]


@pytest.mark.parametrize("redshift", [0, 0.7])
def test_the_integrator_gives_sedpys_ab_flux(redshift):
    from sedpy.observate import Filter

    spectrum = GRID**-1.2 * (2 + np.sin(GRID / 300))
    stretch = 1 + redshift
    magnitude = Filter("sdss_g0").ab_mag(GRID * stretch, spectrum / stretch)
    flux = band_weights(csed.named_filter("sdss_g0"), GRID, redshift) @ spectrum
    assert flux == pytest.approx(3.631e-20 * 10 ** (-0.4 * magnitude), rel=3e-4)


@pytest.mark.parametrize(
    "calibration", [Calibration(), Calibration(2.5e6, 1), Calibration(2.5e6, temperature=40)]
)
def test_a_source_with_the_calibration_spectrum_gets_its_quoted_flux(calibration):
    band = replace(csed.named_filter("SPIRE_250"), calibration=calibration)
    grid = GRID[GRID > 1e5]
    assert band_weights(band, grid, 0) @ (
        calibration.spectrum(grid) * LIGHT_SPEED / grid**2
    ) == pytest.approx(1)


def assert_interpolated(found, direct):
    """Within 0.002 dex or, for a band that drops out, 1e-4 of the brightest."""
    assert np.all(np.abs(found - direct) <= np.maximum(0.0046 * direct, 1e-4 * direct.max(axis=0)))


@pytest.mark.parametrize("base", ["classic", "highz", "extended"])
@pytest.mark.parametrize("extra", [[], NARROW])
def test_interpolated_fluxes_are_those_of_direct_integration(small, bands, base, extra):
    library, filters = small(base), load_filters(bands + extra)
    at = library.projector(filters, library.conventions, 1)
    # Also just either side of where IRAC1 stops seeing dust.
    edge = filters[10].nominal_wavelength / 2.5 - 1
    for redshift in [*np.random.default_rng(0).uniform(0, 6, 40), 0, edge - 1e-6, edge + 1e-6]:
        found, direct = at(redshift), project(library.emission, filters, library.conventions, redshift)
        assert (found.sees_stars == direct.sees_stars).all()
        assert (found.sees_dust == direct.sees_dust).all()
        assert_interpolated(found.star_flux, direct.star_flux)
        assert found.dust_flux == pytest.approx(direct.dust_flux, rel=0.0046, abs=0)


@pytest.mark.parametrize(
    ("base", "band", "feature"),
    [
        ("extended", "2MASS_J", 6565),
        ("extended", "subaru_suprimecam_ia679", 5008),
        ("extended", csed.top_hat("narrow", "9150 AA", "9250 AA"), 6565),
        ("classic", "subaru_suprimecam_ia427", 912),
    ],
)
def test_interpolation_holds_while_a_sharp_feature_crosses_a_band(small, base, band, feature):
    library, filters = small(base, history={"age": [0.1, 0.2]}), load_filters([band, "2MASS_Ks"])
    at = library.projector(filters, library.conventions, 1)
    for redshift in np.linspace(*filters[0].wavelength[[0, -1]], 400) / feature - 1:
        direct = project(library.emission, filters, library.conventions, redshift).star_flux
        assert_interpolated(at(redshift).star_flux, direct)


def test_fluxes_do_not_depend_on_threads_or_on_earlier_redshifts(small, bands):
    library, filters = small(stars={"count": 5000}), load_filters(bands)
    first, second = (lattice_projector(library.emission, filters, library.conventions, n) for n in (1, 3))
    second(0.3005), second(1.0)
    np.testing.assert_array_equal(first(0.3).star_flux, second(0.3).star_flux)


def test_the_intergalactic_medium_takes_all_light_below_the_lyman_limit(small):
    library, filters = small(), load_filters(["GALEX_FUV", "SDSS_u", "SDSS_z"])
    seen = project(library.emission, filters, library.conventions, 2.2).star_flux
    clear = project(library.emission, filters, replace(library.conventions, igm=None), 2.2).star_flux
    assert not seen[0].any()
    assert clear[0].any()
    assert np.all((seen[1] < 0.95 * clear[1]) & (seen[1] > 0.7 * clear[1]))
    np.testing.assert_array_equal(seen[2], clear[2])


def test_a_band_beyond_the_models_is_an_error_and_not_a_zero(small):
    library = small()
    with pytest.raises(csed.InputError, match="beyond the models"):
        csed.Fitter(["SDSS_g", "1.4GHz"], library)
    fitter = csed.Fitter(["SDSS_g", "30GHz"], library, refine=False)
    assert fitter.fit([1e-6, 1e-6], [1e-7, 1e-7], 2).model_flux[1] > 0
    with pytest.raises(csed.NoFitError, match="beyond the models"):
        fitter.fit([1e-6, 1e-6], [1e-7, 1e-7], 0.1)
