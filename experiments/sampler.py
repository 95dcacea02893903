"""The sampler's error on real galaxies: from seed to seed, and against dynesty on the same likelihood.

python -m experiments.sampler REFERENCE [--library NAME] [--n N] [seeds] [dynesty]

The second needs ``pip install dynesty``.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import csed
from csed.fitter.draws import WATCHED, described
from csed.inference.likelihood import Likelihood
from csed.models.redshifts import Redshifts
from csed.models.view import view

SEEDS, BAND = 10, (16, 50, 84)
LIVE_POINTS = 200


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


def nested(fitter, fit) -> tuple[np.ndarray, float]:
    """The percentiles and the evidence that dynesty finds."""
    from dynesty import NestedSampler

    model, galaxy = fitter.library.model, fit.galaxy
    seen = view(model, fitter.filters, Redshifts(fit.redshift))
    floors = np.full(len(galaxy.flux), fitter.error_floor)
    units = seen.bands.units[: len(floors)] / (fitter.conventions.jansky * fit.distance**2)
    data = Likelihood(galaxy.flux, galaxy.error, galaxy.upper_limit, floors, model.noise.freedom)
    target = seen.target(compiled := data.compiled(model, units))
    random = np.random.default_rng(0)
    sampler = NestedSampler(
        lambda point: (
            log_likelihood if (log_likelihood := float(target(point[None])[0][0])) > -1e20 else -np.inf
        ),
        ndtri,
        seen.size,
        LIVE_POINTS,
        bound="single",
        sample="rslice",
        rstate=random,
    )
    sampler.run_nested(dlogz=0.5, print_progress=False)
    points, weight = sampler.results.samples, sampler.results.importance_weights()
    values = described(seen, compiled, points, np.full(len(points), fit.redshift))[1]
    found = [np.percentile(values[name], BAND, weights=weight, method="inverted_cdf") for name in WATCHED]
    # csed's prior is normalised over the models that are possible.
    possible = seen.light(random.normal(size=(20_000, seen.size))).conditions[:, 1] == 0
    return np.array(found), sampler.results.logz[-1] - np.log(possible.mean())


def dynesty(fitter, galaxies) -> None:
    fits, references = list(map(fitter.fit_galaxy, galaxies)), []
    for fit in fits:
        references.append(nested(fitter, fit))
        print(f"{fit.galaxy.id}: ln Z {fit.log_evidence:.2f} and {references[-1][1]:.2f}", flush=True)
    found, evidences = map(np.array, zip(*references, strict=True))
    compare(np.array(list(map(percentiles, fits))), found, "dynesty")
    difference = [fit.log_evidence for fit in fits] - evidences
    print(f"dynesty: ln Z differs by {difference.mean():+.2f}, and by {rms(difference):.2f} (rms)")


def main() -> None:
    checks = {"seeds": seeds, "dynesty": dynesty}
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
