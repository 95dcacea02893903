import numpy as np
import pytest

import csed
from csed.cli import main
from csed.photometry.lines import BLENDS, lines

BANDS = ["sdss_u0", "sdss_g0", "sdss_r0", "sdss_z0", "twomass_Ks"]
FLUX = np.array([1.0, 2.2, 3.0, 3.8, 3.6]) * 1e-4


@pytest.fixture(scope="module")
def posterior():
    return csed.Fitter(BANDS).fit(FLUX, 0.05 * FLUX, 0.1)


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("oiii5007", ["[OIII]5007", "OIII_5007", "[O III] λ5007 Å", "OIII_5008", "oiii5007A"]),
        ("halpha", ["Halpha", "H-alpha", "Hα", "Ha"]),
        ("nii6583", ["NII_6584", "[NII]6585"]),
        ("cii158um", ["[CII]158", "CII_158um", "[C II] 158 µm"]),
        ("oii3727", ["[OII]", "[OII]3727", "[OII]3726,3729"]),
        ("oii3726", ["OII_3726"]),
        ("halpha_nii", ["Halpha+[NII]"]),
        ("oiii4959_5007", ["[OIII]4959+5007"]),
    ],
)
def test_spellings(name, spellings):
    assert {csed.named_filter(spelling).line for spelling in spellings} == {name}


def test_every_line_answers_to_its_own_name():
    assert all(csed.named_filter(name) is line for name, line in lines().items())


@pytest.mark.parametrize(("name", "advice"), [("CIII]1909", "ciii1908"), ("[OIII]", "csed filters")])
def test_an_ambiguous_name_is_refused(name, advice):
    with pytest.raises(csed.InputError, match=advice):
        csed.named_filter(name)


def test_the_command_lists_them(capsys):
    assert main(["filters", "[OIII]"]) == 0
    listed = capsys.readouterr().out
    assert "[O III] 4959 + [O III] 5007" in listed
    assert "halpha" not in listed


def test_a_blend_is_the_sum_of_its_members(posterior):
    for name, parts in BLENDS.items():
        names = [part.replace("ciii1909", "ciii1909only") for part in parts]
        flux, _ = posterior.draws.fluxes(tuple(map(csed.named_filter, [name, *names])))
        np.testing.assert_allclose(np.median(flux[:, 0] / flux[:, 1:].sum(axis=1)), 1, rtol=0.02)


def test_atomic_physics_fixes_the_ratio_of_a_doublet(posterior):
    (weak, strong), *_ = posterior.predict(["oiii4959", "oiii5007"], [50])
    assert strong / weak == pytest.approx(3, rel=0.04)


def test_a_line_in_a_catalogue_draws_the_fit_to_it(posterior):
    low, measured, high = posterior.predict("oiii5007", [16, 70, 84])[:, 0]
    table = {"z": [0.1], "[OIII]5007": [measured], "[OIII]5007_err": [0.05 * measured]}
    for band, flux in zip(BANDS, FLUX, strict=True):
        table |= {band: [flux], f"{band}_err": [0.05 * flux]}
    fitter = csed.Fitter([*BANDS, "OIII_5007"])
    fit = fitter.fit_galaxy(csed.load_catalog(table, fitter.filters).galaxy(0))
    now_low, now_high = fit.predict("oiii5007", [16, 84])[:, 0]
    assert now_low < measured < now_high
    assert np.log(now_high / now_low) < 0.6 * np.log(high / low)


@pytest.mark.parametrize("refine", [True, False])
def test_a_library_refuses_a_line_that_it_lacks(small, refine):
    with pytest.raises(csed.InputError, match="no oii3727 line"):
        csed.Fitter([*BANDS, "[OII]"], small(), refine=refine)
