"""A model as seen in some bands at some redshifts: the sampler's target, and the light of any points."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
lazy from scipy.special import ndtr, ndtri

from csed.arrays import Floats, Ints
from csed.compiled import sampler
from csed.errors import InputError
from csed.models.band_model import BandModel
from csed.models.compiled import NO_CURVE, Curve, compiled_model, in_bands
from csed.models.conventions import Conventions
from csed.models.galaxies import Galaxies
from csed.models.histories import GYR
from csed.models.library import Library
from csed.models.light import Light
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.photometry.bands import Filter
from csed.threads import shared_cache

# Across a range of redshifts every band meets the 2175 Å bump, which would take the most nodes for all.
LATTICE_NODES = 3


class View:
    """A point has the model's variates, one for the redshift if that is free, and one for the mass.

    The work is done in NumPy if one of the recipe's families is not compiled, or `compiled` is false.
    Several threads may share a view.
    """

    def __init__(self, bands: BandModel, redshifts: Redshifts, compiled: bool = True) -> None:
        self.bands, self.model, self.redshifts = bands, bands.model, redshifts
        self._form, free = compiled_model(self.model), redshifts.high is not None
        self._compiled = compiled and self._form.supported
        if free and not self._compiled:
            raise InputError(
                "a free redshift needs a recipe with only the families that the sampler has compiled"
            )
        self.universe_ages = np.array([self.model.conventions.cosmology.age(z) for z in redshifts.nodes])
        self.model.young_enough(self.universe_ages[0])
        self.size = len(self.model.variates) + free + 1
        self._counts = bands.counts(*redshifts.nodes[[0, -1]])
        if free and redshifts.nodes[-1] + 1 > 1.2 * (redshifts.low + 1):
            self._counts = tuple(min(count, LATTICE_NODES) for count in self._counts)
        self._first = bands.at(redshifts.low, self._counts)

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        others = (self.bands.at(redshift, self._counts) for redshift in self.redshifts.nodes[1:])
        return self._form.model_arguments(self.bands, self._first, others, len(self.redshifts.nodes))

    @cached_property
    def _edges(self) -> Floats:
        return np.array([self._form.edges(age) for age in self.universe_ages.tolist()])

    def galaxies(self, points: Floats, redshift: Floats | None = None) -> Galaxies:
        """Those at these points, and at these redshifts if there is a choice."""
        return Galaxies.at(self.model, points, self.redshifts, redshift)

    def light(self, points: Floats, redshift: Floats | None = None) -> Light:
        """Of those galaxies."""
        if not self._compiled:
            return Light.of(self.galaxies(points), self.bands, self._first)
        nodes = np.zeros(len(points), int) if redshift is None else self.redshifts.nearest(redshift)
        return self._form.light(self.describe(points, nodes), self._edges, nodes)

    def describe(self, points: Floats, nodes: Ints) -> dict[str, Floats]:
        """What the compiled model makes of points at these nodes, each on a scale of its own."""
        found: dict[str, Floats] = sampler().Model(**self._arguments).describe(points, nodes)
        return found

    def distance(self, redshift: Floats) -> Floats:
        """The luminosity distance in Mpc, anywhere on a lattice."""
        return redshift * np.interp(redshift, self.redshifts.nodes, self._distances_per_redshift)

    @cached_property
    def _distances_per_redshift(self) -> Floats:
        return np.array([self.model.conventions.cosmology.distance(z) / z for z in self.redshifts.nodes])

    @cached_property
    def young_shares(self) -> Floats:
        """At each node, the share of the points that are younger than the universe."""
        if self.model.follows_trend or not (age := self.model.stars.history.priors.get("age")):
            return np.ones(len(self.universe_ages))
        shares = np.array([age.below(each / GYR) for each in self.universe_ages], float)
        return shares / shares[0]

    def made_young(self, points: Floats, node: int) -> Floats:
        """Draws from the priors, with their ages moved into that share."""
        if (share := self.young_shares[node]) < 1 and (age := self.model.age_variate) is not None:
            points = points.copy()
            points[:, age] = ndtri(ndtr(points[:, age]) * max(share, 1e-6))
        return points

    def target(self, likelihood: Any, places: Curve = NO_CURVE, log_weight: Curve = NO_CURVE) -> Any:
        """What the sampler samples, given its ``Likelihood`` for a galaxy.

        For a free redshift, `places` turns its variate into a position among the nodes, and `log_weight`
        gives the logarithm of the prior's density in that variate over the standard normal one. The
        likelihood is then of fluxes at 1 Mpc.
        """
        if self._compiled:
            arguments, bands = self._arguments, np.asarray(likelihood.bands)
            if self.redshifts.high is None and len(bands) < len(self.bands.filters):
                arguments, bands = in_bands(arguments, bands), np.arange(len(bands), dtype=np.int32)
            return sampler().GalaxyTarget(
                sampler().Model(**arguments),
                likelihood,
                bands,
                self._form.has_gradient,
                self._form.stretches,
                self._form.starts,
                places,
                log_weight,
            )

        def log_probability(points: Floats) -> Floats:
            light = self.light(points)
            return likelihood(points, light.flux, light.variance, *light.conditions.T)[0]

        return sampler().FunctionTarget(log_probability, self.size)


@lru_cache(8)
def model_under(library: Library, conventions: Conventions) -> SEDModel:
    """A library's model, with other rules than its own if need be."""
    assert library.model
    own = conventions is library.conventions
    return library.model if own else replace(library.model, conventions=conventions)


band_model = lru_cache(16)(BandModel)


def view(
    model: SEDModel, filters: tuple[Filter, ...], redshifts: Redshifts, rest_frame: bool = False
) -> View:
    """A `View`. The latest are kept, for galaxies that share their redshifts."""
    made = _single if redshifts.high is None else _lattice
    return made(band_model(model, filters, rest_frame), redshifts)


def _whole_view(bands: BandModel, redshifts: Redshifts) -> View:
    whole = View(bands, redshifts)
    _ = whole._arguments
    return whole


# A lattice takes seconds to make, so it is made once for all threads, and no single redshift displaces it.
_single, _lattice = lru_cache(8)(View), shared_cache(_whole_view, 4)
