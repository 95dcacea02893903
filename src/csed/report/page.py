"""Gathering what the report says, and writing it as one HTML file."""

import base64
import io
import os
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from csed.arrays import Bools, Ints
from csed.errors import NoFitError
from csed.files import atomic
from csed.io.results.table import OK, as_text
from csed.photometry.plausibility import suspect_units
from csed.plots.sed import Sed, plot_sed
from csed.report import figures
from csed.report.residuals import LEAST_SIGNAL, by_band, residuals
from csed.survey.folder import refuse_run_file
from csed.survey.report import FLAGS, LIKELY_NUCLEUS
from csed.survey.results import Results

# These bound the page's size and the time to make it.
MOST_ROWS, GALLERY, MOST_CHARACTERS, MOST_COUNTS = 20_000, 50, 300, 30
MOST_TABLE_BYTES = 12 << 20
GALLERY_DPI, DPI = 80, 110
# The table's columns, of those that a run has, and the decimals of each that holds numbers.
COLUMNS = {
    **dict.fromkeys(("id", "status", "good_fit")),
    "redshift": 4,
    "redshift_p50": 3,
    "chi2": 1,
    "n_bands": 0,
    **dict.fromkeys(
        ("log_mstar_p50", "log_sfr_p50", "tau_v_p50", "u_v_p50", "v_j_p50", "p_agn", "p_mode2"), 2
    ),
    **dict.fromkeys(("outlier_bands", "flags")),
}


def write_report(results: Results, path: str | os.PathLike[str]) -> None:
    """Write a run's report as one HTML file, which needs no other and no network."""
    refuse_run_file(Path(path))
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(report(results))


def report(results: Results) -> bytes:
    """The contents of that file."""
    table, inputs = results.table, results.inputs
    results.check_columns("flags", "distance", "chi2", "n_bands")
    masses = np.asarray(table.columns.get("log_mstar_p50", np.full(len(table), np.nan)))
    fitted = np.asarray(table["status"] == OK)
    order = np.random.default_rng(0).permutation(len(table))
    worst = _worst(table, np.flatnonzero(fitted))
    others = order[~np.isin(order, worst)]
    typical = np.sort(others[fitted[others]][:GALLERY])
    # The figures of the whole run take an even sample. The table also has every galaxy that has a figure.
    sample = np.sort(order[fitted[order]][:MOST_ROWS])
    pictured = np.concatenate([worst, typical])
    listed = np.concatenate([pictured, others[~np.isin(others, typical)]])[:MOST_ROWS]

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"count": "{:,}".format, "short": _short}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(
        name=results.path.resolve().name,
        total=len(table),
        fitted=int(fitted.sum()),
        alarm=suspect_units(masses, np.asarray(table["distance"])),
        counts=_counts(table, fitted),
        settings={"library's name": inputs.metadata["LIBRARY"], **inputs.settings},
        notes=inputs.notes,
        columns=inputs.sources.get("columns", ()),
        sample=len(sample),
        least_signal=LEAST_SIGNAL,
        **_whole_run(results, sample),
        table=_table(table, listed, pictured),
        galleries={"worst": _gallery(results, worst), "random": _gallery(results, typical)},
    )
    return page.encode()


def _worst(table: Table, rows: Ints) -> Ints:
    """Bad fits before good ones, and each kind by chi-squared for a band."""
    chi2, bands, good = (np.asarray(table[name])[rows] for name in ("chi2", "n_bands", "good_fit"))
    return rows[np.lexsort([-chi2 / bands, good])[:GALLERY]]


def _counts(table: Table, fitted: Bools) -> dict[str, Any]:
    """How many rows have each status, and how many fitted ones each thing to know."""
    flags: Counter[str] = Counter()
    for cell, count in Counter(as_text(table["flags"]).tolist()).items():
        flags.update(dict.fromkeys(filter(None, cell.split(",")), count))
    known = [("good_fit", "a fit as good as the models lead one to expect", np.sum(table["good_fit"]))]
    if "outlier_bands" in table.colnames:
        outliers = np.count_nonzero(as_text(table["outlier_bands"]))
        known.append(("outlier_bands", "a band that the fit treats as wrong", outliers))
    if "p_agn" in table.colnames:
        nuclei = np.sum(table["p_agn"] > LIKELY_NUCLEUS)
        known.append((f"p_agn > {LIKELY_NUCLEUS}", "an active nucleus", nuclei))
    known += [(flag, FLAGS.get(flag.partition(":")[0], ""), count) for flag, count in flags.most_common()]
    reasons = Counter(as_text(np.asarray(table["status"])[~fitted]).tolist())
    return {"fitted": known, "unfitted": reasons.most_common(MOST_COUNTS)}


def _whole_run(results: Results, rows: Ints) -> dict[str, Any]:
    """The residuals of each band, and the figures, from these fitted rows."""
    if not len(rows):
        return {"bands": [], "figures": {}}
    table, inputs, redshift = results.table[rows], results.inputs, results.redshift[rows]
    places = results.catalog_rows[rows]
    photometry = {name: inputs.photometry[name][places] for name in ("flux", "error", "upper_limit")}
    residual = residuals(table, photometry, inputs.layout)
    bands = by_band(table, inputs.filters, residual)
    observed = np.array([np.nan if band.line else band.nominal_wavelength for band in inputs.filters])
    drawn = {
        "bands": figures.plot_bands(bands),
        "wavelength": figures.plot_rest_wavelength(observed / (1 + redshift[:, None]), residual),
    }
    if {"log_mstar_p50", "log_sfr_p50"} <= {*table.colnames}:
        drawn["sequence"] = figures.plot_main_sequence(table, redshift)
    if "rest frame" in inputs.settings and {"u_v_p50", "v_j_p50", "log_ssfr_p50"} <= {*table.colnames}:
        drawn["uvj"] = figures.plot_uvj(table)
    return {"bands": bands, "figures": {name: _embedded(figure, DPI) for name, figure in drawn.items()}}


def _table(table: Table, rows: Ints, pictured: Ints) -> dict[str, Any]:
    """As many of these rows as there is room for, in the table's order, each after its number."""
    decimals = {name: places for name, places in COLUMNS.items() if name in table.colnames}
    cells = [_cells(np.asarray(table[name])[rows], places) for name, places in decimals.items()]
    listed = list(zip(rows.tolist(), *cells, strict=True))
    # Long ids are the only thing that can fill the room. JSON spells these characters in six bytes.
    sizes = [len(text := repr(row).encode()) + 5 * sum(map(text.count, b"<>&'")) for row in listed]
    kept = listed[: np.searchsorted(np.cumsum(sizes), MOST_TABLE_BYTES)]
    return {"columns": list(decimals.items()), "rows": sorted(kept), "pictured": pictured.tolist()}


def _cells(values: Any, decimals: int | None) -> list[Any]:
    if decimals is None:
        return [text.lower() if values.dtype == bool else text for text in as_text(values).tolist()]
    return [round(value, decimals) if np.isfinite(value) else None for value in values.tolist()]


def _gallery(results: Results, rows: Ints) -> list[dict[str, Any]]:
    """Each row's spectral energy distribution. Neighbours in redshift share much of the work."""
    found = {}
    for row in sorted(rows.tolist(), key=lambda row: results.redshift[row]):
        try:
            sed = Sed.of(results.refit(row), band=False)
        except NoFitError:
            continue
        found[row] = {"row": row, "id": sed.name, "image": _embedded(plot_sed(sed), GALLERY_DPI)}
    return [found[row] for row in rows.tolist() if row in found]


def _embedded(figure: Figure, dpi: int) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="webp", dpi=dpi, pil_kwargs={"quality": 85, "method": 2})
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"


def _short(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
