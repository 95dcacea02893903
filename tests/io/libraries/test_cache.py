import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import numpy as np
import pytest

from csed import InputError
from csed.io.libraries import builtin
from csed.models import recipe


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and a shipped recipe called tiny."""
    (tmp_path / "tiny.toml").write_text('base = "classic"\n[stars]\ncount = 50\n[dust]\ncount = 40\n')
    monkeypatch.setitem(recipe.SHIPPED, "tiny", tmp_path / "tiny.toml")
    monkeypatch.setenv("CSED_CACHE", str(tmp_path / "cache"))
    # As if every call came from a new process.
    monkeypatch.setattr(builtin, "_cached", builtin._cached.__wrapped__)
    return tmp_path / "cache"


@pytest.fixture
def builds(monkeypatch):
    calls, real = [], builtin.build_library
    monkeypatch.setattr(builtin, "build_library", lambda *arguments: calls.append(real(*arguments)))
    return calls


def test_of_a_hundred_jobs_at_once_one_builds(cache, builds):
    with ThreadPoolExecutor(100) as pool:
        libraries = list(pool.map(builtin.open_library, ["tiny"] * 100))
    assert len(builds) == 1
    assert {library.folder.parent for library in libraries} == {cache}


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(5000)
        file.write(bytes(64))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "library.json").write_text("{"),
        lambda folder: (folder / "library.json").write_text(
            (folder / "library.json").read_text().replace("0.15", "0.25")
        ),
        lambda folder: (folder / "dust.values.npy").unlink(),
        lambda folder: os.truncate(folder / "stars.spectra.npy", 1000),
        lambda folder: overwrite_middle(folder / "stars.spectra.npy"),
        lambda folder: folder.rename(folder.with_name(f".{folder.name}.killed.part")),
    ],
)
def test_a_damaged_cache_is_rebuilt(cache, builds, damage):
    first = builtin.open_library("tiny")
    spectra = np.array(first.emission.starlight.luminosity)
    damage(first.folder)
    np.testing.assert_array_equal(builtin.open_library("tiny").emission.starlight.luminosity, spectra)
    assert len(builds) == 2
    assert not list(cache.glob(".*.part"))


def test_a_copied_cache_is_used_without_writing(cache, builds, tmp_path, monkeypatch):
    first = builtin.open_library("tiny")
    copy = shutil.copytree(cache, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.setenv("CSED_CACHE", str(copy))
    monkeypatch.delattr(filelock, "FileLock")
    second = pickle.loads(pickle.dumps(first))
    assert (second.folder.parent, second.fingerprint, len(builds)) == (copy, first.fingerprint, 1)


def test_a_cache_that_cannot_be_written_names_the_remedy(cache):
    cache.write_text("a file")
    with pytest.raises(InputError, match="set CSED_CACHE"):
        builtin.open_library("tiny")


def test_a_built_library_that_is_damaged_or_too_new_is_refused(build):
    folder = build().folder
    overwrite_middle(folder / "stars.spectra.npy")
    with pytest.raises(InputError, match=r"damaged.*stars\.spectra\.npy has changed"):
        builtin.open_library(folder)
    (folder / "library.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2, which needs a newer csed"):
        builtin.open_library(folder)


def test_an_unknown_library_lists_the_shipped_ones():
    with pytest.raises(InputError, match="nor one of classic, extended, general, highz"):
        builtin.open_library("clasic")


def test_opening_a_library_imports_nothing_heavy(build):
    code = (
        "import sys; from csed.io.libraries.builtin import open_library; library = open_library(sys.argv[1]);"
        "library.parameters, library.conventions, library.stellar_prior;"
        "print(*{'astropy', 'scipy', 'filelock'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, build().source]).strip() == b""
