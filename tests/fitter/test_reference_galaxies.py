"""Full-size libraries, against the Fortran's own fits."""

import numpy as np
import pytest

import csed

NAMES = [f"{kind}0{k}" for kind in ("surv", "paper", "hatl", "nofir", "opt", "faint") for k in (0, 1)]


@pytest.fixture(scope="module")
def fitters(shared):
    default = csed.Fitter(shared / "bench" / "filters.dat", shared / "bench")
    catalog = csed.load_catalog(shared / "bench" / "observations.dat", default.filters, default.conventions)
    return default, default.replace(exact=True), catalog


def cumulative(posterior, name, at):
    values, probability = posterior.pdf(name)
    return np.r_[0, probability.cumsum()][values.searchsorted(at + 1e-9)]


@pytest.mark.parametrize("name", NAMES)
def test_the_fortrans_best_pair_and_percentiles(shared, fitters, name):
    *both, catalog = fitters
    default, exact = (fitter.fit_galaxy(catalog.galaxy(catalog.ids.tolist().index(name))) for fitter in both)
    theirs = csed.read_fit(shared / "bench" / "expected" / f"{name}.fit")
    assert (default.i_sfh, default.i_ir) == (exact.i_sfh, exact.i_ir) == (theirs.i_sfh, theirs.i_ir)
    assert exact.dropped <= 1e-6
    assert len(theirs.best) == 16
    for parameter in theirs.best:
        expected = theirs.percentiles(parameter)
        # The file has four significant digits, or three decimals.
        printed = np.where(np.abs(expected) >= 10, 0.005, 0.0005)
        close = (
            np.abs(exact.percentiles(parameter) - expected) <= exact.sums.histograms[parameter].step + printed
        )
        # The Fortran's dust masses stop at the end of its grid.
        assert np.all(close | ((parameter == "log_mdust") & (expected == 8.997)))
    for parameter in exact.sums.histograms:
        at = exact.pdf(parameter)[0]
        assert np.abs(cumulative(default, parameter, at) - cumulative(exact, parameter, at)).max() < 0.003
