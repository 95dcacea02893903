"""Emission lines as measurements: their names, and the blends that are measured as one."""

import math
import re
from functools import cache
from pathlib import Path

import numpy as np

from csed.photometry.bands import Filter

NEBULAE = Path(__file__).parents[1] / "data" / "nebulae.npz"
# The members of each are so close that dust dims them alike.
BLENDS = {
    "oiii1663": ("oiii1661", "oiii1666"),
    "ciii1908": ("ciii1907", "ciii1909"),
    "ciii1909only": ("ciii1909",),
    "mgii2798": ("mgii2796", "mgii2803"),
    "oii3727": ("oii3726", "oii3729"),
    "oiii4959_5007": ("oiii4959", "oiii5007"),
    "halpha_nii": ("halpha", "nii6548", "nii6583"),
    "sii6724": ("sii6716", "sii6731"),
}
# Papers give this name to the doublet as often as to its red member, so it stands for neither.
AMBIGUOUS = {"ciii1909": "ciii1908 for the doublet or ciii1909only"}
_SHORT = {
    "lyalpha": "lya lymanalpha",
    "halpha": "ha",
    "hbeta": "hb",
    "ciii1908": "ciii",
    "mgii2798": "mgii mgii2799 mgii2800",
    "oii3727": "oii oii3728",
    "halpha_nii": "hanii",
    "sii6724": "sii sii6720 sii6725 sii67176731",
}
_GREEK = str.maketrans({"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "μ": "u"})
_IN_AIR = {"halpha": 6562.8, "hbeta": 4861.3}  # Å, as stored runs have them


def line_name(name: str) -> str:
    """As filters spell it: ``oiii5007`` for ``[O III] 5007``."""
    return re.sub(r"[^a-z0-9]", "", name.casefold().translate(_GREEK))


def members(line: str) -> tuple[str, ...]:
    """The models' lines whose sum is measured under this name."""
    return BLENDS.get(line, (line,))


@cache
def _nebular() -> dict[str, tuple[str, float]]:
    """The title and vacuum wavelength (Å) of each line of the nebulae."""
    with np.load(NEBULAE) as table:
        pairs = zip(table["line_names"].tolist(), table["line_wavelengths"].tolist(), strict=True)
    # Gas absorbs the higher Lyman lines on the spot.
    return {line_name(title): (title, at) for title, at in pairs if at > 1200}


def title(line: str) -> str:
    """As a paper would print it."""
    return " + ".join(_nebular()[member][0] for member in members(line))


@cache
def lines() -> dict[str, Filter]:
    """Every line and blend, by name."""
    centres = {name: at for name, (_, at) in _nebular().items()} | _IN_AIR
    return {
        name: Filter(name, round(centres[members(name)[0]] / 1e4, 5), np.empty(0), np.empty(0), line=name)
        for name in [*centres, *BLENDS]
        if name not in AMBIGUOUS
    }


@cache
def _spellings() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, (_, vacuum) in _nebular().items():
        if name in lines() and (match := re.fullmatch(r"(\D+)(\d{4,})", name)):
            # A wavelength may be in air or in vacuum, and rounded either way.
            found |= {f"{match[1]}{at}": name for at in range(int(match[2]), math.ceil(vacuum) + 1)}
        elif name.endswith("um"):
            found[name.removesuffix("um")] = name
    for name, (first, *others) in BLENDS.items():
        found[first + "".join(re.sub(r"\D", "", other) for other in others)] = name
    found |= {short: name for name, shorts in _SHORT.items() for short in shorts.split()}
    found |= {line_name(name): name for name in lines()}
    return {spelling: name for spelling, name in found.items() if spelling not in AMBIGUOUS}


def find_line(name: str) -> Filter | None:
    """The line that has this name in any usual spelling, such as ``[OIII]5007`` or ``OIII_5008``."""
    spelling = re.sub(r"(?<=\d)(aa?|um|microns?)$", "", line_name(name))
    return lines().get(_spellings().get(spelling, ""))
