"""The columns of --rest-frame, --predict and --keep-columns."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from survey.support import BANDS, GALAXIES, assert_same

import csed
from csed.cli import main

SUFFIXES = ("p025", "p16", "p50", "p84", "p975")
KEEP = ("--keep-columns", "ra,field*,chi2,Status,big,count,seen,α")


def percentiles(row, name):
    return np.array([row[f"{name}_{suffix}"] for suffix in SUFFIXES])


@pytest.mark.parametrize("sampled", [True, False])
def test_the_columns_are_the_posteriors(sampled, fitter, photometry):
    fitter = csed.Fitter(BANDS, threads=1) if sampled else fitter
    table = fitter.fit_catalog(photometry[4:6], rest_frame="sdss_r0", predict=["wise_w1", "ALMA_1.2mm"])
    posterior = fitter.fit_galaxy(csed.load_catalog(photometry[4:5]).galaxy(0))
    fluxes = posterior.predict(["wise_w1", "ALMA_1.2mm"], model_error=True).T
    expected = {"rest_sdss_r0": posterior.rest_magnitudes("sdss_r0")[:, 0], **posterior.rest_colours()}
    expected |= {"predicted_wise_w1": fluxes[0], "predicted_ALMA_1.2mm": fluxes[1]}
    for name, values in expected.items():
        found, width = percentiles(table[0], name), values[3] - values[1]
        np.testing.assert_allclose(found[1:4], values[1:4], rtol=0, atol=0.2 * width, err_msg=name)
        assert np.isnan(percentiles(table[1], name)).all()
    assert (table["u_v_p50"].unit, table["predicted_wise_w1_p50"].unit) == ("mag", "Jy")


def test_a_free_redshift_carries_its_uncertainty_into_magnitudes_and_stacks(photometry, out):
    fitter = csed.Fitter(BANDS, threads=1, redshift="0.05,0.2")
    (row,) = fitter.fit_catalog(photometry[:1], rest_frame="sdss_i0", out=out, keep_weights=True)
    # At so low a redshift the band is nearly its own rest frame, so the distance is all that matters.
    modulus = 5 * np.log10([fitter.conventions.cosmology.distance(z) for z in percentiles(row, "redshift")])
    expected = 8.9 - 2.5 * np.log10(photometry["sdss_i0"][0]) - 25 - modulus[::-1]
    np.testing.assert_allclose(percentiles(row, "rest_sdss_i0")[1:4], expected[1:4], atol=0.35)
    assert np.ptp(expected[1:4]) > 1
    results = csed.read_results(out)
    stack = csed.stack_histories(results, [0])
    formed = np.mean(10 ** results.refit(0).draws.values["log_mformed"])
    assert np.sum(stack["sfr"] * (stack["stop"] - stack["start"])) == pytest.approx(formed, rel=0.02)


def test_a_band_beyond_the_models_blanks_only_itself(fitter, photometry):
    longest = fitter.library.emission.dust_emission.wavelength[-1]
    far = csed.monochromatic("far", f"{2 * longest} AA")
    (row,) = fitter.fit_catalog(photometry[:1], predict=[far, "wise_w1"])
    assert np.isnan(row["predicted_far_p50"])
    assert row["predicted_wise_w1_p50"] > 0


def test_a_name_means_the_catalogues_own_band(library, photometry):
    table = photometry[:1].copy()
    table.rename_columns(["sdss_g0", "sdss_g0_err"], ["mine", "mine_err"])
    catalog = csed.load_catalog(table, mapping={"bands": {"mine": "sdss_g0"}})
    fitter = csed.Fitter(catalog.filters, library, refine=False)
    (row,) = fitter.fit_catalog(catalog, predict=["mine", "sdss_g0"])
    assert row["predicted_mine_p50"] == row["predicted_sdss_g0_p50"]


@pytest.fixture
def own(photometry):
    table, rows = photometry.copy(), np.arange(GALAXIES)
    table["ra"], table["α"] = 150 + rows / 7, np.float32(rows)
    table["ra"].unit = "deg"
    table["field"] = np.where(rows % 2, "007", "Boötes \\n")
    table["chi2"], table["Status"] = -1.0 * rows, "mine"
    table["big"], table["seen"] = 2**62 + rows, rows % 3 == 0
    table["count"] = MaskedColumn(rows, mask=rows == 3)
    return table


@pytest.fixture
def own_file(own, tmp_path):
    own.write(path := tmp_path / "own.ecsv")
    return path


def test_kept_columns_arrive_whole_in_every_row(fit, own, own_file, out, expected):
    assert fit(*KEEP, catalog=own_file)[0] == 0
    table = csed.read_results(out).table
    names = {"chi2": "input_chi2", "Status": "input_Status", "α": "input_\\u03b1"}
    for name in ("ra", "field", "chi2", "Status", "big", "seen", "α"):
        assert table[names.get(name, name)].tolist() == own[name].tolist()
    np.testing.assert_array_equal(table["count"], own["count"].astype(float).filled(np.nan))
    np.testing.assert_array_equal(table["chi2"], expected["chi2"])
    assert (table["ra"].unit, table["status"][5]) == ("deg", "no redshift")
    with fits.open(out / "results.fits") as file:
        file.verify("exception")


def test_shards_give_the_table_that_python_does(fit, fitter, own_file, out):
    for shard in ("2/2", "1/2"):
        assert fit(*KEEP, "--shard", shard, catalog=own_file)[0] == 0
    assert main(["merge", str(out)]) == 0
    assert_same(csed.read_results(out).table, fitter.fit_catalog(own_file, keep_columns=KEEP[1].split(",")))


def test_a_run_does_not_go_on_with_other_cells_or_bands(fit, own, own_file):
    fit(*KEEP, "--shard", "1/30", catalog=own_file)
    assert "rest frame was not set" in fit(*KEEP, "--rest-frame", "sdss_r0", catalog=own_file)[1]
    own["ra"][7] = 0
    own.write(own_file, overwrite=True)
    assert "checksum of the kept columns" in fit(*KEEP, catalog=own_file)[1]


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        (["1", "-2"], [1, -2]),
        (["1.5", ""], [1.5, np.nan]),
        (["007", "12"], ["007", "12"]),
        (["1_2", "3"], ["1_2", "3"]),
        (["12345678901234567", ""], ["12345678901234567", ""]),
        (["123456789012345678901", "1"], ["123456789012345678901", "1"]),
        (["NA", "03:32:28"], ["NA", "03:32:28"]),
    ],
)
def test_text_becomes_numbers_only_where_nothing_is_lost(cells, kept, tmp_path):
    lines = ["id,z,sdss_g0,sdss_g0_err,mine", *(f"a{k},0.1,1e-4,1e-5,{c}" for k, c in enumerate(cells))]
    (path := tmp_path / "own.csv").write_text("\n".join(lines))
    catalog = csed.load_catalog(path, keep_columns="mine")
    np.testing.assert_array_equal(catalog.kept["mine"], np.array(kept), strict=True)
    assert catalog.notes == []


def test_text_in_a_typed_table_stays_text(photometry):
    table = Table(photometry[:2])
    table["tile"] = ["1e5", "12"]
    assert csed.load_catalog(table, keep_columns="tile").kept["tile"].tolist() == ["1e5", "12"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep-columns", "redshfit"], "no column 'redshfit' to keep (did you mean 'redshift'?)"),
        (["--rest-frame", "besel_V"], "no single filter"),
        (["--predict", "wise_w1,WISE_W1"], "share the column"),
        (["--rest-frame", "halpha"], "no magnitude"),
        (["--rest-frame", "30MHz"], "beyond the models"),
        (["--predict", ",".join(f"{k}um" for k in range(600, 800))], "FITS allows 999"),
    ],
)
def test_bad_options_are_refused_before_a_run_begins(fit, out, options, message):
    status, printed = fit(*options)
    assert (status, out.exists()) == (1, False)
    assert message in printed
