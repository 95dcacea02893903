"""Draws from the prior at a galaxy's redshift and mass, to show what the data have added."""

from collections.abc import Mapping

import numpy as np

from csed.arrays import Floats, Ints
from csed.models.conventions import Conventions
from csed.models.library import Library, Models
from csed.models.redshifts import Redshifts
from csed.models.view import View, band_model, model_under
from csed.photometry.curves import monochromatic
from csed.posterior.ensemble import Ensemble
from csed.posterior.posterior import Posterior
from csed.posterior.summed import SummedPosterior, pair_values

CANDIDATES = 8192  # of which energy balance and the age of the universe may leave a tenth
_ANY_BAND = (monochromatic("any", "1 um"),)


def prior_values(posterior: Posterior) -> Mapping[str, Floats]:
    """Each parameter, for galaxies with this one's median redshift and with the masses of its draws."""
    log_mass = np.resize(posterior.draws.values["log_mstar"], CANDIDATES).astype(float)
    if isinstance(posterior, SummedPosterior):
        stars, dust = posterior.stars, posterior.dust
        star, partner = _pairs(stars, dust, posterior.conventions, posterior.universe_age)
        return pair_values(posterior.parameters, stars, dust, star, partner, 10 ** log_mass[: len(star)])
    model = model_under(posterior.library, posterior.conventions)
    seen = View(band_model(model, _ANY_BAND, True), Redshifts(posterior.redshift))
    points, kept = _points(seen, log_mass if posterior.mass_priors else None)
    return seen.light(points).values(model, log_mass[kept])


def prior_histories(
    library: Library, conventions: Conventions, sampled: bool, redshift: float, log_mass: float | None
) -> Ensemble:
    """For one solar mass, from a library's priors if they are `sampled` or else from its pairs.

    The priors that depend on mass are those at `log_mass`, unless that is None.
    """
    if not sampled:
        emission = library.emission
        assert emission
        star, _ = _pairs(emission.stars, emission.dust, conventions, conventions.cosmology.age(redshift))
        equal = np.ones(len(star))
        return Ensemble(emission.histories, emission.stars.values["age"], star, equal / len(star), equal)
    seen = View(band_model(model_under(library, conventions), _ANY_BAND, True), Redshifts(redshift))
    points, _ = _points(seen, None if log_mass is None else np.array([log_mass]))
    stars = seen.model.stars
    return Ensemble.sampled(stars, seen.galaxies(points).unit[:, : stars.dimensions], np.ones(len(points)))


def _points(seen: View, log_mass: Floats | None) -> tuple[Floats, Ints]:
    """Those that the model allows, and their places among the candidates."""
    points = np.random.default_rng(0).standard_normal((CANDIDATES, seen.size), np.float32)
    if log_mass is not None:
        points[:, : len(seen.model.variates)] += seen.model.means(log_mass)
    kept = np.flatnonzero(np.exp(seen.light(points).conditions[:, 1]))
    return points[kept], kept


def _pairs(stars: Models, dust: Models, rules: Conventions, universe_age: float) -> tuple[Ints, Ints]:
    """The positions of the models of some pairs, each of those that a plain sum counts being as likely."""
    random = np.random.default_rng(0)
    young = rules.allows(stars.values) & (stars.values.get("age", 0) <= universe_age)
    star = random.choice(np.flatnonzero(young), CANDIDATES)
    partner = random.choice(np.flatnonzero(rules.allows(dust.values)), CANDIDATES)
    balanced = np.abs(stars.values["fmu_sfh"][star] - dust.values["fmu_ir"][partner]) <= rules.window
    return star[balanced], partner[balanced]
