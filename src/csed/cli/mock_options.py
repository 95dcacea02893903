"""The options that say what to simulate, shared by ``csed mock`` and ``csed validate``."""

import argparse

from csed.cli import catalog_options
from csed.cli.options import numbers
from csed.errors import InputError
from csed.io.loaders import DEFAULT_LIBRARY, load_filters, load_library
from csed.mocks.draw import Mocks, draw_mocks, draw_mocks_like

DEFAULT_COUNT = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options for simulating, and those for reading a catalogue to imitate."""
    add = parser.add_argument_group("simulating").add_argument
    add(
        "--n",
        type=int,
        help=f"how many galaxies (default: {DEFAULT_COUNT}; csed mock --like: one for each row)",
    )
    add("--bands", metavar="A,B,...", help="names from csed filters; or give --filters")
    add("--redshift", type=float, metavar="Z")
    add("--noise", type=numbers, metavar="FRACTION", help="of the flux: one for all bands, or one for each")
    add("--like", dest="catalog", metavar="CATALOG", help="copy this catalogue's bands, redshifts and errors")
    add(
        "--model-error",
        action=argparse.BooleanOptionalAction,
        help="scatter the fluxes as a fit assumes, by the model's own error too "
        "(default: only in csed validate, if the library has such an error)",
    )
    add("--seed", type=int, default=0, metavar="S", help="(default: %(default)s)")
    add("--library", metavar="NAME|DIR", help=f"a built-in or built library (default: {DEFAULT_LIBRARY})")
    add("--cosmology", metavar="H0,Om|NAME", help="a flat one, or one of astropy's (default: the library's)")
    catalog_options.add_options(parser)


def draw(arguments: argparse.Namespace) -> Mocks:
    """The mocks that the arguments describe."""
    stated = [value is not None for value in (arguments.bands, arguments.redshift, arguments.noise)]
    if arguments.catalog and any(stated):
        raise InputError(
            "--like copies the bands, redshifts and errors, so leave out --bands, --redshift and --noise"
        )
    if not arguments.catalog and not (all(stated[1:]) and stated[0] != bool(arguments.filters)):
        raise InputError("give --redshift, --noise and one of --bands and --filters; or --like CATALOG")
    library = load_library(arguments.library)
    options = {
        "seed": arguments.seed,
        "library": library,
        "cosmology": arguments.cosmology,
        "model_error": bool(arguments.model_error),
    }
    if arguments.catalog:
        return draw_mocks_like(catalog_options.read(arguments, library.conventions), arguments.n, **options)
    filters = load_filters(
        arguments.filters or arguments.bands.replace(",", " ").split(), arguments.filterbin
    )
    n = DEFAULT_COUNT if arguments.n is None else arguments.n
    return draw_mocks(
        n, filters, arguments.redshift, arguments.noise, error_floor=arguments.error_floor, **options
    )
