"""The same two galaxies written in many ways, each of which must give the photometry of a clean file."""

import warnings

import numpy as np
import pytest

from csed.errors import CsedWarning, InputError
from csed.io.catalog_loader import load_catalog

AB, MILLI, LISTED = {"unit": "AB"}, {"unit": "mJy"}, {"filters": "filters.dat"}
SAME = {
    "clean.csv": {
        **dict.fromkeys(["unit_names.dat", "unit_comment.dat"], LISTED),
        **{f"unit_comment{end}": {} for end in ("_mjy.csv", "_word.csv", ".fits", ".ecsv")},
        **{f"format{end}": {} for end in ("_cds.mrt", "_ipac.tbl", "_sextractor.cat")},
        **{f"format{end}": {} for end in (".parquet", ".hdf5", ".xlsx")},
        **{f"{name}.csv": {} for name in ("unit_row_ujy", "distance_only", "spire_as_um", "names_reversed")},
        **{name: {} for name in ("unit_bunit.fits", "eazy.cat", "vizier_flags.csv", "other_errors.csv")},
        **{name: {"deredden": True} for name in ("ebv_unused.csv", "ebv_sfd.csv")},
        "names_cigale.txt": MILLI,
        "mapped.csv": {"mapping": "mapped.toml"},
    },
    "clean_limits.csv": {
        **{f"limit_{name}.csv": {} for name in ("upperlimit", "isUL", "ul_prefix")},
        "limits_cigale.txt": {"limits": "cigale"} | MILLI,
        "mag_fainter_than.csv": AB,
    },
    "clean_zero.csv": {"zero_with_error.csv": {}},
    "clean_gaps.csv": {"marker_with_error.csv": {}, "mag_brighter_than.csv": AB},
    "clean_poor.csv": {"marker_dummy.csv": {}},
    "clean_mag_99.csv": {"mag_99.csv": AB},
    "clean_jwst.csv": {"names_e150w.csv": {}},
}


@pytest.fixture
def read(shared, monkeypatch):
    monkeypatch.chdir(shared / "faults/reading")

    def read(name, **options):
        with warnings.catch_warnings(action="ignore", category=CsedWarning):
            return load_catalog(name, **options)

    return read


def used(catalog):
    """For each band with any flux: its curve's mean wavelength, and the fluxes, errors and limits."""
    means = [np.average(band.wavelength, weights=band.response) for band in catalog.filters]
    table = np.vstack([means, catalog.flux, catalog.error, catalog.upper_limit & ~np.isnan(catalog.flux)])
    return table[:, ~np.isnan(catalog.flux).all(0)]


@pytest.mark.parametrize(("clean", "name"), [(clean, name) for clean in SAME for name in SAME[clean]])
def test_it_reads_as_the_clean_file(read, clean, name):
    ours, theirs = read(name, **SAME[clean][name]), read(clean)
    np.testing.assert_allclose(used(ours), used(theirs), rtol=2e-3, atol=2e-12)
    np.testing.assert_allclose(ours.redshift, theirs.redshift, rtol=2e-3)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("unit_magnitudes.csv", {}, "'NUV' looks like magnitudes"),
        ("limits_cigale.txt", {"limits": "cigale"}, "--unit mJy"),
        ("names_cigale.txt", {}, "--unit mJy"),
        ("extra_number.dat", LISTED, "line 3"),
        ("clean.dat", {"filters": "filters_short.dat"}, "line 2 has 26 fields.*make 24"),
        ("separation.csv", {}, "column 'distance'"),
        ("redshift_in_mpc.csv", {}, "column 'z' is in Mpc"),
    ],
)
def test_it_is_refused(read, name, options, message):
    with pytest.raises(InputError, match=message):
        read(name, **options)


def test_other_conventions(read):
    assert np.isfinite(read("names_no_curve.csv").flux[0]).sum() == 9
    assert len(read("../outside/band_before_survey.csv", **AB).filters) == 4
    np.testing.assert_equal(read("../outside/dropout_99.csv", **AB).flux[:, 0], [0, 0, 0, np.nan])
    catalog = read(
        "../outside/inverse_variance.csv", mapping="../outside/inverse_variance.toml", error_floor=0
    )
    np.testing.assert_allclose(catalog.error[1] / 3.6308e-6, np.array([400, 150, 40, 4, 1]) ** -0.5, 1e-4)
