"""``csed calibrate``: fit zero points to the galaxies of known redshift."""

import argparse
import math
from pathlib import Path

from csed.cli import catalog_options
from csed.cli.columns import aligned
from csed.cli.options import add_output, check_output
from csed.errors import InputError
from csed.fitter import Fitter
from csed.fitter.calibration import calibrate
from csed.io.loaders import load_library
from csed.io.zero_points import write_zero_points

DEFAULT_OUT = Path("zero_points.toml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, f"the file of zero points (default: {DEFAULT_OUT})")
    catalog_options.add_arguments(parser)
    parser.add_argument("--library", metavar="NAME|DIR", help="the one that they are for, as in csed fit")
    parser.add_argument("--cosmology", metavar="H0,Om|NAME", help="as in csed fit")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or DEFAULT_OUT
    check_output(out, arguments.overwrite)
    if arguments.zero_points:
        raise InputError("zero points are fitted to the catalogue as it is: leave out --zero-points")
    library = load_library(arguments.library)
    conventions = library.conventions.with_cosmology(arguments.cosmology)
    catalog = catalog_options.read(arguments, conventions, curves=library.has_spectra)
    fitter = Fitter(catalog.filters, library, conventions=conventions, error_floor=arguments.error_floor)
    found = calibrate(fitter, catalog)
    write_zero_points(out, found.zero_points)

    bands = [
        (name, f"{factor:.3f}", f"{-2.5 * math.log10(factor) + 0:+.3f}")
        for name, factor in found.zero_points.items()
    ]
    print(aligned([("band", "factor", "mag"), *bands], "<>>"))
    print(f"\nRedshifts of {found.galaxies:,} galaxies, each half with the zero points of the other half:\n")
    rows = [
        (name, f"{each.bias:+.4f}", f"{each.scatter:.4f}", f"{each.outliers:.1%}")
        for name, each in (("without", found.before), ("with", found.after))
    ]
    print(aligned([("", "bias", "NMAD", "outliers"), *rows], "<>>>"))
    if found.after.scatter >= found.before.scatter:
        print("\nThey do not lessen the scatter, so this catalogue is as well fitted without them.")
    print(f"\nWrote {out}, for csed fit --zero-points.")
