import pickle
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM, Planck18

import csed
from csed.cli import main
from csed.models.projection import project
from csed.photometry.cosmology import FlatCosmology, as_cosmology
from csed.posterior.percentiles import percentile_positions
from csed.threads import thread_count, usable_cores

SCALED = ("log_mstar", "log_sfr", "log_ldust", "log_mdust", "log_sfr_10myr", "log_mformed")


@pytest.fixture(scope="module")
def fitter(small, bands):
    return csed.Fitter(bands, small(), threads=1, refine=False)


@pytest.fixture(scope="module")
def member(fitter):
    """A pair of the library with 1e10 solar masses of stars at z = 0.1: its positions and fluxes in Jy."""
    fluxes = project(fitter.library.emission, fitter.filters, fitter.conventions, 0.1)
    stars = fluxes.stars.values
    star = np.flatnonzero((stars["age"] < 1e10) & (stars["log_ssfr"] > -10.5))[3]
    dust = np.abs(fluxes.dust.values["fmu_ir"] - stars["fmu_sfh"][star]).argmin()
    luminosity = np.zeros(len(fitter.filters)) * u.Hz**-1
    luminosity[fluxes.sees_stars] += fluxes.star_flux[:, star] / u.Hz
    luminosity[fluxes.sees_dust] += fluxes.dust_flux[:, dust] * 10 ** stars["log_ldust"][star] / u.Hz
    sphere = 4 * np.pi * FlatLambdaCDM(70, 0.3).luminosity_distance(0.1) ** 2
    return star, dust, (1e10 * 3.826e33 * u.erg / u.s * luminosity / sphere).to_value("Jy")


@pytest.fixture(scope="module")
def flux(member):
    return member[2]


def test_a_member_of_the_library_is_found_with_its_mass(fitter, member, flux):
    posterior = fitter.fit(flux, 0.1 * flux, 0.1)
    assert (posterior.i_sfh, posterior.i_ir) == (member[0] + 1, member[1] + 1)
    assert posterior.chi2 < 1e-3
    assert posterior.best["log_mstar"] == pytest.approx(10, abs=1e-3)
    assert posterior.model_flux == pytest.approx(flux, rel=2e-3)
    stars, dust = posterior.stars.values, posterior.dust.values
    log_mdust = 10 + stars["log_ldust"][member[0]] + dust["log_mdust"][member[1]]
    assert posterior.best["log_mdust"] == pytest.approx(log_mdust, abs=1e-3)
    assert posterior.best["t_cold"] == dust["t_cold"][member[1]]
    for name in ("log_mstar", "log_mdust", "tau_v"):
        values, probability = posterior.pdf(name)
        assert probability.sum() == pytest.approx(1)
        assert values[probability.argmax()] == pytest.approx(posterior.best[name], abs=0.1)


@pytest.mark.parametrize("dex", [-7, 3])
def test_a_pixel_and_a_giant_are_not_pinned_to_a_grid(fitter, flux, dex):
    usual, other = (
        fitter.fit(flux, 0.3 * flux, 0.1),
        fitter.fit(flux * 10.0**dex, 0.3 * flux * 10.0**dex, 0.1),
    )
    for parameter in usual.parameters:
        shift = dex * (parameter.name in SCALED)
        assert other.percentiles(parameter.name) == pytest.approx(usual.percentiles(parameter.name) + shift)


@pytest.mark.parametrize("refine", [False, True])
def test_a_very_bad_fit_gives_finite_numbers(fitter, flux, refine):
    wrong = flux * 10 ** np.random.default_rng(0).uniform(-4, 4, len(flux))
    posterior = fitter.replace(error_floor=0, refine=refine).fit(wrong, 1e-4 * wrong, 0.1)
    assert posterior.chi2 > 1e8
    assert not posterior.good_fit
    assert np.isfinite([*posterior.summary.ravel(), *posterior.best.values(), posterior.n_eff]).all()


def test_quantities_and_a_distance_give_what_plain_numbers_do(fitter, flux):
    plain = fitter.fit(flux, 0.2 * flux, 0.1)
    with_units = fitter.fit(
        1e3 * flux * u.mJy, 0.2e6 * flux * u.uJy, 0.1, distance=plain.distance * 1e3 * u.kpc
    )
    assert with_units.summary == pytest.approx(plain.summary)
    farther = fitter.fit(flux, 0.2 * flux, 0.1, distance=10 * plain.distance)
    assert farther.best["log_mstar"] == pytest.approx(plain.best["log_mstar"] + 2)
    assert farther.best["tau_v"] == plain.best["tau_v"]


def test_no_model_older_than_the_universe_counts(fitter, flux):
    posterior = fitter.fit(flux, flux, 2.0)
    assert posterior.universe_age == pytest.approx(FlatLambdaCDM(70, 0.3).age(2).to_value("yr"))
    assert 0.8 < posterior.stars.values["age"][posterior.sums.stars].max() / posterior.universe_age <= 1


def test_flags_say_what_the_data_lack(fitter, flux):
    assert {"few_models"} <= set(fitter.fit(flux, 0.05 * flux, 0.1).flags)
    optical = np.where(np.arange(len(flux)) < 10, flux, np.nan)
    assert "no_fir_detection" in fitter.fit(optical, 0.1 * flux, 0.1).flags
    assert "no_detection" not in fitter.fit(optical, 0.1 * flux, 0.1).flags
    faint = fitter.fit(flux, flux, 0.1)
    assert (faint.n_bands, faint.n_detected) == (21, 0)
    assert {"no_detection", "no_fir_detection"} <= set(faint.flags)
    assert "few_models" not in faint.flags
    colder = flux * np.r_[np.ones(15), 0.1, 0.2, 0.6, 2, 4, 6]
    assert "prior_edge:t_cold" in fitter.replace(library="classic").fit(colder, 0.05 * colder, 0.1).flags


@pytest.mark.parametrize(
    ("change", "redshift", "reason"),
    [
        (lambda flux: flux, 0.0, "needs a distance"),
        (lambda flux: flux * np.nan, 0.1, "no usable"),
        (lambda flux: -flux, 0.1, "no positive flux"),
        (lambda flux: np.r_[1e-3 * flux[0], -flux[1:]], 0.1, "no light at all"),
    ],
)
def test_a_galaxy_that_cannot_be_fitted_gets_its_reason(fitter, flux, change, redshift, reason):
    with pytest.raises(csed.NoFitError, match=reason):
        fitter.fit(change(flux), flux, redshift)


def test_an_absurdly_small_error_is_a_reason(fitter, flux):
    with pytest.raises(csed.NoFitError, match="less than 1e-08 of its flux"):
        fitter.replace(error_floor=0).fit(flux, 1e-30 * flux, 0.1)


def test_a_universe_younger_than_every_model_is_a_reason(small, bands, flux):
    library = small(history={"age": [5, 10]})
    with pytest.raises(csed.NoFitError, match="older than the universe"):
        csed.Fitter(bands, library).fit(flux, flux, 5.0)


def test_mistakes_are_named(fitter, flux):
    with pytest.raises(csed.InputError, match=r"no parameter 'mass'.*log_mstar"):
        fitter.fit(flux, flux, 0.1).percentiles("mass")
    with pytest.raises(csed.InputError, match="between 0 and 100"):
        fitter.fit(flux, flux, 0.1).percentiles("mu", [101])
    with pytest.raises(csed.InputError, match="named twice"):
        fitter.replace(filters=["SDSS_g", "SDSS_g"])
    with pytest.raises(csed.InputError, match="at least 1"):
        fitter.replace(threads=0)


def test_a_fitter_survives_pickling(fitter, flux):
    original = fitter.replace(cosmology="Planck18", error_floor=0.2, exact=True)
    copy = pickle.loads(pickle.dumps(original))
    np.testing.assert_array_equal(
        copy.fit(flux, 0.1 * flux, 0.3).summary, original.fit(flux, 0.1 * flux, 0.3).summary
    )
    assert copy.fit(flux, flux, 0.3).distance == pytest.approx(Planck18.luminosity_distance(0.3).value)


def test_a_percentile_is_where_the_running_sum_first_exceeds_it():
    weights = np.array([0, 1, 0, 1, 2, 0.0])
    assert percentile_positions(weights, [0, 24, 25, 50, 99, 100]).tolist() == [1, 1, 3, 4, 4, 4]


@pytest.mark.parametrize(("h0", "omega_m"), [(70, 0.3), (50, 1.0), (73, 0.05)])
def test_the_flat_cosmology_is_astropys(h0, omega_m):
    ours, theirs = as_cosmology(f"{h0},{omega_m}"), FlatLambdaCDM(h0, omega_m)
    assert ours == FlatCosmology(h0, omega_m)
    for redshift in (1e-4, 0.1, 2, 20):
        assert ours.distance(redshift) == pytest.approx(theirs.luminosity_distance(redshift).value, rel=1e-7)
        assert ours.age(redshift) == pytest.approx(theirs.age(redshift).to_value("yr"), rel=1e-7)


@pytest.mark.parametrize("text", ["Planck99", "70", "70,0.3,0.7", "0.7,0.3", "70,30"])
def test_a_bad_cosmology_is_refused(text):
    with pytest.raises(csed.InputError, match=text):
        as_cosmology(text)


def test_threads_come_from_the_argument_then_the_environment_then_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert (thread_count(3), thread_count()) == (3, 5)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count() == len(usable_cores())


def test_info_shows_threads_instruction_set_and_cache(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    monkeypatch.setenv("CSED_CACHE", str(tmp_path))
    assert main(["info"]) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("threads          5", "baseline", str(tmp_path)))


def test_fitting_from_python_imports_nothing_slow(fitter):
    program = (
        "import sys, csed;"
        f"fitter = csed.Fitter(['SDSS_g', 'SDSS_r'], {fitter.library.source!r}, refine=False);"
        "fitter.fit([1, 2], [1, 1], 0.1);"
        "print([name for name in ('astropy', 'scipy', 'matplotlib', 'sedpy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_every_public_name_exists():
    assert all(getattr(csed, name).__name__ == name for name in csed.__all__)
