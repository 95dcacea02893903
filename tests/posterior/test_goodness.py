from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2

from csed import Fitter
from csed.mocks.draw import draw_mocks
from csed.posterior.goodness import chi2_limit, chi2_terms


@pytest.mark.parametrize("bands", [1, 5, 8, 25, 1000])
def test_noise_gives_the_99th_percentile_of_chi_squared(bands):
    expected = chi2.ppf(0.99, max(0.8 * bands - 3, 1))
    assert chi2_limit(np.append(np.zeros(bands), np.nan)) == pytest.approx(expected, rel=0.01)


def test_a_coarser_library_is_allowed_more(fitter, mocks):
    flux = mocks.true_flux[0] * np.where(np.arange(9) == 3, 2, 1)
    poor = fitter.fit(flux, 0.05 * flux, 0.1)
    noise, mismatch = chi2_terms(poor.galaxy.flux / poor.galaxy.error)
    assert not poor.good_fit
    enough = np.sqrt(poor.chi2**2 - noise**2) / mismatch
    for share in (0.99, 1.01):
        coarse = fitter.replace(conventions=replace(fitter.conventions, coarseness=share * enough))
        assert coarse.fit(flux, 0.05 * flux, 0.1).good_fit == (share > 1)


def test_few_mocks_are_flagged_and_most_with_a_wrong_band(bands):
    fitter = Fitter(bands, "classic", refine=False)
    catalog = draw_mocks(400, bands, 0.1, 0.1, library="classic").catalog
    flagged = [not fitter.fit_galaxy(catalog.galaxy(row)).good_fit for row in range(400)]
    assert 0 < np.mean(flagged) < 0.03
    wrong = np.where(np.arange(len(bands)) == 3, 2, 1)
    assert (
        sum(fitter.fit(catalog.flux[row] * wrong, catalog.error[row], 0.1).good_fit for row in range(20)) < 2
    )
