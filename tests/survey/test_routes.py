"""Threads, shards, executors and MPI give the same numbers."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from survey.support import Extras, assert_same
from threadpoolctl import threadpool_info, threadpool_limits

import csed
from csed.cli import main
from csed.models.projection import DenseSpectra
from csed.survey import job
from csed.survey.executors import among_processes, cores_for_each
from csed.survey.job import Job

needs_mpi = pytest.mark.skipif(not (shutil.which("mpirun") or os.environ.get("CI")), reason="no mpirun")
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


@pytest.mark.parametrize(("threads", "seconds"), [(2, 5), (3, 0), (18, 5)])
def test_threads(fitter, catalog, expected, monkeypatch, threads, seconds):
    monkeypatch.setattr(job, "BATCH_SECONDS", seconds)
    assert_same(fitter.replace(threads=threads).fit_catalog(catalog), expected)


def test_sampled_fits_do_not_depend_on_the_route(fitter, photometry):
    fitter, few = fitter.replace(refine=True), photometry[19:25]
    expected = fitter.fit_catalog(few)
    assert all("refined" in flags for flags in expected["flags"])
    assert_same(fitter.replace(threads=3).fit_catalog(few[::-1]), expected[::-1])
    assert_same(fitter.replace(threads=2).fit_catalog(few[3:4]), expected[3:4])
    with ThreadPoolExecutor(2) as executor:
        assert_same(fitter.fit_catalog(few, executor=executor), expected)


def test_sampled_fits_are_shared_among_processes(fit, fitter, photometry, fitted, out, tmp_path, monkeypatch):
    few = tmp_path / "few.fits"
    photometry[18:26].write(few)
    expected = fitter.replace(refine=True).fit_catalog(few)
    fitted.clear()
    monkeypatch.setattr("csed.survey.executors.WORTH_PROCESSES", 2)
    assert fit("--threads", "2", catalog=few, refine=True)[0] == 0
    assert len(fitted) < len(expected)
    assert_same(csed.read_results(out).table, expected)
    fitted.clear()
    assert_same(fitter.replace(refine=True, threads=2).fit_catalog(few), expected)
    assert len(fitted) < len(expected)


def test_a_script_without_a_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing
import csed, csed.survey.executors
from csed.mocks.table import as_table
print("begun")
csed.survey.executors.WORTH_PROCESSES = 2
class Own(csed.Fitter):
    pass
start = multiprocessing.context.SpawnProcess.start
multiprocessing.context.SpawnProcess.start = lambda self: (print("process"), start(self))
bands = ["SDSS_g", "SDSS_r", "SDSS_i"]
table = as_table(csed.draw_mocks(4, bands, 0.1, 0.1))
shared, alone = (kind(bands, threads=2).fit_catalog(table) for kind in (csed.Fitter, Own))
print(shared.as_array().tobytes() == alone.as_array().tobytes())
""")
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["begun", "process", "True"], done.stderr


@pytest.mark.parametrize(
    ("threads", "galaxies", "shares"),
    [
        (2, 199, [2]),
        (2, 200, [1, 1]),
        (7, 10**4, [1, 2, 2, 2]),
        (64, 10**4, [2] * 32),
        (64, 200, [32, 32]),
    ],
)
def test_threads_are_shared_evenly_among_processes(fitter, threads, galaxies, shares):
    with among_processes(Job(fitter.replace(refine=True, threads=threads)), galaxies) as (job, pool):
        assert [job.fitter.threads, *([pool.threads] * pool.size if pool else [])] == shares


def test_processes_end_with_a_parent_that_is_killed():
    program = """
import os
from csed.survey.executors import process_pool
with process_pool(2) as pool:
    print(pool.executor.submit(os.getpid).result() != os.getpid(), flush=True)
    os.kill(os.getpid(), 9)
"""
    # The worker shares the pipe, so this returns only once it has ended too.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (-9, "True\n")


def test_process_pool_with_products(fitter, catalog, expected, out):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        assert_same(fitter.fit_catalog(catalog, executor=executor, out=out, products=[Extras()]), expected)
    assert csed.read_results(out).arrays["pair"][40, 0] == 40


def test_an_executors_threads_open_the_library_in_turn(fitter, photometry, monkeypatch):
    events, initialise = [], csed.Fitter.__init__

    def slowly(*arguments, **options):
        events.append("in")
        time.sleep(0.1)
        initialise(*arguments, **options)
        events.append("out")

    monkeypatch.setattr(csed.Fitter, "__init__", slowly)
    with ThreadPoolExecutor(2) as executor:
        fitter.fit_catalog(photometry[:4], executor=executor)
    assert len(events) > 2
    assert events == ["in", "out"] * (len(events) // 2)


def test_dask(fitter, catalog, expected, fitted):
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster, Client(cluster) as client:
        fitted.clear()
        assert_same(fitter.fit_catalog(catalog, executor=client.get_executor()), expected)
    assert not fitted


def test_shards_in_any_order_and_merge_names_the_missing(fit, fitted, out, expected, capsys):
    def merge():
        return main(["merge", str(out)]), "".join(capsys.readouterr())

    assert "holds no run" in merge()[1]
    fitted.clear()
    for index in (6, 2):
        assert fit("--shard", f"{index}/7")[0] == 0
    status, printed = merge()
    assert status == 1
    assert "Missing or unfinished: shards 1,3-5,7 of 7" in printed
    with pytest.raises(csed.InputError, match="csed merge"):
        csed.read_results(out)
    for index in (7, 1, 3, 4, 6):
        fit("--shard", f"{index}/7")
    assert "shard 5 of 7" in merge()[1]
    fit("--shard", "5/7")
    assert "Fitted 58 of 60" in merge()[1]
    assert len(fitted) == len(set(fitted)) == 58
    assert_same(csed.read_results(out).table, expected)


def test_the_number_of_shards_may_change(fit, fitted, out, expected):
    fitted.clear()
    for shard in ("1/3", "100/100", "1/2", "2/2"):
        assert fit("--shard", shard)[0] == 0
    assert main(["merge", str(out)]) == 0
    assert len(fitted) == 58
    assert_same(csed.read_results(out).table, expected)


def test_an_array_that_starts_at_once_with_overwrite(fit, start, out, expected):
    fit("--cosmology", "50,1")
    processes = [start("--shard", f"{index}/3", "--overwrite") for index in (1, 2, 3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert main(["merge", str(out)]) == 0
    assert_same(csed.read_results(out).table, expected)


@pytest.fixture
def slurm(tmp_path, catalog, library):
    """Run a script of the manual with Slurm's variables set, on the small library."""
    page = (Path(__file__).parents[2] / "docs" / "surveys.md").read_text()
    shutil.copy(catalog, tmp_path / "catalog.fits")

    def slurm(name, *options, **variables):
        (script,) = (block for block in re.findall(r"```bash\n(.*?)```", page, re.S) if f"={name}\n" in block)
        script = script.rstrip().replace("/10", "/2") + ' "$@"'
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            ["bash", "-c", script, name, "--library", library, "--no-refine", *options],
            env={**os.environ, **LOCAL_MPI, **variables, "PATH": path},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return slurm


def test_the_manuals_script_for_a_node(slurm, out, expected):
    assert slurm("csed-node", SLURM_CPUS_PER_TASK="2").returncode == 0
    assert_same(csed.read_results(out).table, expected)


def test_the_manuals_script_for_an_array(slurm, out, expected):
    for index in "12":
        assert slurm("csed-array", SLURM_CPUS_PER_TASK="1", SLURM_ARRAY_TASK_ID=index).returncode == 0
    assert main(["merge", str(out)]) == 0
    assert_same(csed.read_results(out).table, expected)


@needs_mpi
def test_the_manuals_script_for_mpi_goes_on_from_a_shard(slurm, fit, out, expected):
    fit("--shard", "1/5")
    done = slurm("csed-mpi", SLURM_NTASKS="4")
    assert done.returncode == 0, done.stderr
    assert "on each of 4 ranks" in done.stderr
    assert done.stdout.count("Fitted 58 of 60") == 1
    assert_same(csed.read_results(out).table, expected)


COUNTING = """
import sys, csed, csed.cli
count, fit_galaxy = [], csed.Fitter.fit_galaxy
csed.Fitter.fit_galaxy = lambda *arguments: count.append(1) or fit_galaxy(*arguments)
csed.cli.main()
sys.stdout.write(f"fits={len(count)};")
"""


@needs_mpi
def test_every_rank_fits_and_none_repeats_another(photometry, library, out, fit, tmp_path):
    catalog = tmp_path / "few.fits"
    photometry[6:15].write(catalog)
    words = ["fit", catalog, "--library", library, "--keep-weights", "--out", tmp_path / "ranks", "--mpi"]
    command = ["mpirun", "-n", "3", sys.executable, "-c", COUNTING, *words]
    printed = subprocess.check_output(command, env={**os.environ, **LOCAL_MPI}, text=True, timeout=300)
    counts = [int(count) for count in re.findall(r"fits=(\d+);", printed)]
    assert (len(counts), sum(counts)) == (3, 9)
    assert min(counts) > 0
    assert fit("--keep-weights", "--threads", 2, catalog=catalog, refine=True)[0] == 0
    ranks, threads = (csed.read_results(folder) for folder in (tmp_path / "ranks", out))
    assert ranks.table.meta["REFINE"]
    assert_same(ranks.table, threads.table)
    for name, array in threads.arrays.items():
        assert [row.tobytes() for row in ranks.arrays[name]] == [row.tobytes() for row in array]


@needs_mpi
def test_bad_input_ends_every_rank(slurm):
    done = slurm("csed-mpi", "--unit", "furlong", SLURM_NTASKS="2")
    assert done.returncode == 1
    assert done.stderr.count("csed: error") == 1


def test_mpi_without_mpi4py_says_how_to_get_it(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    status, printed = fit("--mpi")
    assert status == 1
    assert '".[mpi]"' in printed


@pytest.mark.parametrize(
    ("places", "threads"),
    [
        ([("a", range(8))] * 4, 2),
        ([("a", range(2))] * 4, 1),
        ([("a", range(8)), ("b", range(8))], 8),
        ([("a", range(4)), ("a", range(4, 8))], 4),
        ([("a", range(8)), ("a", range(8)), ("a", range(8, 16))], 4),
    ],
)
def test_ranks_divide_the_cores_that_they_share(places, threads):
    assert cores_for_each([(node, frozenset(cores)) for node, cores in places]) == threads


@pytest.mark.parametrize("use_executor", [False, True])
def test_no_thread_starts_more(fitter, photometry, monkeypatch, use_executor):
    seen, fit_galaxy = set(), csed.Fitter.fit_galaxy

    def spy(self, galaxy, threads):
        blas = max(
            (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1
        )
        seen.add((self.threads, threads, blas))
        return fit_galaxy(self, galaxy, threads)

    monkeypatch.setattr(csed.Fitter, "fit_galaxy", spy)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as executor:
        fitter.replace(threads=2).fit_catalog(photometry[:4], executor=executor if use_executor else None)
    assert seen == {(1 if use_executor else 2, 1, 1)}


def test_pixels_at_one_redshift_need_no_more_projection_than_one(fitter, photometry, monkeypatch):
    calls, project = [], DenseSpectra.project
    monkeypatch.setattr(DenseSpectra, "project", lambda *arguments: calls.append(1) or project(*arguments))
    pixels = photometry[[0] * 300]
    fitter.replace(threads=2).fit_catalog(pixels[:1])
    for_one = len(calls)
    fitter.replace(threads=2).fit_catalog(pixels)
    assert len(calls) == 2 * for_one > 0
