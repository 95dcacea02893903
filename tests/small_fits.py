"""Fixtures: a small library, and mocks and fits made with it."""

import pytest

from csed import Fitter
from csed.io.libraries.build import build_library
from csed.mocks.draw import draw_mocks

BANDS = "galex_NUV sdss_u0 sdss_g0 sdss_r0 sdss_z0 twomass_Ks wise_w3 herschel_pacs_100 herschel_spire_250"


@pytest.fixture(scope="session")
def bands():
    return BANDS.split()


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    recipe = {"base": "classic", "stars": {"count": 6000}, "dust": {"count": 500}}
    return build_library(recipe, tmp_path_factory.mktemp("science") / "library")


@pytest.fixture(scope="session")
def fitter(bands, library):
    return Fitter(bands, library, threads=1, refine=False)


@pytest.fixture(scope="session")
def mocks(bands, library):
    return draw_mocks(200, bands, 0.1, 0.2, seed=3, library=library)


@pytest.fixture(scope="session")
def posterior(fitter, mocks):
    return fitter.fit_galaxy(mocks.catalog.galaxy(0))


@pytest.fixture(scope="session")
def diffuse(fitter, mocks):
    """A fit in which thousands of models have weight."""
    return fitter.fit(mocks.true_flux[1], 0.9 * mocks.true_flux[1], 0.1)


@pytest.fixture
def csed(capsys):
    """Run the command, and give its exit status and all that it printed."""
    from csed.cli import main

    def run(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def mock_options(bands, library):
    return ["--bands", ",".join(bands), "--redshift", "0.1", "--noise", "0.2", "--library", library.source]
