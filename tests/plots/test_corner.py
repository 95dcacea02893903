"""Corner plots."""

import numpy as np
import pytest
from matplotlib.patches import StepPatch

from csed import Fitter, InputError, plot_corner


def prior_share(axes, draws):
    """How much of the prior lies on these axes, or None if none is drawn."""
    bars = [each for each in axes.patches if isinstance(each, StepPatch)]
    return bars[0].get_data().values.sum() / draws if bars else None


def test_the_prior_lies_under_each_parameter_but_the_mass(diffuse):
    figure = plot_corner(diffuse, ["log_mstar", "tau_v"], {"tau_v": 1.0})
    mass, _, _, depth = figure.axes
    assert float(mass.get_title().split()[0]) == round(np.median(diffuse.draws.values["log_mstar"]), 2)
    assert prior_share(mass, len(diffuse.draws)) is None
    assert 0.7 < prior_share(depth, len(diffuse.draws)) <= 1.001
    assert [1, 1] in [list(line.get_xdata()) for line in depth.lines]


def test_draws_without_a_nucleus_are_left_out_and_counted():
    posterior = Fitter(["SDSS_g", "SDSS_r"]).fit([3e-4, 6e-4], [3e-5, 6e-5], 0.1)
    figure = plot_corner(posterior, ["log_lagn"])
    assert figure.legends[0].get_texts()[0].get_text() == f"posterior ({posterior.p_agn:.0%} of draws)"


def test_an_unknown_parameter_is_refused(posterior):
    with pytest.raises(InputError, match="no parameter 'mass'"):
        plot_corner(posterior, ["mass"])


def test_the_command_draws_one_on_request(csed, fitter, mocks, tmp_path):
    fitter.fit_catalog(mocks.catalog.take([0]), out=tmp_path)
    assert csed("plot", tmp_path, "--corner", "--parameters", "log_mstar,mu")[0] == 0
    assert len(list(tmp_path.glob("plots/*_corner.png"))) == 1
