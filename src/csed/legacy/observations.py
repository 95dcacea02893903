"""``observations.dat``: a header, then a name, a redshift and a flux and an error in Jy for each filter."""

from csed.io.magphys.observations import *  # noqa: F403
