"""Tempered sequential Monte Carlo. ``_kernel/sampling/README.md`` explains it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.compiled import sampler
from csed.errors import NoFitError

PRIOR_CALLS = 100_000  # at most, in search of particles that the priors allow
CORRELATION_NOISE = 2.0  # over the root of the number of chains: smaller ones are left out of the proposals
BATCHES = 16  # of chains, whose scatter measures the Monte Carlo error


@dataclass(frozen=True)
class Effort:
    """How long the sampler works.

    Attributes
    ----------
    chains
        A multiple of 64.
    stage, last
        For each power below 1, and then for the posterior itself: how many states of each chain become
        particles; how far the chains go, in steps to an independent point; and the evaluations of each chain
        after which they stop all the same.
    acceptance
        The share of moves that the step is tuned to have accepted.
    effective_fraction
        Of the particles, after each rise in the likelihood's power.
    """

    chains: int
    stage: tuple[int, float, int]
    last: tuple[int, float, int]
    acceptance: float
    effective_fraction: float

    @classmethod
    def usual(cls, has_gradient: bool) -> Effort:
        """What gives medians to about a tenth of their 68% half-width."""
        if has_gradient:
            return cls(64, (8, 1.3, 100), (16, 5.0, 220), 0.85, 0.3)
        return cls(256, (4, 1.0, 48), (4, 1.5, 100), 0.35, 0.5)

    def times(self, factor: int) -> Effort:
        """With so many times the chains, which also go farther."""
        depth, distance, limit = self.stage
        return replace(self, chains=self.chains * factor, stage=(depth, 2 * distance, 2 * limit))


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally weighted draws from a posterior.

    Attributes
    ----------
    points
        Of shape (draws, variates). The states of one chain are neighbours, and so are related chains.
    log_evidence
        The natural logarithm of the likelihood's mean over the prior.
    calls
        Of the likelihood.
    """

    points: Floats
    log_evidence: float
    calls: int


def sample(target: Any, seed: np.random.SeedSequence, effort: Effort | None = None) -> Particles:
    """Draws from the posterior of one of the compiled sampler's targets."""
    effort = effort or Effort.usual(target.has_gradient)
    smc = sampler().Sampler(target, effort.chains, effort.last[0], seed)
    if not smc.start(effort.last[0], PRIOR_CALLS):
        raise NoFitError("the priors allow no energy-balanced model at this redshift")
    while smc.power < 1:
        smc.advance(effort.effective_fraction, CORRELATION_NOISE / effort.chains**0.5)
        smc.run(*(effort.stage if smc.power < 1 else effort.last), effort.acceptance)
    return Particles(smc.states().transpose(1, 0, 2).reshape(-1, target.size), smc.log_evidence, smc.calls)


def independent_draws(values: Floats) -> float:
    """How many the particles are worth, judged by some quantities: a column of `values` for each.

    Resampling keeps the descendants of one particle side by side, so batches of neighbours have little in
    common, and the scatter of their means shows the error that shared ancestors and slow chains cause.
    """
    values = values[:, np.ptp(values, axis=0) > 0]
    # Which third of the draws a value is in, so that no tail decides.
    low, high = np.sort(values, axis=0)[[len(values) // 3, 2 * len(values) // 3]]
    thirds = (values >= low).astype(float) + (values > high)
    between = (
        thirds.reshape(BATCHES, len(thirds) // BATCHES, thirds.shape[1])
        .mean(axis=1)
        .var(axis=0, ddof=1)
        .sum()
    )
    return float(min(BATCHES * thirds.var(axis=0).sum() / between, len(values))) if between else 1.0
