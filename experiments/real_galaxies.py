"""Checks of a library on real galaxies, whose true values nobody knows.

python -m experiments.real_galaxies REFERENCE [--library NAME] [--every N] [CHECK ...]
"""

import argparse
import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.stats import spearmanr

import csed
from csed.io.loaders import load_library
from experiments import real_catalogues
from experiments.truth import GROUP

WELL_SAMPLED = 15  # bands with a detection
PIXEL = 1e-4  # of a galaxy's light


class Checks:
    """Each public method is a check, and prints its figures."""

    def __init__(self, reference: Path, library: str, every: int) -> None:
        self._reference, self._library, self._every = reference, library, every
        self._catalog = csed.load_catalog(reference / "real/dustpedia/galaxies.csv")
        self._fitter = csed.Fitter(self._catalog.filters, library, threads=1)
        self._random = np.random.default_rng(0)

    @cached_property
    def _fits(self):
        rows = self._catalog.fittable_rows()[:: self._every]
        return [self._fitter.fit_galaxy(self._catalog.galaxy(row)) for row in rows]

    @cached_property
    def _well_sampled(self):
        return [fit for fit in self._fits if fit.n_detected >= WELL_SAMPLED and fit.good_fit][::2]

    def goodness(self):
        good = np.array([fit.good_fit for fit in self._fits])
        passive = (medians(self._fits, "log_mstar") > 10.3) & (medians(self._fits, "log_ssfr") < -11.5)
        print(f"good_fit: {good.mean():.0%} of {len(good)}")
        print(f"good_fit: {good[passive].mean():.0%} of {passive.sum()} that are massive and passive")
        width = np.array([np.ptp(fit.percentiles("log_mstar", (16, 84))) / 2 for fit in self._fits])
        many = np.array([fit.n_bands >= WELL_SAMPLED for fit in self._fits])
        forming = medians(self._fits, "log_ssfr") > -11
        for name, kind in (("star-forming", many & forming), ("passive", many & ~forming)):
            widths = (
                f"{np.median(width[kind & each]):.3f} in {np.sum(kind & each)}" for each in (good, ~good)
            )
            print(f"half-width of log M* in good and in bad {name} fits:", *widths, sep="  ")
        for name in ("log_mstar", "log_sfr", "log_ldust"):
            offsets = np.array([fit.percentiles(name, (2.5, 97.5)) - fit.best[name] for fit in self._fits])
            print(f"{name}_best is outside its 95% interval in {np.mean(offsets.prod(axis=1) > 0):.1%}")

    def shuffled(self):
        w1 = [band.name for band in self._catalog.filters].index("wise_w1")
        galaxies = [fit.galaxy for fit in self._fits if fit.detected[w1] and fit.n_detected >= WELL_SAMPLED]
        flux, error = (
            np.array([getattr(g, name) / g.flux[w1] for g in galaxies]) for name in ("flux", "error")
        )
        good = []
        for galaxy in galaxies[::3]:
            cells = self._random.integers(len(galaxies), size=flux.shape[1]), np.arange(flux.shape[1])
            mixed = replace(galaxy, flux=flux[cells] * galaxy.flux[w1], error=error[cells] * galaxy.flux[w1])
            good.append(self._fitter.fit_galaxy(mixed).good_fit)
        print(f"good_fit fails {1 - np.mean(good):.0%} of {len(good)} rows whose bands were shuffled")

    def tripled(self):
        shifts, named, others = [], [], []
        for fit in self._well_sampled:
            band = self._random.choice(np.flatnonzero(fit.detected))
            factor = np.where(np.arange(len(fit.filters)) == band, 3, 1)
            new = self._fitter.fit_galaxy(
                replace(fit.galaxy, flux=fit.galaxy.flux * factor, error=fit.galaxy.error * factor)
            )
            shifts.append(abs(np.diff(medians([fit, new], "log_mstar"))[0]))
            named.append(fit.filters[band].name in new.outlier_bands)
            others.append((len(new.outlier_bands) - named[-1]) / (new.n_bands - 1))
        median, small = np.median(shifts), np.mean(np.less(shifts, 0.05))
        print(f"one band tripled in {len(shifts)}: log M* moves by {median:.3f}, under 0.05 in {small:.0%}")
        print(f"outlier_bands names it in {np.mean(named):.0%}, and {np.mean(others):.1%} of the other bands")

    def left_out(self):
        inside, noise = [], self._fitter.library.model.noise
        for fit in self._well_sampled:
            band = self._random.choice(np.flatnonzero(fit.detected))
            gap = np.where(np.arange(len(fit.filters)) == band, np.nan, 1)
            new = self._fitter.fit_galaxy(
                replace(fit.galaxy, flux=fit.galaxy.flux * gap, error=fit.galaxy.error * gap)
            )
            low, high = new.predict(fit.filters[band], (16, 84), model_error=True)[:, 0]
            flux, error = (each[:, 0] for each in new.draws.fluxes((fit.filters[band],)))
            measured = flux + np.hypot(error, self._catalog_error(fit, band)) * noise.variates(
                self._random, flux.shape
            )
            inside.append(
                [
                    each[0] <= fit.galaxy.flux[band] <= each[1]
                    for each in ((low, high), np.percentile(measured, (16, 84)))
                ]
            )
        plain, noisy = np.mean(inside, axis=0)
        print(
            f"a band left out of {len(inside)}: {plain:.0%} in the 68% interval, {noisy:.0%} with its error"
        )

    def pixels(self):
        for priors in (True, False):
            fitter, whole, parts = self._fitter.replace(mass_priors=priors), [], []
            for fit in self._well_sampled[::2]:
                whole.append(fit if priors else fitter.fit_galaxy(fit.galaxy))
                parts.append(
                    fitter.fit_galaxy(
                        replace(fit.galaxy, flux=fit.galaxy.flux * PIXEL, error=fit.galaxy.error * PIXEL)
                    )
                )
            for name in ("log_mstar", "log_sfr"):
                shift = real_catalogues.offset_and_scatter(
                    medians(parts, name) - medians(whole, name) - np.log10(PIXEL)
                )
                print(f"pixels, mass_priors={priors}: {name} moves by {shift[0]:+.3f} ± {shift[1]:.3f}")

    def published(self):
        for compare in (real_catalogues.dustpedia, real_catalogues.candels):
            for name, difference in compare(self._reference, self._library, every=self._every)[1].items():
                offset, scatter = real_catalogues.offset_and_scatter(difference)
                print(f"{compare.__name__}, {name} less the published: {offset:+.2f} ± {scatter:.3f}")

    def nuclei(self):
        if not load_library(self._library).model.agn_probability:
            return
        print("p_agn > 0.9 in DustPedia:", *(fit.galaxy.id for fit in self._fits if fit.p_agn > 0.9))
        path = self._reference / "real/xfls/galaxies.csv"
        catalog = csed.load_catalog(path)
        results = csed.Fitter(catalog.filters, self._library, threads=1).fit_catalog(catalog)
        spectra = np.ma.filled(Table.read(path)["true_f_agn_mir"], np.nan)
        for half in (0, 1):
            rows = np.arange(len(spectra)) // GROUP % 2 == half
            agreement = spearmanr(spectra[rows], results["f_agn_mir_p50"][rows], nan_policy="omit")[0]
            print(f"xfls, half {half}: Spearman coefficient {agreement:.2f}")

    def _catalog_error(self, fit, band):
        return self._catalog.given_error[list(self._catalog.ids).index(fit.galaxy.id), band]


def medians(fits, name):
    return np.array([fit.percentiles(name, 50) for fit in fits])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="the folder that holds real/")
    parser.add_argument(
        "checks", nargs="*", default=[name for name in vars(Checks) if not name.startswith("_")]
    )
    parser.add_argument("--library", default="general")
    parser.add_argument("--every", type=int, default=1, help="take only every so manyth galaxy")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", csed.CsedWarning)  # the catalogues have a few faulty errors
    checks = Checks(arguments.reference, arguments.library, arguments.every)
    for name in arguments.checks:
        getattr(checks, name)()


if __name__ == "__main__":
    main()
