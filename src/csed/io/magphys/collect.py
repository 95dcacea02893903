"""Existing ``.fit`` files as rows of csed's table of results."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io.magphys.fit_layout import BLOCKS
from csed.io.magphys.fitfile import FitFile, read_fit
from csed.io.results.table import ESTIMATES, Layout, Records, Row
from csed.models.parameters import PARAMETERS
from csed.posterior.goodness import chi2_limit
from csed.posterior.posterior import DETECTION_SIGMA

_CHUNK = 10_000  # rows that are held as Python objects
# The Fortran's first and last fine bins, as they are printed. It piles into them whatever lies beyond.
_ENDS = {
    "classic": {
        "log_mstar": (7.0025, 13.0),
        "log_ldust": (7.0025, 13.0),
        "log_mdust": (3.0025, 8.9975),
        "log_sfr": (-2.9975, 3.4975),
    },
    "highz": {
        "log_mstar": (8.0025, 14.0),
        "log_ldust": (8.0025, 14.0),
        "log_mdust": (6.0025, 11.9975),
        "log_sfr": (-1.9975, 4.4975),
        "t_cold": (15.0125, 24.9875),
        "t_warm": (30.0125, 59.9875),
    },
}


_Band = tuple[str, int]  # a name, and how many bands before it in a file have the same


@dataclass(frozen=True, eq=False)
class _Summary:
    """What the table needs of one file. The distributions of a million would not fit in memory."""

    names: tuple[str, ...]
    bands: tuple[_Band, ...]
    estimates: Floats
    model: Floats
    flags: str
    fit: dict[str, float]


@lru_cache(64)
def _numbered(bands: tuple[str, ...]) -> tuple[_Band, ...]:
    return tuple((name, bands[:place].count(name)) for place, name in enumerate(bands))


@lru_cache(64)
def _known(names: tuple[str, ...]) -> tuple[str, ...]:
    """Those that csed's table has."""
    return tuple(name for name in names if name in PARAMETERS)


def _at_an_end(file: FitFile, name: str) -> bool:
    """Whether a percentile is in the first or last of the Fortran's fine bins."""
    centres, (low, *_, high) = file.pdf(name)[0], file.percentiles(name)
    block = next((block for block in BLOCKS.get(file.version, ()) if block.name == name), None)
    if block and len(centres) == block.rows and abs(centres[0] - block.centres[0]) < 1e-3:
        first, last = _ENDS[file.version].get(name, (np.nan, np.nan))
        return bool(abs(low - first) < 1e-3 or abs(high - last) < 1e-3)
    # Where the range is another, the fine bins are not known, but none is over a tenth of a printed one.
    reach = 0.4 * (centres[1] - centres[0])
    return bool(low < centres[0] - reach or high > centres[-1] + reach)


def _summarise(path: Path) -> _Summary:
    file = read_fit(path)
    percentiles = {name: file.percentiles(name).tolist() for name in _known(file.names)}
    if not math.isfinite(file.pdf("fmu_sfh")[1].sum() + file.best["log_mstar"]):
        raise InputError(f"{path}: the fit failed, and its probabilities are NaN")
    flux, error, model = file.flux, file.error, file.model_flux
    chi2 = file.chi2
    flags = [f"grid_edge:{name}" for name in _ENDS["highz"] if _at_an_end(file, name)]
    # The high-z version prints bands that were switched off like any other, and classic may skip some.
    if not abs(np.nansum(((flux - model) / error) ** 2) - chi2) < 0.5 + 0.05 * chi2:
        flags.append("chi2_mismatch")
    bands = int(np.count_nonzero(flux >= 0))
    fit: dict[str, Any] = {
        "redshift": file.redshift,
        "distance": file.distance,
        "chi2": chi2,
        "good_fit": chi2 <= chi2_limit(flux / error),
        "n_bands": bands,
        "n_detected": np.count_nonzero(flux >= DETECTION_SIGMA * error),
        "i_sfh": file.i_sfh,
        "i_ir": file.i_ir,
    }
    estimates = np.array([[file.best[name], *values] for name, values in percentiles.items()], np.float32)
    return _Summary(_known(file.names), _numbered(file.bands), estimates, model, ",".join(flags), fit)


def _text(value: object) -> str:
    """File names need not be UTF-8, but the table's text is."""
    return str(value).encode(errors="backslashreplace").decode()


def collect(folder: Path) -> tuple[Layout, Records]:
    """A row for each ``.fit`` file under `folder`, with the reason as its status if it is of no use."""
    paths = sorted(folder.rglob("*.fit"))
    if not paths:
        raise InputError(f"there are no .fit files under {folder}")
    rows: list[_Summary | str] = []
    for path in paths:
        try:
            rows.append(_summarise(path))
        except (InputError, OSError) as error:
            rows.append(_text(error))
    found = [row for row in rows if isinstance(row, _Summary)]
    if not found:
        raise InputError(f"none of the {len(paths):,} .fit files can be used: {rows[0]}")

    # Files of all versions, and with any lists of bands, share the table.
    name_lists = {row.names for row in found}
    names = [name for name in PARAMETERS if any(name in listed for listed in name_lists)]
    places = {listed: [names.index(name) for name in listed] for listed in name_lists}
    band_lists = dict.fromkeys(row.bands for row in found)
    bands = list(dict.fromkeys(band for listed in band_lists for band in listed))
    columns = {listed: [bands.index(band) for band in listed] for listed in band_lists}
    layout = Layout(tuple(PARAMETERS[name] for name in names), tuple(name for name, _ in bands))
    uses = Counter(path.stem for path in paths)

    def record(path: Path, row: _Summary | str) -> Row:
        name = _text(path.stem if uses[path.stem] == 1 else path.relative_to(folder).with_suffix(""))
        if isinstance(row, str):
            return layout.failure(name, np.nan, row)
        estimates, model = np.full((len(names), len(ESTIMATES)), np.nan), np.full(len(bands), np.nan)
        estimates[places[row.names]], model[columns[row.bands]] = row.estimates, row.model
        return layout.row(name, row.flags, estimates, model, **row.fit)

    chunks = [
        layout.records(
            [record(*pair) for pair in zip(paths[k : k + _CHUNK], rows[k : k + _CHUNK], strict=True)]
        )
        for k in range(0, len(paths), _CHUNK)
    ]
    return layout, np.concatenate(chunks)
