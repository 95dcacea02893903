"""What `csed fit` and `fit_catalog` give."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from astropy.cosmology import Planck18
from astropy.io import fits
from astropy.table import Table
from survey.support import BANDS, GALAXIES, Extras, assert_same

import csed
from csed.io.results.table import FORMAT
from csed.survey import report


def test_each_row_is_that_galaxys_own_fit(fitter, photometry, expected):
    assert list(expected["id"]) == list(photometry["id"])
    for given, row in zip(photometry[:12], expected, strict=False):
        if np.isnan(given["redshift"]):
            continue
        flux, error = ([given[band + suffix] for band in BANDS] for suffix in ("", "_err"))
        posterior = fitter.fit(flux, error, given["redshift"])
        assert (row["status"], row["flags"]) == ("ok", ",".join(posterior.flags))
        assert row["redshift"] == given["redshift"]
        for name in (
            "distance",
            "chi2",
            "good_fit",
            "n_bands",
            "n_detected",
            "i_sfh",
            "i_ir",
            "log_evidence",
        ):
            assert row[name] == getattr(posterior, name)
        assert row["n_eff"] == np.float32(posterior.n_eff)
        assert [row[f"model_{band}"] for band in BANDS] == list(posterior.model_flux.astype("f4"))
        for name, best in posterior.best.items():
            stored = [row[f"{name}_{suffix}"] for suffix in ("best", "p025", "p16", "p50", "p84", "p975")]
            assert stored == list(np.float32([best, *posterior.percentiles(name)]))


def test_a_galaxy_without_a_fit_gets_its_reason(expected):
    failed = expected[expected["status"] != "ok"]
    assert list(failed["id"]) == ["g5", "g17"]
    assert list(failed["status"]) == ["no redshift", "no usable flux"]
    assert np.isnan(failed["log_mstar_p50"]).all()
    assert np.isnan(failed["chi2"]).all()
    assert not failed["good_fit"].any()


def test_a_fault_on_one_galaxy_does_not_stop_the_run(fitter, photometry, monkeypatch):
    fit_galaxy = csed.Fitter.fit_galaxy
    monkeypatch.setattr(
        csed.Fitter, "fit_galaxy", lambda s, g, t: 1 / 0 if g.id == "g1" else fit_galaxy(s, g, t)
    )
    first, second, third = fitter.fit_catalog(photometry[:3])["status"]
    assert first == third == "ok"
    assert second.startswith("internal error: ZeroDivisionError")


def test_a_result_does_not_depend_on_the_other_rows(fitter, photometry, expected):
    assert_same(fitter.fit_catalog(photometry[::-7]), expected[::-7])


def test_the_file_is_standard_fits_with_units_and_provenance(fit, out, expected, fitter):
    status, printed = fit("--threads", 2)
    assert status == 0
    assert "Fitted 58 of 60 galaxies" in printed
    assert "1 not fitted: no redshift" in printed
    few = sum("few_models" in flags for flags in expected["flags"])
    assert f" {few} with too few models" in printed
    assert_same(csed.read_results(out).table, expected)
    with fits.open(out / "results.fits") as file:
        file.verify("exception")
    table = Table.read(out / "results.fits")
    assert list(table["good_fit"]) == list(expected["good_fit"])
    assert [table[name].unit for name in ("distance", "t_cold_p50", "model_sdss_g0")] == ["Mpc", "K", "Jy"]
    assert "BC03" in table.meta["LIBRARY"]
    assert (table.meta["CSEDVER"], table.meta["LIBHASH"]) == (csed.__version__, fitter.library.fingerprint)
    assert "100 Myr [solMass/yr]" in expected["log_sfr_p50"].description
    assert not list(out.glob("csed-run/checkpoints*"))


def test_options_reach_the_fitter(fit, out, library, catalog, expected):
    assert fit("--exact", "--cosmology", "50,1", "--error-floor", 0.3)[0] == 0
    other = csed.Fitter(BANDS, library, exact=True, refine=False, cosmology="50,1", error_floor=0.3)
    table = csed.read_results(out).table
    assert_same(table, other.fit_catalog(catalog))
    assert [table.meta[key] for key in ("EXACT", "REFINE", "ERRFLOOR")] == [True, False, 0.3]
    assert table["distance"][0] > 1.2 * expected["distance"][0]


def test_ids_stay_text_and_repeats_keep_their_rows(fit, out, photometry, expected, tmp_path):
    ids = ["007", "1e5", "../x", "=1+1", "M 31", "星系-α", "it's", "007", "x" * 300]
    table = photometry[6:15].copy()
    table["id"] = ids
    table.write(tmp_path / "named.ecsv")
    assert fit(catalog=tmp_path / "named.ecsv")[0] == 0
    results = csed.read_results(out)
    assert list(results.table["id"]) == ids
    assert list(results.table["chi2"]) == list(expected["chi2"][6:15])
    assert (results.rows("007"), results.rows("星系-α")) == ([0, 7], [5])
    results.table.write(tmp_path / "again.fits")
    assert list(Table.read(tmp_path / "again.fits")["id"]) == ids
    with pytest.raises(csed.InputError, match="no galaxy with the id '7'"):
        results.rows("7")


def test_a_wrong_unit_is_called_out(fit, fitter, photometry, tmp_path):
    table = photometry[:4].copy()
    for name in table.colnames[2:]:
        table[name] *= 1e6
    table.write(tmp_path / "microjansky.csv")
    assert "WARNING: 4 of 4 stellar masses" in fit(catalog=tmp_path / "microjansky.csv")[1]
    assert "WARNING" not in fit("--unit", "uJy", "--overwrite", catalog=tmp_path / "microjansky.csv")[1]
    with pytest.warns(csed.CsedWarning, match="check the unit"):
        fitter.fit_catalog(table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shard", "0/4"], "I from 1 to N"),
        (["--shard", "5/4"], "I from 1 to N"),
        (["--shard", "3"], "is not I/N"),
        (["--shard", ""], "is not I/N"),
        (["--threads", "0"], "at least 1"),
        (["--cosmology", "70"], "H0,Om"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(fit, out, options, cause):
    status, printed = fit(*options)
    assert status == 1
    assert cause in printed
    assert not out.exists()


def test_progress_is_lines_in_a_log_and_a_bar_on_a_terminal(fit, monkeypatch):
    monkeypatch.setattr(report, "LOG_SECONDS", -1)
    printed = fit()[1]
    assert "60 of 60 galaxies, " in printed
    assert "\r" not in printed
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    printed = fit("--overwrite")[1]
    assert "\r" in printed
    assert "0/60" in printed


def test_products_come_back_by_row(fitter, catalog, out, expected):
    assert_same(fitter.fit_catalog(catalog, out=out, products=[Extras()]), expected)
    results = csed.read_results(out)
    pair, index = results.arrays["pair"], results.arrays["index"]
    ok = expected["status"] == "ok"
    assert pair.shape == (GALAXIES, 2, 1)
    assert list(pair[ok, 0, 0]) == list(np.flatnonzero(ok))
    np.testing.assert_array_equal(pair[:, 1, 0].astype("f4"), expected["log_mstar_p50"])
    assert (len(index), len(index[5]), results.settings["level"]) == (GALAXIES, 0, 50)
    for row in (0, 30, GALAXIES - 1):
        np.testing.assert_array_equal(index[row], results.refit(row).sums.stars)
    with pytest.raises(csed.InputError, match="give out="):
        fitter.fit_catalog(catalog, products=[Extras()])


@pytest.mark.parametrize("cosmology", [None, "67.123456789,0.31", Planck18])
def test_a_galaxy_is_refitted_from_the_folder_alone(library, photometry, out, cosmology):
    table = photometry[:6].copy()
    table["distance"] = [np.nan, 300, *[np.nan] * 4]
    table["sdss_g0_err"][2] *= -1
    fitter = csed.Fitter(BANDS, library, exact=True, cosmology=cosmology, refine=cosmology is None)
    fitter.fit_catalog(table, out=out, limits="cigale", unit="Jy")
    results = csed.read_results(out)
    assert list(results.galaxy(2).upper_limit) == [False, True, False, False, False, False]
    for row in range(3):
        posterior = results.refit(row)
        assert (posterior.chi2, posterior.distance) == tuple(results.table[row]["chi2", "distance"])
    with pytest.raises(csed.NoFitError, match="g5 was not fitted: no redshift"):
        results.refit(5)


def test_refitting_needs_the_same_library_wherever_it_is(library, build, photometry, out, tmp_path):
    copy = shutil.copytree(library, tmp_path / "first")
    csed.Fitter(BANDS, copy, refine=False).fit_catalog(photometry[:1], out=out)
    moved = copy.rename(tmp_path / "second")
    with pytest.raises(csed.InputError, match="first"):
        csed.read_results(out).refit(0)
    results = csed.read_results(out, library=moved)
    assert results.refit(0).chi2 == results.table["chi2"][0]
    with pytest.raises(csed.InputError, match="cannot be repeated: library was"):
        csed.read_results(out, library=build(2)).refit(0)


@pytest.mark.parametrize("option", ["sfh", "keep_weights"])
def test_histories_are_stored_from_python(fitter, photometry, out, option):
    fitter.fit_catalog(photometry[:2], out=out, **{option: True})
    results = csed.read_results(out)
    np.testing.assert_allclose(results.sfh(1).p50, results.refit(1).sfh().p50, rtol=1e-4)
    assert ("weights_mass" in results.arrays) == (option == "keep_weights")


def test_a_plain_sum_stores_its_samples_too(fit, out):
    assert fit("--samples", 30, "--threads", 2)[0] == 0
    results = csed.read_results(out)
    assert_same(results.samples(7), results.refit(7).samples(30))


def test_a_line_is_not_in_jansky(library, photometry):
    table = photometry[:1].copy()
    table["halpha"], table["halpha_err"] = 1e-14, 1e-15
    result = csed.Fitter([*BANDS, "halpha"], library, refine=False).fit_catalog(table)
    assert result["model_halpha"].quantity.to_value("erg/(s cm2)") == pytest.approx(1e-14, rel=0.5, abs=0)


def test_results_of_a_later_format_are_refused(fitter, photometry, out):
    with pytest.raises(csed.InputError, match=r"there is no .*results\.fits"):
        csed.read_results(out)
    fitter.fit_catalog(photometry[:1], out=out)
    fits.setval(out / "results.fits", "CSEDFMT", value=FORMAT + 1, ext=1)
    run = out / "csed-run" / "run.json"
    run.write_text(json.dumps({**json.loads(run.read_text()), "format": FORMAT + 1}))
    for name in ("table", "settings"):
        with pytest.raises(csed.InputError, match=f"format {FORMAT + 1}"):
            getattr(csed.read_results(out), name)


def test_fitting_a_text_table_imports_only_what_it_needs(photometry, library, out, tmp_path):
    photometry[:1].write(tmp_path / "one.csv")
    program = "import sys, csed.cli; assert csed.cli.main() == 0; print(*sys.modules)"
    words = ["fit", tmp_path / "one.csv", "--out", out, "--library", library]
    loaded = subprocess.check_output([sys.executable, "-c", program, *words], text=True).split()
    assert not {"astropy.table", "csed.legacy", "matplotlib", "scipy"}.intersection(loaded)
