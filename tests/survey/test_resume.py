"""Nothing is lost, and nothing is replaced unasked."""

import errno
import fcntl
import multiprocessing
import signal
from dataclasses import replace

import pytest
from survey.support import BANDS, Extras, assert_same, contents

import csed
from csed.cli import main
from csed.survey import checkpoints, inputs, job

FITTABLE = 58


@pytest.mark.parametrize(
    ("name", "status", "seconds"),
    # A signal that can be caught saves the work even if no checkpoint was due.
    [("SIGKILL", -signal.SIGKILL, 0), ("SIGTERM", 143, 1000), ("SIGINT", 130, 1000)],
)
def test_the_same_command_goes_on_after_a_signal(start, fit, fitted, out, expected, name, status, seconds):
    process = start(action=f"time.sleep(0.3); os.kill(os.getpid(), signal.{name})", seconds=seconds)
    printed = process.communicate(timeout=120)[1]
    assert process.returncode == status
    assert "Traceback" not in printed
    assert not (out / "results.fits").exists()
    fitted.clear()
    assert "Going on from" in fit("--threads", 2)[1]
    assert 0 < len(fitted) <= FITTABLE - 28
    assert_same(csed.read_results(out).table, expected)


@pytest.mark.parametrize(
    ("limit", "most_left"), [(1000, FITTABLE - 28), (40_000, 0)], ids=["fitting", "merging"]
)
def test_the_same_command_goes_on_after_a_full_disk(start, fit, fitted, out, expected, limit, most_left):
    process = start(action=f"time.sleep(0.3); resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))")
    printed = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "the same command goes on" in printed
    assert "Traceback" not in printed
    assert not (out / "results.fits").exists()
    fitted.clear()
    assert fit()[0] == 0
    assert len(fitted) <= most_left
    assert_same(csed.read_results(out).table, expected)


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_the_same_command_goes_on_after_a_worker_dies(
    fit, fitter, photometry, fitted, out, tmp_path, monkeypatch, options
):
    few = tmp_path / "few.fits"
    photometry[18:26].write(few)
    expected = fitter.replace(refine=True).fit_catalog(few)
    others, fit_galaxy = set(multiprocessing.active_children()), csed.Fitter.fit_galaxy

    def killing(*arguments):
        if len(fitted) == 1:
            (worker,) = set(multiprocessing.active_children()) - others
            worker.kill()
        return fit_galaxy(*arguments)

    fitted.clear()
    with monkeypatch.context() as patch:
        patch.setattr(job, "BATCH_SECONDS", 0)
        patch.setattr("csed.survey.executors.WORTH_PROCESSES", 2)
        patch.setattr(csed.Fitter, "fit_galaxy", killing)
        status, printed = fit("--threads", 2, *options, catalog=few, refine=True)
    assert status == 1
    (message,) = printed.splitlines()[2:]
    assert message.startswith("csed: error: a worker process died")
    assert f"{'without --overwrite, ' * len(options)}the same command goes on" in message
    assert "Going on from" in fit("--threads", 1, catalog=few, refine=True)[1]
    assert_same(csed.read_results(out).table, expected)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:9000] + b"??" + b[9002:]])
def test_a_damaged_checkpoint_is_fitted_again(fit, out, expected, damage):
    fit("--shard", "1/2")
    (path,) = out.glob("csed-run/checkpoints-*/*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert "Going on" not in fit()[1]
    assert_same(csed.read_results(out).table, expected)


def test_arrays_survive_an_interruption(fitter, catalog, tmp_path, out, monkeypatch):
    class Failing(Extras):
        def __call__(self, entry, posterior):
            if entry.ids[0] == "g21":
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().__call__(entry, posterior)

    fitter.fit_catalog(catalog, out=tmp_path / "unbroken", products=[Extras()])
    monkeypatch.setattr(job, "BATCH_BYTES", 1000)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_BYTES", 5000)
    with pytest.raises(OSError, match="No space"):
        fitter.fit_catalog(catalog, out=out, products=[Failing()])
    assert len(list(out.glob("csed-run/checkpoints-*/*.npz"))) > 2
    with pytest.raises(csed.InputError, match=r"level was 50\.0 and is now 16"):
        fitter.fit_catalog(catalog, out=out, products=[Extras(16)])
    fitter.fit_catalog(catalog, out=out, products=[Extras()])
    resumed, unbroken = (csed.read_results(folder).arrays for folder in (out, tmp_path / "unbroken"))
    for name in ("pair", "index"):
        assert [row.tobytes() for row in resumed[name]] == [row.tobytes() for row in unbroken[name]]


def test_finished_results_are_left_alone(fit, fitted, out, photometry, tmp_path):
    fit()
    before = contents(out)
    fitted.clear()
    photometry.write(tmp_path / "same.ecsv")
    for status, printed in (fit(), fit("--shard", "2/3"), fit(catalog=tmp_path / "same.ecsv")):
        assert status == 0
        assert "Nothing to do" in printed
    assert main(["merge", str(out)]) == 0
    assert (fitted, contents(out)) == ([], before)
    fit("--overwrite")
    assert len(fitted) == FITTABLE


@pytest.mark.parametrize("first", [[], ["--shard", "1/2"]], ids=["finished", "unfinished"])
def test_a_change_is_refused_by_name(fit, out, photometry, build, tmp_path, first):
    def refusal(*options, table=photometry):
        table.write(tmp_path / "now.fits", overwrite=True)
        status, printed = fit(*options, catalog=tmp_path / "now.fits")
        assert status == 1
        assert contents(out) == before
        return printed.partition("holds a different run: ")[2].partition(". Choose")[0]

    fit(*first)
    before, edited = contents(out), photometry.copy()
    edited["sdss_i0"][41] *= 1.000001
    assert refusal(table=edited).endswith("has changed, first in row 42 (g41): flux of sdss_i0")
    assert refusal(table=photometry[1:]) == "the catalogue had 60 rows and now has 59"
    assert refusal(table=photometry[photometry.colnames[:-2]]).startswith("the filters were galex_NUV, ")
    assert refusal("--library", build(2)).startswith("library was ")
    assert refusal("--exact") == "exact was False and is now True"
    assert refusal("--cosmology", "68,0.3").endswith("is now flat, H0 = 68, Om = 0.3")
    assert refusal("--error-floor", 0.1) == "error floor was 0.05 and is now 0.1"


def test_a_later_csed_goes_on_and_the_table_names_both(fit, out, fitted, monkeypatch):
    fit("--shard", "1/2")
    monkeypatch.setattr(inputs, "__version__", "99")
    status, printed = fit()
    assert (status, len(fitted)) == (0, FITTABLE)
    assert f"holds results of csed {csed.__version__}, which are kept" in printed
    assert csed.read_results(out).table.meta["CSEDVER"] == f"{csed.__version__}, 99"

    fit("--shard", "1/2", "--overwrite")
    fit()
    assert csed.read_results(out).table.meta["CSEDVER"] == "99"


def test_a_changed_curve_is_refused_but_not_rounding(fitter, photometry, out):
    def run(factor):
        first, *rest = fitter.filters
        filters = [replace(first, wavelength=first.wavelength * factor), *rest]
        return fitter.replace(filters=filters).fit_catalog(photometry[:1], out=out)

    assert_same(run(1), run(1 + 1e-15))
    with pytest.raises(csed.InputError, match=rf"the filters have changed \({BANDS[0]}\)"):
        run(1.001)


def test_overwrite_removes_only_what_csed_wrote(fitter, photometry, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    (out / "4.txt").write_text("mine")
    with pytest.raises(csed.InputError, match=r"4\.txt exists"):
        fitter.fit_catalog(photometry[:5], out=out, products=[Extras(folder=out)])
    fitter.fit_catalog(photometry[:3], out=out, products=[Extras(folder=out)])
    assert (out / "2.txt").exists()
    assert len(fitter.fit_catalog(photometry[:2], out=out, overwrite=True)) == 2
    names = {path.name for path in out.iterdir()}
    assert names == {"notes.txt", "4.txt", "results.fits", "csed-run", ".csed-lock"}
    assert (out / "4.txt").read_text() == "mine"
    assert not csed.read_results(out).arrays


def test_overwrite_leaves_no_histories_of_the_old_run(fit, out):
    fit("--sfh")
    assert main(["sfh", str(out)]) == 0
    fit("--overwrite")
    assert not (out / "sfh.fits").exists()
    (out / "sfh.fits").write_text("mine")
    fit("--overwrite")
    assert (out / "sfh.fits").read_text() == "mine"


def test_another_table_is_not_replaced_unasked(fit, out):
    out.mkdir()
    (out / "results.fits").write_text("mine")
    status, printed = fit()
    assert (status, (out / "results.fits").read_text()) == (1, "mine")
    assert "results.fits exists" in printed
    assert fit("--overwrite")[0] == 0


def test_a_damaged_folder_is_refused_until_overwritten(fit, out):
    fit("--shard", "1/2")
    (out / "csed-run" / "run.json").write_text("{")
    assert "is damaged" in fit()[1]
    assert fit("--overwrite")[0] == 0


WAIT = "print('fitting', flush=True); sys.stdin.readline()"


def test_a_running_shard_keeps_out_all_but_the_other_shards(start, fit, out, expected, capsys):
    process = start("--shard", "1/2", action=WAIT, after=3)
    assert process.stdout.readline() == "fitting\n"
    for options in ([], ["--overwrite"], ["--shard", "1/2"], ["--shard", "2/2", "--exact", "--overwrite"]):
        status, printed = fit(*options)
        assert status == 1
        assert "another csed is working on" in printed
    assert main(["merge", str(out)]) == 1
    assert "another csed is working on" in capsys.readouterr().err
    assert fit("--shard", "2/2", "--overwrite")[0] == 0
    process.communicate("\n", timeout=120)
    assert process.returncode == 0
    assert main(["merge", str(out)]) == 0
    assert_same(csed.read_results(out).table, expected)


def test_without_locks_an_older_run_cannot_spoil_a_newer(start, fit, out, expected, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    process = start("--cosmology", "50,1", action=WAIT)
    assert process.stdout.readline() == "fitting\n"
    monkeypatch.setattr(fcntl, "lockf", unsupported)
    assert "has no file locks" in fit("--shard", "1/2", "--overwrite")[1]
    process.communicate("\n", timeout=120)
    assert process.returncode == 1
    assert fit()[0] == 0
    assert_same(csed.read_results(out).table, expected)
