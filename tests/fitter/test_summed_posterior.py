"""What a plain sum gives besides its histograms, with each kind of library; and pickles of both methods."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from magphys_case import make_libraries, write_inputs

import csed
from csed.io.loaders import load_filters
from csed.photometry import registry
from csed.photometry.bands import LIGHT_SPEED, band_weights
from csed.plots.sed import plot_sed

MAX_PICKLE = 2_000_000


@pytest.fixture(scope="module")
def flux(bands):
    return csed.draw_mocks(1, bands, 0.1, 0.1, seed=2, library="classic").true_flux[0]


@pytest.fixture(scope="module")
def fitters(small, bands, tmp_path_factory):
    binary, magnitudes = tmp_path_factory.mktemp("bin"), tmp_path_factory.mktemp("lbr")
    environment = write_inputs(binary, "classic")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(magnitudes)
        for name, value in environment.items():
            patch.setenv(name, value)
        make_libraries("")
    filters = load_filters(environment["USER_FILTERS"], environment["FILTERS"])
    return {
        "built": csed.Fitter(bands, small(), refine=False),
        "bin": csed.Fitter(filters, binary),
        "lbr": csed.Fitter(filters, magnitudes),
    }


@pytest.fixture(scope="module")
def posteriors(fitters):
    redshift = fitters["lbr"].library.redshifts[-1]

    def fit(fitter):
        guess = fitter.fit(*np.ones((2, len(fitter.filters))), redshift).model_flux
        return fitter.fit(guess, 0.4 * guess, redshift, upper_limit=np.arange(len(guess)) == 1)

    return {kind: fit(fitter) for kind, fitter in fitters.items()}


@pytest.mark.parametrize("kind", ["built", "bin", "lbr"])
def test_samples_agree_with_the_histograms(posteriors, kind):
    posterior = posteriors[kind]
    samples = posterior.samples(1024)
    for parameter in posterior.parameters:
        bins, (values, probability) = posterior.conventions.bins_for(parameter), posterior.pdf(parameter.name)
        binned = np.sort(bins.centre(bins.index(samples[parameter.name])))
        below = binned.searchsorted(values + bins.step / 2) / 1024
        assert np.abs(below - probability.cumsum()).max() < 0.06, parameter.name
    np.testing.assert_allclose(samples["log_sfr"] - samples["log_mstar"], samples["log_ssfr"], atol=1e-5)
    assert np.abs(samples["fmu_sfh"] - samples["fmu_ir"]).max() < posterior.conventions.window + 1e-6


@pytest.mark.parametrize("kind", ["built", "bin", "lbr"])
def test_the_best_draw_has_the_model_fluxes(posteriors, kind):
    posterior = posteriors[kind]
    np.testing.assert_allclose(
        posterior.best_draw.fluxes(posterior.filters)[0][0], posterior.model_flux, 1e-6
    )
    some = posterior.predict(posterior.filters[3:1:-1])
    np.testing.assert_allclose(some, posterior.predict(posterior.filters)[:, 3:1:-1], rtol=0.01)
    assert np.all((some[0] < posterior.model_flux[3:1:-1]) & (posterior.model_flux[3:1:-1] < some[-1]))


@pytest.mark.parametrize("kind", ["built", "bin"])
def test_spectra_give_the_fluxes_in_bands_that_were_not_fitted(posteriors, kind):
    posterior, filters = posteriors[kind], (csed.named_filter("bessell_V"), csed.named_filter("PACS_70"))
    draws = posterior.draws.take(np.arange(20))
    wavelength, spectra = draws.spectra()
    weights = np.array([band_weights(band, wavelength, 0) for band in filters]) * LIGHT_SPEED / wavelength**2
    np.testing.assert_allclose(spectra["total"] @ weights.T, draws.fluxes(filters)[0], rtol=0.02)
    assert posterior.spectrum([50]).colnames == [
        "wavelength",
        "p50",
        "stars_p50",
        "unattenuated_p50",
        "dust_p50",
    ]


def test_rest_frame_bands_move_with_the_galaxy(posteriors):
    draws, band = posteriors["built"].best_draw, csed.named_filter("SDSS_u")
    wavelength, light = draws.rest_spectra()["stars"]
    expected = light @ band_weights(band, wavelength, 0)
    np.testing.assert_allclose(draws.luminosities((band,), rest_frame=True)[0][:, 0], expected, rtol=1e-4)


def test_magnitudes_refuse_what_needs_spectra(posteriors):
    posterior = posteriors["lbr"]
    with pytest.raises(csed.InputError, match=f"only observed fluxes in {posterior.filters[0].name}"):
        posterior.predict("jwst_f200w")
    with pytest.raises(csed.InputError, match="no spectra"):
        posterior.spectrum()
    with pytest.raises(csed.InputError, match=r"\.lbr files .* not its star formation history"):
        posterior.sfh()
    assert "total" not in [line.get_label() for line in plot_sed(posterior).axes[0].lines]


def test_a_percentile_on_the_floor_is_flagged(small, bands, flux):
    for gamma, flagged in ((0.01, False), (3, True)):
        library = small(history={"age": [8, 10], "gamma": gamma})
        posterior = csed.Fitter(bands, library, refine=False).fit(flux, flux, 0.1)
        assert (posterior.percentiles("log_ssfr")[0] < -12.99) == flagged == ("sfr_floor" in posterior.flags)


def facts(posterior):
    history = posterior.sfh().p50 if posterior.library.has_spectra else []
    return np.concatenate([posterior.percentiles("log_sfr"), posterior.samples(5)["log_mdust"], history])


def test_posteriors_keep_their_numbers_in_another_process(posteriors, bands, flux, tmp_path):
    sampled = [csed.Fitter(bands, library).fit(flux, 0.2 * flux, 0.1) for library in ("classic", "general")]
    originals = [*posteriors.values(), *sampled]
    program = (
        "import pickle, runpy, sys; facts = runpy.run_path(sys.argv[1])['facts'];"
        "found = [(facts(each), each.flags) for each in pickle.load(sys.stdin.buffer)];"
        "pickle.dump(found, sys.stdout.buffer)"
    )
    program = f"import sys; sys.path[:0] = {sys.path!r};" + program
    output = subprocess.check_output(
        [sys.executable, "-c", program, __file__], input=pickle.dumps(originals), cwd=tmp_path
    )
    for original, (numbers, flags) in zip(originals, pickle.loads(output), strict=True):
        np.testing.assert_array_equal(numbers, facts(original))
        assert flags == original.flags


@pytest.mark.parametrize(("library", "refine"), [("classic", False), ("classic", True), ("general", True)])
def test_a_faint_galaxy_in_the_45_longest_filters_pickles_small(library, refine):
    names = sorted(registry.sources(), key=lambda name: -len(registry.load(name).wavelength))[:45]
    flux = np.full(45, 1e-6)
    posterior = csed.Fitter(names, library, refine=refine).fit(flux, 30 * flux, 0.01)
    posterior.samples(), posterior.sfh()
    assert len(pickle.dumps(posterior)) < MAX_PICKLE


def test_a_faint_galaxy_pickles_small_with_full_lbr_files(shared):
    fitter = csed.Fitter(shared / "bench" / "filters.dat", shared / "bench")
    flux = np.full(len(fitter.filters), 1e-6)
    assert len(pickle.dumps(fitter.fit(flux, 30 * flux, fitter.library.redshifts[0]))) < MAX_PICKLE


def test_a_changed_copy_of_a_named_filter_pickles_with_its_changes():
    band = csed.named_filter("lsst_y")
    assert pickle.loads(pickle.dumps(band)) is band
    copy = pickle.loads(pickle.dumps(replace(band, name="mine", response=band.response**2)))
    assert (copy.name, copy.wavelength is band.wavelength) == ("mine", True)
    np.testing.assert_array_equal(copy.response, band.response**2)
