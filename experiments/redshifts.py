"""Fitted redshifts against spectroscopic and simulated ones.

python -m experiments.redshifts REFERENCE [--every N] [--stars DIR] [CHECK ...]
"""

import argparse
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table

import csed
from csed.fitter.calibration import Accuracy

FIELDS = ("aegis", "cosmos", "goodsn", "goodss", "uds")
SURVEYS = {"3D-HST": FIELDS, "clauds": ("clauds",), "jades": ("jades",)}
SIMULATED = ("dawn", "noon", "quiescent", "submm", "agn")
SEEDS, SECOND_MODE = 4, 0.1  # and the probability from which a second mode counts
NARROW = 0.001  # half of a narrow range, over 1 + z
STAR_MAGNITUDE, STAR_NOISE = 21, 0.02  # in the brightest band; and of each flux


@dataclass(frozen=True)
class Sample:
    """A catalogue with its redshifts hidden, and the `table` that has them."""

    catalog: csed.Catalog
    table: Table
    redshift: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Sample:
        table, mapping = Table.read(path), path.with_suffix(".toml")
        catalog = csed.load_catalog(path, mapping=mapping if mapping.exists() else None, redshift="free")
        known = table["true_redshift" if "true_redshift" in table.colnames else "redshift"]
        return cls(catalog, table, np.array(known, float))

    def fitter(self, **options):
        return csed.Fitter(self.catalog.filters, **{"redshift": "free", "threads": 1} | options)


class Checks:
    """Each public method is a check, and prints its figures."""

    def __init__(self, reference: Path, every: int, stars: Path | None) -> None:
        self._reference, self._every, self._stars = reference, every, stars
        self._sample = cache(lambda name: Sample.read(reference / f"redshifts/{name}.csv"))

    def accuracy(self):
        peers = Table.read(self._reference / "redshifts/extra/peers.csv")
        peers.add_index("id")
        inside = {"scan": [], "joint": []}
        for survey, names in SURVEYS.items():
            parts = [self._fitted(name) for name in names]
            found = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
            truth, half = found["truth"], found["row"] // 6 % 2
            for method, hits in inside.items():
                hits.append(holds(found[method], truth))
                for name, rows in (("half 0", half == 0), ("half 1", half == 1), ("all", half >= 0)):
                    errors = accuracy(found[method][rows, 2], truth[rows])
                    print(f"{survey}, {method}, {name}: {errors}, {coverage(hits[-1][rows])}")
            print(f"{survey}: {found['star_like'].mean():.1%} are star_like")
            for code in ("eazy", "lephare") if found["id"][0] in peers["id"] else ():
                if np.isfinite(given := np.ma.filled(peers.loc[list(found["id"])][code], np.nan)).all():
                    print(f"{survey}, {code}: {accuracy(given, truth)}")
        for method, hits in inside.items():
            print(f"all, {method}: {coverage(np.concatenate(hits))}")

    def calibration(self):
        for name in (name for names in SURVEYS.values() for name in names):
            sample = self._sample(name)
            found = csed.calibrate(sample.fitter(), replace(sample.catalog, redshift=sample.redshift))
            print(f"{name}, {found.galaxies}: {describe(found.before)} become {describe(found.after)}")

    def hidden(self):
        for name in SIMULATED:
            sample = Sample.read(self._reference / f"truth/{name}.csv")
            rows, fitter = self._rows(sample), sample.fitter()
            fits = (fitter.fit_galaxy(sample.catalog.galaxy(row)) for row in rows)
            redshift, mass = np.array(
                [[fit.percentiles("redshift"), fit.percentiles("log_mformed")] for fit in fits]
            ).transpose(1, 0, 2)
            truth, true_mass = sample.redshift[rows], np.array(sample.table["true_log_mformed"])[rows]
            print(f"{name}: redshift {accuracy(redshift[:, 2], truth)}, {coverage(holds(redshift, truth))}")
            bias = np.median(mass[:, 2] - true_mass)
            print(f"{name}: mass has bias {bias:+.2f}, {coverage(holds(mass, true_mass))}")

    def seeds(self):
        sample, weights = self._sample("clauds"), []
        scanner, fitters = sample.fitter(redshift_only=True), [sample.fitter(seed=k) for k in range(SEEDS)]
        for galaxy in map(sample.catalog.galaxy, self._rows(sample)):
            first, *others = scanner.fit_galaxy(galaxy).redshift_pdf.modes
            if others and others[0].probability > SECOND_MODE:
                pdfs = [fitter.fit_galaxy(galaxy).redshift_pdf for fitter in fitters]
                weights.append([np.ptp(pdf.below([first.low, first.high])) for pdf in pdfs])
        scatter = np.std(weights, axis=1, ddof=1)
        print(
            f"the first mode's probability in {len(weights)} with two: its scatter among {SEEDS} seeds is "
            f"{np.mean(scatter**2) ** 0.5:.3f} rms, and at most {scatter.max():.3f}"
        )

    def narrow(self):
        sample, names, shifts = self._sample("uds"), ("log_mstar", "log_sfr", "a_v"), []
        fitters = [sample.fitter(redshift=None, seed=seed) for seed in (0, 1)]
        for row in self._rows(sample):
            galaxy, redshift = sample.catalog.galaxy(row), sample.redshift[row]
            fits = [fitter.fit_galaxy(replace(galaxy, redshift=redshift)) for fitter in fitters]
            span = redshift + NARROW * (1 + redshift) * np.array([-1, 1])
            fits.append(fitters[1].replace(redshift=span).fit_galaxy(galaxy))
            low, median, high = np.array(
                [[fit.percentiles(n, (16, 50, 84)) for n in names] for fit in fits]
            ).T
            width = (high - low) / 2
            shifts.append([(median[:, 1:] - median[:, :1]) / width[:, :1], width[:, 1:] / width[:, :1]])
        for name, (shift, ratio) in zip(
            ("another seed", "a narrow range"), np.transpose(shifts, (3, 1, 0, 2)), strict=True
        ):
            print(
                f"{name} moves the medians of {len(shift)} by {shift.mean():+.2f} ± {shift.std():.2f} "
                f"half-widths, and the widths are {np.median(ratio):.2f} times as great"
            )

    def stars(self):
        spectra = [np.loadtxt(path).T for path in sorted(self._stars.iterdir())] if self._stars else []
        random = np.random.default_rng(0)
        for name in ("clauds", "uds") if spectra else ():
            scanner, flagged = self._sample(name).fitter(redshift_only=True), []
            for wavelength, f_lambda in spectra:
                flux = np.array([band_flux(band, wavelength, f_lambda) for band in scanner.filters])
                flux *= 3631 * 10 ** (-0.4 * STAR_MAGNITUDE) / np.nanmax(flux)
                error = STAR_NOISE * flux
                flagged.append("star_like" in scanner.fit(random.normal(flux, error), error).flags)
            print(f"{name}'s bands: {np.mean(flagged):.0%} of {len(flagged)} stars are star_like")

    def _rows(self, sample):
        return np.arange(len(sample.table))[:: self._every]

    def _fitted(self, name):
        sample = self._sample(name)
        rows = self._rows(sample)
        found = {"row": rows, "id": np.array(sample.table["id"])[rows], "truth": sample.redshift[rows]}
        for method in ("joint", "scan"):
            fitter = sample.fitter(redshift_only=method == "scan")
            fits = (fitter.fit_galaxy(sample.catalog.galaxy(row)) for row in rows)
            found[method], found["star_like"] = zip(
                *((fit.percentiles("redshift"), "star_like" in fit.flags) for fit in fits), strict=True
            )
        return found


def band_flux(band, wavelength, f_lambda):
    """F_nu on any scale, or NaN for a band that the spectrum does not cover."""
    f_nu = np.interp(band.wavelength, wavelength, f_lambda * wavelength**2, np.nan, np.nan)
    steps = np.log(band.wavelength)
    return np.trapezoid(f_nu * band.response, steps) / np.trapezoid(band.response, steps)


def describe(found: Accuracy) -> str:
    return f"σ {found.scatter:.4f}, bias {found.bias:+.4f}, {found.outliers:.1%} outliers"


def accuracy(found, truth) -> str:
    return f"{len(truth)} with {describe(Accuracy.of((found - truth) / (1 + truth)))}"


def holds(percentiles, truth):
    """Whether each 68% and each 95% interval holds its truth."""
    return (percentiles[:, [1, 0]] <= truth[:, None]) & (truth[:, None] <= percentiles[:, [3, 4]])


def coverage(hits) -> str:
    return "coverage {:.0%} and {:.0%}".format(*hits.mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="the folder that holds redshifts/ and truth/")
    parser.add_argument(
        "checks", nargs="*", default=[name for name in vars(Checks) if not name.startswith("_")]
    )
    parser.add_argument("--every", type=int, default=1, help="take only every so manyth galaxy")
    parser.add_argument("--stars", type=Path, help="a folder of stars' spectra, as Å and F_lambda")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", csed.CsedWarning)  # the catalogues have a few faulty errors
    checks = Checks(arguments.reference, arguments.every, arguments.stars)
    for name in arguments.checks:
        getattr(checks, name)()


if __name__ == "__main__":
    main()
