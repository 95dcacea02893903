import re
import tomllib
from pathlib import Path

import csed

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_every_licence_in_the_expression_has_its_text():
    shipped = {path.stem for pattern in PROJECT["license-files"] for path in ROOT.glob(pattern)}
    assert shipped - {"LICENSE", "NOTICE"} == set(PROJECT["license"].split(" AND "))


def test_the_notice_names_every_table_that_is_shipped():
    tables = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("src/csed/data/**/*.npz")}
    notice = (ROOT / "NOTICE").read_text("utf-8")
    assert tables
    assert [table for table in tables if table not in notice] == []


def test_the_version_is_the_same_everywhere():
    cited = re.search(r"^version: (\S+)", (ROOT / "CITATION.cff").read_text("utf-8"), re.M)[1]
    logged = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1]
    assert PROJECT["version"] == csed.__version__ == cited == logged
