"""``csed check``: show how a catalogue is read, without fitting it."""

import argparse
import warnings

import numpy as np

from csed.cli import catalog_options
from csed.cli.columns import aligned
from csed.io.loaders import load_library
from csed.photometry.catalog import Catalog, row_label
from csed.photometry.rules import Reading
lazy from csed.fitter import Fitter

DETECTED = 3.0  # sigma


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of ``csed check``."""
    catalog_options.add_arguments(parser)
    catalog_options.add_redshift(parser.add_argument)
    parser.add_argument(
        "--library", metavar="NAME|DIR", help="check the bands against this library too, and use its rules"
    )


def run(arguments: argparse.Namespace) -> None:
    """Print the columns, the bands, the notes and the rows that will not be fitted."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        catalog = _read(arguments)
    problems = catalog.problems()
    notes = [f"non-detections: {catalog.rules}; error floor {catalog.rules.error_floor:.3g}"]
    if not arguments.deredden:
        notes.append("fluxes are taken as already corrected for Galactic extinction (see --deredden)")
    notes += dict.fromkeys([*(str(warning.message) for warning in caught), *catalog.notes])

    print(f"{arguments.catalog}: {len(catalog):,} rows, {len(catalog) - len(problems):,} can be fitted")
    print(f"\n{aligned([('column', 'read as'), *catalog.columns], '<<')}")
    print(f"\n{aligned(_bands(catalog), '<>>>>>>>')}\n")
    print(*notes, sep="\n")
    if problems:
        print("\nnot fitted:")
        print(*(f"  {row_label(row, catalog.ids)}: {reason}" for row, reason in problems.items()), sep="\n")


def _read(arguments: argparse.Namespace) -> Catalog:
    if arguments.library is None:
        return catalog_options.read(arguments, None)
    library = load_library(arguments.library)
    catalog = catalog_options.read(arguments, library.conventions, curves=library.has_spectra)
    # Making a fitter refuses the bands that the library cannot give.
    Fitter(catalog.filters, library, threads=1, refine=library.emission is None)
    return catalog


def _bands(catalog: Catalog) -> list[tuple[str, ...]]:
    lines: list[tuple[str, ...]] = [
        ("band", "µm", "detected", f"under {DETECTED:g} sigma", "limits", "gaps", "left out", "median flux")
    ]
    for index, band in enumerate(catalog.filters):
        flux, error, readings = catalog.flux[:, index], catalog.error[:, index], catalog.readings[:, index]
        limits = readings == Reading.LIMIT
        detected = (flux >= DETECTED * error) & ~limits
        faint = (flux < DETECTED * error) & ~limits
        kinds = (detected, faint, limits, readings == Reading.MISSING, readings > Reading.MISSING)
        median = (
            f"{np.median(flux[detected]):.2e}" if detected.any() else "-" if band.fitted else "not fitted"
        )
        lines.append(
            (band.name, f"{band.nominal_wavelength:.4g}", *(f"{kind.sum():,}" for kind in kinds), median)
        )
    return lines
