"""``.bin`` libraries: the parameters, histories and spectra of stellar and dust models."""

from csed.io.magphys.binary import *  # noqa: F403
