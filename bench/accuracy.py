"""How far plain sums are from exact ones. The worst takes many galaxies to find."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import Context, Figure
from untuned import FAR_INFRARED, catalogs

from csed import Fitter, Posterior, load_catalog
from csed.photometry.catalog import Catalog
from csed.threads import thread_count

PROMISE = 0.003


def _gap(first: Posterior, second: Posterior) -> float:
    """The largest difference in any parameter's cumulative probability."""
    worst = 0.0
    for name in first.sums.histograms:
        (centres, added), (other_centres, taken) = first.pdf(name), second.pdf(name)
        bins = np.unique(np.r_[centres, other_centres].round(6), return_inverse=True)[1]
        worst = max(worst, np.abs(np.bincount(bins, np.r_[added, -taken]).cumsum()).max())
    return worst


def _compare(default: Fitter, catalog: Catalog, count: int) -> np.ndarray:
    """For each galaxy: the gap between the modes, whether their best pairs differ, and what exact dropped."""
    exact = default.replace(exact=True)

    def compare(row: int) -> tuple[float, bool, float]:
        galaxy = catalog.galaxy(row)
        ours, truth = default.fit_galaxy(galaxy), exact.fit_galaxy(galaxy)
        return _gap(ours, truth), (ours.i_sfh, ours.i_ir) != (truth.i_sfh, truth.i_ir), truth.dropped

    rows = catalog.fittable_rows()[:count]
    with ThreadPoolExecutor(thread_count()) as pool:
        return np.array(list(pool.map(compare, rows)))


def measure(context: Context) -> list[Figure]:
    count, results = 1500 if context.full else 50, {}
    for name, catalog in catalogs(context, count).items():
        fitter = Fitter(catalog.filters, "classic", threads=1, refine=False)
        # An exact sum that no starlight constrains takes a second.
        results[name] = _compare(fitter, catalog, count // 10 if name == FAR_INFRARED else count)
    if context.reference:
        inputs = context.reference / "bench"
        fitter = Fitter(inputs / "filters.dat", inputs, threads=1)
        catalog = load_catalog(inputs / "observations.dat", fitter.filters, fitter.conventions)
        results["the six classes"] = _compare(fitter, catalog, len(catalog))

    gaps, differ, dropped = np.concatenate(list(results.values())).T
    return [
        *(
            Figure(f"{name}: worst error", each[:, 0].max(), "", at_most=PROMISE)
            for name, each in results.items()
        ),
        Figure("galaxies", len(gaps), ""),
        Figure("median error", np.median(gaps), ""),
        Figure("error that one in a thousand exceeds", np.percentile(gaps, 99.9), ""),
        Figure("best pairs that differ", differ.sum(), "", at_most=0),
        Figure("most dropped by an exact fit", dropped.max(), "", at_most=1e-6),
    ]
