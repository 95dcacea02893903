"""Storing each galaxy's joint draws with a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csed.errors import InputError
from csed.models.parameters import Parameter
from csed.photometry.catalog import Catalog
from csed.posterior.posterior import MAX_SAMPLES, Posterior
from csed.survey.products import Field, Product

PREFIX = "samples_"  # of the array of each parameter


@dataclass(frozen=True)
class StoredSamples(Product):
    """Stores `Posterior.samples`, in double precision so that they come back the same."""

    parameters: tuple[Parameter, ...]
    count: int

    def __post_init__(self) -> None:
        if not (isinstance(self.count, int | np.integer) and 1 <= self.count <= MAX_SAMPLES):
            raise InputError(f"the number of samples must be from 1 to {MAX_SAMPLES:,}, not {self.count!r}")

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"samples": int(self.count)}

    @property
    def fields(self) -> Mapping[str, Field]:
        return {PREFIX + each.name: Field("float64", (int(self.count),)) for each in self.parameters}

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, ArrayLike]:
        values = posterior.draws.values
        return {PREFIX + each.name: np.resize(values[each.name], self.count) for each in self.parameters}
