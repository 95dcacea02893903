"""Zero points from galaxies of known redshift, and what they gain for others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.fitter.fitter import Fitter
from csed.photometry.catalog import Catalog
from csed.photometry.galaxy import Galaxy

MOST_GALAXIES, FEWEST_GALAXIES = 4000, 20  # in all, and with a good measurement in a band
GOOD_SIGNAL = 5.0  # times the error
REDDEST = 10.0  # µm: beyond this, an offset would tell of the priors on dust and not of the photometry
# The model absorbs part of any offset, so the fits are repeated. More rounds would go on to bend the
# colours of all the galaxies towards the priors.
ROUNDS = 6
OUTLIER = 0.15  # in the redshift's error over 1 + z


@dataclass(frozen=True)
class Accuracy:
    """The median and the NMAD of redshifts' errors over 1 + z, and the share of outliers."""

    bias: float
    scatter: float
    outliers: float

    @classmethod
    def of(cls, errors: Floats) -> Accuracy:
        """From those errors."""
        bias = float(np.median(errors))
        return cls(
            bias, 1.4826 * float(np.median(np.abs(errors - bias))), float(np.mean(np.abs(errors) > OUTLIER))
        )


@dataclass(frozen=True)
class Calibration:
    """The `zero_points`, which multiply each band's fluxes, from so many `galaxies`.

    Attributes
    ----------
    before, after
        The scan's accuracy without zero points, and for each half of the galaxies with the other's.
    """

    zero_points: dict[str, float]
    galaxies: int
    before: Accuracy
    after: Accuracy


def calibrate(fitter: Fitter, catalog: Catalog) -> Calibration:
    """Fit a zero point to each band, from the rows of a catalogue that have a redshift.

    The fitter gives the library and the other settings, and the range if it has one.
    """
    if [band.name for band in fitter.filters] != [band.name for band in catalog.filters]:
        raise InputError("the catalogue was read for other filters: use Fitter(catalog.filters)")
    span = (fitter.redshift.low, fitter.redshift.high) if fitter.redshift else "free"
    scanner = fitter.replace(redshift=span, redshift_only=True)
    assert scanner.redshift
    rows = catalog.fittable_rows()
    rows = rows[
        (scanner.redshift.low <= catalog.redshift[rows]) & (catalog.redshift[rows] <= scanner.redshift.high)
    ]
    if len(rows) < 2 * FEWEST_GALAXIES:
        raise InputError(
            f"zero points need {2 * FEWEST_GALAXIES} galaxies of known redshift, not {len(rows)}"
        )
    galaxies = [catalog.galaxy(row) for row in np.random.default_rng(0).permutation(rows)[:MOST_GALAXIES]]
    halves = galaxies[::2], galaxies[1::2]
    unseen = [_errors(scanner, one, _factors(scanner, other)) for one, other in (halves, halves[::-1])]
    return Calibration(
        {
            band.name: factor
            for band, factor in zip(fitter.filters, _factors(scanner, galaxies).tolist(), strict=True)
        },
        len(galaxies),
        Accuracy.of(_errors(scanner, galaxies, np.ones(len(fitter.filters)))),
        Accuracy.of(np.concatenate(unseen)),
    )


def _scaled(galaxy: Galaxy, factors: Floats) -> Galaxy:
    return replace(galaxy, flux=galaxy.flux * factors, error=galaxy.error * factors)


def _factors(scanner: Fitter, galaxies: Sequence[Galaxy]) -> Floats:
    """Those that bring each band's median residual to zero. Their own median is 1, as no mass is known."""
    flux = np.array([each.flux for each in galaxies])
    good = np.array([(each.flux > GOOD_SIGNAL * each.error) & ~each.upper_limit for each in galaxies])
    starlight = [not band.line and band.nominal_wavelength < REDDEST for band in scanner.filters]
    bands, factors = np.flatnonzero((good.sum(axis=0) >= FEWEST_GALAXIES) & starlight), np.ones(flux.shape[1])
    for _ in range(ROUNDS if len(bands) else 0):
        model = np.array([scanner.scanned_flux(_scaled(each, factors)) for each in galaxies])
        factors[bands] = np.nanmedian((model / np.where(good, flux, np.nan))[:, bands], axis=0)
        factors[bands] /= np.median(factors[bands])
    return factors


def _errors(scanner: Fitter, galaxies: Sequence[Galaxy], factors: Floats) -> Floats:
    found = np.array([scanner.fit_galaxy(_scaled(each, factors)).redshift for each in galaxies])
    known = np.array([each.redshift for each in galaxies])
    return (found - known) / (1 + known)
