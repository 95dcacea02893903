"""``csed plot``: figures of a run's galaxies, or of MAGPHYS's ``.fit`` files."""

import argparse
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from csed.errors import CsedWarning, InputError, NoFitError
from csed.io.magphys.filters import read_filters
from csed.io.magphys.fitfile import read_fit
from csed.mocks.table import read_truths
from csed.plots.magphys import as_sed
from csed.plots.pdfs import plot_pdfs
from csed.plots.redshift import plot_redshift
from csed.plots.sed import plot_sed
from csed.plots.sfh import plot_sfh
from csed.plots.style import render, save
from csed.survey.folder import Folder
from csed.survey.results import read_results
lazy from csed.plots.corner import plot_corner
lazy from csed.posterior.scanned import ONLY_REDSHIFTS

Figures = Iterator[tuple[Path, Figure]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="DIR|NAME.fit", help="a folder from csed fit, or a .fit file")
    add("more", nargs="*", metavar="ID|NAME.fit", help="which galaxies of DIR (default: all), or more files")
    add("--out", type=Path, metavar="FOLDER", help="(default: DIR/plots, or beside each .fit file)")
    add("--format", choices=("png", "pdf"), default="png", help="(default: %(default)s)")
    add(
        "--parameters",
        metavar="A,B,...",
        help="whose distributions to draw (default: twelve of the most used)",
    )
    add(
        "--corner",
        action="store_true",
        help="for DIR: also draw the joint posterior of --parameters (default: the most used)",
    )
    add("--truth", type=Path, metavar="FILE", help="for DIR: the catalogue from csed mock that was fitted")
    add("--library", metavar="DIR", help="for DIR: where the library now is, if it has moved")
    add(
        "--filters",
        type=Path,
        metavar="FILE",
        help="for .fit files: their filters.dat (default: $USER_FILTERS, or wavelengths told from the names)",
    )


def run(arguments: argparse.Namespace) -> None:
    names = arguments.parameters and arguments.parameters.replace(",", " ").split()
    is_file = arguments.source.is_file() or (
        arguments.source.suffix == ".fit" and not arguments.source.is_dir()
    )
    folder = Folder(arguments.source.parent if is_file else arguments.source)
    # Figures of a run's fits, in the places where they would pass for a later run's, go when it does.
    fits = [
        path.name for path in map(Path, [arguments.source, *arguments.more]) if path.parent == folder.path
    ]
    ours = {name.removesuffix(".fit") for name in folder.ledger.owned(fits)} if is_file else None
    places = {folder.path.resolve(): "", folder.plots.resolve(): f"{folder.plots.name}/"}
    for stem, figure in (_of_files if is_file else _of_run)(arguments, names):
        path = (arguments.out or stem.parent) / f"{stem.name}.{arguments.format}"
        path.parent.mkdir(parents=True, exist_ok=True)
        place = places.get(path.parent.resolve())
        if place is not None and (ours is None or stem.name.rpartition("_")[0] in ours):
            folder.ledger.write(place + path.name, render(figure, arguments.format))
        else:
            save(figure, path)
        print(path)


def _of_files(arguments: argparse.Namespace, names: list[str] | None) -> Figures:
    paths = [arguments.source, *map(Path, arguments.more)]
    if arguments.corner:
        raise InputError("a .fit file holds no joint draws: --corner is for a folder from csed fit")
    if arguments.out and len({path.stem for path in paths}) < len(set(paths)):
        raise InputError(
            "some of these files have the same name, so their figures cannot share one --out folder"
        )
    listed = arguments.filters or os.environ.get("USER_FILTERS")
    filters = read_filters(Path(listed), curves=False) if listed else None
    for path in paths:
        fit = read_fit(path)
        yield path.with_name(f"{path.stem}_sed"), plot_sed(as_sed(fit, path.with_suffix(".sed"), filters))
        yield path.with_name(f"{path.stem}_pdfs"), _titled(plot_pdfs(fit, names), fit.name)


def _of_run(arguments: argparse.Namespace, names: list[str] | None) -> Figures:
    results = read_results(arguments.source, arguments.library)
    if results.settings.get("redshift only") and (arguments.corner or names):
        raise InputError(ONLY_REDSHIFTS)
    rows = [row for id in arguments.more for row in results.rows(id)] or range(len(results.table))
    ids = [str(id) for id in results.table["id"].tolist()]
    # Some file systems do not tell capitals from small letters.
    repeats = Counter(id.casefold() for id in ids)
    truths = read_truths(arguments.truth) if arguments.truth else None
    for row in rows:
        id = ids[row]
        if truths is not None and id not in truths:
            raise InputError(f"{arguments.truth} has no galaxy with the id {id!r}")
        values, history = truths[id] if truths else (None, None)
        try:
            posterior = results.refit(row)
        except NoFitError as error:
            if arguments.more and len(rows) == 1:
                raise InputError(str(error)) from None
            warnings.warn(str(error), CsedWarning, stacklevel=1)
            continue
        name = re.sub(r"^\.|[^\w.+-]", "_", id)[:50]
        if name != id or not name or repeats[id.casefold()] > 1:
            name += f"@{results.catalog_rows[row] + 1}"
        folder = Folder(arguments.source).plots
        if posterior.redshift_pdf:
            yield (
                folder / f"{name}_redshift",
                _titled(plot_redshift(posterior, (values or {}).get("redshift")), id),
            )
        if results.fitter.redshift_only:
            continue
        yield folder / f"{name}_sed", plot_sed(posterior)
        yield folder / f"{name}_pdfs", _titled(plot_pdfs(posterior, names, values), id)
        if arguments.corner:
            yield folder / f"{name}_corner", _titled(plot_corner(posterior, names, values), id)
        if posterior.library.has_spectra:
            yield folder / f"{name}_sfh", _titled(plot_sfh(posterior.sfh(), history), id)


def _titled(figure: Figure, name: str) -> Figure:
    figure.suptitle(name, x=0.02, horizontalalignment="left", fontsize=10, parse_math=False)
    return figure
