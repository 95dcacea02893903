"""``csed library``: build a library from a recipe, or export one for the Fortran."""

import argparse
from pathlib import Path

from csed.errors import InputError
from csed.models.flexible import FlexibleLibrary
from csed.models.recipe import SHIPPED
lazy from csed.io.libraries.build import build_library
lazy from csed.io.libraries.builtin import open_library
lazy from csed.io.magphys.export import export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action")
    build = actions.add_parser("build", help="build a library from a recipe")
    build.add_argument("recipe", metavar="RECIPE", help=f"a TOML file, or one of {', '.join(SHIPPED)}")
    build.add_argument(
        "--out", type=Path, metavar="DIR", help="where (default: the recipe's name + .library)"
    )
    build.add_argument("--overwrite", action="store_true", help="replace a library that is already there")
    export = actions.add_parser("export", help="write a library as MAGPHYS's three .bin files")
    export.add_argument("library", metavar="NAME|DIR", help="a shipped or a built library")
    export.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder to write them in")


def run(arguments: argparse.Namespace) -> None:
    (_build if arguments.action == "build" else _export)(arguments)


def _build(arguments: argparse.Namespace) -> None:
    out = arguments.out or Path(f"{Path(arguments.recipe).stem}.library")
    library = build_library(arguments.recipe, out, overwrite=arguments.overwrite)
    if isinstance(library, FlexibleLibrary):
        contents = "priors for the sampler"
    else:
        contents = f"{len(library.star_variates):,} stellar and {len(library.dust_variates):,} dust models"
    print(f"{library.description}: {contents}. Fit with --library {out}")


def _export(arguments: argparse.Namespace) -> None:
    library = open_library(arguments.library)
    if isinstance(library, FlexibleLibrary):
        raise InputError(
            f"{arguments.library} has priors for the sampler, and no list of models for MAGPHYS's files: "
            "export a library that has one, such as classic"
        )
    export(library, arguments.out)
