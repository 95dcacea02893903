"""Tempered sequential Monte Carlo. ``_kernel/sampling/README.md`` explains it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.compiled import sampler
from csed.errors import NoFitError

PRIOR_CALLS = 100_000  # at most, in search of particles that the priors allow
BATCHES = 16
FEW_DRAWS = 30


@dataclass(frozen=True)
class Effort:
    """How long the sampler works. Distances and limits are those of the compiled ``Sampler.run``.

    Attributes
    ----------
    chains, depth
        The particles are `depth` states of each chain.
    fraction
        Of the particles, that is still effective after a rise in the likelihood's power.
    acceptance
        The share of moves that the step is tuned to have accepted.
    noise
        Correlations below this are left out of the proposals.
    distance, limit
        Of the moves at each power below 1.
    last_distance, last_limit
        Of the moves through the posterior itself.
    """

    chains: int = 256
    depth: int = 2
    fraction: float = 0.5
    acceptance: float = 0.35
    noise: float = 0.12
    distance: float = 0.5
    limit: int = 24
    last_depth: int = 4
    last_distance: float = 2.0
    last_limit: int = 100
    length: float = 0.0
    leaps: int = 1


WALKING = Effort(depth=4)
LEAPING = Effort(acceptance=0.6, length=1.3, leaps=12, distance=0.7, last_limit=60)


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally weighted draws from a posterior.

    Attributes
    ----------
    points
        Of shape (draws, variates), in random order.
    log_evidence
        The natural logarithm of the likelihood's mean over the prior.
    n_eff
        How many independent draws they are worth.
    calls
        Of the likelihood.
    """

    points: Floats
    log_evidence: float
    n_eff: float
    calls: int

    @property
    def converged(self) -> bool:
        """Whether there are enough independent draws to trust."""
        return self.n_eff >= FEW_DRAWS


def sample(target: Any, seed: np.random.SeedSequence, effort: Effort | None = None) -> Particles:
    """Draws from the posterior of one of the compiled sampler's targets."""
    effort = effort or (LEAPING if target.has_gradient else WALKING)
    smc = sampler().Sampler(target, effort.chains, effort.last_depth, seed)
    moves = effort.acceptance, effort.length, effort.leaps
    if not smc.start(effort.last_depth, PRIOR_CALLS):
        raise NoFitError("the priors allow no energy-balanced model at this redshift")
    while smc.power < 1:
        smc.advance(effort.fraction, effort.noise)
        smc.run(effort.depth, effort.distance, effort.limit, *moves)
    smc.advance(effort.fraction, effort.noise)
    smc.run(effort.last_depth, effort.last_distance, effort.last_limit, *moves)
    states = smc.states()
    points = np.random.default_rng(seed).permutation(states.reshape(-1, states.shape[2]))
    return Particles(points, smc.log_evidence, independent_draws(states), smc.calls)


def independent_draws(states: Floats) -> float:
    """How many the states of shape (depth, chains, variates) are worth, from the scatter of batches of chains.

    Resampling keeps the descendants of one particle side by side, so the batches have little in common.
    """
    depth, chains, size = states.shape
    means = states.reshape(depth, BATCHES, -1, size).mean(axis=(0, 2))
    ratio = means.var(axis=0, ddof=1) / (states.var(axis=(0, 1)) + 1e-20)
    return float(min(BATCHES / max(ratio.mean(), 1e-9), depth * chains))
