"""Tables in other programs' formats, and catalogues made for EAZY or FAST."""

import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from astropy.table import MaskedColumn, Table

from csed.errors import CsedWarning, InputError
from csed.io.catalog_loader import load_catalog
from csed.io.eazy_filters import STANDARD_NUMBERS, standard_filter

pytestmark = pytest.mark.filterwarnings("error::csed.errors.CsedWarning")

NAN = np.nan


def table(unit="mJy"):
    result = Table({"id": [7, 8], "z": [0.1, 0.25]})
    result["W1"] = MaskedColumn([2.0, 7.0], mask=[False, True], unit=unit)
    result["e_W1"] = MaskedColumn([0.5, 7.0], mask=[False, True], unit=unit)
    return result


def assert_read(catalog):
    assert (catalog.ids.tolist(), catalog.redshift.tolist()) == (["7", "8"], [0.1, 0.25])
    np.testing.assert_allclose([catalog.flux[:, 0], catalog.error[:, 0]], [[2e-3, NAN], [5e-4, NAN]])


@pytest.mark.parametrize("kind", ["ascii.mrt", "ascii.ipac", "parquet"])
def test_formats_that_astropy_writes(tmp_path, kind):
    table().write(tmp_path / "any", format=kind)
    assert_read(load_catalog(tmp_path / "any"))


@pytest.mark.parametrize("kind", ["ascii.mrt", "ascii.ipac"])
@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_other_line_ends(tmp_path, write, kind, end):
    table().write(tmp_path / "any", format=kind)
    assert_read(load_catalog(write((tmp_path / "any").read_text().replace("\n", end))))


def test_parquet_from_pandas(tmp_path):
    frame = table(None).to_pandas().astype({"id": str})
    frame.set_index("id").to_parquet(tmp_path / "a.parquet")
    assert_read(load_catalog(tmp_path / "a.parquet", unit="mJy"))


@pytest.mark.parametrize("name", ["astropy.hdf5", "arrays.hdf5"])
def test_hdf5(name):
    """Each holds `table`: as make_hdf5.py writes it, by astropy and as a group of arrays."""
    assert_read(load_catalog(Path(__file__).with_name(name)))


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["All fluxes in mJy"])
    sheet = book.create_sheet("data")
    for row in (["My\ngalaxies"], [], ["id", "z", "W1", "e_W1"], [7, 0.1, 2, 0.5], [8, 0.25]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_read(load_catalog(tmp_path / "a.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"one sheet.*'data', 'data Copy'"):
        load_catalog(tmp_path / "a.xlsx")


def test_sextractor(write):
    names = ["NUMBER  Running object number", "Z", "FLUX_W1  Flux  [mJy]", "FLUXERR_W1  RMS error  [mJy]"]
    header = "".join(f"# {number:3} {name}\n" for number, name in enumerate(names, 1))
    assert_read(load_catalog(write(f"{header}7 0.1 2 0.5\n8 0.25 -99 -99\n", "a.cat")))


def test_vizier(write):
    start = "#\n#   VizieR Astronomical Server\n#Column\tW1\t(F5.1)\tFlux, in mJy\t[ucd=phot.flux]\n"
    rows = "recno\tz\tW1\te_W1\n \t \tmJy\tmJy\n-----\t----\t--\t---\n7\t0.1\t2.0\t0.5\n8\t0.25\t   \t   \n"
    assert_read(load_catalog(write(start + rows, "asu.tsv")))
    rule = "-" * 80
    columns = ["1-  1  I1  ---  id  Id", "3-  6  F4.2  ---  z  Redshift"]
    columns += ["8- 10  F3.1  mJy  W1  ? Flux", "12- 14  F3.1  mJy  e_W1  ? Its error"]
    heading = ["Byte-by-byte Description of file: table1.dat", rule, " Bytes Format Units Label Explanations"]
    write("\n".join(["A title", *heading, rule, *columns, rule, ""]), "ReadMe")
    assert_read(load_catalog(write("7 0.10 2.0 0.5\n8 0.25        \n", "table1.dat")))


def test_damaged_files_are_refused_by_their_format(tmp_path):
    with zipfile.ZipFile(tmp_path / "workbook", "w") as archive:
        archive.writestr("a.txt", "")
    (tmp_path / "hdf5").write_bytes(b"\x89HDF\r\n\x1a\n")
    (tmp_path / "parquet").write_bytes(b"PAR1")
    for name in ("workbook", "hdf5", "parquet"):
        with pytest.raises(InputError, match=rf"damaged.*read as (a )?{name}"):
            load_catalog(tmp_path / name)


def test_one_long_cell_takes_no_more_memory_than_its_own(write):
    path = write("z,W1,W1_err,note\n" + f"0.1,2,0.5,{'x' * 100_000}\n" + "0.1,2,0.5,ok\n" * 500)
    tracemalloc.start()
    catalog = load_catalog(path, unit="mJy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(catalog) == 501
    assert peak < 50e6  # a fixed width would take 200 MB


class TestEazy:
    ROWS = "7 10 1 20 2 0.5\n8 -100 1 20 -1 -1\n"
    TRANSLATION = "f_a F2\ne_a E2 2.0\nf_b F1\ne_b E1\nzs z_spec\nf_absent F9\n"
    CURVES = "3 blue lambda_c= 4500\n1 4000 0\n2 4500 1\n3 5000 0\n3 red\n1 8000 0\n2 8500 1\n3 9000 0\n"

    @pytest.fixture
    def path(self, write):
        write(self.TRANSLATION, "field.translate")
        write(self.CURVES, "FILTER.RES.latest")
        return write(f"# id f_a e_a f_b e_b zs\n# id F5 E5 F6 E6 z_spec\n{self.ROWS}", "field.cat")

    def test_with_the_files_beside_it(self, path):
        with pytest.warns(CsedWarning, match="zero point of 25"):
            catalog = load_catalog(path)
        assert [band.nominal_wavelength for band in catalog.filters] == pytest.approx([0.45, 0.85])
        expected = np.array([[[20, 10], [NAN, NAN]], [[2, 2], [NAN, NAN]]]) * 3.6308e-7
        np.testing.assert_allclose([catalog.flux, catalog.error], expected, 1e-4)
        assert catalog.problems() == {1: "no redshift"}
        assert load_catalog(path, catalog.filters, unit="uJy").flux[0, 0] == pytest.approx(2e-5)

    @pytest.mark.parametrize(
        "parameters",
        ["CATALOG_FILE field.cat\nPRIOR_ABZP 23.9 # uJy", "CATALOG = 'field'\nAB_ZEROPOINT = 23.9"],
    )
    def test_the_parameter_file_that_names_it_gives_the_zero_point(self, path, write, parameters):
        write(parameters, "run.param")
        write("CATALOG_FILE other.cat\nPRIOR_ABZP 30", "zphot.param")
        assert load_catalog(path).flux[0, 0] == pytest.approx(2e-5)

    def test_files_elsewhere(self, path, tmp_path):
        (tmp_path / "data").mkdir()
        files = {"translate": tmp_path / "field.translate", "filter_res": tmp_path / "FILTER.RES.latest"}
        catalog = load_catalog(path.rename(tmp_path / "data/a.txt"), unit="ZP23.9", **files)
        assert catalog.flux[0, 0] == pytest.approx(2e-5)

    def test_standard_numbers_and_fasts_total_flux(self, write):
        path = write("# id F160 E160 F205 E205 z_spec TOT205\n7 10 1 20 2 0.5 30\n", "field.cat")
        with pytest.warns(CsedWarning, match="FILTER.RES.latest"):
            catalog = load_catalog(path, unit="uJy")
        assert dict(catalog.columns)["F160"] == "flux of F160 (sdss_z0) in uJy"
        np.testing.assert_allclose([catalog.flux[0], catalog.error[0]], [[15e-6, 30e-6], [1.5e-6, 3e-6]])
        assert all(standard_filter(number, "") for number in STANDARD_NUMBERS)

    def test_herschels_f250_is_no_filter_number(self, write):
        with pytest.raises(InputError, match="herschel_spire_250"):
            load_catalog(write(f"# id F250 E250 F350 E350 z\n{self.ROWS}", "atlas.cat"))

    @pytest.mark.parametrize(
        ("name", "content", "message"),
        [
            ("field.translate", TRANSLATION.replace("2\n", "3\n").replace("E2", "E3"), "1 to 2, and no 3"),
            ("field.translate", TRANSLATION.replace("e_b E1", ""), "none is its error E1"),
            ("field.translate", "f_a", "line 1"),
            ("FILTER.RES.latest", CURVES.replace("3 9000 0", ""), "filter 2 is cut short"),
        ],
    )
    def test_faulty_files(self, path, write, name, content, message):
        write(content, name)
        with pytest.raises(InputError, match=message):
            load_catalog(path, unit="uJy")
