"""The arithmetic of a stack, and draws from the prior."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import csed
from csed.posterior.prior import prior_values
from csed.posterior.stack import CELL_EDGES, Stack, Steps

EDGES = np.array([0, 1e9])
PRIOR_MEAN, PRIOR_WIDTH = -10.0, 0.6


def normal(mean, width, sfr=1.0):
    cells = np.diff(ndtr((CELL_EDGES - mean) / width), prepend=0, append=1)
    return Steps(np.array([sfr]), np.array([10.0**mean]), cells[None], 1e10)


def stack_of(spread, noise, count=300):
    """Of galaxies whose posteriors are exact, under a prior that is not their distribution."""
    stack = Stack(EDGES, False)
    variance = 1 / (noise**-2 + PRIOR_WIDTH**-2)
    for measured in -10.3 + np.hypot(spread, noise) * ndtri((np.arange(count) + 0.5) / count):
        mean = variance * (measured / noise**2 + PRIOR_MEAN / PRIOR_WIDTH**2)
        stack.add(normal(mean, variance**0.5), normal(PRIOR_MEAN, PRIOR_WIDTH), 1e10)
    return {name: column[0] for name, column in stack.columns().items()}


@pytest.mark.parametrize(("spread", "noise"), [(0.1, 0.2), (0.5, 0.6), (0.8, 0.3)])
def test_the_spread_is_the_true_one_where_the_estimates_scatter_otherwise(spread, noise):
    found = stack_of(spread, noise)
    assert found["spread_p50"] == pytest.approx(spread, abs=0.03)
    assert abs(found["scatter"] - spread) > 0.08


def test_a_few_passive_galaxies_beside_a_narrow_sequence_count_in_the_spread():
    """Each has a slight chance of being dusty instead, so a normal distribution would disown them."""
    stack, prior = Stack(EDGES, False), normal(-10.5, 1.5)
    active, passive = normal(-9.3, 0.15), normal(-12, 0.3)
    doubtful = replace(passive, cells=0.995 * passive.cells + 0.005 * active.cells)
    for galaxy in [active] * 140 + [doubtful] * 10:
        stack.add(galaxy, prior, 1e10)
    assert stack.columns()["spread_p50"][0] == pytest.approx(np.std([-9.3] * 140 + [-12] * 10), abs=0.1)


def test_data_that_say_nothing_leave_the_spread_open():
    found = stack_of(0.3, 1e3, 50)
    assert found["spread_p84"] - found["spread_p16"] > 1


def test_the_mean_has_the_standard_error():
    rates, stack = np.random.default_rng(2).lognormal(0, 0.5, 200), Stack(EDGES, False)
    for rate in rates:
        stack.add(normal(-10, 0.2, rate), normal(-9, 1), 1e10)
    found = stack.columns()
    assert (found["sfr"][0], found["prior_sfr"][0]) == pytest.approx((rates.mean(), 10))
    assert found["sfr_error"][0] == pytest.approx(rates.std() / 200**0.5, rel=0.12)


@pytest.mark.parametrize("method", ["general", "classic", "summed"])
def test_the_prior_is_what_a_fit_of_one_band_gives_back(method, library):
    """Without priors on mass, one flux fixes only the mass."""
    options = {"library": library, "refine": method != "summed"} if method != "general" else {}
    fit = csed.Fitter(["twomass_Ks"], mass_priors=False, **options).fit([1e-4], [1e-5], 1.5)
    prior = prior_values(fit)
    for name in ("tau_v", "log_age_mass", "metallicity", "fmu_ir"):
        ranks = np.mean(prior[name][:, None] < np.percentile(fit.draws.values[name], (16, 50, 84)), axis=0)
        np.testing.assert_allclose(ranks, (0.16, 0.5, 0.84), atol=0.1, err_msg=name)
