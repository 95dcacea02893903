"""Fitting a catalogue from start to finish, in memory or into a folder."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
lazy from astropy.table import Table

from csed.arrays import Ints
from csed.errors import CsedWarning, InputError
from csed.io.catalog_loader import load_catalog
from csed.io.results.table import as_table, read_table
from csed.photometry.catalog import Catalog
from csed.survey import earlier
from csed.survey.added import Bands, with_columns
from csed.survey.batches import WHOLE, Shard, fit_batches
from csed.survey.executors import Pool, among_processes, open_slots
from csed.survey.folder import Folder
from csed.survey.histories import StoredHistories
from csed.survey.inputs import Inputs, metadata
from csed.survey.job import Job, Part
from csed.survey.merge import merge
from csed.survey.products import Product
from csed.survey.report import Summary, say, with_progress
from csed.survey.samples import StoredSamples
lazy from csed.fitter import Fitter
lazy from csed.posterior.scanned import ONLY_REDSHIFTS

BATCH_FOR_THREAD = 128


def fit_catalog(
    fitter: Fitter,
    catalog: Any,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    sfh: bool = False,
    keep_weights: bool = False,
    samples: int | None = None,
    rest_frame: Bands | None = None,
    predict: Bands | None = None,
    products: Sequence[Product] = (),
    progress: bool = False,
    **reading: Any,
) -> Table:
    """Fit every galaxy of a catalogue.

    Parameters
    ----------
    fitter
        Its filters are the bands that are read.
    catalog
        A path or a table.
    executor
        Any `concurrent.futures.Executor`, to use in place of the fitter's threads. A task takes one thread.
    workers
        How many tasks the executor runs at once. Give it for Dask, whose executor does not say.
    out, overwrite
        Save the work as it goes and the results in this folder, just as ``csed fit`` does.
    sfh, keep_weights
        Store star formation histories in `out`, and also the weights from which they can be redone.
    samples
        Store this many joint draws of each galaxy there.
    rest_frame
        Add absolute magnitudes in these bands, if any, with ``u_v``, ``v_j``, ``m_uv`` and ``beta``.
    predict
        Add the fluxes to expect in these bands.
    products
        Other extras.
    progress
        Whether to show it.
    **reading
        How to read the catalogue: see `csed.io.catalog_loader.load_catalog`.

    Returns
    -------
    astropy.table.Table
        One row for each of the catalogue's, in order.
    """
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be at least 1, not {workers}")
    reading.setdefault("error_floor", fitter.error_floor)
    if "redshift" in reading:
        raise InputError("the fitter says which redshifts are fitted: use fitter.replace(redshift=...)")
    reading["redshift"] = fitter.redshift
    folder = None if out is None else Folder(out)
    if folder and (stored := folder.begun(overwrite)):
        fitter = earlier.own_fitter(folder, stored, fitter)
    # A user's own products may rely on this process, such as to collect what they see.
    spawn = executor is None and not products
    products = [*products, *stored_products(fitter, sfh, keep_weights, samples)]
    if folder is None and any(product.fields for product in products):
        raise InputError("what is not in the table needs a folder to be stored in: give out=")
    read = partial(load_catalog, catalog, fitter.filters, fitter.conventions, **reading)
    if folder and stored and folder.is_of_0_2:
        catalog = earlier.own_catalog(stored, catalog, read, reading["error_floor"], reading.get("unit"))
        if [band.name for band in catalog.filters] != [band.name for band in fitter.filters]:
            fitter = fitter.replace(filters=catalog.filters)
    else:
        catalog = read()
    job, pool = (
        with_columns(Job(fitter, tuple(products)), catalog, rest_frame, predict, folder is not None),
        None,
    )
    if executor is not None:
        # The standard executors know their size. For others, queue about one full batch for each worker.
        guess = getattr(executor, "_max_workers", None) or min(max(len(catalog) // BATCH_FOR_THREAD, 8), 1024)
        pool = Pool(executor, workers or guess)

    summary: Summary | None
    if folder is None:
        with _fitting(
            job, catalog, WHOLE.rows(catalog.redshift), pool, spawn, 0 if progress else None
        ) as parts:
            whole = list(parts)
        records = np.concatenate([job.layout.records([]), *(part.records for part in whole)])
        records = records[np.argsort(np.concatenate([np.empty(0, int), *(part.rows for part in whole)]))]
        summary = Summary()
        summary.add(records)
        table = as_table(job.layout, metadata(fitter, catalog), records)
    else:
        summary = fit_into(
            folder, job, catalog, pool=pool, spawn=spawn, overwrite=overwrite, progress=progress
        )
        table = read_table(folder.table)
    if summary and (alarm := summary.alarm()):
        warnings.warn(alarm, CsedWarning, stacklevel=3)
    return table


def stored_products(
    fitter: Fitter,
    sfh: bool,
    keep_weights: bool,
    samples: int | None,
) -> list[Product]:
    """The products that these options of `fit_catalog` ask for."""
    if fitter.redshift_only and (sfh or keep_weights or samples is not None):
        raise InputError(ONLY_REDSHIFTS)
    products: list[Product] = [StoredHistories.of(fitter, keep_weights)] if sfh or keep_weights else []
    return products if samples is None else [*products, StoredSamples(fitter.parameters, samples)]


def fit_into(
    folder: Folder,
    job: Job,
    catalog: Catalog,
    *,
    shard: Shard = WHOLE,
    pool: Pool | None = None,
    spawn: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Summary | None:
    """Fit what a folder lacks of a catalogue, or of one shard. A whole run then writes the results.

    Returns None if the folder already had them. `spawn` allows processes of its own in place of a `pool`.
    """
    inputs = Inputs.of(job, catalog)
    with folder.run(inputs, job.files(catalog.ids.tolist()), shard, overwrite) as stored:
        if folder.is_finished(stored):
            return None
        job = replace(job, stored_layout=stored.layout)
        checkpoints, rows = folder.checkpoints(), shard.rows(catalog.redshift)
        summary, wanted = Summary(), np.zeros(len(catalog), bool)
        wanted[rows] = True

        def counted(parts: Iterator[Part]) -> Iterator[Part]:
            for part in parts:
                summary.add(part.records[wanted[part.rows]])
                wanted[part.rows] = False
                yield part

        saved = sum(1 for _ in counted(checkpoints.parts(shard)))
        left = rows[wanted[rows]]
        done = len(rows) - len(left)
        if len(left):
            if not overwrite:
                ids = catalog.ids[left].tolist()
                # A file that all galaxies share may be one that another shard is writing.
                folder.refuse_foreign(list(set(job.files(ids)) - set(job.files([]))))
            folder.sign(inputs.version)
        if saved and progress:
            say(f"Going on from {done:,} of {len(rows):,} galaxies")
        with _fitting(job, catalog, left, pool, spawn, done if progress else None) as parts:
            checkpoints.keep(counted(parts), shard)
        if shard == WHOLE:
            merge(folder, stored)
        return summary


@contextmanager
def _fitting(
    job: Job, catalog: Catalog, rows: Ints, pool: Pool | None, spawn: bool, done: int | None
) -> Iterator[Iterator[Part]]:
    """The results for these rows as they come, with progress counted from `done` unless that is None."""
    with among_processes(job, len(rows)) if spawn else nullcontext((job, pool)) as (job, pool):
        largest = BATCH_FOR_THREAD * (job.fitter.threads if pool is None else pool.threads)
        with open_slots(job, pool) as slots, closing(fit_batches(catalog, rows, slots, largest)) as parts:
            yield parts if done is None else with_progress(parts, done, done + len(rows))
