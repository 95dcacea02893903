"""What ``--legacy`` adds to ``csed fit``."""

import argparse
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from csed.errors import InputError
from csed.fitter import Fitter
from csed.io.magphys import zlibs
from csed.io.magphys.binary_library import ENVIRONMENT, BinaryLibrary
from csed.io.magphys.fit_layout import BLOCKS
from csed.io.magphys.libraries import open_files
from csed.io.magphys.versions import Version
from csed.models import mass_to_light
from csed.models.library import Library
from csed.photometry.catalog import Catalog
from csed.survey.folder import Folder
from csed.survey.magphys_files import MagphysFiles


def open_library(arguments: argparse.Namespace, load: Callable[[str | None], Library]) -> Library:
    """The library that the environment names, or else the one that `load` makes of ``--library``."""
    named = {name: Path(os.environ[name]) for name in ENVIRONMENT if os.environ.get(name)}
    if arguments.library or not named:
        return load(arguments.library)
    if unset := [name for name in ENVIRONMENT if name not in named]:
        raise InputError(
            f"{next(iter(named))} is set but {unset[0]} is not: set all three, or give --library"
        )
    return open_files(list(named.values()))


def follow(arguments: argparse.Namespace, library: Library, version: Version) -> None:
    """Set the arguments that follow from the environment, and from writing the files of this version."""
    reported = {parameter.name for parameter in library.parameters}.union(mass_to_light.BANDS)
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


def planned(library: Library, catalog: Catalog) -> Library:
    """Have ``.bin`` files integrated at the very redshifts of the catalogue."""
    if not isinstance(library, BinaryLibrary):
        return library
    problems = catalog.problems()
    wanted = {zlibs.as_listed(max(z, 0)) for row, z in enumerate(catalog.redshift) if row not in problems}
    return replace(library, redshifts=tuple(sorted(wanted)))


def product(arguments: argparse.Namespace, fitter: Fitter, version: Version) -> MagphysFiles:
    """The product that writes MAGPHYS's files."""
    ledger, name = Folder(arguments.out).ledger, str(arguments.catalog)
    return MagphysFiles(ledger, name, version, fitter.library, fitter.conventions, fitter.exact)
