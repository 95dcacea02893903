"""What a file says of its units, limits, distances and extinction is obeyed, or else it is refused."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from csed.cli import main
from csed.errors import CsedWarning, InputError
from csed.io.catalog_loader import load_catalog
from csed.io.magphys.observations import read_rows, require_janskys
from csed.models.conventions import Conventions

pytestmark = pytest.mark.filterwarnings("error::csed.errors.CsedWarning")

NAN = np.nan
HEADER, ROW = "id,z,W1,W1_err,W2,W2_err", "a,0.1,2,0.5,4,1"
TABLE, BANDS = f"{HEADER}\n{ROW}\n", ["W1", "W2"]
OBSERVED = ROW.replace(",", " ") + "\n"


def assert_scale(catalog, janskys):
    np.testing.assert_allclose(
        [catalog.flux[0], catalog.error[0]], np.array([[2, 4], [0.5, 1]]) * janskys, 1e-4
    )


def more(names, cells):
    return f"{HEADER},{names}\n{ROW},{cells}\n"


STATEMENTS = {
    "fluxes in mjy": 1e-3,
    "All fluxes are in millijansky.": 1e-3,
    "Flux densities and their 1 sigma errors are given in micro-Jy": 1e-6,
    "name, redshift, then fluxes and errors in µJy": 1e-6,
    "Units: nanoJanskys": 1e-9,
    "flux unit = 10 nJy": 1e-8,
    "fluxes in nanomaggies": 3.6308e-6,
    "Fluxes in Jy, converted from mJy": 1,
    "Galaxies brighter than 30 mJy, or 19.8 AB mag, with zero-point offsets applied": 1,
    "Selected by AB magnitude. Luminosities are in erg/s": 1,
}


@pytest.mark.parametrize(("comment", "janskys"), STATEMENTS.items())
def test_a_comment_gives_the_unit(write, comment, janskys):
    for content in (f"# {comment}\n{TABLE}", f"{comment}\n{TABLE}", f"{TABLE}# {comment}\n"):
        assert_scale(load_catalog(write(content)), janskys)
    assert_scale(load_catalog(write(f"# {comment}\n{OBSERVED}", "observations.dat"), BANDS), janskys)


@pytest.mark.parametrize(
    "comment",
    [
        "W2 is in mJy",
        "fluxes are not in mJy",
        "errors in mJy",
        "fluxes in mJy/beam",
        "fluxes in MJy",
        "fluxes in Jy\n# fluxes in mJy",
        "AB zeropoint 25",
        "fluxes in erg/s/cm2/A",
    ],
)
def test_a_comment_that_leaves_the_unit_in_doubt_is_quoted(write, comment):
    path = write(f"# {comment}\n{TABLE}")
    with pytest.raises(InputError, match=f"{comment.rpartition('# ')[2]}.*--unit"):
        load_catalog(path)
    assert_scale(load_catalog(path, unit="Jy"), 1)


def test_the_option_overrides_a_comment_with_a_warning(write):
    with pytest.warns(CsedWarning, match="comment gives the unit as mJy"):
        assert_scale(load_catalog(write(f"# fluxes in mJy\n{TABLE}"), unit="uJy"), 1e-6)


@pytest.mark.parametrize(
    "header",
    [
        "id z W1_mJy W1_mJy_err W2_mJy W2_mJy_err",
        "id z W1[mJy] W1_err[mJy] W2(mjy) W2_err",
        "id z mJy_W1 e_mJy_W1 W2/millijansky W2_err",
        "id z W1 W1_err W2 W2_err\n# - - mjy mjy [mJy] [mJy]",
        "- - mJy mJy mJy mJy\n# id z W1 W1_err W2 W2_err",
    ],
)
@pytest.mark.parametrize("bands", [None, BANDS])
def test_a_header_gives_the_unit(write, header, bands):
    assert_scale(load_catalog(write(f"# {header}\n{OBSERVED}", "observations.dat"), bands), 1e-3)


@pytest.mark.parametrize(
    ("meta", "name"),
    [
        ({"BUNIT": "mJy"}, "a.fits"),
        ({"FLUXUNIT": "mJy"}, "a.fits"),
        ({"comments": ["Fluxes and errors are in mJy"]}, "a.fits"),
        ({"comments": ["Fluxes and errors are in mJy"]}, "a.ecsv"),
        ({"flux_unit": "mJy"}, "a.parquet"),
    ],
)
def test_metadata_give_the_unit(tmp_path, meta, name):
    table = Table.read(TABLE, format="ascii.csv")
    table.meta = meta
    table.write(tmp_path / name)
    assert_scale(load_catalog(tmp_path / name), 1e-3)


def test_the_primary_header_or_a_description_gives_the_unit(tmp_path):
    table = Table.read(TABLE, format="ascii.csv")
    table.write(tmp_path / "a.fits")
    fits.setval(tmp_path / "a.fits", "BUNIT", value="uJy", ext=0)
    assert_scale(load_catalog(tmp_path / "a.fits"), 1e-6)
    table["W1"].description = table["W2"].description = "Flux density in nJy"
    assert_scale(load_catalog(table), 1e-9)


def test_masked_quantities_in_a_dictionary():
    values = {"W1": 2, "W1_err": 0.5, "W2": 4, "W2_err": 1}
    assert_scale(load_catalog({"z": [0.1]} | {k: np.ma.array([v] * u.mJy) for k, v in values.items()}), 1e-3)


def test_magphys_programs_take_only_janskys(write):
    path = write(f"# id z W1_mJy err W2_mJy err\n{OBSERVED}", "o.dat")
    with pytest.raises(InputError, match=r"says mJy.*takes Jy"):
        require_janskys(path, read_rows(path, 2)[0])


def test_cigales_files_need_their_unit_and_have_its_limits(write):
    path = write("# id redshift wise.W1 wise.W1_err PSW PSW_err\na 0.1 2 0.5 4 -1\n", "cigale.txt")
    for source, options in ((path, {}), (write(TABLE), {"limits": "cigale"})):
        with pytest.raises(InputError, match=r"CIGALE.*--unit mJy"):
            load_catalog(source, **options)
    catalog = load_catalog(path, unit="mJy")
    assert_scale(catalog, 1e-3)
    assert catalog.upper_limit.tolist() == [[False, True]]


def test_magnitudes_are_not_taken_for_janskys(write):
    path = write("id,z,W1,W1_err,PACS70,PACS70_err\na,0.001,18.9,0.1,2,1\nb,0.001,99,99,2,1\n")
    with pytest.raises(InputError, match=r"'W1' looks like magnitudes.*--unit AB"):
        load_catalog(path)
    assert load_catalog(path, unit="Jy").flux[0, 0] == 18.9
    assert load_catalog(write("id,z,W1,W1_err,W2,W2_err\nCircinus,0.001,9,0.4,5,0.2\n")).flux[0, 0] == 9


@pytest.mark.parametrize(
    ("names", "unit"),
    [
        ("mag_g_lsst,mag_err_g_lsst", "AB"),
        ("W1mag,e_W1mag", "AB"),
        ("MAG_W1,MAGERR_W1", "AB"),
        ("W1_ABmag,W1_err", None),
        ("g_cModelMag,g_cModelMagErr", None),
    ],
)
def test_names_of_magnitudes(write, names, unit):
    path = write(f"z,{names}\n0.1,18.9,0.1\n")
    catalog = load_catalog(path, unit=unit)
    np.testing.assert_allclose([catalog.flux[0, 0], catalog.error[0, 0]], [1e-4, 9.21e-6], 1e-3)
    if unit:
        with pytest.raises(InputError, match="AB or Vega"):
            load_catalog(path)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("99,23.9", (0, 1e-6)), ("inf,23.9", (0, 1e-6)), ("-99,23.9", (NAN, NAN)), ("99,9.99", (NAN, NAN))],
)
def test_magnitude_99_with_a_limiting_magnitude(write, cells, expected):
    catalog = load_catalog(write(f"z,W1,W1_err\n0.1,{cells}\n"), unit="AB")
    np.testing.assert_allclose([catalog.flux[0, 0], catalog.error[0, 0]], expected)


@pytest.mark.parametrize(
    ("names", "cells", "janskys"),
    [
        ("f090w,e090w,f150w,e150w", "2,0.5,4,1", 1),
        ("FLUX_W1,FLUX_IVAR_W1,FLUX_W2,FLUX_IVAR_W2", "2,4,4,1", 1),
        ("W1,W1_var,W2,W2_invvar", "2,0.25,4,1", 1),
        ("W1 [mJy],W1_ivar [1/uJy^2],W2 [mJy],W2_var [mJy2]", "2,4e-6,4,1", 1e-3),
        ("g_cModelFlux,g_cModelFluxErr,z_cModelFlux,z_cModelFluxErr", "2,0.5,4,1", 1e-9),
        ("g_sdss,g_sdss_err,z_sdss,z_sdss_err,z_hsc,z_grism,z_grism_err", "2,0.5,4,1,1,1,1", 1),
        ("W1_AB,W1_AB_err,W1_mJy,W1_mJy_err,W2_mJy,e_W2,W2_AB", "9,1,2,0.5,4,1,9", 1e-3),
        ("W1_mag,W1_mag_err,W1_flux,W1_flux_err,W2,e_W2,W2mag", "9,1,2,0.5,4,1,9", 1),
        ("W1,W1_err,W2,W2_err,logM,logM_err,Reff,e_Reff,sersic_n,sersic_n_err", "2,0.5,4,1" + ",1" * 6, 1),
    ],
)
def test_names_of_fluxes_and_errors(write, names, cells, janskys):
    assert_scale(load_catalog(write(f"redshift,{names}\n0.001,{cells}\n")), janskys)


def test_a_mapped_error_is_read_as_its_name_says(write):
    bands = {"G": {"filter": "W1", "error": "IVAR_1"}, "R": {"filter": "W2", "error": "snr"}}
    catalog = load_catalog(write("z,G,IVAR_1,R,snr\n0.1,2,4,4,4\n0.1,2,0,4,4\n"), mapping={"bands": bands})
    assert_scale(catalog, 1)
    assert np.isnan(catalog.flux[1, 0])
    assert dict(catalog.columns)["G"] == "flux of G (wise_w1) in Jy"


@pytest.mark.parametrize("name", ["NVU", "SPRIE_250", "WIZE_W", "Kband", "alma", "z_sdss", "green [mJy]"])
def test_a_misspelled_band_is_refused(write, name):
    with pytest.raises(InputError, match="look like bands"):
        load_catalog(write(more(f"{name},e_{name}", "1,1").replace(",z,", ",redshift,")))


def test_a_bare_wavelength_is_its_camera(write):
    assert (
        "wavelengths taken for bands: 350um as herschel_spire_350"
        in load_catalog(write(more("350um,350um_err", "1,1"))).notes
    )


@pytest.mark.parametrize(
    "name",
    ["W2_upperlimit", "W2_isUL", "ul_W2", "W2_is_upper_limit", "UL flag W2", "L W2", "W2_nondet", "l_W2"],
)
@pytest.mark.parametrize("mark", ["1", "True", "<", "UL"])
def test_spellings_of_a_limit(write, name, mark):
    assert load_catalog(write(more(name, mark))).upper_limit.tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("name", "mark"), [("is_limit", 1), ("W2_detected", 0), ("W2_flag", "<"), ("ul_4.6", 1)]
)
def test_limits_that_belong_to_no_band_are_refused(write, name, mark):
    with pytest.raises(InputError, match=f"'{name}' seems to mark limits"):
        load_catalog(write(more(name, mark)))


def test_columns_that_mark_no_limit_are_let_be(write):
    assert_scale(
        load_catalog(
            write(more("mag_limit,detected,is_limit,mass_limited,xray_det,HI_ul", "24.5,1,0,1,0,1"))
        ),
        1,
    )


@pytest.mark.parametrize(("unit", "upper", "lower"), [("mJy", "<", ">"), ("AB", ">", "<")])
def test_the_sense_of_a_limit(write, unit, upper, lower):
    header = "z,W1,W1_err,W2,W2_err"
    for content in (f"{header},l_W2\n0.1,20,1,20,1,{{}}\n", f"{header}\n0.1,20,1,{{}}20,1\n"):
        assert load_catalog(write(content.format(upper)), unit=unit).upper_limit.tolist() == [[False, True]]
        with pytest.warns(CsedWarning, match="lower limits on the flux in column 'W2' are left out"):
            assert np.isnan(load_catalog(write(content.format(lower)), unit=unit).flux[0, 1])


def located(redshift, distance, name="distance"):
    return f"z,{name},W1,W1_err\n{redshift},{distance},1e-3,1e-4\n"


@pytest.mark.parametrize(("redshift", "distance"), [(0.015, 0.42), (0.004, 0.42), (1, 2.5), (-0.001, 780)])
def test_a_distance_that_is_not_one_is_refused_until_it_is_named(write, redshift, distance):
    path = write(located(redshift, distance))
    with pytest.raises(InputError, match="'distance' does not hold luminosity distances"):
        load_catalog(path)
    with pytest.warns(CsedWarning) if redshift > 0 else np.errstate():
        assert load_catalog(path, mapping={"distance": "distance"}).distance[0] == distance


@pytest.mark.parametrize(
    ("redshift", "distance"), [(-0.001, 0.78), (0.0009, 0.05), (0.009, 16), (-0.002, 17), (0, 100)]
)
def test_real_distances_pass(write, redshift, distance):
    assert load_catalog(write(located(redshift, distance))).galaxy(0).distance == distance


def test_units_tell_distances_and_redshifts(write):
    assert load_catalog(write(located(0.004, 17, "Dist [Mpc]"))).distance[0] == 17
    with pytest.warns(CsedWarning, match="not used as the distance"):
        assert np.isnan(load_catalog(write(located(0.004, 17, "distance [arcsec]"))).distance[0])
    for unit in ("Mpc", "km/s"):
        with pytest.raises(InputError, match=f"column 'z' is in {unit}"):
            load_catalog(write(TABLE.replace(",z,", f",z [{unit}],")))


def test_a_distance_gives_the_redshift_in_the_fits_cosmology(write):
    conventions = Conventions("csed").with_cosmology("50,0.25")
    distance = conventions.cosmology.distance(0.3)
    for content in (located("", distance), f"distance,W1,W1_err\n{distance},1e-3,1e-4\n"):
        with pytest.warns(CsedWarning, match="far from"):
            assert load_catalog(write(content), None, conventions).redshift[0] == pytest.approx(0.3, rel=1e-4)


@pytest.mark.parametrize("name", ["ebv_sfd", "SFD_EBV", "E(B-V)_SFD98"])
def test_the_map_of_schlegel_is_recalibrated(write, name):
    scaled, plain = (load_catalog(write(more(*each)), deredden=True) for each in ((name, 1), ("ebv", 0.86)))
    np.testing.assert_allclose(scaled.flux, plain.flux)
    assert "scaled by 0.86" in scaled.notes[-1]


def test_rows_of_an_observations_dat_have_the_width_of_its_filters(write, capsys):
    path = write(f"#\n{OBSERVED}{OBSERVED.replace('0.1', '0.1 17.2')}", "observations.dat")
    with pytest.raises(InputError, match="line 3 has 7 fields, but line 2 has 6"):
        load_catalog(path, BANDS, spare_columns=True)
    assert_scale(load_catalog(write(f"#\n{OBSERVED[:-1]} # 2 notes\n", "observations.dat"), BANDS), 1)
    filters = write("#\nW1 3.4 280 1\n", "filters.dat")
    command = ["check", str(write(f"#\n{OBSERVED}", "observations.dat")), "--filters", str(filters)]
    assert main(command) == 1
    assert (
        "line 2 has 6 fields, but a name, a redshift and the 1 bands of the filter list make 4"
        in capsys.readouterr().err
    )
    assert main([*command, "--spare-columns"]) == 0
