"""A library that was built from a recipe."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.models import store
from csed.models.conventions import Conventions
from csed.models.grids import STELLAR_WAVELENGTH
from csed.models.infrared import BasisSpectra, DustPrior
from csed.models.library import Emission, Models, Projector, reported
from csed.models.parameters import Parameter
from csed.models.projection import DenseSpectra, lattice_projector
from csed.models.recipe import Recipe
from csed.models.sed_model import SEDModel
from csed.models.stars import DrawnHistories, StellarPrior
from csed.photometry.bands import Filter

# The streams of variates that one seed gives.
MEMBERS = 0
STARS, DUST = 0, 1


def digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class BuiltLibrary:
    """A `Library` in the folder that `build_library` wrote.

    Attributes
    ----------
    star_variates, dust_variates
        The point of the unit cube that each member comes from, of shape (models, dimensions).
    """

    has_spectra = True

    def __init__(self, folder: Path, name: str | None = None) -> None:
        self.folder, self._name = folder.resolve(), name
        self._manifest, self._arrays = store.read(self.folder)
        self._recipe = Recipe(self._manifest["recipe"], stored=self._arrays)
        self.star_variates: Floats = self._arrays["stars.variates"]
        self.dust_variates: Floats = self._arrays["dust.variates"]

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[str | Path]]:
        return BuiltLibrary, (self.folder,)

    def __repr__(self) -> str:
        return (
            f"<{self.description}: {len(self.star_variates)} stellar, {len(self.dust_variates)} dust models>"
        )

    @property
    def source(self) -> str:
        """The name or absolute path that opens it again."""
        return self._name or str(self.folder)

    @property
    def description(self) -> str:
        """Its name, version and stellar populations."""
        return self._recipe.description

    @property
    def fingerprint(self) -> str:
        """Changes whenever the models do, and not when they are moved."""
        # A shipped library is the same on every machine, though rounding may differ between processors.
        checksums = [] if self._name else [file["crc32"] for file in self._manifest["files"].values()]
        return digest(self._recipe.table, *checksums)

    @property
    def conventions(self) -> Conventions:
        """How it is fitted, unless the caller says otherwise."""
        return self._recipe.conventions

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters that fits with it report."""
        return reported(self.emission.stars, self.emission.dust)

    @cached_property
    def emission(self) -> Emission:
        """Its models, spectra and histories."""
        stars, dust = (
            dict(zip(self._manifest[part]["values"], self._arrays[f"{part}.values"], strict=True))
            for part in ("stars", "dust")
        )
        basis = {name[6:]: array for name, array in self._arrays.items() if name.startswith("basis.")}

        def models(part: str, values: Mapping[str, Floats], count: int) -> Models:
            extra = tuple(Parameter(*fields) for fields in self._manifest[part]["extra"])
            return Models(np.arange(1, count + 1), values, extra)

        return Emission(
            models("stars", stars, len(self.star_variates)),
            models("dust", dust, len(self.dust_variates)),
            DenseSpectra(STELLAR_WAVELENGTH, self._arrays["stars.spectra"]),
            BasisSpectra(**basis),
            self._unattenuated,
            # The prior is found late, so that a plain fit never imports the user's own families.
            DrawnHistories(lambda: self.stellar_prior, self.star_variates, stars["log_mformed"]),
        )

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> Projector:
        """A thread-safe function from a redshift to band fluxes."""
        return lattice_projector(self.emission, filters, conventions, threads, self._recipe.may_have_lines)

    @cached_property
    def stellar_prior(self) -> StellarPrior:
        """The map from the unit cube to stellar models."""
        prior = self._recipe.stars
        self._check(prior(self.star_variates[:8]).values(), self.emission.stars)
        return prior

    @cached_property
    def dust_prior(self) -> DustPrior:
        """The map from the unit cube to dust models."""
        prior = self._recipe.dust
        self._check(prior(self.dust_variates[:8])[0], self.emission.dust)
        return prior

    @cached_property
    def model(self) -> SEDModel:
        """Its priors and physics."""
        _ = self.stellar_prior, self.dust_prior  # which check that no family has changed
        return self._recipe.model

    def _unattenuated(self, index: int) -> Floats:
        young, old = self.stellar_prior(self.star_variates[[index]]).light(
            self.stellar_prior.populations.spectra
        )
        return (young + old)[0].astype(float)

    def _check(self, values: Mapping[str, Floats], members: Models) -> None:
        """Refuse to mix the stored models with those of a family that has been edited since."""
        for name, value in values.items():
            if not np.allclose(value, members.values.get(name, value)[: len(value)], rtol=1e-3, atol=1e-4):
                raise InputError(f"a family has changed since {self.folder} was built: build it again")
