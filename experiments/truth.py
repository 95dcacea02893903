"""How near a library comes to the known answers of galaxies that other people simulated.

python -m experiments.truth REFERENCE [--library NAME] [--half 0|1] [SET ...]
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.table import Table

import csed
from csed.posterior.percentiles import LEVELS
from experiments.real_catalogues import offset_and_scatter

SETS = ("transfer", "nihao", "dawn", "noon", "quiescent", "submm", "agn")
GROUP = 6  # neighbouring rows may be views of one galaxy, so the halves take so many in turn
# No light tells one negligible rate from another: in log10 of SFR over formed mass, and as a window's share.
LEAST_SSFR, LEAST_SHARE = -11, 1e-3
QUIESCENT = 0.2  # the specific SFR times the age of the universe is below this
SURE, STRONG = 0.9, 0.5  # in p_agn, and in a nucleus's true share of the mid-infrared


@dataclass(frozen=True)
class Errors:
    """Percentiles less the truth, a row for each galaxy that has one."""

    offsets: np.ndarray

    @classmethod
    def of(cls, truth, percentiles) -> Errors:
        return cls((np.array(percentiles) - truth[:, None])[np.isfinite(truth)])

    def __str__(self) -> str:
        low95, low, median, high, high95 = self.offsets.T
        bias, scatter = offset_and_scatter(median)
        held = (f"{np.mean((a <= 0) & (b >= 0)):4.0%}" for a, b in ((low, high), (low95, high95)))
        return (
            f"{len(median):4d}  {bias:+.3f}  {scatter:.3f}  {np.sqrt(np.mean(median**2)):.3f}  "
            f"{np.median(high - low) / 2:10.3f}  {'  '.join(held)}"
        )


def score(path: Path, library: str, half: int | None) -> tuple[dict[str, Errors], dict[str, float]]:
    """The errors of each quantity that has a truth, and some shares of the galaxies."""
    table = Table.read(path)
    table = table if half is None else table[np.arange(len(table)) // GROUP % 2 == half]
    true = {
        name.removeprefix("true_"): np.ma.filled(table[name].astype(float), np.nan)
        for name in table.colnames
        if name.startswith("true_")
    }
    catalog = csed.load_catalog(table[[name for name in table.colnames if not name.startswith("true_")]])
    fitter = csed.Fitter(catalog.filters, library, threads=1)
    fits = [fitter.fit_galaxy(catalog.galaxy(row)) for row in range(len(catalog))]
    errors = {
        name: Errors.of(truth, [found(fit) for fit in fits])
        for name, (truth, found) in _quantities(true, {each.name for each in fitter.parameters}).items()
    }
    shares = {"good_fit": np.mean([fit.good_fit for fit in fits])}
    ssfr = np.array([10 ** fit.percentiles("log_ssfr", 50) * fit.universe_age for fit in fits])
    shares["classed as quiescent"] = np.mean(ssfr < QUIESCENT)
    sure, nucleus = np.array([fit.p_agn > SURE for fit in fits]), true.get("f_agn_mir", np.zeros(len(fits)))
    shares["false nuclei"] = sure[nucleus == 0].mean()
    if nucleus.any():
        shares["strong nuclei found"] = sure[nucleus > STRONG].mean()
    return errors, shares


def _quantities(true, reported):
    """For each: its truths, and what gives a fit's percentiles. All but f_agn are in dex."""
    mass, found = true["log_mformed"], {}
    usable = {"log_mformed": mass}
    if "log_sfr" in true:
        usable["log_sfr"] = np.where(true["log_sfr"] - mass > LEAST_SSFR, true["log_sfr"], np.nan)
    if "f_agn" in true.keys() & reported:
        usable["f_agn"] = np.where(true["f_agn"] > 0, true["f_agn"], np.nan)
    for name, truth in usable.items():
        found[name] = truth, lambda fit, name=name: fit.percentiles(name)
    if "t50" in true.keys() & reported:
        found["t50"] = np.log10(true["t50"]), lambda fit: np.log10(fit.percentiles("t50"))
    for window in filter(None, (re.fullmatch(r"sfr_(\d+)_(\d+)", name) for name in true)):
        times, rate = 1e6 * np.array(window.groups(), float), true[window[0]]
        truth = np.log10(np.where(rate * np.ptp(times) > LEAST_SHARE * 10**mass, rate, np.nan))
        found[window[0]] = (
            truth,
            lambda fit, times=times: np.log10(fit.sfh().mean_sfr(*times, LEVELS) + 1e-30),
        )
    return {name: each for name, each in found.items() if np.isfinite(each[0]).sum() >= 10}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="the folder that holds truth/")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--library", default="general")
    parser.add_argument("--half", type=int, choices=(0, 1), help="general was tuned on half 0")
    arguments, pooled = parser.parse_intermixed_args(), {"log_mformed": [], "log_sfr": []}
    print(f"{'':19}   n    bias   NMAD    rms  half-width   68%   95%")
    for name in arguments.sets:
        errors, shares = score(arguments.reference / f"truth/{name}.csv", arguments.library, arguments.half)
        print(f"{name}:", ", ".join(f"{what} {share:.0%}" for what, share in shares.items()))
        for quantity, each in errors.items():
            print(f"  {quantity:17}{each}", flush=True)
            pooled.get(quantity, []).append(each.offsets)
    for quantity, parts in pooled.items():
        if parts:
            print(f"all {quantity:15}{Errors(np.vstack(parts))}")


if __name__ == "__main__":
    main()
