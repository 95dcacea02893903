import shutil
from dataclasses import replace

import numpy as np
import pytest

from csed import CsedWarning, Fitter
from csed.io.magphys.fitfile import read_fit
from csed.mocks.draw import draw_mocks
from csed.mocks.table import as_table
from csed.photometry.bands import LIGHT_SPEED, band_weights
from csed.plots.magphys import as_sed
from csed.plots.pdfs import NUCLEAR, plot_pdfs
from csed.plots.sed import DUST, TOTAL, UNATTENUATED, Sed, plot_sed
from csed.plots.sfh import plot_sfh
from csed.plots.style import label


@pytest.fixture(scope="module")
def general(bands, mocks):
    return Fitter(bands, "general").fit(mocks.true_flux[0], 0.1 * mocks.true_flux[0], 0.1)


@pytest.fixture(scope="module")
def quasar():
    fitter = Fitter(["sdss_u0", "sdss_g0", "sdss_r0", "sdss_z0", "wise_w1", "wise_w2"], "general")
    flux = 3e-4 * np.array([band.nominal_wavelength**0.9 for band in fitter.filters])
    return fitter.fit(flux, 0.05 * flux, 0.8)


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


@pytest.mark.parametrize("redshift", [0.1, 4.0])
def test_the_drawn_spectrum_gives_the_model_fluxes(fitter, mocks, redshift):
    posterior = fitter.fit(mocks.true_flux[0], 0.2 * mocks.true_flux[0], redshift)
    sed = Sed.of(posterior)
    observed = sed.spectrum_wavelength * 1e4
    per_angstrom = sed.spectra[TOTAL] * LIGHT_SPEED / observed**2
    flux = np.array([band_weights(band, observed, 0) @ per_angstrom for band in fitter.filters])
    # A fit leaves dust out of the bands below 2.5 µm, as Ks and W3 are at these redshifts.
    compared = [0, 1, 2, 3, 4, 7, 8]
    np.testing.assert_allclose(flux[compared], posterior.model_flux[compared], rtol=0.01)


def test_the_drawn_dust_has_the_energy_that_the_stars_lose(posterior):
    sed = Sed.of(replace(posterior, conventions=replace(posterior.conventions, igm=None)))
    energy = {name: np.trapezoid(flux, 1 / sed.spectrum_wavelength) for name, flux in sed.spectra.items()}
    assert energy[TOTAL] == pytest.approx(energy[UNATTENUATED], rel=0.02)
    assert 0 < energy[DUST] / energy[TOTAL] < 1


def test_limits_and_residuals(fitter, mocks):
    flux, error = mocks.true_flux[0].copy(), 0.2 * mocks.true_flux[0]
    flux[[0, 1, 8]] *= -0.1, np.nan, 5
    posterior = fitter.fit(flux, error, 0.1, upper_limit=np.arange(9) == 8)
    top, bottom = plot_sed(posterior).axes
    assert lines(top)["upper limit"].get_ydata() == pytest.approx([flux[8]])
    assert lines(top)["no flux: 2σ"].get_ydata() == pytest.approx([2 * error[0]])
    assert top.containers[0].lines[0].get_ydata().astype(float) == pytest.approx(flux[2:8])
    residuals = np.concatenate([line.get_ydata() for line in bottom.lines])
    assert np.nansum(residuals**2) == pytest.approx(posterior.chi2, rel=1e-3)


def test_a_sampled_fit_has_a_band_that_holds_its_data(general):
    sed = Sed.of(general)
    low, high = (np.interp(sed.wavelength, sed.spectrum_wavelength, edge) for edge in sed.band)
    assert np.all(low < high)
    assert np.median(np.sqrt(low * high) / sed.flux) == pytest.approx(1, abs=0.15)
    (band,) = (each for each in plot_sed(general).axes[0].collections if each.get_label() == "16-84%")
    assert band.get_paths()[0].vertices[:, 1].max() == sed.band.max()


def test_a_quasar_is_drawn_with_its_nucleus(quasar, general, posterior):
    typical = quasar.draws.values["f_agn_mir"].argsort()[len(quasar.draws) // 2]
    drawn = lines(plot_sed(replace(quasar, best_row=typical)).axes[0])
    at = np.abs(drawn["total"].get_xdata() - 15).argmin()
    assert 0.5 < drawn["nucleus"].get_ydata()[at] / drawn["total"].get_ydata()[at] <= 1
    assert "nucleus" not in lines(plot_sed(posterior).axes[0])
    bare = np.flatnonzero(np.isnan(general.draws.values["log_lagn"]))[0]
    assert "nucleus" not in lines(plot_sed(replace(general, best_row=bare)).axes[0])
    assert [axes.get_xlabel() for axes in plot_pdfs(quasar).axes[-2:]] == [*map(label, NUCLEAR)]


def test_a_parameter_that_no_draw_has_gets_an_empty_panel(general):
    values = general.draws.values | {"log_lagn": np.full(len(general.draws), np.nan)}
    bare = replace(general, particles=replace(general.draws, values=values))
    figure = plot_pdfs(bare, ["log_lagn", "log_mstar"], {"log_lagn": np.nan})
    assert [text.get_text() for text in figure.axes[0].texts] == ["no draw has one"]
    assert "median" in [text.get_text() for text in figure.legends[0].texts]


def test_distributions(posterior):
    (axes,) = plot_pdfs(posterior, ["log_mstar"], {"log_mstar": 10.0}).axes
    bars, edges, _ = axes.patches[0].get_data()
    values, probability = posterior.pdf("log_mstar")
    assert bars == pytest.approx(np.histogram(values, edges, weights=probability)[0])
    assert bars.sum() > 0.997
    marks = {name: line.get_xdata()[0] for name, line in lines(axes).items()}
    median = posterior.percentiles("log_mstar")[2]
    assert marks == {"median": median, "best fit": posterior.best["log_mstar"], "truth": 10}


def test_history(posterior, mocks):
    history = posterior.sfh()
    left, right = plot_sfh(history, mocks.sfh[0]).axes
    np.testing.assert_array_equal(lines(left)["median"].get_ydata(), history.p50)
    np.testing.assert_array_equal(lines(left)["truth"].get_ydata(), history.aligned(mocks.sfh[0]))
    np.testing.assert_array_equal(right.lines[0].get_ydata(), history.probability)


@pytest.mark.parametrize("options", [["--library", "general"], ["--library", "classic", "--no-refine"]])
def test_a_run_of_either_method_is_drawn_with_its_truth(csed, bands, tmp_path, options):
    as_table(draw_mocks(1, bands, 0.3, 0.1)).write(catalog := tmp_path / "mocks.fits")
    assert csed("fit", catalog, "--out", tmp_path / "run", *options)[0] == 0
    assert csed("plot", tmp_path / "run", "--truth", catalog)[0] == 0
    drawn = {path.name for path in (tmp_path / "run" / "plots").iterdir()}
    assert drawn == {"mock0_sed.png", "mock0_pdfs.png", "mock0_sfh.png"}


def test_any_id_gets_files_of_its_own(csed, mocks, library, tmp_path):
    table = as_table(mocks)[:4]
    table["id"] = ["../a$_^$", "Zoë", "zoë", "lost"]
    table["redshift"][3] = np.nan
    table.write(catalog := tmp_path / "mocks.ecsv")
    run = tmp_path / "run"
    assert csed("fit", catalog, "--out", run, "--library", library.source)[0] == 0
    status, output = csed("plot", run, "--truth", catalog, "--parameters", "log_mstar,mu")
    assert status == 0
    assert "lost was not fitted" in output
    expected = {
        f"{name}_{kind}.png" for name in ("_._a____@1", "Zoë@2", "zoë@3") for kind in ("sed", "pdfs", "sfh")
    }
    assert {path.name for path in (run / "plots").iterdir()} == expected

    assert csed("plot", run, "Zoë", "--format", "pdf", "--out", tmp_path / "paper")[0] == 0
    assert [path.read_bytes()[:4] for path in (tmp_path / "paper").iterdir()] == [b"%PDF"] * 3
    for id, message in (("lost", "not fitted"), ("nobody", "no galaxy")):
        status, output = csed("plot", run, id)
        assert status == 1
        assert message in output


@pytest.mark.parametrize("name", ["spiral", "highz"])
def test_official_spectra_pass_through_their_model_fluxes(shared, name):
    path = shared / "real" / "official" / f"{name}.fit"
    sed = as_sed(read_fit(path), path.with_suffix(".sed"), None)
    ratio = np.interp(sed.wavelength, sed.spectrum_wavelength, sed.spectra[TOTAL]) / sed.model_flux
    assert np.median(ratio) == pytest.approx(1, abs=0.03)


def test_fit_files_with_and_without_spectra(csed, shared, tmp_path):
    for name in ("spiral.fit", "spiral.sed", "highz.fit"):
        shutil.copy(shared / "real" / "official" / name, tmp_path)
    assert csed("plot", tmp_path / "spiral.fit", tmp_path / "highz.fit")[0] == 0
    assert len(list(tmp_path.glob("*.png"))) == 4
    status, output = csed("plot", tmp_path / "spiral.fit", "--filters", shared / "bench" / "filters.dat")
    assert status == 1
    assert "not those of spiral.fit" in output

    fit = read_fit(tmp_path / "spiral.fit")
    with pytest.warns(CsedWarning, match="no wavelength is known for mine"):
        as_sed(replace(fit, bands=("mine", *fit.bands[1:])), tmp_path / "none.sed", None)
