"""``.sed`` files: the spectrum of a galaxy's best fit."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from csed.arrays import Floats, Ints
from csed.errors import CsedWarning, InputError
from csed.io.magphys import text
from csed.io.magphys.binary import Model
from csed.io.magphys.versions import HIGHZ, Version

_DARK = -99.0  # log10 of no light
_FIRST_LINE = b" #...Main parameters of this model:"
# Lines 4 and 7. The field titled SFR(1e8) is the specific rate.
_PARAMETERS = (
    *("fmu_sfh", "fmu_ir", "age", "gamma", "metallicity", "tau_v", "mu", "mstar", "ssfr", "ldust"),
    *("xi_cold_ism", "t_warm", "t_cold", "xi_pah_bc", "xi_mir_bc", "xi_warm_bc", "mdust", "q_ir"),
)
# What the title of the spectra may state.
_UNITS = {b"[lg(L_lambda/LoA^-1)]": "Lsun/AA", b"[lg(Fnu/Jy)]": "Jy"}


@dataclass(frozen=True, eq=False)
class SedFile:
    """The contents of a ``.sed`` file.

    Attributes
    ----------
    parameters
        Those of its header. Masses, rates and luminosities are not logarithms.
    wavelength
        In the observer's frame, in Å.
    columns
        The spectra by their titles. Where there is no light they are zero.
    unit
        Of the spectra: ``Lsun/AA`` for L_lambda per observed Å, or ``Jy``, as the photo-z version prints.
    """

    parameters: Mapping[str, float]
    wavelength: Floats
    columns: Mapping[str, Floats]
    unit: str

    @property
    def attenuated(self) -> Floats:
        """All that leaves the galaxy: attenuated starlight and dust emission."""
        return next(iter(self.columns.values()))

    @property
    def unattenuated(self) -> Floats:
        """The starlight as it would be without dust."""
        return next(values for title, values in self.columns.items() if title.endswith("Unattenuated"))


def read_sed(path: str | os.PathLike[str]) -> SedFile:
    """Read a ``.sed`` file of classic, high-z or photo-z MAGPHYS, of SED3FIT, or of csed.

    A file in Jy has no distance by which to convert it, so it stays in Jy, with a warning.
    """
    sed = read_as_printed(Path(path))
    if sed.unit == "Jy":
        warnings.warn(f"the spectra of {path} are in Jy, not in Lsun/Å", CsedWarning, stacklevel=2)
    return sed


def read_as_printed(path: Path) -> SedFile:
    """As `read_sed`, for a caller that heeds `SedFile.unit`."""
    content = path.read_bytes()
    header, _, spectra = content.partition(b"#...Spectral Energy Distribution")
    stated, names, body, *_ = *spectra.split(b"\n", 2), b"", b""
    if not header.lstrip().startswith(_FIRST_LINE.strip()) or b"Unatt" not in names:
        raise InputError(f"{path} is empty, truncated or not a .sed file")
    if not (unit := _UNITS.get(stated.strip(b" :\r"))):
        raise InputError(f"{path}: csed does not know the unit {stated.decode(errors='replace').strip(' :')}")
    titles = names.decode(errors="replace").strip().split("...")[2:]
    numbers, counts = text.parse(content, path)
    header_lines = header.count(b"\n") + 2
    widths, first = counts[header_lines:], counts[:header_lines].sum()
    if not body.endswith(b"\n") or set(widths.tolist()) != {0, 1 + len(titles)}:
        raise InputError(f"{path} is truncated or damaged")
    wavelength, *columns = numbers[first:].reshape(-1, 1 + len(titles)).T
    return SedFile(
        dict(zip(_PARAMETERS, numbers[:first].tolist(), strict=False)),
        10**wavelength,
        {title: np.where(log > _DARK, 10**log, 0) for title, log in zip(titles, columns, strict=True)},
        unit,
    )


@dataclass(frozen=True, eq=False)
class SedWriter:
    """Formats the ``.sed`` files of a library whose spectra have these wavelengths.

    The rows are at the stellar wavelengths up to where the dust's begin, and then at the dust's but the last.
    """

    version: Version
    stellar_wavelength: Floats
    dust_wavelength: Floats
    igm: Callable[[Floats, float], Floats] | None

    @cached_property
    def _split(self) -> int:
        return int(np.searchsorted(self.stellar_wavelength, self.dust_wavelength[0]))

    @cached_property
    def _wavelength(self) -> Floats:
        return np.concatenate([self.stellar_wavelength[: self._split], self.dust_wavelength[:-1]])

    @cached_property
    def _cubic(self) -> tuple[Ints, Floats]:
        """The four stellar points around each dust wavelength, and their Lagrange weights."""
        grid, wanted = self.stellar_wavelength, self.dust_wavelength[:-1]
        points = np.clip(np.searchsorted(grid, wanted) - 2, 0, len(grid) - 4) + np.arange(4)[:, None]
        x, weights = grid[points], np.ones(points.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            for shift in (1, 2, 3):
                other = np.roll(x, shift, axis=0)
                weights *= (wanted - other) / (x - other)
        return points, np.where(wanted <= grid[-1], weights, np.nan)

    def _starlight(self, spectrum: Floats) -> Floats:
        """By MAGPHYS's cubic in log flux. It is linear beside a zero, and zero beyond the spectrum."""
        points, weights = self._cubic
        with np.errstate(divide="ignore", invalid="ignore"):
            logarithm = np.einsum("ij,ij->j", weights, np.log(spectrum)[points])
        result, failed = np.exp(logarithm), ~np.isfinite(logarithm)
        result[failed] = np.interp(
            self.dust_wavelength[:-1][failed], self.stellar_wavelength, spectrum, right=0
        )
        return np.concatenate([spectrum[: self._split], result])

    def format(self, star: Model, dust: Model, mass: float, redshift: float) -> bytes:
        """The file for a pair of models that is scaled to a stellar mass."""
        s, d, is_highz = star.fields, dust.fields, self.version is HIGHZ
        scale = mass / s["mstar"]
        luminosity = s["ldust"] * scale
        spectra = np.array([self._starlight(column) for column in star.spectra.T]) * scale
        spectra[0, self._split :] += luminosity * dust.spectra[:-1, 0]
        if self.igm:
            spectra *= self.igm(self._wavelength, max(redshift, 0))
        rows = np.log10(np.fmax([self._wavelength * (1 + redshift), *spectra / (1 + redshift)], 10**_DARK))

        stellar = [s[name] for name in ("tform", "gamma", "zmet", "tauv", "mu")]
        stellar = [s["fmu"], d["fmu"], *stellar, mass, s["sfr_1e8"] / s["mstar"], luminosity]
        grains = [d[name] for name in ("xi_c", "t_w", "t_c", "xi_pah", "xi_mir", "xi_w")]
        grains += [d["mdust"] * luminosity, *([d["qir"]] if is_highz else [])]
        return b"".join([
            _FIRST_LINE, b"\n#\n",
            b"#...fmu(Opt).....fmu(IR)....tform/yr.......gamma........Z/Zo........tauV..........mu",
            b".....M*/Msun....SFR(1e8).....Ld/Lsun\n",
            text.render(stellar, "2F12.3 E12.3 4F12.3 3E12.3"),
            b"#\n#...xi_C^ISM....T_W^BC/K...T_C^ISM/K...xi_PAH^BC...xi_MIR^BC.....xi_W^BC....Mdust/Mo",
            b"......q_IR\n" if is_highz else b"\n",
            text.render(grains, "6F12.3 E12.3" + " F12.3" * is_highz),
            b"#\n#...Spectral Energy Distribution [lg(L_lambda/LoA^-1)]:\n",
            b"#...lg(lambda/A)...Attenuated...Unattenuated\n",
            text.render(rows.T, "3F12.6" if is_highz else "3F15.6"),
        ])  # fmt: skip
