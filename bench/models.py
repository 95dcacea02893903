"""Building and opening libraries."""

from common import CSED, Context, Figure, cost, seconds

from csed.io.libraries.builtin import open_library


def measure(context: Context) -> list[Figure]:
    figures = []
    for name in ("classic", "highz", "extended"):
        taken = cost([CSED, "library", "build", name], cwd=context.scratch).cpu_seconds
        figures.append(Figure(f"Build the library {name}", taken, "s", at_most=20))
    opening = seconds(lambda: open_library(context.scratch / "classic.library").emission)
    figures.append(Figure("Open a built library", 1e3 * opening, "ms"))
    if context.full:
        (context.scratch / "large.toml").write_text('base = "extended"\nstars.count = 500_000\n')
        spent = cost([CSED, "library", "build", "large.toml"], cwd=context.scratch)
        figures += [
            Figure("Build 500,000 stellar models", spent.seconds, "s", at_most=300),
            Figure("Its peak memory", spent.gigabytes, "GB", at_most=8),
        ]
    return figures
