"""Timing the Fortran's fit_sed, whose time is linear in the number of stellar models."""

from functools import cached_property
from pathlib import Path

from common import cost

from csed.io.magphys.binary_library import ENVIRONMENT

STELLAR_LBR = "starformhist_cb07_z0.1000.lbr"
THINNING = 40
FIT_LINES = 681


class FitSed:
    """The program, with `inputs` that hold its three ``.dat`` and two ``.lbr`` files, and a folder to run in.

    Without binary libraries it fails at the ``.sed``, so the times are those up to a whole ``.fit``.
    """

    def __init__(self, programs: Path, inputs: Path, folder: Path) -> None:
        self._program, self._folder = programs / "fit_sed", folder
        folder.mkdir()
        for path in (*inputs.glob("*.dat"), *inputs.glob("infrared*.lbr")):
            (folder / path.name).symlink_to(path.resolve())
        self._header, *self._models = (inputs / STELLAR_LBR).read_text().splitlines(keepends=True)
        self._few = self._models[:11]  # it skips the first

    def seconds(self, row: int, thinning: int = THINNING) -> float:
        """Processor time for a row, from 0, scaled up from a share of the stellar models."""
        many = self._models[::thinning]
        looping = self._run(row, many) - self._start_up
        return self._start_up + looping * len(self._models) / (len(many) - len(self._few))

    @cached_property
    def _start_up(self) -> float:
        """The time with ten models is that of all but the loop over pairs."""
        return self._run(0, self._few)

    def _run(self, row: int, models: list[str]) -> float:
        (self._folder / STELLAR_LBR).write_text("".join([self._header, *models]))
        env = dict.fromkeys(ENVIRONMENT, "absent/absent")
        env |= {"USER_FILTERS": "filters.dat", "USER_OBS": "observations.dat"}
        spent = cost([self._program], cwd=self._folder, stdin=f"{row + 1}\n", env=env, check=False)
        (result,) = self._folder.glob("*.f*")  # it cuts names to ten characters
        if len(result.read_text().splitlines()) != FIT_LINES:
            raise RuntimeError(f"{self._program} did not finish {result}")
        result.unlink()
        return spent.cpu_seconds
