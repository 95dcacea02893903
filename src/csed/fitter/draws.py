"""Running the sampler on one galaxy until its draws can be trusted."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.inference.likelihood import LN10, Likelihood
from csed.inference.sampler import Effort, independent_draws, sample
from csed.models.light import Light
from csed.models.view import View

# Convergence is judged by these parameters. With fewer independent draws than the first number the fit is
# made again with so many times the chains, and with fewer than the second it is flagged.
WATCHED = ("log_mstar", "log_sfr", "log_ldust", "log_mdust", "tau_v", "log_age_mass", "metallicity")
ENOUGH_DRAWS, FEW_DRAWS, MORE_CHAINS = 100, 40, 3


@dataclass(frozen=True, eq=False)
class Draws:
    """Equally weighted, with a row of each array for each.

    Attributes
    ----------
    points, light, values
        The variates, what the model makes of them, and every parameter by name.
    log_likelihood
        Of the data alone.
    log_evidence, n_eff
        As in `Posterior`.
    """

    points: Floats
    light: Light
    values: dict[str, Floats]
    log_likelihood: Floats
    log_evidence: float
    n_eff: float

    @classmethod
    def sampled(cls, view: View, likelihood: Any, seed: np.random.SeedSequence) -> Draws:
        """For the compiled form of a galaxy's likelihood."""
        target = view.target(likelihood)
        usual = Effort.usual(target.has_gradient)
        for effort in (usual, usual.times(MORE_CHAINS)):
            particles = sample(target, seed, effort)
            light = view.light(particles.points)
            _, log_likelihood, log_mass = likelihood(
                particles.points, light.flux, light.variance, *light.conditions.T
            )
            values = light.values(view.model, log_mass.astype(float) / LN10)
            n_eff = independent_draws(np.array([values[name] for name in WATCHED]).T)
            if n_eff >= ENOUGH_DRAWS:
                break
        return cls(particles.points, light, values, log_likelihood, particles.log_evidence, n_eff)


def galaxy_seed(seed: int, likelihood: Likelihood) -> np.random.SeedSequence:
    """Each galaxy gets draws of its own, which its name, its units and its place in a catalogue do not change."""
    signal = np.arcsinh((likelihood.flux / likelihood.error)[likelihood.fitted]).astype(np.float16)
    return np.random.SeedSequence([seed, zlib.crc32(signal)])
