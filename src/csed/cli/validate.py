"""``csed validate``: fit mocks, and report what their bands can constrain."""

import argparse
from pathlib import Path

from csed.cli import mock_options
from csed.cli.columns import aligned
from csed.cli.options import add_output, check_output
from csed.errors import InputError
from csed.fitter import Fitter
from csed.io.loaders import SUMMED_LIBRARY, load_library
from csed.mocks.validation import validate
from csed.models.flexible import no_members
from csed.models.noise import Noise
from csed.plots.style import number, save
from csed.plots.validation import plot_validation

HEADINGS = ("parameter", "bias", "scatter", "prior", "in 68%", "in 95%")
KEY = """
bias, scatter   median, and half the 16-84 range, of (fitted median - truth)
prior           half the 16-84 range of the truth: with a scatter as large, the bands say nothing
in 68%, in 95%  how often the interval holds the truth"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "the figure, a .png or .pdf (default: validation.png)")
    mock_options.add_arguments(parser)
    add = parser.add_argument_group("fitting").add_argument
    add(
        "--no-refine",
        dest="refine",
        action="store_false",
        help="sum the library's models; with none named, those of classic",
    )
    add(
        "--fit-redshift",
        nargs="?",
        const="free",
        metavar="LOW,HIGH",
        help="hide the redshifts, and fit them too",
    )
    add("--threads", type=int, metavar="N", help="(default: $OMP_NUM_THREADS, or every core it may use)")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or Path("validation.png")
    if out.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"the figure must be a .png or .pdf, not {out}")
    check_output(out, arguments.overwrite)
    arguments.n = mock_options.DEFAULT_COUNT if arguments.n is None else arguments.n
    library = load_library(arguments.library or (None if arguments.refine else SUMMED_LIBRARY))
    if library.model and library.model.is_flexible and not arguments.refine:
        raise InputError(no_members(library.description))
    arguments.library = library
    if arguments.model_error is None:
        # Without the scatter that the fit allows for, its intervals would seem too wide.
        arguments.model_error = library.model is not None and library.model.noise != Noise()
    mocks = mock_options.draw(arguments)
    filters = mocks.catalog.filters
    fitter = Fitter(
        filters,
        library,
        arguments.threads,
        cosmology=arguments.cosmology,
        error_floor=mocks.catalog.rules.error_floor,
        refine=arguments.refine,
        redshift=arguments.fit_redshift,
    )
    validation = validate(fitter, mocks)

    print(f"Library: {fitter.library.description}")
    if arguments.model_error:
        print("The mocks are scattered as the fit assumes, by the model's own error too.")
    fitted, flagged = len(validation.good_fit), 1 - validation.good_fit.mean()
    print(
        f"Fitted {fitted:,} of {len(mocks.catalog):,} mocks in {len(filters)} bands; {flagged:.1%} flagged.\n"
    )
    rows = [
        (
            name,
            number(s.bias, 3, "+"),
            number(s.scatter, 3),
            number(s.prior_scatter, 3),
            *(f"{c:.0%}" for c in s.coverage),
        )
        for name, s in validation.scores.items()
    ]
    print(aligned([HEADINGS, *rows], "<>>>>>"), KEY, sep="\n")
    save(plot_validation(validation), out)
    print(f"\nThe figure is {out}.")
