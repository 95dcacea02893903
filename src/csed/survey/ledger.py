"""The record of which files a run has written beside its table, so that no others are ever removed."""

import hashlib
import json
import os
import platform
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from csed.files import atomic

_appending = threading.Lock()


@dataclass(frozen=True)
class Ledger:
    """A file is the run's for as long as it holds bytes that the run wrote under that name.

    Each process appends to a page of its own, since shared file systems mix up the appends of several nodes.

    Attributes
    ----------
    root
        The output folder. Names are relative to it.
    pages
        The folder of the record.
    """

    root: Path
    pages: Path

    def record(self, name: str, scratch: Path) -> None:
        """Note the file that is about to take this name. Then a kill leaves none unaccounted for."""
        line = json.dumps([name, _digest(scratch)])
        self.pages.mkdir(exist_ok=True)
        with _appending, (self.pages / f"{platform.node()}-{os.getpid()}.jsonl").open("a") as page:
            print(line, file=page)

    def write(self, name: str, content: bytes) -> None:
        """Write a file, and record it."""
        with atomic(self.root / name) as scratch:
            scratch.write_bytes(content)
            self.record(name, scratch)

    def owned(self, among: Iterable[str] | None = None) -> set[str]:
        """The names of the files that are still as the run wrote them: all, or those among some."""
        wanted = None if among is None else set(among)
        return {
            name
            for name, digest in self._entries()
            if (wanted is None or name in wanted)
            and (path := self.root / name).is_file()
            and _digest(path) == digest
        }

    def _entries(self) -> Iterator[list[str]]:
        for page in self.pages.glob("*.jsonl"):
            for line in page.read_bytes().splitlines():
                # A line that a full disk cut short stands for a file that was not written.
                with suppress(ValueError):
                    yield json.loads(line)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
