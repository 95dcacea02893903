"""Keeping runs on one folder out of each other's way."""

import errno
import fcntl
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csed.errors import CsedWarning, InputError
from csed.survey.batches import Shard

_UNSUPPORTED = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP}
_TO_THE_END = 0


class Locks:
    """POSIX locks on the bytes of one file: byte 0 to set the folder up, and byte I for shard I.

    Shared file systems honour these across nodes, and they go with a process however it ends, so none is ever
    stale. They save work and give a clear message. The results do not depend on them: see `Checkpoints`.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("ab")
        self._supported = True

    def close(self) -> None:
        """Release all of them."""
        self._file.close()

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Wait for a turn to create or clear the folder. Claims made meanwhile end with it."""
        self._lock(fcntl.LOCK_EX, 0, 1)
        try:
            yield
        finally:
            self._lock(fcntl.LOCK_UN, 0, _TO_THE_END)

    def claim(self, shard: Shard) -> None:
        """Take one shard, or for shard 1 of 1 the whole folder, unless another process has it."""
        try:
            self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB, shard.index, 1 if shard.count > 1 else _TO_THE_END)
        except BlockingIOError, PermissionError:
            what = f"shard {shard} of " if shard.count > 1 else ""
            raise InputError(
                f"another csed is working on {what}{self._path.parent}: wait for it to end"
            ) from None

    def _lock(self, operation: int, start: int, length: int) -> None:
        try:
            if self._supported:
                fcntl.lockf(self._file, operation, length, start)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            self._supported = False
            message = f"{self._path.parent} has no file locks, so a second run there would not be noticed"
            warnings.warn(message, CsedWarning, stacklevel=2)
