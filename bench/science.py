"""What star formation histories add to a run, and the time to draw each figure."""

from functools import partial

import numpy as np
from common import CLASSES, Context, Figure, seconds


def measure(context: Context) -> list[Figure]:
    from csed import Fitter, load_catalog
    from csed.plots.pdfs import plot_pdfs
    from csed.plots.sed import plot_sed
    from csed.plots.sfh import plot_sfh
    from csed.plots.style import save
    from csed.survey.histories import StoredHistories
    from csed.survey.job import Job

    if context.reference is None:
        return []
    fitter = Fitter(context.reference / "bench" / "filters.dat", threads=1)
    catalog = load_catalog(context.reference / "bench" / "observations.dat", fitter.filters)
    jobs = Job(fitter), Job(fitter, (StoredHistories.of(fitter, keep_weights=False),))
    figures = []
    # The work on each galaxy alone: starting the program would only make the share smaller.
    for name in CLASSES:
        rows = np.flatnonzero(np.strings.startswith(catalog.ids, name))[:: 1 if context.full else 8]
        plain, with_histories = np.sum(
            [[seconds(partial(job.fit, catalog, row, 1)) for job in jobs] for row in rows], axis=0
        )
        figures.append(Figure(f"--sfh adds, {name}", 100 * (with_histories / plain - 1), "%", at_most=50))

    posterior = fitter.fit_galaxy(catalog.galaxy(0))
    drawn = {"SED": partial(plot_sed, posterior), "PDFs": partial(plot_pdfs, posterior)}
    for name, draw in (drawn | {"SFH": partial(plot_sfh, posterior.sfh())}).items():
        for kind in ("png", "pdf"):
            elapsed = seconds(lambda draw=draw, kind=kind: save(draw(), context.scratch / f"figure.{kind}"))
            figures.append(Figure(f"{name} figure, {kind}", elapsed, "s", at_most=0.5))
    return figures
