"""Times fits from fluxes to percentiles: here, or in a process with another build or release of csed."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from common import environment

# Takes a fitter's options, rows of the reference catalogue and a least time, and gives what `fit_times` does.
Timer = Callable[[Mapping[str, object], Sequence[int], float], list[float]]


def fit_times(fitter, catalog, rows, least_seconds: float = 1) -> np.ndarray:
    """The mean processor seconds for each row, after one fit that loads the models.

    The rows are fitted in turn for `least_seconds`, so these means see noise as the Fortran's runs do.
    """

    def fit(row: int) -> float:
        flux, error, limit = catalog.flux[row], catalog.error[row], catalog.upper_limit[row]
        start = time.process_time()
        fitter.fit(flux, error, catalog.redshift[row], catalog.distance[row], limit).summary  # noqa: B018
        return time.process_time() - start

    fit(rows[0])
    rounds = []
    while not rounds or np.sum(rounds) < least_seconds:
        rounds.append([fit(row) for row in rows])
    return np.mean(rounds, axis=0)


@contextmanager
def open_timer(python: str | Path, reference: Path, instruction_set: str) -> Iterator[Timer]:
    """A process that waits for fits to time, so that all sides of a ratio can take short turns."""
    curves = reference / "real" / "filters" / "FILTERBIN_2016.RES"
    env = environment(python, {"CSED_INSTRUCTION_SET": instruction_set, "FILTERS": str(curves)})
    command = [python, __file__, reference / "bench"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True
    ) as other:

        def timer(options: Mapping[str, object], rows: Sequence[int], least_seconds: float) -> list[float]:
            print(json.dumps([options, rows, least_seconds]), file=other.stdin, flush=True)
            return json.loads(other.stdout.readline())

        yield timer


def _serve(inputs: Path) -> None:
    import csed

    @cache
    def prepared(**options):
        fitter = csed.Fitter(inputs / "filters.dat", threads=1, **options)
        return fitter, csed.load_catalog(inputs / "observations.dat", fitter.filters, fitter.conventions)

    for options, rows, least_seconds in map(json.loads, sys.stdin):
        print(json.dumps(fit_times(*prepared(**options), rows, least_seconds).tolist()), flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
