"""Telling whether a library's files have changed."""

import math
from collections.abc import Iterable
from pathlib import Path
lazy import hashlib

lazy from zlib_ng.zlib_ng import crc32  # zlib's own takes longer than reading the files

_BLOCK, _BUDGET = 1 << 16, 1 << 26  # bytes


def fingerprint(paths: Iterable[Path], *, whole: bool = False) -> str:
    """A digest of files.

    Of gigabytes it takes the sizes, and blocks that are spread evenly through each from its start. `whole`
    then adds a hyphen and a checksum of every byte.
    """
    sizes = {path: path.stat().st_size for path in paths}
    stride = _BLOCK * max(math.ceil(sum(sizes.values()) / _BUDGET), 1)
    digest = hashlib.sha256(repr([*sizes.values()]).encode())
    for path, size in sizes.items():
        with path.open("rb") as file:
            for offset in range(0, size, stride):
                file.seek(offset)
                digest.update(file.read(_BLOCK))
    return digest.hexdigest()[:16] + (f"-{_checksum(sizes):08x}" if whole and stride > _BLOCK else "")


def _checksum(paths: Iterable[Path]) -> int:
    checksum, block = 0, memoryview(bytearray(4 * _BLOCK))
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while size := file.readinto(block):
                checksum = crc32(block[:size], checksum)
    return checksum
