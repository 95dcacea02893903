"""A library that stores no models, because its recipe has too many parameters for any list to cover."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from csed.errors import InputError
from csed.models import store
from csed.models.built import digest
from csed.models.conventions import Conventions
from csed.models.parameters import Parameter
from csed.models.recipe import Recipe, read_recipe
from csed.models.sed_model import SEDModel
from csed.photometry.bands import Filter


class FlexibleLibrary:
    """A `Library` for the sampler alone: a shipped recipe, or the folder that `build_library` wrote."""

    emission, has_spectra = None, True

    def __init__(self, source: str | Path) -> None:
        self._source, checksums = source, []
        if isinstance(source, Path):
            manifest, arrays = store.read(source)
            self._recipe = Recipe(manifest["recipe"], stored=arrays)
            checksums = [file["crc32"] for file in manifest["files"].values()]
        else:
            self._recipe = read_recipe(source)
        self.source, self.fingerprint = str(source), digest(self._recipe.table, *checksums)
        self.description = self._recipe.description

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[str | Path]]:
        return FlexibleLibrary, (self._source,)

    def __repr__(self) -> str:
        return f"<{self.description}>"

    @property
    def conventions(self) -> Conventions:
        """How it is fitted, unless the caller says otherwise."""
        return self._recipe.conventions

    @property
    def model(self) -> SEDModel:
        """Its priors and physics."""
        return self._recipe.model

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters that fits with it report."""
        return self.model.parameters

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> NoReturn:
        """Refuse, as there is nothing to project."""
        raise InputError(no_members(self.description))


def no_members(description: str) -> str:
    """Why a plain sum is refused."""
    return (
        f"{description.partition(',')[0]} has no list of models to sum, so it cannot be used with "
        "--no-refine, --exact or --legacy (refine=False, exact=True): name one that has, such as classic"
    )
