"""Results saved as a run goes, each file whole or absent."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from csed.files import atomic
from csed.survey.batches import Shard
from csed.survey.job import Part

CHECKPOINT_SECONDS = 15.0
CHECKPOINT_BYTES = 32 << 20


class Checkpoints:
    """A folder of saved parts.

    Every file has a name of its own and says which rows it holds, and a row's result is the same whoever fits
    it. So any number of processes may add to the folder, and a run may go on with other threads or shards.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, parts: Iterable[Part], shard: Shard) -> None:
        """Save parts as they come, several to a file. Those in hand are saved even if the rest never come."""
        held: list[Part] = []
        size, last = 0, time.monotonic()
        try:
            for part in parts:
                held.append(part)
                size += part.nbytes
                if size > CHECKPOINT_BYTES or time.monotonic() - last > CHECKPOINT_SECONDS:
                    self._save(Part.join(held), shard)
                    held, size, last = [], 0, time.monotonic()
        finally:
            if held:
                self._save(Part.join(held), shard)

    def _save(self, part: Part, shard: Shard) -> None:
        arrays = {f"values.{name}": array for name, array in part.values.items()}
        arrays |= {f"sizes.{name}": array for name, array in part.sizes.items()}
        path = self.folder / f"{shard.index}-{shard.count}-{os.urandom(8).hex()}.npz"
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, rows=part.rows, records=part.records, **arrays)

    def parts(self, shard: Shard | None = None) -> Iterator[Part]:
        """All that was saved, or all that may belong to one shard.

        A file that was damaged, as by a power cut, fails its checksum and counts as never written.
        """
        for path, owner in self._files():
            if shard is None or owner == shard or owner.count != shard.count:
                try:
                    yield _load(path)
                except BadZipFile, EOFError, KeyError, ValueError:
                    continue

    def last_saved(self) -> float:
        """When the latest of them was written, or zero."""
        return max((path.stat().st_mtime for path, _ in self._files()), default=0)

    def shard_count(self) -> int:
        """Into how many shards the latest saved work was divided."""
        files = self._files()
        return max(files, key=lambda file: file[0].stat().st_mtime_ns)[1].count if files else 1

    def _files(self) -> list[tuple[Path, Shard]]:
        paths = sorted(self.folder.glob("[0-9]*-[0-9]*-*.npz"))
        return [(path, Shard(*map(int, path.name.split("-")[:2]))) for path in paths]

    def discard(self, shard: Shard) -> None:
        """Remove what one shard saved."""
        for path, owner in self._files():
            if owner == shard:
                path.unlink()


def _load(path: Path) -> Part:
    # A header lists every column of the records, and may be longer than NumPy expects.
    with path.open("rb") as stream, np.load(stream, max_header_size=1 << 20) as archive:
        arrays = dict(archive)
    names = [key.removeprefix("sizes.") for key in arrays if key.startswith("sizes.")]
    values, sizes = ({name: arrays[f"{kind}.{name}"] for name in names} for kind in ("values", "sizes"))
    return Part(arrays["rows"], arrays["records"], values, sizes)
