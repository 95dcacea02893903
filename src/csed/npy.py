"""Reading NumPy's files from any thread.

NumPy parses each array's header with `ast`, and in early releases of Python 3.11 two threads that do so at
once can raise a SystemError (CPython's gh-106905). So they take turns.
"""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A header lists every column of a record array, and may be longer than NumPy expects.
MAX_HEADER = 1 << 20

_parsing = threading.Lock()


def map_array(path: Path) -> NDArray[Any]:
    """The array in a ``.npy`` file, memory-mapped and read-only."""
    with _parsing:
        return np.load(path, mmap_mode="r")


def read_arrays(path: Path) -> dict[str, Any]:
    """All the arrays in a ``.npz`` file, by name."""
    with _parsing, path.open("rb") as stream, np.load(stream, max_header_size=MAX_HEADER) as archive:
        return dict(archive)
