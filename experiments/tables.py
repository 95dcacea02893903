"""Markdown tables of the experiments' results, and the measures that they share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from experiments.simulate import PATHS

type Runs = Mapping[str, Table]  # of one library, by name
type Fits = Mapping[str, Runs]  # by library
type Rows = Iterable[tuple[str, ...]]  # each ends in a library's figure

P025, P16, P50, P84, P975 = range(5)


def markdown(headings: Sequence[str], rows: Rows) -> str:
    """A table."""
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def side_by_side(headings: Sequence[str], rows: Callable[[Any], Rows], fits: Mapping[str, Any]) -> str:
    """A table with these columns, and then one for each library."""
    columns = [list(rows(each)) for each in fits.values()]
    joined = [(*row[0][:-1], *(cells[-1] for cells in row)) for row in zip(*columns, strict=True)]
    return markdown([*headings, *(f"`{library}`" for library in fits)], joined)


def fill(page: Path, tables: Mapping[str, str]) -> None:
    """Replace the table that follows each ``<!-- name -->`` in a page."""
    text = page.read_text("utf-8")
    for name, table in tables.items():
        text, found = re.subn(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", lambda _, new=table: f"{new}\n", text)
        if not found:
            raise ValueError(f"{page} has no place for the table {name}")
    page.write_text(text, "utf-8")


def median(fits: Table, name: str) -> Any:
    """Each fit's."""
    return np.asarray(fits[name])[:, P50]


def offset(fits: Table, name: str) -> Any:
    """Each fit's median less the truth."""
    return median(fits, name) - np.ma.filled(fits[f"true_{name}"], np.nan)


def holds(fits: Table, name: str) -> Any:
    """Whether each fit's 95% interval holds the truth."""
    low, high = np.asarray(fits[name]).T[[P025, P975]]
    return (low <= fits[f"true_{name}"]) & (fits[f"true_{name}"] <= high)


def by_view(values: Any) -> Any:
    """With an axis of snapshots and one of cameras, in place of the first."""
    return np.reshape(values, (-1, len(PATHS), *np.shape(values)[1:]))


def span(values: Any) -> str:
    """The median, and the 5th and 95th percentiles."""
    return "{:+z.2f} ({:+z.2f} to {:+z.2f})".format(*np.percentile(values, [50, 5, 95])).replace("-", "−")


def share(*conditions: Any) -> str:
    """How often each is true."""
    return " / ".join(f"{np.mean(each):.0%}" for each in conditions)


def medians(*values: Any) -> str:
    """That of each."""
    return " / ".join(f"{np.nanmedian(each):.2f}" for each in values)
