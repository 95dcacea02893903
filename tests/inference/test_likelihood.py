"""The compiled likelihood against SciPy's distributions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from csed.inference.likelihood import LN10, Likelihood
from csed.io.loaders import load_library
from csed.models.mass_function import LOG_MASSES

FLUX = np.array([2.0, 9.0, np.nan, 30.0, -0.5, 12.0]) * 1e10
ERROR = np.array([0.4, 0.45, np.nan, 3.0, 1.0, 4.0]) * 1e10
IS_LIMIT, FLOOR = np.arange(6) == 5, 0.05
SHAPE, MODEL_ERROR = np.array([1.0, 4.0, 7.0, 16.0, 0.3, 5.0]), np.array([0.2, 0.1, 0.1, 0.02, 0.3, 0.3])


def obvious(mass, freedom):
    flux, distribution = np.outer(mass, SHAPE), stats.t(freedom) if freedom else stats.norm
    error = np.sqrt(ERROR**2 + flux**2 * np.maximum(MODEL_ERROR**2 - FLOOR**2, 0))
    residual = (FLUX - flux) / error
    terms = np.where(IS_LIMIT, distribution.logcdf(residual), distribution.logpdf(residual) - np.log(error))
    return np.nansum(terms, axis=1)


@pytest.fixture(params=[0, 5])
def evaluated(request):
    """Across the mass's variate, for one model: the target, the data's part and ln M."""
    model = replace(load_library("general").model, mass_ties=False)
    likelihood = Likelihood(FLUX, ERROR, IS_LIMIT, np.full(6, FLOOR), request.param)
    offsets = np.linspace(-12, 12, 481)
    flux, zero = np.tile(SHAPE, (len(offsets), 1)), 0 * offsets
    compiled = likelihood.compiled(model, np.ones(6))
    return (
        model,
        request.param,
        offsets,
        compiled(offsets[:, None], flux, (flux * MODEL_ERROR) ** 2, zero, zero, zero),
    )


def test_it_is_the_normalised_density_with_the_cumulative_form_for_a_limit(evaluated):
    _, freedom, _, (_, data, log_mass) = evaluated
    np.testing.assert_allclose(data, obvious(np.exp(log_mass, dtype=float), freedom), rtol=1e-4)


def test_the_mass_variate_gives_the_integral_over_the_mass_function(evaluated):
    model, freedom, offsets, (target, _, _) = evaluated
    found = np.trapezoid(np.exp(target, dtype=float) * stats.norm.pdf(offsets), offsets)
    log_mass = np.linspace(8, 12, 4001)
    prior = np.interp(log_mass, LOG_MASSES, model.mass_function.density)
    expected = np.trapezoid(np.exp(obvious(np.exp(LN10 * log_mass), freedom)) * prior, log_mass)
    assert np.log(found / expected) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("freedom", [0, 5])
def test_deviances_are_those_of_the_same_distribution(freedom):
    likelihood, mass = Likelihood(FLUX, ERROR, IS_LIMIT, np.full(6, FLOOR), freedom), 3e10
    residuals, distribution = likelihood.residuals(mass * SHAPE), stats.t(freedom) if freedom else stats.norm
    density = distribution.logpdf(residuals) - distribution.logpdf(0)
    expected = -2 * np.nan_to_num(np.where(IS_LIMIT, distribution.logcdf(residuals), density))
    np.testing.assert_allclose(likelihood.deviances(residuals, freedom), expected, atol=1e-3)
