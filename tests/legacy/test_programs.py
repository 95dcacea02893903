"""The programs and ``csed fit --legacy``, beside what the Fortran wrote for the same input."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from magphys_case import make_libraries, run

import csed
from csed.cli import main
from csed.io.magphys.fit_layout import BLOCKS
from csed.io.magphys.libraries import open_folder
from csed.io.magphys.versions import VERSIONS

GALAXIES = ("sharp", "broad", "far")


def outline(lines):
    """All the text, and where each number ends."""
    return [line if "#" in line else [word.end() for word in re.finditer(r"\S+", line)] for line in lines]


def numbers(lines):
    return np.array([word for line in lines if "#" not in line for word in line.split()], float)


def both(case, name):
    return Path(name).read_text().splitlines(), (case.expected / name).read_text().splitlines()


def test_grid_and_magnitudes(case):
    assert Path("zlibs.dat").read_text() == (case.expected / "zlibs.dat").read_text()
    names = sorted(path.name for path in case.expected.glob("*.lbr"))
    assert sorted(path.name for path in Path().glob("*.lbr")) == names
    assert len(names) == 4
    for name in names:
        ours, fortran = both(case, name)
        assert outline(ours) == outline(fortran)
        np.testing.assert_allclose(numbers(ours), numbers(fortran), rtol=1e-12, atol=1.01e-4)


@pytest.mark.parametrize("row", [1, 2, 3])
def test_fit_file(case, row):
    assert case.run("fit_sed", row) == 0
    name = f"{GALAXIES[row - 1]}.fit"
    ours, fortran = both(case, name)
    assert outline(ours) == outline(fortran)
    np.testing.assert_allclose(numbers(ours[:15]), numbers(fortran[:15]), rtol=1.1e-3)

    ours, fortran = csed.read_fit(name), csed.read_fit(case.expected / name)
    for block in BLOCKS[case.version]:
        np.testing.assert_array_equal(ours.pdf(block.name)[0], fortran.pdf(block.name)[0])
        np.testing.assert_allclose(ours.pdf(block.name)[1], fortran.pdf(block.name)[1], atol=2e-3)
        step = VERSIONS[case.version].conventions.bins[block.name].step
        # The Fortran pins temperatures to the ends of its grid.
        free = fortran.percentiles(block.name) < block.high - step
        np.testing.assert_allclose(
            ours.percentiles(block.name)[free], fortran.percentiles(block.name)[free], atol=1.3 * step
        )


@pytest.mark.parametrize("row", [1, 3])
def test_sed_file(case, row):
    assert case.run("fit_sed", row) == 0
    name = GALAXIES[row - 1]
    lines = Path(f"{name}.sed").read_text().splitlines()
    assert len(lines) == 10 + {"classic": 12816, "highz": 13116}[case.version]
    ours, fortran = (
        lines[:10] + lines[10::80],
        (case.expected / f"{name}.sed.thinned").read_text().splitlines(),
    )
    assert outline(ours) == outline(fortran)
    np.testing.assert_allclose(numbers(ours[:10]), numbers(fortran[:10]), rtol=1.1e-3)
    ours, fortran = (numbers(lines[10:]).reshape(-1, 3) for lines in (ours, fortran))
    np.testing.assert_allclose(ours[:, :2], fortran[:, :2], atol=1e-4)
    has_stars = fortran[:, 0] < np.log10(3.6e8 * (1 + csed.read_fit(f"{name}.fit").redshift))
    np.testing.assert_allclose(ours[has_stars, 2], fortran[has_stars, 2], atol=1e-4)


def test_one_command_writes_what_four_programs_do(case):
    make_libraries(case.suffix, grid="N")
    assert main(["fit", "--legacy", "--out", "out"]) == 0
    table = Table.read("out/results.fits")
    for row, name in enumerate(GALAXIES):
        assert case.run("fit_sed", row + 1) == 0
        for file in (f"{name}.fit", f"{name}.sed"):
            one, four = (path.read_text().splitlines() for path in (Path("out", file), Path(file)))
            assert outline(one) == outline(four)
            # Sums in another order can change the last digit of a magnitude.
            np.testing.assert_allclose(numbers(one[:15]), numbers(four[:15]), rtol=1e-3)
            np.testing.assert_allclose(numbers(one[15:]), numbers(four[15:]), atol=2e-4)
        assert table["i_sfh"][row] == csed.read_fit(f"{name}.fit").i_sfh
    note = Path("out/magphys_files.txt").read_text()
    assert f"csed {csed.__version__}" in note
    assert "OptiLIB_toy.bin" in note
    assert csed.read_results("out").refit(0).i_ir == table["i_ir"][0]


def test_one_command_on_lbr_files_needs_no_curves_and_writes_no_sed(case, monkeypatch):
    monkeypatch.delenv("FILTERS")
    assert (
        main(["fit", "observations.dat", "--filters=filters.dat", "--library=.", "--out=out", "--legacy"])
        == 0
    )
    assert case.run("fit_sed", 2) == 0
    assert Path("out/broad.fit").read_bytes() == Path("broad.fit").read_bytes()
    assert not list(Path("out").glob("*.sed"))
    assert "only magnitudes" in Path("out/magphys_files.txt").read_text()


def test_interpolated_binary_library_agrees_with_the_programs(case):
    assert (
        main(["fit", "observations.dat", "--filters=filters.dat", f"--library={case.libraries}", "--out=o"])
        == 0
    )
    result, fortran = Table.read("o/results.fits")[0], csed.read_fit(case.expected / "sharp.fit")
    assert (result["i_sfh"], result["i_ir"]) == (fortran.i_sfh, fortran.i_ir)
    assert result["log_mstar_best"] == pytest.approx(fortran.best["log_mstar"], abs=2e-3)


@pytest.mark.parametrize(
    ("name", "cause"), [("../up", "safe file name"), (".x", "safe file name"), ("broad", "several rows")]
)
def test_one_command_refuses_names_before_it_fits(classic, name, cause, capsys):
    path = Path("observations.dat")
    path.write_text(path.read_text().replace("far", name))
    assert main(["fit", "--legacy", "--out", "out"]) == 1
    assert re.search(f"observations.dat.*{cause}", capsys.readouterr().err)
    assert not list(Path().rglob("*.fit"))


def test_declared_limit_is_not_printed_as_a_detection(case):
    path = Path("observations.dat")
    header, row = (line.split() for line in path.read_text().splitlines()[:2])
    row[-1] = f"-{row[-1]}"
    path.write_text(f"{' '.join(header)}\n{' '.join(row)}\n")
    assert main(["fit", "--legacy", "--limits=cigale", "--unit=Jy", "--out=out"]) == 0
    file = csed.read_fit("out/sharp.fit")
    assert file.luminosity[-1] == pytest.approx(
        -csed.read_fit(case.expected / "sharp.fit").luminosity[-1], 1e-3
    )
    assert not file.flux[-1] > 0


def test_one_command_refuses_half_an_environment(classic, monkeypatch, refused):
    monkeypatch.delenv("IRLIB")
    refused(lambda: main(["fit", "--legacy", "--out", "out"]), "IRLIB is not")


def test_libraries_pickle_small(case):
    for folder in (case.libraries, case.made):
        library = open_folder(folder)
        assert library.parameters
        data = pickle.dumps(library)
        assert len(data) < 4000
        assert pickle.loads(data).conventions is VERSIONS[case.version].conventions


def test_without_binary_libraries_there_is_a_fit_and_a_reason(classic, monkeypatch, capsys):
    monkeypatch.setenv("OPTILIBIS", "gone.bin")
    assert run("fit_sed", 1) == 0
    assert re.search("sharp.sed is not written.*OPTILIBIS names gone.bin", capsys.readouterr().err)
    assert Path("sharp.fit").exists()
    assert not Path("sharp.sed").exists()


def test_sed_is_written_last(classic, monkeypatch):
    order, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda self, to: order.append(to.name) or replace(self, to))
    assert run("fit_sed", 1) == 0
    assert order == ["sharp.fit", "sharp.sed"]


def test_results_do_not_depend_on_threads(classic, monkeypatch):
    monkeypatch.setattr("csed.io.magphys.streams._MODELS_PER_READ", 5)
    written = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        make_libraries()
        assert run("fit_sed", 2) == 0
        written.append({path.name: path.read_bytes() for path in Path().iterdir()})
    assert written[0] == written[1]


def test_results_do_not_depend_on_the_passes_over_the_files(classic, monkeypatch):
    written = []
    for out, size, stragglers in (("one", 10**9, 16), ("many", 1, 1)):
        monkeypatch.setattr("csed.io.magphys.binary_library._BATCH_BYTES", size)
        monkeypatch.setattr("csed.io.magphys.binary_library._STRAGGLERS", stragglers)
        assert main(["fit", "--legacy", "--out", out]) == 0
        written.append({path.name: path.read_bytes() for path in Path(out).glob("*.fit")})
    assert len(written[0]) > 1
    assert written[0] == written[1]


def test_fit_sed_loads_no_heavy_package(classic):
    code = (
        "import sys; from csed.cli.magphys import fit_sed; assert fit_sed() == 0;"
        "assert not {'astropy', 'scipy', 'matplotlib', 'sedpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], input="1\n", text=True, check=True)
    assert Path("sharp.sed").exists()


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        ("67.7,0.31,0.69", "Ho= 68. km/s/Mpc; Omega= 0.31; Omega_lambda= 0.69; .*:  8.61 Gyr; .*: 42.33$"),
        ("50 1 0", "Ho= 50. km/s/Mpc; Omega= 1.00; Omega_lambda= 0.00; .*:  7.10 Gyr; .*: 42.59$"),
    ],
)
def test_other_cosmologies(classic, answer, line):
    assert run("get_infrared_colors", 0.5, answer) == 0
    assert re.search(line, Path("infrared_dce08_z0.5000.lbr").read_text().splitlines()[0])


@pytest.mark.parametrize(
    ("program", "answers", "cause"),
    [
        ("make_zgrid", ["maybe"], "Y or N"),
        ("make_zgrid", [], "no answer"),
        ("get_optic_colors", ["0,5"], "one number"),
        ("get_optic_colors", ["25"], "to 20"),
        ("get_optic_colors", ["20"], "younger than the universe"),
        ("get_optic_colors", ["0.5", "0.7,0.3,0.7"], "H0,Omega"),
        ("fit_sed", ["sharp"], "row number"),
        ("fit_sed", ["4"], "galaxies 1 to 3"),
        ("fit_sed", ["0"], "galaxies 1 to 3"),
    ],
)
def test_bad_answers(classic, refused, program, answers, cause):
    refused(lambda: run(program, *answers), cause)


def test_unset_variable_is_named(classic, refused, monkeypatch):
    monkeypatch.delenv("USER_OBS")
    refused(lambda: run("fit_sed", 1), "USER_OBS")


def compare(shared, expected):
    command = [sys.executable, shared / "tools" / "compare_legacy.py", expected, "."]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_reference_case(shared, small):
    make_libraries()
    assert [run("fit_sed", row) for row in range(1, 8)] == [0] * 7
    assert compare(shared, small / "expected") == "21 of 21 files agree\n"


def test_full_size_reference(shared, tmp_path, monkeypatch):
    bench = shared / "bench"
    monkeypatch.chdir(tmp_path)
    for path in [*bench.glob("*.lbr"), bench / "zlibs.dat"]:
        Path(path.name).symlink_to(path)
    monkeypatch.setenv("USER_FILTERS", str(bench / "filters.dat"))
    monkeypatch.setenv("USER_OBS", str(bench / "observations.dat"))
    assert [run("fit_sed", first + row) for first in range(0, 240, 40) for row in (1, 2)] == [0] * 12
    assert compare(shared, bench / "expected") == "12 of 12 files agree\n"
