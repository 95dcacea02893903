"""``csed merge``: join the shards of a job array."""

import argparse

from csed.survey.folder import Folder
from csed.survey.merge import merge
from csed.survey.report import conclude


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of the shards")


def run(arguments: argparse.Namespace) -> None:
    folder = Folder(arguments.folder)
    with folder.merging() as inputs:
        summary = None if folder.is_finished(inputs) else merge(folder, inputs)
    conclude(summary, inputs.notes, folder.table, f"Results are in {folder.table}.")
