"""``csed filters``: list the named filter curves and emission lines."""

import argparse

from csed.cli.columns import aligned
from csed.errors import InputError
from csed.photometry import registry
from csed.photometry.bands import Calibration
from csed.photometry.filters import search, suggestion
from csed.photometry.lines import find_line, line_name, lines, title


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of ``csed filters``."""
    parser.add_argument(
        "word", nargs="?", default="", metavar="WORD", help="part of a name, such as irac or 2mass"
    )


def run(arguments: argparse.Namespace) -> None:
    """Print each matching filter, its conventions and its source."""
    names = search(arguments.word)
    word = line_name(arguments.word)
    found = [
        line
        for name, line in lines().items()
        if word in line_name(f"{name} {title(name)} lines") or line is find_line(word)
    ]
    x_rays = word in "lxxrays"
    if not (names or found or x_rays):
        raise InputError(f"no filter's name contains {arguments.word!r}{suggestion(arguments.word)}")
    rows = [("name", "µm", "response per", "flux density assumes", "curve")]
    bands = sorted(
        map(registry.load, names), key=lambda band: (band.name.rpartition("_")[0], band.nominal_wavelength)
    )
    for band in bands:
        source = registry.sources()[band.name]
        rows.append(
            (
                band.name,
                f"{band.nominal_wavelength:.4g}",
                source.response,
                _assumed(band.calibration),
                source.origin,
            )
        )
    tables = [aligned(rows, "<><<<")] if names else []
    if found:
        found.sort(key=lambda line: line.nominal_wavelength)
        measured = [(line.name, f"{line.nominal_wavelength:.4g}", title(line.name)) for line in found]
        tables.append(aligned([("name", "rest µm", "emission line"), *measured], "<><"))
    if x_rays:
        tables.append("lx  the intrinsic 2-10 keV luminosity, in erg/s")
    print("\n\n".join(tables))


def _assumed(calibration: Calibration) -> str:
    if calibration.temperature:
        return f"{calibration.temperature:,.0f} K blackbody"
    return "constant nu F_nu" if calibration.slope else "constant F_nu"
