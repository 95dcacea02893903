import numpy as np
import pytest


def test_a_member_is_found_unless_it_is_left_out(library, monkeypatch):
    from experiments import members

    monkeypatch.setattr(members, "COUNT", 10)
    results = members.fit_members(library)
    assert results["included"]["chi2"].max() < 1e-4 < results["left out"]["chi2"].min()
    assert results["included"]["found"].all()
    assert not results["left out"]["found"].any()


def test_a_simulated_disc_is_dimmer_edge_on_and_has_the_same_dust():
    pytest.importorskip("bagpipes")
    from experiments.scenarios import DISCS
    from experiments.simulate import observe

    views = observe(DISCS[:1])
    assert np.all(np.diff(views["galex_FUV"]) < 0)
    assert np.all(np.diff(views["true_a_v"]) > 0)
    np.testing.assert_allclose(views["herschel_spire_250"], views["herschel_spire_250"][0], rtol=1e-3)
