"""``.fit`` files: the photometry, best fit and distributions of one galaxy."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.io.magphys import band_names, text
from csed.io.magphys.fit_layout import (
    BEST_FIT,
    BEST_TITLES,
    BLOCKS,
    DIALECTS,
    LINEAR,
    Block,
    Dialect,
    parameter_name,
)
from csed.io.magphys.versions import HIGHZ, LUMINOSITY_PER_JANSKY, NEARBY, MagphysCosmology, Version
from csed.posterior.percentiles import percentile_positions
lazy from csed.photometry.catalog import Catalog
lazy from csed.posterior.summed import SummedPosterior

_FIRST_LINE = b"# OBSERVED FLUXES (and errors):"
_DISTRIBUTIONS = b"# MARGINAL PDF HISTOGRAMS FOR EACH PARAMETER......\n"
_TITLE = re.compile(rb"\n# \.\.\. (.*)\.\.\.")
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
        The file's name without ``.fit``, and ``classic``, ``highz``, ``photoz`` or ``sed3fit``.
    bands
        The filters' names, in up to 12 characters. The file does not have their wavelengths.
    i_sfh, i_ir, reduced_chi2, redshift
        Line 9. Chi-squared is divided by the number of positive fluxes that were fitted.
    luminosity, luminosity_error, model_luminosity
        As they are printed, with MAGPHYS's markers for gaps: in Lsun/Hz, or by the photo-z version in Jy.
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
    _blocks: Mapping[str, Floats]

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters, in the order of the file."""
        return tuple(self._blocks)

    def percentiles(self, name: str) -> Floats:
        """The 2.5th, 16th, 50th, 84th and 97.5th percentiles of a parameter."""
        return self._block(name)[-5:]

    def pdf(self, name: str) -> tuple[Floats, Floats]:
        """The centres of a parameter's printed bins, and the probability in each."""
        rows = self._block(name)[:-5]
        return rows[::2], rows[1::2]

    def _block(self, name: str) -> Floats:
        if name not in self._blocks:
            raise InputError(f"no parameter {name!r}; this file has {', '.join(self.names)}")
        return self._blocks[name]

    @cached_property
    def distance(self) -> float:
        """The luminosity distance that MAGPHYS takes for this redshift, in Mpc."""
        return MagphysCosmology().distance(self.redshift) if self.redshift > 0 else NEARBY

    @cached_property
    def upper_limit(self) -> Bools:
        """The bands with a negative flux and an error, which all but classic MAGPHYS take as limits."""
        return (self.luminosity < 0) & (self.luminosity_error > 0) & DIALECTS[self.version].has_limits

    @cached_property
    def flux(self) -> Floats:
        """In Jy: zero for an upper limit, and NaN for a band that was ignored."""
        measured = np.where(self.upper_limit, 0.0, np.nan)
        return self._jansky(np.where(self.luminosity > 0, self.luminosity, measured))

    @cached_property
    def error(self) -> Floats:
        """In Jy as it was fitted, and NaN for a band that was ignored."""
        printed, floors = self._jansky(self.luminosity_error), DIALECTS[self.version].floors
        errors = np.maximum(printed, np.outer(floors, self.flux))
        chi2 = np.nansum(((self.flux - self.model_flux) / errors) ** 2, axis=1)
        return errors[np.argmin(abs(chi2 - self.chi2))]

    @property
    def chi2(self) -> float:
        """The total."""
        return self.reduced_chi2 * int(np.count_nonzero(self.flux > 0))

    @property
    def model_flux(self) -> Floats:
        """The best fit in each band, in Jy."""
        return self._jansky(self.model_luminosity)

    def _jansky(self, luminosity: Floats) -> Floats:
        if DIALECTS[self.version].in_jansky:
            return luminosity
        return luminosity / luminosity_per_jansky(self.redshift, self.distance)


def read_fit(path: str | os.PathLike[str]) -> FitFile:
    """Read a ``.fit`` file of classic, high-z or photo-z MAGPHYS, of SED3FIT, or of csed."""
    path = Path(path)
    content = path.read_bytes().replace(b"\r", b"")
    head, divider, body = content.partition(_DISTRIBUTIONS)
    lines = head.split(b"\n")
    # A number that was cut short still parses, but leaves the last line too short.
    complete = content.endswith(b"\n") or len(content.rpartition(b"\n")[2]) >= 40
    if not (content.startswith(_FIRST_LINE) and divider and complete and len(lines) > 12):
        raise InputError(f"{path} is empty, truncated or not a .fit file")
    indices = 3 if b"i_torus" in lines[7] else 2
    if len(lines[8].split()) < indices + 2:
        # The Fortran lets a large chi-squared run into the number before it, which has ten characters.
        lines[8] = lines[8][: 10 * indices] + b" " + lines[8][10 * indices :]
    numbers, counts = text.parse(b"\n".join(lines) + divider + body, path)
    n, first = int(counts[2]), len(lines)
    dialect = _dialect(counts[:first], indices, path)
    *rows, rest = _split(numbers.copy(), np.cumsum(counts[:first]))
    blocks = _distributions(body, rest, counts[first:])
    if not dialect.required <= blocks.keys():
        raise InputError(f"{path} is truncated, or its distributions are damaged")

    i_sfh, i_ir, *_, chi2, redshift = rows[8].tolist()
    if not math.isfinite(i_sfh + i_ir + redshift):
        raise InputError(f"{path} has no best fit on line 9")
    names = lines[1].partition(b"#")[2].lstrip()
    bands = names.decode(errors="replace").split()
    bands = bands if len(bands) == n else text.split_names(names, band_names.WIDTH)
    # The Fortran's header ends after 41 names.
    bands += [f"band{k + 1}" for k in range(len(bands), n)]
    fit = path.stem, dialect.name, tuple(bands[:n]), int(i_sfh), int(i_ir), chi2, redshift
    best = _best(dialect, rows) | ({"redshift": redshift} if "redshift" in blocks else {})
    return FitFile(*fit, rows[2], rows[3], rows[dialect.model_line], best, blocks)


def _split(numbers: Floats, ends: Ints) -> list[Floats]:
    """As `numpy.split`, which would take a quarter of the time to read a file."""
    return [numbers[start:end] for start, end in pairwise([0, *ends.tolist(), len(numbers)])]


def _dialect(counts: Ints, indices: int, path: Path) -> Dialect:
    """The code whose files have so many numbers on each line before the distributions."""
    found = {line: count for line, count in enumerate(counts.tolist()) if count}
    for dialect in DIALECTS.values():
        fluxes = dict.fromkeys((2, 3, dialect.model_line), counts[2])
        if found == {8: indices + 2} | fluxes | {line: len(names) for line, names in dialect.best.items()}:
            return dialect
    raise InputError(f"{path} has the layout of neither classic, high-z or photo-z MAGPHYS nor SED3FIT")


def _distributions(body: bytes, numbers: Floats, counts: Ints) -> dict[str, Floats]:
    """The numbers of each, by name: none at all unless each is a title, rows of two, a title and five."""
    titles, ends = _TITLE.findall(b"\n" + body), np.cumsum(counts)[counts == 5]
    outline = counts.clip(max=9).astype(np.uint8).tobytes()
    if len(titles) != len(ends) or not re.fullmatch(rb"(?:\x00\x02++\x00\x05)*+\x00*", outline):
        return {}
    names = (parameter_name(title.decode(errors="replace")) for title in titles)
    return dict(zip(names, _split(numbers, ends), strict=False))


def _best(dialect: Dialect, rows: list[Floats]) -> dict[str, float]:
    best = {
        name: value if name not in dialect.linear else math.log10(value) if value > 0 else -math.inf
        for line, names in dialect.best.items()
        for name, value in zip(names, rows[line].tolist(), strict=True)
    }
    # A slip in SED3FIT's format prints four values ten times too large, so that two no longer give a third.
    product, printed = best["mu"] * best["tau_v"], best["tau_v_ism"]
    if dialect.name == "sed3fit" and (
        best["fmu_ir"] > 1 or abs(product / 100 - printed) < abs(product - printed)
    ):
        best |= {name: best[name] / 10 for name in ("fmu_sfh", "fmu_ir", "mu", "tau_v")}
    return best


def format_fit(
    posterior: SummedPosterior, version: Version, entry: Catalog, added: Mapping[str, Floats] = frozendict()
) -> bytes:
    """The ``.fit`` file of a galaxy.

    Parameters
    ----------
    entry
        The catalogue of that galaxy, whose photometry the file repeats.
    added
        The parameters that the file needs and the library lacks, with a value for each stellar model.
    """
    galaxy = posterior.galaxy
    unit = luminosity_per_jansky(galaxy.redshift, posterior.distance) / galaxy.magnification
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
    if posterior.stars.values["log_ssfr"][posterior.sums.best_star] == -np.inf:
        best |= {"log_ssfr": 0.0, "log_sfr": 0.0}
    best |= {name: float(values[posterior.sums.best_star]) for name, values in added.items()}
    columns = BEST_FIT[version.name]
    bands = band_names.short_names([band.name for band in posterior.filters])
    names = b" #   " + text.names_field(bands, band_names.WIDTH).rstrip()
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
        b"#\n", _DISTRIBUTIONS,
        *(_format_block(block, posterior, added) for block in BLOCKS[version.name]),
    ])  # fmt: skip


def _format_block(block: Block, posterior: SummedPosterior, added: Mapping[str, Floats]) -> bytes:
    if block.name in added:
        values = added[block.name][posterior.sums.stars]
        values, probability = np.sort(values), posterior.sums.star_probability[np.argsort(values)]
    else:
        values, probability = posterior.pdf(block.name)
    # The end rows take what lies beyond them.
    row = np.clip((values - block.low) / block.step + 1e-9, 0, block.rows - 1).astype(int)
    table = np.column_stack([block.centres, np.bincount(row, probability, block.rows)])
    return b"# ... %s...\n%s#....percentiles of the PDF......\n%s" % (
        block.title.encode(),
        text.render(table, block.row_layout),
        text.render(values[percentile_positions(probability)], block.percentile_layout),
    )
