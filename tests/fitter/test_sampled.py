"""What a sampled fit gives, and that it is the posterior."""

import pickle

import numpy as np
import pytest
from scipy import stats

import csed
from csed.fitter.draws import galaxy_seed
from csed.inference.likelihood import Likelihood
from csed.models.mass_function import LOG_MASSES
from csed.models.redshifts import Redshifts
from csed.models.view import view

FEW_BANDS = ["SDSS_u", "SDSS_r", "2MASS_Ks", "SPIRE_250"]


@pytest.fixture(scope="module", params=["general", "classic"])
def fitter(request, bands):
    return csed.Fitter(bands, request.param)


@pytest.fixture(scope="module")
def galaxy(bands):
    return csed.draw_mocks(1, bands, 0.1, 0.1, seed=3, library="classic").catalog.galaxy(0)


@pytest.fixture(scope="module")
def posterior(fitter, galaxy):
    return fitter.fit_galaxy(galaxy)


@pytest.mark.parametrize("name", ["general", "classic"])
def test_poor_data_give_what_weighting_draws_from_the_priors_does(name):
    flux = np.array([6e-5, 4e-4, 8e-4, 5e-2])
    error, fitter = 0.3 * flux, csed.Fitter(FEW_BANDS, name, error_floor=0)
    fits = [fitter.replace(seed=seed).fit(flux, error, 0.1) for seed in range(16)]

    model, random, count = fitter.library.model, np.random.default_rng(0), 300_000
    seen, log_mass = view(model, fitter.filters, Redshifts(0.1)), random.uniform(9, 11.5, count)
    light = seen.light(
        random.normal(size=(count, seen.size)) + np.pad(model.means(log_mass), ((0, 0), (0, 1)))
    )
    scale = np.outer(10**log_mass, seen.bands.units[:4]) / (fitter.conventions.jansky * fits[0].distance ** 2)
    spread = np.sqrt(error**2 + light.variance[:, :4] * scale**2)
    distribution = stats.t(model.noise.freedom) if model.noise.freedom else stats.norm
    weight = np.prod(distribution.pdf((flux - light.flux[:, :4] * scale) / spread) / spread, axis=1)
    weight *= 2.5 * np.interp(log_mass, LOG_MASSES, model.mass_function.density)
    possible = light.conditions[:, 1] == 0

    assert np.mean([fit.log_evidence for fit in fits]) == pytest.approx(
        np.log(weight[possible].mean()), abs=0.2
    )
    for parameter, values in light.values(model, log_mass).items():
        if parameter in ("log_mstar", "log_sfr", "log_ldust", "tau_v", "t_cold", "metallicity"):
            found = np.mean([fit.percentiles(parameter, (16, 50, 84)) for fit in fits], axis=0)
            below = np.average(values < found[:, None], axis=1, weights=weight * possible)
            np.testing.assert_allclose(below, (0.16, 0.5, 0.84), atol=0.06, err_msg=parameter)


def test_samples_are_joint_and_give_the_percentiles(posterior):
    samples = posterior.samples(len(posterior.draws))
    assert samples.colnames == [parameter.name for parameter in posterior.parameters]
    np.testing.assert_allclose(samples["log_sfr"] - samples["log_mstar"], samples["log_ssfr"], atol=1e-4)
    assert np.median(samples["tau_v"]) == pytest.approx(posterior.percentiles("tau_v", 50), rel=1e-3)
    with pytest.raises(csed.InputError, match="number of samples"):
        posterior.samples(0)


def test_one_row_describes_the_best_draw(posterior, galaxy):
    best = posterior.best_draw
    np.testing.assert_allclose(best.fluxes(posterior.filters)[0][0], posterior.model_flux, rtol=1e-3)
    assert posterior.best["log_sfr"] == best.values["log_sfr"][0]
    assert posterior.chi2 == pytest.approx(np.sum(((galaxy.flux - posterior.model_flux) / galaxy.error) ** 2))
    assert (posterior.i_sfh, posterior.i_ir, posterior.refined) == (0, 0, True)


def test_predictions_and_the_spectrum_agree_in_a_band_that_was_not_fitted(posterior):
    predicted, spectrum = (
        posterior.predict([csed.monochromatic("mm", "870 um")], (16, 50, 84)),
        posterior.spectrum(),
    )
    read_off = [np.interp(8.7e6, spectrum["wavelength"], spectrum[name]) for name in ("p16", "p50", "p84")]
    np.testing.assert_allclose(predicted[:, 0], read_off, rtol=0.02)
    red = spectrum[spectrum["wavelength"].searchsorted(7000)]
    assert red["dust_p50"] < 0.01 * red["stars_p50"] < 0.01 * red["unattenuated_p50"]


def test_the_models_own_error_widens_a_prediction_only_if_it_has_one(posterior):
    plain, wider = (
        np.ptp(posterior.predict("WISE_W3", (16, 84), model_error=each)) for each in (False, True)
    )
    assert wider > 1.2 * plain if posterior.library.model.is_flexible else wider == plain


def test_it_pickles_small_and_whole(posterior):
    stored = pickle.dumps(posterior)
    assert len(stored) < 2e6
    copy = pickle.loads(stored)
    np.testing.assert_array_equal(copy.summary, posterior.summary)
    np.testing.assert_array_equal(copy.sfh().p50, posterior.sfh().p50)


def test_only_the_seed_changes_the_draws(fitter, galaxy, posterior):
    np.testing.assert_array_equal(fitter.replace(threads=3).fit_galaxy(galaxy).summary, posterior.summary)
    low, median, high = posterior.percentiles("log_mstar", (16, 50, 84))
    assert (
        0
        < abs(fitter.replace(seed=1).fit_galaxy(galaxy).percentiles("log_mstar", 50) - median)
        < (high - low) / 4
    )


def test_galaxies_at_the_error_floor_do_not_share_their_random_numbers():
    def seed(*flux):
        return galaxy_seed(
            0, Likelihood(np.array(flux), 0.05 * np.array(flux), np.zeros(2, bool), 0.05)
        ).entropy

    assert seed(1e-4, 2e-4) == seed(1e-6, 2e-6) != seed(1e-4, 2.1e-4)


def test_a_band_that_dust_has_put_out_may_have_any_small_error():
    fitter = csed.Fitter(["GALEX_FUV", "SDSS_r", "2MASS_Ks", "IRAC2", "MIPS_24", "PACS_160", "SPIRE_350"])
    fluxes = ([faint, 3e-14, 2e-8, 9e-8, 6e-6, 6e-5, 3e-5] for faint in (1e-18, 1e-30))
    near, far = (fitter.fit(flux, 0.2 * np.array(flux), 1.0) for flux in fluxes)
    assert far.n_eff > 40
    assert far.percentiles("log_ldust") == pytest.approx(near.percentiles("log_ldust"), abs=0.1)
    assert far.percentiles("a_v", 50) == pytest.approx(near.percentiles("a_v", 50), rel=0.1)


def test_the_sfr_of_a_dead_galaxy_has_no_floor(bands, small):
    library = small(history={"age": [10.5, 11.5], "gamma": [1.1, 1.3]}, bursts=False)
    posterior = csed.Fitter(bands, library).fit_galaxy(
        csed.draw_mocks(1, bands, 0.1, 0.1, library=library).catalog.galaxy(0)
    )
    assert posterior.percentiles("log_sfr", 50) < posterior.percentiles("log_mstar", 50) - 13.1


def test_a_family_that_is_not_compiled_is_sampled_in_numpy(small):
    """Both histories are a constant SFR."""
    compiled, other = (
        csed.Fitter(FEW_BANDS, small(history={"age": [1, 10], **history}, bursts=False)).fit(
            [1e-4, 4e-4, 7e-4, 5e-2], [2e-5, 8e-5, 1.4e-4, 1e-2], 0.1
        )
        for history in ({"gamma": 0}, {"family": "rising", "power": 0})
    )
    assert other.log_evidence == pytest.approx(compiled.log_evidence, abs=0.5)
    np.testing.assert_allclose(other.percentiles("log_mstar"), compiled.percentiles("log_mstar"), atol=0.07)
