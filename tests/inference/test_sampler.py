"""The sampler on problems whose answers have closed forms."""

import numpy as np
import pytest
from scipy import stats

from csed import NoFitError
from csed.compiled import sampler
from csed.inference.sampler import independent_draws, sample

SIZE, RUNS = 12, 24
either_move = pytest.mark.parametrize("has_gradient", [False, True])


class Modes:
    """A likelihood that is a weighted sum of Gaussians, so that its posterior is one too."""

    def __init__(self, weights, centres, covariances):
        self.weights, self.parts = (
            np.array(weights),
            list(map(stats.multivariate_normal, centres, covariances, strict=True)),
        )
        spread = [part.cov + np.eye(SIZE) for part in self.parts]
        self.evidences = self.weights * [
            stats.multivariate_normal(part.mean, each).pdf(0)
            for part, each in zip(self.parts, spread, strict=True)
        ]
        self.means = [np.linalg.solve(each, part.mean) for part, each in zip(self.parts, spread, strict=True)]
        self.covariances = [np.eye(SIZE) - np.linalg.inv(each) for each in spread]

    def __call__(self, points):
        terms = np.log(self.weights)[:, None] + [part.logpdf(points) for part in self.parts]
        whole = np.logaddexp.reduce(terms)
        slopes = [np.linalg.solve(part.cov, (part.mean - points).T).T for part in self.parts]
        return whole, np.einsum("mp,mps->ps", np.exp(terms - whole), slopes)

    def runs(self, has_gradient):
        function = self if has_gradient else lambda points: self(points)[0]
        return runs(sampler().FunctionTarget(function, SIZE, has_gradient))


def runs(target):
    return [sample(target, np.random.SeedSequence(seed)) for seed in range(RUNS)]


def assert_within_error(found, expected, largest_error):
    """The mean over the runs is right within its own standard error, and that error is small."""
    error = np.std(found, axis=0, ddof=1) / np.sqrt(RUNS)
    assert np.all(error < largest_error)
    assert np.all(np.abs(np.mean(found, axis=0) - expected) < 5 * error)


@either_move
def test_a_narrow_correlated_gaussian(has_gradient):
    turn = stats.ortho_group.rvs(SIZE, random_state=0)
    problem = Modes([1], [np.linspace(-1.5, 1.5, SIZE)], [turn * np.geomspace(0.02, 3, SIZE) ** 2 @ turn.T])
    found = problem.runs(has_gradient)
    whitened = [
        np.linalg.solve(np.linalg.cholesky(problem.covariances[0]), (run.points - problem.means[0]).T)
        for run in found
    ]
    assert_within_error([each.mean(axis=1) for each in whitened], 0, 0.04)
    assert_within_error([np.mean(each**2) for each in whitened], 1, 0.015)
    assert_within_error([run.log_evidence for run in found], np.log(problem.evidences[0]), 0.15)


@either_move
def test_two_modes_of_unequal_weight_and_width(has_gradient):
    centres, widths = np.zeros((2, SIZE)), np.full((2, SIZE), 0.8)
    centres[:, 0], widths[:, 0], widths[:, 1] = (-1.5, 1), (0.1, 0.2), (0.3, 0.1)
    problem = Modes([0.4, 0.6], centres, [np.diag(each**2) for each in widths])
    found, evidence = problem.runs(has_gradient), problem.evidences.sum()
    left = [run.points[:, 0] < -0.3 for run in found]
    assert_within_error([each.mean() for each in left], problem.evidences[0] / evidence, 0.04)
    places = [run.points[each, 0].mean() for run, each in zip(found, left, strict=True)]
    assert_within_error(places, problem.means[0][0], 0.008)
    assert_within_error([run.log_evidence for run in found], np.log(evidence), 0.12)


@either_move
def test_other_coordinates_and_another_start_change_no_result(has_gradient):
    problem = Modes([1], [np.ones(SIZE)], [np.eye(SIZE)])
    target = sampler().FunctionTarget(
        problem if has_gradient else lambda x: problem(x)[0], SIZE, has_gradient
    )
    target.stretches, target.starts = np.float32(np.eye(SIZE)[0] * 0.7), np.float32(np.eye(SIZE)[1])
    found = runs(target)
    assert_within_error([run.points[:, :2].mean(axis=0) for run in found], 0.5, 0.03)
    assert_within_error([run.points[:, :2].var(axis=0) for run in found], 0.5, 0.03)
    assert_within_error([run.log_evidence for run in found], np.log(problem.evidences[0]), 0.06)


def test_a_thin_ridge_that_bends():
    width = 0.03

    def ridge(points):
        gap = (points[:, 1] + 1 - points[:, 0] ** 2) / width
        gradient = np.zeros(points.shape)
        gradient[:, 0], gradient[:, 1] = 2 * points[:, 0] * gap / width, -gap / width
        return stats.norm.logpdf(gap) - np.log(width), gradient

    along = np.linspace(-4, 4, 4001)
    density = stats.norm.pdf(along) * stats.norm.pdf(along**2 - 1, scale=np.hypot(1, width))
    found = runs(sampler().FunctionTarget(ridge, SIZE, True))
    squares = [np.mean(run.points[:, 0] ** 2) for run in found]
    assert_within_error(squares, np.average(along**2, weights=density), 0.02)
    assert_within_error([run.log_evidence for run in found], np.log(np.trapezoid(density, along)), 0.04)


@pytest.mark.parametrize("fault", [np.nan, np.inf, 1e12])
def test_a_gradient_that_fails_in_places_stalls_nothing(fault):
    problem = Modes([1], [np.ones(SIZE)], [np.eye(SIZE)])

    def faulty(points):
        found, gradient = problem(np.nan_to_num(points).clip(-50, 50))
        return found, np.where(np.abs(points[:, :1]) < 0.005, fault, gradient)

    found = runs(sampler().FunctionTarget(faulty, SIZE, True))
    assert_within_error([run.points.var(axis=0) for run in found], 0.5, 0.015)
    assert_within_error([run.log_evidence for run in found], np.log(problem.evidences[0]), 0.06)


def test_the_prior_is_normalised_over_what_is_possible():
    target = sampler().FunctionTarget(lambda x: np.where(x[:, 0] > 1, 0.0, -np.inf), SIZE)
    found = runs(target)
    assert_within_error([run.points[:, 0].mean() for run in found], stats.truncnorm.mean(1, np.inf), 0.02)
    assert all(run.points[:, 0].min() > 1 and run.log_evidence == pytest.approx(0, abs=1e-4) for run in found)


def test_nothing_possible_is_no_fit():
    with pytest.raises(NoFitError, match="the priors allow no"):
        runs(sampler().FunctionTarget(lambda x: np.full(len(x), np.nan), SIZE))


def test_an_error_in_the_likelihood_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        runs(sampler().FunctionTarget(lambda x: 1 / 0, SIZE))


def test_draws_that_are_all_alike_count_once():
    assert independent_draws(np.ones((1024, 3))) == 1


@pytest.mark.parametrize("copies", [1, 4, 16])
def test_copies_of_a_draw_count_once(copies):
    values = np.random.default_rng(0).normal(size=(1024 // copies, 8)).repeat(copies, axis=0)
    assert independent_draws(values) == pytest.approx(1024 / copies, rel=0.3)
