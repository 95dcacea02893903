"""``.bin`` libraries: the parameters, histories and spectra of stellar and dust models.

The files run to gigabytes, so nothing is mapped or held but the parameters and where each model starts.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io.magphys.columns import BURST_FRACTIONS, DUST_PARAMETERS, MEAN_RATES, WINDOWS, Table, dust_totals
from csed.io.magphys.records import MARKER, marker, record
from csed.io.magphys.versions import CLASSIC, HIGHZ, Version

# The items of each model's first record. MAGPHYS reads those named "_" and makes no use of them.
_STELLAR = [
    *["tform", "gamma", "zmet", "tauv", "mu", "nburst", "mstar", "mformed", "_", "tlast"],
    *BURST_FRACTIONS,
    *["_"] * len(WINDOWS),
    *["age_m", "age_r", "_", "_", "_", "_", "lha", "lhb", "_", "_", "ldust", "fmu", "_"],
]
STELLAR_ITEMS = {"classic": _STELLAR, "highz": [*_STELLAR, "_", "av", "lh", "lk"]}
DUST_ITEMS = {"classic": DUST_PARAMETERS, "highz": [*DUST_PARAMETERS, "qir"]}
# What follows a spectrum in the high-z version, in a record of its own.
_BINNED_HISTORY = ["_"] * 30
_LUMINOSITIES = ["_", "lir", "lfir"]
_BURSTS = _STELLAR.index("nburst")
_READ_AHEAD = 1 << 19  # bytes

_Place = tuple[int, int, bytes]  # where a model starts and ends, and its first record


@dataclass(frozen=True, eq=False)
class Model:
    """One model as a file has it.

    Attributes
    ----------
    fields
        Its parameters, by the names of `csed.io.magphys.columns`.
    spectra
        L_lambda in Lsun/Å, with a column for the dust, or for the attenuated and the unattenuated stars.
    history
        For stars, rows of a time since formation (yr) and the mean SFR over the step that ends then.
    """

    fields: Mapping[str, float]
    spectra: Floats
    history: Floats | None = None


@dataclass(frozen=True, eq=False)
class BinaryFile:
    """A library file.

    Attributes
    ----------
    wavelength
        Of the spectra, in Å.
    lengths
        In bytes, of the records of the first model. Only that of a stellar history differs in the others.
    """

    path: Path
    version: Version
    is_dust: bool
    wavelength: Floats
    lengths: tuple[int, ...]

    @property
    def kind(self) -> str:
        """For messages."""
        return f"{self.version.name} {'dust' if self.is_dust else 'stellar'}"

    @property
    def columns(self) -> int:
        """How many spectra each model has."""
        return 1 if self.is_dust else 2

    @contextmanager
    def descriptor(self) -> Iterator[int]:
        """Open the file for `os.pread`."""
        with self.path.open("rb", buffering=0) as file:
            yield file.fileno()

    def _walk(self, skipped: int = 0) -> Iterator[_Place]:
        """The place of each model, after so many of the first one's size."""
        first, size = self.lengths[0], self.path.stat().st_size
        stride, opening = sum(length + 2 * MARKER for length in self.lengths), marker(first)
        start = 4 * len(self.wavelength) + 3 * MARKER + skipped * stride
        with self.descriptor() as file:
            while start < size:
                head = os.pread(file, first + 3 * MARKER, start)
                change = int.from_bytes(head[-MARKER:], "little") - self.lengths[1]
                end = start + stride + change
                if head[:MARKER] != opening or end > size or change % 8 or (change and self.is_dust):
                    raise InputError(f"{self.path} is truncated or damaged after byte {start:,}")
                yield start, end, head[MARKER : -2 * MARKER]
                start = end

    @cached_property
    def _places(self) -> list[_Place]:
        places, requested = [], 0
        with self.descriptor() as file:
            for place in self._walk():
                places.append(place)
                # The spectra are wanted next, and small reads far apart would defeat the system's read-ahead.
                while requested < place[1] + 16 * _READ_AHEAD:
                    _read_ahead(file, requested)
                    requested += _READ_AHEAD
        return places

    def __len__(self) -> int:
        return len(self._places)

    @cached_property
    def _spectra_to_end(self) -> int:
        return sum(length + 2 * MARKER for length in self.lengths[self.columns :]) - MARKER

    @cached_property
    def spectra_offsets(self) -> list[int]:
        """The byte at which each model's spectra start."""
        return [end - self._spectra_to_end for _, end, _ in self._places]

    @cached_property
    def table(self) -> Table:
        """The parameters of all models."""
        return {"index": np.arange(1.0, len(self) + 1), **self._table(self._places)}

    def _table(self, places: list[_Place]) -> dict[str, Floats]:
        """The parameters in the first records, and those at the end of a later one."""
        items = np.frombuffer(b"".join([head for _, _, head in places]), "<f4").reshape(len(places), -1).T
        table = dict(
            zip((DUST_ITEMS if self.is_dust else STELLAR_ITEMS)[self.version.name], items, strict=False)
        )
        if self.is_dust:
            later, gap = _LUMINOSITIES * (self.version is HIGHZ), MARKER
        else:
            later, gap = MEAN_RATES, self._spectra_to_end + 2 * MARKER
            table["nburst"] = items[_BURSTS].view("<i4")
        if size := 4 * len(later):
            with self.descriptor() as file:
                tails = b"".join([os.pread(file, size, end - gap - size) for _, end, _ in places])
            table |= zip(later, np.frombuffer(tails, "<f4").reshape(len(places), -1).T, strict=True)
        if self.is_dust and self.version is HIGHZ:
            # In single precision, as the colour program does it.
            table |= dust_totals(table)
        return {name: column.astype(float) for name, column in table.items() if name != "_"}

    def history(self, position: int) -> Floats:
        """See `Model.history`."""
        return self._history(*self._places[position][:2])

    def _history(self, start: int, end: int) -> Floats:
        first = start + self.lengths[0] + 3 * MARKER + 4
        return self._floats(first, end - self._spectra_to_end - 2 * MARKER - 4 * len(MEAN_RATES) - first, 2)

    def _floats(self, offset: int, size: int, columns: int) -> Floats:
        with self.descriptor() as file:
            return np.frombuffer(os.pread(file, size, offset), "<f4").reshape(-1, columns).astype(float)

    def model(self, position: int) -> Model:
        """The model at a position from 0."""
        return self._model(*self._places[position])

    def seek(self, position: int) -> Model | None:
        """As `model`, but without indexing the rest of the file, and None if the file is too short."""
        place = next(self._walk(position) if self.is_dust else islice(self._walk(), position, None), None)
        return self._model(*place) if place else None

    def _model(self, start: int, end: int, head: bytes) -> Model:
        fields = {name: float(column[0]) for name, column in self._table([(start, end, head)]).items()}
        spectra = self._floats(end - self._spectra_to_end, self.lengths[self.columns], self.columns)
        return Model(fields, spectra, None if self.is_dust else self._history(start, end))


def _read_ahead(file: int, start: int) -> None:
    """Have the system fetch a stretch of a file. Asking takes time even if it is in memory, so look first."""
    if hasattr(os, "posix_fadvise"):
        with suppress(AttributeError, OSError):
            os.preadv(file, [bytearray(1)], start + _READ_AHEAD - 1, os.RWF_NOWAIT)
            return
        os.posix_fadvise(file, start, _READ_AHEAD, os.POSIX_FADV_WILLNEED)


def open_binary(path: Path) -> BinaryFile:
    """Open a stellar or dust library of either version, which are told apart by their records."""
    size = path.stat().st_size
    with path.open("rb") as file:

        def integer(offset: int) -> int:
            return int.from_bytes(os.pread(file.fileno(), 4, max(offset, 0)), "little")

        points = integer(MARKER)
        if not (integer(0) == 4 + 4 * points < size and points > 1):
            raise InputError(f"{path} is empty, truncated or not a MAGPHYS library")
        wavelength = np.fromfile(file, "<f4", points, offset=MARKER + 4).astype(float)
        lengths, offset = [], 4 * points + 3 * MARKER
        for _ in range(4):
            lengths.append(integer(offset))
            offset += lengths[-1] + 2 * MARKER

        first, spectrum = lengths[0] // 4, 4 * points
        is_dust = first < len(_STELLAR)
        columns, last = (1, _LUMINOSITIES) if is_dust else (2, _BINNED_HISTORY)
        is_highz = lengths[columns + 1] == 4 * len(last)
        version = HIGHZ if is_highz else CLASSIC
        lengths = lengths[: 1 + columns + is_highz]
        items = (DUST_ITEMS if is_dust else STELLAR_ITEMS)[version.name]
        if first < len(items) or lengths[columns] != columns * spectrum or (np.diff(wavelength) < 0).any():
            raise InputError(f"{path} is truncated, or has the records of no known MAGPHYS library")
        if not integer(size - MARKER) == integer(size - lengths[-1] - 2 * MARKER) == lengths[-1]:
            raise InputError(f"{path} is truncated: it does not end with a whole model")
    return BinaryFile(path, version, is_dust, wavelength, tuple(lengths))


def write_binary(path: Path, version: Version, wavelength: Floats, models: Iterable[Model]) -> None:
    """Write stellar or dust models. Parameters that a model lacks are written as zero."""
    with path.open("wb") as file:
        file.write(record(len(wavelength), wavelength))
        for model in models:
            file.writelines(_records(model, version))


def _records(model: Model, version: Version) -> Iterator[bytes]:
    def floats(names: list[str]) -> Floats:
        return np.array([model.fields.get(name, 0) for name in names], float)

    if model.history is None:
        yield record(floats(DUST_ITEMS[version.name]))
    else:
        items = floats(STELLAR_ITEMS[version.name])
        yield record(items[:_BURSTS], int(items[_BURSTS]), items[_BURSTS + 1 :])
        yield record(len(model.history), model.history, floats(MEAN_RATES))
    yield record(model.spectra)
    if version is HIGHZ:
        yield record(floats(_LUMINOSITIES if model.history is None else _BINNED_HISTORY))
