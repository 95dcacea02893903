"""Opening libraries made from recipes. The shipped ones are built on first use, and then cached."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

lazy import filelock

from csed.cache import cache_folder
from csed.errors import InputError
from csed.models import store
from csed.models.built import BuiltLibrary, digest
from csed.models.flexible import FlexibleLibrary
from csed.models.recipe import SHIPPED, read_recipe, shipped_recipe, shipped_versions
lazy from csed.io.libraries.build import build_library


class ShippedLibrary(BuiltLibrary):
    """One that is pickled by name, and so is found in the cache of whichever machine unpickles it."""

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[str]]:
        return open_library, (self.source,)


def is_library(source: str | os.PathLike[str]) -> bool:
    """Whether this is the name of a shipped recipe or the folder of a built library."""
    return bool(shipped_recipe(source)) or Path(source, store.MANIFEST).is_file()


def open_library(source: str | os.PathLike[str]) -> BuiltLibrary | FlexibleLibrary:
    """A shipped library by name, such as ``classic`` or ``classic@1``, or a built one by its folder."""
    if not is_library(source):
        hint = "; build it first with `csed library build`" if Path(source).suffix == ".toml" else ""
        names = ", ".join(shipped_versions() if "@" in str(source) else SHIPPED)
        raise InputError(f"library {os.fspath(source)!r} is not a folder, nor one of {names}{hint}")
    return _cached(str(source), cache_folder()) if shipped_recipe(source) else open_folder(Path(source))


def open_folder(folder: Path) -> BuiltLibrary | FlexibleLibrary:
    """The library that `build_library` wrote."""
    return BuiltLibrary(folder) if "stars" in store.read(folder)[0] else FlexibleLibrary(folder.resolve())


def shipped_name(fingerprint: str) -> str | None:
    """The name and version, as in ``classic@1``, of the shipped library that has this fingerprint, if any."""
    return next((name for name in shipped_versions() if digest(read_recipe(name).table) == fingerprint), None)


@lru_cache
def _cached(name: str, cache: Path) -> BuiltLibrary | FlexibleLibrary:
    if (recipe := read_recipe(name)).is_flexible:
        return FlexibleLibrary(name)
    table = recipe.table
    folder = cache / f"{table['name']}-v{table['version']}-{digest(table)[:8]}-format{store.FORMAT}"
    with suppress(store.DamagedError):
        return ShippedLibrary(folder, name)

    try:
        cache.mkdir(parents=True, exist_ok=True)
        # Of many jobs that start at once, one builds; the others wait here, and then find its library.
        with filelock.FileLock(cache / f".{folder.name}.lock"):
            with suppress(store.DamagedError):
                return ShippedLibrary(folder, name)
            for remains in (folder, *cache.glob(f".{folder.name}.*.part")):
                shutil.rmtree(remains, ignore_errors=True)
            build_library(name, folder)
    except OSError as error:
        raise InputError(
            f"cannot build the library {name} in {cache} ({error}): set CSED_CACHE to a writable folder"
        ) from None
    return ShippedLibrary(folder, name)
