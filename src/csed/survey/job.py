"""Fitting one batch of galaxies, in whichever process it is sent to."""

import itertools
import math
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csed.arrays import Ints
from csed.errors import InputError, NoFitError
from csed.io.results.columns import BEST_DRAW, BEST_PAIR
from csed.io.results.table import OK, Layout, Records, Row
from csed.photometry.catalog import Catalog
from csed.survey.columns import fit_columns
from csed.survey.products import Field, Product
lazy from csed.fitter import Fitter
lazy from csed.posterior.posterior import Posterior

# A batch is cut short at either limit. Fits differ a thousandfold in cost, so no count of galaxies could
# bound both the work that a kill loses and the memory that their products take.
BATCH_SECONDS = 5.0
BATCH_BYTES = 32 << 20
# Each galaxy in hand takes memory and its turn at the interpreter, so further threads go to the kernel.
GALAXIES_AT_ONCE = 16

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Part:
    """The results for some rows of a catalogue.

    Attributes
    ----------
    rows, records
        Which rows, from 0, and their part of the table.
    values, sizes
        For each field of the products, all the galaxies' numbers end to end, and how many each has.
    """

    rows: Ints
    records: Records
    values: Arrays
    sizes: Arrays

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.records.nbytes + sum(values.nbytes for values in self.values.values())

    @classmethod
    def join(cls, parts: Sequence[Part]) -> Part:
        """One or more parts as one."""
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.records for part in parts]),
            {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values},
            {name: np.concatenate([part.sizes[name] for part in parts]) for name in parts[0].sizes},
        )


@dataclass(frozen=True, eq=False)
class Job:
    """What is done to every galaxy.

    Attributes
    ----------
    stored_layout
        That of a run which is under way, and which keeps the columns that it began with.
    """

    fitter: Fitter
    products: tuple[Product, ...] = ()
    stored_layout: Layout | None = None

    @cached_property
    def layout(self) -> Layout:
        """The columns of its table."""
        return self.stored_layout or Layout.of(
            self.fitter.parameters,
            self.fitter.filters,
            leading=fit_columns(self.fitter),
            trailing=tuple(column for product in self.products for column in product.columns),
            best=BEST_DRAW if self.fitter.refine else BEST_PAIR,
        )

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The arrays of all its products."""
        return {name: field for product in self.products for name, field in product.fields.items()}

    def files(self, ids: Sequence[str]) -> list[str]:
        """The names of those that its products may write for these galaxies."""
        return [name for product in self.products for name in product.files(ids)]

    def fit(self, batch: Catalog, position: int, threads: int) -> tuple[Row, Arrays]:
        """The table row and the arrays of one galaxy of a batch."""
        try:
            posterior = self.fitter.fit_galaxy(batch.galaxy(position), threads)
        except NoFitError as error:
            reason = str(error)
        except InputError:
            raise
        except (ArithmeticError, LookupError, ValueError) as error:
            # A fault of csed's on one odd galaxy would otherwise block a survey at every attempt.
            reason = f"internal error: {error!r}"
        else:
            made: dict[str, ArrayLike] = {}
            for product in self.products:
                made.update(product(batch.take([position]), posterior))
            arrays = {name: np.asarray(made[name], field.dtype) for name, field in self.fields.items()}
            return self._row(posterior, made), arrays
        entry = batch.take([position])
        cells = {name: cell for each in self.products for name, cell in each.without_fit(entry).items()}
        failure = self.layout.failure(str(batch.ids[position]), batch.redshift[position], reason, cells)
        return failure, {name: field.blank() for name, field in self.fields.items()}

    @cached_property
    def _reported(self) -> list[int]:
        """Where the table's parameters stand among the fitter's."""
        names = [parameter.name for parameter in self.fitter.parameters]
        return [names.index(parameter.name) for parameter in self.layout.parameters]

    def _row(self, posterior: Posterior, made: Mapping[str, Any]) -> Row:
        layout, galaxy = self.layout, posterior.galaxy
        cells: dict[str, Any] = {"id": galaxy.id, "status": OK, "redshift": galaxy.redshift}
        cells |= {
            each.name: getattr(posterior, each.name) for each in layout.leading if each.name not in cells
        }
        if "log_evidence" not in cells:
            # A table of format 1 has no sfr_floor either, and all its rows must mean the same.
            cells["flags"] = tuple(flag for flag in posterior.flags if flag != "sfr_floor")
        cells |= {each.name: made[each.name] for each in layout.trailing}
        best = [posterior.best[parameter.name] for parameter in layout.parameters]
        estimates = np.column_stack([best, posterior.summary[self._reported]])
        return layout.row(estimates=estimates, model=posterior.model_flux, **cells)


class Worker:
    """Fits batches on the threads of one process.

    The threads take consecutive galaxies of one batch, so they share the library's fluxes at that redshift.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._threads = job, job.fitter.threads
        self._helpers = ThreadPoolExecutor(self._threads, "csed")
        self._closed = threading.Event()

    def fit(self, rows: Ints, batch: Catalog) -> Part:
        """Fit the galaxies of a batch from the first on: all, or as many as the limits of a batch allow."""
        count = min(self._threads // math.ceil(self._threads / GALAXIES_AT_ONCE), len(batch))
        positions, deadline = itertools.count(), time.monotonic() + BATCH_SECONDS
        done: dict[int, tuple[Row, Arrays]] = {}
        enough = threading.Event()

        def work() -> None:
            size = 0
            try:
                while not enough.is_set() and (position := next(positions)) < len(batch):
                    done[position] = self._job.fit(batch, position, self._threads // count)
                    size += sum(array.nbytes for array in done[position][1].values())
                    if self._closed.is_set() or time.monotonic() > deadline or size * count > BATCH_BYTES:
                        return
            finally:
                enough.set()

        helpers = [self._helpers.submit(work) for _ in range(count - 1)]
        work()
        for helper in helpers:
            helper.result()
        table, arrays = zip(*(done[position] for position in range(len(done))), strict=True)
        return Part(
            rows[: len(done)],
            self._job.layout.records(table),
            {name: np.concatenate([each[name].ravel() for each in arrays]) for name in self._job.fields},
            {name: np.array([each[name].size for each in arrays]) for name in self._job.fields},
        )

    def close(self) -> None:
        """Cut short the batch in hand, and any later one."""
        self._closed.set()
