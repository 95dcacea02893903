"""The first paper's internal test: fitting a library's own models, with them and without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csed import Fitter
from csed.arrays import Ints
from csed.models.conventions import Conventions
from csed.models.library import Library, Projector
from csed.photometry.bands import Filter
from csed.posterior.sfh import best_model
from experiments.bands import PAPER, REDSHIFT

COUNT = 200
MASS = 1e10


@dataclass(frozen=True)
class Without:
    """A library that leaves some stellar models out, by making them older than any universe."""

    library: Library
    left_out: Ints

    def __getattr__(self, name: str) -> Any:
        return getattr(self.library, name)

    def projector(self, filters: Sequence[Filter], conventions: Conventions, threads: int) -> Projector:
        fluxes = self.library.projector(filters, conventions, threads)(REDSHIFT)
        age = fluxes.stars.values["age"].copy()
        age[self.left_out] = 1e12
        fluxes = replace(fluxes, stars=replace(fluxes.stars, values={**fluxes.stars.values, "age": age}))
        return lambda _: fluxes


def fit_members(library: str) -> dict[str, dict[str, Any]]:
    """For the plain library sum with and without the members, an array of each measure over them."""
    fitter = Fitter(list(PAPER), library, refine=False)
    conventions = fitter.conventions
    fluxes = fitter.library.projector(fitter.filters, conventions, fitter.threads)(REDSHIFT)
    random, values = np.random.default_rng(1), fluxes.stars.values
    stars = random.permutation(len(fluxes.stars))
    dust = random.integers(len(fluxes.dust), size=len(stars))
    balanced = np.abs(values["fmu_sfh"][stars] - fluxes.dust.values["fmu_ir"][dust]) < conventions.window
    chosen = np.flatnonzero(balanced & (values["age"][stars] < fluxes.max_age))[:COUNT]
    stars, dust = stars[chosen], dust[chosen]

    flux = fluxes.of_pairs(stars, dust)
    flux *= MASS / (conventions.jansky * conventions.cosmology.distance(REDSHIFT) ** 2)
    fitters = {"included": fitter, "left out": fitter.replace(library=Without(fitter.library, stars))}
    results = {}
    for case, each in fitters.items():
        rows = [_measure(each, *member) for member in zip(flux.T, stars, strict=True)]
        results[case] = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return results


def _measure(fitter: Fitter, flux: Any, star: int) -> dict[str, float]:
    posterior = fitter.fit(flux, flux * list(PAPER.values()), REDSHIFT)
    history = posterior.sfh(sampling="point")
    truth = best_model(posterior.emission, star, MASS).rates(history.times, averaged=False)[:, 0]
    inside = ((history.p16 <= truth) & (truth <= history.p84))[np.isfinite(truth)]
    return {
        "chi2": posterior.chi2,
        "found": np.allclose(history.best, truth, rtol=1e-3, equal_nan=True),
        "inside": inside.mean(),
        **{of: history.recovery(truth, of).mass_error for of in ("median", "best")},
    }
