"""What the reading of a catalogue does to its fit."""

import numpy as np
import pytest
from astropy.table import Table

import csed
from csed.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::csed.errors.CsedWarning")

FLUX = {"GALEX_NUV": 4e-5, "SDSS_g": 2e-4, "SDSS_r": 3.5e-4, "2MASS_Ks": 7e-4}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "small"
    csed.build_library({"base": "classic", "stars": {"count": 2000}, "dust": {"count": 300}}, folder)
    return folder


def galaxy(scale=1.0, **more):
    bands = {name: flux * scale for name, flux in FLUX.items()}
    return Table([{"id": "a", "z": 0.1} | bands | {f"e_{name}": 0.2 * bands[name] for name in bands} | more])


def fit(table, library, **options):
    catalog = csed.load_catalog(table, **options)
    return csed.Fitter(catalog.filters, library, threads=1, refine=False).fit_catalog(catalog)[0]


def test_a_limit_acts_only_on_models_above_it(library):
    plain = fit(galaxy(), library)
    loose = fit(galaxy(PACS160=100.0, e_PACS160=-1.0), library, limits="cigale", unit="Jy")
    tight = fit(galaxy(PACS160=3e-3, e_PACS160=1e-3, PACS160_limit=True), library)
    assert loose["log_ldust_p84"] == pytest.approx(plain["log_ldust_p84"], abs=0.011)
    assert tight["log_ldust_p84"] < plain["log_ldust_p84"] - 0.2


@pytest.mark.filterwarnings("error::csed.errors.CsedWarning")
def test_a_floor_that_comes_too_late_for_a_catalogue_draws_a_warning(library):
    catalog = csed.load_catalog(galaxy(), error_floor=0.1)
    fitter = csed.Fitter(catalog.filters, library, refine=False)
    for agreeing in (fitter, fitter.replace(error_floor=0.1)):
        assert agreeing.fit_catalog(catalog).meta["ERRFLOOR"] == 0.1
    with pytest.warns(csed.CsedWarning, match=r"read with, 0\.1: for 0\.2"):
        assert fitter.replace(error_floor=0.2).fit_catalog(catalog).meta["ERRFLOOR"] == 0.1


def test_a_measured_line_is_fitted(library):
    mapping = {"bands": {"Ha": {"filter": "halpha", "unit": "1e-15 erg/(s cm2)"}}}
    faint, bright = (fit(galaxy(Ha=flux, e_Ha=flux / 10), library, mapping=mapping) for flux in (1.0, 10.0))
    assert [faint["model_Ha"] * 1e15, bright["model_Ha"] * 1e14] == pytest.approx([1, 1], abs=0.1)
    # With the same ultraviolet light, a weaker line means more dust round the young stars.
    assert faint["tau_v_p50"] > bright["tau_v_p50"] + 1
    # 1e-14 erg/s/cm2 at 460 Mpc is 2.5e41 erg/s: over 1 Msun/yr, and more behind dust.
    assert 0 < bright["log_sfr_10myr_p50"] < 1


@pytest.mark.parametrize(("options", "called_out"), [([], True), (["--unit", "mJy"], False)])
def test_the_summary_calls_out_a_wrong_unit(library, tmp_path, capsys, options, called_out):
    galaxy(1e3).write(tmp_path / "in.csv")
    arguments = [tmp_path / "in.csv", "--out", tmp_path / "out", "--library", library, "--no-refine"]
    assert main(["fit", *map(str, arguments), *options]) == 0
    assert ("no galaxy could have" in "".join(capsys.readouterr())) == called_out


def test_repeated_and_awkward_ids_keep_their_rows(library, tmp_path):
    ids = ["../x", "=1+1", "007", "007", "Zoë"]
    table = galaxy()[[0] * len(ids)]
    table["id"], table["z"] = ids, np.linspace(0.1, 0.5, len(ids))
    table.write(tmp_path / "in.ecsv")
    arguments = [tmp_path / "in.ecsv", "--out", tmp_path / "out", "--library", library, "--no-refine"]
    assert main(["fit", *map(str, arguments)]) == 0
    results = csed.read_results(tmp_path / "out").table
    assert list(results["id"]) == ids
    assert len(set(results["log_mstar_best"])) == len(ids)
    assert {path.name for path in tmp_path.iterdir()} == {"in.ecsv", "out"}
