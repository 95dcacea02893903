import math
import pickle
import warnings
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn
from astropy.utils.masked import Masked
from hypothesis import given
from hypothesis import strategies as st

from csed.errors import CsedWarning, InputError, NoFitError
from csed.photometry.catalog import Catalog
from csed.photometry.filters import named_filter
from csed.photometry.plausibility import suspect_units
from csed.photometry.rules import CLASSIC, HIGHZ, TABLE

NAN = math.nan
GAP = (NAN, NAN)
BANDS = [named_filter("sdss_g0"), named_filter("sdss_r0")]
CIGALE = replace(TABLE, negative_error_is_limit=True)


def read(flux, error, rules=TABLE, limit=False):
    """One galaxy with this measurement beside an ordinary one."""
    with warnings.catch_warnings(action="ignore"):
        return Catalog.from_measurements(
            "a", 0.1, [flux, 1], [error, 0.1], BANDS, rules, None, [limit, False]
        )


@pytest.mark.parametrize(
    ("flux", "error", "table", "classic", "highz"),
    [
        (2, 0.5, (2, 0.5), (2, 0.5), (2, 0.5)),
        (2, 0.01, (2, 0.1), (2, 0.1), (2, 0.1)),
        (2, -0.5, (2, 0.5), (2, 0.1), (2, 0.1)),
        (2, 0, GAP, (2, 0.1), (2, 0.1)),
        (2, NAN, GAP, (2, 0.1), (2, 0.1)),
        (2, -99, GAP, (2, 0.1), (2, 0.1)),
        (0, 0.5, (0, 0.5), GAP, GAP),
        (0, 0, GAP, GAP, GAP),
        (NAN, 0.5, GAP, GAP, GAP),
        (math.inf, 0.5, GAP, GAP, GAP),
        (1e20, 1e20, GAP, GAP, GAP),
        (-1, 0.5, (-1, 0.5), GAP, (0, 0.5)),
        (-3, 0.5, GAP, GAP, (0, 0.5)),
        (-1, -0.5, GAP, GAP, GAP),
        (-99, 0.5, GAP, GAP, (0, 0.5)),
        (np.float32(-99.9), 0.5, GAP, GAP, (0, 0.5)),
        (-99, -99, GAP, GAP, GAP),
        (-9999, 0, GAP, GAP, GAP),
    ],
)
def test_each_convention(flux, error, table, classic, highz):
    for rules, expected in ((TABLE, table), (CLASSIC, classic), (HIGHZ, highz)):
        galaxy = read(flux, error, rules).galaxy(0)
        np.testing.assert_allclose((galaxy.flux[0], galaxy.error[0]), expected, err_msg=rules.name)
        assert not galaxy.upper_limit.any()


@pytest.mark.parametrize(
    ("flux", "error", "rules", "declared", "expected"),
    [
        (3, 1, TABLE, True, (3, 1, True)),
        (3, NAN, TABLE, True, (3, 0.15, True)),
        (0, 1, TABLE, True, (0, 1, True)),
        (NAN, 1, TABLE, True, (NAN, NAN, False)),
        (-99, -99, TABLE, True, (NAN, NAN, False)),
        (3, -1, CIGALE, False, (3, 1, True)),
        (3, 1, CIGALE, False, (3, 1, False)),
        (3, -9999, CIGALE, False, (NAN, NAN, False)),
    ],
)
def test_limits_are_declared(flux, error, rules, declared, expected):
    galaxy = read(flux, error, rules, declared).galaxy(0)
    np.testing.assert_allclose((galaxy.flux[0], galaxy.error[0], galaxy.upper_limit[0]), expected)


@given(
    st.floats(), st.floats(), st.booleans(), st.sampled_from([TABLE, CLASSIC, HIGHZ, CIGALE]), st.booleans()
)
def test_whatever_is_fitted_is_finite_with_a_positive_error(flux, error, limit, rules, has_floor):
    galaxy = read(flux, error, replace(rules, error_floor=0.05 * has_floor), limit).galaxy(0)
    if np.isnan(galaxy.flux[0]):
        assert np.isnan(galaxy.error[0])
        assert not galaxy.upper_limit[0]
    else:
        assert np.isfinite(galaxy.flux[0])
        assert 0 < galaxy.error[0] < np.inf


@pytest.mark.parametrize(
    ("flux", "error", "words"),
    [(2, -0.5, "by their size"), (2, 0, "want of an error"), (-3, 0.5, "-4 sigma")],
)
def test_slips_draw_a_warning_that_says_where(flux, error, words):
    with pytest.warns(CsedWarning, match=rf"{words}.*: 1, first in row 2 \(b\), sdss_r0"):
        catalog = Catalog.from_measurements(
            ["a", "b"], [1, 1], [[1, 1], [1, flux]], [[1, 1], [1, error]], BANDS, TABLE
        )
    assert words in catalog.notes[0]


def test_zeros_and_markers_with_errors_are_counted():
    assert read(0, 0.5).notes[0].startswith("fluxes of exactly zero fitted as measurements")
    assert read(-99, 0.5).notes == [
        "markers such as -99 taken as gaps, though they have an error: 1, first in sdss_g0"
    ]


def test_classic_rules_count_what_they_ignore_and_name_the_option():
    catalog = read(-1, 0.5, CLASSIC)
    assert "--non-detections table" in catalog.notes[0]
    assert (catalog.given_flux[0, 0], catalog.given_error[0, 0]) == (-1, 0.5)


@pytest.mark.parametrize(
    ("redshift", "distance", "flux", "reason"),
    [
        (NAN, 5, [1, 1], "no redshift"),
        (-99, 5, [1, 1], "no redshift"),
        (-1, NAN, [1, 1], "no redshift"),
        (20.5, NAN, [1, 1], "limit of 20"),
        (0, NAN, [1, 1], "needs a distance"),
        (-0.001, -99, [1, 1], "needs a distance"),
        (1, NAN, [NAN, -99], "no usable flux"),
        (1, NAN, [-1, -99], "no positive flux"),
    ],
)
def test_a_row_that_cannot_be_fitted_says_why(redshift, distance, flux, reason):
    catalog = Catalog.from_measurements(
        ["good", "bad"], [-0.001, redshift], [[1, 1], flux], np.ones((2, 2)), BANDS, TABLE, [0.8, distance]
    )
    assert catalog.galaxy(0).distance == 0.8
    assert list(catalog.problems()) == [1]
    assert reason in catalog.problems()[1]
    with pytest.raises(NoFitError, match=reason):
        pickle.loads(pickle.dumps(catalog.take([1]))).galaxy(0)


def test_a_band_that_is_switched_off_is_not_fitted():
    bands = [replace(BANDS[0], fitted=False), BANDS[1]]
    np.testing.assert_equal(Catalog.from_measurements("", 1, [1, 2], [1, 1], bands, TABLE).flux, [[NAN, 2]])


@pytest.mark.parametrize(
    ("flux", "error"),
    [
        ([2, NAN] * u.mJy, [500, 1] * u.uJy),
        ([2 * u.mJy, NAN * u.Jy], [0.5 * u.mJy, 1 * u.Jy]),
        ([2, -99] * u.mJy, [0.5, -99] * u.mJy),
        (np.ma.array([2e-3, 1], mask=[False, True]), [5e-4, 1]),
        (np.ma.array([2, 1] * u.mJy, mask=[False, True]), np.ma.array([0.5, 1] * u.mJy)),
        ([np.ma.array(2 * u.mJy), np.ma.array(1 * u.Jy, mask=True)], [0.5, 1] * u.mJy),
        (Masked([2, 1] * u.mJy, mask=[False, True]), [0.5, 1] * u.mJy),
        (MaskedColumn([2, 1], mask=[False, True], unit="mJy"), [0.5, 1] * u.mJy),
        ([2e-3, None], [5e-4, None]),
        ([8.9 - 2.5 * math.log10(2e-3), 99] * u.ABmag, [0.25 * 2.5 / math.log(10), 99] * u.mag),
    ],
)
def test_quantities_and_masks(flux, error):
    galaxy = Catalog.from_measurements("", 0.1, flux, error, BANDS, TABLE, np.ma.array(800 * u.kpc)).galaxy(0)
    np.testing.assert_allclose([galaxy.flux, galaxy.error], [[2e-3, NAN], [5e-4, NAN]])
    assert galaxy.distance == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"flux": [1, 2, 3]}, "one value for each filter"),
        ({"flux": [1, 2] * u.mJy}, "both flux and error a unit"),
        ({"flux": [1, 2] * u.K, "error": [1, 2] * u.K}, "not a unit of flux density"),
        ({"flux": ["a", 2]}, "flux must be numbers"),
        ({"distance": 3 * u.s}, "not a unit of distance"),
        ({"redshift": 1200 * u.km / u.s}, "not a unit of redshift"),
        ({"upper_limit": [0.003, 0]}, "true or false"),
        ({"filters": BANDS * 501}, "1,000 bands"),
    ],
)
def test_bad_arguments(changes, message):
    arguments = {"ids": "", "redshift": 1, "flux": [1, 2], "error": [1, 1], "filters": BANDS, "rules": TABLE}
    with pytest.raises(InputError, match=message):
        Catalog.from_measurements(**arguments | changes)


def test_a_floor_in_per_cent_is_refused():
    with pytest.raises(InputError, match="fraction"):
        replace(TABLE, error_floor=5)


def test_impossible_masses_are_called_out():
    assert suspect_units(np.array([3, 12.2, 7, NAN]), np.array([1, 5e3, 1e5, NAN])) is None
    assert "1 of 2 stellar masses are above" in suspect_units(np.array([13.5, 10]), np.array([460, 460]))
    assert "too small" in suspect_units(np.array([1.0]), np.array([460]))
