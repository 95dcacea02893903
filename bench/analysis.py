"""What the added columns cost beside a fit, and the time and size of the report on a large run."""

import time

import numpy as np
from common import BANDS, Context, Figure, command_seconds

GALAXIES, REDSHIFTS = 100, (0.9, 1.1)  # about one for each 0.001 in ln(1 + z)
ROWS, QUICK_ROWS = 1_000_000, 30_000


def measure(context: Context) -> list[Figure]:
    import csed
    from csed.io.results.table import write_table
    from csed.survey.folder import Folder
    from csed.survey.inputs import Inputs
    from csed.survey.job import Job
    from csed.survey.light import OtherBands

    spent = []

    class Timed(OtherBands):
        """Timing the columns within the run keeps the machine's drift out of their share."""

        def __call__(self, entry, posterior):
            start = time.process_time()
            cells = super().__call__(entry, posterior)
            spent.append(time.process_time() - start)
            return cells

    catalog = csed.draw_mocks(GALAXIES, BANDS, np.linspace(*REDSHIFTS, GALAXIES), 0.1, seed=1).catalog
    fitter = csed.Fitter(BANDS, threads=1)
    names = ("bessell_B", "sdss_r0"), ("jwst_f444w", "ALMA_1.2mm")
    product = Timed(*(tuple(map(csed.named_filter, each)) for each in names))
    job = Job(fitter, (product,))
    job.fit(catalog, 0, 1)
    spent.clear()
    start = time.process_time()
    rows = [job.fit(catalog, row, 1)[0] for row in range(GALAXIES)]
    share = 100 * sum(spent) / (time.process_time() - start - sum(spent))

    # A large run is made by repeating the rows of a small one.
    folder, repeated = Folder(context.scratch), np.arange(ROWS if context.full else QUICK_ROWS) % GALAXIES
    inputs, records = Inputs.of(job, catalog.take(repeated)), job.layout.records(rows)[repeated]
    folder.store.mkdir()
    inputs.save(folder.store)
    write_table(folder.table, job.layout, inputs.metadata, records)
    seconds = command_seconds(["csed", "report", "."], cwd=folder.path)
    megabytes = (folder.path / "report.html").stat().st_size / 1e6
    return [
        Figure("CPU time added by two rest-frame and two predicted bands", share, "%", at_most=10),
        Figure(f"report on {len(repeated):,} galaxies", seconds, "s", at_most=60),
        Figure("size of that report", megabytes, "MB", at_most=20),
    ]
