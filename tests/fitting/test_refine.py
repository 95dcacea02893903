import numpy as np
import pytest

import csed
from csed.fitting.importance import Coordinates, Proposal, thin
from csed.fitting.misfit import Misfit
from csed.fitting.posterior import Histogram
from csed.loaders import load_filters
from csed.models.fresh import FreshModels
from csed.models.priors import Prior
from csed.models.projection import project

CHECKED = ("log_mstar", "log_sfr", "log_ldust", "log_mdust", "tau_v", "log_age_mass")


@pytest.mark.parametrize(("base", "redshift"), [("classic", 0.1), ("extended", 0.0), ("highz", 2.5)])
def test_fresh_models_have_the_fluxes_of_their_full_spectra(small, bands, base, redshift):
    library, filters = small(base), load_filters([*bands, "halpha"])
    full = project(library.emission, filters, library.conventions, redshift)
    fresh = FreshModels(
        library, filters, library.projector(filters, library.conventions, 1)(redshift), redshift
    )
    _, flux = fresh.stars(library.star_variates)
    visible = full.star_flux > 1e-4 * full.star_flux[:-1].max(axis=0)
    assert flux[visible] == pytest.approx(full.star_flux[visible], rel=0.0046, abs=0)
    assert flux[-1] == pytest.approx(full.star_flux[-1], rel=1e-4, abs=1e-35)
    assert fresh.dust(library.dust_variates)[1] == pytest.approx(full.dust_flux, rel=5e-4, abs=0)

    formed = library.stellar_prior(library.star_variates).formed
    by_age = fresh.responses(np.eye(formed.shape[1]))(library.star_variates)
    *light, absorbed, diffuse = np.einsum("bam,ma->bm", by_age, formed)
    assert np.array(light)[visible] == pytest.approx(flux[visible], rel=0.05, abs=0)
    assert np.log10(absorbed) == pytest.approx(full.stars.values["log_ldust"], abs=4e-3)
    assert diffuse / absorbed == pytest.approx(full.stars.values["fmu_sfh"], abs=3e-3)


def test_a_band_that_drops_out_gets_no_light_from_fresh_models(small, bands):
    library, filters = small(), load_filters(bands)
    fresh = FreshModels(library, filters, library.projector(filters, library.conventions, 1)(3.0), 3.0)
    for flux in (
        fresh.stars(library.star_variates)[1],
        fresh.responses(np.ones((67, 1)))(library.star_variates),
    ):
        assert not flux[:2].any()
        assert (flux[3:] > 0).all()


@pytest.mark.parametrize("base", ["classic", "highz", "extended"])
def test_a_few_episodes_give_the_chi2_of_whole_histories(small, bands, base):
    library, filters = small(base), load_filters(bands[:10])
    fresh = FreshModels(library, filters, library.projector(filters, library.conventions, 1)(0.1), 0.1)
    formed = library.stellar_prior(library.star_variates).formed.T.astype(np.float32)
    settings = library.star_variates[:40]
    by_age = fresh.responses(np.eye(len(formed)))(settings)
    features = np.einsum("fas,ah->sfh", by_age, formed)
    misfit = Misfit(np.diag(20 / features[0, :, 0]), np.full(12, 20.0), np.eye(12))

    episodes, amounts = misfit.episodes(by_age, formed)
    chi2 = misfit.of_products(fresh.responses(episodes)(settings), amounts)
    whole = np.array([misfit(each) for each in features])
    assert np.percentile(np.abs(np.sqrt(chi2) - np.sqrt(whole)), 99) < 0.3
    # A young and heavily obscured model is a small difference of large episodes. It must not seem to fit.
    assert (chi2 > whole / 2 - 1).all()


def test_weighted_draws_follow_the_uniform_prior():
    tapered = Prior(0, 6, density=lambda x: 1 - np.tanh(1.5 * x - 6.7))
    proposal = Proposal.broad(Coordinates([tapered, Prior(0.1, 10, log=True)], power=0.3))
    draws = proposal.draw(200_000, np.random.default_rng(0))
    for column in draws.variates.T:
        shares, _ = np.histogram(column, 10, (0, 1), weights=draws.prior / draws.prior.sum())
        assert shares == pytest.approx(0.1, abs=0.004)


def test_thinning_picks_each_with_the_chance_that_it_reports():
    weight, generator = np.exp(np.linspace(-4, 4, 50)), np.random.default_rng(0)
    stood_for = np.zeros(50)
    for _ in range(20_000):
        picks, chance = thin(weight, 30, generator)
        stood_for[picks] += 1 / chance
    assert stood_for / 20_000 == pytest.approx(1, abs=0.15)
    assert 27 <= len(picks) <= 31


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_thinning_a_million_keeps_the_heavy_and_stands_for_the_light(dtype):
    generator = np.random.default_rng(0)
    weight = (generator.random(1_000_003) * (np.arange(1_000_003) % 3 > 0) * 1e-6).astype(dtype)
    heavy = [0, 15, 16, 500_000, 1_000_002]
    weight[heavy] = 1
    picks, chance = thin(weight, 500, generator)
    assert len(picks) == pytest.approx(500, abs=2)
    assert chance[np.isin(picks, heavy)] == pytest.approx(np.ones(5))
    assert weight[picks].all()
    assert np.sum(weight[picks] / chance) == pytest.approx(weight.sum(dtype=float), abs=1e-3)


def test_blurring_adds_its_variance_and_leaves_zero_alone():
    blurred = Histogram(np.array([-np.inf, 1.0, 1.01]), np.array([0.2, 0.8, 0]), 0.01).blurred(0.05)
    values, probability = blurred.values[1:], blurred.probability[1:] / 0.8
    assert (blurred.values[0], blurred.probability[0]) == (-np.inf, 0.2)
    assert (probability @ values, probability @ (values - 1) ** 2) == pytest.approx((1, 0.05**2), rel=1e-4)


def test_intervals_hold_the_truth_only_after_refinement(bands):
    mocks = csed.draw_mocks(120, bands, 0.1, 0.05, seed=3, library="classic")
    truth = np.array([mocks.truth[name] for name in CHECKED]).T

    def coverage(refine):
        fitter = csed.Fitter(bands, "classic", threads=1, refine=refine)
        fits = (fitter.fit_galaxy(mocks.catalog.galaxy(row)) for row in range(len(truth)))
        ends = np.array([[posterior.percentiles(name) for name in CHECKED] for posterior in fits])
        return [np.mean((ends[..., low] <= truth) & (truth <= ends[..., -1 - low])) for low in (1, 0)]

    assert coverage(True) == [pytest.approx(0.68, abs=0.06), pytest.approx(0.95, abs=0.04)]
    assert coverage(False)[1] < 0.75


def test_a_small_library_refined_gives_what_a_large_one_does(small, bands):
    galaxy = csed.draw_mocks(3, bands, 0.1, 0.3, seed=1, library="classic").catalog.galaxy(2)
    large = csed.Fitter(bands, "classic", threads=1).fit_galaxy(galaxy)
    # One fit's draws move a percentile by up to an eighth of the interval, so take the mean of several.
    fits = [csed.Fitter(bands, small(seed=seed), threads=1).fit_galaxy(galaxy) for seed in range(12)]
    assert not large.refined
    assert all(fit.refined for fit in fits)
    for name in CHECKED:
        low, median, high = large.percentiles(name, (16, 50, 84))
        mean = np.mean([fit.percentiles(name, (16, 50, 84)) for fit in fits], axis=0)
        assert mean == pytest.approx([low, median, high], abs=0.2 * (high - low))


def test_refined_fits_repeat_and_keep_the_librarys_best_pair(small, bands):
    fitter = csed.Fitter(bands, small(), threads=1)
    galaxy = csed.draw_mocks(1, bands, 0.4, 0.1, library=fitter.library).catalog.galaxy(0)
    first, again, plain = (
        fitter.replace(**change).fit_galaxy(galaxy) for change in ({}, {"threads": 3}, {"refine": False})
    )
    np.testing.assert_array_equal(first.summary, again.summary)
    assert (first.i_sfh, first.i_ir, first.chi2, first.best) == (
        plain.i_sfh,
        plain.i_ir,
        plain.chi2,
        plain.best,
    )
    assert "refined" in set(first.flags) - set(plain.flags)
    assert first.n_eff > 5 * plain.n_eff
    assert first.weights.stars.values["age"][first.weights.index].max() <= first.universe_age


def test_a_refined_fit_does_not_depend_on_earlier_ones(small, bands):
    library = small("extended")
    catalog = csed.draw_mocks(3, bands, 0.4, 0.1, library=library).catalog
    used, unused = (csed.Fitter(bands, library, threads=1) for _ in range(2))
    for row, redshift in enumerate([0.398, 0.4]):
        used.fit(catalog.flux[row], catalog.error[row], redshift)
    first, second = (fitter.fit_galaxy(catalog.galaxy(2)) for fitter in (used, unused))
    assert first.refined
    np.testing.assert_array_equal(first.weights.probability, second.weights.probability)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"base": "extended"},
        {"stars": {"metallicity": 1}, "attenuation": {"tau_v": 1, "mu": 0.3}},
        {
            "dust": {
                "fmu": 0.5,
                "t_cold": 20,
                "t_warm": 45,
                "xi_cold_ism": 0.7,
                "xi_warm_bc": 0.7,
                "pah_split": 0.5,
            }
        },
    ],
)
def test_odd_photometry_and_fixed_priors_can_be_refined(small, bands, changes):
    library, generator = small(**changes), np.random.default_rng(4)
    catalog = csed.draw_mocks(12, bands, 0.2, 0.05, library=library).catalog
    choices = [slice(0, 9), slice(16, None), slice(10, None), slice(4, 5), slice(None)]
    refined = 0
    for row in range(len(catalog)):
        kept = choices[row % len(choices)]
        flux, error = catalog.flux[row, kept], catalog.error[row, kept]
        limits = (generator.random(len(flux)) < 0.3) & (np.arange(len(flux)) > 0)
        for filters, pad in (
            (bands[kept], lambda x, _: x),
            (bands, lambda x, fill, k=kept: _padded(x, k, fill)),
        ):
            fitter = csed.Fitter(filters, library, threads=1)
            posterior = fitter.fit(pad(flux, np.nan), pad(error, np.nan), 0.2, upper_limit=pad(limits, False))
            assert np.isfinite(posterior.summary).all()
            refined += posterior.refined
    assert refined >= 6


def _padded(values, kept, fill):
    full = np.full(21, fill)
    full[kept] = values
    return full
