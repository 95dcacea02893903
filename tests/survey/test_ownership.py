"""csed removes only what it wrote, and takes nothing damaged for finished."""

import shutil

import pytest
from survey.support import assert_same, contents

import csed
from csed.cli import main


@pytest.fixture
def few(photometry, tmp_path):
    """g4 and g6, and between them g5, which cannot be fitted."""
    photometry[4:7].write(tmp_path / "few.fits")
    return tmp_path / "few.fits"


def names(folder):
    paths = (path.relative_to(folder) for path in contents(folder))
    return {str(path) for path in paths if path.parts[0] not in ("csed-run", ".csed-lock", "results.fits")}


@pytest.mark.parametrize("first", [[], ["--shard", "1/3"]], ids=["finished", "one shard"])
def test_overwrite_leaves_the_users_files(fit, few, out, first):
    fit("--legacy", *first, catalog=few)
    written = min(out.glob("*.fit")).name
    for name in (written, "g5.fit", "g5.sed"):
        (out / name).write_text("the Fortran's")
    assert fit("--overwrite", catalog=few)[0] == 0
    assert names(out) == {written, "g5.fit", "g5.sed"}


def test_going_on_replaces_none_of_the_users_files(fit, few, out):
    fit("--legacy", "--shard", "1/3", catalog=few)
    (other,) = {"g4.fit", "g6.fit"} - names(out)
    (out / other).write_text("the Fortran's")
    status, printed = fit("--legacy", catalog=few)
    assert (status, (out / other).read_text()) == (1, "the Fortran's")
    assert f"{other} is not this run's" in printed


def test_files_written_since_the_last_checkpoint_are_the_runs(fit, few, out):
    fit("--legacy", "--shard", "1/3", catalog=few)
    shutil.rmtree(next(out.glob("csed-run/checkpoints-*")))
    assert fit("--legacy", "--shard", "1/3", catalog=few)[0] == 0
    assert fit("--overwrite", catalog=few)[0] == 0
    assert not names(out)


def test_overwrite_removes_the_runs_figures(fit, few, out, tmp_path):
    fit("--legacy", catalog=few)
    for name in ("mine.fit", "mine.sed"):
        shutil.copy(out / f"g4{name[-4:]}", out / name)
    assert main(["plot", str(out), "g4", "--parameters=mu"]) == 0
    assert main(["plot", str(out / "g6.fit"), str(out / "mine.fit"), "--parameters=mu"]) == 0
    for name in ("g4_sfh.png", "g6_sed.png"):
        (out / "plots" / name).write_text("mine")
    # The record holds wherever the folder goes.
    shutil.copytree(out.rename(tmp_path / "moved"), out, copy_function=shutil.copy)
    fit("--error-floor", 0.3, "--overwrite", catalog=few)
    mine = {"mine.fit", "mine.sed", "mine_sed.png", "mine_pdfs.png"}
    assert names(out) == mine | {"plots/g4_sfh.png", "plots/g6_sed.png"}


def test_one_shard_cannot_destroy_a_merged_run(fit, out, expected):
    for index in (1, 2, 3):
        fit("--shard", f"{index}/3")
    assert main(["merge", str(out)]) == 0
    status, printed = fit("--shard", "2/3", "--overwrite")
    assert (status, main(["merge", str(out)])) == (0, 0)
    assert "is complete" in printed
    assert_same(csed.read_results(out).table, expected)


@pytest.mark.parametrize("command", ["collect", "sfh"])
@pytest.mark.parametrize("target", ["results.fits", "csed-run/mine.fits"])
@pytest.mark.parametrize("finished", [True, False])
def test_no_other_command_replaces_a_runs_files(fit, few, out, capsys, command, target, finished):
    fit("--legacy", "--sfh", *([] if finished else ["--shard", "1/3"]), catalog=few)
    before = contents(out)
    assert main([command, str(out), "--out", str(out / target), "--overwrite"]) == 1
    assert ("belongs to the run" in capsys.readouterr().err) == (finished or command == "collect")
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        *(("results.fits", kept) for kept in (0, 100, 2880, 5000, -3000, -1)),
        *(("csed-run/arrays/sfh_p50.npy", kept) for kept in (0, -4)),
    ],
)
def test_a_file_that_was_cut_short_is_not_finished(fit, few, out, capsys, name, kept):
    fit("--sfh", catalog=few)
    whole = (out / name).read_bytes()
    (out / name).write_bytes(whole[:kept])
    status, printed = fit("--sfh", catalog=few)
    assert [status, main(["merge", str(out)]), main(["sfh", str(out)])] == [1, 1, 1]
    assert (printed + capsys.readouterr().err).count(f"{name} is damaged") == 3
    assert fit("--sfh", "--overwrite", catalog=few)[0] == 0
    assert (out / name).read_bytes() == whole


def test_the_table_of_other_settings_is_not_finished(fit, few, out):
    fit("--error-floor", 1 / 3, catalog=few)
    assert "Nothing to do" in fit("--error-floor", 1 / 3, catalog=few)[1]
    other = (out / "results.fits").read_bytes()
    fit("--shard", "1/2", "--overwrite", catalog=few)
    (out / "results.fits").write_bytes(other)
    status, printed = fit(catalog=few)
    assert status == 1
    assert "ERRFLOOR differs" in printed


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't start new thread")])
def test_running_out_of_memory_is_one_line(fit, few, monkeypatch, error):
    def exhausted(*_):
        raise error

    monkeypatch.setattr(csed.Fitter, "fit_galaxy", exhausted)
    status, printed = fit(catalog=few)
    assert status == 1
    (line,) = printed.splitlines()[2:]
    assert line.startswith("csed: error: out of memory")


@pytest.mark.parametrize(
    "name",
    ["error_floor", "refine", "cosmology", "exact", "library", "filters", "conventions", "threads", "seed"],
)
def test_a_fitters_settings_cannot_be_assigned(fitter, name):
    with pytest.raises(AttributeError, match=rf"replace\({name}="):
        setattr(fitter, name, None)
