"""``.lbr`` files: the parameters and magnitudes of a library's models at one redshift."""

from csed.io.magphys.lbr import *  # noqa: F403
