import numpy as np
import pytest
from dust_extinction.averages import G03_LMCAvg, G03_SMCBar
from dust_extinction.parameter_averages import F99
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from csed import Fitter
from csed.models import igm
from csed.models.attenuation import two_component
from csed.models.grids import AGE_EDGES, STELLAR_WAVELENGTH, cell_edges, cell_means
from csed.models.populations import Populations
from csed.models.recipe import read_recipe

WAVELENGTH = STELLAR_WAVELENGTH


def luminosity(spectrum, low=0, high=np.inf):
    return np.trapezoid(spectrum * ((low < WAVELENGTH) & (high > WAVELENGTH)), WAVELENGTH)


@given(st.integers(0, 1000))
def test_resampling_conserves_flux(seed):
    rng = np.random.default_rng(seed)
    x, y = np.sort(rng.uniform(1, 9, 300)), rng.random((2, 300))
    grid = np.r_[0, np.sort(rng.uniform(0, 10, 40)), 10]
    np.testing.assert_allclose(np.trapezoid(cell_means(x, y, cell_edges(grid)), grid), np.trapezoid(y, x))


@pytest.mark.parametrize("base", ["classic", "highz", "extended"])
def test_models_match_a_plain_sum_over_populations(build, base):
    library = build(base)
    emission, populations = library.emission, library.stellar_prior.populations
    for index in range(0, 200, 20):
        value = {name: float(column[index]) for name, column in emission.stars.values.items()}
        formed = np.diff(emission.histories.formed(np.array([index]), AGE_EDGES)[0])
        upper = np.searchsorted(populations.metallicity, value["metallicity"])
        pair = slice(upper - 1, upper + 1)
        share = np.interp(np.log(value["metallicity"]), np.log(populations.metallicity[pair]), [0, 1])
        spectra = np.tensordot([1 - share, share], populations.spectra[pair], 1)
        assert formed @ ([1 - share, share] @ populations.mass[pair]) == pytest.approx(1, rel=1e-5)

        in_clouds = np.clip((value["birth_cloud_time"] * 1e9 - AGE_EDGES[:-1]) / np.diff(AGE_EDGES), 0, 1)
        young, old = formed * in_clouds @ spectra, formed * (1 - in_clouds) @ spectra
        bump = value.get("bump", 0) * 350**2 / (350**2 + (WAVELENGTH - 2175**2 / WAVELENGTH) ** 2)
        diffuse = value["tau_v_ism"] * ((WAVELENGTH / 5500) ** -value.get("slope_ism", 0.7) + bump)
        clouds = (
            (1 - value["mu"]) * value["tau_v"] * ((WAVELENGTH / 5500) ** -value.get("slope_bc", 1.3) + bump)
        )
        at_v = 1 + np.interp(5500, WAVELENGTH, bump)
        diffuse, clouds = diffuse / at_v, clouds / at_v
        leaving_clouds = young * np.exp(-clouds) + old
        escaping = leaving_clouds * np.exp(-diffuse)

        np.testing.assert_allclose(emission.unattenuated(index), young + old, rtol=1e-4, atol=1e-25)
        np.testing.assert_allclose(emission.starlight.spectrum(index), escaping, rtol=1e-3, atol=1e-25)
        absorbed = luminosity(young + old - escaping)
        assert 10 ** value["log_ldust"] == pytest.approx(absorbed, rel=2e-3)
        assert value["fmu_sfh"] == pytest.approx(luminosity(leaving_clouds - escaping) / absorbed, abs=2e-3)
        a_v = -2.5 * np.log10(luminosity(escaping, 5400, 5600) / luminosity(young + old, 5400, 5600))
        assert value["a_v"] == pytest.approx(a_v, abs=0.02)


def test_constant_star_formation_gives_the_usual_calibrations(build):
    """In erg/s, log L = 41.27 in H-alpha and 43.35 in the far-ultraviolet, for 1 Msun/yr."""
    emission = build(
        stars={"metallicity": 1}, history={"age": 1, "gamma": 0}, bursts=False, attenuation={"tau_v": 0}
    ).emission
    per_sfr = 3.826e33 / 10.0 ** float(emission.stars.values["log_sfr"][0])
    assert np.log10(float(emission.stars.values["l_halpha"][0]) * per_sfr) == pytest.approx(41.27, abs=0.06)
    ultraviolet = 1530 * np.interp(1530, WAVELENGTH, emission.starlight.spectrum(0))
    assert np.log10(ultraviolet * per_sfr) == pytest.approx(43.35, abs=0.12)
    assert emission.stars.values["log_ldust"].max() < -20


def test_nebulae_turn_ionising_photons_into_lines_and_continuum():
    stars = Populations.bc03()
    glowing, leaking = stars.with_gas(0, -3), stars.with_gas(0.25, -3)
    for metallicity in range(1, 5):
        young = metallicity, 3
        nebula = glowing.spectra[young] - stars.spectra[young]
        assert luminosity(glowing.spectra[young], high=912) == 0
        # Each photon ends as Lyman alpha or less, and dust-free gas radiates no more than it absorbs.
        assert 0.5 < luminosity(nebula, 912) / luminosity(stars.spectra[young], high=912) < 1.05
        continuum = np.full_like(nebula, np.interp(4800, WAVELENGTH, nebula))
        hbeta = luminosity(nebula - continuum, 4820, 4900)
        assert hbeta == pytest.approx(4.79e-13 * stars.ionising[young], rel=0.03)
        assert luminosity(nebula, 3500, 3600) > 2 * luminosity(nebula, 4150, 4250)  # the Balmer jump
    np.testing.assert_allclose(leaking.spectra, 0.75 * glowing.spectra + 0.25 * stars.spectra, rtol=1e-5)
    np.testing.assert_array_equal(glowing.spectra[:, 30:], stars.spectra[:, 30:])


@pytest.mark.parametrize("law", [F99(3.1), G03_LMCAvg(), G03_SMCBar()], ids=["MW", "LMC", "SMC"])
def test_the_extended_priors_span_the_measured_extinction_curves(law):
    from astropy.units import AA

    wavelength = np.geomspace(1300, 8000, 60)

    def curve(wavelength, slope, bump):
        return two_component(wavelength, 1, 1, slope_ism=slope, bump=bump)[0]

    priors = read_recipe("extended").stars.attenuation.priors
    bounds = [[getattr(priors[name], end) for name in ("slope_ism", "bump")] for end in ("low", "high")]
    measured = law(wavelength * AA)
    best, _ = curve_fit(curve, wavelength, measured, [1, 0.5], measured, bounds=bounds)
    assert np.std(curve(wavelength, *best) / measured) < 0.11


def test_the_intergalactic_medium_follows_madau():
    wavelength = np.array([500, 911.9, 1000, 1100, 1215.67, 1216])
    forest = 0.0036 * (4 * wavelength[2:5] / 1215.67) ** 3.46 + [0.0017 * (4000 / 1025.72) ** 3.46, 0, 0]
    np.testing.assert_allclose(igm.transmission(wavelength, 3), [0, 0, *np.exp(-forest), 1])


def test_a_measured_h_alpha_flux_pins_the_line_s_luminosity(build):
    library = build(stars={"count": 2000})
    fitter = Fitter(["sdss_r0", "halpha"], library, refine=False)
    for flux in (1e-15, 1e-13):
        posterior = fitter.fit([1e-3, flux], [5e-5, flux / 20], 0.0, distance=100)
        luminosity = (
            float(library.emission.stars.values["l_halpha"][posterior.sums.best_star]) * posterior.sums.scale
        )
        assert luminosity * 3.826e33 / (4 * np.pi * 3.0857e26**2) == pytest.approx(flux, rel=0.02, abs=0)
