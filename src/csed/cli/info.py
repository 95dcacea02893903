"""``csed info``: how csed will run on this machine."""

import argparse

from csed import __version__
from csed.cache import cache_folder
from csed.compiled import core, instruction_sets
from csed.io.loaders import DEFAULT_LIBRARY, SUMMED_LIBRARY
from csed.threads import thread_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    openmp = "with OpenMP" if core.has_openmp else "built without OpenMP: each galaxy takes one thread"
    print(f"version          {__version__}")
    print(f"threads          {thread_count()} ({openmp})")
    print(f"instruction set  {core.instruction_set} (this machine has {', '.join(instruction_sets())})")
    print(f"default library  {DEFAULT_LIBRARY} ({SUMMED_LIBRARY} with --no-refine, --exact or --legacy)")
    print(f"cache folder     {cache_folder()}")
