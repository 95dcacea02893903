"""The options that say how to read a catalogue, shared by ``csed fit`` and ``csed check``."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csed.errors import InputError
from csed.io.catalog_loader import FORMATS, LIMITS, load_catalog
from csed.io.loaders import load_filters
from csed.models.conventions import Conventions
from csed.photometry.catalog import Catalog
from csed.photometry.redshift_search import FREE, USUAL_RANGE, RedshiftSearch
from csed.photometry.rules import RULES, TABLE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the catalogue and the options for reading it."""
    parser.add_argument("catalog", nargs="?", metavar="CATALOG", help="a table, or an observations.dat")
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add only the options, for a command that names its catalogue in another way."""
    add = parser.add_argument_group("reading the catalogue").add_argument
    add("--filters", metavar="FILE", help="a MAGPHYS filters.dat (default: the bands that the columns name)")
    add(
        "--filterbin", type=Path, metavar="FILE", help="the FILTERBIN.RES with its curves (default: $FILTERS)"
    )
    add("--mapping", metavar="FILE", help="a TOML file that maps columns to filters, units, floors and flags")
    add("--unit", help="of fluxes that do not carry their own: Jy (default), mJy, uJy, nJy, AB or, say, ZP25")
    add("--limits", choices=LIMITS, help="a negative error marks an upper limit")
    add(
        "--error-floor",
        type=float,
        default=TABLE.error_floor,
        metavar="FRACTION",
        help="the least error, as a fraction of the flux (default: %(default)s)",
    )
    add("--zero-points", metavar="FILE", help="factors for the bands' fluxes, from csed calibrate")
    add("--deredden", action="store_true", help="correct for Galactic extinction, by the column ebv")
    add(
        "--non-detections",
        choices=tuple(RULES),
        help="a negative flux is a measurement (table), ignored (classic) or zero (highz) "
        "(default: table for a table, and the library's MAGPHYS version for an observations.dat)",
    )
    add("--format", choices=FORMATS, help="read columns by name or by position (default: told from the file)")
    add("--spare-columns", action="store_true", help="an observations.dat has columns after its filters'")
    add("--translate", metavar="FILE", help="of an EAZY or FAST catalogue (default: the one beside it)")
    add("--filter-res", metavar="FILE", help="its FILTER.RES (default: the one beside it)")


def add_redshift(add: Callable[..., Any]) -> None:
    """Add the option that has redshifts fitted, by the `add_argument` of a parser or a group."""
    add(
        "--redshift",
        dest="search",
        metavar="WHICH",
        help="fit redshifts too. free: all of them; missing: those that the catalogue lacks; prior: those, "
        "and any that has an error, with that as its prior. LOW,HIGH is the range, alone or after the word "
        "(default: {:g},{:g})".format(*USUAL_RANGE),
    )


def search(arguments: argparse.Namespace) -> RedshiftSearch | None:
    """Which redshifts the arguments ask to have fitted, if any."""
    given = getattr(arguments, "search", None) or (
        FREE if getattr(arguments, "redshift_only", False) else None
    )
    return None if given is None else RedshiftSearch.parse(given)


def read(arguments: argparse.Namespace, conventions: Conventions | None, *, curves: bool = True) -> Catalog:
    """The catalogue that the arguments describe. A library of ``.lbr`` files needs no `curves`."""
    if not arguments.catalog:
        raise InputError("name a CATALOG")
    if arguments.filterbin and not arguments.filters:
        raise InputError("--filterbin holds the curves of a filters.dat: give that with --filters")
    filters = None
    if arguments.filters:
        filters = load_filters(arguments.filters, arguments.filterbin, curves=curves)
    return load_catalog(
        arguments.catalog,
        filters,
        conventions,
        mapping=arguments.mapping,
        unit=arguments.unit,
        limits=arguments.limits,
        error_floor=arguments.error_floor,
        deredden=arguments.deredden,
        non_detections=arguments.non_detections,
        format=arguments.format,
        spare_columns=arguments.spare_columns or bool(getattr(arguments, "legacy", False)),
        translate=arguments.translate,
        filter_res=arguments.filter_res,
        zero_points=arguments.zero_points,
        redshift=search(arguments),
        keep_columns=getattr(arguments, "keep_columns", ()),
    )
