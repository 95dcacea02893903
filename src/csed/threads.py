"""How many threads to use, and what they share."""

import os
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from csed.errors import InputError


def thread_count(requested: int | None = None) -> int:
    """The number asked for, else ``OMP_NUM_THREADS``, else the cores that this process may use."""
    if requested is not None:
        if requested < 1:
            raise InputError(f"the number of threads must be at least 1, not {requested}")
        return requested
    # OpenMP allows a list, with one number for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return len(usable_cores())


def usable_cores() -> frozenset[int]:
    """The cores that this process may run on."""
    return frozenset(
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )


def shared_cache[Result](function: Callable[..., Result], size: int) -> Callable[..., Result]:
    """`functools.lru_cache`, but of threads that want the same result one computes it and the others wait."""
    cached, lock = lru_cache(size)(function), threading.Lock()

    def call(*arguments: Any) -> Result:
        with lock:
            return cached(*arguments)

    return call
