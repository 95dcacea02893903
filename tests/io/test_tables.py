import gzip
import re
import warnings
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table

from csed.cli import main
from csed.errors import CsedWarning, InputError
from csed.io.catalog_loader import load_catalog
from csed.io.libraries.build import build_library
from csed.models.conventions import Conventions

pytestmark = pytest.mark.filterwarnings("error::csed.errors.CsedWarning")

NAN = np.nan
CLEAN = """id,redshift,sdss_r0,sdss_r0_err,spitzer_irac_ch1,spitzer_irac_ch1_err
007,0.05,3.5e-3,0.00025,,
1e5,1.25,-1.5e-7,2.5e-7,4.5e-5,3.5e-6
"""
FLUX, ERROR = [[3.5e-3, NAN], [-1.5e-7, 4.5e-5]], [[2.5e-4, NAN], [2.5e-7, 3.5e-6]]
HEADER, *ROWS = CLEAN.splitlines()
BLANKS = CLEAN.replace(",,", ",-99,-99").replace(",", "  ")


def assert_clean(catalog):
    assert catalog.ids.tolist() == ["007", "1e5"]
    assert catalog.redshift.tolist() == [0.05, 1.25]
    assert [band.name for band in catalog.filters] == ["sdss_r0", "spitzer_irac_ch1"]
    np.testing.assert_allclose([catalog.flux, catalog.error], [FLUX, ERROR], rtol=1e-6)


def test_a_long_text_table_keeps_every_row_whole(write):
    ids = [f'{row}"' * (1 + row // 1000) for row in range(2500)]
    catalog = load_catalog(write("\n".join([HEADER, *(ROWS[0].replace("007", id) for id in ids)])))
    assert catalog.ids.tolist() == ids


def table(scale=1.0, unit=None):
    result = Table({"id": ["007", "1e5"], "redshift": [0.05, 1.25]})
    for index, band in enumerate(("sdss_r0", "spitzer_irac_ch1")):
        for name, values in ((band, FLUX), (f"{band}_err", ERROR)):
            column = np.array(values)[:, index] * scale
            result[name] = MaskedColumn(np.nan_to_num(column, nan=7), mask=np.isnan(column), unit=unit)
    return result


def renamed(header):
    return CLEAN.replace(HEADER, header)


def extended(names, first, second):
    return f"{HEADER},{names}\n{ROWS[0]},{first}\n{ROWS[1]},{second}\n"


TEXTS = {
    "clean": CLEAN,
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ")},
    "blanks": BLANKS,
    "tabs for alignment": BLANKS.replace("  ", "\t\t", 7),
    "commented header": f"# The redshift z is from a survey\n# {BLANKS}# the end",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "title": f"Galaxies at redshift 0.05, to 3.6 µm\nExported 2024-01-02,,,,,\n\n{CLEAN}",
    "gaps between rows": f"{HEADER}\n\n{ROWS[0]}\n,,,,,\n# 9,1,1,1,1,1\n{HEADER}\n{ROWS[1]}",
    "fortran": CLEAN.replace("e-", "D-"),
    "typeset minus": CLEAN.replace(",-", ",−"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "index column": f",{HEADER}\n0,{ROWS[0]}\n1,{ROWS[1]}",
    "spreadsheet gaps": CLEAN.replace(",,", ",#N/A,#N/A").replace(",", "\t"),
    "no-break spaces": BLANKS.replace(" ", "\xa0"),
    "more about a band": extended("IRAC1_exposure,log(M),log(SFR)", "1,2,3", "1,2,3"),
    "padded with NUL": CLEAN.replace("0.05", "0.05\0"),
    **{f"gap {gap}": CLEAN.replace(",,", f",{gap},{gap}") for gap in ("NaN", "null", "--", "0", "-9999.0")},
    "spellings": renamed("Name,z,SDSS_r,e_SDSS_r,IRAC1,eIRAC1"),
    "more spellings": renamed("objID,z_spec,sdss r,sdss r error,Spitzer_3.6,Spitzer_3.6_e"),
    "flux in the names": renamed("id,z,flux_sdss_r,fluxerr_sdss_r,IRAC1_flux,IRAC1_flux_err"),
    "other columns": extended("RA,sdss_id,z_err,mass,mass_err,true_W1", "1,2,3,4,5,6", "é,2,3,4,5,6"),
}


@pytest.mark.parametrize("variant", TEXTS)
def test_ways_to_type_a_table(write, variant):
    assert_clean(load_catalog(write(TEXTS[variant])))


@pytest.mark.parametrize("kind", ["fits", "ascii.ecsv", "votable"])
@pytest.mark.parametrize(("scale", "unit"), [(1, None), (1e3, "mJy"), (1e9, "nJy")])
def test_formats_with_their_own_units(tmp_path, kind, scale, unit):
    table(scale, unit).write(tmp_path / "any name", format=kind)
    assert_clean(load_catalog(tmp_path / "any name"))


def test_compressed_and_in_memory(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    frame = table().to_pandas()
    sources = [tmp_path / "a.csv.gz", table(), QTable(table(1e6, "uJy")), frame, frame.set_index("id")]
    for source in (*sources, frame.convert_dtypes(), table()[table().colnames[::-1]]):
        assert_clean(load_catalog(source))


def test_ids_stay_text(write):
    ids = ["../x", "=1+1", "Zoë 1", "NaN", "#1,b", "NaN"]
    catalog = load_catalog(write("id,z,W1,W1_err\n" + "".join(f'"{id}",0.1,0.001,0.001\n' for id in ids)))
    assert catalog.ids.tolist() == ids
    assert catalog.notes == ["rows that repeat an id, each fitted on its own: 1, first row 6 (NaN)"]


def test_a_row_that_may_only_seem_commented_out_draws_a_warning(write):
    with pytest.warns(CsedWarning, match="skipped as comments.*line 4"):
        assert_clean(load_catalog(write(f"{CLEAN}#{ROWS[0]}")))


def test_other_columns_show_whether_a_comma_is_decimal(write):
    assert load_catalog(write("z;W1;W1_err\n0,01;1,715;0,25\n")).flux[0, 0] == 1.715


def test_units(write):
    assert_clean(load_catalog(table(1e6), unit="µJy"))
    path = write("id,z,W1 [mJy],W1_err [uJy],W2,W2_err\na,0.1,2,500,-99,3\n")
    with pytest.warns(CsedWarning, match="own unit, not in nJy: W1$"):
        catalog = load_catalog(path, mapping={"defaults": {"unit": "nJy"}})
    np.testing.assert_allclose([catalog.flux[0], catalog.error[0]], [[2e-3, NAN], [5e-4, NAN]])


@pytest.mark.parametrize(
    "header",
    [
        "z,W1_mJy,W1_mJy_err",
        "z,W1_mJy,W1_err_mJy",
        "z,W1 (mJy),e_W1",
        "z,W1,e_W1\n,mJy,mJy",
        "#z,W1,e_W1\n#-,[mJy],[mJy]",
    ],
)
def test_units_in_a_text_header(write, header):
    catalog = load_catalog(write(f"{header}\n0.1,2,0.5\n"))
    assert (catalog.flux[0, 0], catalog.error[0, 0]) == (2e-3, 5e-4)


def test_magnitudes():
    magnitudes = Table({"z": [1, 1, 1], "W1": [23.9, 99, -99] * u.mag, "e_W1": [0.2, 99, -99] * u.mag})
    catalog = load_catalog(magnitudes, unit="AB")
    np.testing.assert_allclose(catalog.flux[:, 0], [1e-6, NAN, NAN])
    assert catalog.error[0, 0] == pytest.approx(1.842e-7, rel=1e-3)
    with pytest.raises(InputError, match="AB or Vega"):
        load_catalog(magnitudes)


def test_impossible_input_draws_a_warning_before_any_fit(write):
    with pytest.warns(CsedWarning, match=r"brighter than any galaxy.*--unit.*row 1 \(a\)"):
        load_catalog(write("id,z,sdss_r,sdss_r_err\na,0.1,173,0.01\n"))
    with pytest.warns(CsedWarning, match="far from their redshift"):
        load_catalog(write(extended("distance", "60", "")))


def test_distances(write):
    assert load_catalog(write(extended("distance [kpc]", "2e5", "-99"))).galaxy(0).distance == 200
    with pytest.warns(CsedWarning, match="not used as the distance.*dist_best"):
        assert load_catalog(write(extended("dist_best", "200", ""))).galaxy(0).distance is None


def test_three_ways_to_declare_a_limit(write):
    expected = [[False, False], [False, True]]
    catalogs = [
        load_catalog(write(extended("spitzer_irac_ch1_limit", "", "True"))),
        load_catalog(
            write(extended("faint", "0", "1")), mapping={"bands": {"spitzer_irac_ch1": {"limit": "faint"}}}
        ),
        load_catalog(write(CLEAN), mapping={"bands": {"spitzer_irac_ch1": {"limit": True}}}),
        load_catalog(write(CLEAN.replace(",3.5e-6", ",-3.5e-6")), limits="cigale", unit="Jy"),
    ]
    for catalog in catalogs:
        assert_clean(catalog)
        assert catalog.upper_limit.tolist() == expected


def test_dereddening_follows_the_law(write):
    from dust_extinction.parameter_averages import G23

    path = write("z,E(B-V),sdss_g,sdss_g_err,W1,W1_err,PACS70,PACS70_err\n0.01,0.2,1,0.1,1,0.1,1,0.1\n")
    catalog = load_catalog(path, deredden=True)
    blue, red = 10 ** (0.4 * 0.2 * 3.1 * G23(Rv=3.1)([0.467, 3.35] * u.micron))
    np.testing.assert_allclose(
        [catalog.flux[0], catalog.error[0] * 10], [[blue, red, 1], [blue, red, 1]], rtol=0.01
    )
    with pytest.warns(CsedWarning, match=r"E\(B-V\) not used.*--deredden"):
        assert load_catalog(path).flux[0, 0] == 1
    with pytest.raises(InputError, match="needs a column ebv"):
        load_catalog(write(CLEAN), deredden=True)
    with pytest.raises(InputError, match=r"row 2 \(1e5\), column 'ebv'"):
        load_catalog(write(extended("ebv", "0.1", "-99")), deredden=True)


def test_a_line_is_read_on_request_and_in_its_own_unit(write):
    path = write(extended("ebv,halpha,halpha_err", "0,250,20", "0.1,30,5"))
    with pytest.warns(CsedWarning, match="not taken as bands.*halpha"):
        assert_clean(load_catalog(path, mapping={"ignore": "ebv"}))
    line = {"filter": "halpha", "unit": "1e-17 erg/(s cm2)"}
    catalog = load_catalog(
        path, mapping={"defaults": {"unit": "mJy"}, "bands": {"halpha": line}}, deredden=True
    )
    assert [band.line for band in catalog.filters] == [None, "halpha", None]
    # At z = 1.25 the line is in the H band, where the extinction is 0.6 E(B-V).
    np.testing.assert_allclose(catalog.flux[:, 1], [2.5e-15, 3e-16 * 10 ** (0.4 * 0.06)], rtol=0.01)


def test_a_mapping_file(write):
    write("4000 0\n4500 1\n5000 0\n", "blue.dat")
    mapping = """
        id = "key"
        redshift = "best"
        ignore = ["junk*"]
        [defaults]
        unit = "mJy"
        flag = ["{band}_q", "bad"]
        mask = ["*[A-Z]*", 4]
        [bands]
        B = { curve = "blue.dat", wavelength_unit = "AA", response = "photon", error = "dB" }
        N = { top_hat = ["8 um", "12 um"], unit = "uJy", error_floor = 0.5 }
        f24 = "MIPS24"
        W1 = { fit = false }
        other = { fit = false }
        band7 = { frequency = "345 GHz" }
    """
    header = (
        "key,best,z,bad,B,dB,B_q,N,N_err,f24,ef24,W1,W1_err,other,other_err,band7,band7_err,junk,junk_err"
    )
    rows = [
        f"{name},0.1,9,{bad},2,0.2,{flag}{',2,0.2' * 6}" for name, bad, flag in ("a0c", ("b", 0, "NA"), "c4c")
    ]
    catalog = load_catalog(write("\n".join([header, *rows])), mapping=write(mapping, "map.toml"))
    assert [band.name for band in catalog.filters] == ["B", "wise_w1", "N", "f24", "band7"]
    assert catalog.filters[-1].nominal_wavelength == pytest.approx(869, abs=0.1)
    assert (catalog.ids.tolist(), catalog.redshift[0]) == (["a", "b", "c"], 0.1)
    np.testing.assert_allclose(catalog.flux * 1e3, [[2, NAN, 2e-3, 2, 2], [NAN, NAN, 2e-3, 2, 2], [NAN] * 5])
    np.testing.assert_allclose(catalog.error[0] * 1e3, [0.2, NAN, 1e-3, 0.2, 0.2])
    assert "fluxes masked by their flags: 6" in catalog.notes


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("id = ", "not valid TOML"),
        ('redshfit = "z"', "did you mean redshift"),
        ('unit = "mJy"', r"belongs under \[defaults\]"),
        ('id = "ids"', "did you mean 'id'"),
        ('[bands]\nWISE_3.4 = "W1"', "needs quotes"),
        ('[bands]\nsdss_r0 = "sdss_q"', "band 'sdss_r0': no single filter"),
        ('[bands.sdss_r0]\nfit = "no"', "true or false"),
        ("[bands.sdss_r0]\nerror_floor = 10", "fraction"),
        ('[bands.sdss_r0]\nunit = "MJy"', "mJy"),
        ('[bands.sdss_r0]\ncurve = "r.dat"', "wavelength_unit"),
        ('[bands.sdss_r0]\nwavelength = "870"', "with its unit"),
        ('[bands.sdss_r0]\nfilter = "W1"\nwavelength = "1 mm"', "only one of"),
        ('[defaults]\nflag = "{band}_flag"', "go together"),
        ('[defaults]\nflag = "{band}_flg"\nmask = [1]', "matches no column"),
        ('[defaults]\nlimit = "{band}_upper"', "matches no column"),
    ],
)
def test_a_bad_mapping_file(write, mapping, message):
    with pytest.raises(InputError, match=message):
        load_catalog(write(CLEAN), mapping=write(mapping, "map.toml"))


def test_an_unused_flag_column_draws_a_warning(write):
    with pytest.warns(CsedWarning, match="flag columns not used.*sdss_r0_flag"):
        assert_clean(load_catalog(write(extended("sdss_r0_flag", "C", ""))))


BAD = {
    "": "no line names the columns",
    HEADER: "no rows",
    CLEAN.replace("sdss_r0", "sdds_r"): r"sdds_r \(did you mean sdss_r0",
    extended("my_flux,my_flux_err", "1,1", "1,1"): "look like bands.*\n  my_flux",
    extended("W1_total,W1_noise", "1,1", "1,1"): r"W1_total \(did you mean wise_w1",
    CLEAN.replace("sdss_r0_err", "sdss_r0_err [mJy]"): "is in mJy, but 'sdss_r0' has no unit",
    extended("F814W", 1, 1): "acs_wfc_f814w or wfc3_uvis_f814w",
    extended("W1,W1_noise", "1,1", "1,1"): "'W1' is the band wise_w1, but has no column of errors",
    extended("IRAC1,IRAC1_err", "1,1", "1,1"): "both spitzer_irac_ch1",
    extended("e_sdss_r0", 1, 1): "error of column 'sdss_r0' could be",
    extended("redshift", 1, 1): "2 columns are named 'redshift'",
    extended("sdss_r0_limit", "0", "0.003"): r"row 2 \(1e5\), column 'sdss_r0_limit'",
    extended("z_phot", 1, 1).replace("redshift", "z"): "could be column 'z' or 'z_phot'",
    extended("z,z_err,i,i_err", "1,1,1,1", "1,1,1,1"): r"\n  z \(did you mean sdss_z0",
    CLEAN.replace("redshift", "velocity"): "no redshift among the columns",
    CLEAN.replace(
        "4.5e-5", "4.5e-5*"
    ): r"row 2 \(1e5\), column 'spitzer_irac_ch1': '4.5e-5\*' is not a number",
    CLEAN.replace("4.5e-5", '"1,500"'): "decimal point",
    CLEAN.replace(",,", ""): "line 2 has 4 cells, but the header on line 1 has 6",
    CLEAN.replace("3.5e-6", "3.5e-6,1"): "line 3 has 7 cells",
    CLEAN.replace("007", '"007'): "line 2 has a quotation mark",
    CLEAN.replace("3.5e-6", '"3.5e-6'): "line 3 has a quotation mark",
    "z," + ",".join(f"b{n},b{n}_err" for n in range(1001)) + "\n1.5" + ",1" * 2002: "1,000 bands",
    "z" + ",a" * 10_000: "10,000 columns",
}


@pytest.mark.parametrize(("content", "message"), BAD.items(), ids=BAD.values())
def test_a_bad_table_is_refused_with_its_name_and_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"(?s)galaxies.csv.*{message}"):
        load_catalog(write(content))


def test_files_that_are_no_table(tmp_path):
    table().write(tmp_path / "cut.fits")
    (tmp_path / "cut.fits").write_bytes((tmp_path / "cut.fits").read_bytes()[:3000])
    (tmp_path / "wide.csv").write_bytes(CLEAN.encode("utf-16"))
    for name, message in (
        ("cut.fits", "damaged"),
        ("wide.csv", "UTF-8"),
        ("absent", "cannot be read"),
        ("", ""),
    ):
        with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=f"{name}.*{message}"):
            load_catalog(tmp_path / name)


def test_given_filters_choose_and_order_the_bands(write):
    with pytest.warns(CsedWarning) as caught:
        catalog = load_catalog(write(CLEAN), ["W4", "IRAC1"])
    np.testing.assert_equal(catalog.flux, [[NAN, NAN], [NAN, 4.5e-5]])
    messages = " ".join(str(warning.message) for warning in caught)
    assert "not fitted: sdss_r0" in messages
    assert "no column: wise_w4" in messages
    assert load_catalog(catalog, catalog.filters) is catalog
    with pytest.raises(InputError, match="other filters"):
        load_catalog(catalog, ["W1"])


class TestObservationsDat:
    FILTERS = ("sdss_r0", "spitzer_irac_ch1")
    ROWS = BLANKS.partition("\n")[2]

    @pytest.mark.parametrize(
        "header",
        [
            "# HEADER",
            "ID z and the fluxes",
            "# id z f1 e1 f2 e2",
            "#id z r r_err ch1 ch1_err",
            BLANKS.splitlines()[0],
        ],
    )
    def test_it_follows_magphys_whatever_its_header(self, write, header):
        catalog = load_catalog(write(f"{header}\n{self.ROWS}", "observations.dat"), self.FILTERS)
        np.testing.assert_equal(catalog.flux, [[3.5e-3, NAN], [NAN, 4.5e-5]])
        assert "--non-detections" in catalog.notes[0]

    def test_its_version_and_the_options(self, write):
        path = write(f"#\n{self.ROWS}", "observations.dat")
        assert load_catalog(path, self.FILTERS, Conventions("magphys-highz")).flux[1, 0] == 0
        assert_clean(load_catalog(path, self.FILTERS, non_detections="table"))
        assert load_catalog(path, self.FILTERS, unit="mJy", error_floor=0.5).error[0, 0] == pytest.approx(
            1.75e-6
        )
        with pytest.raises(InputError, match="--filters"):
            load_catalog(path)

    def test_a_redshift_of_zero_needs_a_distance(self, write):
        path = write("#\n" + self.ROWS.replace("0.05", "0.0"), "observations.dat")
        assert "needs a distance" in load_catalog(path, self.FILTERS).problems()[0]

    def test_a_table_is_not_taken_for_one(self, write):
        assert_clean(load_catalog(write(CLEAN), self.FILTERS))
        assert_clean(load_catalog(write(BLANKS, "galaxies.txt"), self.FILTERS))
        with pytest.warns(CsedWarning, match="by its header"):
            catalog = load_catalog(write(f"# {BLANKS}", "galaxies.dat"), self.FILTERS[::-1])
        np.testing.assert_equal(catalog.flux, np.fliplr(FLUX))

    @pytest.mark.parametrize(
        "header", ["id z IRAC1 eIRAC1 b eb", "id z W4 eW4 b eb", "id ra z a ea b", "id z distance a ea b"]
    )
    def test_a_header_that_contradicts_the_filters_is_refused(self, write, header):
        path = write(f"# {header}\n{self.ROWS}", "observations.dat")
        with pytest.raises(InputError, match="--format magphys"):
            load_catalog(path, self.FILTERS)
        assert load_catalog(path, self.FILTERS, format="magphys").flux[0, 0] == 3.5e-3


def test_check_prints_columns_counts_and_rows(write, capsys):
    path = write(extended("ra,sdss_r0_ul", "1,0", "1,0") + "c,0,1e-3,1e-4,-1,0.01,1,1\n")
    assert main(["check", str(path), "--unit", "mJy"]) == 0
    output = re.sub(" +", " ", capsys.readouterr().out)
    for line in (
        "3 rows, 2 can be fitted",
        "sdss_r0 flux of sdss_r0 in mJy",
        "ra not used",
        "sdss_r0 0.6175 1 1 1 0 0 3.50e-06",
        "spitzer_irac_ch1 3.551 1 0 0 1 1 4.50e-08",
        "already corrected for Galactic extinction",
        "row 3 (c): a redshift of zero or less needs a distance",
    ):
        assert line in output
    assert output.count("below -4 sigma") == 1
    assert main(["check", str(write("id,z\na,1.5\n"))]) == 1
    assert "no column is a band" in capsys.readouterr().err


def test_check_refuses_a_band_beyond_the_librarys_wavelengths(write, tmp_path, capsys):
    build_library({"base": "classic", "stars": {"count": 50}, "dust": {"count": 50}}, tmp_path / "library")
    library = ["--library", str(tmp_path / "library")]
    assert main(["check", str(write(extended("1.2mm,1.2mm_err", "0,0", "0,0"))), *library]) == 0
    assert main(["check", str(write(extended("150MHz,150MHz_err", "0,0", "0,0"))), *library]) == 1
    assert "150MHz" in capsys.readouterr().err


def test_the_manuals_mapping_file(write):
    manual = (Path(__file__).parents[2] / "docs/catalogues.md").read_text(encoding="utf-8")
    mapping = write(re.search("```toml(.*?)```", manual, re.DOTALL)[1], "map.toml")
    (mapping.parent / "curves").mkdir()
    write("3200 0\n3600 1\n4000 0\n", "curves/CTIO_U.dat")
    bands = ("CTIO_U", "Ha", "F814W_SEG", "WISE_3.4", "Spitzer_160", "band7", "Planck_850")
    columns = {"OutThere": "a", "z": 0.1, "N_band": 2, "N_rms": 1, "band7_undetected": 1, "Ha_flag": "c"}
    columns |= dict.fromkeys(bands, 2) | {f"{band}_err": 1 for band in bands}
    catalog = load_catalog(Table([columns]), mapping=mapping)
    np.testing.assert_allclose(catalog.flux[0], [2e-6, 2e-17, 2e-6, 2e-6, 2e-6, NAN, 2e-3])
    assert catalog.upper_limit[0].tolist() == [False] * 6 + [True]
