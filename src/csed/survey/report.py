"""Telling the user how a run is going, and how it went."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
lazy from tqdm import tqdm

from csed.arrays import Floats
from csed.io.results.table import OK, Records
from csed.photometry.plausibility import suspect_units
from csed.survey.job import Part

LOG_SECONDS = 30.0
LIKELY_NUCLEUS = 0.9  # a p_agn that galaxies without one seldom reach
RIVAL_MODE = 0.1  # the probability of a second redshift that is worth a mention
_REASONS_SHOWN = 5
FLAGS = {
    "no_detection": "no detection in any band",
    "no_fir_detection": "no far-infrared detection, so the dust is poorly constrained",
    "agn_dominated": "a nucleus that outshines the stars, so mass and SFR are little more than upper limits",
    "impossible_mass": "a mass that no galaxy could have, so check the unit and the distance",
    "few_models": "too few models or draws (a low n_eff), so the intervals cannot be trusted",
    "sfr_floor": "a percentile of the SFR at its floor, so that it is an upper limit",
    "refined": "a sampled fit",
    "star_like": "colours that a star fits better than a galaxy",
    "redshift_edge": "a redshift that may lie beyond the range searched",
    "prior_edge": "a parameter at the edge of its prior",
}


def with_progress(parts: Iterable[Part], done: int, total: int) -> Iterator[Part]:
    """Pass parts on, showing a bar on a terminal and plain lines in a log."""
    if sys.stderr.isatty():
        with tqdm(total=total, initial=done, unit=" galaxies", leave=False, smoothing=0.1) as bar:
            for part in parts:
                yield part
                bar.update(len(part.rows))
        return
    start = last = time.monotonic()
    fitted = 0
    for part in parts:
        yield part
        fitted += len(part.rows)
        if (now := time.monotonic()) - last > LOG_SECONDS:
            rate, last = fitted / (now - start), now
            left = timedelta(seconds=round((total - done - fitted) / rate))
            say(f"{done + fitted:,} of {total:,} galaxies, {rate:,.1f} a second, {left} to go")


def say(line: str) -> None:
    """Print a line of progress."""
    print(line, file=sys.stderr, flush=True)


class Summary:
    """Counts of what a user should know about some results, kept as they pass by."""

    def __init__(self) -> None:
        self._statuses: Counter[bytes] = Counter()
        self._flags: Counter[bytes] = Counter()
        self._bad_fits = self._nuclei = self._outliers = self._ambiguous = 0
        self._masses_and_distances: list[Floats] = [np.empty((2, 0))]

    def add(self, records: Records) -> None:
        """Count these rows of the table."""
        fitted = records["status"] == OK.encode()
        self._statuses.update(records["status"].tolist())
        self._flags.update(records["flags"].tolist())
        self._bad_fits += int(np.count_nonzero(fitted & ~records["good_fit"]))
        names = records.dtype.names or ()
        if "p_agn" in names:
            self._nuclei += int(np.count_nonzero(records["p_agn"] > LIKELY_NUCLEUS))
        if "outlier_bands" in names:
            self._outliers += int(np.count_nonzero(records["outlier_bands"]))
        if "p_mode2" in names:
            self._ambiguous += int(np.count_nonzero(records["p_mode2"] > RIVAL_MODE))
        if "log_mstar_p50" in names:
            self._masses_and_distances.append(np.array([records["log_mstar_p50"], records["distance"]]))

    def alarm(self) -> str | None:
        """What to say if the results are ones that no galaxy could have."""
        return suspect_units(*np.hstack(self._masses_and_distances))

    def lines(self) -> list[str]:
        """The summary."""
        reasons = self._statuses.copy()
        lines = [f"Fitted {reasons.pop(OK.encode(), 0):,} of {self._statuses.total():,} galaxies."]
        commonest = sorted(reasons.items(), key=lambda item: (-item[1], item[0]))
        counts = [(count, f"not fitted: {reason.decode()}") for reason, count in commonest[:_REASONS_SHOWN]]
        others = sum(count for _, count in commonest[_REASONS_SHOWN:])
        counts += [(others, "not fitted for other reasons: see the status column")]
        counts += [(self._bad_fits, "with a chi2 too high for these models (good_fit is false)")]
        counts += [(self._outliers, "with a band that the fit treats as wrong (outlier_bands)")]
        counts += [(self._nuclei, f"with an active nucleus (p_agn above {LIKELY_NUCLEUS})")]
        counts += [(self._ambiguous, f"with a second redshift (p_mode2 above {RIVAL_MODE})")]
        for flag, meaning in FLAGS.items():
            if flag == "refined":  # it names the run's method, and warns of nothing
                continue
            count = sum(count for flags, count in self._flags.items() if flag.encode() in flags)
            counts += [(count, f"with {meaning} ({flag})")]
        return lines + [f"{count:>9,} {text}" for count, text in counts if count]


def conclude(summary: Summary | None, notes: Iterable[str], table: Path, last_line: str) -> None:
    """Print the end of a command. `summary` is None if the `table` was there already."""
    if summary is None:
        print(f"Nothing to do: {table} is finished. csed fit --overwrite starts again.")
        return
    print(*summary.lines(), *(f"Note: {note}" for note in notes), sep="\n")
    if alarm := summary.alarm():
        print(f"WARNING: {alarm}")
    print(last_line)
