"""Stacking the star formation histories of a run's galaxies, together or in groups."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import batched, pairwise

import numpy as np
from astropy.table import Table, vstack
from numpy.typing import ArrayLike

from csed import __version__
from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.io.results.table import OK, as_text
from csed.posterior.ensemble import NO_HISTORIES
from csed.posterior.prior import prior_histories
from csed.posterior.scanned import ONLY_REDSHIFTS
from csed.posterior.stack import Stack, Steps
from csed.survey.results import Results

FIRST_EDGE = 7.0  # log10 yr. Broad bands resolve nothing younger
STEP, LEAST_STEP = 0.25, 0.05  # dex
MAX_GROUPS = 50
# Galaxies this close in ln(1 + z) and in log10 mass share their draws from the prior.
PRIOR_REDSHIFT_STEP, PRIOR_MASS_STEP = 0.02, 0.5
_DESCRIPTIONS = {
    "group": "which galaxies",
    "n": "how many",
    "start": "look-back time at which the step starts",
    "stop": "look-back time at which the step stops",
    "sfr": "mean over the galaxies",
    "sfr_error": "its standard error, by bootstrap",
    "prior_sfr": "what the prior alone gives at the same masses and redshifts",
    "scatter": "standard deviation of the estimates of log10(SFR / stellar mass), uncorrected",
    "spread_p16": "true spread of log10(SFR / stellar mass): 16th percentile",
    "spread_p50": "true spread of log10(SFR / stellar mass): median",
    "spread_p84": "true spread of log10(SFR / stellar mass): 84th percentile",
}


def stack_histories(
    results: Results,
    rows: ArrayLike | None = None,
    *,
    by: str | None = None,
    bins: Sequence[float] | None = None,
    normalise: bool = False,
    step: float = STEP,
) -> Table:
    """The mean star formation history of some galaxies, beside the prior's.

    Galaxies are fitted again unless the run kept its weights.

    Parameters
    ----------
    results
        From `csed.read_results`.
    rows
        Their numbers, or true for each that is wanted. By default all whose ``good_fit`` is true.
        Those that were not fitted are left out.
    by, bins
        A column of the table, and ascending edges in it: each bin holds its lower edge and not its upper.
        Without `bins`, each value of the column is a group. A fitted ``redshift`` counts at its median.
    normalise
        Divide each history by its stellar mass, so that the massive galaxies do not decide the mean.
    step
        In look-back time, in dex.

    Returns
    -------
    astropy.table.Table
        A row for each step of each group that has any galaxies.
    """
    if not LEAST_STEP <= step <= 1:
        raise InputError(f"the step is from {LEAST_STEP} to 1 dex, not {step}")
    if results.settings.get("redshift only"):
        raise InputError(ONLY_REDSHIFTS)
    results.check_columns("log_mstar_p50")
    table = results.table
    if by == "redshift":  # the catalogue's would leave out, or misplace, the galaxies whose own was fitted
        table = table.copy(copy_data=False)
        table.replace_column(by, results.redshift)
    groups = {name: found for name, found in _groups(table, _chosen(table, rows), by, bins) if len(found)}
    if not groups:
        raise InputError("there is no fitted galaxy to stack" + " in these bins" * (bins is not None))
    if len(groups) > MAX_GROUPS:
        raise InputError(f"{by} would make {len(groups):,} groups, and the limit is {MAX_GROUPS}: give bins")
    if not results.fitter.library.has_spectra:
        raise InputError(NO_HISTORIES)

    redshift = results.redshift
    nearest = min(float(redshift[each].min()) for each in groups.values())
    oldest = results.fitter.conventions.cosmology.age(nearest)
    edges = np.array([0, *10 ** np.arange(FIRST_EDGE, math.log10(oldest) - step / 2, step), oldest])
    parts = []
    for name, found in groups.items():
        stack, count = Stack(edges, normalise), len(edges) - 1
        for each in _galaxies(results, found[np.argsort(redshift[found], kind="stable")], edges):
            stack.add(*each)
        leading = {"group": [name] * count, "n": [len(stack)] * count, "start": edges[:-1], "stop": edges[1:]}
        parts.append(Table(leading | stack.columns()))
    rate = "1 / yr" if normalise else "solMass / yr"
    units = dict.fromkeys(("sfr", "sfr_error", "prior_sfr"), rate) | {"start": "yr", "stop": "yr"}
    meta = {"CSEDVER": __version__, "NORMED": normalise}
    return Table(vstack(parts), units=units, descriptions=_DESCRIPTIONS, meta=meta)


def _chosen(table: Table, rows: ArrayLike | None) -> Ints:
    wanted = np.zeros(len(table), bool)
    try:
        wanted[np.asarray(table["good_fit"] if rows is None else np.ma.filled(rows, False))] = True
    except IndexError:
        raise InputError(f"rows are numbers below {len(table):,}, or true or false for each row") from None
    return np.flatnonzero(wanted & (table["status"] == OK))


def _groups(
    table: Table, rows: Ints, by: str | None, bins: Sequence[float] | None
) -> Iterator[tuple[str, Ints]]:
    if by is None:
        if bins is not None:
            raise InputError("bins need a column to go by")
        yield "all", rows
        return
    if by not in table.colnames:
        hint = f" (did you mean {by}_p50?)" * (f"{by}_p50" in table.colnames)
        raise InputError(f"the results have no column {by!r}{hint}")
    values = np.asarray(table[by])[rows]
    if values.dtype.kind in "SU":
        values = as_text(values)
    if bins is None:
        distinct, which = np.unique_inverse(values)
        order = np.argsort(which, kind="stable")
        for value, found in zip(distinct, np.split(rows[order], np.bincount(which).cumsum()), strict=False):
            yield f"{by} = {value!s}", found
    elif values.dtype.kind == "U" or len(bins) < 2 or not np.all(np.diff(bins) > 0):
        raise InputError("bins are two or more ascending edges, in a column of numbers")
    else:
        for low, high in pairwise(map(float, bins)):
            yield f"{low:.10g} <= {by} < {high:.10g}", rows[(low <= values) & (values < high)]


def _galaxies(results: Results, rows: Ints, edges: Floats) -> Iterator[tuple[Steps, Steps, float]]:
    """The posterior, the prior and the age of the universe of each."""
    fitter, has_weights = results.fitter, "weights_index" in results.arrays
    sampled, log_mass = fitter.refine, results.table["log_mstar_p50"]

    @cache
    def prior(redshift: float, log_mass: float | None) -> Steps:
        histories = prior_histories(fitter.library, fitter.conventions, sampled, redshift, log_mass)
        return Steps.of(histories, edges)

    def galaxy(row: int) -> tuple[Steps, Steps, float]:
        history = results.sfh(row, step=1) if has_weights else results.refit(row).sfh(step=1)
        assert history.ensemble
        near = math.expm1(_rounded(math.log1p(results.redshift[row]), PRIOR_REDSHIFT_STEP))
        mass = _rounded(log_mass[row], PRIOR_MASS_STEP) if sampled and fitter.mass_priors else None
        return Steps.of(history.ensemble, edges), prior(near, mass), history.edges[-1]

    with ThreadPoolExecutor(fitter.threads) as pool:
        for batch in batched(rows.tolist(), 16 * fitter.threads, strict=False):
            yield from pool.map(galaxy, batch)


def _rounded(value: float, step: float) -> float:
    return step * round(value / step)
