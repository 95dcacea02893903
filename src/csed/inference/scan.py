"""The evidence for a galaxy at every redshift of a range, in about a millisecond."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csed.arrays import Floats, Ints
from csed.compiled import sampler
from csed.models.milky_way import star_table
from csed.models.mixture import mixture
from csed.models.view import View
from csed.threads import shared_cache

STRIDE = 2  # the scan has every so-manieth node of the lattice
COARSE = 3  # and its first pass every so-manieth of its own
HOPELESS = 12.0  # in ln(evidence) below the best: there the first pass is left to stand
STAR_ALLOWANCE = 1.0  # in ln L, for the parameter that a star lacks (Akaike 1974)
_FIRST = np.zeros(1, np.int32)


@dataclass(frozen=True, eq=False)
class Scanned:
    """What a scan found.

    Attributes
    ----------
    log_evidence
        At each node of the lattice, were that the redshift.
    best
        Where the most probable component is: see `Scan.best_fit`.
    star_like
        Whether a star fits better than that component.
    """

    log_evidence: Floats
    best: tuple[int, int]
    star_like: bool


class Scan:
    """For a view with a lattice. Several threads may share it."""

    def __init__(self, view: View) -> None:
        self._lattice = np.arange(len(view.redshifts.nodes))
        self._nodes = _every(STRIDE, len(self._lattice))
        self._redshifts = view.redshifts.nodes[self._nodes]
        self._coarse = _every(COARSE, len(self._nodes))
        self._compiled = sampler().Scan(mixture(view, self._nodes))
        self._stars = sampler().Scan(star_table(view.bands.filters))

    def __call__(self, likelihood: Any, log_prior: Floats) -> Scanned:
        """For the compiled likelihood of fluxes at 1 Mpc. The prior at each node guides the detail."""
        log_prior, places = log_prior[self._nodes], np.arange(len(self._nodes), dtype=np.int32)
        rough = _log_sum(self._compiled(likelihood, self._coarse)[0])
        log_evidence = np.interp(places, self._coarse, rough)
        posterior = log_evidence + log_prior
        hopeful = np.convolve(posterior > posterior.max() - HOPELESS, np.ones(2 * COARSE - 1))
        chosen = places[hopeful[COARSE - 1 : len(places) + COARSE - 1] > 0]
        parts, log_likelihood = self._compiled(likelihood, chosen)
        log_evidence[chosen] = _log_sum(parts)
        row, component = divmod(int((parts + log_prior[chosen, None]).argmax()), parts.shape[1])
        return Scanned(
            np.interp(self._lattice, self._nodes, log_evidence),
            (int(chosen[row]), component),
            bool(self._stars(likelihood, _FIRST)[1].max() > log_likelihood[row, component] - STAR_ALLOWANCE),
        )

    def best_at(self, likelihood: Any, redshift: float) -> tuple[int, int]:
        """Where the most probable component is at the node nearest to a redshift."""
        node = np.abs(self._redshifts - redshift).argmin(keepdims=True).astype(np.int32)
        return int(node[0]), int(self._compiled(likelihood, node)[0].argmax())

    def best_fit(self, likelihood: Any, best: tuple[int, int]) -> tuple[float, Floats, Floats]:
        """A component's redshift, its fluxes at 1 Mpc in the tables' units, and their error's variance."""
        flux, variance = self._compiled.best_fit(likelihood, *best)
        return float(self._redshifts[best[0]]), flux, variance


scan_of = shared_cache(Scan, 4)  # fitters that differ only in their seed or priors share one


def _every(stride: int, count: int) -> Ints:
    """Positions so far apart, and the last."""
    return np.append(np.arange(0, count - 1, stride), count - 1).astype(np.int32)


def _log_sum(parts: Floats) -> Floats:
    top = parts.max(axis=1)
    return top.astype(float) + np.log(np.exp(parts - top[:, None]).sum(axis=1))
