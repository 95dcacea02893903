import re

import numpy as np
import pytest
from astropy import cosmology
from models import own_families
from scipy import stats

from csed import Fitter, InputError
from csed.cli import main
from csed.io.libraries.build import build_library
from csed.io.libraries.builtin import open_library
from csed.models.priors import uniform_variates
from csed.models.sections import Section

BANDS = ["galex_NUV", "sdss_g0", "sdss_i0", "twomass_Ks", "herschel_pacs_100", "herschel_spire_250"]
FLUX = np.array([1e-4, 1e-3, 2e-3, 3e-3, 0.1, 0.08])
TINY = 'base = "classic"\n[stars]\ncount = 50\n[dust]\ncount = 40\n'


@pytest.mark.parametrize(
    ("spec", "distribution"),
    [
        ([2, 5], stats.uniform(2, 3)),
        ({"range": [0.1, 30], "log": True}, stats.loguniform(0.1, 30)),
        ({"range": [0, 3], "normal": [1, 0.5]}, stats.truncnorm(-2, 4, 1, 0.5)),
        ({"range": [1e-3, 1e3], "log": True, "normal": [0, 0.5]}, stats.lognorm(0.5 * np.log(10))),
        ({"range": [-20, 20], "student": [1, 0.3, 4]}, stats.t(4, 1, 0.3)),
        ({"range": [0, 4], "density": [0, 1, 0]}, stats.triang(0.5, 0, 4)),
    ],
)
def test_priors_have_their_distributions(spec, distribution):
    variates = np.linspace(0.01, 0.99, 99)[:, None]
    np.testing.assert_allclose(
        distribution.cdf(Section({"x": spec}).prior("x")(variates)), variates, atol=1e-3
    )


def test_a_taper_is_one_minus_tanh():
    x = Section({"x": {"range": [0, 1], "taper": [8, 6]}}).prior("x")(np.linspace(0, 1, 100001)[:, None])
    density, edges = np.histogram(x, 50)
    np.testing.assert_allclose(density / density[0], (1 - np.tanh(8 * edges[1:] - 6.08)) / 2, atol=3e-3)


def test_variates_are_uniform_and_strictly_inside_the_cube():
    variates = uniform_variates([1], 100000, 3)
    assert 0 < variates.min() <= variates.max() < 1
    assert stats.kstest(variates.ravel(), "uniform").pvalue > 0.01


def test_the_seed_alone_decides_the_models(build):
    first, again, larger, other = build(), build(), build(stars={"count": 300}), build(seed=1)
    assert first.fingerprint == again.fingerprint != other.fingerprint
    ages = [library.emission.stars.values["age"][:200] for library in (first, again, larger, other)]
    assert [np.array_equal(ages[0], age) for age in ages[1:]] == [True, True, False]


def test_new_models_come_from_the_same_priors_but_are_no_members(build):
    library = build(stars={"count": 2000}, seed=5)
    members, prior = library.emission, library.stellar_prior
    fresh = prior(uniform_variates([9], 2000, prior.dimensions)).values()
    assert not np.isin(fresh["log_ldust"], members.stars.values["log_ldust"]).mean() > 0.01
    assert stats.ks_2samp(fresh["log_sfr"], members.stars.values["log_sfr"]).pvalue > 0.01
    stars, (_, dust) = prior(library.star_variates[7:9]), library.dust_prior(library.dust_variates[7:9])
    np.testing.assert_allclose(stars.spectra()[1], members.starlight.spectrum(8), rtol=1e-4)
    np.testing.assert_allclose(dust.spectra().spectrum(1), members.dust_emission.spectrum(8), rtol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"histroy": {}}, "histroy is not a known key: did you mean history?"),
        ({"history": {"gama": 1}}, "history.gama is not a known key: did you mean gamma?"),
        ({"history": {"family": "linear"}}, "history.family must be one of exponential, delayed"),
        ({"history": {"family": "rising", "age": 1}}, "history.power is missing"),
        ({"history": {"age": [1e8, 1e10]}}, "history.age must be from 0.0001 to 19.9, not 1e+08"),
        ({"history": {"age": [5, 1]}}, "history.age must have its lower end first"),
        ({"history": {"age": "old"}}, "history.age must be a number, [low, high] or a table"),
        ({"history": {"age": [1, 2, 3]}}, "history.age must be a list of 2 numbers"),
        ({"history": {"age": {"range": [1, 2], "size": 2}}}, "history.age.size is not a known key"),
        ({"history": {"gamma": {"range": [0, 1], "log": True}}}, "history.gamma.range must be above zero"),
        ({"history": {"gamma": {"normal": [0, 1]}}}, "history.gamma.range is missing"),
        (
            {"history": {"gamma": {"range": [0, 1], "normal": [0, 0]}}},
            "history.gamma.normal needs numbers above",
        ),
        (
            {"history": {"gamma": {"range": [0, 1], "normal": [99, 1]}}},
            "history.gamma.normal gives no probability",
        ),
        ({"history": {"family": "nowhere:f"}}, "history.family is not usable: cannot import 'nowhere:f'"),
        (
            {"history": {"family": own_families.shrinking, "age": 1}},
            "history and bursts must form a finite mass",
        ),
        ({"history": {"family": "table", "file": "absent.csv"}}, "history.file: "),
        ({"history": {"family": lambda lookback: 0}}, "a family must be a top-level function"),
        ({"history": False}, "history is missing"),
        ({"bursts": {"rate": [1, 2]}}, "bursts.rate must be a number"),
        ({"attenuation": {"mu": 2}}, "attenuation.mu must be from 0 to 1, not 2"),
        ({"attenuation": {"tau_v": float("nan")}}, "attenuation.tau_v must be finite"),
        ({"attenuation": {"family": own_families.undefined}}, "attenuation gives models whose"),
        ({"attenuation": {"family": own_families.forgetful}}, "attenuation.family must return two arrays"),
        ({"dust": {"family": own_families.forgetful}}, "dust.family must return a Mixture"),
        ({"stars": {"count": 0}}, "stars.count must be from 1 to"),
        ({"stars": {"count": 1.5}}, "stars.count must be whole"),
        ({"stars": {"count": True}}, "stars.count must be a number"),
        ({"stars": {"metallicity": [1, 9]}}, "stars.metallicity must be from 0.005 to 2.5, not 9"),
        ({"stars": {"populations": []}}, "stars.populations[0] is missing"),
        ({"stars": {"populations": "a.ised"}}, "stars.populations takes .ised files as"),
        ({"dust": {"xi_warm_bc": [0, 1]}}, "dust.xi_warm_bc must be at least 1 - 2 * dust.xi_small_max"),
        ({"dust": {"cmb": "yes"}}, "dust.cmb must be true or false"),
        ({"dust": {"family": own_families.too_bright, "fmu": 1}}, "dust.family must give shares"),
        ({"dust": {"family": own_families.namesake, "mu": 1}}, "mu is a parameter of two sections"),
        ({"nebular": {"log_u": 2}}, "nebular.log_u must be from -4 to -1"),
        ({"nebular": True}, "nebular must be a table"),
        ({"radio": {}}, "radio.q_ir is missing"),
        ({"fit": {"window": 0}}, "fit.window must be from"),
        ({"fit": {"ceilings": {"pah": 1}}}, "fit.ceilings.pah is not a quantity"),
        ({"fit": {"cosmology": "Plank"}}, "fit.cosmology is not a cosmology"),
        ({"fit": {"cosmology": {"model": "FlatLambdaCDM", "H0": 70}}}, "fit.cosmology is not a cosmology"),
        ({"base": "modern"}, "base must be one of classic, extended, general, highz"),
    ],
)
def test_a_bad_recipe_gets_a_message_naming_the_key(build, tmp_path, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build(**changes)
    assert not list(tmp_path.iterdir())


def test_free_attenuation_parameters_are_reported(build):
    def names(library):
        return {parameter.name for parameter in library.parameters}

    free = build(attenuation={"slope_ism": [0.4, 1.4], "slope_bc": 1.0, "bump": [0, 1]})
    assert names(free) - names(build()) == {"slope_ism", "bump"}
    assert 0.4 <= Fitter(BANDS, free).fit(FLUX, 0.3 * FLUX, 0.03).percentiles("slope_ism")[2] <= 1.4


def test_a_user_s_own_families_are_built_fitted_and_reported(build):
    library = build(
        history={"family": own_families.two_episodes, "age": 10, "recent_share": [0, 0.1]},
        bursts=False,
        attenuation={"family": "models.own_families:screen", "depth": [0, 2]},
        dust={"family": own_families.one_temperature, "temperature": [15, 40], "fmu": 1},
    )
    values = library.emission.stars.values
    expected = (
        (values["recent_share"] + (1 - values["recent_share"]) / 100) / 1e8 * 10 ** values["log_mformed"]
    )
    np.testing.assert_allclose(10 ** values["log_sfr"], expected, rtol=1e-4)
    np.testing.assert_allclose(values["a_v"], 1.0857 * values["depth"], atol=1e-3)
    best = Fitter(BANDS, library.source).fit(FLUX, 0.3 * FLUX, 0.03).best
    assert {"recent_share", "depth", "temperature", "tau_v"} <= best.keys()


def test_a_family_that_was_edited_after_the_build_is_refused(build, monkeypatch):
    source = build(attenuation={"family": own_families.screen, "depth": [0, 2]}).source
    monkeypatch.setattr(own_families, "screen", lambda wavelength, depth: (depth + 0 * wavelength,) * 2)
    with pytest.raises(InputError, match="a family has changed"):
        Fitter(BANDS, source)


@pytest.mark.parametrize(
    ("given", "model"),
    [
        ("Planck18", cosmology.Planck18),
        (cosmology.Planck15, cosmology.Planck15),
        ("60,0.25", cosmology.FlatLambdaCDM(60, 0.25)),
        (
            {"model": "w0waCDM", "H0": 68, "Om0": 0.3, "Ode0": 0.6, "wa": 1},
            cosmology.w0waCDM(68, 0.3, 0.6, wa=1),
        ),
    ],
)
def test_a_recipe_carries_its_cosmology_and_window(build, given, model):
    conventions = open_library(
        build(fit={"cosmology": given, "window": 0.3, "coarseness": 2}).source
    ).conventions
    assert conventions.cosmology.distance(2.0) == pytest.approx(model.luminosity_distance(2).value, rel=1e-6)
    assert (conventions.window, conventions.coarseness) == (0.3, 2)


def test_the_command_builds_and_never_replaces_unasked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "größe.toml").write_text("\ufeff" + TINY.replace("\n", "\r\n"), "utf-8", newline="")
    assert main(["library", "build", "größe.toml"]) == 0
    assert (
        repr(open_library("größe.library")) == "<größe v1, BC03 (Chabrier IMF): 50 stellar, 40 dust models>"
    )
    assert main(["library", "build", "größe.toml"]) == 1
    assert "already a library" in capsys.readouterr().err
    assert main(["library", "build", "größe.toml", "--overwrite"]) == 0

    (tmp_path / "größe.library" / "notes.txt").write_text("mine")
    assert main(["library", "build", "größe.toml", "--overwrite"]) == 1
    assert (tmp_path / "größe.library" / "notes.txt").read_text() == "mine"


def test_an_edited_recipe_does_not_pass_for_a_released_one(tmp_path):
    (tmp_path / "classic.toml").write_text(TINY)
    assert build_library(tmp_path / "classic.toml", tmp_path / "out").description.startswith(
        "modified classic"
    )


def test_a_recipe_that_is_not_toml_is_named_with_the_line(tmp_path):
    (tmp_path / "bad.toml").write_text(TINY + "t_cold = 15-25\n")
    with pytest.raises(InputError, match=r"bad\.toml is not TOML.*line 6"):
        build_library(tmp_path / "bad.toml", tmp_path / "out")
