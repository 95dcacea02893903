"""How often a plain sum flags mocks that its library does describe, and the coarseness that would make it 1%.

python -m experiments.goodness [LIBRARY] [--n N]
"""

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from csed import Fitter
from csed.mocks.draw import draw_mocks
from csed.posterior.goodness import chi2_terms
from experiments.bands import H_ATLAS, PAPER

_ALL = [*PAPER, "ukirt_wfcam_Y", "wise_w3", "iras_60", "scuba2_850"]
BANDS = {
    "8, u to K": _ALL[2:10],
    "8, FUV to 500 µm": [*_ALL[0:21:3], "herschel_spire_500"],
    "12, FUV to 4.5 µm": _ALL[:12],
    "17, H-ATLAS": list(H_ATLAS),
    "21": _ALL[:21],
    "25": _ALL,
}
NOISE = (0.05, 0.1, 0.2)


def fit_mocks(
    fitter: Fitter, count: int, redshift: float, noise: float, seed: int
) -> list[tuple[bool, float]]:
    """For each mock, whether it is flagged, and the least coarseness at which it would not be."""
    mocks = draw_mocks(count, fitter.filters, redshift, noise, seed=seed, library=fitter.library)

    def fit(row: int) -> tuple[bool, float]:
        galaxy = mocks.catalog.galaxy(row)
        posterior = fitter.fit_galaxy(galaxy, threads=1)
        from_noise, from_library = chi2_terms(galaxy.flux / galaxy.error)
        return not posterior.good_fit, max(posterior.chi2**2 - from_noise**2, 0) ** 0.5 / from_library

    with ThreadPoolExecutor(fitter.threads) as pool:
        return list(pool.map(fit, range(count)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("library", nargs="?", default="classic", metavar="LIBRARY")
    parser.add_argument("--n", type=int, default=1000, help="mocks for each set of bands and noise")
    parser.add_argument("--redshift", type=float, default=0.1)
    arguments = parser.parse_args()
    print(
        "| Bands |",
        " | ".join(f"{noise:.0%} errors" for noise in NOISE),
        "|\n" + "|---" * (1 + len(NOISE)) + "|",
    )
    needed, seeds = [], itertools.count()
    for title, bands in BANDS.items():
        fitter = Fitter(bands, arguments.library, refine=False)
        cells = np.array(
            [fit_mocks(fitter, arguments.n, arguments.redshift, noise, next(seeds)) for noise in NOISE]
        )
        print(
            f"| {title} |",
            " | ".join(f"{share:.1%}" for share in cells[..., 0].mean(axis=1)),
            "|",
            flush=True,
        )
        needed.append(cells[..., 1])
    print(f"\ncoarseness = {np.percentile(needed, 99):.1f}")


if __name__ == "__main__":
    main()
