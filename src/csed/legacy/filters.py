"""``filters.dat``: the list of a catalogue's bands, and the curves that its ids stand for."""

from csed.io.magphys.filters import *  # noqa: F403
