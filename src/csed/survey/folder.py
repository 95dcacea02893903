"""The output folder: what is where in it, and who may start, go on with or replace a run there."""

import json
import math
import os
import re
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.errors import CsedWarning, InputError
from csed.io.results.table import OK, as_text, read_header, read_table
from csed.survey.batches import WHOLE, Shard
from csed.survey.checkpoints import Checkpoints
from csed.survey.inputs import RUN, Inputs
from csed.survey.ledger import Ledger
from csed.survey.locks import Locks
from csed.survey.products import Ragged


class Folder:
    """An output folder.

    Attributes
    ----------
    table
        The results, which are there only when the run is finished.
    histories, plots
        Where ``csed sfh`` and ``csed plot`` write by default.
    store
        Holds all else that is csed's own, and is made and removed in one step.
    arrays
        Holds what the products returned.
    chi2
        A copy of that column, by which rows with one id are told apart. Runs of 0.2.0 have none.
    ledger
        Of the files that the run has written outside `store`, but for the table.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.table = self.path / "results.fits"
        self.histories = self.path / "sfh.fits"
        self.store = self.path / "csed-run"
        self.plots = self.path / "plots"
        self.arrays = self.store / "arrays"
        self.chi2 = self.arrays / "chi2.npy"
        self.ledger = Ledger(self.path.absolute(), self.store.absolute() / "written")
        # In place of a ledger, 0.2.0 listed every name that it might come to write.
        self._listed = self.store / "files.json"
        # While a refined run is fitted again, what it was stays whole, and this says what it will be.
        self._successor = self.store / "next-run.json"

    @property
    def is_of_0_2(self) -> bool:
        """Whether the run here was begun by csed 0.2.0 or earlier."""
        return self._listed.exists()

    def inputs(self) -> Inputs:
        """What the run here was given."""
        if not self.store.is_dir():
            raise InputError(f"{self.path} holds no run of csed fit: it has no {self.store.name}")
        superseded = self._successor.exists() and not self.table.exists()
        return Inputs.load(self.store, self._successor.name if superseded else RUN)

    def begun(self, overwrite: bool) -> Inputs | None:
        """What the run here was given, if there is one and it is to go on."""
        return None if overwrite or not self.store.is_dir() else self.inputs()

    def stored_arrays(self, inputs: Inputs) -> dict[str, NDArray[Any] | Ragged]:
        """What the products of a finished run returned, mapped, in the order of the catalogue."""
        return {
            name: Ragged(self.mapped(name), self.mapped(f"{name}.bounds"))
            if field.shape is None
            else self.mapped(name)
            for name, field in inputs.fields.items()
        }

    def mapped(self, name: str) -> NDArray[Any]:
        """One of the files in `arrays`."""
        path = self.arrays / f"{name}.npy"
        try:
            return np.load(path, mmap_mode="r")
        except EOFError, FileNotFoundError, ValueError:
            raise InputError(f"{path} is damaged or missing; csed fit --overwrite starts again") from None

    def is_finished(self, inputs: Inputs) -> bool:
        """Whether the results are there. Raises `InputError` if they are damaged, or another run's."""
        if not self.table.exists():
            return False
        self.check_table(inputs)
        self.stored_arrays(inputs)
        return True

    def check_table(self, inputs: Inputs) -> None:
        """Refuse a table that is damaged, or whose header is not that of the run."""
        header = read_header(self.table)
        for key in ("LIBHASH", "CONVENT", "EXACT", "REFINE", "SEED", "MASSPRI", "ERRFLOOR", "NONDET"):
            now, was = header.get(key), inputs.metadata.get(key)
            if now != was and not (isinstance(now, float) and math.isclose(now, float(was or 0))):
                raise InputError(
                    f"{self.table} is not the table of the run in {self.path}, as its {key} differs: "
                    "move it away, and run the same csed fit again"
                )

    def refuse_foreign(self, names: Sequence[str]) -> None:
        """Refuse to go on if the run would replace a file that somebody has put here since it began."""
        if self.is_of_0_2 or not names:
            return
        there = set(names).intersection(path.name for path in self.path.iterdir())
        # Older files were there when the run was allowed to overwrite them.
        began = (self.store / "token").stat().st_ctime_ns
        newer = {name for name in there if (self.path / name).lstat().st_ctime_ns > began}
        if newer and (foreign := newer - self.ledger.owned(newer)):
            raise InputError(
                f"{self.path / min(foreign)} is not this run's, and would be replaced: move it away"
            )

    def checkpoints(self) -> Checkpoints:
        """The work saved so far.

        Their folder is named for this run alone, so a process left over from an earlier one cannot add to it.
        """
        token, format = (self.store / "token").read_text(), self.inputs().format
        folder = self.store / (f"checkpoints-{token}" if format == 1 else f"checkpoints-{token}-{format}")
        folder.mkdir(exist_ok=True)
        return Checkpoints(folder)

    @contextmanager
    def run(self, inputs: Inputs, files: Sequence[str], shard: Shard, overwrite: bool) -> Iterator[Inputs]:
        """Hold a shard of the folder, for a new run or to go on with the same one. Yields what it stores.

        Parameters
        ----------
        files
            The names of those that the run's products may write.
        overwrite
            Start again. The shards of an array all carry this option and start at different times, so one
            that finds its own inputs here starts only itself again, or leaves the results if they are
            complete.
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
                    + ". With no CATALOG, it goes on from the fluxes that it stored"
                    * self.is_of_0_2
                )
            if overwrite and self.table.exists():
                message = f"{self.path} is complete, and a shard would only repeat its rows"
                warnings.warn(f"{message}; to start all again, remove {self.table}", CsedWarning, 1)
            elif overwrite:
                self.checkpoints().discard(shard)
            if stored.is_refined and not self.table.exists():
                stored = self._supersede(stored, inputs)
            if stored.version != inputs.version:
                message = f"{self.path} holds results of csed {stored.version}, which are kept"
                warnings.warn(f"{message}; --overwrite refits all with {inputs.version}", CsedWarning, 1)
            yield stored

    def _supersede(self, refined: Inputs, sampled: Inputs) -> Inputs:
        """What becomes of a refined run that has no table. Unless every row is saved, all are sampled."""
        saved = np.zeros(len(refined), bool)
        for part in self.checkpoints().parts():
            saved[part.rows] = True
        if saved.all():
            return refined
        warnings.warn(
            f"csed {refined.version} began {self.path} by refinement, which the sampler has replaced. "
            f"Its {saved.sum():,} saved rows are fitted again, so that the table has one method: if it has "
            "shards, run them all again. The old checkpoints stay until the new table is complete",
            CsedWarning,
            1,
        )
        replace(sampled, sources=refined.sources).save_run(self._successor)
        return self.inputs()

    def finish(self, table: Path) -> None:
        """Make this file the run's table, and remove what the run no longer needs."""
        with suppress(FileNotFoundError):
            self._successor.replace(self.store / RUN)
        table.replace(self.table)
        self.tidy()

    def sign(self, version: str) -> None:
        """Note that this version of csed fits some of the run's galaxies."""
        (self.store / f"version-{version}").touch()

    def versions(self) -> list[str]:
        """Of each csed that has fitted some of the run's galaxies, the first one first."""
        first = self.inputs().version
        signed = {path.name.removeprefix("version-") for path in self.store.glob("version-*")}
        # No row of a refined run that is being fitted again reaches the table.
        superseded = Inputs.load(self.store, RUN).version
        return [first, *sorted(signed - {first, superseded})]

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
            self.is_finished(stored)
        except InputError:
            return False
        return (stored.version, stored.format) == (inputs.version, inputs.format) and not inputs.changes(
            stored
        )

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

    def _set_aside_unrecorded(self) -> None:
        """Move away what 0.2.0 probably wrote. It would pass for the new run's, but may be the user's."""
        inputs, checkpoints = self.inputs(), self.checkpoints()
        ids = inputs.photometry["ids"].tolist()
        saved = [part.records for part in checkpoints.parts()]
        with suppress(InputError, FileNotFoundError):
            saved.append(read_table(self.table))
        fitted = {id for rows in saved for id in as_text(rows["id"])[as_text(rows["status"]) == OK].tolist()}
        unfitted = set(ids) - fitted
        ended = max(checkpoints.last_saved(), self.arrays.stat().st_mtime if self.arrays.exists() else 0)
        listed = set(json.loads(self._listed.read_text()))
        paths = [
            path
            for path in self.path.iterdir()
            if path.name in listed and path.stem not in unfitted and path.stat().st_mtime <= ended
        ]
        with suppress(FileNotFoundError), self.histories.open("rb") as file:
            paths += [self.histories] * (b"CSEDSFH =" in file.read(1 << 20))
        for path in self.plots.glob("*"):
            figure = re.fullmatch(r"(.*)_(sed|pdfs|sfh)\.(png|pdf)", path.name)
            if figure and (figure[1] in fitted or re.search(r"@\d+$", figure[1])):
                paths.append(path)
        if paths:
            aside = Path(mkdtemp(prefix="earlier-run-", dir=self.path))
            aside.chmod(self.path.stat().st_mode)
            for path in paths:
                path.move_into(aside)
            message = f"csed {inputs.version} kept no record of its files, so {len(paths):,} are not removed"
            warnings.warn(f"{message} but moved to {aside}", CsedWarning, 1)

    def _clear(self) -> None:
        if self.is_of_0_2:
            with suppress(InputError, json.JSONDecodeError):
                self._set_aside_unrecorded()
        self.table.unlink(missing_ok=True)
        if not self.store.exists():
            return
        for name in self.ledger.owned():
            (self.path / name).unlink()
        with suppress(OSError):
            self.plots.rmdir()
        self.store.rename(self._aside())
        self.tidy()


def refuse_run_file(path: Path) -> None:
    """Refuse to write anything else in place of a run's table, or among its own files."""
    path = path.resolve()
    for folder in map(Folder, path.parents):
        if folder.store.is_dir() and (path == folder.table or path.is_relative_to(folder.store)):
            raise InputError(f"{path} belongs to the run of csed fit there: choose another name with --out")


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
