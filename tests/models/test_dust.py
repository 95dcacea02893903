import numpy as np
import pytest
from astropy import units as u
from astropy.modeling.physical_models import BlackBody

ONLY_COLD = {"fmu": 1, "xi_cold_ism": 1}


def planck(wavelength, temperature):
    return BlackBody(temperature * u.K)(wavelength * u.AA).to_value("erg / (s cm2 Hz sr)")


def l_nu(spectra, index, wavelength, redshift=0.0):
    grid = spectra.wavelength
    spectrum = np.maximum(spectra.spectrum(index, redshift) * grid**2 / 2.99792458e18, 1e-300)
    return np.exp(np.interp(np.log(wavelength), np.log(grid), np.log(spectrum)))


@pytest.mark.parametrize("base", ["classic", "highz", "extended"])
def test_dust_models_have_unit_luminosity(build, base):
    emission = build(base).emission
    spectra, values = emission.dust_emission, emission.dust.values
    for redshift in (0, 6):
        total = [np.trapezoid(spectra.spectrum(k, redshift), spectra.wavelength) for k in range(200)]
        np.testing.assert_allclose(total, 1, atol=6e-3)
    np.testing.assert_allclose(sum(values[f"xi_{part}"] for part in ("cold", "warm", "pah", "mir")), 1, 1e-5)


def test_cold_grains_radiate_as_their_mass_and_temperature_say(build):
    emission = build(dust=ONLY_COLD).emission
    wavelength = np.array([70e4, 250e4, 850e4])
    for k in range(10):
        grams = 10.0 ** float(emission.dust.values["log_mdust"][k]) / 1.117 * 1.989e33
        kappa = 0.77 * (850e4 / wavelength) ** 2
        expected = (
            4 * np.pi * grams * kappa * planck(wavelength, emission.dust.values["t_cold"][k]) / 3.826e33
        )
        np.testing.assert_allclose(l_nu(emission.dust_emission, k, wavelength), expected, rtol=3e-3)


def test_the_cmb_heats_dust_and_hides_it(build):
    cold = {**ONLY_COLD, "t_cold": 18}
    plain, seen = (build(dust={**cold, "cmb": cmb}).emission.dust_emission for cmb in (False, True))
    wavelength, background = np.array([70e4, 250e4, 850e4]), 2.7255 * 7
    warmed = (18**6 + background**6 - 2.7255**6) ** (1 / 6)
    expected = (planck(wavelength, warmed) - planck(wavelength, background)) / planck(wavelength, 18)
    np.testing.assert_allclose(
        l_nu(seen, 0, wavelength, 6) / l_nu(plain, 0, wavelength, 6), expected, rtol=3e-3
    )


def test_radio_emission_follows_the_infrared_radio_correlation(build):
    emission = build(radio={"q_ir": [2, 2.6]}).emission
    spectra = emission.dust_emission
    inside = (spectra.wavelength > 42.5e4) & (spectra.wavelength < 122.5e4)
    for k in range(10):
        far_infrared = np.trapezoid(spectra.spectrum(k) * inside, spectra.wavelength)
        low, high = l_nu(spectra, k, 2.99792458e18 / np.array([1.5e8, 1.4e9]))
        assert np.log10(far_infrared / 3.75e12 / high) == pytest.approx(
            emission.dust.values["q_ir"][k], abs=2e-3
        )
        assert np.log(high / low) / np.log(1.4e9 / 1.5e8) == pytest.approx(-0.76, abs=0.01)


def test_projecting_the_basis_equals_projecting_each_spectrum(build):
    spectra = build("extended").emission.dust_emission
    weights, redshifts = (
        np.random.default_rng(0).random((2, 3, len(spectra.wavelength))),
        np.array([0.0, 5.0]),
    )
    expected = [
        [rows @ spectra.spectrum(k, z) for k in range(200)]
        for rows, z in zip(weights, redshifts, strict=True)
    ]
    np.testing.assert_allclose(spectra.project(weights, redshifts, 1), np.swapaxes(expected, 1, 2), rtol=1e-5)


def test_the_birth_clouds_of_highz_span_the_official_library_s(build):
    values = build(base="highz", dust={"count": 2000}).emission.dust.values
    assert (values["xi_warm_bc"].min(), values["xi_warm_bc"].max()) == pytest.approx((0.4, 0.9), abs=0.005)
    # The published best fits have 35%.
    assert np.mean(values["xi_pah_bc"] > 2 * values["xi_mir_bc"]) == pytest.approx(0.35, abs=0.05)
