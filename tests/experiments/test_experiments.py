import numpy as np
import pytest

from csed.posterior.times import Times


def test_a_member_is_found_unless_it_is_left_out(library, monkeypatch):
    from experiments import members

    monkeypatch.setattr(members, "COUNT", 10)
    results = members.fit_members(library)
    assert results["included"]["chi2"].max() < 1e-4 < results["left out"]["chi2"].min()
    assert results["included"]["found"].all()
    assert not results["left out"]["found"].any()


def test_a_history_is_read_in_the_equal_steps_of_the_simulations():
    from experiments.transfer import LOOKBACK, STEP, STEPS

    np.testing.assert_allclose(Times.at(LOOKBACK, 1.35e10).edges[:-1], STEP * np.arange(STEPS))


def test_only_the_named_table_of_a_page_is_replaced(tmp_path):
    from experiments.tables import fill

    page = tmp_path / "page.md"
    page.write_text("<!-- disc -->\n| old |\n|---|\n\ntext\n<!-- discs -->\n| kept |\n")
    fill(page, {"disc": r"| M\* |"})
    assert page.read_text() == "<!-- disc -->\n| M\\* |\n\ntext\n<!-- discs -->\n| kept |\n"
    with pytest.raises(ValueError, match="no place for the table merger"):
        fill(page, {"merger": "| new |"})


def test_the_merger_forms_stars_as_the_papers_does():
    from experiments.scenarios import LIVES

    sfr = {each.time: each.sfr(np.array(each.age)) for each in LIVES if each.kind == "merger"}
    assert [sfr[-1.5], sfr[-1.1]] == pytest.approx([20, 60], rel=0.1)
    assert sfr[0.5] < 0.5 < 100 < sfr[0]


def test_a_simulated_disc_is_dimmer_when_inclined_and_has_the_same_dust():
    pytest.importorskip("bagpipes")
    from experiments.scenarios import DISCS
    from experiments.simulate import PATHS, observe

    views = observe(DISCS[:1])[np.argsort(PATHS)]
    assert np.all(np.diff(views["galex_FUV"]) < 0)
    assert np.all(np.diff(views["true_a_v"]) > 0)
    np.testing.assert_allclose(views["herschel_spire_250"], views["herschel_spire_250"][0], rtol=1e-3)
