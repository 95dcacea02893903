"""Spotting values that no galaxy could have, the mark of a wrong unit."""

from collections.abc import Iterable

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.photometry.bands import Filter
from csed.photometry.catalog import MAX_REDSHIFT, MIN_REDSHIFT, Catalog, row_label

_ADVICE = "check the unit of the fluxes (--unit), and the redshifts or distances"
# The heaviest galaxies have about 3e12 Msun of stars.
_HEAVIEST = 12.7
# log10 of mass / distance**2 (Msun, Mpc). A young cluster of this mass is fainter than any telescope detects.
_FAINTEST = -4.0
_BRIGHTEST = 1e14  # Lsun in one band: only the most luminous quasars reach it
_HUBBLE_DISTANCE = 4283.0  # Mpc
_POWER = 9.38e7  # nu L_nu in Lsun of 1 Jy at 1 µm and 1 Mpc
_LINE_POWER = 3.13e16  # Lsun of 1 erg/s/cm2 at 1 Mpc
# Mpc, at 70 km/s each: how fast a neighbour may recede, and how far off a cluster's galaxy may be at rest.
_FASTEST_NEIGHBOUR, _FARTHEST_AT_REST = 10.0, 50.0
_MAGNITUDES, _MAGNITUDE_ERROR = (8.0, 35.0), 0.5
_STARLIGHT = 5.0  # µm


def _hubble_distance(redshift: Floats) -> Floats:
    """The luminosity distance, to 2% up to redshift 20, for all rows at once."""
    return _HUBBLE_DISTANCE * redshift * np.sqrt(1 + np.log1p(redshift.clip(0)) * 2)


def check_distances(column: str, distance: Floats, redshift: Floats) -> None:
    """Refuse a column of which half the values are no distance (Mpc) that their redshift allows."""
    # Simulations put their galaxies at redshift 0 and any distance.
    rows = np.flatnonzero((distance > 0) & (redshift >= MIN_REDSHIFT) & (redshift != 0))
    given, expected = distance[rows], _hubble_distance(redshift[rows])
    wrong = (expected > 4 * given + _FASTEST_NEIGHBOUR) | (given > 4 * expected.clip(0) + _FARTHEST_AT_REST)
    if wrong.any() and wrong.mean() >= 0.5:
        row = rows[wrong.argmax()]
        raise InputError(
            f"column {column!r} does not hold luminosity distances: row {row + 1} would be at "
            f"{distance[row]:g} Mpc with a redshift of {redshift[row]:g}. In a mapping file, put "
            f'ignore = ["{column}"], or distance = "{column}" if they are meant'
        )


def check_not_magnitudes(columns: Iterable[tuple[str, Filter, Floats, Floats]]) -> None:
    """Refuse columns of no stated unit, each a name, a band, values and errors, that look like magnitudes."""
    suspects, brightest = [], 0.0
    for name, band, values, errors in columns:
        given = (values > 0) & (np.abs(values - 99.5) > 1)
        if band.nominal_wavelength > _STARLIGHT or not given.any():
            continue
        values, errors = values[given], errors[given]
        likely = (values > _MAGNITUDES[0]) & (values < _MAGNITUDES[1])
        if likely.mean() > 0.9 and (errors > _MAGNITUDE_ERROR).mean() < 0.5:
            suspects.append((name, float(values[likely][0])))
        else:
            brightest = max(brightest, float(values.mean()))
    # The few galaxies with 8 Jy of starlight in one band have over a thirtieth of that in another.
    if suspects and brightest < _MAGNITUDES[0] / 30:
        name, value = suspects[0]
        raise InputError(
            f"column {name!r} looks like magnitudes, with values such as {value:g}: "
            "give --unit AB if they are AB magnitudes, or else their unit, even if it is Jy"
        )


def suspect_input(catalog: Catalog) -> list[str]:
    """Warnings of impossible luminosities and distances, which can be given before any fit."""
    redshift = catalog.redshift
    expected = _hubble_distance(redshift)
    distance = np.where(np.isnan(catalog.distance), expected, catalog.distance)
    peak = np.zeros(len(catalog))
    for index, band in enumerate(catalog.filters):
        if band.is_luminosity:
            continue
        secure = (catalog.flux[:, index] - 3 * catalog.error[:, index]) / catalog.magnifications.clip(1)
        peak = np.fmax(peak, secure * (_LINE_POWER if band.line else _POWER / band.nominal_wavelength))
    too_bright = (redshift >= MIN_REDSHIFT) & (redshift <= MAX_REDSHIFT) & (peak * distance**2 > _BRIGHTEST)
    # Beyond redshift 0.05 neither motions nor the cosmology move a distance by 30%.
    allowed = np.where(redshift > 0.05, 1.3, 3.0)
    margin = np.where(redshift > 0.02, 0.0, _FASTEST_NEIGHBOUR)
    misplaced = ((distance > 0) & (expected > allowed * distance + margin)) | (
        (redshift > 0.02) & (distance > allowed * expected)
    )
    doubts = {
        f"rows brighter than any galaxy ({_ADVICE})": too_bright,
        "luminosity distances, read in Mpc, far from their redshift's": misplaced,
    }
    return [
        f"{doubt}: {np.count_nonzero(rows):,}, first {row_label(int(rows.argmax()), catalog.ids)}"
        for doubt, rows in doubts.items()
        if rows.any()
    ]


def impossible_masses(log_mstar: Floats, distance: Floats) -> dict[str, int]:
    """How many stellar masses are impossible at their distance (Mpc), for each reason. NaNs are skipped."""
    with np.errstate(divide="ignore", invalid="ignore"):
        light = log_mstar - 2 * np.log10(distance) < _FAINTEST
    return {
        f"above 10^{_HEAVIEST} Msun": int(np.count_nonzero(log_mstar > _HEAVIEST)),
        "too small to be seen at their distance": int(np.count_nonzero(light)),
    }


def suspect_units(log_mstar: Floats, distance: Floats) -> str | None:
    """A line for the summary if any of those is impossible."""
    counts = impossible_masses(log_mstar, distance)
    total = np.count_nonzero(np.isfinite(log_mstar))
    found = [f"{count:,} of {total:,} stellar masses are {what}" for what, count in counts.items() if count]
    return f"{' and '.join(found)}, which no galaxy could have: {_ADVICE}" if found else None
