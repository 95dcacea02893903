"""Where batches run: on this process's threads, in further processes, in any executor, or on MPI ranks."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from threadpoolctl import threadpool_limits

from csed.arrays import Ints
from csed.errors import InputError
from csed.photometry.catalog import Catalog
from csed.survey.batches import Slot
from csed.survey.job import Job, Part, Worker
from csed.threads import thread_count, usable_cores

FEW_PROCESSES = 4  # the most when redshifts are fitted, for which each holds large tables
THREADS_IN_PROCESS = 2  # beyond those few. A third of a fit is Python, so more would mostly wait
WORTH_PROCESSES = 200  # galaxies; with fewer, starting a second one takes as long as it saves

_kept = threading.local()
_opening = threading.Lock()  # the first thread opens a shipped library, and the others share it


@dataclass(frozen=True)
class Pool:
    """Workers other than the fitter's own threads.

    Attributes
    ----------
    executor
        Runs their batches.
    size
        How many batches it is given at a time.
    threads
        For each batch.
    with_local
        Whether the fitter's own threads work too.
    """

    executor: Executor
    size: int
    threads: int = 1
    with_local: bool = False


@contextmanager
def open_slots(job: Job, pool: Pool | None) -> Iterator[list[Slot]]:
    """The slots in which a job's batches can be started."""
    # The main thread only hands out and saves, so that it answers a signal or a free rank at once.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as local, closing(Worker(job)) as worker:
        slots: list[Slot] = []
        if pool is None or pool.with_local:
            slots += [lambda rows, batch: local.submit(worker.fit, rows, batch)]
        if pool is not None:
            pickled = pickle.dumps(replace(job, fitter=job.fitter.replace(threads=pool.threads)))
            slots += [
                lambda rows, batch: pool.executor.submit(_fit_elsewhere, pickled, rows, batch)
            ] * pool.size
        yield slots


def _fit_elsewhere(pickled_job: bytes, rows: Ints, batch: Catalog) -> Part:
    # A worker keeps its fitter between batches, and with it the library's fluxes at the last redshift.
    if getattr(_kept, "pickled_job", None) != pickled_job:
        with _opening:
            _kept.worker, _kept.pickled_job = Worker(pickle.loads(pickled_job)), pickled_job
    with threadpool_limits(1, "blas"):
        return _kept.worker.fit(rows, batch)


@contextmanager
def among_processes(job: Job, galaxies: int) -> Iterator[tuple[Job, Pool | None]]:
    """Where it pays, divide a job's threads among processes: the job with those that stay, and the others.

    A sampled fit ends in many small NumPy calls, between which the threads of one process take turns.
    """
    fitter, threads = job.fitter, job.fitter.threads
    if not (fitter.refine and threads > 1 and galaxies >= WORTH_PROCESSES and _can_be_sent(job)):
        yield job, None
        return
    processes = FEW_PROCESSES if fitter.redshift else max(FEW_PROCESSES, threads / THREADS_IN_PROCESS)
    each = math.ceil(threads / min(processes, 2 * galaxies // WORTH_PROCESSES))
    with process_pool(threads, each) as pool:
        yield replace(job, fitter=fitter.replace(threads=threads - pool.size * each)), pool


def _can_be_sent(job: Job) -> bool:
    """Whether this process may start others, and they can rebuild the job without the user's script."""
    try:
        pickled = pickle.dumps(job)
    except AttributeError, TypeError, pickle.PicklingError:
        return False
    is_python = sys.executable and not getattr(sys, "frozen", False)
    return bool(is_python) and b"__main__" not in pickled and not multiprocessing.current_process().daemon


class _Process(SpawnProcess):
    """Starts without the main module. It would import that again, and so rerun a script that has no guard."""

    def start(self) -> None:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


@contextmanager
def process_pool(threads: int, each: int = 1) -> Iterator[Pool]:
    """Processes with `each` of the `threads`. Up to as many are left for this one."""
    others = (threads - 1) // each
    with ProcessPoolExecutor(others, _Context(), _follow_parent) as executor:
        yield Pool(executor, others, each, with_local=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, which saves the work, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def mpi_pool(threads: int | None) -> Iterator[Pool | None]:
    """On rank 0, all the ranks as a pool. The others serve it until it is done, and then get None."""
    try:
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f'--mpi needs an MPI library and mpi4py: pip install ".[mpi]" in a clone of csed ({error})'
        ) from None

    world = MPI.COMM_WORLD
    places = world.allgather((MPI.Get_processor_name(), usable_cores()))
    threads = min(thread_count(), cores_for_each(places)) if threads is None else thread_count(threads)
    if world.rank:
        # Rank 0 stops the others. Once one of them dies, mpirun kills it before it has saved its work.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    executor: Any
    with MPICommExecutor(world) as executor:
        yield None if executor is None else Pool(executor, world.size - 1, threads, with_local=True)


def cores_for_each(places: list[tuple[str, frozenset[int]]]) -> int:
    """How many threads all ranks can have without sharing a core, given each one's node and usable cores."""
    rivals = Counter((node, core) for node, cores in places for core in cores)
    return max(1, min(len(cores) // max(rivals[node, core] for core in cores) for node, cores in places))
