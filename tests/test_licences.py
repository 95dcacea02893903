import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_licence_in_the_expression_has_its_text():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    shipped = {path.stem for pattern in project["license-files"] for path in ROOT.glob(pattern)}
    assert shipped - {"LICENSE", "NOTICE"} == set(project["license"].split(" AND ")) - {"BSD-3-Clause"}


def test_the_notice_names_every_table_that_is_shipped():
    tables = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("src/csed/data/**/*.npz")}
    notice = (ROOT / "NOTICE").read_text("utf-8")
    assert tables
    assert [table for table in tables if table not in notice] == []
