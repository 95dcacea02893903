"""Ionising photons and nebulae, against their sources and the conservation of energy."""

import numpy as np
import pytest

from csed.errors import InputError
from csed.models.grids import AGE_EDGES, STELLAR_WAVELENGTH, STELLAR_WIDTHS
from csed.models.nebulae import Nebulae
from csed.models.populations import Populations

YEARS = np.diff(AGE_EDGES)
STARS, NEBULAE = Populations.bc03(), Nebulae.cloudy()
IONISING = STELLAR_WAVELENGTH < 912


def line(name):
    return NEBULAE.line_luminosities[..., NEBULAE.line_names.index(name)].astype(float)


def test_a_steady_sfr_gives_the_ionising_photons_of_the_2003_tables():
    log_q = np.log10(STARS.ionising @ YEARS * 3.826e33)
    assert log_q[-3:] == pytest.approx([53.27, 53.17, 53.03], abs=0.01)  # Z = 0.4, 1 and 2.5
    assert np.all(np.diff(log_q) < 0)


def test_the_spectra_hold_the_photons_that_are_counted():
    young = STARS.ionising[0] > 0
    photons = STARS.spectra[:, young] @ (STELLAR_WIDTHS * STELLAR_WAVELENGTH * IONISING) / 1.98645e-8
    np.testing.assert_allclose(photons, STARS.ionising[:, young], rtol=0.01)


def test_every_metallicity_has_massive_stars(build):
    assert np.ptp(np.log10(STARS.spectra[:, 0] @ STELLAR_WIDTHS)) < 0.2
    with pytest.raises(InputError, match=r"metallicity must be from 0\.005 to 2\.5"):
        build(stars={"metallicity": [1, 3]})


@pytest.mark.parametrize(("nebular", "absorbed"), [(False, 1), ({}, 1), ({"escape_fraction": 0.5}, 0.5)])
def test_h_alpha_follows_the_photons_that_do_not_escape(build, nebular, absorbed):
    steady = {"history": {"age": 1, "gamma": 0}, "bursts": False, "attenuation": {"tau_v": 0}}
    values = build(stars={"metallicity": 1}, nebular=nebular, **steady).emission.stars.values
    log_halpha = np.log10(values["l_halpha"][0] / absorbed) + np.log10(3.826e33) - values["log_sfr"][0]
    assert log_halpha == pytest.approx(41.27, abs=0.05)  # Murphy et al. (2011)


@pytest.mark.parametrize("log_u", NEBULAE.log_u)
def test_no_nebula_emits_more_than_it_absorbs(log_u):
    absorbed = STARS.spectra @ (STELLAR_WIDTHS * IONISING) * (STARS.ionising > 0) @ YEARS
    emitted = NEBULAE.spectra(log_u, STARS.metallicity) @ STELLAR_WIDTHS * (STARS.ionising @ YEARS)
    assert np.all((emitted > 0.8 * absorbed) & (emitted < 1.03 * absorbed))


def test_line_ratios_are_those_of_atomic_physics():
    np.testing.assert_allclose(line("Hbeta"), 4.79e-13, rtol=1e-6)
    np.testing.assert_allclose(line("Halpha") / line("Hbeta"), 2.86, rtol=0.04)
    np.testing.assert_allclose(line("[O III] 5007") / line("[O III] 4959"), 2.98, rtol=0.04)
    np.testing.assert_allclose(line("[N II] 6583") / line("[N II] 6548"), 2.95, rtol=0.02)
    assert np.all((line("Lyalpha") > 7 * line("Halpha")) & (line("Lyalpha") < 14 * line("Halpha")))


def test_lines_have_one_name_each_and_vacuum_wavelengths():
    wavelengths = dict(zip(NEBULAE.line_names, NEBULAE.line_wavelengths, strict=True))
    known = {"Lyalpha": 1215.67, "[O II] 3726": 3727.09, "[O III] 5007": 5008.24, "Halpha": 6564.61}
    assert {name: wavelengths[name] for name in known} == pytest.approx(known, abs=0.02)
    assert wavelengths["[O III] 88um"] == pytest.approx(883560, rel=1e-5)
    assert np.all(np.diff(NEBULAE.line_wavelengths) > 0)


def test_the_continuum_is_without_lines_and_the_spectrum_has_both():
    around_halpha = NEBULAE.continuum[..., abs(STELLAR_WAVELENGTH - 6565) < 200]
    assert np.all(around_halpha.max(axis=-1) < 1.3 * around_halpha.min(axis=-1))
    in_lines = NEBULAE.spectra(NEBULAE.log_u[2], NEBULAE.metallicities) - NEBULAE.continuum[2]
    np.testing.assert_allclose(in_lines @ STELLAR_WIDTHS, NEBULAE.line_luminosities[2].sum(axis=1), rtol=1e-5)
