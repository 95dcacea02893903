"""Each format on its own."""

import math
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from magphys_case import CASES, run

import csed
from csed.cli import main
from csed.errors import CsedWarning, InputError
from csed.io.magphys import text, zlibs
from csed.io.magphys.binary import Model, open_binary, write_binary
from csed.io.magphys.filterbin import read_filterbin, write_filterbin
from csed.io.magphys.filters import Entry, read_entries, read_filters, write_entries
from csed.io.magphys.libraries import open_folder
from csed.io.magphys.observations import read_measurements
from csed.io.magphys.standard_ids import STANDARD_IDS
from csed.io.magphys.streams import BinaryHistories
from csed.io.magphys.versions import CLASSIC
from csed.io.results.table import read_table
from csed.photometry.filters import named_filter

ties = st.integers(-(10**6), 10**6).map(lambda n: n / 2000)


@given(st.floats(-1e10, 1e10) | ties, st.integers(0, 4))
def test_fixed_numbers_are_printed_as_python_does(value, decimals):
    assert text.render([value], f"F10.{decimals}").decode() == f" {value:9.{decimals}f}\n"


@given(
    st.floats(allow_nan=False, allow_infinity=False) | ties | st.sampled_from([9.9996, 9.9995e-5, 1e22, 1e-5])
)
def test_scientific_numbers_are_printed_as_python_does_and_read_back(value):
    line = text.render([value], "E12.3")
    assert line.decode() == f"{value:12.3E}\n"
    assert text.parse(line, Path())[0] == pytest.approx([float(line)], rel=1e-14, abs=1e-322)


def test_fortran_spellings():
    assert (
        text.render([1e-5, np.inf, np.nan, 7], "E12.3E3 2F10.4 I3")
        == b"  1.000E-005  Infinity       NaN  7\n"
    )
    numbers, counts = text.parse(
        b" # 1 2\n1.5-100 +Infinity ****\r\n\n-.5 0.1234567890123456789012 2e3", Path()
    )
    np.testing.assert_allclose(numbers, [1.5e-100, np.inf, np.nan, -0.5, 0.1234567890123456789, 2e3])
    assert counts.tolist() == [0, 3, 0, 3]
    with pytest.raises(InputError, match=r"f\.lbr, line 2: '1\.2\.3'"):
        text.parse(b"1\n1.2.3\n", Path("f.lbr"))


@given(st.binary(max_size=40) | st.text("0123456789.+-E \n#", max_size=40).map(str.encode))
def test_any_bytes_parse_or_are_refused(content):
    try:
        numbers, counts = text.parse(content, Path())
    except InputError:
        return
    assert len(numbers) == counts.sum()
    assert len(counts) == content.count(b"\n") + 1


def test_grid_nodes():
    nodes = zlibs.grid_nodes(np.array([0.1049, 0.105, 0.1, 0.003, 1.1407]))
    np.testing.assert_allclose(nodes, [0, 0.1, 0.11, 1.14], atol=1e-7)


OBSERVED = "# name z\ng1 0.1 1.5e-3 2e-4 -99 0\ng2 0.2 3.0 0.5 0 0\n"


@pytest.mark.parametrize(
    "content",
    [
        OBSERVED,
        OBSERVED.replace(" ", "\t\t"),
        OBSERVED.replace(" ", ", "),
        OBSERVED.replace(" ", ";"),
        "\ufeff" + OBSERVED.replace("\n", "\r\n\r\n"),
        OBSERVED.replace("e-", "D-").replace("-99", "−99"),
        OBSERVED.replace("g1", '"g1"').replace("g2", "# a remark of 2017\n'g2'").rstrip(),
        "name,z,a,e,b,e\ng1,0.1,1.5e-3,2e-4,-99,\ng2,0.2,3.0,0.5,,\n,,,,,\n",
        "My galaxies\nname z\n" + OBSERVED,
    ],
)
def test_observations_as_typed(tmp_path, content):
    (tmp_path / "o.dat").write_text(content, "utf-8", newline="")
    ids, redshift, flux, error = read_measurements(tmp_path / "o.dat", 2)
    assert (ids, redshift.tolist()) == (["g1", "g2"], [0.1, 0.2])
    assert (flux.tolist(), error.tolist()) == ([[1.5e-3, -99], [3, 0]], [[2e-4, 0], [0.5, 0]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OBSERVED.replace(".", ","), "line 2.*decimal commas"),
        (OBSERVED.replace(" ", ";").replace(".", ","), "line 2.*decimal commas"),
        (OBSERVED.replace(" 0 0", ""), "line 3.*has 3 numbers.*need 5"),
        (OBSERVED.replace("3.0", "<3"), "line 3.*column 3"),
        (OBSERVED.replace("g2", "NGC 2"), "line 3.*more fields"),
        (OBSERVED.partition("\n")[2], "line 1 is a galaxy"),
        ("# name z\n", "no galaxies"),
        ("\0".join(OBSERVED), "UTF-8"),
    ],
)
def test_ambiguous_observations(tmp_path, content, cause):
    (tmp_path / "o.dat").write_text(content)
    with pytest.raises(InputError, match=f"o.dat.*{cause}"):
        read_measurements(tmp_path / "o.dat", 2)


def test_further_columns_are_ignored_if_they_are_meant(tmp_path):
    (tmp_path / "o.dat").write_text(OBSERVED)
    with pytest.warns(CsedWarning, match="line 2 has 6 fields.*make 4"):
        *_, flux, _ = read_measurements(tmp_path / "o.dat", 1, spare_columns=True)
    assert flux.tolist() == [[1.5e-3], [3]]


def test_filter_list_round_trip(tmp_path):
    entries = [Entry("u'", 0.355, 229), Entry("24 µm", 24.0, 157, fitted=False), Entry("F/1,2", 1e5, 3)]
    write_entries(tmp_path / "f.dat", entries)
    assert read_entries(tmp_path / "f.dat") == entries
    with (tmp_path / "f.dat").open("a") as file:
        file.write("\n# SCUBA 850 163 1\n")
    assert read_entries(tmp_path / "f.dat") == entries


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("u 0.35 229 1\n", "line 1 is a band"),
        ("#\nu 0,35 229 1\n", "line 2.*decimal point"),
        ("#\nu 0.35 229\n", "line 2"),
        ("#\n# u 0.35 229 1\ng 0.47 230 1\n", "line 2.*commented out"),
        ("#\nu 0.35 229 1\n#g 0.47 230 1\n", "line 3.*commented out"),
        ("#\n", "no bands"),
        ("#\nu 0.35 9999 1\n", r"unknown filter id 9999 \(u\).*FILTERS"),
        ("#\ng 0.478 333 1\n", "unknown filter id 333"),
        ("#\nu 3550 229 1\n", "u is listed at 3550 µm.*lies at 0.35"),
    ],
)
def test_bad_filter_lists(tmp_path, content, cause):
    (tmp_path / "f.dat").write_text(content)
    with pytest.raises(InputError, match=f"f.dat.*{cause}"):
        read_filters(tmp_path / "f.dat")


@pytest.mark.parametrize(("entry", "is_refused"), [((0.54, 1), False), ((0.47, 1), True), ((0.47, 0), False)])
def test_wavelength_checks(classic, entry, is_refused):
    write_entries(Path("f.dat"), [Entry("r", entry[0], 4, bool(entry[1]))])
    with pytest.raises(InputError) if is_refused else pytest.warns(CsedWarning) as caught:
        read_filters(Path("f.dat"))
    assert "lies at 0.62" in str(caught.value if is_refused else caught[0].message)


def test_standard_ids_are_named_curves(tmp_path):
    write_entries(tmp_path / "f.dat", [Entry("K", 2.2, 122), Entry("250", 250, 172, fitted=False)])
    k, spire = read_filters(tmp_path / "f.dat")
    assert (k.name, k.nominal_wavelength, spire.fitted) == ("K", 2.2, False)
    np.testing.assert_array_equal(k.response, named_filter("twomass_Ks").response)


def test_standard_ids_lie_where_the_stored_curves_do(shared):
    stored = read_filterbin(shared / "real" / "filters" / "FILTERBIN_2018.RES")
    for id, name in STANDARD_IDS.items():
        old, new = (
            np.trapezoid(c.response * c.wavelength.astype(float), c.wavelength)
            / np.trapezoid(c.response, c.wavelength)
            for c in (stored[id - 1], named_filter(name))
        )
        assert new / old == pytest.approx(1, abs=0.06 if id == 170 else 0.035), name


def test_real_filter_files(shared, tmp_path):
    for path, count, width in (
        ("legacy/small/FILTERBIN.RES", 327, 64),
        ("real/filters/FILTERBIN_2016.RES", 449, 75),
    ):
        curves = read_filterbin(shared / path)
        assert len(curves) == count
        write_filterbin(tmp_path / "copy", curves, width)
        assert (tmp_path / "copy").stat().st_size == (shared / path).stat().st_size
        assert read_filterbin(tmp_path / "copy")[122].label.startswith("GALEX 1520")
    (tmp_path / "cut").write_bytes((shared / path).read_bytes()[:-8])
    with pytest.raises(InputError, match="cut is truncated"):
        read_filterbin(tmp_path / "cut")
    for wrong in (Entry("g", 0.478, 333), Entry("SABOCA", 350, 362)):
        write_entries(tmp_path / "f.dat", [wrong])
        with pytest.raises(InputError, match=f"curve of id {wrong.id}"):
            read_filters(tmp_path / "f.dat", shared / path)


def test_binary_round_trip(case):
    for variable in ("OPTILIB", "IRLIB"):
        file = open_binary(Path(os.environ[variable]))
        assert file.kind == f"{case.version} {'dust' if variable == 'IRLIB' else 'stellar'}"
        write_binary(Path("copy.bin"), file.version, file.wavelength, map(file.model, range(len(file))))
        assert Path("copy.bin").read_bytes() == file.path.read_bytes()
        assert file.seek(5).fields == file.model(5).fields
        assert file.seek(len(file)) is None


def test_folder_needs_exactly_one_library(classic):
    shutil.copytree(classic.libraries, "two")
    assert open_folder("two").fingerprint == open_folder(classic.libraries).fingerprint
    shutil.copy("two/OptiLIB_toy.bin", "two/OptiLIB_other.bin")
    with pytest.raises(InputError, match=r"OptiLIB_other\.bin.*name three"):
        open_folder("two")
    Path("two/OptiLIBis_toy.bin").unlink()
    with pytest.raises(InputError, match="halves"):
        open_folder("two")
    with pytest.raises(InputError, match="no library"):
        open_folder(CASES)


def test_fingerprint_follows_the_models(classic):
    assert open_folder(".").fingerprint == open_folder(classic.made).fingerprint
    path = Path("infrared_dce08_z0.6200.lbr")
    path.write_bytes(path.read_bytes()[:-5] + b"0000\n")
    assert open_folder(".").fingerprint != open_folder(classic.made).fingerprint


def test_a_run_notices_any_edit_of_a_large_binary_library(classic, monkeypatch, capsys):
    def fit(out):
        return main(["fit", "observations.dat", "--filters=filters.dat", "--library=large", f"--out={out}"])

    monkeypatch.setattr("csed.io.magphys.fingerprint._BUDGET", 1000)
    monkeypatch.setattr("csed.io.magphys.fingerprint._BLOCK", 100)
    shutil.copytree(classic.libraries, "large")
    assert fit("out") == 0
    # A stored run may have the digest of the sampled blocks and no checksum.
    whole = csed.read_results("out").settings["library"]
    sampled, _ = whole.split("-")
    settings = shutil.copytree("out", Path("sampled")) / "csed-run" / "run.json"
    settings.write_text(settings.read_text().replace(whole, sampled))
    fits.setval("sampled/results.fits", "LIBHASH", value=sampled, ext=1)
    assert fit("out") == fit("sampled") == 0
    assert csed.read_results("sampled").fitter.library.fingerprint == whole

    path = open_folder("large").paths[2]
    content = bytearray(path.read_bytes())
    content[-8] ^= 1
    path.write_bytes(content)
    assert open_folder("large").fingerprint.startswith(sampled)
    assert fit("out") == 1
    assert f"library was {whole}" in capsys.readouterr().err


def test_histories_conserve_mass(case):
    emission = open_folder(case.libraries).emission
    index, age = np.array([3, 20]), emission.stars.values["age"]
    formed = emission.histories.formed(index, np.array([0, 2e10]))
    np.testing.assert_allclose(formed, [[0, 1.8]] * 2, rtol=2e-4)
    rate = emission.histories.rate(index[1:], np.array([0, 1.01 * age[20]]))[0]
    np.testing.assert_allclose(rate, [10 ** emission.stars.values["log_sfr_10myr"][20], 0], rtol=0.02)


def test_official_histories(shared, tmp_path):
    lines = (shared / "real" / "official" / "two_stellar_models.txt").read_text().splitlines()
    parameters, records = ([np.array(lines[k].split(), float) for k in (n, n + 4)] for n in (2, 3))
    models = [Model({}, np.ones((2, 2)), record[1:-5].reshape(-1, 2)) for record in records]
    write_binary(tmp_path / "two.bin", CLASSIC, np.array([1.0, 2.0]), models)
    histories, both = BinaryHistories([open_binary(tmp_path / "two.bin")], np.ones(2)), np.arange(2)

    mass, windows = np.array(parameters)[:, 7], np.array([1e7, 1e8, 1e9, 2e9])
    np.testing.assert_allclose(histories.formed(both, np.array([2e10]))[:, 0], mass, rtol=1e-5)
    np.testing.assert_allclose(
        histories.formed(both, windows) / windows, [r[-4:] for r in records], rtol=0.02
    )
    # Sampling at steps of 0.05 dex misses one model's bursts and stretches the other's.
    lookback = 10 ** np.arange(6, 10.14, 0.05)
    assert np.all(abs(np.trapezoid(histories.rate(both, lookback), lookback) / mass - 1) > 0.5)


def test_read_fit():
    file = csed.read_fit(CASES / "highz" / "broad.fit")
    _, redshift, flux, error = read_measurements(CASES / "highz" / "observations.dat", 14)
    assert (file.name, file.version, file.redshift, file.bands[-1]) == ("broad", "highz", redshift[1], "VLA")
    assert np.flatnonzero(file.upper_limit).tolist() == [11]
    expected = np.where(flux[1] > 0, flux[1], np.where(file.upper_limit, 0, np.nan))
    np.testing.assert_allclose(file.flux, expected, rtol=6e-4)
    np.testing.assert_allclose(file.error, error[1] + 0 * expected, rtol=6e-4)
    with pytest.raises(InputError, match="no parameter 'mass'"):
        file.percentiles("mass")


def test_read_fit_with_numbers_run_together(tmp_path):
    lines = (CASES / "classic" / "sharp.fit").read_text().splitlines()
    lines[8] = "         9     41249123456.789    0.100000"
    (tmp_path / "a.fit").write_text("\r\n".join(lines))
    file = csed.read_fit(tmp_path / "a.fit")
    assert (file.i_ir, file.reduced_chi2) == (41249, 123456.789)


@pytest.mark.parametrize("kept", [0, 100, 3000, -3, -41])
def test_truncated_output(classic, kept):
    assert run("fit_sed", 1) == 0
    for name, read in (("sharp.fit", csed.read_fit), ("sharp.sed", csed.read_sed)):
        Path(name).write_bytes(Path(name).read_bytes()[:kept])
        with pytest.raises(InputError, match=f"{name}.*truncated"):
            read(name)


def test_official_files(shared, highz):
    folder = shared / "real" / "official"
    spiral, far = csed.read_fit(folder / "spiral.fit"), csed.read_fit(folder / "highz.fit")
    assert (spiral.i_sfh, spiral.i_ir, spiral.reduced_chi2) == (11194, 41249, 4.436)
    assert spiral.best["log_mstar"] == math.log10(2.566e10)
    assert np.isnan(spiral.flux[spiral.bands.index("H")])
    assert far.percentiles("t_dust").tolist() == [25.75, 29.45, 35.95, 43.45, 52.45]
    assert far.flux[1] == pytest.approx(6e-7, rel=1e-3)
    assert csed.read_fit(folder / "aperture.fit").percentiles("log_mstar")[2] == 7.002
    sed = csed.read_sed(folder / "highz.sed")
    assert (sed.parameters["q_ir"], sed.attenuated[0], sed.unattenuated[-1]) == (2.246, 0, 0)
    assert csed.read_sed(folder / "with_dust_column.sed").unattenuated[0] == pytest.approx(10**4.097)
    assert len(csed.read_sed(folder / "spiral.sed").wavelength) == 12816

    assert highz.run("fit_sed", 1) == 0
    for suffix, varying in (("fit", (1, 2, 3, 11, 12)), ("sed", ())):
        ours, official = (
            [
                line if "#" in line else len(line)
                for k, line in enumerate(path.read_text().split("\n"))
                if k not in varying
            ]
            for path in (Path(f"sharp.{suffix}"), folder / f"highz.{suffix}")
        )
        assert ours == official


def test_collect_gives_the_table_of_a_fit(classic):
    assert main(["fit", "--legacy", "--out", "out"]) == 0
    assert main(["collect", "out"]) == 1
    assert main(["collect", "out", "--out", "all.fits"]) == 0
    fitted, collected = Table.read("out/results.fits"), Table.read("all.fits")
    fitted.sort("id")
    assert collected.colnames == [name for name in fitted.colnames if name in collected.colnames]
    assert len(collected.colnames) == len(fitted.colnames) - 4 * 6 - len(["log_evidence"])
    for name in collected.colnames:
        if collected[name].dtype.kind == "f" and name != "n_eff":
            tolerance = {
                "rtol": 1e-3,
                "atol": 0 if name.startswith("model") else 0.051 if name[:2] == "t_" else 0.007,
            }
            np.testing.assert_allclose(collected[name], fitted[name], err_msg=name, **tolerance)
        elif name not in ("flags", "n_eff"):
            assert collected[name].tolist() == fitted[name].tolist(), name


def test_collect_a_mixed_tree(tmp_path, capsys):
    shutil.copytree(CASES, tmp_path / "runs")
    content = (CASES / "classic" / "sharp.fit").read_text()
    (tmp_path / "runs" / "empty.fit").touch()
    (tmp_path / "runs" / "näh.fit").write_text(re.sub(r"(?m)(?<=^    0\.0250).*", "         NaN", content))
    lines = content.splitlines(keepends=True)
    row = lines.index("# ... Ldust ...\n") - 1
    (tmp_path / "runs" / "pinned.fit").write_text(
        "".join([*lines[:row], "  7.002E+000" * 5 + "\n", *lines[row + 1 :]])
    )
    assert main(["collect", str(tmp_path / "runs")]) == 0
    assert "Of no use, with the reason as their status: 2" in capsys.readouterr().out

    rows = {row["id"]: row for row in read_table(tmp_path / "runs" / "results.fits")}
    assert len(rows) == 9
    assert "empty" in rows["empty"]["status"]
    assert "NaN" in rows["näh"]["status"]
    assert rows["pinned"]["flags"] == "grid_edge:log_mstar"
    assert np.isnan([rows["classic/far"][name] for name in ("a_v_p50", "model_VLA")]).all()
    assert rows["highz/far"]["a_v_p50"] == np.float32(
        csed.read_fit(CASES / "highz/far.fit").percentiles("a_v")[2]
    )
    assert main(["collect", str(tmp_path / "nothing")]) == 1
