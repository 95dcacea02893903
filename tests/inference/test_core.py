"""The core's two promises, against a plain sum over every pair."""

import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from plain_sum import PlainSum, observe, random_library

from csed import NoFitError
from csed.compiled import core
from csed.inference.pairs import partner_ranges
from csed.models.conventions import Conventions

# Single precision moves a value by up to a thousandth of a bin, and a sum of weights by about 1e-5.
ROUNDING_IN_BINS, ROUNDING_IN_WEIGHT = 2e-3, 5e-5


def check(problem, exact, slack=ROUNDING_IN_BINS):
    plain = PlainSum(problem)
    if not plain.has_fit:
        with pytest.raises(NoFitError):
            problem.solve(exact)
        return
    sums = problem.solve(exact)
    chi2, scale = problem.chi2([sums.best_star], [sums.best_dust])
    assert np.any((plain.i == sums.best_star) & (plain.j == sums.best_dust))
    assert chi2[0] == pytest.approx(plain.chi2[plain.best], rel=1e-9, abs=2e-9)
    assert (sums.chi2, sums.scale) == pytest.approx((chi2[0], scale[0]), rel=1e-6, abs=1e-9)
    assert plain.worst_cumulative_error(sums.histograms, slack) < (ROUNDING_IN_WEIGHT if exact else 0.003)
    assert sums.log_evidence == pytest.approx(plain.log_evidence, rel=1e-8, abs=1e-3 if exact else 0.01)

    stars, probability = sums.stars, sums.star_probability
    per_star = np.bincount(plain.i, plain.probability, len(plain.stars))
    if exact:
        assert 0 <= sums.dropped <= 1e-6
        assert np.delete(per_star, stars).sum() <= sums.dropped + 1e-15
        assert plain.probability[~np.isin(plain.j, sums.dust)].sum() <= sums.dropped + 1e-15
        assert probability == pytest.approx(per_star[stars], rel=2e-3, abs=1e-6)
    heavy = probability > 1e-2
    mean, rounding = (
        np.bincount(plain.i, plain.probability * values)[stars[heavy]] / per_star[stars[heavy]]
        for values in (plain.scale, plain.scale_error)
    )
    assert np.all(np.abs(sums.star_mass[heavy] - mean) <= rounding + (1e-3 if exact else 0.02) * mean)


@pytest.mark.parametrize("exact", [False, True])
@settings(max_examples=250)
# A limit, and then noise, leaves some pairs almost no mass.
@example(
    seed=3615391589,
    sizes=(153, 97),
    classes="dbds",
    noise=0.2,
    scatter=1,
    log_mass=15,
    oddities={"age", "limits"},
)
@example(
    seed=809616281,
    sizes=(15, 364),
    classes="dsdddsb",
    noise=3.0,
    scatter=1,
    log_mass=15,
    oddities={"dustless", "gaps"},
)
# A few stellar models carry the weight, and the sampled ones all lie on one side of them.
@example(
    seed=4219388827, sizes=(250, 327), classes="dsdbsdbbb", noise=3.0, scatter=5, log_mass=13, oddities=set()
)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.tuples(st.integers(1, 300), st.integers(1, 400)),
    classes=st.text("sdb", min_size=1, max_size=24),
    noise=st.sampled_from([1e-4, 0.01, 0.05, 0.2, 0.5, 3.0]),
    scatter=st.sampled_from([0, 1, 1, 5, 100]),
    log_mass=st.floats(-3, 16),
    oddities=st.sets(st.sampled_from(["gaps", "limits", "dustless", "dark", "age", "ceilings"])),
)
def test_promises_hold_for_odd_libraries_and_photometry(
    exact, seed, sizes, classes, noise, scatter, log_mass, oddities
):
    rng = np.random.default_rng(seed)
    fluxes = random_library(rng, *sizes, classes, spread=rng.choice([0.03, 0.3, 1.5]))
    if "dustless" in oddities:
        fluxes.stars.values["log_ldust"][::3] = -np.inf
    if "dark" in oddities:
        fluxes.star_flux[rng.random(fluxes.star_flux.shape) < 0.2] = 0
        fluxes.dust_flux[:1] = 0
    if "age" in oddities:
        fluxes = replace(fluxes, max_age=4e9)
    ceilings = {"xi_pah": 0.15, "fmu_sfh": 0.9} if "ceilings" in oddities else {}
    problem = observe(rng, fluxes, noise, 10**log_mass, scatter, Conventions(ceilings=ceilings))
    if "gaps" in oddities:
        problem.flux[rng.random(len(classes)) < 0.3] = np.nan
    if "limits" in oddities:
        problem.is_limit = rng.random(len(classes)) < 0.4
    check(problem, exact)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("classes", "noise", "limits"),
    [("ssssbbddd", 0.5, 0), ("sssbb", 0.3, 0), ("bbbbbb", 0.3, 0), ("ddd", 0.3, 0), ("sssdd", 0.5, 2)],
)
def test_promises_hold_where_millions_of_pairs_share_the_weight(classes, noise, limits, exact):
    rng = np.random.default_rng(len(classes))
    size = 1200 if limits else 4000
    problem = observe(rng, random_library(rng, size, size, classes, spread=0.15), noise)
    problem.is_limit[len(classes) - limits :] = True
    check(problem, exact)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("limit", [False, True])
def test_starlight_alone_collapses_to_the_same_sum(exact, limit):
    rng = np.random.default_rng(5)
    fluxes = random_library(rng, 60 if limit else 300, 16000, "sssssdd")
    fluxes.stars.values["log_ldust"][:20] = -np.inf
    problem = observe(rng, fluxes, 0.3)
    problem.flux[-2:] = np.nan
    problem.is_limit[0] = limit
    check(problem, exact, slack=1 / core.phases)
    plain, sums = PlainSum(problem), problem.solve(exact)
    assert (sums.best_star, sums.best_dust) == (plain.i[plain.best], plain.j[plain.best])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("classes", "limits"), [("ssssbbbbbbbbbb", 0), ("ssssbbbddd", 0), ("ssssbbbddd", 3)])
@pytest.mark.parametrize("scatter", [1, 8])
def test_promises_hold_with_many_cells_for_good_and_bad_fits(classes, limits, scatter, exact):
    rng = np.random.default_rng(limits)
    problem = observe(rng, random_library(rng, 150, 9000, classes), 0.1, scatter=scatter)
    problem.is_limit[len(classes) - limits :] = True
    check(problem, exact)


def test_a_limit_counts_in_full_however_far_the_model_is_from_it():
    rng = np.random.default_rng(3)
    fluxes = random_library(rng, 1, 1, "ssss")
    problem = observe(rng, fluxes, 0.001, scatter=0, conventions=Conventions(window=2.0))
    problem.is_limit[0], truth = True, problem.flux[0]
    problem.error[0] = truth / 20
    for excess in np.arange(-7, 15, 0.05):
        problem.flux[0] = truth - excess * problem.error[0]
        check(problem, exact=True)


def test_a_model_without_any_light_has_no_mass():
    rng = np.random.default_rng(4)
    fluxes = random_library(rng, 100, 200, "ddd")
    fluxes.stars.values["log_ldust"][::2] = -np.inf
    problem = observe(rng, fluxes, 1.0, mass=1e-3)
    problem.flux = problem.error.copy()
    check(problem, exact=True)
    sums = problem.solve(exact=True)
    assert set(sums.star_mass[sums.stars % 2 == 0]) == {0}


def test_of_equal_pairs_the_first_in_the_library_is_best():
    rng = np.random.default_rng(1)
    problem = observe(rng, random_library(rng, 500, 500, "dddddd"), 0.05)
    plain, sums = PlainSum(problem), problem.solve()
    assert sums.best_dust == plain.j[plain.best]
    assert sums.best_star == plain.i[plain.j == sums.best_dust].min()


@pytest.fixture(scope="module")
def diffuse():
    rng = np.random.default_rng(2)
    return observe(rng, random_library(rng, 5000, 5000, "ssssbbddd", spread=0.15), 0.4)


def everything(problem, **options):
    sums = problem.solve(**options)
    arrays = [
        sums.stars,
        sums.star_probability,
        sums.star_mass,
        sums.dust,
        [sums.log_evidence],
        *(histogram.probability for histogram in sums.histograms.values()),
    ]
    return np.concatenate([[sums.best_star, sums.best_dust, sums.chi2], *arrays])


@pytest.mark.parametrize("exact", [False, True])
def test_threads_change_no_bit(diffuse, exact):
    alone = everything(diffuse, exact=exact, threads=1)
    for threads in (2, 3, 7):
        np.testing.assert_array_equal(everything(diffuse, exact=exact, threads=threads), alone)


def test_threads_change_no_bit_of_a_bad_fit_with_limits():
    rng = np.random.default_rng(6)
    problem = observe(rng, random_library(rng, 20000, 5000, "bbbbddd"), 0.1, scatter=6)
    problem.is_limit[-2:] = True
    np.testing.assert_array_equal(everything(problem, threads=3), everything(problem, threads=1))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_of_a_threaded_fit_does_not_hang(diffuse):
    expected = everything(diffuse, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(everything, (diffuse,), {"threads": 2})
        np.testing.assert_array_equal(child.get(timeout=60), expected)


@pytest.mark.parametrize("columns", [1, 2])
def test_spectra_are_integrated_alike_in_any_company(columns):
    random = np.random.default_rng(columns)
    spectra = random.random((71, 53, columns), np.float32)
    spans = np.sort(random.integers(0, 54, (13, 3, 2)), axis=-1).astype(np.intc)
    inside = (spans[..., :1] <= np.arange(53)) & (np.arange(53) < spans[..., 1:])
    weights = random.random(inside.shape, np.float32) * inside
    flux = core.integrate_spectra(weights, spectra, spans)
    np.testing.assert_allclose(flux, weights.astype(float) @ spectra[..., 0].T, rtol=2e-6)
    assert np.array_equal(core.integrate_spectra(weights[7:8], spectra[5:], spans[7:8]), flux[7:8, :, 5:])


@given(seed=st.integers(0, 2**32), window=st.sampled_from([0.0, 0.15, float(np.float32(0.15)), 0.2, 2.0]))
def test_partners_are_exactly_those_within_the_window(seed, window):
    rng = np.random.default_rng(seed)
    stars, dust = rng.integers(0, 21, 30) / 20, np.sort(rng.integers(0, 21, rng.integers(1, 40)) / 20)
    for fmu, (first, last) in zip(stars, partner_ranges(stars, dust, window), strict=True):
        assert list(range(first, last)) == np.flatnonzero(np.abs(fmu - dust) <= window).tolist()
