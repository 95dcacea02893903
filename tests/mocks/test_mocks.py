import numpy as np
import pytest
from scipy.stats import ks_2samp, kstest, t

from csed import Fitter, InputError
from csed.io.catalog_loader import load_catalog
from csed.io.libraries.build import build_library
from csed.io.libraries.builtin import open_library
from csed.mocks.draw import draw_mocks, draw_mocks_like
from csed.mocks.table import as_table, read_truths, write_mocks
from csed.mocks.validation import Score, validate
from csed.models.mass_function import LOG_MASSES
from csed.posterior.times import Times


def test_a_seed_gives_the_same_new_galaxies(bands, library, mocks):
    again, other = (draw_mocks(200, bands, 0.1, 0.2, seed=seed, library=library) for seed in (3, 4))
    np.testing.assert_array_equal(again.catalog.flux, mocks.catalog.flux)
    assert not np.isin(other.true_flux, mocks.true_flux).any()
    assert np.isin(mocks.truth["log_ssfr"], library.emission.stars.values["log_ssfr"]).mean() < 0.05


def test_a_stellar_model_counts_as_often_as_it_has_partners(tmp_path):
    dust = {"count": 1000, "fmu": {"range": [0, 1], "density": [1, 0.1]}}
    library = build_library(
        {"base": "classic", "stars": {"count": 12000}, "dust": dust}, tmp_path / "library"
    )
    stars, fmu_ir = library.emission.stars.values, library.emission.dust.values["fmu_ir"]
    young = stars["age"] < library.conventions.cosmology.age(1.0)
    fmu_sfh = stars["fmu_sfh"][young]
    star, partner = np.nonzero(np.abs(fmu_sfh[:, None] - fmu_ir) <= 0.15)
    truth = draw_mocks(8000, ["sdss_r0"], 1.0, 0.1, library=library).truth
    assert ks_2samp(truth["fmu_sfh"], fmu_sfh[star]).statistic < 0.035
    assert ks_2samp(truth["fmu_ir"], fmu_ir[partner]).statistic < 0.035
    assert ks_2samp(truth["fmu_sfh"], fmu_sfh).statistic > 0.1


def test_noise_and_true_histories(mocks, library):
    catalog = mocks.catalog
    np.testing.assert_allclose(catalog.given_error, 0.2 * mocks.true_flux)
    assert np.std((catalog.given_flux - mocks.true_flux) / catalog.given_error) == pytest.approx(1, abs=0.06)
    edges = np.r_[0, 10 ** np.arange(6.025, 10.03, 0.05), library.conventions.cosmology.age(0.1)]
    formed = np.nansum(mocks.sfh[:, : len(edges) - 1] * np.diff(edges), axis=1)
    assert np.log10(formed) == pytest.approx(mocks.truth["log_mformed"], abs=1e-4)


@pytest.mark.parametrize("suffix", [".fits", ".ecsv", ".vot", ".csv", ".dat"])
def test_every_format_reads_back(bands, library, tmp_path, suffix):
    mocks, path = draw_mocks(3, bands, 0.5, 0.1, library=library), tmp_path / f"mocks{suffix}"
    write_mocks(mocks, path)
    np.testing.assert_allclose(load_catalog(path).flux, mocks.catalog.flux)
    values, history = read_truths(path)["mock2"]
    assert values == pytest.approx({name: each[2] for name, each in mocks.truth.items()} | {"redshift": 0.5})
    np.testing.assert_allclose(history, mocks.sfh[2], rtol=1e-6, atol=1e-30)


def test_like_keeps_the_error_floor_of_each_band(mocks, library):
    real = load_catalog(as_table(mocks), mapping={"bands": {"sdss_g0": {"error_floor": 0.4}}})
    like, g = draw_mocks_like(real, library=library), 2
    assert real.filters[g].name == "sdss_g0"
    fitted = np.isfinite(like.catalog.flux[:, g])
    assert np.all(like.catalog.error[fitted, g] >= 0.4 * like.catalog.flux[fitted, g])
    assert np.median(np.abs(like.catalog.given_flux[:, g] / like.true_flux[:, g] - 1)) > 0.2


def test_like_copies_bands_gaps_redshifts_and_errors(mocks, library, csed, tmp_path):
    table = as_table(mocks)[:6]
    table["redshift"] = [0.3, 2, np.nan, 0, 0.01, 0.3]
    table["distance"] = [np.nan, np.nan, np.nan, 4, np.nan, np.nan]
    table["sdss_g0"][1] = np.nan
    table["wise_w3"][4] *= -0.1
    table.write(tmp_path / "real.fits")
    assert (
        csed(
            "mock",
            "--like",
            tmp_path / "real.fits",
            "--out",
            tmp_path / "like.csv",
            "--library",
            library.source,
        )[0]
        == 0
    )
    real, like = load_catalog(table).take([0, 1, 3, 4, 5]), load_catalog(tmp_path / "like.csv")
    np.testing.assert_array_equal(like.redshift, real.redshift)
    np.testing.assert_array_equal(like.distance, real.distance)
    np.testing.assert_array_equal(np.isnan(like.flux), np.isnan(real.flux))
    np.testing.assert_allclose(like.given_error, np.where(np.isnan(real.flux), np.nan, real.given_error))

    more = draw_mocks_like(real.take([0]), 12, library=library)
    detected = real.flux[0] >= 3 * real.error[0]
    assert np.median((real.flux[0] / more.true_flux)[:, detected], axis=1) == pytest.approx(np.ones(12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--noise", "10"], "fraction of the flux"),
        (["--noise", "0.1,0.2"], "one for each band"),
        (["--redshift", "0"], "above 0"),
        (["--n", "0"], "from 1 to"),
        (["--seed", "-1"], "seed"),
        (["--bands", "sdss_r0,nothing"], "nothing"),
        (["--like", "real.csv"], "leave out"),
    ],
)
def test_bad_options_are_named(csed, mock_options, tmp_path, options, message):
    status, output = csed("mock", *mock_options, *options, "--out", tmp_path / "mocks.csv")
    assert status == 1
    assert message in output
    assert not list(tmp_path.iterdir())


def test_a_file_is_not_replaced_unasked(csed, mock_options, tmp_path):
    (path := tmp_path / "mocks.csv").write_text("precious")
    assert csed("mock", *mock_options, "--n", 2, "--out", path)[0] == 1
    assert path.read_text() == "precious"
    assert csed("mock", *mock_options, "--n", 2, "--out", path, "--overwrite")[0] == 0
    assert len(load_catalog(path)) == 2


def test_priors_that_give_no_galaxy_are_refused(tmp_path):
    recipe = {"base": "classic", "stars": {"count": 50}, "dust": {"count": 50}, "history": {"age": [5, 10]}}
    with pytest.raises(InputError, match="older than the universe"):
        draw_mocks(1, ["sdss_r0"], 3.0, 0.1, library=build_library(recipe, tmp_path / "library"))


def test_scores():
    percentiles = np.array([-2, -1, 0, 1, 2.0]) + np.array([[0.5], [1.5], [-0.2], [3.0]])
    score = Score(None, np.zeros(4), percentiles)
    assert (score.bias, score.coverage, score.prior_scatter) == (1.0, (0.5, 0.75), 0)


def test_fits_recover_the_mocks(fitter, mocks):
    validation = validate(fitter, mocks)
    for name in ("log_mstar", "log_ldust", "log_mdust", "log_sfr", "t_cold"):
        score = validation.scores[name]
        assert abs(score.bias) < 0.5 * score.scatter < 0.5 * score.prior_scatter
        assert 0.5 < score.coverage[0] < 0.8
    assert validation.good_fit.mean() > 0.93


def test_the_validate_command(csed, mock_options, tmp_path):
    status, output = csed("validate", *mock_options, "--n", 10, "--out", tmp_path / "figure.pdf")
    assert status == 0
    assert "Fitted 10 of 10 mocks in 9 bands" in output
    assert any(line.startswith("log_mdust") and line.endswith("%") for line in output.splitlines())
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.fixture(scope="module")
def general(bands):
    return draw_mocks(3000, bands, 0.5, 0.02, library="general")


def test_masses_follow_the_mass_function_or_else_are_uniform(general, mocks):
    function, grid = open_library("general").model.mass_function, np.linspace(9, 11.5, 51)
    density = np.interp(grid, LOG_MASSES + function.shift(0.5), function.density)
    below = np.cumulative_sum(density[1:] + density[:-1], include_initial=True)
    log_mass = general.truth["log_mstar"]
    assert 9 <= log_mass.min() < log_mass.max() <= 11.5
    assert kstest(log_mass, lambda x: np.interp(x, grid, below / below[-1])).pvalue > 0.001
    assert kstest(mocks.truth["log_mstar"], "uniform", (9, 2.5)).pvalue > 0.001


def test_truths_of_a_flexible_model(general):
    truth, model = general.truth, open_library("general").model
    nucleus = np.isfinite(truth["log_lagn"])
    assert nucleus.mean() == pytest.approx(model.agn_probability, abs=0.03)
    np.testing.assert_array_equal(truth["f_agn_mir"] > 0, nucleus)
    assert (truth["log_sfr"] - truth["log_mstar"]).min() < -13 == truth["log_ssfr"].min()
    duration = Times.logarithmic(model.conventions.cosmology.age(0.5)).duration
    formed = np.nansum(general.sfh[:, : len(duration)] * duration, axis=1)
    assert np.log10(formed) == pytest.approx(truth["log_mformed"], abs=1e-3)


def test_priors_move_with_a_mass_that_is_drawn_or_that_follows_from_the_brightness(bands, tmp_path):
    metallicity = {"range": [0.01, 2.5], "log": True, "normal": [-0.7, 0.1], "with_mass": 1.5}
    library = build_library({"base": "general", "stars": {"metallicity": metallicity}}, tmp_path / "library")
    drawn = draw_mocks(300, bands, 0.1, 0.1, library=library)
    for truth in (drawn.truth, draw_mocks_like(drawn.catalog, library=library).truth):
        expected = -0.7 + 0.15 * (truth["log_mstar"].clip(8, 10.7) - 10)
        pulls = (np.log10(truth["metallicity"]) - expected) / 0.1
        assert (pulls.mean(), pulls.std()) == pytest.approx((0, 1), abs=0.2)


@pytest.mark.filterwarnings("ignore:fluxes below")
@pytest.mark.parametrize("like", [False, True])
def test_model_error_is_students_t_beyond_the_floor(tmp_path, like):
    noise = {"freedom": 4, "stars": 0.2, "dust": 0.2}
    recipe = {"base": "general", "noise": noise, "agn": {"probability": 0}}
    options = {"library": build_library(recipe, tmp_path / "library"), "model_error": True}
    mocks = draw_mocks(1000, ["sdss_g0", "sdss_r0", "sdss_i0"], 0.1, [0.01, 0.1, 0.3], **options)
    if like:
        mocks = draw_mocks_like(mocks.catalog, **options)
    else:
        np.testing.assert_allclose(mocks.catalog.given_error, [0.01, 0.1, 0.3] * mocks.true_flux)
    error = np.maximum(mocks.catalog.given_error / mocks.true_flux, 0.05)
    pulls = (mocks.catalog.given_flux / mocks.true_flux - 1) / np.sqrt(error**2 + 0.2**2 - 0.05**2)
    pulls = pulls[np.isfinite(pulls)]
    assert kstest(pulls, t(4).cdf).pvalue > 0.001 > kstest(pulls, "norm").pvalue


def test_a_nucleus_is_scored_only_where_there_is_one(bands):
    mocks = draw_mocks(30, bands, 0.5, 0.1, library="general", model_error=True)
    scores = validate(Fitter(bands, "general"), mocks).scores
    assert 0 < len(scores["log_lagn"].truth) <= np.isfinite(mocks.truth["log_lagn"]).sum() < 30
    assert np.isfinite([(s.bias, s.scatter, *s.coverage) for s in scores.values()]).all()
    assert scores["log_mstar"].coverage[1] > 0.75


@pytest.mark.parametrize(
    ("options", "status", "words", "scattered"),
    [
        ([], 0, "Library: general", True),
        (["--no-model-error"], 0, "Library: general", False),
        (["--no-refine"], 0, "Library: classic", False),
        (["--no-refine", "--library", "general"], 1, "no list of models", False),
    ],
)
def test_validation_scatters_mocks_as_the_fit_assumes(
    csed, tmp_path, monkeypatch, options, status, words, scattered
):
    monkeypatch.setattr("csed.cli.validate.save", lambda figure, path: None)
    described = "--bands", "sdss_g0,sdss_r0", "--redshift", 0.1, "--noise", 0.1, "--n", 2
    found, output = csed("validate", *described, *options, "--out", tmp_path / "figure.png")
    assert (found, words in output, "model's own error" in output) == (status, True, scattered)
