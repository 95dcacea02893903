"""The errors of a catalogue's redshifts, for a fit that takes them as a prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io import spellings
from csed.io.columns import Column
from csed.photometry.catalog import Catalog

# How the 16th and 84th percentiles are named, after the redshift's own name or any of `_STEMS`.
_PERCENTILES = (
    *(("p16", "p84"), ("16", "84"), ("160", "840"), ("l68", "u68")),
    *(("low68", "high68"), ("68_low", "68_high"), ("min68", "max68")),
)
_STEMS = ("redshift", "z", "z_phot", "zphot", "")


def with_errors(
    catalog: Catalog, columns: Mapping[str, Column], column: str | None, stated: Sequence[str]
) -> Catalog:
    """A catalogue with its `redshift_error`, given its redshifts' `column` and any `stated` by a mapping."""
    if column is None:
        raise InputError("--redshift prior needs a column of redshifts; a mapping file can name it")
    names = _find(list(columns), column, stated)
    return replace(
        catalog,
        redshift_error=_read(columns, names, catalog.redshift),
        columns=tuple(
            (name, "error of the redshift" if name in names else part) for name, part in catalog.columns
        ),
        remarks=(f"errors of the redshifts, for their prior: {', '.join(names)}", *catalog.remarks),
    )


def _find(columns: Sequence[str], redshift: str, stated: Sequence[str]) -> tuple[str, ...]:
    """The column of the redshifts' errors, or the two of their percentiles."""
    names = spellings.Names(columns)
    if stated:
        found = tuple(filter(None, map(names.find, stated)))
        if not len(found) == len(stated) <= 2:
            raise InputError("the mapping's redshift_error must name one of the columns, or two percentiles")
        return found
    for stem in (redshift, *_STEMS):
        for ends in _PERCENTILES:
            low, high = (names.find(f"{stem}_{end}") or names.find(stem + end) for end in ends)
            if low and high and not names.errors(low):
                return low, high
        if (
            stem == redshift
            and len(errors := names.errors(stem)) == 1
            and spellings.spread(errors[0]) == "error"
        ):
            return (errors[0],)
    raise InputError(
        "--redshift prior needs the redshifts' errors: a column redshift_err, or redshift_p16 and "
        'redshift_p84. A mapping file can name others, with redshift_error = "..." or ["...", "..."]'
    )


def _read(columns: Mapping[str, Column], names: Sequence[str], redshift: Floats) -> Floats:
    """For each row, how far the two percentiles lie from its redshift. A gap or a marker gives zeros."""
    values = np.column_stack([columns[name].numbers() for name in names])
    given = (values >= 0).all(axis=1, keepdims=True)
    if len(names) == 1:
        return np.where(given, values, 0).repeat(2, axis=1)
    if (reversed_ := given[:, 0] & (values[:, 0] > values[:, 1])).any():
        raise InputError(
            f"{names[0]!r} exceeds {names[1]!r} in row {reversed_.argmax() + 1}, "
            "so they are not the redshift's 16th and 84th percentiles"
        )
    return np.where(given, np.nan_to_num((values - redshift[:, None]) * (-1, 1)), 0)
