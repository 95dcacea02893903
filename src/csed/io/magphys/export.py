"""One of csed's libraries in the form of classic MAGPHYS's ``.bin`` files."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.files import atomic
from csed.io.magphys.binary import Model, write_binary
from csed.io.magphys.columns import MEAN_RATES, WINDOWS
from csed.io.magphys.versions import CLASSIC
from csed.models.library import Emission, Library, Models

FILE_NAMES = ("OptiLIB_bc03.bin", "OptiLIBis_bc03.bin", "InfraredLIB.bin")
# The Fortran has these compiled in. Its .sed has so many stellar wavelengths, and then the dust's.
_MOST_MODELS = 50_000
_STARS_ALONE, _STARS_UNDER_DUST, _DUST_POINTS = 6367, 550, 6450
_DUST_START = 10300.0  # Å, as in the official library
# Look-back times that bound the steps of a history: fewer than the Fortran's 1,000, and with the windows.
_LOOKBACK = np.unique(np.r_[0:1e8:1e6, 1e8:2e9:5e6, 2e9:2.1e10:5e7])

# csed's names for MAGPHYS's fields. What a library does not have is written as zero.
_STELLAR = {
    "tform": "age", "gamma": "gamma", "zmet": "metallicity", "tauv": "tau_v", "mu": "mu", "nburst": "bursts",
    "mformed": "log_mformed", "tlast": "last_burst", "age_m": "log_age_mass", "age_r": "age_light",
    "lha": "l_halpha", "lhb": "l_hbeta", "ldust": "log_ldust", "fmu": "fmu_sfh", "sfr_1e8": "log_sfr",
    "sfr_1e7": "log_sfr_10myr", **{f"fburst_{window}": f"burst_fraction_{window}" for window in WINDOWS},
}  # fmt: skip
_DUST = {
    "fmu": "fmu_ir", "xi_c": "xi_cold_ism", "t_w": "t_warm", "t_c": "t_cold", "xi_pah": "xi_pah_bc",
    "xi_mir": "xi_mir_bc", "xi_w": "xi_warm_bc", "mdust": "log_mdust", "qir": "q_ir",
}  # fmt: skip


def _fields(models: Models, index: int, names: dict[str, str]) -> dict[str, float]:
    values = {
        field: float(models.values[name][index]) for field, name in names.items() if name in models.values
    }
    found = {
        field: 10**value if names[field].startswith("log_") else value for field, value in values.items()
    }
    return dict.fromkeys(names, 0.0) | found


def _with_size(points: Floats, size: int) -> Floats:
    """So many wavelengths. They include all of `points` if there is room, which leaves spectra unchanged."""
    old = np.arange(len(points))
    new = np.round(old * (size - 1) / old[-1]) if size >= len(points) else old * (size - 1) / old[-1]
    return np.interp(np.arange(size), new, points)


@dataclass(frozen=True, eq=False)
class AsMagphys:
    """A library's models as MAGPHYS's records, with as many wavelengths as the Fortran expects."""

    emission: Emission

    @cached_property
    def wavelengths(self) -> tuple[Floats, Floats]:
        """Of the stellar and of the dust spectra."""
        stars, dust = self.emission.starlight.wavelength, self.emission.dust_emission.wavelength
        blue = _with_size(np.append(stars[stars < _DUST_START], _DUST_START), _STARS_ALONE + 1)
        # Starlight is carried on to the end of the dust, or the Fortran would extrapolate it by a cubic.
        tail = np.geomspace(stars[-1], max(dust[-1], 2 * stars[-1]), 60)[1:]
        red = _with_size(np.r_[_DUST_START, stars[stars > _DUST_START], tail], _STARS_UNDER_DUST)
        return np.append(blue[:-1], red), _with_size(
            np.append(_DUST_START, dust[dust > _DUST_START]), _DUST_POINTS
        )

    def star(self, index: int, *, with_history: bool = True) -> Model:
        """A stellar model of one solar mass."""
        emission = self.emission
        spectra = emission.starlight.spectrum(index, 0.0), emission.unattenuated(index)
        new, old = self.wavelengths[0], emission.starlight.wavelength
        rayleigh_jeans = np.square(np.square(np.minimum(old[-1] / new, 1)))
        resampled = [np.interp(new, old, spectrum) * rayleigh_jeans for spectrum in spectra]
        fields, history = _fields(emission.stars, index, _STELLAR) | {"mstar": 1.0}, None
        if with_history:
            age, windows = fields["tform"], np.array([*WINDOWS.values()])
            # Times are stored in single precision, so no step may be very short.
            edges = np.append(_LOOKBACK[age - 1e5 > _LOOKBACK], age)
            formed = emission.histories.formed(np.array([index]), edges)[0]
            history = np.column_stack([age - edges[:-1], np.diff(formed) / np.diff(edges)])[::-1]
            fields = dict(zip(MEAN_RATES, np.interp(windows, edges, formed) / windows, strict=True)) | fields
        return Model(fields, np.transpose(resampled), history)

    def dust(self, index: int, redshift: float = 0.0) -> Model:
        """A dust model of one solar luminosity."""
        spectra = self.emission.dust_emission
        spectrum = np.interp(
            self.wavelengths[1], spectra.wavelength, spectra.spectrum(index, redshift), left=0
        )
        return Model(_fields(self.emission.dust, index, _DUST), spectrum[:, None])

    def pair(self, star: int, dust: int, redshift: float) -> tuple[Model, Model]:
        """What a ``.sed`` file needs of two models."""
        return self.star(star, with_history=False), self.dust(dust, redshift)


def export(library: Library, folder: Path) -> list[Path]:
    """Write a library as the files for ``OPTILIB``, ``OPTILIBIS`` and ``IRLIB``, and return their paths."""
    if library.emission is None:
        raise InputError(f"{library.description} has no spectra to export")
    stars, dust = len(library.emission.stars), len(library.emission.dust)
    if max(stars, dust) > _MOST_MODELS or stars < 2:
        raise InputError(
            f"the Fortran reads 2 to {_MOST_MODELS:,} stellar and up to {_MOST_MODELS:,} dust models, "
            f"and this library has {stars:,} and {dust:,}"
        )
    paths = [Path(folder, name) for name in FILE_NAMES]
    # One of these names is also that of an official file, which may be hard to get again.
    if existing := next(filter(Path.exists, paths), None):
        raise InputError(f"{existing} exists: remove it, or export to another folder")
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    models, half = AsMagphys(library.emission), math.ceil(stars / 2)
    with ExitStack() as stack:
        first, second, third = (stack.enter_context(atomic(path)) for path in paths)
        write_binary(first, CLASSIC, models.wavelengths[0], map(models.star, range(half)))
        write_binary(second, CLASSIC, models.wavelengths[0], map(models.star, range(half, stars)))
        write_binary(third, CLASSIC, models.wavelengths[1], map(models.dust, range(dust)))
    return paths
