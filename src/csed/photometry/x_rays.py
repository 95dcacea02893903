"""The intrinsic 2-10 keV luminosity as a measurement."""

import re
from collections.abc import Sequence

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.photometry.bands import Filter
from csed.photometry.rules import Rules, is_marker

LX = Filter("lx", 2.8e-4, np.empty(0), np.empty(0), line="lx")  # 4.5 keV
NAME = re.compile(r"(log(10)?|lg)?lx(210(kev)?)?")  # without case or punctuation
# In erg/s: from below one faint X-ray binary to beyond any quasar.
PLAUSIBLE = (1e33, 1e49)
_UNIT = 1e42  # erg/s, in which no luminosity is large enough to pass for a gap


def places(filters: Sequence[Filter]) -> list[int]:
    """Where it stands among the filters."""
    return [k for k, band in enumerate(filters) if band.is_luminosity]


def read(
    rules: Rules, luminosity: Floats, error: Floats, upper_limit: Bools, name: str
) -> tuple[Floats, Floats, Ints]:
    """`Rules.apply` for a column of luminosities in erg/s. It refuses any that must be in another unit."""
    both = np.array([luminosity, error])
    given = np.isfinite(both) & ~is_marker(both) & (both != 0) & np.isfinite(luminosity)
    if (wrong := given & ((abs(both) < PLAUSIBLE[0]) | (abs(both) > PLAUSIBLE[1]))).any():
        raise InputError(
            f"{name} and its error are in erg/s, so neither can be {both[wrong][0]:g}. In a table, "
            "name a column of logarithms log_lx, or state a unit such as 1e42 erg/s"
        )
    luminosity, error = np.where(given, both / _UNIT, both)
    luminosity, error, readings = rules.apply(luminosity, error, upper_limit, [name])
    return luminosity * _UNIT, error * _UNIT, readings
