"""Chooses the build of the compiled core that suits this processor."""

import importlib
import importlib.util
import os
from functools import cache
from typing import TYPE_CHECKING, Any

import csed._core as _core
from csed.errors import InputError


def instruction_sets() -> list[str]:
    """Those that were compiled and that this processor has, the widest first."""
    wide = [name for name in _core.processor_features() if importlib.util.find_spec(f"csed._{name}")]
    return [*wide, "baseline"]


def _chosen() -> str:
    available = instruction_sets()
    name = os.environ.get("CSED_INSTRUCTION_SET") or available[0]
    if name not in available:
        raise InputError(f"CSED_INSTRUCTION_SET is {name!r}, but this machine has {', '.join(available)}")
    return "csed" if name == "baseline" else f"csed._{name}"


@cache
def sampler() -> Any:
    """The compiled sampler, which is loaded only when a fit is sampled."""
    return importlib.import_module(f"{_chosen()}._sampler")


if TYPE_CHECKING:
    core = _core
else:
    core = importlib.import_module(f"{_chosen()}._core")
