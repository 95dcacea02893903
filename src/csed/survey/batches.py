"""Dividing a catalogue among shards and workers.

Projecting a library to a new redshift costs more than a fit, so everybody works through unbroken stretches
of the catalogue in order of redshift. No result depends on how the work was divided.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise
from queue import SimpleQueue

import numpy as np

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.photometry.catalog import Catalog
from csed.survey.job import Part

SMALLEST_BATCH = 8
STRETCHES_IN_SHARD = 32

# Starts one batch on one worker, given its rows and the catalogue of those rows.
Slot = Callable[[Ints, Catalog], Future[Part]]


@dataclass(frozen=True)
class Shard:
    """Share number `index`, from 1, of `count` equal shares of a catalogue."""

    index: int = 1
    count: int = 1

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    @classmethod
    def parse(cls, text: str) -> Shard:
        """A shard from ``"I/N"``."""
        index, _, count = (word.strip() for word in text.partition("/"))
        if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
            raise InputError(f"shard {text!r} is not I/N with I from 1 to N, such as 3/100")
        return cls(int(index), int(count))

    def rows(self, redshift: Floats) -> Ints:
        """Its rows of the catalogue, in order of redshift."""
        rows = np.flatnonzero(owners(redshift, self.count) == self.index)
        return rows[np.argsort(redshift[rows], kind="stable")]


WHOLE = Shard()


def owners(redshift: Floats, shards: int) -> Ints:
    """The shard that each galaxy belongs to.

    The cost of a fit drifts with redshift, so short stretches are dealt out, back and forth.
    """
    galaxies, rank = len(redshift), np.argsort(np.argsort(redshift, kind="stable"))
    shards = min(shards, galaxies)
    stretches = shards * min(STRETCHES_IN_SHARD, galaxies // max(shards, 1))
    turn, seat = np.divmod(rank * stretches // galaxies, shards)
    return np.where(turn % 2, shards - seat, seat + 1)


@dataclass
class _Stretch:
    """Positions from `start` to `stop` that a worker has yet to finish. It is busy with the first `taken`."""

    start: int
    stop: int
    taken: int = 0

    @property
    def spare(self) -> int:
        return self.stop - self.start - self.taken


def fit_batches(catalog: Catalog, rows: Ints, slots: Sequence[Slot], largest: int) -> Generator[Part]:
    """Fit these rows, keeping every slot busy with one batch, and yield the results as they come.

    Each slot starts with an equal stretch, and at its end takes the far half of the longest that is left.
    Batches have up to `largest` galaxies, and shrink towards the end so that all slots finish together.
    """
    edges = [len(rows) * k // len(slots) for k in range(len(slots) + 1)]
    stretches = [_Stretch(start, stop) for start, stop in pairwise(edges)]
    running: dict[Future[Part], int] = {}
    finished: SimpleQueue[Future[Part]] = SimpleQueue()

    def start(slot: int) -> None:
        own = stretches[slot]
        own.taken = min(own.spare, max(SMALLEST_BATCH, min(largest, own.spare // min(len(slots), 2))))
        if own.taken:
            batch = rows[own.start : own.start + own.taken]
            future = slots[slot](batch, catalog.take(batch))
            running[future] = slot
            future.add_done_callback(finished.put)

    def share_out() -> None:
        for slot, own in enumerate(stretches):
            if not own.taken:
                longest = max(stretches, key=lambda stretch: stretch.spare)
                if not longest.spare:
                    return
                own.start, own.stop = longest.stop - (longest.spare + 1) // 2, longest.stop
                longest.stop = own.start
                start(slot)

    try:
        for slot in range(len(slots)):
            start(slot)
        while running:
            future = finished.get()
            slot, part = running.pop(future), future.result()
            stretches[slot].start += len(part.rows)
            stretches[slot].taken = 0
            start(slot)
            share_out()
            yield part
    finally:
        for future in running:
            future.cancel()
