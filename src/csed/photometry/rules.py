"""What a flux and its error mean: gaps, non-detections, limits and error floors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError

MARKERS = (-999999.0, -99999.0, -9999.9, -9999.0, -999.99, -999.9, -999.0, -99.99, -99.9, -99.0)
FAR_BELOW_ZERO = -4.0  # sigma


class Reading(IntEnum):
    """What became of one flux. Those up to `NEGATIVE_ERROR` are fitted."""

    MEASURED = 0
    LIMIT = 1
    ZEROED = 2
    FLOORED = 3
    MEASURED_ZERO = 4
    NEGATIVE_ERROR = 5
    MISSING = 6
    MARKED = 7
    ZERO = 8
    IGNORED = 9
    NO_ERROR = 10
    FAR_NEGATIVE = 11


class _Kind(IntEnum):
    EMPTY = 0
    MARKER = 1
    NEGATIVE = 2
    ZERO = 3
    POSITIVE = 4


def _number_line() -> tuple[Floats, Ints]:
    """Edges that cut the number line into kinds of value, and the kind below each edge and above the last."""
    # Values as large as 1e20 are what software fills gaps with. NaN sorts above everything.
    cuts = [(-1e19, _Kind.EMPTY)]
    for marker in MARKERS:
        # Wide enough for a marker that was stored as float32.
        cuts += [(marker * (1 + 1e-7), _Kind.NEGATIVE), (marker * (1 - 1e-7), _Kind.MARKER)]
    cuts += [(-1e-300, _Kind.NEGATIVE), (1e-300, _Kind.ZERO), (1e19, _Kind.POSITIVE)]
    edges, kinds = zip(*cuts, strict=True)
    return np.array(edges), np.array([*kinds, _Kind.EMPTY], np.uint8)


_EDGES, _KINDS = _number_line()


def _kind(values: Floats) -> Ints:
    return _KINDS[_EDGES.searchsorted(values)]


def is_marker(values: Floats) -> Bools:
    """Which values are such as -99, which stand for a gap."""
    return _kind(values) == _Kind.MARKER


def rescale(values: Floats, factor: float | Floats) -> Floats:
    """Multiply fluxes or errors by `factor`, leaving the markers of gaps recognisable."""
    if isinstance(factor, float) and factor == 1:
        return values
    return np.where(_kind(values) > _Kind.MARKER, values * factor, values)


@dataclass(frozen=True, eq=False)
class Rules:
    """One convention for reading photometry.

    Attributes
    ----------
    name
        Recorded in results.
    negative_flux
        What a negative flux with a positive error is. If it is measured, so is zero, and a marker is a gap.
    floor_stands_in
        Whether a positive flux without a positive error gets the floor as its error.
    negative_error_is_limit
        Whether a negative error marks an upper limit, as in CIGALE.
    error_floor
        No error is less than this fraction of its flux.
    band_floors
        Other floors, by the name of the filter.
    """

    name: str
    negative_flux: Literal["measured", "zero", "ignored"]
    floor_stands_in: bool
    negative_error_is_limit: bool = False
    error_floor: float = 0.05
    band_floors: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for floor in (self.error_floor, *self.band_floors.values()):
            if not 0 <= floor < 1:
                raise InputError(f"an error floor is a fraction from 0 to below 1, such as 0.05, not {floor}")

    def __str__(self) -> str:
        return self.name + (", negative errors mark upper limits" if self.negative_error_is_limit else "")

    def floors(self, bands: Iterable[str]) -> Floats:
        """The error floor of each band."""
        return np.array([self.band_floors.get(band, self.error_floor) for band in bands])

    def apply(
        self, flux: Floats, error: Floats, upper_limit: Bools, bands: list[str]
    ) -> tuple[Floats, Floats, Ints]:
        """Fluxes and errors to fit (NaN where there is none) and each one's `Reading`.

        The arrays have one column for each of `bands`.
        """
        floor = self.floors(bands)
        flux_kind, error_kind = _kind(flux), _kind(error)
        readings = self._readings[flux_kind, error_kind, upper_limit.view(np.uint8)]

        flux = np.where(readings == Reading.ZEROED.value, 0.0, flux)
        # Under MAGPHYS's rules a negative error gives way to the floor, however large it is.
        has_size = (error_kind > _Kind.MARKER.value) & (readings != Reading.FLOORED.value)
        error = np.fmax(np.where(has_size, np.abs(error), 0.0), np.where(flux_kind, flux, 0.0) * floor)
        usable = readings <= Reading.NEGATIVE_ERROR.value
        readings[usable & (flux < FAR_BELOW_ZERO * error)] = Reading.FAR_NEGATIVE.value
        readings[usable & (error == 0)] = Reading.NO_ERROR.value
        unused = readings > Reading.NEGATIVE_ERROR.value
        flux[unused] = error[unused] = np.nan
        return flux, error, readings

    @cached_property
    def _readings(self) -> Ints:
        """`_read` as a table, which is quick for one galaxy and for a million."""
        cases = [[[self._read(f, e, limit) for limit in (False, True)] for e in _Kind] for f in _Kind]
        return np.array(cases, np.uint8)

    def _read(self, flux: _Kind, error: _Kind, declared_limit: bool) -> Reading:
        if flux is _Kind.EMPTY:
            return Reading.MISSING
        is_limit = declared_limit or (self.negative_error_is_limit and error is _Kind.NEGATIVE)
        if is_limit and flux is not _Kind.MARKER:
            return Reading.LIMIT
        if flux is _Kind.POSITIVE:
            if error is _Kind.POSITIVE:
                return Reading.MEASURED
            if self.floor_stands_in:
                return Reading.FLOORED
            return Reading.NEGATIVE_ERROR if error is _Kind.NEGATIVE else Reading.NO_ERROR
        measured = self.negative_flux == "measured"
        if error is not _Kind.POSITIVE:
            return Reading.NO_ERROR if measured and flux is _Kind.NEGATIVE else Reading.MISSING
        if flux is _Kind.ZERO:
            return Reading.MEASURED_ZERO if measured else Reading.ZERO
        if measured:
            return Reading.MARKED if flux is _Kind.MARKER else Reading.MEASURED
        return Reading.IGNORED if self.negative_flux == "ignored" else Reading.ZEROED


TABLE = Rules("table", "measured", floor_stands_in=False)
CLASSIC = Rules("classic", "ignored", floor_stands_in=True)
HIGHZ = Rules("highz", "zero", floor_stands_in=True)
RULES = {rules.name: rules for rules in (TABLE, CLASSIC, HIGHZ)}
