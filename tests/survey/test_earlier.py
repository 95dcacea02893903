"""Folders that csed 0.2.0 wrote, by ``samples/make_runs.py``, still open and can be finished."""

import json
import tarfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from survey.support import contents

import csed
from csed.cli import main
from csed.io.results.table import FORMAT

ARCHIVES = list(Path(__file__).parent.glob("samples/*-0.2.0.tar.xz"))
FITTED = [0, 1, 2, 3, 5]
pytestmark = pytest.mark.filterwarnings("always::csed.errors.CsedWarning")


@pytest.fixture(autouse=True)
def _in_the_samples(tmp_path, monkeypatch):
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def fit(folder, *words):
    """The command that began the run, with these words in place of the catalogue."""
    options = json.loads(Path("options.json").read_text())[folder.partition("-")[0]]
    return main(["fit", *words, *options, "--threads", "1", "--out", folder])


def assert_agree(table, expected):
    """The kernel's rounding differs between processors."""
    assert table.colnames == expected.colnames
    assert table.meta["CSEDFMT"] == 1
    for name in expected.colnames:
        new, old = np.asarray(table[name]), np.asarray(expected[name])
        assert table[name].description == expected[name].description
        if name in ("id", "status", "n_bands", "n_detected"):
            np.testing.assert_array_equal(new, old, name)
        elif name in ("log_mstar_p50", "log_ldust_p50"):
            np.testing.assert_allclose(new, old, atol=0.011, err_msg=name)
        elif name.endswith(("chi2", "_best")):
            np.testing.assert_allclose(new, old, rtol=2e-3, atol=2e-3, err_msg=name)


def assert_sampled_anew(folder):
    """Every row is the sampler's, and agrees with what refinement made of it."""
    results, refined = csed.read_results(folder), csed.read_results("refined")
    assert results.table.meta["LIBHASH"] == refined.table.meta["LIBHASH"]
    assert (results.table.meta["CSEDFMT"], results.table.meta["CSEDVER"]) == (FORMAT, csed.__version__)
    assert list(results.table["status"]) == list(refined.table["status"])
    for row in FITTED:
        posterior = refined.refit(row)
        assert results.table["log_evidence"][row] == posterior.log_evidence
        np.testing.assert_array_equal(results.sfh(row).best, posterior.sfh().best)
    for name in ("log_mstar_p50", "log_ldust_p50"):
        np.testing.assert_allclose(results.table[name], refined.table[name], atol=0.1, err_msg=name)
    assert not list(Path(folder).glob("csed-run/checkpoints*"))


@pytest.mark.parametrize("kind", ["refined", "plain"])
def test_a_finished_run_gives_what_it_gave(kind):
    results, stored = csed.read_results(kind), Table.read(f"{kind}/results.fits", mask_invalid=False)
    for name in stored.colnames:
        np.testing.assert_array_equal(results.table[name].tolist(), stored[name].tolist(), name)
    assert results.fitter.library.source == "classic@1"
    for row in FITTED:
        with warnings.catch_warnings(action="error"):
            posterior = results.refit(row)
        assert posterior.refined == (kind == "refined")
        if kind == "plain":
            assert posterior.chi2 == pytest.approx(stored["chi2"][row], rel=2e-3, abs=2e-3)
        assert posterior.percentiles("log_mstar")[2] == pytest.approx(stored["log_mstar_p50"][row], abs=0.1)
    assert main(["plot", kind, "α-1", "--parameters", "mu"]) == 0
    assert len(list(Path(kind).glob("plots/α-1_*.png"))) == 3

    before = contents(Path(kind))
    assert (fit(kind, "catalog.csv"), main(["merge", kind])) == (0, 0)
    assert contents(Path(kind)) == before


@pytest.mark.parametrize(
    ("words", "made"),
    [
        (["plain"], "plain/sfh.fits"),
        (["refined"], "refined/sfh.fits"),
        (["refined", "--step", "0.5", "--window", "0,1e8", "--library", "classic"], "redone.fits"),
        (["drawn", "--step", "0.5", "--window", "0,1e8"], "drawn.fits"),
    ],
)
def test_histories_are_the_same(words, made):
    assert main(["sfh", *words, "--out", "now.fits"]) == 0
    now, then = (Table.read(path, mask_invalid=False) for path in ("now.fits", made))
    assert now.colnames == then.colnames
    for name in then.colnames[1:]:
        np.testing.assert_allclose(now[name], then[name], rtol=1e-4, atol=1e-9, err_msg=name)


def test_the_sampler_agrees_with_models_that_refinement_drew():
    results = csed.read_results("drawn")
    assert len(results.arrays["weights_variates"][0]) > 0
    with warnings.catch_warnings(action="error"):
        median = results.refit(0).percentiles("log_mstar", 50)
    assert results.table["log_mstar_p16"][0] < median < results.table["log_mstar_p84"][0]


def test_a_sorted_table_keeps_its_histories():
    before = csed.read_results("refined").sfh(0).p50
    Table.read("refined/results.fits")[::-1].write("refined/results.fits", overwrite=True)
    np.testing.assert_array_equal(csed.read_results("refined").sfh(5).p50, before)


@pytest.mark.parametrize("by", ["merge", "fit"])
@pytest.mark.parametrize("kind", ["refined", "plain"])
def test_shards_merge_into_the_same_table(kind, by):
    folder = f"{kind}-shards"
    assert (main(["merge", folder]) if by == "merge" else fit(folder, "catalog.csv")) == 0
    merged, whole = csed.read_results(f"{kind}-shards"), csed.read_results(kind)
    assert (merged.table.colnames, merged.table.meta) == (whole.table.colnames, whole.table.meta)
    for name in whole.table.colnames:
        np.testing.assert_array_equal(np.asarray(merged.table[name]), np.asarray(whole.table[name]), name)
    for name, array in whole.arrays.items():
        assert [merged.arrays[name][row].tobytes() for row in FITTED] == [
            array[row].tobytes() for row in FITTED
        ]


@pytest.mark.parametrize("kind", ["plain", "legacy"])
def test_the_same_command_finishes_a_run_with_its_library_and_meanings(kind):
    assert fit(f"{kind}-killed", "catalog.csv") == 0
    finished, whole = csed.read_results(f"{kind}-killed"), csed.read_results(kind)
    assert_agree(finished.table, whole.table)
    assert finished.table.meta["LIBHASH"] == whole.table.meta["LIBHASH"]
    for path in Path(kind).glob("*.fit"):
        now, then = csed.read_fit(Path(f"{kind}-killed", path.name)), csed.read_fit(path)
        assert now.version == then.version == "classic"
        np.testing.assert_array_equal(now.flux, then.flux)


def test_missing_shards_and_python_finish_it_too():
    assert [fit("plain-killed", "catalog.csv", "--shard", shard) for shard in ("2/3", "3/3")] == [0, 0]
    assert main(["merge", "plain-killed"]) == 0
    assert_agree(csed.read_results("plain-killed").table, csed.read_results("plain").table)

    fitter = csed.Fitter(csed.load_catalog("catalog.csv").filters).replace(threads=1)
    with pytest.raises(csed.InputError, match="library was"):
        fitter.replace(library="general").fit_catalog("catalog.csv", out="refined-killed", keep_weights=True)
    fitter.fit_catalog("catalog.csv", out="refined-killed", keep_weights=True)
    assert_sampled_anew("refined-killed")


def test_an_unfinished_refined_run_is_sampled_from_the_start(capsys):
    assert main(["merge", "refined-killed"]) == 1
    assert fit("refined-killed", "catalog.csv") == 0
    assert "2 saved rows are fitted again" in capsys.readouterr().err
    assert_sampled_anew("refined-killed")
    assert fit("refined-killed", "catalog.csv") == 0
    assert "Nothing to do" in capsys.readouterr().out


def test_its_old_checkpoints_stay_but_are_never_merged_with_the_new(capsys):
    before = contents(Path("refined-killed"))
    # Shard 1 is the one that 0.2.0 saved.
    assert [fit("refined-killed", "catalog.csv", "--shard", shard) for shard in ("2/3", "3/3")] == [0, 0]
    assert main(["merge", "refined-killed"]) == 1
    assert "unfinished: shard 1 of 3" in capsys.readouterr().err
    assert before.items() <= contents(Path("refined-killed")).items()
    assert fit("refined-killed", "catalog.csv", "--shard", "1/3") == 0
    assert main(["merge", "refined-killed"]) == 0
    assert_sampled_anew("refined-killed")


def edit(old, new):
    Path("catalog.csv").write_text(Path("catalog.csv").read_text().replace(old, new))


def test_a_unit_that_the_run_did_not_see(capsys):
    edit("wise_w3,wise_w3_err", "wise_w3 [mJy],wise_w3_err [mJy]")
    assert fit("plain-killed", "catalog.csv") == 0
    assert "keeps the fluxes that were stored" in capsys.readouterr().err
    assert_agree(csed.read_results("plain-killed").table, csed.read_results("plain").table)


def test_a_catalogue_that_is_now_refused_or_gone(capsys):
    edit("\nzero,", "\nzero,1,")
    assert fit("plain-killed", "catalog.csv") == 0
    assert "cannot compare it" in capsys.readouterr().err
    assert (fit("legacy-killed", "gone.csv"), fit("legacy-killed")) == (1, 0)
    for kind in ("plain", "legacy"):
        assert_agree(csed.read_results(f"{kind}-killed").table, csed.read_results(kind).table)


@pytest.mark.parametrize(
    "options",
    [["--unit", "mJy"], ["--error-floor", "0.1"], ["--library", "classic@2"], ["--cosmology", "68,0.3"], []],
)
def test_another_command_or_catalogue_is_still_refused(capsys, options):
    if not options:
        edit("5.1e-4", "5.2e-4")
    before = contents(Path("plain-killed"))
    assert fit("plain-killed", "catalog.csv", *options) == 1
    assert "holds a different run" in capsys.readouterr().err
    assert contents(Path("plain-killed")) == before


@pytest.mark.parametrize(
    ("folder", "mine"),
    [
        ("plain", "plots/paper.pdf"),
        ("legacy", "zero.fit"),
        ("legacy", "nowhere.fit"),
        ("legacy-killed", "both.fit"),
    ],
)
def test_overwrite_removes_nothing_that_may_be_the_users(folder, mine):
    def loose():
        ours = (".csed-lock", "results.fits")
        found = contents(Path(folder)).items()
        return {path: data for path, data in found if "csed-run" not in path.parts and path.name not in ours}

    Path(folder, mine).write_text("mine")
    before = loose()
    assert main(["fit", "catalog.csv", "--no-refine", "--out", folder, "--overwrite"]) == 0
    after = loose()
    assert sorted(after.values()) == sorted(before.values())
    assert [path for path in after if not path.parent.name.startswith("earlier-run-")] == [Path(folder, mine)]
