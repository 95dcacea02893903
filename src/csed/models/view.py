"""A model as it is seen in some bands at one redshift: the sampler's target, and the light of any points."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.compiled import sampler
from csed.models.band_model import BandModel
from csed.models.compiled import compiled_model, described, sampler_model
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.light import Light
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.photometry.bands import Filter


class View:
    """A point has the model's variates, and then one for the mass. Several threads may share a view.

    The work is done in NumPy if the compiled sampler lacks one of the recipe's families, or `compiled` is false.
    """

    def __init__(self, bands: BandModel, redshifts: Redshifts, compiled: bool = True) -> None:
        self.bands, self.model, self.redshifts, redshift = bands, bands.model, redshifts, redshifts.low
        self.universe_age = self.model.conventions.cosmology.age(redshift)
        self.model.young_enough(self.universe_age)
        self.size, self._tables = len(self.model.variates) + 1, bands.at(redshift)
        self._compiled = compiled and compiled_model(self.model).supported

    @cached_property
    def _packed(self) -> dict[str, Floats]:
        return {
            name: table[None]
            for name, table in compiled_model(self.model).tables(self.bands, self._tables).items()
        }

    def _sampler_model(self) -> Any:
        return sampler_model(self.bands, self._tables, self._packed, np.zeros(2, np.float32))

    def light(self, points: Floats) -> Light:
        """Of the galaxies at these points."""
        if not self._compiled:
            return Light.of(self.redshifts.galaxies(self.model, points), self.bands, self._tables)
        return described(self.model, self._sampler_model().describe(points), np.array([self.universe_age]))

    def target(self, likelihood: Any) -> Callable[[Floats], Floats]:
        """What the sampler samples, given its ``Likelihood`` for a galaxy."""
        if self._compiled:
            target = self._sampler_model()
            target.likelihood = likelihood
            return target

        def log_probability(points: Floats) -> Floats:
            light = self.light(points)
            return likelihood(points, light.flux, light.variance, *light.conditions.T)[0]

        return sampler().FunctionTarget(log_probability, self.size)


@lru_cache(8)
def model_under(library: Library, conventions: Conventions) -> SEDModel:
    """A library's model, with other rules than its own if need be."""
    assert library.model
    return (
        library.model
        if conventions is library.conventions
        else replace(library.model, conventions=conventions)
    )


band_model = lru_cache(16)(BandModel)


@lru_cache(8)
def view(
    model: SEDModel, filters: tuple[Filter, ...], redshifts: Redshifts, rest_frame: bool = False
) -> View:
    """A `View`. The latest are kept, for galaxies that share a redshift."""
    return View(band_model(model, filters, rest_frame), redshifts)
