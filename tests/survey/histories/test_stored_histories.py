import numpy as np
import pytest
from astropy.table import Table

from csed import InputError, NoFitError, read_results
from csed.mocks.draw import draw_mocks
from csed.mocks.table import as_table
from csed.survey.histories import CURVES

IDS = ["Zoë", "007", "lost", "銀河"]
FAILED = 2


@pytest.fixture
def fit(csed, bands, library, tmp_path):
    table = as_table(draw_mocks(4, bands, [2.0, 0.05, 0.3, 0.5], 0.1, library=library))
    table["id"], table["redshift"][FAILED] = IDS, np.nan
    table.write(tmp_path / "mocks.ecsv")

    def run(*options):
        status, output = csed(
            "fit", tmp_path / "mocks.ecsv", "--out", tmp_path / "run", "--library", library.source, *options
        )
        assert status == 0, output
        return read_results(tmp_path / "run")

    return run


def assert_same(first, second):
    for name in ("lookback", "edges", *CURVES):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), rtol=1e-4, atol=1e-7)


def test_histories_are_stored_and_read_back(fit):
    results = fit("--sfh")
    for row in (0, 1, 3):
        assert_same(results.sfh(row), results.refit(row).sfh())
    assert np.isnan(results.arrays["sfh_p50"][FAILED]).all()
    with pytest.raises(NoFitError, match="no redshift"):
        results.sfh(FAILED)
    with pytest.raises(InputError, match="--keep-weights"):
        results.sfh(0, step=0.1)
    with pytest.raises(InputError, match="--keep-weights"):
        results.sfh(0).mean_sfr(0, 1e8)


@pytest.mark.parametrize("refine", [True, False])
def test_weights_redo_the_histories_without_fitting(fit, refine, monkeypatch):
    results = fit("--keep-weights", *([] if refine else ["--no-refine"]))
    posteriors = {row: results.refit(row) for row in (0, 1, 3)}
    assert any(posterior.refined for posterior in posteriors.values()) == refine
    monkeypatch.delattr("csed.fitter.Fitter.fit_galaxy")
    for row, posterior in posteriors.items():
        for options in ({}, {"step": 0.2, "sampling": "point"}):
            assert_same(results.sfh(row, **options), posterior.sfh(**options))
        assert results.sfh(row).mean_sfr(1e8, 1e9) == pytest.approx(
            posterior.sfh().mean_sfr(1e8, 1e9), rel=1e-4
        )


def test_the_command_writes_a_table(fit, csed, tmp_path):
    results, run = fit("--keep-weights"), tmp_path / "run"
    assert csed("sfh", run, "--step", "0.1", "--percentiles", "2.5", "--window", "0,1e8")[0] == 0
    table = Table.read(run / "sfh.fits", mask_invalid=False)
    assert [id.encode().decode("unicode_escape") for id in table["id"]] == IDS
    assert table["p50"].unit == "solMass / yr"
    assert table.meta["WINDOW1"] == "0 to 1e+08 yr"
    assert np.isnan(table["p50"][FAILED]).all()
    history = results.sfh(0, step=0.1, levels=[2.5])
    assert len(history.lookback) < table["p2_5"].shape[1]
    np.testing.assert_allclose(history.aligned(table["p2_5"][0]), history.percentiles[2.5], rtol=1e-6)
    assert table["window1_p50"][0] == pytest.approx(history.mean_sfr(0, 1e8)[1])

    assert "exists" in csed("sfh", run)[1]
    assert csed("sfh", run, "--overwrite", "--lookback", "1e7,1e9")[0] == 0
    assert Table.read(run / "sfh.fits")["p50"].shape == (4, 2)


def test_a_run_without_histories_says_so(fit, csed, tmp_path):
    fit()
    status, output = csed("sfh", tmp_path / "run")
    assert status == 1
    assert "fit with --sfh" in output


def test_lbr_files_are_refused_before_any_fit(csed, shared, tmp_path):
    bench = shared / "bench"
    inputs = bench / "observations.dat", "--filters", bench / "filters.dat", "--library", bench
    status, output = csed("fit", *inputs, "--sfh", "--out", tmp_path / "run")
    assert status == 1
    assert "not its star formation history" in output
    assert not (tmp_path / "run").exists()
