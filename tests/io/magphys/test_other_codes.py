"""The files of MAGPHYS's photo-z version and of SED3FIT, the high-z layout, and the names of bands."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from magphys_case import CASES

import csed
from csed.cli import main
from csed.io.magphys import band_names
from csed.models import mass_to_light
from csed.models.projection import DenseSpectra
from csed.photometry import registry
from csed.plots.magphys import as_sed
from csed.plots.sed import TOTAL

EXAMPLE = Path(__file__).parents[3] / "examples" / "simulated.csv"


def block(title, median):
    rows = "".join(f"{median + step:10.4f}  3.333E-001\n" for step in (-1, 0, 1))
    return f"# ... {title}...\n{rows}#....percentiles of the PDF......\n{f'{median:8.3f}' * 5}\n"


def test_the_photoz_version(tmp_path):
    highz = csed.read_fit(CASES / "highz" / "broad.fit")
    lines = (CASES / "highz" / "broad.fit").read_text().splitlines(keepends=True)
    lines[10] = lines[10].rstrip() + "  0.000  10.000  1.300  0.700  0.360\n"
    whole = "".join(lines) + block("redshift ", 2.1) + block("EbPrime ", 0.2)
    (tmp_path / "a.fit").write_text(whole)
    file = csed.read_fit(tmp_path / "a.fit")
    assert (file.version, file.names) == ("photoz", (*highz.names, "redshift", "bump"))
    assert (file.best["bump"], file.percentiles("redshift")[2]) == (0.36, 2.1)
    np.testing.assert_array_equal(file.model_flux, highz.model_luminosity)

    # Its own error floor is 10%.
    errors = np.maximum(file.luminosity_error, 0.1 * file.flux)
    reduced = np.nansum(((file.flux - file.model_flux) / errors) ** 2) / np.count_nonzero(file.flux > 0)
    np.testing.assert_array_equal(replace(file, reduced_chi2=reduced).error, errors)

    (tmp_path / "a.fit").write_text(whole.rpartition("# ... ")[0])
    with pytest.raises(csed.InputError, match="truncated"):
        csed.read_fit(tmp_path / "a.fit")


@pytest.mark.parametrize("four", ["4.070 3.090 3.630 18.700", "0.407 0.309 0.363 1.870"])
def test_sed3fit(tmp_path, four):
    lines = (CASES / "classic" / "broad.fit").read_text().splitlines()
    best = (
        f"0.3E+10 0.2E+10 0.1E+10 {four} 1E-10 1E-10 1E-9 1E+10 2E+11 54.5 22.2 .3 .1 .1 .5 0.679 1E+8 1 1 10"
    )
    lines[7:11] = [
        "# BEST FIT MODEL: (i_sfh, i_ir, i_torus, chi2, redshift)",
        f"{7:10}{8:10}{2:10}123456.789    0.100000",
        *("#", "#..tform", best, "#", "# ...torus_rm", "30 20 1 0 0 0 11 1E-4 1E-3 2E+11 2E+11 1E+8 42.2 1"),
        *("#", "# NOTE", "#", "# ... Mid-IR results ...", "#...(1.0-2.5)", "0.1 0.1 0.1 0.1 0.1 0.01", "#"),
    ]
    added = block("agn fraction ", -3) + block("agn fraction (5-40 um)", -2) + block("torus rm ", 30)
    (tmp_path / "a.fit").write_text("\n".join(lines) + "\n" + added)
    file, classic = csed.read_fit(tmp_path / "a.fit"), csed.read_fit(CASES / "classic" / "broad.fit")
    assert (file.version, file.i_ir, file.reduced_chi2, file.redshift) == ("sed3fit", 8, 123456.789, 0.1)
    assert [file.best[name] for name in ("fmu_sfh", "mu", "tau_v")] == pytest.approx([0.407, 0.363, 1.87])
    assert [file.best[name] for name in ("log_mstar", "log_sfr", "log_laccretion")] == [10, 1, 42.2]
    assert [file.best[name] for name in file.names[-3:]] == [-3, -2, 30]
    assert [file.percentiles(name)[2] for name in file.names[-3:]] == [-3, -2, 30]
    np.testing.assert_array_equal(file.percentiles("log_mstar"), classic.percentiles("log_mstar"))
    np.testing.assert_array_equal(file.model_luminosity, classic.model_luminosity)


def test_a_spectrum_in_an_unknown_unit_is_refused(tmp_path):
    content = (CASES / "classic" / "far.sed.thinned").read_text()
    (tmp_path / "a.sed").write_text(content.replace("L_lambda/LoA^-1", "Fnu/mJy"))
    with pytest.raises(csed.InputError, match="Fnu/mJy"):
        csed.read_sed(tmp_path / "a.sed")


@pytest.mark.parametrize(
    ("name", "version"), [("photoz", "photoz"), ("sed3fit", "sed3fit"), ("wide", "classic")]
)
def test_one_fit_in_each_layout(shared, name, version):
    file, clean = (csed.read_fit(shared / "faults" / "reading" / f"{each}.fit") for each in (name, "clean"))
    assert (file.version, file.percentiles("log_mstar")[2]) == (version, 8.745)
    np.testing.assert_allclose([file.flux, file.model_flux], [clean.flux, clean.model_flux], rtol=1e-3)
    assert {key: file.best[key] for key in clean.best} == pytest.approx(clean.best)


@pytest.mark.parametrize("name", ["fnu", "photoz"])
def test_spectra_in_jansky(shared, name):
    def drawn(name):
        path = shared / "faults" / "reading" / f"{name}.fit"
        with pytest.warns(csed.CsedWarning, match="no wavelength is known for herschel_pac;"):
            return as_sed(csed.read_fit(path), path.with_suffix(".sed"), None)

    np.testing.assert_allclose(drawn(name).spectra[TOTAL], drawn("clean").spectra[TOTAL], rtol=2e-3)
    assert drawn(name).wavelength[-3:] == pytest.approx([250, 350, 500], rel=0.03)
    with pytest.warns(csed.CsedWarning, match="in Jy"):
        sed = csed.read_sed(shared / "faults" / "reading" / f"{name}.sed")
    assert (sed.unit, np.interp(6170, sed.wavelength, sed.attenuated)) == ("Jy", pytest.approx(0.0031, 0.05))


def test_all_layouts_are_collected(shared, tmp_path):
    assert main(["collect", str(shared / "faults" / "reading"), "--out", str(tmp_path)]) == 0
    table = csed.read_results(tmp_path).table
    assert table["log_mstar_p50"].tolist() == pytest.approx([8.745] * 5)
    # The photo-z version's temperatures start at 20 K, which is above this galaxy's.
    assert [flags for flags in table["flags"] if flags] == ["grid_edge:t_cold"]


def test_every_named_filter_is_found_again_or_not_at_all():
    names = list(registry.sources())
    assert len(set(band_names.short_names(names))) == len(names)
    found = np.array([band_names.wavelengths(band_names.short_names([name]))[0] for name in names])
    true = np.array([registry.load(name).nominal_wavelength for name in names])
    np.testing.assert_array_equal(found[np.isfinite(found)], true[np.isfinite(found)])
    assert np.isfinite(found).mean() > 0.9


def test_no_wavelength_is_guessed_from_a_last_letter():
    assert np.isnan(band_names.wavelengths(["herschel_spi", "radio_flux_i", "mini", "spitzer"])).all()
    assert band_names.wavelengths(["Ks", "mine_r", "CFHTJ"]).tolist() == pytest.approx(
        [2.15, 0.62, 1.25], 0.01
    )


@pytest.mark.parametrize(("base", "case"), [("highz", "highz"), ("classic", "classic")])
def test_a_library_is_written_in_the_layout_of_its_version(tmp_path, base, case):
    def comments(path):
        lines = enumerate(path.read_text().splitlines())
        return [(place, line) for place, line in lines if re.match("#", line)]

    library = csed.build_library(
        {"base": base, "stars": {"count": 200}, "dust": {"count": 200}}, tmp_path / "lib"
    )
    Table.read(EXAMPLE, comment="#")[:1].write(tmp_path / "one.fits")
    words = ["fit", tmp_path / "one.fits", "--out", tmp_path, "--legacy", "--library", library.source]
    assert main(list(map(str, words))) == 0
    assert comments(tmp_path / "mock00.fit") == comments(CASES / case / "far.fit")
    assert comments(tmp_path / "mock00.sed") == comments(CASES / case / "far.sed.thinned")
    file, results = csed.read_fit(tmp_path / "mock00.fit"), csed.read_results(tmp_path)
    for name in set(file.names) - set(mass_to_light.BANDS):
        assert file.percentiles(name)[2] == pytest.approx(results.table[f"{name}_p50"][0], abs=6e-3)
    assert band_names.wavelengths(file.bands).tolist() == [
        band.nominal_wavelength for band in results.filters
    ]
    if base == "highz":
        sed = csed.read_sed(tmp_path / "mock00.sed")
        assert 1.3 < sed.parameters["q_ir"] < 3.4
        for name, ratio in ratios_of(sed, file.redshift).items():
            # The spectrum in the file has a little hot dust too.
            assert -0.002 < file.best[name] - ratio < 0.03
            centres, probability = file.pdf(name)
            assert file.percentiles(name)[0] - 0.03 < centres @ probability < file.percentiles(name)[4] + 0.03


def ratios_of(sed, redshift):
    spectrum = sed.attenuated * (1 + redshift) / sed.parameters["mstar"]
    starlight = DenseSpectra(sed.wavelength / (1 + redshift), spectrum[:, None].astype(np.float32))
    return {name: ratio.item() for name, ratio in mass_to_light.mass_to_light(starlight).items()}


def test_mass_to_light_ratios_are_magphys_own(shared):
    path = shared / "real" / "official" / "highz.fit"
    file = csed.read_fit(path)
    for name, ratio in ratios_of(csed.read_sed(path.with_suffix(".sed")), file.redshift).items():
        assert file.best[name] == pytest.approx(ratio, abs=0.003)
