"""Opening MAGPHYS's libraries, in either of their forms."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from csed.errors import InputError
from csed.io.magphys import lbr
from csed.io.magphys.binary import open_binary
from csed.io.magphys.binary_library import BinaryLibrary, check_pair
from csed.io.magphys.lbr_library import MagnitudeLibrary
from csed.models.library import Library


def open_folder(path: Path | str) -> Library:
    """The library in a folder of ``.bin`` files or, failing that, of ``.lbr`` files."""
    folder = Path(path).resolve()
    # The official pair is OptiLIB_cb07.bin and then OptiLIBis_cb07.bin.
    if files := sorted(folder.glob("[!.]*.bin"), key=lambda file: ("libis" in file.name.lower(), file.name)):
        library = open_files(files)
        first, second = (file.name for file in library.paths[:2])
        if first.startswith("OptiLIB") and second != first.replace("OptiLIB", "OptiLIBis"):
            raise InputError(f"{path}: by their names, {first} and {second} are not halves of one library")
        return library
    found = [
        (lbr.read_header(file)[0].version, float(match[1]))
        for file in sorted(folder.glob("starformhist_*.lbr"))
        if (match := re.search(r"_z(-?\d*\.\d{4})\.lbr$", file.name))
    ]
    if not found:
        raise InputError(f"{path} has no library: neither MAGPHYS's .bin files nor starformhist_*_z*.lbr")
    versions, redshifts = zip(*found, strict=True)
    if len(set(versions)) > 1:
        raise InputError(f"{path} has both classic and high-z .lbr files, whose dust files share their names")
    return MagnitudeLibrary(folder, versions[0], redshifts)


def open_files(paths: Sequence[Path]) -> BinaryLibrary:
    """The library of two stellar files and a dust file."""
    files = sorted((open_binary(path.absolute()) for path in paths), key=lambda file: file.is_dust)
    if [file.is_dust for file in files] != [False, False, True] or len({file.version for file in files}) > 1:
        found = ", ".join(f"{file.path} ({file.kind})" for file in files)
        raise InputError(
            f"a library is two stellar files and a dust file of one version, not {found}. To choose among "
            f"files, name three: --library FIRST.bin{os.pathsep}SECOND.bin{os.pathsep}DUST.bin"
        )
    check_pair(*files[:2])
    return BinaryLibrary(tuple(files))
