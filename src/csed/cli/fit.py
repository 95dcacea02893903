"""``csed fit``: fit a catalogue into a folder."""

import argparse
import signal
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial

from csed.cli import catalog_options
from csed.cli.options import names
from csed.errors import InputError
from csed.fitter.fitter import NEEDS_SAMPLER
from csed.io.loaders import DEFAULT_LIBRARY, SUMMED_LIBRARY, load_library
from csed.models.library import Library
from csed.survey.added import with_columns
from csed.survey.batches import WHOLE, Shard
from csed.survey.earlier import default_library, own_catalog
from csed.survey.executors import Pool, mpi_pool
from csed.survey.fitter import Fitter
from csed.survey.folder import Folder
from csed.survey.job import Job
from csed.survey.products import Product
from csed.survey.report import conclude, say
from csed.survey.run import fit_into, stored_products
lazy from csed.cli import legacy_options
lazy from csed.io.magphys.versions import layout_for, version_of
lazy from csed.models.flexible import no_members


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for results.fits")
    catalog_options.add_arguments(parser)

    add = parser.add_argument_group("fitting").add_argument
    add(
        "--library",
        metavar="NAME|DIR",
        help=f"a built-in or built library, or a folder of MAGPHYS's (default: {DEFAULT_LIBRARY}, "
        f"or {SUMMED_LIBRARY} with --no-refine, --exact or --legacy)",
    )
    add(
        "--no-refine", dest="refine", action="store_false", help="sum the library's models, and do not sample"
    )
    add("--exact", action="store_true", help="in such a sum, drop at most 1e-6 of the probability")
    catalog_options.add_redshift(add)
    add("--redshift-only", action="store_true", help="find only the redshifts, by a fast scan")
    add("--seed", type=int, default=0, metavar="N", help="of the sampler (default: %(default)s)")
    add(
        "--no-mass-priors",
        dest="mass_priors",
        action="store_false",
        help="drop the priors that depend on stellar mass, for pixels and apertures",
    )
    add("--cosmology", metavar="H0,Om|NAME", help="a flat one, or one of astropy's (default: 70,0.3)")
    add("--sfh", action="store_true", help="store each galaxy's star formation history")
    add("--keep-weights", action="store_true", help="as --sfh, with what csed sfh needs to redo them")
    add("--samples", type=int, metavar="N", help="store N joint draws of each galaxy's parameters")
    add(
        "--rest-frame",
        type=names,
        metavar="FILTER,...",
        help="add absolute AB magnitudes in these bands, with u_v, v_j, m_uv and beta",
    )
    add("--predict", type=names, metavar="FILTER,...", help="add the fluxes to expect in these bands")
    add(
        "--keep-columns",
        type=names,
        default=(),
        metavar="NAME,...",
        help="copy these columns of the catalogue into the results; * stands for any text",
    )
    add(
        "--legacy",
        action="store_true",
        help="also write MAGPHYS's NAME.fit and NAME.sed for each galaxy, follow its rules for "
        "non-detections, and take defaults from its environment variables",
    )

    add = parser.add_argument_group("running").add_argument
    add("--threads", type=int, metavar="N", help="(default: $OMP_NUM_THREADS, or every core it may use)")
    add("--overwrite", action="store_true", help="start again, instead of going on with the run in DIR")
    add("--shard", default=str(WHOLE), metavar="I/N", help="fit share I, from 1, of N: see csed merge")
    add("--mpi", action="store_true", help="share the work among the ranks of mpirun or srun")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.mpi:
        _fit(arguments, arguments.threads, None)
        return
    with mpi_pool(arguments.threads) as pool:
        if pool:
            _fit(arguments, pool.threads, pool)


def _fit(arguments: argparse.Namespace, threads: int | None, pool: Pool | None) -> None:
    start = time.monotonic()
    shard, folder = Shard.parse(arguments.shard), Folder(arguments.out)
    search = catalog_options.search(arguments)
    if search and (arguments.legacy or arguments.exact or not arguments.refine):
        raise InputError(NEEDS_SAMPLER)
    stored = folder.begun(arguments.overwrite)

    def named(source: str | None) -> Library:
        given = {
            "--legacy": arguments.legacy,
            "--no-refine": not arguments.refine,
            "--exact": arguments.exact,
        }
        summing = next((option for option in given if given[option]), None)
        if not source and summing:
            say(f"{DEFAULT_LIBRARY} cannot be used with {summing}, so the library is {SUMMED_LIBRARY}")
            source = SUMMED_LIBRARY
        library = load_library(stored.library_for(source or default_library(folder)) if stored else source)
        if summing and library.emission is None and library.model:
            raise InputError(no_members(library.description))
        return library

    if arguments.legacy:
        library = legacy_options.open_library(arguments, named)
        # 0.2.0 wrote the classic layout with all of csed's libraries, and followed its rules.
        as_before = stored and folder.is_of_0_2
        version = (version_of if as_before else layout_for)(library.conventions)
        legacy_options.follow(arguments, library, version)
    else:
        library = named(arguments.library)
    conventions = library.conventions.with_cosmology(arguments.cosmology)
    read = partial(catalog_options.read, arguments, conventions, curves=library.has_spectra)
    if stored and folder.is_of_0_2:
        catalog = own_catalog(stored, arguments.catalog, read, arguments.error_floor, arguments.unit)
    else:
        catalog = read()
    fitter = Fitter(
        catalog.filters,
        legacy_options.planned(library, catalog) if arguments.legacy else library,
        threads,
        arguments.exact,
        error_floor=arguments.error_floor,
        conventions=conventions,
        refine=arguments.refine,
        seed=arguments.seed,
        mass_priors=arguments.mass_priors,
        redshift=search,
        redshift_only=arguments.redshift_only,
    )
    products: list[Product] = [legacy_options.product(arguments, fitter, version)] if arguments.legacy else []
    products += stored_products(fitter, arguments.sfh, arguments.keep_weights, arguments.samples)

    ranks = f" on each of {pool.size + 1} ranks" if pool else ""
    say(f"Library: {library.description}")
    say(f"Galaxies: {len(catalog):,}. Bands: {len(catalog.filters)}. Threads: {fitter.threads}{ranks}.")
    job = with_columns(Job(fitter, tuple(products)), catalog, arguments.rest_frame, arguments.predict)
    overwrite = arguments.overwrite
    with _resumable(folder, overwrite):
        summary = fit_into(
            folder, job, catalog, shard=shard, pool=pool, spawn=not pool, overwrite=overwrite, progress=True
        )
    elapsed = f"after {time.monotonic() - start:,.1f} s"
    last_line = f"Results are in {folder.table}, {elapsed}."
    if shard != WHOLE:
        last_line = f"Shard {shard} is saved, {elapsed}. When all are: csed merge {folder.path}"
    conclude(summary, catalog.notes, folder.table, last_line)


@contextmanager
def _resumable(folder: Folder, overwrite: bool) -> Iterator[None]:
    """However the run is stopped, say how to go on with it."""
    again = "without --overwrite, " if overwrite else ""
    advice = f"{again}the same command goes on from the work saved in {folder.path}"
    # A scheduler's request to stop unwinds as Ctrl-C does, which saves the work in hand.
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except BrokenExecutor:
        raise ChildProcessError(f"a worker process died, perhaps for lack of memory: {advice}") from None
    except KeyboardInterrupt, OSError, SystemExit:
        if folder.store.is_dir():
            say(f"Stopped: {advice}")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def _terminate(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)
