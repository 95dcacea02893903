"""The photometry of many galaxies, checked and ready to fit."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csed.arrays import Bools, Floats, Ints
from csed.errors import CsedWarning, InputError, NoFitError
from csed.photometry import x_rays
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.photometry.rules import FAR_BELOW_ZERO, Reading, Rules, is_marker
from csed.photometry.units import as_floats, as_jansky, as_megaparsecs, as_redshifts, unit_of

MAX_BANDS = 1000
MAX_REDSHIFT = 20.0
# No galaxy approaches at 3,000 km/s: anything lower, such as -1 or -99, stands for a gap.
MIN_REDSHIFT = -0.01

_PROBLEMS = (
    "",
    "no redshift",
    f"redshift above the limit of {MAX_REDSHIFT:g}",
    "a redshift of zero or less needs a distance",
    "the magnification is not a positive number",
    "no usable flux",
    "no positive flux",
)
_NOTES = {
    Reading.ZEROED: "negative or marker fluxes fitted as zero with their error",
    Reading.MEASURED_ZERO: "fluxes of exactly zero fitted as measurements, since they have an error",
    Reading.MARKED: "markers such as -99 taken as gaps, though they have an error",
    Reading.FLOORED: "fluxes without a positive error given the error floor",
    Reading.NEGATIVE_ERROR: "negative errors counted by their size (--limits cigale makes them upper limits)",
    Reading.ZERO: "fluxes of exactly zero taken as missing, though they have an error",
    Reading.IGNORED: "negative fluxes ignored, as classic MAGPHYS does "
    "(--non-detections table fits them as measured, and highz as zero)",
    Reading.NO_ERROR: "fluxes left out for want of an error",
    Reading.FAR_NEGATIVE: f"fluxes below {FAR_BELOW_ZERO:g} sigma left out",
}
# Signs of a slip in the input, as opposed to the use of a convention.
_SLIPS = (Reading.NEGATIVE_ERROR, Reading.NO_ERROR, Reading.FAR_NEGATIVE)


@dataclass(frozen=True, eq=False)
class Catalog:
    """Galaxies observed through the same filters, with one row of each array for each galaxy.

    Attributes
    ----------
    filters, rules
        The bands, and the convention by which their fluxes were read.
    ids, redshift
        As given.
    distance
        In Mpc; NaN where it comes from the redshift.
    flux, error
        To fit, in Jy; see `Galaxy`.
    given_flux, given_error
        In Jy, before the rules.
    readings
        What the rules made of each flux, as a `Reading`.
    remarks
        What the reader of the file has to say about it.
    columns
        Each column of the file, and how it was read.
    magnification
        By a lens, or None if no galaxy has any.
    kept, kept_units
        Records of any columns that are to be copied into the results, and the unit of each.
    needs_redshift
        Whether a row without one cannot be fitted.
    redshift_error
        Of shape (galaxies, 2), if it was read: see `Galaxy`.
    """

    filters: tuple[Filter, ...]
    rules: Rules
    ids: NDArray[np.str_]
    redshift: Floats
    distance: Floats
    flux: Floats
    error: Floats
    given_flux: Floats
    given_error: Floats
    readings: Ints
    remarks: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    magnification: Floats | None = None
    kept: NDArray[np.void] | None = None
    kept_units: tuple[str, ...] = ()
    needs_redshift: bool = True
    redshift_error: Floats | None = None

    @classmethod
    def from_measurements(
        cls,
        ids: ArrayLike,
        redshift: ArrayLike,
        flux: ArrayLike,
        error: ArrayLike,
        filters: Sequence[Filter],
        rules: Rules,
        distance: ArrayLike | None = None,
        upper_limit: ArrayLike | None = None,
        magnification: ArrayLike | None = None,
    ) -> Catalog:
        """Apply `rules` to photometry, warning of values that look like slips.

        Parameters
        ----------
        ids, redshift, distance
            One for each galaxy. Distances are in Mpc or a quantity; any that is not positive is a gap.
        flux, error, upper_limit
            Of shape (galaxies, filters), or (filters,) for one galaxy. In Jy, or quantities.
        magnification
            One for each galaxy. A gap is 1.
        """
        check_band_count(len(filters))
        names = np.array(ids, str, ndmin=1)
        rows, cells = names.shape, (len(names), len(filters))
        redshifts = _shaped("redshift", as_redshifts(redshift), rows)
        distances = np.full(rows, np.nan)
        if distance is not None:
            given = _shaped("distance", as_megaparsecs(distance), rows)
            distances = np.where((given > 0) & (given < np.inf), given, np.nan)
        if unit_of(flux) is not None and any(band.line for band in filters):
            raise InputError("with a line or lx, give plain numbers: Jy, erg/s/cm2 for a line, erg/s for lx")
        given_flux, given_error = as_jansky(flux, error)
        given_flux, given_error = _shaped("flux", given_flux, cells), _shaped("error", given_error, cells)
        limits = np.zeros(cells, bool)
        if upper_limit is not None:
            limits = _shaped("upper_limit", _truths(upper_limit), cells)

        fitted = np.where([band.fitted for band in filters], given_flux, np.nan)
        fluxes, errors, readings = rules.apply(fitted, given_error, limits, [band.name for band in filters])
        for k in x_rays.places(filters):
            read = x_rays.read(rules, fitted[:, [k]], given_error[:, [k]], limits[:, [k]], filters[k].name)
            fluxes[:, [k]], errors[:, [k]], readings[:, [k]] = read
        catalog = cls(
            tuple(filters),
            rules,
            names,
            redshifts,
            distances,
            fluxes,
            errors,
            given_flux,
            given_error,
            readings,
            magnification=None if magnification is None else _magnifications(magnification, rows),
        )
        if _IS_SLIP[readings].any():
            for note in catalog._count(_SLIPS):
                warnings.warn(note, CsedWarning, stacklevel=2)
        return catalog

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def upper_limit(self) -> Bools:
        """True where `flux` is an upper limit."""
        return self.readings == Reading.LIMIT

    @property
    def magnifications(self) -> Floats:
        """That of every row."""
        return np.broadcast_to(self._magnified(slice(None)), len(self))

    def _magnified(self, rows: int | slice) -> Any:
        return np.float64(1) if self.magnification is None else self.magnification[rows]

    @property
    def notes(self) -> list[str]:
        """Lines for a summary: what was left out or altered in reading."""
        return [*self.remarks, *self._count(_NOTES)]

    def problems(self) -> dict[int, str]:
        """The rows that cannot be fitted, each with the reason."""
        codes = np.select(self._faults(slice(None)), range(1, len(_PROBLEMS)))
        return {int(row): _PROBLEMS[codes[row]] for row in np.flatnonzero(codes)}

    def fittable_rows(self) -> Ints:
        """The rows that have none of those problems."""
        return np.delete(np.arange(len(self)), list(self.problems()))

    def galaxy(self, row: int) -> Galaxy:
        """One row. Raises `NoFitError` with the reason if it cannot be fitted."""
        for fault, reason in zip(self._faults(row), _PROBLEMS[1:], strict=True):
            if fault:
                raise NoFitError(reason)
        distance = float(self.distance[row])
        return Galaxy(
            str(self.ids[row]),
            float(self.redshift[row]),
            self.flux[row],
            self.error[row],
            self.readings[row] == Reading.LIMIT.value,
            None if math.isnan(distance) else distance,
            (0.0, 0.0) if self.redshift_error is None else tuple(self.redshift_error[row].tolist()),
            magnification=float(self._magnified(row)),
            floors=self.rules.floors(band.name for band in self.filters),
        )

    def take(self, rows: Ints | Sequence[int] | slice) -> Catalog:
        """The catalogue of these rows."""
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def _faults(self, rows: int | slice) -> list[Any]:
        """Whether the rows have each of `_PROBLEMS`."""
        redshift, flux, readings = self.redshift[rows], self.flux[rows], self.readings[rows]
        magnification = self._magnified(rows)
        return [
            self.needs_redshift & ~(redshift >= MIN_REDSHIFT),
            self.needs_redshift & (redshift > MAX_REDSHIFT),
            self.needs_redshift & (redshift <= 0) & ~(self.distance[rows] > 0),
            ~((magnification > 0) & (magnification < np.inf)),
            np.isnan(flux).all(-1),
            ~((flux > 0) & (readings != Reading.LIMIT.value)).any(-1),
        ]

    def _count(self, readings: Iterable[Reading]) -> list[str]:
        lines = []
        for reading in readings:
            cells = self.readings == reading.value
            if count := np.count_nonzero(cells):
                row, band = divmod(int(cells.argmax()), len(self.filters))
                where = f"{row_label(row, self.ids)}, " if len(self) > 1 else ""
                lines.append(f"{_NOTES[reading]}: {count:,}, first in {where}{self.filters[band].name}")
        return lines


_IS_SLIP = np.array([reading in _SLIPS for reading in Reading])


def row_label(row: int, ids: NDArray[np.str_]) -> str:
    """How messages name a row: counted from 1, with its id."""
    return f"row {row + 1} ({ids[row]})"


def check_band_count(count: int) -> None:
    """Refuse a number of bands beyond the stated limit."""
    if not 1 <= count <= MAX_BANDS:
        raise InputError(f"csed takes from 1 to {MAX_BANDS:,} bands, not {count:,}")


def _shaped(name: str, values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if values.shape == shape:
        return values
    if shape[0] == 1 and values.shape == shape[1:]:
        return values[np.newaxis]
    each = "filter" if len(shape) == 2 else "galaxy"
    expected = shape[1:] if shape[0] == 1 else shape
    raise InputError(f"{name} needs one value for each {each}: its shape is {values.shape}, not {expected}")


def _magnifications(given: ArrayLike, rows: tuple[int, ...]) -> Floats | None:
    if str(unit_of(given) or ""):
        raise InputError(f"a magnification is a plain factor, and has no unit such as {unit_of(given)}")
    values = _shaped("magnification", as_floats(given, "magnification"), rows)
    values = np.where(np.isnan(values) | is_marker(values), 1.0, values)
    return values if (values != 1).any() else None


def _truths(upper_limit: ArrayLike) -> Bools:
    if type(upper_limit) is np.ndarray and upper_limit.dtype == bool:
        return upper_limit
    values = as_floats(upper_limit, "upper_limit")
    if ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise InputError("upper_limit is true or false for each band; the limit itself goes in flux")
    return values == 1
