"""Fixtures: a folder in which to run the programs of MAGPHYS."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from magphys_case import CASES, make_libraries, run, write_inputs


@dataclass(frozen=True)
class Case:
    """One version's toy libraries, with the .lbr files that csed made from them."""

    version: str
    libraries: Path
    made: Path
    environment: dict

    @property
    def suffix(self):
        return "_highz" if self.version == "highz" else ""

    @property
    def expected(self):
        return CASES / self.version

    def run(self, program, *answers):
        return run(program + self.suffix * (program != "make_zgrid"), *answers)


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    result = {}
    for version in ("classic", "highz"):
        libraries, made = tmp_path_factory.mktemp(version), tmp_path_factory.mktemp(f"{version}_lbr")
        case = result[version] = Case(version, libraries, made, write_inputs(libraries, version))
        with pytest.MonkeyPatch.context() as patch:
            _enter(case, made, patch)
            make_libraries(case.suffix)
    return result


def _enter(case, folder, patch):
    patch.chdir(folder)
    for name, value in case.environment.items():
        patch.setenv(name, value)


def _working_copy(case, folder, patch):
    """Work in `folder`, with the case's .lbr files and with .dat files that a test may change."""
    shutil.copytree(case.made, folder, dirs_exist_ok=True)
    _enter(case, folder, patch)
    for name in ("USER_FILTERS", "USER_OBS"):
        patch.setenv(name, Path(shutil.copy(case.environment[name], folder)).name)
    return case


@pytest.fixture
def classic(cases, tmp_path, monkeypatch):
    return _working_copy(cases["classic"], tmp_path, monkeypatch)


@pytest.fixture
def highz(cases, tmp_path, monkeypatch):
    return _working_copy(cases["highz"], tmp_path, monkeypatch)


@pytest.fixture(params=["classic", "highz"])
def case(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def refused(capsys):
    """Check that a program fails with these words in one message, and leaves no file behind."""

    def check(action, *words):
        before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
        capsys.readouterr()
        assert action() == 1
        message = capsys.readouterr().err
        assert all(str(word) in message for word in words), message
        assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before

    return check


@pytest.fixture
def small(shared, tmp_path, monkeypatch):
    """Work in an empty folder with the reference case."""
    folder = shared / "legacy" / "small"
    files = {
        "FILTERS": "FILTERBIN.RES",
        "OPTILIB": "OptiLIB_cb07.bin",
        "OPTILIBIS": "OptiLIBis_cb07.bin",
        "IRLIB": "InfraredLIB.bin",
        "USER_FILTERS": "filters.dat",
        "USER_OBS": "observations.dat",
    }
    monkeypatch.chdir(tmp_path)
    for name, file in files.items():
        monkeypatch.setenv(name, str(folder / file))
    return folder
