"""Magnifications, X-ray luminosities and the floors of single bands."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import csed
from csed.cli import main
from csed.models import corona

BANDS = ["sdss_u0", "sdss_g0", "sdss_r0", "sdss_z0", "twomass_Ks"]
FLUX = np.array([1.0, 2.2, 3.0, 3.8, 3.6]) * 1e-4
ERROR = 0.05 * FLUX


def table(rows=1, **columns):
    bands = {}
    for band, flux, error in zip(BANDS, FLUX, ERROR, strict=True):
        bands |= {band: [flux] * rows, f"{band}_err": [error] * rows}
    return Table({"z": [0.1] * rows, **bands, **columns})


@pytest.fixture(scope="module")
def general():
    return csed.Fitter(BANDS)


@pytest.fixture(scope="module")
def with_x_rays():
    return csed.Fitter([*BANDS, "lx"])


def assert_same_source(lensed, plain):
    """Within the sampler's scatter, which is far less than the lens's factor of 8."""
    masses = [np.median(fit.samples()["log_mstar"]) for fit in (lensed, plain)]
    medians = [fit.percentiles("log_mstar", 50) for fit in (lensed, plain)]
    np.testing.assert_allclose([masses[0], medians[0]], [masses[1], medians[1]], atol=0.15)
    np.testing.assert_allclose(lensed.model_flux, 8 * plain.model_flux, rtol=0.2)
    np.testing.assert_allclose(lensed.predict(BANDS, [50]), 8 * plain.predict(BANDS, [50]), rtol=0.1)
    wavelength, spectra = lensed.best_draw.spectra()
    red = np.median(spectra["total"][0, (wavelength > 5700) & (wavelength < 6700)])
    assert red == pytest.approx(lensed.model_flux[2], rel=0.2)


@pytest.mark.parametrize("method", ["general", "sampled", "summed"])
def test_a_lens_changes_the_fluxes_and_nothing_of_the_source(method, general, small):
    fitter = general if method == "general" else csed.Fitter(BANDS, small(), refine=method == "sampled")
    plain = fitter.fit(FLUX, ERROR, 0.1)
    lensed = pickle.loads(pickle.dumps(fitter.fit(8 * FLUX, 8 * ERROR, 0.1, magnification=8)))
    assert lensed.distance == plain.distance
    assert_same_source(lensed, plain)
    np.testing.assert_allclose(lensed.rest_magnitudes("sdss_r0"), plain.rest_magnitudes("sdss_r0"), atol=0.1)
    assert np.median(lensed.sfh().p50[:50] / plain.sfh().p50[:50]) == pytest.approx(1, abs=0.5)


def test_a_lens_leaves_a_fitted_redshift_to_the_source(general):
    plain = general.fit(FLUX, ERROR, (0.05, 0.2))
    lensed = general.fit(8 * FLUX, 8 * ERROR, (0.05, 0.2), magnification=8)
    assert_same_source(lensed, plain)


def test_magnifications_are_read_stored_and_compared(small, tmp_path):
    fitter, out = csed.Fitter(BANDS, small(), refine=False), tmp_path / "run"
    fitted = fitter.fit_catalog(table(6, mu_lens=[1, 10, np.nan, -99, 0, -2]), out=out)
    masses = fitted["log_mstar_best"]
    np.testing.assert_allclose(masses[:4] - masses[0], [0, -1, 0, 0], atol=1e-4)
    assert all("magnification" in status for status in fitted["status"][4:])
    assert csed.read_results(out).refit(1).best["log_mstar"] == pytest.approx(masses[1], abs=1e-4)
    for changed in (table(6, mu_lens=[1, 11, 1, 1, 0, -2]), table(6)):
        with pytest.raises(csed.InputError, match="magnification"):
            fitter.fit_catalog(changed, out=out)


def test_mu_is_a_magnification_only_if_a_mapping_says_so():
    with pytest.warns(csed.CsedWarning, match="not used as a lensing magnification"):
        assert csed.load_catalog(table(mu=[38.3])).galaxy(0).magnification == 1
    assert csed.load_catalog(table(mu=[3.0]), mapping={"magnification": "mu"}).galaxy(0).magnification == 3


def test_the_files_of_magphys_are_of_the_source(small, tmp_path):
    table(2, id=["a", "b"], magnification=[1, 10]).write(tmp_path / "lensed.csv")
    options = ["--legacy", "--library", small().source, "--out", str(tmp_path / "run")]
    assert main(["fit", str(tmp_path / "lensed.csv"), *options]) == 0
    plain, lensed = (csed.read_fit(tmp_path / "run" / f"{name}.fit") for name in "ab")
    np.testing.assert_allclose(10 * lensed.flux, plain.flux, rtol=2e-3)
    np.testing.assert_allclose(10 * lensed.model_flux, plain.model_flux, rtol=2e-3)
    assert lensed.best["log_mstar"] == pytest.approx(plain.best["log_mstar"] - 1, abs=2e-3)


def test_a_band_keeps_its_own_floor_in_fits_and_refits(general, tmp_path):
    mapping = {"bands": {band: {"error_floor": 0.2} for band in BANDS}}
    expected = general.replace(error_floor=0.2).fit(FLUX, ERROR, 0.1)
    fitted = general.fit_catalog(table(), mapping=mapping, out=tmp_path / "run")
    refit = csed.read_results(tmp_path / "run").refit(0)
    assert fitted["log_evidence"][0] == refit.log_evidence == expected.log_evidence
    assert general.fit_galaxy(replace(refit.galaxy, floors=None)).log_evidence != expected.log_evidence


@pytest.mark.parametrize(
    ("columns", "mapping"),
    [
        ({"lx": 1e43, "lx_err": 2.303e42}, None),
        ({"L_X [1e42 erg/s]": 10, "L_X_err [1e42 erg/s]": 2.303}, None),
        ({"log_lx": 43, "log_lx_err": 0.1}, None),
        ({"logLx [erg/s]": 43, "e_logLx": 0.1}, None),
        ({"lx [log(erg/s)]": 43, "lx_err": 0.1}, None),
        ({"hard": 1e36, "hard_err": 2.303e35}, {"bands": {"hard": {"filter": "lx", "unit": "W"}}}),
    ],
)
def test_forms_of_an_x_ray_luminosity(columns, mapping, tmp_path):
    table(2, ebv=[0.5] * 2, **{name: [value, -99] for name, value in columns.items()}).write(
        tmp_path / "x.csv"
    )
    catalog = csed.load_catalog(tmp_path / "x.csv", mapping=mapping, unit="mJy", deredden=True)
    assert catalog.filters[0].line == "lx"
    np.testing.assert_allclose(catalog.flux[:, 0], [1e43, np.nan], rtol=1e-6)
    np.testing.assert_allclose(catalog.error[:, 0], [2.303e42, np.nan], rtol=1e-3)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"lx": [43.0], "lx_err": [0.1]}, "log_lx"),
        ({"lx": [1e43], "lx_err": [0.1]}, "erg/s"),
        ({"log_lx": [1e43], "log_lx_err": [1e42]}, "erg/s"),
        ({"lx [mJy]": [1.0], "lx_err [mJy]": [0.1]}, "unit of luminosity"),
    ],
)
def test_a_luminosity_in_a_doubtful_unit_is_refused(columns, message):
    with pytest.raises(csed.InputError, match=message):
        csed.load_catalog(table(**columns))


def test_a_limit_needs_no_error_but_a_detection_does():
    galaxy = csed.load_catalog(table(lx=[1e42], lx_limit=[1])).galaxy(0)
    assert (galaxy.upper_limit[0], galaxy.flux[0]) == (True, pytest.approx(1e42))
    assert "columns not used: lx" in csed.load_catalog(table(lx=[1e42])).notes


def test_the_bolometric_correction():
    luminosity = np.geomspace(1e38, 1e47, 19)
    published = 15.33 * (1 + (np.log10(luminosity / 3.826e33) / 11.48) ** 16.2)
    flux = corona.flux(luminosity, 2.0)
    np.testing.assert_allclose(2 * flux * corona.X_RAY_CORRECTION / luminosity, published)
    np.testing.assert_allclose(corona.luminosity(flux, 2.0), luminosity, rtol=1e-4)
    step = corona.flux(1.000001 * luminosity, 2.0) - flux
    np.testing.assert_allclose(2 * step / (1e-6 * luminosity), corona.slope(luminosity), rtol=1e-4)


def test_without_a_nucleus_the_x_rays_are_those_of_binaries(general):
    draws = general.fit(FLUX, ERROR, 0.1).draws
    (luminosity,) = draws.fluxes((csed.named_filter("lx"),))[0].T
    mass, sfr = (10 ** draws.values[name].astype(float) for name in ("log_mstar", "log_sfr"))
    ratio = (luminosity / (9.05e28 * mass + 1.62e39 * sfr))[np.isnan(draws.values["log_lagn"])]
    assert np.median(ratio) == pytest.approx(1, abs=0.2)


def test_bright_x_rays_show_a_nucleus_and_a_limit_bounds_it(with_x_rays, tmp_path):
    catalog = table(2, lx=[3e42, 1e41], lx_err=[2e41, 1e40], lx_limit=[0, 1], magnification=[2, 1])
    fitted = with_x_rays.fit_catalog(catalog, out=tmp_path / "run")
    assert fitted["p_agn"][0] > 0.9 > 0.3 > fitted["p_agn"][1]
    assert fitted["log_lagn_p50"][0] == pytest.approx(np.log10(3e42 * 15.6 / 3.826e33), abs=0.5)
    results = csed.read_results(tmp_path / "run")
    assert results.table["model_lx"].unit == "erg/s"
    assert results.table["model_lx"][0] == pytest.approx(3e42, rel=0.3)
    refit = results.refit(0)
    assert refit.galaxy.flux[-1] == pytest.approx(3e42)
    assert refit.predict("lx", [50])[0, 0] == pytest.approx(3e42, rel=0.3)


def test_x_rays_are_refused_where_they_cannot_be_fitted(with_x_rays, small):
    with pytest.raises(csed.InputError, match="no X-rays"):
        csed.Fitter(with_x_rays.filters, small())
    with pytest.raises(csed.InputError, match="known redshift"):
        with_x_rays.fit([*FLUX, 1e43], [*ERROR, 1e42], "free")
    with pytest.raises(csed.InputError, match="known redshift"):
        with_x_rays.replace(redshift="missing")
    with pytest.raises(csed.InputError, match="leave lx out"):
        csed.draw_mocks(2, with_x_rays.filters, 0.1, 0.1)
