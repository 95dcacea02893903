"""Building and opening libraries."""

import os
import subprocess
import sys
import time

from common import Context, Figure, command_seconds, seconds

from csed.io.libraries.builtin import open_library

CSED = [sys.executable, "-c", "import sys, csed.cli; sys.exit(csed.cli.main())"]


def measure(context: Context) -> list[Figure]:
    figures = []
    for name in ("classic", "highz", "extended"):
        taken = command_seconds([*CSED, "library", "build", name], cwd=context.scratch)
        figures.append(Figure(f"Build the library {name}", taken, "s", at_most=20))
    opening = seconds(lambda: open_library(context.scratch / "classic.library").emission)
    figures.append(Figure("Open a built library", 1e3 * opening, "ms"))
    if context.full:
        (context.scratch / "large.toml").write_text('base = "extended"\nstars.count = 500_000\n')
        start = time.perf_counter()
        process = subprocess.Popen([*CSED, "library", "build", "large.toml"], cwd=context.scratch)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, process.args)
        figures += [
            Figure("Build 500,000 stellar models", time.perf_counter() - start, "s", at_most=300),
            Figure("Its peak memory", usage.ru_maxrss * 1024 / 1e9, "GB", at_most=8),
        ]
    return figures
