"""Runs the benchmarks, prints each figure beside its target, and saves them with the hardware."""

import argparse
import importlib
import json
import os
import platform
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

from common import Context, Figure

AREAS = (
    "kernel",
    "untuned",
    "accuracy",
    "interfaces",
    "models",
    "catalogues",
    "science",
    "legacy",
    "survey",
    "analysis",
    "yardstick",
)


def hardware() -> dict[str, object]:
    import csed
    from csed.compiled import core
    from csed.threads import usable_cores

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = dict(map(str.strip, line.split(":", 1)) for line in lines if ":" in line)
    return {
        "processor": facts.get("model name", platform.processor()),
        "MHz": facts.get("cpu MHz"),
        "cores": len(usable_cores()),
        "instruction set": core.instruction_set,
        "python": platform.python_version(),
        "csed": csed.__version__,
    }


def measure(area: str, context: Context) -> list[Figure]:
    return importlib.import_module(area).measure(context)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"default: all of {', '.join(AREAS)}")
    parser.add_argument("--reference", type=Path, help="the folder that holds bench/ and real/")
    parser.add_argument("--fortran", type=Path, help="a folder of MAGPHYS's compiled programs")
    parser.add_argument("--binary-libraries", type=Path, help="a folder of full-size MAGPHYS .bin files")
    parser.add_argument("--full", action="store_true", help="also the sizes that take many minutes")
    parser.add_argument("--save", type=Path, default="figures.json", help="default: %(default)s")
    arguments = parser.parse_args()
    paths = [
        path and path.resolve()
        for path in (arguments.reference, arguments.fortran, arguments.binary_libraries)
    ]

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    saved: dict[str, object] = {"hardware": hardware()}
    print(saved["hardware"])
    for area in arguments.areas or AREAS:
        # In a new process, because a command's peak memory starts from that of its parent.
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            figures = process.submit(measure, area, Context(Path(scratch), *paths, arguments.full)).result()
        print(f"\n{area}")
        for figure in figures:
            bounds = {"at most": figure.at_most, "at least": figure.at_least}
            target = " ".join(f"{words} {bound:,g}" for words, bound in bounds.items() if bound is not None)
            value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
            print(
                f"  {figure.name:72}{value:>8} {figure.unit:11}{target}{'  MISSED' * figure.missed}",
                flush=True,
            )
        saved[area] = [asdict(figure) for figure in figures]
        arguments.save.write_text(json.dumps(saved, indent=1))


if __name__ == "__main__":
    main()
