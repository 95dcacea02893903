"""Running the sampler on one galaxy until its draws can be trusted."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.inference.likelihood import LN10, Likelihood
from csed.inference.sampler import Effort, independent_draws, sample
from csed.models.light import Light
from csed.models.view import View
lazy from csed.fitter.windows import Window

# Convergence is judged by these parameters. With fewer independent draws than the first number the fit is
# made again with so many times the chains, and with fewer than the second it is flagged.
WATCHED = ("log_mstar", "log_sfr", "log_ldust", "log_mdust", "tau_v", "log_age_mass", "metallicity")
ENOUGH_DRAWS, FEW_DRAWS, MORE_CHAINS = 80, 40, 3


@dataclass(frozen=True, eq=False)
class Draws:
    """Equally weighted, with a row of each array for each.

    Attributes
    ----------
    points, redshift, light, values
        The variates and the redshift, what the model makes of them, and every parameter by name.
    log_likelihood
        Of the data alone.
    log_evidence, n_eff
        As in `Posterior`.
    """

    points: Floats
    redshift: Floats
    light: Light
    values: dict[str, Floats]
    log_likelihood: Floats
    log_evidence: float
    n_eff: float

    @classmethod
    def sampled(
        cls,
        view: View,
        likelihood: Any,
        seed: np.random.SeedSequence,
        window: Window | None = None,
        insist: bool = True,
    ) -> Draws:
        """For the compiled form of a galaxy's likelihood, and a `window` if the view has a lattice.

        Unless told to `insist`, it makes do with the draws of one run, however few.
        """
        target = (
            view.target(likelihood, window.places, window.log_weight) if window else view.target(likelihood)
        )
        usual = Effort.usual(target.has_gradient)
        for effort in (usual, usual.times(MORE_CHAINS)):
            particles = sample(target, seed, effort)
            points = particles.points
            redshift = window.redshift(points) if window else np.full(len(points), view.redshifts.low)
            light, values, log_likelihood = described(view, likelihood, points, redshift)
            n_eff = independent_draws(np.array([redshift, *(values[name] for name in WATCHED)]).T)
            if n_eff >= ENOUGH_DRAWS or not insist:
                break
        return cls(points, redshift, light, values, log_likelihood, particles.log_evidence, n_eff)

    @classmethod
    def joined(
        cls, view: View, likelihood: Any, runs: Sequence[Draws], random: np.random.Generator
    ) -> tuple[Draws, Floats]:
        """Those of runs in separate windows as one posterior, and each run's share of it."""
        log_evidence = float(np.logaddexp.reduce([run.log_evidence for run in runs]))
        shares = np.exp([run.log_evidence - log_evidence for run in runs])
        if len(runs) == 1:
            return runs[0], shares
        counts = np.diff(
            (shares.cumsum() * len(runs[int(shares.argmax())].points)).round().astype(int), prepend=0
        )
        rows = [
            np.resize(random.permutation(len(run.points)), n) for run, n in zip(runs, counts, strict=True)
        ]
        points = np.concatenate([run.points[each] for run, each in zip(runs, rows, strict=True)])
        redshift = np.concatenate([run.redshift[each] for run, each in zip(runs, rows, strict=True)])
        n_eff = min(1 / np.sum(shares**2 / [run.n_eff for run in runs]), len(points))
        return cls(
            points, redshift, *described(view, likelihood, points, redshift), log_evidence, n_eff
        ), shares


def described(
    view: View, likelihood: Any, points: Floats, redshift: Floats
) -> tuple[Light, dict[str, Floats], Floats]:
    """The light, values and log likelihood of these points."""
    is_free = view.redshifts.high is not None
    light = view.light(points, redshift if is_free else None)
    _, log_likelihood, log_mass = likelihood(points, light.flux, light.variance, *light.conditions.T)
    log_mass = log_mass.astype(float) / LN10
    if is_free:
        node = view.redshifts.nodes[view.redshifts.nearest(redshift)]
        log_mass += 2 * np.log10(view.distance(redshift) / view.distance(node))
    return light, light.values(view.model, log_mass), log_likelihood


def galaxy_seed(seed: int, likelihood: Likelihood) -> np.random.SeedSequence:
    """Each galaxy gets draws of its own, whatever its name, its units and its place in a catalogue."""
    flux, error = likelihood.flux[likelihood.fitted], likelihood.error[likelihood.fitted]
    # At the error floor all galaxies have the same signal-to-noise ratios, so the colours must count too.
    shape = np.arcsinh(np.append(flux / error, flux / error.min())).astype(np.float16)
    return np.random.SeedSequence([seed, zlib.crc32(shape)])
