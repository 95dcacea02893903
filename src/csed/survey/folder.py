"""The output folder: what is where in it, and who may start, go on with or replace a run there."""

import json
import os
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from csed.errors import CsedWarning, InputError
from csed.survey.batches import WHOLE, Shard
from csed.survey.checkpoints import Checkpoints
from csed.survey.inputs import Inputs
from csed.survey.locks import Locks


class Folder:
    """An output folder.

    Attributes
    ----------
    table
        The results, which are there only when the run is finished.
    histories
        Where ``csed sfh`` writes by default.
    store
        Holds all else that is csed's own, and is made and removed in one step.
    arrays
        Holds what the products returned.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.table = self.path / "results.fits"
        self.histories = self.path / "sfh.fits"
        self.store = self.path / "csed-run"
        self.arrays = self.store / "arrays"

    def inputs(self) -> Inputs:
        """What the run here was given."""
        if not self.store.is_dir():
            raise InputError(f"{self.path} holds no run of csed fit: it has no {self.store.name}")
        return Inputs.load(self.store)

    def checkpoints(self) -> Checkpoints:
        """The work saved so far.

        Their folder is named for this run alone, so a process left over from an earlier one cannot add to it.
        """
        folder = self.store / f"checkpoints-{(self.store / 'token').read_text()}"
        folder.mkdir(exist_ok=True)
        return Checkpoints(folder)

    @contextmanager
    def run(self, inputs: Inputs, files: Sequence[str], shard: Shard, overwrite: bool) -> Iterator[None]:
        """Hold a shard of the folder, for a new run or to go on with the same one.

        Parameters
        ----------
        files
            The names of those that the run's products may write.
        overwrite
            Start again. The shards of an array all carry this option and start at different times, so one
            that finds its own inputs here starts only itself again.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        with closing(self._locks()) as locks:
            if overwrite or not self.store.exists():
                with locks.setting_up():
                    if overwrite and (shard == WHOLE or not self._holds(inputs)):
                        locks.claim(WHOLE)
                        self._clear()
                    if not self.store.exists():
                        self._create(inputs, files, overwrite)
            locks.claim(shard)
            stored = self.inputs()
            if changes := inputs.changes(stored):
                raise InputError(
                    f"{self.path} holds a different run: {'; '.join(changes)}. "
                    "Choose another folder, or start again with --overwrite"
                )
            if overwrite:
                self.table.unlink(missing_ok=True)
                self.checkpoints().discard(shard)
            if stored.version != inputs.version:
                message = f"{self.path} holds results of csed {stored.version}, which are kept"
                warnings.warn(f"{message}; --overwrite refits all with {inputs.version}", CsedWarning, 1)
            yield

    def sign(self, version: str) -> None:
        """Note that this version of csed fits some of the run's galaxies."""
        (self.store / f"version-{version}").touch()

    def versions(self) -> list[str]:
        """Of each csed that has fitted some of the run's galaxies, the first one first."""
        first = self.inputs().version
        later = {path.name.removeprefix("version-") for path in self.store.glob("version-*")} - {first}
        return [first, *sorted(later)]

    @contextmanager
    def merging(self) -> Iterator[Inputs]:
        """Hold the whole of a folder that has a run."""
        self.inputs()
        with closing(self._locks()) as locks:
            locks.claim(WHOLE)
            yield self.inputs()

    def tidy(self) -> None:
        """Remove what a finished run no longer needs, and whatever a killed one left."""
        for leftover in (*self.store.glob("checkpoints-*"), *self.path.glob(".csed-run-*")):
            shutil.rmtree(leftover, ignore_errors=True)
        for scratch in self.path.glob(f".{'[0-9a-f]' * 16}.part"):
            scratch.unlink(missing_ok=True)

    def _locks(self) -> Locks:
        return Locks(self.path / ".csed-lock")

    def _holds(self, inputs: Inputs) -> bool:
        try:
            stored = self.inputs()
        except InputError:
            return False
        return stored.version == inputs.version and not inputs.changes(stored)

    def _aside(self) -> Path:
        return self.path / f".csed-run-{os.urandom(8).hex()}"

    def _create(self, inputs: Inputs, files: Sequence[str], overwrite: bool) -> None:
        taken = {self.table.name, *files}.intersection(path.name for path in self.path.iterdir())
        if taken and not overwrite and not self.store.exists():
            raise InputError(
                f"{self.path / min(taken)} exists, and would be replaced. "
                "Choose another folder, or allow it with --overwrite"
            )
        new = self._aside()
        new.mkdir()
        try:
            inputs.save(new)
            (new / "files.json").write_text(json.dumps(list(files)))
            (new / "token").write_text(os.urandom(8).hex())
            for path in new.iterdir():
                flush(path)
            new.rename(self.store)
        except OSError:
            # Without locks another shard may have been first, and a rename never replaces its folder.
            if not self.store.exists():
                raise
        finally:
            shutil.rmtree(new, ignore_errors=True)

    def _clear(self) -> None:
        self.table.unlink(missing_ok=True)
        if not self.store.exists():
            return
        with suppress(FileNotFoundError, json.JSONDecodeError):
            ours = set(json.loads((self.store / "files.json").read_text()))
            for path in list(self.path.iterdir()):
                if path.name in ours:
                    path.unlink()
        # What csed sfh made of the old run would pass for part of the new one.
        with suppress(FileNotFoundError), self.histories.open("rb") as file:
            if b"CSEDSFH =" in file.read(1 << 20):
                self.histories.unlink()
        self.store.rename(self._aside())
        self.tidy()


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
