"""Three ``.bin`` files as a `Library`."""

import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import batched, compress
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Bools, Floats
from csed.errors import InputError
from csed.io.magphys import lbr, zlibs
from csed.io.magphys.binary import BinaryFile, Model, open_binary
from csed.io.magphys.columns import Table, dust_models, stellar_models
from csed.io.magphys.fingerprint import fingerprint
from csed.models.conventions import Conventions
from csed.models.library import Emission, Projector, reported
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter
lazy from csed.io.magphys.streams import BinaryHistories, StreamedSpectra, locate
lazy from csed.models.projection import Integrator, checked_projector, lattice_projector

ENVIRONMENT = ("OPTILIB", "OPTILIBIS", "IRLIB")
_BATCH_BYTES = 400_000_000  # of band fluxes, for the stars and again for the dust
_STRAGGLERS = 16  # redshifts that are kept from the last pass, for the threads that have yet to ask for them


def check_pair(first: BinaryFile, second: BinaryFile) -> None:
    """Refuse stellar files that cannot be two halves of one library."""
    if not np.array_equal(first.wavelength, second.wavelength):
        raise InputError(f"{first.path} and {second.path} have different wavelengths")


def stellar_table(files: Sequence[BinaryFile]) -> Table:
    """The parameters of the models of stellar files, whose numbers start again in each."""
    return {name: np.concatenate([file.table[name] for file in files]) for name in files[0].table}


@dataclass(frozen=True)
class BinaryLibrary:
    """Two stellar ``.bin`` files and a dust one.

    The models have the few digits that ``.lbr`` files give them, since MAGPHYS pairs and bins them by those.

    Attributes
    ----------
    redshifts
        If given, in ascending order, the spectra are integrated at these very redshifts as the colour
        programs would, instead of being interpolated between fixed ones.
    """

    files: tuple[BinaryFile, ...]
    redshifts: tuple[float, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.paths, self.redshifts)

    @property
    def paths(self) -> list[Path]:
        """Of the first and second stellar file, and of the dust file."""
        return [file.path for file in self.files]

    @property
    def source(self) -> str:
        return os.pathsep.join(map(str, self.paths))

    has_spectra, model = True, None

    @property
    def description(self) -> str:
        return f"{self.files[0].version.name} MAGPHYS files {', '.join(path.name for path in self.paths)}"

    @property
    def conventions(self) -> Conventions:
        return self.files[0].version.conventions

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.paths, whole=True)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return reported(self.emission.stars, self.emission.dust)

    @cached_property
    def _stellar_table(self) -> Table:
        table = stellar_table(self.files[:2])
        # The colour program leaves out models by their age before it is rounded.
        return lbr.STELLAR[self.files[0].version.name].as_printed(table) | {"tform": table["tform"]}

    @cached_property
    def emission(self) -> Emission:
        *stars, dust = self.files
        starlight = StreamedSpectra(stars, self._stellar_table["mstar"])
        return Emission(
            stellar_models(self._stellar_table),
            dust_models(lbr.DUST[dust.version.name].as_printed(dust.table)),
            starlight,
            StreamedSpectra([dust]),
            partial(starlight.spectrum, column=1),
            BinaryHistories(stars, self._stellar_table["mstar"]),
        )

    @property
    def wavelengths(self) -> tuple[Floats, Floats]:
        """Of the stellar and of the dust spectra."""
        return self.files[0].wavelength, self.files[2].wavelength

    def pair(self, star: int, dust: int, redshift: float) -> tuple[Model, Model]:
        """The records of two models, by their positions in the library."""
        file, position = locate(self.files[:2], star)
        return file.model(position), self.files[2].model(dust)

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> Projector:
        """Band fluxes at any redshift."""
        if not self.redshifts:
            return lattice_projector(self.emission, filters, conventions, threads)
        stars, dust = (
            _Passes(Integrator(StreamedSpectra(files), files[0].is_dust, filters, conventions, threads), self)
            for files in (self.files[:2], self.files[2:])
        )
        per_mass = partial(stars.at, factor=1 / self._stellar_table["mstar"])
        at = lru_cache(1)(checked_projector(self.emission, filters, conventions, per_mass, dust.at))
        return lambda redshift: at(zlibs.as_listed(redshift))


def _reopen(paths: list[Path], redshifts: tuple[float, ...]) -> BinaryLibrary:
    return BinaryLibrary(tuple(map(open_binary, paths)), redshifts)


class _Passes:
    """Integrates spectra at many of a library's `redshifts` in each pass over the files."""

    def __init__(self, integrator: Integrator, library: BinaryLibrary) -> None:
        self.integrator, self.lock, redshifts = integrator, threading.Lock(), library.redshifts
        models = max(len(library.emission.stars), len(library.emission.dust))
        # Small libraries are limited by the weights instead: a float64 for each band and wavelength.
        row = 4 * models + 8 * len(integrator.spectra.wavelength)
        most = max(_BATCH_BYTES // (row * max(int(self._bands(redshifts).sum()), 1)), 1)
        size = math.ceil(len(redshifts) / math.ceil(len(redshifts) / most))
        self.batches = {z: batch for batch in batched(redshifts, size, strict=False) for z in batch}
        self.held: dict[float, tuple[Bools, Floats]] = {}

    def _bands(self, redshifts: Sequence[float]) -> Bools:
        return self.integrator.sees(redshifts[0]) | self.integrator.sees(redshifts[-1])

    def at(self, wanted: Bools, redshift: float, factor: Floats | float = 1) -> Floats:
        with self.lock:
            if redshift not in self.held:
                last = list(self.held)[-_STRAGGLERS:]
                self.held = {z: (self.held[z][0], self.held[z][1].copy()) for z in last}
                batch = self.batches.get(redshift, (redshift,))
                bands = self._bands(batch)
                fluxes = self.integrator.fluxes(bands, np.array(batch))
                self.held |= {z: (bands, flux) for z, flux in zip(batch, fluxes, strict=True)}
            bands, flux = self.held[redshift]
        printed = np.empty((np.count_nonzero(wanted), flux.shape[1]), np.float32)
        # One band at a time stays in the processor's cache.
        for row, band in zip(printed, compress(flux, wanted[bands]), strict=True):
            np.multiply(lbr.flux_as_printed(band), factor, out=row)
        return printed
