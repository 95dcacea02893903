"""Stacking a run's histories."""

import numpy as np
import pytest
from astropy.table import Table
from survey.support import BANDS

import csed
from csed.cli import main
from csed.survey.folder import Folder


@pytest.fixture(scope="module", params=["sampled", "summed"])
def results(request, fitter, photometry, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("stack"), photometry[2:8].copy()
    table["field"] = ["$é", "b", "$é", "b", "b", "b"]
    fitter = csed.Fitter(BANDS, threads=1) if request.param == "sampled" else fitter
    fitter.fit_catalog(table, out=folder, keep_weights=True, keep_columns="field")
    return csed.read_results(folder)


def test_a_stack_holds_the_mean_mass_and_the_mean_rate(results):
    stack = csed.stack_histories(results, [0, 1, 3])
    draws = [results.refit(row).draws.values for row in (0, 1)]
    formed = np.cumsum(stack["sfr"] * (stack["stop"] - stack["start"]))
    assert set(stack["n"]) == {2}
    assert formed[-1] == pytest.approx(np.mean([10 ** each["log_mformed"] for each in draws]), rel=0.02)
    recent = formed[np.isclose(stack["stop"], 1e8)][0] / 1e8
    assert recent == pytest.approx(np.mean([10 ** each["log_sfr"] for each in draws]), rel=0.03)


def test_a_normalised_stack_and_its_prior_form_about_one_stellar_mass(results):
    stack = csed.stack_histories(results, results.table["redshift"] > 0, normalise=True)
    for name in ("sfr", "prior_sfr"):
        assert 1.2 < np.sum(stack[name] * (stack["stop"] - stack["start"])) < 2.2
        assert stack[name].unit == "1/yr"


def test_groups_are_the_stacks_of_their_rows(results):
    stack = csed.stack_histories(results, range(6), by="field")
    assert dict(stack.iterrows("group", "n")) == {"field = $é": 2, "field = b": 3}
    redshift = results.table["redshift"]
    edge = np.sort(redshift)[2]
    binned = csed.stack_histories(results, range(6), by="redshift", bins=[-1, 0, edge, 1])
    assert list(dict(binned.iterrows("group", "n")).values()) == [2, 3]
    alone = csed.stack_histories(results, redshift < edge)
    np.testing.assert_array_equal(binned["sfr"][: len(alone)], alone["sfr"])


def test_a_run_without_weights_is_fitted_again(results, photometry, out):
    results.fitter.fit_catalog(photometry[2:4], out=out)
    again, stored = (csed.stack_histories(each, [0, 1]) for each in (csed.read_results(out), results))
    np.testing.assert_allclose(again["sfr"], stored["sfr"], rtol=1e-6)


def test_the_command_writes_a_table_and_a_figure_that_go_with_the_run(results, capsys):
    words = ["stack", str(results.path), "g2", "g3", "g4", "--by", "field"]
    assert main(words) == 0
    assert "Stacked 3 of 5" in capsys.readouterr().out
    table = Table.read(results.path / "stack.ecsv", encoding="utf-8")
    np.testing.assert_array_equal(table["sfr"], csed.stack_histories(results, [0, 1, 2], by="field")["sfr"])
    assert Folder(results.path).ledger.owned() == {"stack.ecsv", "stack.png"}
    assert main(words) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "log_mstar"}, "did you mean log_mstar_p50"),
        ({"by": "field", "bins": [0, 1]}, "column of numbers"),
        ({"by": "redshift", "bins": [1, 0]}, "ascending"),
        ({"by": "redshift", "bins": [5, 6]}, "no fitted galaxy to stack in these bins"),
        ({"bins": [0, 1]}, "need a column"),
        ({"rows": [9]}, "below 6"),
        ({"rows": [3]}, "no fitted galaxy"),
        ({"step": 0}, "the step is"),
    ],
)
def test_bad_choices_are_refused(results, options, message):
    with pytest.raises(csed.InputError, match=message):
        csed.stack_histories(results, **options)
