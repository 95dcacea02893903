"""Catalogues and filter lists as people who use MAGPHYS wrote them."""

import numpy as np
import pytest
from astropy.table import Table, join

from csed.cli import main
from csed.io.catalog_loader import load_catalog
from csed.io.libraries.build import build_library
from csed.io.magphys.filters import read_entries

pytestmark = pytest.mark.filterwarnings("ignore::csed.errors.CsedWarning")


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """Run ``csed fit`` with a small library, and give the results."""
    library = tmp_path_factory.mktemp("library") / "small"
    build_library({"base": "classic", "stars": {"count": 600}, "dust": {"count": 300}}, library)

    def fit(*arguments):
        out = tmp_path_factory.mktemp("fit") / "out"
        options = ["--out", out, "--library", library, "--threads", 1, "--no-refine"]
        assert main(["fit", *map(str, (*arguments, *options))]) == 0
        return Table.read(out / "results.fits", unit_parse_strict="silent")

    return fit


def test_every_typed_filter_list_parses(shared):
    lists = {path.name: read_entries(path) for path in (shared / "real/typed").glob("*filters.dat")}
    counts = {name.removesuffix("_filters.dat"): len(entries) for name, entries in lists.items()}
    assert counts == {"example": 20, "gama": 21, "gama_tabs": 20, "goodsn": 22, "virgo": 9}


def test_the_magphys_example(shared, fit):
    typed, curves = shared / "real/typed", shared / "real/filters/FILTERBIN_2016.RES"
    results = fit(
        typed / "example_observations.dat", "--filters", typed / "example_filters.dat", "--filterbin", curves
    )
    assert list(results["status"]) == ["ok"] * 3
    assert list(results["n_bands"][:2]) == [17, 17]
    assert (abs(results["log_mstar_p50"] - 11) < 1).all()


def test_jesco(shared, fit, tmp_path):
    path = shared / "real/typed/jesco_commas.dat"
    bands = {name: name.removesuffix("_SEG") for name in path.read_text().partition("\n")[0].split(",")[2::2]}
    bands |= {"F606W_SEG": "ACS_F606W", "F814W_SEG": "ACS_F814W"}
    lines = ['id = "OutThere"', "[bands]", *(f'{column} = "{band}"' for column, band in bands.items())]
    (tmp_path / "map.toml").write_text("\n".join(lines))
    results = fit(path, "--mapping", tmp_path / "map.toml")
    assert set(results["status"]) == {"ok"}
    assert (results["id"][0], results["n_bands"][0]) == ("1652", 18)
    assert 8.5 < np.median(results["log_mstar_p50"]) < 10.5


def test_candels_with_its_own_curves(shared, fit, tmp_path):
    folder = shared / "real/candels"
    lines = ["[defaults]", 'wavelength_unit = "AA"', 'response = "photon"', "[bands]"]
    lines += [f"{path.stem} = {{ curve = '{path}' }}" for path in (folder / "curves").iterdir()]
    far = {"f24": "MIPS24", "f70": "MIPS70", "f100": "PACS100", "f160": "PACS160", "f250": "SPIRE250"}
    (tmp_path / "map.toml").write_text(
        "\n".join(lines + [f'{column} = "{band}"' for column, band in far.items()])
    )
    results = fit(folder / "z1_fluxes.dat", "--mapping", tmp_path / "map.toml")
    assert list(results["status"]) == ["ok"] * 371
    assert (results["id"][0], results["n_bands"][0]) == ("21", 9)
    assert 8.5 < np.median(results["log_mstar_p50"]) < 10.5


def test_raw_dustpedia_gives_the_fits_of_the_prepared_table(shared, fit, tmp_path):
    folder = shared / "real/dustpedia"
    prepared = Table.read(folder / "galaxies.csv")["id", "redshift", "distance"]
    prepared.rename_column("id", "name")
    join(Table.read(folder / "raw/DustPedia_Aperture_Photometry_2.2.csv"), prepared).write(
        tmp_path / "raw.csv"
    )
    (tmp_path / "map.toml").write_text('[defaults]\nflag = "{band}_flag"\nmask = ["*[A-Z]*"]\n')

    raw, clean = (
        load_catalog(tmp_path / "raw.csv", mapping=tmp_path / "map.toml"),
        load_catalog(folder / "galaxies.csv"),
    )
    clean = clean.take(np.argsort(clean.ids))
    assert raw.filters == clean.filters
    # The prepared table has five figures in its fluxes and four in its errors.
    np.testing.assert_allclose(raw.flux, clean.flux, rtol=1e-4)
    np.testing.assert_allclose(raw.error, clean.error, rtol=1e-3)

    ours, theirs = fit(tmp_path / "raw.csv", "--mapping", tmp_path / "map.toml"), fit(folder / "galaxies.csv")
    theirs.sort("id")
    assert list(ours["status"]) == list(theirs["status"])
    fitted = ours["status"] == "ok"
    assert fitted.sum() > 800
    for name in ("log_mstar_p50", "log_sfr_p50", "log_ldust_p50"):
        assert np.percentile(np.abs(np.array(ours[name] - theirs[name]))[fitted], 99) < 0.0051
