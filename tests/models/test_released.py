"""What has been released stays as it is: the shipped libraries, and the format of built ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from csed import Fitter, draw_mocks
from csed.errors import InputError
from csed.io.libraries.builtin import open_library, shipped_name

NAMES = ("log_sfr", "log_ldust", "log_mformed", "fmu_sfh", "l_halpha", "log_mdust", "xi_pah")
# If a change moves these numbers, it needs a new version in the recipe and a line in the changelog.
RELEASED = {
    "classic@1": (
        "classic v1, BC03 (Chabrier IMF)",
        "af2b6506f41e5063",
        [
            *(-10.41483, 0.1028, 0.24613, 0.65318, 0.00707, -2.99354, 0.10712),
            *(-3.48584, -3.81871, -4.44289, -5.26668, -6.45352, -11.82122),
        ],
    ),
    "highz@1": (
        "highz v1, BC03 (Chabrier IMF)",
        "6836f736cfe5f4d3",
        [
            *(-10.85602, 0.32113, 0.22803, 0.7311, 0.00934, -3.93424, 0.15158),
            *(-7.9184, -4.76278, -5.05365, -5.24165, -6.55295, -12.50217),
        ],
    ),
    "extended@1": (
        "extended v1, BC03 (Chabrier IMF)",
        "ccd203f6f5053c3f",
        [
            *(-11.18824, 0.07186, 0.25378, 0.71062, 0.00557, -3.45221, 0.10667),
            *(-3.74119, -3.41177, -4.26065, -5.70618, -6.20492, -12.23277),
        ],
    ),
    "classic": (
        "classic v2, BC03 (Chabrier IMF)",
        "7394a42204a2ad65",
        [
            *(-10.41483, 0.08865, 0.24613, 0.6669, 0.00713, -2.99354, 0.10712),
            *(-3.48584, -3.81871, -4.44289, -5.26668, -6.45352, -11.82122),
        ],
    ),
    "highz": (
        "highz v2, BC03 (Chabrier IMF)",
        "c4e72f0ce4c3329c",
        [
            *(-10.85602, 0.31266, 0.22803, 0.73792, 0.00932, -3.90087, 0.15571),
            *(-7.9184, -4.76278, -5.05365, -5.26724, -6.46946, -12.41749),
        ],
    ),
    "extended": (
        "extended v2, BC03 (Chabrier IMF)",
        "816cb4000beecf20",
        [
            *(-11.18824, 0.05758, 0.25378, 0.72533, 0.0056, -3.45222, 0.10667),
            *(-3.74114, -3.40267, -4.26013, -5.70618, -6.20492, -12.23277),
        ],
    ),
}


def summary(library):
    """A few numbers that depend on every ingredient."""
    emission = library.emission
    values = emission.stars.values, emission.dust.values
    means = [np.mean(part[name], dtype=float) for part in values for name in NAMES if name in part]
    light = np.interp([1500, 6565, 2e4], emission.starlight.wavelength, emission.starlight.spectrum(-1))
    dust = np.interp(
        [8e4, 1e6, 2e7], emission.dust_emission.wavelength, emission.dust_emission.spectrum(-1, 4)
    )
    return [*means, *np.log10(light), *np.log10(dust)]


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_library_never_changes(name):
    description, fingerprint, numbers = RELEASED[name]
    library = open_library(name)
    assert (library.description, library.fingerprint) == (description, fingerprint)
    np.testing.assert_allclose(summary(library), numbers, atol=5e-5)
    # A cache may be older than the code, so make the members again too.
    stars = library.stellar_prior(library.star_variates[-1:]).spectra()[0]
    dust = library.dust_prior(library.dust_variates[-1:])[1].spectra().spectrum(0, 4)
    for made, stored in ((stars, library.emission.starlight), (dust, library.emission.dust_emission)):
        np.testing.assert_allclose(made, stored.spectrum(-1, 4), rtol=1e-4, atol=1e-30)


def test_a_fingerprint_gives_the_name_with_its_version():
    for name, (_, fingerprint, _) in RELEASED.items():
        assert shipped_name(fingerprint) == (name if "@" in name else f"{name}@2")
    assert shipped_name("0" * 16) is None


def test_the_current_version_can_be_named_and_an_unknown_one_is_refused():
    assert open_library("classic@2").folder == open_library("classic").folder
    with pytest.raises(InputError, match=r"'classic@9' is not .* classic@1, .*classic@2"):
        open_library("classic@9")


def test_a_library_stored_in_format_1_opens_and_fits(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("library_format1.zip"), tmp_path)
    library = open_library(tmp_path)
    posterior = Fitter(["sdss_g0", "herschel_pacs_100"], library, refine=False).fit(
        [1e-3, 1], [1e-4, 0.1], 0.02
    )
    assert posterior.best["log_mstar"] == pytest.approx(8.9135, abs=1e-3)
    # Most of these populations' light is in the far infrared, which the sampler's tables must bear.
    best = Fitter(posterior.filters, library).fit([1e-3, 1], [1e-4, 0.1], 0.02).best_draw
    absorbed = best.mass * best.galaxies.starlight(library.model.templates).absorbed
    assert best.values["log_ldust"] == pytest.approx(np.log10(absorbed), abs=0.05)
    truth = draw_mocks(3, ["sdss_g0"], 0.02, 0.1, library=library).truth
    assert 10 ** (truth["log_mformed"] - truth["log_mstar"]) == pytest.approx(np.full(3, 2), rel=1e-4)
