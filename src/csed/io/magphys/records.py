"""Fortran's sequential records: 4-byte little-endian items between two copies of their length in bytes."""

import numpy as np
from numpy.typing import ArrayLike

MARKER = 4  # bytes


def marker(length: int) -> bytes:
    """What stands on each side of a record of so many bytes."""
    return length.to_bytes(MARKER, "little")


def record(*items: ArrayLike | bytes) -> bytes:
    """One record of bytes, integers and floats."""
    body = b"".join(item if isinstance(item, bytes) else _words(np.asarray(item)) for item in items)
    return marker(len(body)) + body + marker(len(body))


def _words(values: np.ndarray) -> bytes:
    return values.astype("<i4" if values.dtype.kind == "i" else "<f4").tobytes()
