"""``.fit`` files: the photometry, best fit and distributions of one galaxy."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.legacy import text
from csed.legacy.fit_layout import BEST_FIT, BEST_TITLES, BLOCKS, LINEAR, Block
from csed.legacy.versions import HIGHZ, LUMINOSITY_PER_JANSKY, NEARBY, VERSIONS, MagphysCosmology, Version

if TYPE_CHECKING:
    from csed.fitting.posterior import Posterior
    from csed.photometry.catalog import Catalog

_FIRST_LINE = b"# OBSERVED FLUXES (and errors):"
_NAME_WIDTH = 12
_OFF = -99.0
_ERROR_FLOOR = 0.05


def luminosity_per_jansky(redshift: float, distance: float) -> float:
    """The Lsun/Hz that a ``.fit`` file prints for 1 Jy, given the luminosity distance in Mpc."""
    return LUMINOSITY_PER_JANSKY * distance**2 / (1 + redshift)


@dataclass(frozen=True, eq=False)
class FitFile:
    """The contents of a ``.fit`` file, with parameters under csed's names.

    Attributes
    ----------
    name, version
        The file's name without ``.fit``, and ``classic`` or ``highz``.
    bands
        The filters' names, cut to 12 characters. The file does not have their wavelengths.
    i_sfh, i_ir, reduced_chi2, redshift
        Line 9. Chi-squared is divided by the number of positive fluxes that were fitted.
    luminosity, luminosity_error, model_luminosity
        Lines 3, 4 and 13 as they are printed: in Lsun/Hz, with MAGPHYS's markers for gaps.
    best
        Each parameter's value for the best pair of models.
    """

    name: str
    version: str
    bands: tuple[str, ...]
    i_sfh: int
    i_ir: int
    reduced_chi2: float
    redshift: float
    luminosity: Floats
    luminosity_error: Floats
    model_luminosity: Floats
    best: Mapping[str, float]
    _blocks: Floats

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters, in the order of the file."""
        return tuple(_spans(self.version))

    def percentiles(self, name: str) -> Floats:
        """The 2.5th, 16th, 50th, 84th and 97.5th percentiles of a parameter."""
        return self._block(name)[-5:]

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        """The centres of a parameter's printed bins, and the probability in each."""
        rows = self._block(name)[:-5]
        return rows[::2], rows[1::2]

    def _block(self, name: str) -> Floats:
        if name not in _spans(self.version):
            raise InputError(f"no parameter {name!r}; this file has {', '.join(self.names)}")
        return self._blocks[_spans(self.version)[name]]

    @cached_property
    def distance(self) -> float:
        """The luminosity distance that MAGPHYS takes for this redshift, in Mpc."""
        return MagphysCosmology().distance(self.redshift) if self.redshift > 0 else NEARBY

    @cached_property
    def upper_limit(self) -> Bools:
        """The bands that high-z MAGPHYS fits as zero with their error."""
        return (self.luminosity < 0) & (self.luminosity_error > 0) & (self.version == HIGHZ.name)

    @cached_property
    def flux(self) -> Floats:
        """In Jy: zero for an upper limit, and NaN for a band that was ignored."""
        measured = np.where(self.upper_limit, 0.0, np.nan)
        return self._jansky(np.where(self.luminosity > 0, self.luminosity, measured))

    @property
    def error(self) -> Floats:
        """In Jy as it was fitted, and NaN for a band that was ignored."""
        # Only the high-z version prints errors before its floor is applied.
        floor = _ERROR_FLOOR * (self.version == HIGHZ.name)
        return np.maximum(self._jansky(self.luminosity_error), floor * self.flux)

    @property
    def model_flux(self) -> Floats:
        """The best fit in each band, in Jy."""
        return self._jansky(self.model_luminosity)

    def _jansky(self, luminosity: Floats) -> Floats:
        return luminosity / luminosity_per_jansky(self.redshift, self.distance)


@cache
def _spans(version: str) -> dict[str, slice]:
    """Where each block's numbers lie among those of all blocks."""
    ends = np.cumsum([0, *(2 * block.rows + 5 for block in BLOCKS[version])]).tolist()
    return {block.name: slice(*ends[place : place + 2]) for place, block in enumerate(BLOCKS[version])}


@cache
def _counts(version: str, bands: int) -> Ints:
    """How many numbers each line has."""
    counts = [0, 0, bands, bands, 0, 0, 0, 0, 4, 0, len(BEST_FIT[version]), 0, bands, 0, 0]
    for block in BLOCKS[version]:
        counts += [0, *[2] * block.rows, 0, 5]
    return np.array(counts, np.intc)


def read_fit(path: str | os.PathLike[str]) -> FitFile:
    """Read a ``.fit`` file of classic or high-z MAGPHYS, or of csed."""
    path = Path(path)
    content = path.read_bytes()
    lines = content.split(b"\n", 11)
    if not content.startswith(_FIRST_LINE) or len(lines) < 12:
        raise InputError(f"{path} is empty, truncated or not a .fit file")
    if len(lines[8].split()) < 4:
        # The Fortran lets a large chi-squared run into the number before it.
        lines[8] = lines[8][:20] + b" " + lines[8][20:]
    numbers, counts = text.parse(b"\n".join(lines), path)
    n = int(counts[2])
    version = next((name for name in VERSIONS if counts[10] == len(BEST_FIT[name])), "classic")
    expected = _counts(version, n)
    # A number that was cut short still parses, but leaves the last line too short.
    complete = content.endswith(b"\n") or len(content.rpartition(b"\n")[2]) >= 40
    if not complete or not np.array_equal(counts[: len(expected)], expected) or counts[len(expected) :].any():
        raise InputError(f"{path} is truncated, or has the layout of neither classic nor high-z MAGPHYS")

    start = 2 * n + 4 + len(BEST_FIT[version])
    i_sfh, i_ir, chi2, redshift, *values = numbers[2 * n : start].tolist()
    if not math.isfinite(i_sfh + i_ir + redshift):
        raise InputError(f"{path} has no best fit on line 9")
    best = {
        name: value if name not in LINEAR else math.log10(value) if value > 0 else -math.inf
        for name, value in zip(BEST_FIT[version], values, strict=True)
    }
    names = lines[1].partition(b"#")[2].lstrip()
    bands = names.decode(errors="replace").split()
    bands = bands if len(bands) == n else text.split_names(names, _NAME_WIDTH)
    # The Fortran's header ends after 41 names.
    bands += [f"band{k + 1}" for k in range(len(bands), n)]
    numbers = numbers.copy()
    observed = numbers[:n], numbers[n : 2 * n], numbers[start : start + n]
    head = path.stem, version, tuple(bands[:n]), int(i_sfh), int(i_ir), chi2, redshift
    return FitFile(*head, *observed, best, numbers[start + n :])


def format_fit(posterior: Posterior, version: Version, entry: Catalog) -> bytes:
    """The ``.fit`` file of a galaxy. It repeats the photometry of `entry`, the catalogue of that galaxy."""
    galaxy = posterior.galaxy
    unit = luminosity_per_jansky(galaxy.redshift, posterior.distance)
    fitted = np.isfinite(galaxy.flux)
    given = np.nan_to_num([entry.given_flux[0], entry.given_error[0]], nan=_OFF)
    if version is HIGHZ:
        observed = given * unit
    else:
        # An ignored band is printed without conversion, but with the error floor.
        flux, error = np.where([band.fitted for band in posterior.filters], given, _OFF)
        flux = np.where(flux > 0, _OFF, flux)
        ignored = [flux, np.maximum(error, _ERROR_FLOOR * flux)]
        observed = np.where(fitted, np.array([galaxy.flux, galaxy.error]) * unit, ignored)
    # A declared limit must not read as a detection. To MAGPHYS a negative flux is none.
    observed[0, galaxy.upper_limit] = -abs(observed[0, galaxy.upper_limit])

    measured = int(np.count_nonzero(fitted & (given[0] > 0) & ~galaxy.upper_limit))
    summary = [posterior.i_sfh, posterior.i_ir, posterior.chi2 / max(measured, 1), galaxy.redshift]
    best = {name: 10**value if name in LINEAR else value for name, value in posterior.best.items()}
    if posterior.stars.values["log_ssfr"][posterior.best_star] == -np.inf:
        best |= {"log_ssfr": 0.0, "log_sfr": 0.0}
    columns = BEST_FIT[version.name]
    names = b" #   " + text.names_field([band.name for band in posterior.filters], _NAME_WIDTH).rstrip()
    fluxes = f"{len(posterior.filters)}E12.3"
    return b"".join([
        _FIRST_LINE, b"\n", names, b"\n",
        text.render(observed, fluxes),
        b"#\n# ... Results of fitting the fluxes to the model.....\n#\n",
        b"# BEST FIT MODEL: (i_sfh, i_ir, chi2, redshift)\n",
        text.render(summary, "2I10 F10.3 F12.6"),
        BEST_TITLES[version.name], b"\n",
        text.render([best[name] for name in columns], " ".join(columns.values())),
        names, b"\n",
        text.render(posterior.model_flux * unit, fluxes),
        b"#\n# MARGINAL PDF HISTOGRAMS FOR EACH PARAMETER......\n",
        *(_format_block(block, posterior) for block in BLOCKS[version.name]),
    ])  # fmt: skip


def _format_block(block: Block, posterior: Posterior) -> bytes:
    values, probability = posterior.pdf(block.name)
    # The end rows take what lies beyond them.
    row = np.clip((values - block.low) / block.step + 1e-9, 0, block.rows - 1).astype(int)
    table = np.column_stack([block.centres, np.bincount(row, probability, block.rows)])
    return b"# ... %s...\n%s#....percentiles of the PDF......\n%s" % (
        block.title.encode(),
        text.render(table, block.row_layout),
        text.render(posterior.percentiles(block.name), block.percentile_layout),
    )
