"""The names of bands in a ``.fit`` file, which has 12 characters for each and no wavelengths."""

import re
from collections.abc import Sequence

import numpy as np

from csed.arrays import Floats
lazy from csed.photometry import registry
lazy from csed.photometry.filters import find_filter

WIDTH = 12
# In µm: the bands that many instruments have.
_LETTERS = {
    "u": 0.36, "g": 0.47, "r": 0.62, "i": 0.75, "z": 0.89,
    "Y": 1.03, "J": 1.25, "H": 1.65, "K": 2.2, "Ks": 2.15,
}  # fmt: skip


def short_names(names: Sequence[str]) -> list[str]:
    """Names that fit, and that differ where these do."""
    short: dict[str, str] = {name: name for name in names if len(name.encode()) <= WIDTH}
    for place, name in enumerate(names, 1):
        if name not in short:
            short[name] = _shortened(name)
            if list(short.values()).count(short[name]) > 1:
                short[name] = f"{_cut(name, WIDTH - len(str(place)) - 1)}~{place}"
    return [short[name] for name in names]


def is_named(printed: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a file has these names, shortened by csed or cut by the Fortran."""
    return list(printed) in (short_names(names), [_cut(name) for name in names])


def wavelengths(printed: Sequence[str]) -> Floats:
    """In µm, as far as the names tell them, and otherwise NaN."""
    found = np.array([_wavelength(name) for name in printed])
    for name in set(printed):
        # A cut name that is there once for each filter it could be: all of them, if the list is in order.
        places, meant = [k for k, other in enumerate(printed) if other == name], _meant(name)
        if len(places) == len(meant) > 1:
            filled = found.copy()
            filled[places] = sorted(meant)
            if (np.diff(filled[np.isfinite(filled)]) >= 0).all():
                found = filled
    return found


def _wavelength(name: str) -> float:
    if meant := _meant(name):
        return meant[0] if len(meant) == 1 else np.nan
    if band := find_filter(name):
        return band.nominal_wavelength
    # A letter is a band as a word of its own or after an observatory, but not where the name may be cut.
    observatories = "|".join({known.partition("_")[0] for known in registry.sources()})
    letter = re.sub(rf"^(.*[-_. ]|(?i:{observatories}))", "", name)
    return _LETTERS.get(letter, np.nan) if len(name) < WIDTH else np.nan


def _meant(printed: str) -> list[float]:
    """The wavelengths of the named filters that would be printed so."""
    names = [name for name in registry.sources() if printed in (_cut(name), _shortened(name))]
    return [registry.load(name).nominal_wavelength for name in names]


def _shortened(name: str) -> str:
    """The first words name the observatory, and so matter least: ``herschel_spire_250`` is ``spire_250``."""
    while len(name.encode()) > WIDTH and "_" in name.strip("_"):
        name = name.partition("_")[2]
    return _cut(name)


def _cut(name: str, width: int = WIDTH) -> str:
    return name.encode()[:width].decode(errors="ignore")
