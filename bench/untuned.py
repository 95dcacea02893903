"""One fit on inputs outside the six classes, on one thread, by each method.

Each time is also given as a multiple of that for the first input, which is like the class ``surv``.
"""

from dataclasses import replace

import numpy as np
from common import BANDS, CLASSES, Context, Figure
from samples import candels, dustpedia
from timer import fit_times

from csed import Fitter, build_library, draw_mocks, load_catalog
from csed.photometry.catalog import Catalog

COUNT = 20
JWST = "F090W F115W F150W F200W F277W F356W F410M F444W F560W F770W F1000W F1130W F1280W F1500W F1800W F2100W"
MORE = (
    "uvot_w2 uvot_m2 uvot_w1 bessell_U bessell_B bessell_V bessell_R bessell_I hsc_g hsc_r hsc_i hsc_z hsc_y "
    "vista_vircam_Y vista_vircam_J vista_vircam_H vista_vircam_Ks wise_w1 wise_w2 wise_w3 wise_w4 "
    "PACS_70 MIPS_160 scuba2_850"
)
SURVEY = np.array(CLASSES["surv"]) / 100
USUAL, LOOSE, FAR_INFRARED = "21 bands, new seeds", "21 bands at 20%, z = 0.4", "far infrared only, at 20%"
# Bands, redshift and errors.
CASES = {
    USUAL: (BANDS, 0.1, SURVEY),
    "21 bands, z = 0.7": (BANDS, 0.7, SURVEY),
    "21 bands, z = 2": (BANDS, 2.0, SURVEY),
    LOOSE: (BANDS, 0.4, 0.2),
    "5 bands at 10%": (["GALEX_NUV", "SDSS_r", "2MASS_Ks", "MIPS_24", "SPIRE_250"], 0.1, 0.1),
    "45 bands at 10%": (BANDS + MORE.split(), 0.1, 0.1),
    "16 JWST bands at 10%, z = 0.5": (JWST.split(), 0.5, 0.1),
    "16 JWST bands at 10%, z = 6": (JWST.split(), 6.0, 0.1),
    "infrared only, at 10%": (BANDS[10:], 0.1, 0.1),
    FAR_INFRARED: (BANDS[15:], 0.1, 0.2),
}
METHODS = {
    "general": {"library": "general"},
    "classic": {"library": "classic"},
    "plain sum": {"library": "classic", "refine": False},
    "exact sum": {"library": "classic", "refine": False, "exact": True},
}


def _changed(catalog: Catalog, flux, error, limits=None) -> Catalog:
    return Catalog.from_measurements(
        catalog.ids, catalog.redshift, flux, error, catalog.filters, catalog.rules, upper_limit=limits
    )


def catalogs(context: Context, count: int) -> dict[str, Catalog]:
    """Each kind of input, with `count` galaxies if it is simulated."""
    cases = {
        name: draw_mocks(count, *case, seed=2027, library="classic").catalog for name, case in CASES.items()
    }
    for name in (USUAL, LOOSE):
        plain = cases[name]
        limits = np.broadcast_to(np.arange(len(BANDS)) >= len(BANDS) - 5, plain.flux.shape)
        # Three-sigma limits at one and a half times the flux.
        flux, error = (
            np.where(limits, 1.5 * plain.flux, plain.flux),
            np.where(limits, 0.5 * plain.flux, plain.error),
        )
        cases[f"{name}, five of them limits"] = _changed(plain, flux, error, limits)
    plain = cases[USUAL]
    wrong = 10 ** np.random.default_rng(2027).normal(0, 0.7, plain.flux.shape)
    cases["very bad fits"] = _changed(plain, plain.flux * wrong, plain.error * wrong)
    if context.reference:
        table, mapping = candels(context.reference, context.scratch)
        cases["DustPedia"] = load_catalog(dustpedia(context.reference))
        cases["CANDELS"] = load_catalog(table, mapping=mapping)
    return cases


def measure(context: Context) -> list[Figure]:
    cases, means, figures = catalogs(context, COUNT), {}, []
    for name, catalog in cases.items():
        rows = catalog.fittable_rows()
        rows = rows[:: max(1, len(rows) // (2 * COUNT))]
        # Real galaxies are moved to one redshift, so that only fitting is timed.
        catalog = replace(catalog, redshift=np.full(len(catalog), np.median(catalog.redshift[rows])))
        for method, options in METHODS.items():
            if method != "exact sum" or context.full:
                fitter = Fitter(catalog.filters, threads=1, **options)
                means[method, name] = fit_times(fitter, catalog, rows, 0.2).mean()
    for (method, name), mean in sorted(means.items(), key=lambda item: item[0][0]):
        figures.append(Figure(f"{method}, {name}", 1e3 * mean, "ms"))
        figures.append(Figure(f"{method}, {name}: against the first", mean / means[method, USUAL], "x"))

    if context.full:
        large = build_library({"base": "classic", "stars": {"count": 500_000}}, context.scratch / "large")
        for name in (USUAL, LOOSE):
            fitter = Fitter(cases[name].filters, large, 1, refine=False)
            growth = fit_times(fitter, cases[name], range(COUNT)).mean() / means["plain sum", name]
            figures.append(
                Figure(f"plain sum, {name}: ten times the stellar models", growth, "x", at_most=10)
            )
    return figures
