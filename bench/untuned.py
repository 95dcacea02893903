"""The plain sum on inputs that the kernel was not tuned on, with the library ``classic`` and one thread.

The Fortran is not run on these. Its time goes with the number of pairs, so each ratio takes its mean time for
each pair on a reference class, from runs between the cases: ``surv`` for as many bands as that has, and
otherwise ``opt``, which has the fewest.
"""

from dataclasses import replace

import numpy as np
from common import BANDS, Context, Figure
from fortran import fit_seconds
from kernel import TARGETS, fit_times

from csed import Fitter, build_library, draw_mocks, load_catalog
from csed.inference.pairs import partner_ranges
from csed.io.loaders import load_library
from csed.photometry.catalog import Catalog

COUNT = 20
JWST = "F090W F115W F150W F200W F277W F356W F410M F444W F560W F770W F1000W F1130W F1280W F1500W F1800W F2100W"
MORE = (
    "uvot_w2 uvot_m2 uvot_w1 bessell_U bessell_B bessell_V bessell_R bessell_I hsc_g hsc_r hsc_i hsc_z hsc_y "
    "vista_vircam_Y vista_vircam_J vista_vircam_H vista_vircam_Ks wise_w1 wise_w2 wise_w3 wise_w4 "
    "PACS_70 MIPS_160 scuba2_850"
)
SURVEY = [0.1] * 2 + [0.05] * 8 + [0.07] * 4 + [0.1] + [0.15] * 6
# Bands, redshift, errors, and the class whose target applies.
CASES = {
    "21 bands, new seeds": (BANDS, 0.1, SURVEY, "surv"),
    "21 bands, z = 0.7": (BANDS, 0.7, SURVEY, "surv"),
    "21 bands, z = 2": (BANDS, 2.0, SURVEY, "surv"),
    "21 bands at 20%, z = 0.4": (BANDS, 0.4, 0.2, "paper"),
    "5 bands at 10%": (["GALEX_NUV", "SDSS_r", "2MASS_Ks", "MIPS_24", "SPIRE_250"], 0.1, 0.1, "paper"),
    "45 bands at 10%": (BANDS + MORE.split(), 0.1, 0.1, "paper"),
    "16 JWST bands at 10%, z = 0.5": (JWST.split(), 0.5, 0.1, "paper"),
    "infrared bands only, at 10%": (BANDS[10:], 0.1, 0.1, "paper"),
    "far-infrared bands only, at 20%": (BANDS[15:], 0.1, 0.2, "faint"),
}


def _pairs(fitter: Fitter, redshift: float) -> int:
    fluxes = fitter.library.projector(fitter.filters, fitter.conventions, 1)(redshift)
    young = fluxes.stars.values["age"] <= fluxes.max_age
    stars, dust = fluxes.stars.values["fmu_sfh"][young], np.sort(fluxes.dust.values["fmu_ir"])
    return int(np.diff(partner_ranges(stars, dust, fitter.conventions.window)).sum())


def _changed(catalog: Catalog, flux, error, limits=None) -> Catalog:
    return Catalog.from_measurements(
        catalog.ids, catalog.redshift, flux, error, catalog.filters, catalog.rules, upper_limit=limits
    )


def catalogs(context: Context, count: int) -> dict[str, tuple[Catalog, str]]:
    """Each kind of input, with `count` galaxies if it is simulated, and the class that it is most like."""
    cases = {
        name: (draw_mocks(count, bands, redshift, noise, seed=2027, library="classic").catalog, like)
        for name, (bands, redshift, noise, like) in CASES.items()
    }
    for name, like in (("21 bands, new seeds", "surv"), ("21 bands at 20%, z = 0.4", "paper")):
        plain = cases[name][0]
        limits = np.broadcast_to(np.arange(len(BANDS)) >= len(BANDS) - 5, plain.flux.shape)
        # Three-sigma limits at one and a half times the flux.
        flux, error = (
            np.where(limits, 1.5 * plain.flux, plain.flux),
            np.where(limits, 0.5 * plain.flux, plain.error),
        )
        cases[f"{name}, five of them limits"] = _changed(plain, flux, error, limits), like
    plain = cases["21 bands, new seeds"][0]
    wrong = 10 ** np.random.default_rng(2027).normal(0, 0.7, plain.flux.shape)
    cases["very bad fits"] = _changed(plain, plain.flux * wrong, plain.error * wrong), "surv"
    if context.reference:
        real = context.reference / "real"
        cases["DustPedia"] = load_catalog(real / "dustpedia" / "galaxies.csv"), "paper"
        cases["CANDELS"] = _candels(context), "paper"
    return cases


def _candels(context: Context) -> Catalog:
    folder, mapping = context.reference / "real" / "candels", context.scratch / "candels.toml"
    lines = ["[defaults]", 'wavelength_unit = "AA"', 'response = "photon"', "[bands]"]
    lines += [f"{path.stem} = {{ curve = '{path}' }}" for path in (folder / "curves").iterdir()]
    far = {"f24": "MIPS24", "f70": "MIPS70", "f100": "PACS100", "f160": "PACS160", "f250": "SPIRE250"}
    mapping.write_text("\n".join(lines + [f'{column} = "{band}"' for column, band in far.items()]))
    return load_catalog(folder / "z1_fluxes.dat", mapping=mapping)


def measure(context: Context) -> list[Figure]:
    classic, figures, means, rates = load_library("classic"), [], {}, {}
    per_pair = {"surv": [], "opt": []}
    inputs = context.fortran and context.reference and context.reference / "bench"
    if inputs:
        pairs = _pairs(Fitter(inputs / "filters.dat", inputs), 0.1)
    cases = catalogs(context, COUNT)
    for turn, (name, (catalog, like)) in enumerate(cases.items()):
        rows = catalog.fittable_rows()
        rows = rows[:: max(1, len(rows) // 100)]
        # Real galaxies are moved to one redshift, so that only fitting is timed.
        redshift = float(np.median(catalog.redshift[rows]))
        catalog = replace(catalog, redshift=np.full(len(catalog), redshift))
        bands = np.median(np.isfinite(catalog.flux[rows]).sum(axis=1))
        nearest = "surv" if bands >= len(BANDS) else "opt"
        if inputs:
            row = 1 + 40 * list(TARGETS).index(nearest) + turn
            taken = fit_seconds(context.fortran / "fit_sed", inputs, context.scratch / "fortran", row)
            per_pair[nearest].append(taken / pairs)
        for exact, target in zip((False, True), TARGETS[like], strict=True):
            fitter = Fitter(catalog.filters, classic, 1, exact, refine=False)
            what = f"{name}, {'exact' if exact else 'default'}"
            means[what] = fit_times(fitter, catalog, rows).mean()
            rates[what] = nearest, _pairs(fitter, redshift) / means[what], target / 2
    for what, (nearest, rate, target) in rates.items():
        figures.append(Figure(what, 1e3 * means[what], "ms"))
        if per_pair[nearest]:
            figures.append(
                Figure(f"{what}: speed-up", np.mean(per_pair[nearest]) * rate, "x", at_least=target)
            )
    for what, mean in means.items():
        if plain := means.get(what.replace(", five of them limits", "")) if "limits" in what else None:
            figures.append(Figure(f"{what}: against no limits", mean / plain, "x", at_most=3))

    if context.full:
        large = build_library({"base": "classic", "stars": {"count": 500_000}}, context.scratch / "large")
        for name in ("21 bands, new seeds", "21 bands at 20%, z = 0.4"):
            catalog = cases[name][0]
            mean = fit_times(Fitter(catalog.filters, large, 1, refine=False), catalog, range(COUNT)).mean()
            cost = mean / means[f"{name}, default"]
            figures.append(Figure(f"{name}: ten times the stellar models", cost, "x", at_most=10))
    return figures
