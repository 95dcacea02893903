"""Fitting an X-ray luminosity, which the models hold as the flux of a line."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from csed.models import corona
from csed.photometry.galaxy import Galaxy
from csed.posterior.posterior import DETECTION_SIGMA, Posterior

# A detection's error is lost in the relation's scatter, which the model holds. Fitted as it is, it would only
# let Student's t dismiss the X-rays as an outlier, so it is cut to this share.
DETECTION_ERROR = 0.02


def fit_with_x_rays(
    fit: Callable[[Galaxy], Posterior], galaxy: Galaxy, bands: list[int], distance: float
) -> Posterior:
    """`fit` a galaxy at this distance in Mpc, whose `bands` are in erg/s both before and after."""
    area, flux, error = corona.area(distance, galaxy.magnification), galaxy.flux.copy(), galaxy.error.copy()
    stretch = corona.slope(flux[bands]) / area
    flux[bands], error[bands] = corona.flux(flux[bands], area), error[bands] * stretch
    detected = (flux[bands] >= DETECTION_SIGMA * error[bands]) & ~galaxy.upper_limit[bands]
    error[bands] = np.where(detected, np.minimum(error[bands], DETECTION_ERROR * flux[bands]), error[bands])
    posterior = fit(replace(galaxy, flux=flux, error=error))
    model = posterior.model_flux.astype(float)
    model[bands] = corona.luminosity(model[bands], area)
    # The evidence is a density in the units of the data.
    jacobian = float(np.nansum(np.log(stretch[~galaxy.upper_limit[bands]])))
    return replace(posterior, galaxy=galaxy, model_flux=model, log_evidence=posterior.log_evidence + jacobian)
