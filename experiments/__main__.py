"""Run the papers' experiments, and put their tables and figures into docs/experiments.md.

python -m experiments [--reference FOLDER]
"""

import argparse
from pathlib import Path

from experiments import figures, history_claims, parameter_claims
from experiments.fits import RUNS, fit_run
from experiments.members import fit_members
from experiments.scenarios import PAST_MERGERS
from experiments.tables import Fits, fill, markdown, side_by_side
from experiments.transfer import fit_transfer
from experiments.twins import twins_of

DOCS = Path(__file__).parents[1] / "docs"
LIBRARIES = ("classic", "general")
CLAIMS = {
    "discs": history_claims.discs,
    "mergers": history_claims.mergers,
    "disc": parameter_claims.disc,
    "merger": parameter_claims.merger,
    "variants": parameter_claims.variants,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reference", type=Path, metavar="FOLDER", help="holds truth/transfer.csv")
    reference = parser.parse_args().reference

    fits: Fits = {library: {run: fit_run(run, library) for run in RUNS} for library in LIBRARIES}
    twins = [twins_of(merger) for merger in PAST_MERGERS]
    tables = {name: side_by_side(["", "Paper"], claims, fits) for name, claims in CLAIMS.items()}
    tables |= {
        "members": side_by_side(["", "Paper"], history_claims.members, {"classic": fit_members("classic")}),
        "twins": markdown(["", "Least", "Median", "Most"], history_claims.twins(twins)),
        "nuclei": side_by_side(["Run", "M* / SFR"], parameter_claims.nuclei, fits),
    }
    if reference:
        fitted = {library: fit_transfer(reference, library) for library in LIBRARIES}
        tables["transfer"] = side_by_side([""], history_claims.transfer, fitted)
    fill(DOCS / "experiments.md", tables)

    fiducial = {library: runs["fiducial"] for library, runs in fits.items()}
    drawn = {
        "histories": figures.histories(fits),
        "median_best": figures.median_against_best(fits),
        "twins": figures.twins(twins),
        "lives": figures.lives(fiducial, ("log_mstar", "log_sfr", "log_ldust", "log_mdust", "a_v")),
    }
    for name, figure in drawn.items():
        figures.save(figure, DOCS / "figures" / f"experiment_{name}.png")
    print(f"Wrote {len(tables)} tables and {len(drawn)} figures into {DOCS}.")


if __name__ == "__main__":
    main()
