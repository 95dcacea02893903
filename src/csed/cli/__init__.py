"""The ``csed`` command. Each subcommand is a module with ``add_arguments(parser)`` and ``run(arguments)``."""

import atexit
import gc
import importlib
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
lazy import argparse

from csed import __version__
from csed.errors import InputError

COMMANDS = {
    "fit": "fit a catalogue",
    "check": "show how a catalogue is read, without fitting it",
    "calibrate": "fit zero points to the galaxies of known redshift",
    "merge": "join the shards of a job array into one table",
    "sfh": "redo star formation histories from stored weights",
    "stack": "give the mean star formation history of chosen galaxies, or of bins in a column",
    "report": "write one HTML page on a run, to look at before trusting it",
    "plot": "plot fitted galaxies, or MAGPHYS .fit files",
    "mock": "simulate a catalogue",
    "validate": "fit simulated galaxies and report what the bands can constrain",
    "collect": "gather MAGPHYS .fit files into one table",
    "library": "build or export a library of models",
    "filters": "list the named filter curves",
    "info": "show the version, threads, instruction set, default library and cache folder",
}
# How Python reports that it has no room for a thread's stack or for a compiled module.
_NO_MEMORY = re.compile(
    "can't start new thread|failed to map segment|cannot map zero-fill|Cannot allocate memory"
)


def guarded(program: str, action: Callable[[], int | None]) -> int:
    """Run a program, turning bad input into one line and a failing exit status."""
    # csed runs its own threads, and a BLAS pool beside them would only compete for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's last collections would walk all of NumPy and astropy, only to free memory before it exits.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"{program}: warning: {message}", file=sys.stderr
        )
        try:
            return action() or 0
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (InputError, OSError) as error:
            print(f"{program}: error: {error}", file=sys.stderr)
            return 1
        except (ImportError, MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
                raise
            print(f"{program}: error: out of memory: allow it more, or use fewer threads", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print(f"{program}: interrupted", file=sys.stderr)
            return 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``csed`` with these arguments, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    return guarded("csed", lambda: _dispatch(words))


def _dispatch(words: list[str]) -> int | None:
    parser = argparse.ArgumentParser(
        prog="csed", description="Energy-balance fitting of galaxy spectral energy distributions."
    )
    parser.add_argument("--version", action="version", version=f"csed {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the command that runs is imported, which keeps start-up short.
        if words[:1] == [name]:
            module = importlib.import_module(f"csed.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    return arguments.run(arguments)
