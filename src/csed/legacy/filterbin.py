"""``FILTERBIN.RES``: MAGPHYS's collection of filter curves."""

from csed.io.magphys.filterbin import *  # noqa: F403
