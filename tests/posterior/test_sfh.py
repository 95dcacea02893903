import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csed import Fitter, InputError
from csed.io.catalog_loader import load_catalog
from csed.posterior.ensemble import ALWAYS_KEPT, THINNING_ERROR, thinned, weighted_percentiles
from csed.posterior.sfh import StarFormationHistory
from csed.posterior.times import Times


def plain_percentile(values, weights, level):
    order = np.argsort(values)
    running = np.cumsum(weights[order]) / weights.sum()
    return values[order][min(np.searchsorted(running, level / 100, side="right"), len(values) - 1)]


def plain_rates(posterior, history, sampling):
    """Every model's SFR at each time, and whether it reaches back that far."""
    index, histories = posterior.sums.stars, posterior.emission.histories
    age = posterior.stars.values["age"][index, None]
    if sampling == "point":
        rates, reaches = histories.rate(index, history.lookback), age >= history.lookback
    else:
        rates = np.diff(histories.formed(index, history.edges)) / np.diff(history.edges)
        reaches = age > history.edges[:-1]
    return (rates * posterior.sums.star_mass[:, None]).T, reaches.T


def assert_matches_plain_method(posterior, history, sampling):
    probability = posterior.sums.star_probability
    for k, (rates, reaches) in enumerate(zip(*plain_rates(posterior, history, sampling), strict=True)):
        assert history.probability[k] == pytest.approx(probability[reaches].sum(), abs=1e-6)
        for level, sfr in history.percentiles.items():
            if probability[reaches].sum() > 1e-6:
                low, high = (
                    plain_percentile(rates[reaches], probability[reaches], level + d) for d in (-0.01, 0.01)
                )
                assert 0.997 * low - 1e-12 <= sfr[k] <= 1.003 * high + 1e-12
            elif not reaches.any():
                assert np.isnan(sfr[k])


@pytest.mark.parametrize("sampling", ["average", "point"])
@pytest.mark.parametrize("grid", [{}, {"step": 0.3}, {"lookback": [3e6, 1e8, 2e9, 1.2e10]}])
def test_percentiles_match_the_plain_method(diffuse, sampling, grid):
    history = diffuse.sfh(sampling=sampling, exact=True, levels=(2.5, 97.5), **grid)
    assert list(history.percentiles) == [2.5, 16, 50, 84, 97.5]
    assert_matches_plain_method(diffuse, history, sampling)


@pytest.mark.parametrize("redshift", [0.01, 0.05, 0.12, 0.2, 3.0])
def test_the_default_grid_ends_with_the_universe_and_conserves_mass(fitter, mocks, redshift):
    posterior = fitter.fit(mocks.true_flux[2], 0.5 * mocks.true_flux[2], redshift)
    history = posterior.sfh(exact=True)
    assert history.lookback[0] == 1e6
    assert np.diff(np.log10(history.lookback)) == pytest.approx(0.05)
    assert posterior.universe_age / 10**0.05 < history.lookback[-1] <= posterior.universe_age
    assert history.edges[[0, -1]].tolist() == [0, posterior.universe_age]
    formed = np.nansum(history.best * np.diff(history.edges))
    assert formed == pytest.approx(10 ** posterior.best["log_mformed"], rel=1e-4)
    assert_matches_plain_method(posterior, history, "average")


def test_thinning_moves_no_percentile_far(diffuse):
    history, probability = diffuse.sfh(), diffuse.sums.star_probability
    assert ALWAYS_KEPT < len(history.ensemble.index) < 0.9 * len(probability)
    rates, reaches = plain_rates(diffuse, history, "average")
    assert history.probability == pytest.approx(reaches @ probability, abs=THINNING_ERROR)
    below = (reaches & (rates < 0.999 * history.p50[:, None])) @ probability
    up_to = (reaches & (rates <= 1.001 * history.p50[:, None])) @ probability
    half = reaches @ probability / 2
    assert np.all((below < half + 4 * THINNING_ERROR) & (up_to > half - 4 * THINNING_ERROR))


@given(st.integers(0, 2**32), st.integers(ALWAYS_KEPT + 1, 5000), st.floats(0, 30))
def test_thinning_keeps_the_total_and_the_distribution_of_age(seed, count, spread):
    random = np.random.default_rng(seed)
    probability, age = np.exp(spread * random.normal(size=count)), random.random(count)
    probability /= probability.sum()
    kept, weight = thinned(probability, age)
    assert weight.sum() == pytest.approx(1)
    assert weight[age[kept] < 0.3].sum() == pytest.approx(probability[age < 0.3].sum(), abs=THINNING_ERROR)


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 3, 50, 2**14 + 1]), st.sampled_from([0, 16, 50, 100]))
def test_weighted_percentiles_with_zeros_and_gaps(seed, count, level):
    random = np.random.default_rng(seed)
    values = random.choice([0, -0.0, 1e-20, 1, 2, 3e10, np.nan], (4, count)).astype(np.float32)
    weights = random.random(count) + 0.01
    (found,), share = weighted_percentiles(values, weights, [level])
    for row, value, total in zip(values, found, share, strict=True):
        defined = ~np.isnan(row)
        assert total == pytest.approx(weights[defined].sum() / weights.sum())
        expected = plain_percentile(row[defined], weights[defined], level) if defined.any() else np.nan
        np.testing.assert_equal(value + 0, expected + 0)


def test_windows_agree_with_the_parameters(diffuse):
    history = diffuse.sfh(step=1.0)
    assert np.log10(history.mean_sfr(0, 1e8)[1]) == pytest.approx(diffuse.percentiles("log_sfr")[2], abs=0.06)
    formed = history.mass_formed(0, 20 * u.Gyr, [50])
    assert np.log10(formed) == pytest.approx(diffuse.percentiles("log_mformed")[2], abs=0.03)
    assert history.mean_sfr(13.6e9, 14e9).tolist() == [0, 0, 0]


def test_times_may_be_quantities_and_older_than_the_universe(posterior):
    history = posterior.sfh([0.01, 1, 20, 30] * u.Gyr)
    assert history.lookback.tolist() == [1e7, 1e9, 2e10, 3e10]
    assert np.isnan(history.p50[2:]).all()
    assert history.probability[2:].tolist() == [0, 0]
    assert np.nansum(history.best * np.diff(history.edges)) == pytest.approx(
        10 ** posterior.best["log_mformed"], 1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lookback": [0.1, 1, 10]}, "in years"),
        ({"lookback": [1e9, 1e8]}, "ascending"),
        ({"lookback": []}, "from 1 to"),
        ({"step": 0}, "step"),
        ({"levels": [101]}, "between 0 and 100"),
        ({"sampling": "mean"}, "'average' or 'point'"),
    ],
)
def test_bad_options_are_named(posterior, options, message):
    with pytest.raises(InputError, match=message):
        posterior.sfh(**options)


@pytest.mark.parametrize("window", [(0, 0.1), (1e9, 1e8), (-1e8, 1e8), (0, np.nan)])
def test_bad_windows_are_refused(posterior, window):
    with pytest.raises(InputError, match="look-back time"):
        posterior.sfh().mean_sfr(*window)


def test_measures_of_recovery():
    times = Times(np.array([1.0, 2, 4, 8]), np.array([0.0, 1, 3, 7, 15]))
    band = {16: np.array([1.0, 1, 3, 1]), 50: np.array([2.0, 2, 3, 2]), 84: np.array([3.0, 5, 3, 3])}
    history = StarFormationHistory(times, band, np.ones(4), best=np.array([1, 1, np.nan, np.nan]))
    truth = [1, 6, 1, np.nan]
    median, best = history.recovery(truth), history.recovery([*truth, np.nan], "best")
    assert (median.chi2, median.mass_error, median.mass_error_by_duration) == pytest.approx(
        (2.5, 7 / 8, 17 / 17)
    )
    assert (best.chi2, best.mass_error, best.mass_error_by_duration) == pytest.approx((3.125, 5 / 7, 10 / 13))
    with pytest.raises(InputError, match="each of the 4"):
        history.recovery([1, 1, 1, 1, 1])


def test_the_band_holds_the_true_histories(fitter, mocks):
    inside = []
    for row in range(100):
        history = fitter.fit_galaxy(mocks.catalog.galaxy(row)).sfh()
        truth = history.aligned(mocks.sfh[row])
        inside += ((history.p16 <= truth) & (truth <= history.p84))[np.isfinite(truth)].tolist()
    assert 0.58 < np.mean(inside) < 0.76


def test_magphys_binary_libraries(shared):
    folder = shared / "legacy" / "small"
    fitter = Fitter(folder / "filters.dat", folder)
    catalog = load_catalog(folder / "observations.dat", fitter.filters, fitter.conventions)
    posterior = fitter.fit_galaxy(catalog.galaxy(0))
    for sampling in ("average", "point"):
        assert_matches_plain_method(posterior, posterior.sfh(sampling=sampling), sampling)
    history = posterior.sfh()
    formed = (
        posterior.emission.histories.formed([posterior.sums.best_star], np.array([2e10]))
        * posterior.sums.scale
    )
    assert np.nansum(history.best * np.diff(history.edges)) == pytest.approx(formed.item(), rel=1e-4)
