"""``FILTERBIN.RES``: MAGPHYS's collection of filter curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io.magphys import text
from csed.io.magphys.records import record

LABEL_WIDTHS = (64, 75)


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve as stored, with wavelengths in Å in any order. Its id is its place in the file, from 1."""

    label: str
    wavelength: Floats
    response: Floats


def read_filterbin(path: Path) -> list[Curve]:
    """Read every curve."""
    content = path.read_bytes()

    def integer(offset: int) -> int:
        return int.from_bytes(content[offset : offset + 4], "little")

    count = integer(4)
    # The width of the labels is not stored, but only one makes the sizes add up.
    for width in LABEL_WIDTHS:
        labels = 8 + 12 * count + width
        data = labels + width * count + 4
        if len(content) == data + 8 * integer(data - 4) + 4:
            break
    else:
        raise InputError(f"{path} is truncated, or is not a FILTERBIN.RES with labels of 64 or 75 characters")
    first, last = np.frombuffer(content, "<i4", 2 * count, 8).reshape(2, -1)
    wavelength, response = np.frombuffer(content[data:-4], "<f4").reshape(2, -1)
    return [
        Curve(
            content[labels + k * width : labels + (k + 1) * width].decode(errors="replace").strip(),
            wavelength[first[k] - 1 : last[k]],
            response[first[k] - 1 : last[k]],
        )
        for k in range(count)
    ]


def write_filterbin(path: Path, curves: Sequence[Curve], label_width: int = 75) -> None:
    """Write curves for programs that were compiled with this width of label."""
    sizes = np.array([len(curve.wavelength) for curve in curves])
    last = np.cumsum(sizes)
    content = record(
        np.array([len(curves), *(last - sizes + 1), *last, *sizes]),
        text.names_field(["", *(curve.label for curve in curves)], label_width),
        last[-1],
        *(curve.wavelength.astype(float) for curve in curves),
        *(curve.response.astype(float) for curve in curves),
    )
    text.write(path, content)
