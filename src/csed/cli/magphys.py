"""MAGPHYS's programs. As the Fortran does, they ask on standard input and find files by the environment."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path

from csed.cli import guarded
from csed.errors import InputError
lazy from csed.io.magphys.text import split
lazy from csed.io.magphys.versions import CLASSIC, HIGHZ, Version
lazy from csed.legacy import programs
lazy from csed.photometry.catalog import MAX_REDSHIFT, MIN_REDSHIFT
lazy from csed.photometry.text import number

_HELP = """\
usage: {program} < ANSWERS

csed's replacement for the MAGPHYS program of this name. It works in the current folder, and takes its files
from USER_FILTERS, USER_OBS, FILTERS, OPTILIB, OPTILIBIS and IRLIB. The answers on standard input are:

  make_zgrid           Y for a grid of step 0.01, or N for each galaxy's own redshift
  get_optic_colors     the redshift; then H0,Omega,Omega_lambda, or an empty line for 70,0.3,0.7
  get_infrared_colors  the same
  fit_sed              the galaxy's row number, from 1"""


def _run(program: str, action: Callable[[], Path]) -> int:
    if {"-h", "--help"} & set(sys.argv[1:]):
        print(_HELP.format(program=program))
        return 0
    # Half of a run is imports, which leave no garbage but would set off one collection after another.
    gc.disable()
    try:
        return guarded(program, lambda: print(f"\nWrote {action()}"))
    finally:
        gc.freeze()
        gc.enable()


def _answer(prompt: str, *, required: bool = True) -> list[str]:
    print(f" {prompt}", end="", flush=True)
    for line in sys.stdin:
        if (words := split(line)) or not required:
            return words
    if required:
        raise InputError(f"standard input ended with no answer to {prompt.strip()!r}")
    return []


def _numbers(words: list[str]) -> list[float]:
    return [float("nan") if (value := number(word)) is None else value for word in words]


def _on_grid() -> bool:
    word = _answer("Build redshift grid [Y/N]?")[0]
    if word[:1].upper() not in ("Y", "N"):
        raise InputError(f"answer Y or N, not {word!r}")
    return word[0].upper() == "Y"


def _redshift() -> float:
    words = _answer("Enter redshift = ")
    redshift = _numbers(words)[0]
    if len(words) > 1 or not MIN_REDSHIFT <= redshift <= MAX_REDSHIFT:
        given = " ".join(words)
        raise InputError(
            f"the redshift must be one number from {MIN_REDSHIFT} to {MAX_REDSHIFT:g}: {given!r}"
        )
    return redshift


def _universe() -> tuple[float, float, float]:
    words = _answer("Enter Ho [ 70.], Omega [ 0.30], Omega_lambda [ 0.70] = ", required=False)
    match _numbers(words) or [70.0, 0.3, 0.7]:
        case [h0, omega, vacuum] if 10 <= h0 <= 200 and 0 < omega <= 1 and 0 <= vacuum < 1:
            return h0, omega, vacuum
    raise InputError(f"the cosmology must be H0,Omega,Omega_lambda, such as 70,0.3,0.7: {','.join(words)!r}")


def _row() -> int:
    word = _answer("Choose galaxy - enter i_gal: ")[0]
    if not word.isdecimal():
        raise InputError(f"the galaxy must be given by its row number, not as {word!r}")
    return int(word)


def _colors(version: Version, is_dust: bool) -> Path:
    return programs.get_colors(version, is_dust, _redshift(), _universe())


def make_zgrid() -> int:
    """Write ``zlibs.dat``."""
    return _run("make_zgrid", lambda: programs.make_zgrid(_on_grid()))


def get_optic_colors() -> int:
    """Write the classic stellar ``.lbr`` file for a redshift."""
    return _run("get_optic_colors", lambda: _colors(CLASSIC, is_dust=False))


def get_infrared_colors() -> int:
    """Write the classic dust ``.lbr`` file for a redshift."""
    return _run("get_infrared_colors", lambda: _colors(CLASSIC, is_dust=True))


def get_optic_colors_highz() -> int:
    """Write the high-z stellar ``.lbr`` file for a redshift."""
    return _run("get_optic_colors_highz", lambda: _colors(HIGHZ, is_dust=False))


def get_infrared_colors_highz() -> int:
    """Write the high-z dust ``.lbr`` file for a redshift."""
    return _run("get_infrared_colors_highz", lambda: _colors(HIGHZ, is_dust=True))


def fit_sed() -> int:
    """Fit one galaxy as classic MAGPHYS does."""
    return _run("fit_sed", lambda: programs.fit_sed(CLASSIC, _row()))


def fit_sed_highz() -> int:
    """Fit one galaxy as high-z MAGPHYS does."""
    return _run("fit_sed_highz", lambda: programs.fit_sed(HIGHZ, _row()))
