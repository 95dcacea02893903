"""Mock catalogues as tables: photometry that ``csed fit`` reads, and the truth beside it."""

from pathlib import Path

import numpy as np
lazy from astropy.table import Column, Table

from csed.arrays import Floats
from csed.errors import InputError
from csed.files import atomic
from csed.io.sources import load_columns
from csed.io.spellings import has_role
from csed.mocks.draw import Mocks
from csed.posterior.times import FIRST, STEP

FORMATS = {".fits": "fits", ".ecsv": "ascii.ecsv", ".vot": "votable", ".xml": "votable", ".csv": "ascii.csv"}
PLAIN_TEXT = "ascii.commented_header"
HISTORY = "true_sfh"


def as_table(mocks: Mocks) -> Table:
    """Mocks as an astropy table. ``true_sfh`` has a value in each row for each of `Mocks.lookback`."""
    catalog = mocks.catalog
    table = Table({"id": catalog.ids, "redshift": catalog.redshift})
    if np.isfinite(catalog.distance).any():
        table["distance"] = Column(catalog.distance, unit="Mpc")
    for band, flux, error in zip(catalog.filters, catalog.given_flux.T, catalog.given_error.T, strict=True):
        unit = "erg / (s cm2)" if band.line else "Jy"
        table[band.name], table[f"{band.name}_err"] = Column(flux, unit=unit), Column(error, unit=unit)
    for parameter in mocks.parameters:
        table[f"true_{parameter.name}"] = Column(
            mocks.truth[parameter.name], description=parameter.definition
        )
    table[HISTORY] = Column(
        mocks.sfh.astype(np.float32),
        unit="solMass / yr",
        description=f"mean SFR in the step around each look-back time, from {FIRST:g} yr by {STEP} dex",
    )
    return table


def write_mocks(mocks: Mocks, path: Path) -> None:
    """Write a catalogue in the format that its suffix names, or else as plain text."""
    table, kind = as_table(mocks), FORMATS.get(path.suffix.lower(), PLAIN_TEXT)
    if kind in ("ascii.csv", PLAIN_TEXT):
        # These hold one number in a cell, so each time gets a column, named for its log10 in years.
        names = [f"{HISTORY}_{time:.2f}" for time in np.log10(mocks.lookback)]
        table.add_columns(list(table.columns.pop(HISTORY).T), names=names)
    with atomic(path) as scratch:
        table.write(scratch, format=kind)


def read_truths(path: Path) -> dict[str, tuple[dict[str, float], Floats]]:
    """The true parameters and star formation history of each galaxy of a mock catalogue, by its id."""
    columns = load_columns(path, lambda name: has_role(name, "redshift"))
    parts = [
        np.where(column.masked, np.nan, column.values) if column.values.ndim > 1 else column.numbers()
        for name, column in columns.items()
        if name.startswith(HISTORY)
    ]
    if not parts or "id" not in columns:
        raise InputError(f"{path} is not a catalogue from csed mock: it needs the columns id and {HISTORY}")
    histories = np.column_stack(parts)
    values = {
        name.removeprefix("true_"): column.numbers()
        for name, column in columns.items()
        if name.startswith("true_") and not name.startswith(HISTORY)
    }
    values |= {"redshift": columns["redshift"].numbers()} if "redshift" in columns else {}
    return {
        id: ({name: float(each[row]) for name, each in values.items()}, histories[row])
        for row, id in enumerate(columns["id"].text().tolist())
    }
