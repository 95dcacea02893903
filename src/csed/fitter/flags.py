"""What to know before quoting a number from a sampled fit."""

import math
from functools import lru_cache

import numpy as np

from csed.arrays import Bools, Floats
from csed.fitter.draws import Draws
from csed.inference.likelihood import Likelihood
from csed.models.band_model import COUNT_STEP
from csed.models.parameters import EDGE_PARAMETERS, EDGE_SHARE
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.models.view import View, band_model
from csed.photometry.curves import monochromatic
from csed.photometry.plausibility import impossible_masses
lazy from csed.inference.scan import Scanned
lazy from csed.posterior.redshift import RedshiftDistribution

EDGE_VARIATE = 2.326  # a normal variate is beyond this with the probability `EDGE_SHARE`
PRIOR_DRAWS = 2048
# In errors, the model's own included. Student's t with 5 degrees of freedom is beyond it 3% of the time.
OUTLIER = 3.0
# A nucleus dominates if it gives this share of the light at the rest wavelengths (µm) that weigh the stars.
DOMINANT, WEIGHING = 0.5, (0.3, 2.5)


def prior_edges(model: SEDModel, draws: Draws, means: Floats, redshift: float) -> dict[str, bool]:
    """The flags for medians in the far tails of the priors, whose variates have these `means`."""
    places = {name: k for k, (name, _) in enumerate(model.variates) if name in EDGE_PARAMETERS}
    half, columns = len(draws.points) // 2, [*places.values()]
    medians = np.partition(draws.points[:, columns], half, axis=0)[half] - means[columns]
    beyond = dict(zip(places, np.abs(medians) > EDGE_VARIATE, strict=True))
    low, high = _ssfr_edges(model, math.floor(math.log1p(redshift) / COUNT_STEP))
    beyond["log_ssfr"] = low < high and not low <= np.partition(draws.values["log_ssfr"], half)[half] <= high
    return {f"prior_edge:{p.name}": bool(beyond[p.name]) for p in model.parameters if p.name in beyond}


@lru_cache(128)
def _ssfr_edges(model: SEDModel, step: int) -> Floats:
    view = View(band_model(model, _ANY_BAND, True), Redshifts(math.expm1(step * COUNT_STEP)))
    light = view.light(np.random.default_rng(0).normal(size=(PRIOR_DRAWS, view.size)))
    return np.quantile(light.values(model, np.zeros(PRIOR_DRAWS))["log_ssfr"], [EDGE_SHARE, 1 - EDGE_SHARE])


def outliers(likelihood: Likelihood, residuals: Floats) -> Bools:
    """Which bands Student's t treats as wrong, given each draw's residuals."""
    typical = residuals.mean(axis=0)
    return (np.where(likelihood.is_limit, -typical, np.abs(typical)) > OUTLIER) & bool(likelihood.freedom)


def is_agn_dominated(draws: Draws, likelihood: Likelihood, rest_wavelength: Floats) -> bool:
    """Whether a nucleus probably outshines the stars in the bands that come nearest to weighing them."""
    measured = np.flatnonzero(likelihood.fitted & ~likelihood.is_limit & (rest_wavelength > 0))
    if not (len(measured) and draws.light.nuclear.any()):
        return False
    beyond = np.abs(np.log(rest_wavelength[measured] / np.clip(rest_wavelength[measured], *WEIGHING)))
    bands = measured[beyond == beyond.min()]
    shares = draws.light.agn[:, bands] / np.maximum(draws.light.flux[:, bands], 1e-30)
    return bool(np.mean(shares.mean(axis=1) > DOMINANT) > 0.5)


def has_impossible_mass(draws: Draws, distances: Floats) -> bool:
    """Whether most draws have a mass that no galaxy at their distance could have."""
    return sum(impossible_masses(draws.values["log_mstar"], distances).values()) > len(distances) / 2


def of_redshift(pdf: RedshiftDistribution, scanned: Scanned) -> dict[str, bool]:
    """The flags of a fit whose redshift is free."""
    return {"star_like": scanned.star_like, "redshift_edge": pdf.is_piled}


_ANY_BAND = (monochromatic("any", "1 um"),)
