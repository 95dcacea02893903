"""The builds that this processor can run but does not choose."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from csed.compiled import core, instruction_sets

CHOSEN = {
    "pairs": [
        "inference/test_core.py",
        "-k",
        "odd_libraries or collapses or any_company or (millions and ssssbbddd)",
    ],
    "sampler": [
        *("inference/test_sampler.py", "inference/test_likelihood.py"),
        *("models/test_compiled.py", "models/test_released_general.py"),
    ],
}


@pytest.mark.parametrize("part", CHOSEN)
@pytest.mark.parametrize("name", [name for name in instruction_sets() if name != core.instruction_set])
def test_they_keep_the_same_promises(name, part):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *CHOSEN[part]]
    environment = {**os.environ, "CSED_INSTRUCTION_SET": name}
    done = subprocess.run(command, cwd=Path(__file__).parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
