"""``zlibs.dat``: the redshifts at which there are ``.lbr`` libraries."""

import math
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError, NoFitError
from csed.io.magphys import text
from csed.photometry.text import number

GRID_STEP = float(np.float32(0.01))
REACH = 0.005


def grid_nodes(redshifts: Floats) -> Floats:
    """The occupied nodes of MAGPHYS's grid. Its step is a little short, so half-way redshifts go up."""
    return np.unique(np.floor(redshifts / GRID_STEP + 0.5)) * GRID_STEP


def as_listed(redshift: float) -> float:
    """A redshift with the four decimals that ``zlibs.dat`` and the names of ``.lbr`` files have."""
    return round(float(redshift), 4)


def nearest(libraries: Floats, redshift: float) -> float:
    """The redshift of the library that serves a galaxy. Negative ones count as zero."""
    offsets = np.abs(np.maximum(libraries, 0) - max(redshift, 0))
    best = float(libraries[offsets.argmin()])
    if not offsets.min() <= REACH + 1e-6:
        raise NoFitError(f"no library within {REACH} of redshift {redshift:g}: the nearest is at {best:g}")
    return best


def read_zlibs(path: Path) -> Floats:
    """The redshifts in a ``zlibs.dat``."""
    redshifts = []
    for line_number, line in text.data_lines(path):
        if line.lstrip().startswith("#"):
            continue
        values = [number(word) for word in text.split(line)]
        if (
            len(values) < 2
            or values[1] is None
            or not math.isfinite(values[1])
            or text.has_decimal_commas(line)
        ):
            raise InputError(
                f"{path}, line {line_number}: {line.strip()[:60]!r} is not a number and a redshift"
            )
        redshifts.append(values[1])
    if not redshifts:
        raise InputError(f"{path} lists no redshifts")
    return np.array(redshifts)


def write_zlibs(path: Path, redshifts: Floats) -> None:
    """Write a ``zlibs.dat``."""
    text.write(path, text.render(np.column_stack([np.arange(len(redshifts)) + 1, redshifts]), "I6 F8.4"))
