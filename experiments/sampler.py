"""The sampler's error on real galaxies: from seed to seed, and against other methods.

python -m experiments.sampler REFERENCE [--library NAME] [--n N] [seeds] [weighting] [dynesty]

The last needs ``pip install dynesty``.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import csed
from csed.fitter.draws import WATCHED, described
from csed.inference.likelihood import Likelihood
from csed.models.redshifts import Redshifts
from csed.models.view import view

SEEDS, BAND = 10, (16, 50, 84)
LIVE_POINTS = 900
BATCHES, BATCH, ENOUGH_WEIGHT = 150, 20_000, 1000  # of draws from the priors; their least effective number
MASS_WIDENING = 1.6  # of the mass's variate, whose posterior may be wider than a standard normal


def percentiles(posterior) -> np.ndarray:
    return np.array([posterior.percentiles(name, BAND) for name in WATCHED])


def compare(found: np.ndarray, reference: np.ndarray, what: str, inflation: float = 1) -> None:
    """Print how medians and widths differ, for arrays whose last axis is `BAND`."""
    width = np.ptp(reference, axis=-1)
    shift = inflation * (found[..., 1] - reference[..., 1]) / (width / 2)
    ratio = np.ptp(found, axis=-1) / width
    print(f"{what}: medians differ by {rms(shift):.3f} half-widths (rms)")
    print(f"{what}: widths are {ratio.mean():.3f} times theirs, and scatter by {inflation * ratio.std():.1%}")


def rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def seeds(fitter, galaxies) -> None:
    fits = [[fitter.replace(seed=seed).fit_galaxy(each) for seed in range(SEEDS)] for each in galaxies]
    found = np.array([[percentiles(fit) for fit in row] for row in fits])
    # A run is part of the mean that it is compared with.
    compare(found, found.mean(axis=1, keepdims=True), "seeds", np.sqrt(SEEDS / (SEEDS - 1)))
    for name in ("log_evidence", "p_agn"):
        scatter = np.std([[getattr(fit, name) for fit in row] for row in fits], axis=1, ddof=1)
        print(f"seeds: {name} scatters by {rms(scatter):.3f} (rms), and at most {scatter.max():.3f}")


class Problem:
    """The likelihood that a fit sampled, for other methods. Each gives percentiles and ln Z."""

    def __init__(self, fitter, fit) -> None:
        self._model, self._fit, galaxy = fitter.library.model, fit, fit.galaxy
        self._view = view(self._model, fitter.filters, Redshifts(fit.redshift))
        floors = np.full(len(galaxy.flux), fitter.error_floor)
        units = self._view.bands.units[: len(floors)] / (fitter.conventions.jansky * fit.distance**2)
        data = Likelihood(galaxy.flux, galaxy.error, galaxy.upper_limit, floors, self._model.noise.freedom)
        self._likelihood, self._random = data.compiled(self._model, units), np.random.default_rng(0)
        self._target = self._view.target(self._likelihood)

    def dynesty(self):
        """With no bound: an ellipsoid fitted to so few points in 43 dimensions narrows the posterior."""
        from dynesty import NestedSampler

        def log_likelihood(point):
            return found if (found := float(self._target(point[None])[0][0])) > -1e20 else -np.inf

        options = {"bound": "none", "sample": "slice", "slices": 1, "rstate": self._random}
        sampler = NestedSampler(log_likelihood, ndtri, self._view.size, LIVE_POINTS, **options)
        sampler.run_nested(dlogz=0.5, print_progress=False)
        results = sampler.results
        return self._summary(results.samples, results.importance_weights(), results.logz[-1])

    def weighting(self):
        """Draws from the priors, weighted by the likelihood. None where too few carry the weight."""
        centre = np.append(self._model.means(self._fit.percentiles("log_mstar", [50]))[0], 0)
        width = np.append(np.ones(self._view.size - 1), MASS_WIDENING)
        # Lighter draws than this are thinned at random, which spares memory and changes no expectation.
        least, points, log_weights = self._fit.log_evidence + np.log(50), [], []
        for _ in range(BATCHES):
            normal = self._random.standard_normal((BATCH, self._view.size), np.float32)
            drawn = centre + width * normal
            log_weight = (
                self._target(drawn)[0] + (normal**2 - drawn**2).sum(axis=1) / 2 + np.log(MASS_WIDENING)
            )
            kept = np.log(self._random.random(BATCH)) < log_weight - least
            points.append(drawn[kept])
            log_weights.append(np.maximum(log_weight[kept] - least, 0))
        weight = np.exp(np.concatenate(log_weights))
        if weight.sum() ** 2 <= ENOUGH_WEIGHT * np.sum(weight**2):
            return None
        return self._summary(np.vstack(points), weight, least + np.log(weight.sum() / (BATCHES * BATCH)))

    def _summary(self, points, weight, log_evidence):
        redshift = np.full(len(points), self._fit.redshift)
        values = described(self._view, self._likelihood, points, redshift)[1]
        found = [np.percentile(values[name], BAND, weights=weight, method="inverted_cdf") for name in WATCHED]
        # csed's prior is normalised over the models that are possible.
        possible = self._view.light(self._random.normal(size=(BATCH, self._view.size))).conditions[:, 1] == 0
        return np.array(found), log_evidence - np.log(possible.mean())


def against(method: str, fitter, galaxies) -> None:
    pairs = ((fit, getattr(Problem(fitter, fit), method)()) for fit in map(fitter.fit_galaxy, galaxies))
    fits, references = zip(*(pair for pair in pairs if pair[1]), strict=True)
    found, evidences = map(np.array, zip(*references, strict=True))
    compare(np.array(list(map(percentiles, fits))), found, f"{method}, {len(fits)} galaxies")
    difference = [fit.log_evidence for fit in fits] - evidences
    print(f"{method}: ln Z differs by {difference.mean():+.2f}, and by {rms(difference):.2f} (rms)")


def main() -> None:
    checks = {"seeds": seeds} | {name: partial(against, name) for name in ("weighting", "dynesty")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="the folder that holds real/")
    parser.add_argument("checks", nargs="*", choices=checks)
    parser.add_argument("--library", default="general")
    parser.add_argument("--n", type=int, default=30, help="galaxies, evenly spread through DustPedia")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", csed.CsedWarning)  # the catalogue has a few faulty errors
    catalog = csed.load_catalog(arguments.reference / "real/dustpedia/galaxies.csv")
    rows = catalog.fittable_rows()
    galaxies = [catalog.galaxy(row) for row in rows[:: len(rows) // arguments.n][: arguments.n]]
    for name in arguments.checks or checks:
        checks[name](csed.Fitter(catalog.filters, arguments.library, threads=1), galaxies)


if __name__ == "__main__":
    main()
