import numpy as np
import pytest
from plain_sum import PlainSum, observe, random_library
from scipy.stats import chisquare

from csed.inference.pair_draws import draw_pairs
from csed.inference.pairs import Pairs, ScaledPhotometry

COUNT = 3000


@pytest.mark.parametrize(
    ("classes", "limits"), [("sssbbddd", []), ("sssbb", []), ("ssbbddd", [5, 6]), ("ssbbddd", [0, 3, 4])]
)
def test_pairs_are_drawn_by_their_probability_at_their_best_scale(classes, limits):
    rng = np.random.default_rng(len(limits))
    problem = observe(rng, random_library(rng, 12, 300, classes), 0.3)
    problem.flux[1], problem.is_limit[limits] = np.nan, True
    problem.flux[limits] *= 0.7
    fluxes, plain = problem.fluxes, PlainSum(problem)
    pairs, data = (
        Pairs(fluxes.stars, fluxes.dust, problem.conventions),
        ScaledPhotometry(problem.flux, problem.error, problem.is_limit),
    )
    star, dust, scale = draw_pairs(pairs, fluxes, data, problem.solve(exact=True), COUNT, rng)

    assert scale == pytest.approx(problem.chi2(star, dust)[1], rel=1e-5)
    counts = np.zeros((12, 300))
    np.add.at(counts, (star, dust), 1)
    # The pairs go in order of probability into groups that each hold a twentieth of it.
    order = plain.probability.argsort()
    group = np.unique_inverse((plain.probability[order].cumsum() * 19.99).astype(int)).inverse_indices
    found, expected = (
        np.bincount(group, each[order]) for each in (counts[plain.i, plain.j], plain.probability)
    )
    assert found.sum() == COUNT
    assert chisquare(found, COUNT * expected).pvalue > 0.001
