"""``zlibs.dat``: the redshifts at which there are ``.lbr`` libraries."""

from csed.io.magphys.zlibs import *  # noqa: F403
