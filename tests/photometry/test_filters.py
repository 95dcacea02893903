import re
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest

from csed.cli import main
from csed.errors import InputError
from csed.io.magphys.filterbin import read_filterbin
from csed.photometry import registry
from csed.photometry.bands import LIGHT_SPEED, SECOND_RADIATION_CONSTANT, band_weights
from csed.photometry.curves import from_curve, monochromatic, read_curve, top_hat
from csed.photometry.filters import find_filter, named_filter, spelling, suggestion

GRID = np.geomspace(800, 3e9, 30_000)


def quoted(band, spectrum, micron=None):
    """The flux density that the band quotes for a spectrum, over its true one at the reference wavelength."""
    reference = np.array(1e4 * (micron or band.nominal_wavelength))
    return band_weights(band, GRID, 0) @ (spectrum(GRID) * LIGHT_SPEED / GRID**2) / spectrum(reference)


def power_law(alpha):
    return lambda wavelength: wavelength ** -float(alpha)


def greybody(kelvin, beta):
    return lambda w: w ** (-3.0 - beta) / np.expm1(np.minimum(SECOND_RADIATION_CONSTANT / w / kelvin, 600))


@pytest.mark.parametrize(
    ("spellings", "name"),
    [
        ("GALEX_FUV fuv galex.FUV", "galex_FUV"),
        ("SDSS_u sdss-u", "sdss_u0"),
        ("2MASS_Ks 2mass_k", "twomass_Ks"),
        ("UKIDSS_Y wfcam_y", "ukirt_wfcam_Y"),
        ("IRAC1 IRAC_CH1 Spitzer_3.6 irac_3.6um spitzer.irac.ch1", "spitzer_irac_ch1"),
        ("WISE_3.4 W1 WISEW1", "wise_w1"),
        ("MIPS24 Spitzer_24", "spitzer_mips_24"),
        ("SPIRE_250 herschel.spire.PSW SPIRE250um", "herschel_spire_250"),
        ("IRAS60", "iras_60"),
        ("F200W NIRCam_F200W", "jwst_f200w"),
        ("MIRI_F1000W", "jwst_f1000w"),
        ("ACS_F814W", "acs_wfc_f814w"),
        ("Rubin_y", "lsst_y"),
        ("Euclid_NISP_H", "euclid_H"),
        ("SCUBA-2_850 850um jcmt.scuba2.850", "scuba2_850"),
        ("J_2MASS J_2mass 2mass.J 2MASS/2MASS.J", "twomass_J"),
        ("sloan.sdss.g sdss.gp g_prime g_SDSS", "sdss_g0"),
        ("PMW 350um 350_micron 350_SPIRE", "herschel_spire_350"),
        ("MIPS1 spitzer.mips.24 Spitzer/MIPS.24mu", "spitzer_mips_24"),
        ("IRAS3", "iras_60"),
        ("paranal.vircam.Ks vista.vircam.Ks Ks_vista", "vista_vircam_Ks"),
        ("HAWKI_Ks HAWK-I_K paranal.hawki.Ks", "vlt_hawki_Ks"),
        ("CTIO_U", "ctio_mosaic_U"),
        ("F775W hst.wfc.F775W hst.acs.wfc.F775W i_goods", "acs_wfc_f775w"),
        ("WFC3_F775W hst.wfc3.uvis1.F775W", "wfc3_uvis_f775w"),
        ("F160W hst.wfc3.ir.F160W", "wfc3_ir_f160w"),
        ("subaru.suprime.r+ SUBARU_r", "subaru_suprimecam_rp"),
        ("subaru.suprime.IB427", "subaru_suprimecam_ia427"),
        ("panstarrs.ps1.g", "panstarrs_g"),
        ("generic.johnson.B", "johnson_B"),
    ],
)
def test_usual_names(spellings, name):
    assert {named_filter(word).name for word in spellings.split()} == {name}


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("F814W", "acs_wfc_f814w or wfc3_uvis_f814w"),
        ("spire_205", "herschel_spire_250"),
        ("r", "sdss_r0"),
        ("f24", "spitzer_mips_24"),
        ("F200W_APER", "jwst_f200w"),
        ("24um", ""),
    ],
)
def test_other_names_are_refused_with_suggestions(name, offered):
    with pytest.raises(InputError, match=f"no single filter.*{offered}"):
        named_filter(name)


@pytest.mark.parametrize("name", ["IRAS5", "N2", "S11", "WFI_H", "sdss_q", "subaru.suprime.z++"])
def test_no_suggestion_is_of_another_wavelength(name):
    offered = re.findall(r"(?:mean|or) (\w+)", suggestion(name))
    assert find_filter(name) is None
    assert all(name == "WFI_H" and 1.5 < named_filter(band).nominal_wavelength < 1.8 for band in offered)


def test_shipped_curves_lie_where_their_names_say():
    for name in registry.shipped():
        if match := re.search(r"(?:_f|_F|nb)(\d{3})[wmn]?$", name):
            micron = int(match[1]) / (100 if re.match("jwst|nicmos|wfc3_ir", name) else 1000)
            assert named_filter(name).nominal_wavelength == pytest.approx(micron, rel=0.025), name


def test_shipped_curves_are_those_of_candels(shared):
    for name in ("CTIO_U", "HAWKI_KS"):
        theirs = read_curve(shared / f"real/candels/curves/{name}.dat", unit="AA", response="photon")
        assert named_filter(name).nominal_wavelength == pytest.approx(theirs.nominal_wavelength, rel=1e-3)


def test_every_named_filter_loads_and_quotes_its_own_calibration_spectrum_truly():
    assert len({spelling(name) for name in registry.sources()}) == len(registry.sources())
    for name in registry.sources():
        band = named_filter(name)
        assert band.name == name
        assert (np.diff(band.wavelength) >= 0).all()
        assert quoted(band, band.calibration.spectrum) == pytest.approx(1, abs=1e-4), name


def test_curves_read_from_the_packages_files_are_those_that_the_packages_give():
    import speclite.filters
    from sedpy.observate import Filter

    for name in ("galex_NUV", "sdss_r0", "jwst_f444w", "wise_w3"):
        assert named_filter(name).nominal_wavelength * 1e4 == pytest.approx(Filter(name).wave_pivot, rel=1e-4)
    for name, (stem, _) in registry._SPECLITE.items():
        theirs = speclite.filters.load_filter(stem)
        assert named_filter(name).nominal_wavelength == pytest.approx(
            from_curve(
                name, theirs.wavelength, theirs.response, unit="AA", response="photon"
            ).nominal_wavelength
        )


def test_naming_a_filter_imports_no_large_package():
    code = "import sys, csed.photometry.filters as f; f.named_filter('rubin_g'); f.named_filter('W1'); "
    code += "sys.exit(bool({'astropy', 'scipy', 'sedpy', 'speclite'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("micron", "published"),
    [(250, (1.023, 0.955, 0.924)), (350, (0.995, 0.938, 0.917)), (500, (0.959, 0.896, 0.876))],
)
def test_spire_gives_the_published_colour_corrections(micron, published):
    band = named_filter(f"spire_{micron}")
    assert [1 / quoted(band, greybody(kelvin, 2)) for kelvin in (10, 20, 30)] == pytest.approx(
        published, abs=0.0015
    )


@pytest.mark.parametrize(
    ("micron", "published"),
    [(70, (1.442, 1.141, 1.026)), (100, (1.152, 1.037, 0.998)), (160, (1.035, 0.993, 0.987))],
)
def test_pacs_gives_the_published_colour_corrections(micron, published):
    band = named_filter(f"pacs_{micron}")
    assert [quoted(band, greybody(kelvin, -2)) for kelvin in (20, 30, 50)] == pytest.approx(
        published, rel=0.015
    )


@pytest.mark.parametrize(
    ("name", "micron", "flat", "rising"),
    [
        ("W1", 3.3526, 0.9907, 1.0084),
        ("W2", 4.6028, 0.9935, 1.0066),
        ("W3", 11.5608, 0.9169, 1.0088),
        ("W4", 22.0883, 0.9905, 1.0013),
    ],
)
def test_wise_gives_the_published_colour_corrections(name, micron, flat, rising):
    corrections = [quoted(named_filter(name), power_law(alpha), micron) for alpha in (0, 2, -2)]
    assert np.divide(corrections[:2], corrections[2]) == pytest.approx([flat, rising], abs=0.001)


@pytest.mark.parametrize(
    ("name", "micron"), [("IRAC1", 3.55), ("IRAC2", 4.493), ("IRAC3", 5.731), ("IRAC4", 7.872)]
)
def test_irac_quotes_constant_power_truly_at_its_nominal_wavelength(name, micron):
    assert quoted(named_filter(name), power_law(-1), micron) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(("name", "micron"), [("MIPS24", 23.675), ("MIPS70", 71.42), ("MIPS160", 155.9)])
def test_mips_curves_have_the_handbooks_effective_wavelengths(name, micron):
    band = named_filter(name)
    per_energy = band.response * band.wavelength
    mean = np.trapezoid(per_energy, band.wavelength) / np.trapezoid(band.response, band.wavelength)
    assert mean / 1e4 == pytest.approx(micron, rel=0.001)
    assert quoted(band, greybody(1e4, 0), micron) == pytest.approx(1, abs=0.001)


def test_approximations_are_close_to_the_tabulated_curves(shared):
    curves = read_filterbin(shared / "real/filters/FILTERBIN_2018.RES")
    for name, id in zip(registry._APPROXIMATE, (390, 234, 71, 72, 73, 74, 369, 370), strict=True):
        band, curve = named_filter(name), curves[id - 1]
        calibration = band.calibration if band.calibration.slope else None
        response = registry.sources()[name].response
        real = from_curve(
            name, curve.wavelength, curve.response, unit="AA", response=response, calibration=calibration
        )
        for alpha in (-3, 0, 4):
            assert quoted(band, power_law(alpha), 1) == pytest.approx(
                quoted(real, power_law(alpha), 1), rel=0.01
            )
        if band.nominal_wavelength > 50:
            assert quoted(band, greybody(20, 2), 100) == pytest.approx(
                quoted(real, greybody(20, 2), 100), rel=0.01
            )


def test_one_wavelength_or_frequency():
    for band in (
        monochromatic("a", "1.2 mm"),
        monochromatic("b", 249.827 * u.GHz),
        named_filter("ALMA-1_2mm"),
    ):
        assert quoted(band, power_law(3.5), 1200) == pytest.approx(1, abs=1e-4)
    assert named_filter("1.4GHz").nominal_wavelength == pytest.approx(214137, rel=1e-5)


def test_a_top_hat_and_the_two_conventions_against_their_integrals():
    assert quoted(top_hat("a", "20 um", "10000 nm"), power_law(-1), 1) == pytest.approx(
        10 / np.log(2), rel=1e-4
    )
    points = np.linspace(10, 20, 200)
    per_energy = from_curve("b", points, np.ones(200), unit="um", response="energy")
    assert quoted(per_energy, power_law(-1), 1) == pytest.approx(20 * np.log(2), rel=1e-4)


@pytest.mark.parametrize(
    ("content", "unit"),
    [
        ("4000 0\n4500 0.5\n5000 0.25\n5500 0\n", "AA"),
        ("\ufeffwavelength,response\r\n550,0\r\n500,25\r\n450,50\r\n400,-0.1\r\n", "nm"),
        ("My filter, 2 columns\n4\n# comment\n0.45\t1D0 # peak\n\n0.4\t0\n0.55\t0\n0.5\t0.5", "micron"),
    ],
)
def test_a_curve_in_any_order_scale_and_unit(tmp_path, content, unit):
    (tmp_path / "mine.dat").write_text(content, encoding="utf-8", newline="")
    band = read_curve(tmp_path / "mine.dat", unit=unit, response="photon")
    assert band.name == "mine"
    np.testing.assert_allclose([band.wavelength, band.response], [[4000, 4500, 5000, 5500], [0, 1, 0.5, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no line holds"),
        ("4000 0\n4500 x\n5000 0", "line 2"),
        ("4000 0,1\n4500 0,5\n", "line 1.*decimal points"),
        ("1 4000 0\n2 4500 1\n", "line 1"),
        ("4000 0\n4500 0\n", "some response"),
        ("4000 1\n4500 nan\n", "finite"),
        ("0.1 4000\n0.9 4500\n0.2 5000", "first column"),
        ("0.4 0\n0.45 1\n0.5 0", "is its unit right"),
    ],
)
def test_a_bad_curve(tmp_path, content, message):
    (tmp_path / "mine.dat").write_text(content)
    with pytest.raises(InputError, match=f"mine.dat.*{message}"):
        read_curve(tmp_path / "mine.dat", unit="AA", response="photon")


def test_the_list_of_filters_says_which_are_approximate(capsys):
    assert main(["filters", "UKIDSS"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()[1:]}
    assert list(lines) == [f"ukirt_wfcam_{band}" for band in "ZYJHK"]
    assert ["approximation" in line for line in lines.values()] == [True, True, False, False, False]
    assert main(["filters", "spirre_250"]) == 1
    assert "herschel_spire_250" in capsys.readouterr().err
