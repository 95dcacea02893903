"""One fit beside the Fortran's, on the six reference classes: one thread, from fluxes to every percentile."""

import os
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

import numpy as np
from common import CLASS_SIZE, CLASSES, Context, Figure, geometric_mean
from fortran import FitSed
from timer import Timer, open_timer

from csed import build_library
from csed.compiled import instruction_sets

PLAIN, EXACT = "plain sum", "exact sum"
# Of the geometric mean of the speed-ups, by method and instruction set.
TARGETS = {
    PLAIN: {"avx512": 25_000},
    "classic": {"avx512": 10_000, "avx2": 6_000},
    "general without AGN": {"avx512": 8_000, "avx2": 4_800},
    "general": {"avx512": 6_400, "avx2": 3_800},
}
TURNS = 4
FAINT_TARGET = 8_000  # for the plain sum with AVX-512


def measure(context: Context) -> list[Figure]:
    if context.reference is None:
        return []
    inputs, no_agn = context.reference / "bench", context.scratch / "no_agn"
    build_library({"base": "general", "agn": {"probability": 0}}, no_agn)
    libraries = {PLAIN: inputs, "classic": "classic", "general without AGN": no_agn, "general": "general"}
    methods = {name: {"library": str(library)} for name, library in libraries.items()}
    chosen = os.environ.get("CSED_INSTRUCTION_SET")
    builds = (
        [chosen] if chosen else [name for name in instruction_sets() if name != "baseline"] or ["baseline"]
    )
    fortran = context.fortran and FitSed(context.fortran, inputs, context.scratch / "fortran")

    theirs, ours, against_earlier = defaultdict(list), defaultdict(lambda: defaultdict(list)), {}
    with ExitStack() as stack:
        sides = {}
        for build in builds:
            timer = stack.enter_context(open_timer(sys.executable, context.reference, build))
            sides |= {(name, build): (timer, options) for name, options in methods.items()}
            if build == builds[0]:
                sides[EXACT, build] = timer, methods[PLAIN] | {"exact": True}
        if context.earlier:
            earlier = stack.enter_context(open_timer(context.earlier, context.reference, builds[0]))
            pair = sides[PLAIN, builds[0]][0], earlier
            for place, name in enumerate(CLASSES):
                against_earlier[name] = _against(
                    pair, methods[PLAIN], CLASS_SIZE * place + np.arange(CLASS_SIZE)
                )
        # The sides of a ratio take turns, so that a busy spell slows all of them.
        for place, name in enumerate(CLASSES):
            for turn, rows in enumerate(np.array_split(CLASS_SIZE * place + np.arange(CLASS_SIZE), TURNS)):
                if fortran and (context.full or turn % 2):
                    theirs[name].append(fortran.seconds(rows[0]))
                for side, (timer, options) in sides.items():
                    # An exact sum for a faint galaxy takes as long as fifty other fits.
                    is_slow = side[0] == EXACT and name == "faint" and not context.full
                    ours[side][name] += timer(
                        options, rows[:: 10 if is_slow else 1].tolist(), 1 if context.full else 0.2
                    )

    figures = [Figure(f"{name}: Fortran", np.mean(times), "s") for name, times in theirs.items()]
    for (method, build), times in ours.items():
        what, gains = f"{method}, {build}", {}
        for name in CLASSES:
            figures.append(Figure(f"{what}, {name}", 1e3 * np.mean(times[name]), "ms"))
            if fortran:
                gains[name] = np.mean(theirs[name]) / np.mean(times[name])
                target = FAINT_TARGET if (method, build, name) == (PLAIN, "avx512", "faint") else None
                figures.append(Figure(f"{what}, {name}: speed-up", gains[name], "x", at_least=target))
        if fortran:
            mean, target = geometric_mean(gains.values()), TARGETS.get(method, {}).get(build)
            figures.append(Figure(f"{what}: GEOMETRIC MEAN of speed-ups", mean, "x", at_least=target))
    for name, gain in against_earlier.items():
        figures.append(Figure(f"{PLAIN}, {name}: against 0.2.0", gain, "x", at_least=1))
    return figures


def _against(pair: Sequence[Timer], options: Mapping[str, object], rows: np.ndarray) -> float:
    """The median of the second's time over the first's. So close a match needs many short turns."""
    turns = np.array_split(np.tile(rows, 8), 32)
    times = np.array([[np.mean(timer(options, each.tolist(), 0)) for timer in pair] for each in turns])
    return float(np.median(times[:, 1] / times[:, 0]))
