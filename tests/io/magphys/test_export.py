"""csed's own libraries in MAGPHYS's formats."""

from pathlib import Path

import numpy as np
import pytest

import csed
from csed.cli import main
from csed.io.libraries.build import build_library
from csed.io.magphys.filters import read_filters
from csed.io.magphys.libraries import open_folder
from csed.models.projection import project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    recipe = {"base": "classic", "stars": {"count": 41}, "dust": {"count": 30}}
    return build_library(recipe, tmp_path_factory.mktemp("built") / "library")


def test_export_keeps_the_models(built, classic, refused):
    command = ["library", "export", built.source, "--out", "bin"]
    assert main(command) == 0
    exported = open_folder("bin")
    assert [len(file) for file in exported.files] == [21, 20, 30]
    # The sizes that the Fortran has compiled in.
    stars, dust = exported.wavelengths
    assert (len(stars), len(dust), np.searchsorted(stars, dust[0])) == (6917, 6450, 6367)
    assert max(len(exported.files[0].history(k)) for k in range(21)) <= 1000

    filters = read_filters(Path("filters.dat"))
    new, old = (project(library.emission, filters, built.conventions, 0.3) for library in (exported, built))
    np.testing.assert_allclose(new.star_flux, old.star_flux, rtol=1e-3)
    np.testing.assert_allclose(new.dust_flux, old.dust_flux, rtol=1e-3)
    for models, originals in ((new.stars, old.stars), (new.dust, old.dust)):
        for name, values in models.values.items():
            np.testing.assert_allclose(values, originals.values[name], atol=2.2e-3, rtol=1e-6, err_msg=name)
    index, lookback = np.arange(41), np.array([1e7, 1e8, 1e9, 5e9, 2e10])
    new, old = (library.emission.histories.formed(index, lookback) for library in (exported, built))
    np.testing.assert_allclose(new, old, rtol=1e-3)
    np.testing.assert_allclose(
        exported.emission.unattenuated(40)[0], built.emission.unattenuated(40)[0], rtol=1e-6
    )
    refused(lambda: main(command), "OptiLIB_bc03.bin exists")


def test_legacy_files_from_a_built_library(built, classic):
    common = ["fit", "observations.dat", "--filters=filters.dat", f"--library={built.source}"]
    assert main([*common, "--legacy", "--out=legacy"]) == 0
    assert main([*common, "--no-refine", "--out=plain"]) == 0
    legacy, plain = (csed.read_results(folder).table for folder in ("legacy", "plain"))
    np.testing.assert_array_equal(legacy["log_mstar_p16"], plain["log_mstar_p16"])

    file, sed = csed.read_fit("legacy/far.fit"), csed.read_sed("legacy/far.sed")
    assert file.percentiles("log_mstar")[2] == pytest.approx(plain["log_mstar_p50"][2], abs=0.0051)
    assert len(sed.wavelength) == 12816
    for band, printed in zip(read_filters(Path("filters.dat"))[1:], file.model_luminosity[1:], strict=True):
        if 1 < band.nominal_wavelength / (1 + file.redshift) < 2.5:
            continue  # the spectrum has hot dust here, which MAGPHYS leaves out of a band
        response = np.interp(sed.wavelength, band.wavelength, band.response, left=0, right=0)
        flux = np.trapezoid(response * sed.wavelength * sed.attenuated, sed.wavelength)
        flux /= 2.998e18 * np.trapezoid(response / sed.wavelength, sed.wavelength)
        assert flux / (1 + file.redshift) == pytest.approx(printed, rel=0.02), band.name
