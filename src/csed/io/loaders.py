"""Turns the names and paths that users give into libraries and filters."""

import os
from collections.abc import Iterable
from pathlib import Path

from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.photometry.bands import Filter
lazy from csed.io.libraries import builtin
lazy from csed.io.magphys.filters import read_filters
lazy from csed.io.magphys.libraries import open_files, open_folder
lazy from csed.io.magphys.versions import VERSIONS
lazy from csed.photometry.filters import as_filters

DEFAULT_LIBRARY = "general"
SUMMED_LIBRARY = "classic"  # the default where a plain sum is asked for

PathLike = str | os.PathLike[str]


def load_library(source: PathLike | Library | None = None) -> Library:
    """A built-in library by name, a built one, a folder of MAGPHYS's, or a path list of its ``.bin``."""
    if source is not None and not isinstance(source, str | os.PathLike):
        return source
    source = DEFAULT_LIBRARY if source is None else source
    files = [Path(part) for part in os.fspath(source).split(os.pathsep)]
    if builtin.is_library(source) or not (Path(source).is_dir() or len(files) == 3):
        return builtin.open_library(source)
    return open_folder(Path(source)) if Path(source).is_dir() else open_files(files)


def load_filters(
    source: PathLike | Iterable[str | Filter], filterbin: PathLike | None = None, *, curves: bool = True
) -> tuple[Filter, ...]:
    """Filters from a list of names and `Filter` objects, or from the path of a MAGPHYS ``filters.dat``."""
    if isinstance(source, str | os.PathLike):
        return read_filters(Path(source), None if filterbin is None else Path(filterbin), curves=curves)
    return as_filters(source)


def load_conventions(name: str, library: Library) -> Conventions:
    """The conventions that results record under `name`: the library's own, or a version of MAGPHYS's."""
    if name == library.conventions.name:
        return library.conventions
    return {version.conventions.name: version.conventions for version in VERSIONS.values()}[name]
