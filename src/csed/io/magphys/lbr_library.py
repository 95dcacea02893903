"""A folder of ``.lbr`` files as a `Library`."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path

import numpy as np

from csed.errors import InputError
from csed.io.magphys import lbr, zlibs
from csed.io.magphys.columns import dust_models, stellar_models
from csed.io.magphys.fingerprint import fingerprint
from csed.io.magphys.versions import Version
from csed.models.conventions import Conventions
from csed.models.library import BandFluxes, Projector, reported
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter


@dataclass(frozen=True)
class MagnitudeLibrary:
    """The ``.lbr`` files in `folder`, a pair for each of `redshifts`."""

    folder: Path
    version: Version
    redshifts: tuple[float, ...]
    emission = None

    @property
    def source(self) -> str:
        return str(self.folder)

    has_spectra, model = False, None

    @property
    def description(self) -> str:
        return f"{self.version.name} MAGPHYS .lbr files in {self.folder.name}"

    @property
    def conventions(self) -> Conventions:
        return self.version.conventions

    @cached_property
    def fingerprint(self) -> str:
        # Not whole: a run may need few of the files, and one that is made again differs throughout.
        files = (self.folder / layout.name(z) for z in self.redshifts for layout in self._layouts)
        return fingerprint(filter(Path.exists, files))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        stars, dust = (dict.fromkeys(["index", *layout.columns], np.empty(0)) for layout in self._layouts)
        return reported(stellar_models(stars), dust_models(dust))

    @property
    def _layouts(self) -> tuple[lbr.LbrLayout, lbr.LbrLayout]:
        return lbr.STELLAR[self.version.name], lbr.DUST[self.version.name]

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> Projector:
        """Band fluxes from the files nearest in redshift."""
        lock, redshifts = threading.Lock(), np.array(self.redshifts)

        @lru_cache(3)
        def read(redshift: float) -> BandFluxes:
            (stars, sees_stars, star_flux), (dust, sees_dust, dust_flux) = (
                lbr.read_lbr(self.folder / layout.name(redshift), layout, filters, redshift)
                for layout in self._layouts
            )
            for band, flux in zip(compress(filters, sees_dust), dust_flux, strict=True):
                if band.fitted and not flux.any():
                    raise InputError(f"{band.name} lies beyond the dust models: switch the band off")
            return BandFluxes(
                stellar_models(stars),
                dust_models(dust),
                sees_stars,
                sees_dust,
                np.ascontiguousarray(star_flux / stars["mstar"], np.float32),
                np.ascontiguousarray(dust_flux, np.float32),
            )

        def at(redshift: float) -> BandFluxes:
            with lock:
                return read(zlibs.nearest(redshifts, redshift))

        return at
