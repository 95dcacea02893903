"""How often the intervals hold the truth, for mocks from a library's own priors.

python -m experiments.coverage [--n N] [--scatter] [LIBRARY ...]
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np

from csed import CsedWarning, Fitter, draw_mocks, validate
from experiments.bands import H_ATLAS, PAPER

OPTICAL = [*(f"sdss_{band}0" for band in "ugriz"), "twomass_J", "twomass_H", "twomass_Ks"]
JWST = [f"jwst_f{band}w" for band in ("090", 115, 150, 200, 277, 356, 444)]
# Bands, redshift and errors.
SURVEYS = (
    (list(PAPER), 0.1, 0.05),
    (list(PAPER), 1.0, 0.2),
    (list(H_ATLAS), 0.3, 0.1),
    (OPTICAL, 0.05, 0.1),
    (JWST, 4.0, 0.1),
)
LIBRARIES = ("general", "classic", "highz", "extended")


def validations(library: str, count: int):
    for seed, (bands, redshift, noise) in enumerate(SURVEYS, 1000):
        mocks = draw_mocks(count, bands, redshift, noise, seed=seed, library=library, model_error=True)
        yield validate(Fitter(bands, library), mocks)


def print_scatter(library: str, count: int) -> None:
    """Of each parameter's errors in each survey, and in brackets that of its true values."""
    surveys = [each.scores for each in validations(library, count)]
    for name in surveys[0]:
        cells = (f"{each[name].scatter:.2g} ({each[name].prior_scatter:.2g})" for each in surveys)
        print(f"| `{name}` |", " | ".join(cells), "|")


def coverage(library: str, count: int) -> tuple[dict[str, np.ndarray], float]:
    """Of each parameter's 68% and 95% intervals, for `count` mocks a survey, and the share of bad fits."""
    scores, good = defaultdict(list), []
    for found in validations(library, count):
        good.extend(found.good_fit)
        for name, score in found.scores.items():
            # An interval holds a value that many galaxies share, such as no nucleus, more often than it says.
            if len(np.unique(score.truth)) > 0.9 * count:
                scores[name].append(score.coverage)
    return {name: 100 * np.mean(each, axis=0) for name, each in scores.items()}, 1 - np.mean(good)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("libraries", nargs="*", default=LIBRARIES)
    parser.add_argument("--n", type=int, default=300, help="mocks for each library and survey")
    parser.add_argument("--scatter", action="store_true", help="give the errors' scatter instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", CsedWarning)  # Student's t gives a few fluxes far below zero
    for library in arguments.libraries:
        if arguments.scatter:
            print_scatter(library, arguments.n)
            continue
        held, bad = coverage(library, arguments.n)
        print(f"{library}: good_fit fails {bad:.1%}")
        for name, (inner, outer) in {"pooled": np.mean([*held.values()], axis=0), **held}.items():
            print(f"  {name:16}{inner:5.1f} {outer:5.1f}", flush=True)


if __name__ == "__main__":
    main()
