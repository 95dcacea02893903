"""Catalogues whose redshifts are fitted, from the command line."""

import numpy as np
import pytest
from astropy.table import Table

import csed
from csed.cli import main

BANDS = ["sdss_u0", "sdss_g0", "sdss_r0", "sdss_i0", "sdss_z0"]
RANGE = "0.2,0.7"
TRUTH = 0.4


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def photometry():
    mocks = csed.draw_mocks(6, BANDS, TRUTH, 0.03).catalog
    table = Table({"id": list("abcdef")})
    for k, band in enumerate(BANDS):
        table[band], table[f"{band}_err"] = mocks.given_flux[:, k], mocks.given_error[:, k]
    return table


def written(folder, photometry, name="catalog.csv", **columns):
    table = photometry.copy()
    table.update(columns)
    table.write(
        folder / name, format="ascii.commented_header" if name.endswith(".txt") else None, overwrite=True
    )
    return folder / name


def test_a_catalogue_without_redshifts_is_refused_with_the_option(tmp_path, photometry, capsys):
    path = written(tmp_path, photometry)
    assert run("fit", path, "--out", tmp_path / "out") == 1
    assert "--redshift free" in capsys.readouterr().err
    for option in ("--no-refine", "--exact", "--legacy"):
        assert run("fit", path, "--out", tmp_path / "out", "--redshift", "free", option) == 1
        assert "only by sampling" in capsys.readouterr().err
    for option in ("--sfh", "--rest-frame=sdss_r0", "--predict=sdss_r0"):
        assert run("fit", path, "--out", tmp_path / "out", "--redshift-only", option) == 1
        assert "only redshifts" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_one_table_holds_known_and_fitted_redshifts(tmp_path, photometry):
    given = [TRUTH, np.nan, -1, 0, np.nan, 0.9]
    path = written(tmp_path, photometry, redshift=given, distance=[np.nan] * 4 + [2172.0, np.nan])
    out = tmp_path / "out"
    assert (
        run("fit", path, "--out", out, "--redshift", f"missing,{RANGE}", "--keep-weights", "--samples", 50)
        == 0
    )
    results = csed.read_results(out)
    table = results.table
    assert table["redshift_fitted"].tolist() == [False, True, True, True, False, False]
    np.testing.assert_array_equal(table["redshift"][:4], given[:4])
    assert table["redshift_p16"][0] == table["redshift_p84"][0] == pytest.approx(TRUTH)
    assert table["redshift_p16"][1] < table["redshift_p84"][1]
    distance = results.fitter.conventions.cosmology.distance(float(table["redshift_p50"][1]))
    assert table["distance"][1] == pytest.approx(distance, rel=1e-5)

    pdf = results.redshift_pdf(1)
    assert np.trapezoid(pdf.density, pdf.redshift) == pytest.approx(1, rel=1e-4)
    assert pdf.percentiles(50) == pytest.approx(table["redshift_p50"][1], abs=0.01)
    with pytest.raises(csed.InputError, match="not fitted"):
        results.redshift_pdf(0)
    assert np.ptp(results.samples(1)["redshift"]) > 0
    assert results.refit(1).redshift == pytest.approx(table["redshift_p50"][1])
    assert run("sfh", out) == run("plot", out, "b") == 0
    assert [path.name for path in (out / "plots").glob("*redshift*")] == ["b_redshift.png"]
    assert csed.stack_histories(results, [0, 1, 2, 3], by="redshift", bins=[0.2, 0.7])["n"][0] == 4


def test_shards_give_the_same_table_and_a_run_keeps_its_range(tmp_path, photometry, capsys):
    path, out = written(tmp_path, photometry, "catalog.txt"), tmp_path / "out"
    for shard in ("1/2", "2/2"):
        assert run("fit", path, "--out", out, "--redshift", RANGE, "--redshift-only", "--shard", shard) == 0
    assert run("fit", path, "--out", out, "--redshift", "0.2,0.8", "--redshift-only") == 1
    assert "redshift was free,0.2,0.7" in capsys.readouterr().err
    assert run("merge", out) == 0
    results = csed.read_results(out)
    whole = csed.Fitter(BANDS, redshift=RANGE, redshift_only=True).fit_catalog(photometry)
    np.testing.assert_allclose(results.table["redshift_p50"], whole["redshift_p50"], rtol=1e-5)
    assert "log_mstar_p50" not in whole.colnames
    assert results.refit(2).redshift == pytest.approx(whole["redshift_p50"][2])
    for command, *options in (["sfh"], ["stack"], ["plot", "--corner"]):
        assert run(command, out, *options) == 1
        assert "only redshifts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("columns", "mapping"),
    [
        ({"redshift": 0.4, "redshift_err": 0.002}, None),
        ({"z_phot": 0.4, "z_phot_l68": 0.398, "z_phot_u68": 0.402}, None),
        ({"z": 0.4, "z16": 0.398, "z84": 0.402}, None),
        ({"redshift": 0.4, "l68": 0.398, "u68": 0.402}, None),
        ({"redshift": 0.4, "lo": 0.398, "hi": 0.402}, {"redshift_error": ["lo", "hi"]}),
    ],
)
def test_errors_or_percentiles_make_a_prior(tmp_path, photometry, columns, mapping):
    path = written(tmp_path, photometry, **{name: [value] * 6 for name, value in columns.items()})
    fitter = csed.Fitter(BANDS, redshift=f"prior,{RANGE}", redshift_only=True)
    table = fitter.fit_catalog(path, mapping=mapping, out=tmp_path / "out")
    assert np.median(table["redshift_p84"] - table["redshift_p16"]) == pytest.approx(0.004, rel=0.2)
    assert csed.read_results(tmp_path / "out").galaxy(0).redshift_error == pytest.approx((0.002, 0.002))


def test_a_prior_needs_errors_that_make_sense(tmp_path, photometry):
    with pytest.raises(csed.InputError, match="redshift_err"):
        csed.load_catalog(written(tmp_path, photometry, redshift=[0.4] * 6), redshift="prior")
    path = written(tmp_path, photometry, redshift=[0.4] * 6, redshift_p16=[0.5] * 6, redshift_p84=[0.3] * 6)
    with pytest.raises(csed.InputError, match="exceeds"):
        csed.load_catalog(path, redshift="prior")


def test_zero_points_go_through_their_file(tmp_path, capsys):
    path, factors = tmp_path / "mocks.csv", tmp_path / "zero.toml"
    options = "--bands", ",".join(BANDS[1:]), "--redshift", TRUTH, "--noise", 0.03, "--n", 40
    assert run("mock", *options, "--out", path) == 0
    assert run("calibrate", path, "--out", factors) == 0
    assert "NMAD" in capsys.readouterr().out
    plain = csed.load_catalog(path)
    ratio = csed.load_catalog(path, zero_points=factors).flux[0] / plain.flux[0]
    assert ratio == pytest.approx(
        [float(line.split("=")[1]) for line in factors.read_text().splitlines()[1:]]
    )
    assert np.ptp(ratio) > 0
    for wrong, message in (
        ({"sdss_u0": 1.1}, "no band"),
        ({"sdss_g0": 0.02}, "a factor from"),
        ({}, "no band has"),
    ):
        with pytest.raises(csed.InputError, match=message):
            csed.load_catalog(path, zero_points=wrong)


def test_mocks_are_validated_with_their_redshifts_hidden():
    mocks = csed.draw_mocks(8, BANDS, TRUTH, 0.03)
    scores = csed.validate(csed.Fitter(BANDS, redshift=RANGE), mocks).scores
    assert 0 < scores["redshift"].scatter < 0.2
