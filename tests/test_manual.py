"""The manual's examples run. docs/architecture.md says which blocks do."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from astropy.table import Table, vstack

import csed
from csed.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:`(?P<named>[\w.]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"# (\w+\.\w+)\n")
IDS = ["NGC4321", "NGC4254", "mock3", "mock4"]
# A page's examples may be alternatives, so every command but these may replace an earlier one's files.
REPLACE_NOTHING = {"check", "merge", "plot", "filters", "info"}
# Examples whose sizes are cut here, to keep the tests quick.
SMALLER = {"count = 200_000": "count = 2_000", "csed validate ": "csed validate --n 20 "}


def examples(page):
    """The blocks of a page to run or to save, each as its language, its file's name or None, and its text."""
    for block in BLOCK.finditer(page.read_text("utf-8")):
        language, text = block["language"], block["text"]
        for large, small in SMALLER.items():
            text = text.replace(large, small)
        name = first[1] if (first := FILE_NAME.match(text)) else block["named"]
        is_file = name and Path(name).suffix == {"python": ".py", "toml": ".toml"}.get(language)
        if is_file or language == "python" or (language == "sh" and commands(text)):
            yield language, name if is_file else None, text


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    found = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("csed ")]
    return [words if words[0] in REPLACE_NOTHING else [*words, "--overwrite"] for words in found]


def case(page):
    marks = [pytest.mark.conformance] if "candels.dat" in page.read_text("utf-8") else []
    return pytest.param(page, id=page.stem, marks=marks)


PAGES = [case(page) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if any(examples(page))]


def add_distant_red_galaxy(row):
    bands = [name.removesuffix("_err") for name in row.colnames if name.endswith("_err")]
    mocks = csed.draw_mocks(100, bands, redshift=0.7, noise=0.05)
    passive = mocks.truth["log_ssfr"].argmin()
    row["redshift"] = 0.7
    for band, flux, error in zip(
        bands, mocks.catalog.flux[passive], mocks.catalog.error[passive], strict=True
    ):
        row[band], row[f"{band}_err"] = flux, error


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder of the files that pages take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    # Zero points need this many galaxies.
    simulated = vstack([Table.read(ROOT / "examples/simulated.csv", comment="#")] * 4)[:40]
    table = simulated[: len(IDS)].copy()
    table["id"], table["field"] = IDS, ["north", "north", "south", "south"]
    add_distant_red_galaxy(table[-1])
    table.meta.clear()
    for name in ("galaxies.csv", "galaxies.fits", "catalog.fits"):
        table.write(folder / name)
    simulated.write(folder / "catalog.csv")
    (folder / "columns.toml").write_text('ignore = ["field"]\n')
    (folder / "CTIO_U.dat").write_text("3200 0\n3600 1\n4000 0\n")
    for name in ("spiral", "NGC0628"):
        shutil.copy(ROOT / "tests/legacy/cases/classic/sharp.fit", folder / f"{name}.fit")
    shutil.copy(ROOT / "tests/legacy/cases/classic/sharp.sed.thinned", folder / "NGC0628.sed")
    fitter = csed.Fitter(csed.load_catalog(table).filters, threads=1)
    extras = {"keep_weights": True, "samples": 100, "rest_frame": [], "keep_columns": ["field"]}
    fitter.fit_catalog(table, out=folder / "finished", **extras)
    return folder


def candels(shared):
    """The start of the tutorial's catalogue."""
    lines = (shared / "real/candels/z1_fluxes.dat").read_text().splitlines(keepends=True)
    Path("candels.dat").write_text("".join(lines[:21]))


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, files, tmp_path, monkeypatch, request):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(vars(csed), "build_library", partial(csed.build_library, overwrite=True))
    blocks = list(examples(page))
    if request.node.get_closest_marker("conformance"):
        candels(request.getfixturevalue("shared"))
    for run in ("out", "run"):
        if not any(f'out="{run}"' in text for *_, text in blocks):
            shutil.copytree("finished", run)

    results = csed.read_results("finished")
    galaxy = results.galaxy(0)
    names = {"csed": csed, "results": results, "filters": results.filters, "fitter": results.fitter}
    names |= {"flux": galaxy.flux, "error": galaxy.error}
    for language, name, text in blocks:
        if name:
            Path(name).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for words in commands(text):
                assert main(words) == 0, shlex.join(words)


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in csed.__all__ if not re.search(rf":: csed\.{name}\b", reference)] == []
