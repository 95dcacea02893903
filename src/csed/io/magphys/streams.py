"""The spectra and histories in ``.bin`` files, read as they are wanted."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.compiled import core
from csed.errors import InputError
from csed.io.magphys.binary import BinaryFile

_MODELS_PER_READ = 64


def locate(files: Sequence[BinaryFile], index: int) -> tuple[BinaryFile, int]:
    """The file that has a model, counting on through the files, and the model's position in it."""
    for file in files[:-1]:
        if index < len(file):
            return file, index
        index -= len(file)
    return files[-1], index


@dataclass(frozen=True, eq=False)
class StreamedSpectra:
    """The spectra of `files`, each divided by its `mass` if that is given. See `Spectra`."""

    files: Sequence[BinaryFile]
    mass: Floats | None = None
    batch: int = 24  # with 50,000 models and 42 bands, what is held stays under 1 GB

    @property
    def wavelength(self) -> Floats:
        """In Å."""
        return self.files[0].wavelength

    def spectrum(self, index: int, redshift: float = 0.0, *, column: int = 0) -> Floats:
        """One model's spectrum. Column 1 is that of the stars without dust."""
        file, position = locate(self.files, index)
        return file.model(position).spectra[:, column] / (1 if self.mass is None else self.mass[index])

    def project(self, weights: Floats, redshifts: Floats, threads: int) -> Floats:
        """See `Spectra.project`. This is one pass over the files."""
        flux = np.zeros((*weights.shape[:2], sum(map(len, self.files))), np.float32)
        if not weights.any():
            return flux
        used = slice(*_spans(weights.any(axis=(0, 1))).tolist())
        weights = np.ascontiguousarray(weights[..., used], np.float32)
        spans = _spans(weights)

        def integrate(file: BinaryFile, offsets: list[int], first: int) -> None:
            block = np.empty((len(offsets), used.stop - used.start, file.columns), "<f4")
            with file.descriptor() as descriptor:
                for row, offset in zip(block, offsets, strict=True):
                    if os.preadv(descriptor, [row], offset + 4 * file.columns * used.start) < row.nbytes:
                        raise InputError(f"{file.path} was cut short while it was being read")
            part = flux[..., first : first + len(offsets)] = core.integrate_spectra(weights, block, spans)
            if not np.isfinite(part).all():
                raise InputError(f"{file.path} is damaged: it has spectra that are not finite")

        reads, first = [], 0
        for file in self.files:
            for start in range(0, len(file), _MODELS_PER_READ):
                reads.append((file, file.spectra_offsets[start : start + _MODELS_PER_READ], first + start))
            first += len(file)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda read: integrate(*read), reads))
        if self.mass is not None:
            flux /= self.mass.astype(np.float32)
        return flux


def _spans(weights: Floats | Bools) -> Ints:
    """For each row, the first place that is not zero and one past the last. Without any, the reverse."""
    used = weights != 0
    spans = np.stack([used.argmax(-1), used.shape[-1] - used[..., ::-1].argmax(-1)], -1)
    return np.where(used.any(-1, keepdims=True), spans, spans[..., ::-1]).astype(np.intc)


@dataclass(frozen=True, eq=False)
class BinaryHistories:
    """The star formation histories of `files`, each divided by its `mass`. See `Histories`.

    A stored rate is the mean over the step that ends at its time, the first step starting at formation.
    Summed that way, the official histories give their mass formed to one part in 100,000.
    """

    files: Sequence[BinaryFile]
    mass: Floats

    def _steps(self, index: Ints) -> Iterator[tuple[Floats, Floats]]:
        """For each model, the look-back times of the edges of its steps, from 0, and the rate in each."""
        for model in np.asarray(index).tolist():
            file, position = locate(self.files, model)
            time, rate = file.history(position)[::-1].T
            yield np.append(time[0] - time, time[0]), rate / self.mass[model]

    def formed(self, index: Ints, lookback: Floats) -> Floats:
        """Mass formed within each look-back time (yr), of shape (models, times)."""
        result = np.empty((len(index), len(lookback)))
        for row, (edges, rate) in zip(result, self._steps(index), strict=True):
            row[:] = np.interp(lookback, edges, np.append(0, np.cumsum(rate * np.diff(edges))))
        return result

    def rate(self, index: Ints, lookback: Floats) -> Floats:
        """The stored rates, interpolated linearly to each look-back time, of shape (models, times)."""
        result = np.empty((len(index), len(lookback)))
        for row, (edges, rate) in zip(result, self._steps(index), strict=True):
            row[:] = np.interp(lookback, edges, np.append(rate, rate[-1]), right=0)
        return result
