"""Fitting the redshift too: a scan finds the modes of p(z), and the sampler then weighs and explores each."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.special import softmax

from csed.arrays import Floats
from csed.errors import NoFitError
from csed.fitter.draws import Draws
from csed.fitter.windows import Window
from csed.inference.scan import Scanned, scan_of
from csed.models.redshift_prior import Estimate, log_abundance
from csed.models.sed_model import SEDModel
from csed.models.view import View
from csed.posterior.redshift import RedshiftDistribution

MAIN_MODE = 0.25  # a mode of less probability is not sampled again for want of draws
# One run's evidence is uncertain by about 0.3 in its logarithm. That shows in the weights of modes that each
# have this share, so theirs is the mean of so many runs.
RIVAL_SHARE, RIVAL_RUNS = 0.1, 3
HOPELESS = -1e20  # a logarithm of the evidence that means no model at all
FEWEST_POSSIBLE = 1e-3  # with a smaller share of the models young enough, a redshift is ruled out


@dataclass(frozen=True, eq=False)
class Search:
    """The scan of one galaxy, with its prior: the `distribution`, and the evidence over the whole range."""

    scanned: Scanned
    distribution: RedshiftDistribution
    log_evidence: float
    log_prior: partial[Floats]


class FreeRedshift:
    """For a view with a lattice, and a model that gives the priors. Several threads may share it."""

    def __init__(self, view: View, priors: SEDModel) -> None:
        self.view, self.scan, self._nodes = view, scan_of(view), view.redshifts.nodes
        self._possible = np.maximum(view.young_shares, FEWEST_POSSIBLE)
        # For each unit of redshift.
        self._log_abundance = log_abundance(priors, self._nodes) - np.log1p(self._nodes)
        self._log_abundance[view.young_shares < FEWEST_POSSIBLE] -= 1e3

    def search(self, likelihood: Any, estimate: Estimate | None) -> Search:
        """Scan a galaxy, given its compiled likelihood for fluxes at 1 Mpc and its catalogue's estimate."""
        grid = nodes = self._nodes
        if estimate:
            grid = np.union1d(nodes, estimate.grid.clip(nodes[0], nodes[-1]))
        unscaled = self._log_prior(estimate, 0.0, grid)
        total = float(np.log(np.trapezoid(np.exp(unscaled), grid)))
        scanned = self.scan(likelihood, np.interp(nodes, grid, unscaled))
        log_posterior = np.interp(grid, nodes, scanned.log_evidence) + unscaled - total
        if not (top := log_posterior.max()) > HOPELESS:
            raise NoFitError("no model has light in these bands at any redshift of the range")
        area = np.trapezoid(density := np.exp(log_posterior - top), grid)
        distribution = RedshiftDistribution(grid, density / area)
        return Search(
            scanned, distribution, float(top + np.log(area)), partial(self._log_prior, estimate, total)
        )

    def sample(
        self, likelihood: Any, search: Search, seed: np.random.SeedSequence
    ) -> tuple[Draws, RedshiftDistribution]:
        """Joint draws from all the modes, each in proportion to its evidence; and p(z)."""
        modes = search.distribution.modes
        windows = [
            Window.about(mode, search.distribution, self.view.redshifts, search.log_prior, self._possible)
            for mode in modes
        ]

        def run(k: int, insist: bool = False) -> Draws:
            return Draws.sampled(self.view, likelihood, seed.spawn(1)[0], windows[k], insist)

        runs = [run(k, mode.probability > MAIN_MODE) for k, mode in enumerate(modes)]
        rivals = np.flatnonzero(softmax([each.log_evidence for each in runs]) > RIVAL_SHARE).tolist()
        for k in rivals if len(rivals) > 1 else ():
            repeats = runs[k], *(run(k) for _ in range(RIVAL_RUNS - 1))
            runs[k], *others = (
                replace(each, log_evidence=each.log_evidence - math.log(RIVAL_RUNS)) for each in repeats
            )
            runs += others
        draws, shares = Draws.joined(self.view, likelihood, runs, np.random.default_rng(seed))
        groups = [(share, run.redshift) for share, run in zip(shares, runs, strict=True)]
        return draws, RedshiftDistribution.of_draws(self._nodes, groups)

    def _log_prior(self, estimate: Estimate | None, total: float, redshift: Floats) -> Floats:
        found = np.interp(redshift, self._nodes, self._log_abundance - self._log_abundance.max()) - total
        return found + estimate.log_density(redshift, float(np.ptp(self._nodes))) if estimate else found
