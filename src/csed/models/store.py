"""The folder in which a built library is stored: NumPy arrays, and a manifest that is written last."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError

FORMAT = 1
MANIFEST = "library.json"


class DamagedError(InputError):
    """A stored library is not as it was written."""


def write_columns(path: Path, shape: tuple[int, int], blocks: Iterable[Floats]) -> None:
    """Write a float32 array too large for memory, from blocks of its columns.

    A full disk is an error here, where writing through a memory map would kill the process.
    """
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        start = file.tell()
        for block in blocks:
            for k, row in enumerate(np.ascontiguousarray(block, "<f4")):
                file.seek(start + 4 * k * shape[1])
                file.write(row.data)
            start += 4 * block.shape[1]


def seal(folder: Path, contents: Mapping[str, Any]) -> None:
    """Write the manifest: `contents`, and what is needed to tell whether the arrays have changed."""
    files = {}
    for path in sorted(folder.glob("*.npy")):
        with path.open("r+b") as file:
            os.fsync(file)
        files[path.stem] = {"stamp": _stamp(path), "crc32": _checksum(path)}
    manifest = {"format": FORMAT, **contents, "files": files}
    (folder / MANIFEST).write_text(json.dumps({**manifest, "crc32": _own_checksum(manifest)}, indent=1))


def read(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The manifest, and the arrays by name. They are memory-mapped, so processes share their pages."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder} is a library in format {manifest['format']}, which needs a newer csed"
            )
        if manifest.pop("crc32") != _own_checksum(manifest):
            raise ValueError(f"{MANIFEST} has changed")
        arrays = {}
        for name, written in manifest["files"].items():
            path = folder / f"{name}.npy"
            # Reading every byte takes longer than a hundred fits, so only a file that was touched is read.
            if _stamp(path) != written["stamp"] and _checksum(path) != written["crc32"]:
                raise ValueError(f"{path.name} has changed")
            arrays[name] = np.asarray(np.load(path, mmap_mode="r"))
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(f"the library {folder} is damaged, and must be built again: {error}") from None
    return manifest, arrays


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _own_checksum(manifest: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())
