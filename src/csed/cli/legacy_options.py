"""What ``--legacy`` adds to ``csed fit``."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from csed.errors import InputError
from csed.fitter import Fitter
from csed.legacy import zlibs
from csed.legacy.binary_library import ENVIRONMENT, BinaryLibrary
from csed.legacy.fit_layout import BLOCKS
from csed.legacy.libraries import open_files
from csed.legacy.output import MagphysFiles
from csed.legacy.versions import version_of
from csed.loaders import load_library
from csed.models.library import Library
from csed.photometry.catalog import Catalog


def open_library(arguments: argparse.Namespace) -> Library:
    """The library that the arguments or the environment name. Sets the arguments that follow from either."""
    named = {name: Path(os.environ[name]) for name in ENVIRONMENT if os.environ.get(name)}
    if arguments.library or not named:
        library = load_library(arguments.library or "classic")
    elif unset := [name for name in ENVIRONMENT if name not in named]:
        raise InputError(
            f"{next(iter(named))} is set but {unset[0]} is not: set all three, or give --library"
        )
    else:
        library = open_files(list(named.values()))
    version = version_of(library.conventions)
    reported = {parameter.name for parameter in library.parameters}
    if missing := [block.name for block in BLOCKS[version.name] if block.name not in reported]:
        raise InputError(
            f"--legacy: a .fit file needs {', '.join(missing)}, which this library does not have"
        )
    arguments.catalog = arguments.catalog or os.environ.get("USER_OBS")
    arguments.filters = arguments.filters or os.environ.get("USER_FILTERS")
    arguments.refine = False
    arguments.non_detections = arguments.non_detections or version.name
    # With MAGPHYS's own libraries the files are those that its programs would write.
    arguments.exact |= library.conventions is version.conventions
    return library


def planned(library: Library, catalog: Catalog) -> Library:
    """Have ``.bin`` files integrated at the very redshifts of the catalogue."""
    if not isinstance(library, BinaryLibrary):
        return library
    problems = catalog.problems()
    wanted = {zlibs.as_listed(max(z, 0)) for row, z in enumerate(catalog.redshift) if row not in problems}
    return replace(library, redshifts=tuple(sorted(wanted)))


def product(arguments: argparse.Namespace, fitter: Fitter, catalog: Catalog) -> MagphysFiles:
    """The product that writes MAGPHYS's files."""
    folder, name = Path(arguments.out).absolute(), str(arguments.catalog)
    return MagphysFiles(folder, name, fitter.library, fitter.conventions, fitter.exact)
