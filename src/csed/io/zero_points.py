"""The file of zero points: a factor for each band's fluxes, as TOML."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from csed.errors import InputError
from csed.files import atomic
from csed.photometry.catalog import Catalog
from csed.photometry.text import read_lines

type ZeroPoints = str | os.PathLike[str] | Mapping[str, float]
HEADING = "# Factors that multiply each band's fluxes and errors: csed fit --zero-points FILE"


def write_zero_points(path: Path, factors: Mapping[str, float]) -> None:
    """Write a factor for each band's name."""
    lines = (f"{json.dumps(name, ensure_ascii=False)} = {factor:.4f}" for name, factor in factors.items())
    with atomic(path) as scratch:
        scratch.write_text("\n".join([HEADING, *lines, ""]), "utf-8")


def with_zero_points(catalog: Catalog, source: ZeroPoints) -> Catalog:
    """The catalogue with these factors applied. They are given as a path, or by band."""
    label = "the zero points" if isinstance(source, Mapping) else os.fspath(source)
    try:
        factors = (
            source if isinstance(source, Mapping) else tomllib.loads("\n".join(read_lines(Path(source))))
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{label}: {error}") from None
    if not factors:
        raise InputError(f"{label}: no band has a factor")
    names = [band.name for band in catalog.filters]
    for name, factor in factors.items():
        if name not in names:
            raise InputError(f"{label}: the catalogue has no band {name!r}, only {', '.join(names)}")
        if not (isinstance(factor, int | float) and 0.5 <= factor <= 2):
            raise InputError(f"{label}: {name} needs a factor from 0.5 to 2 for its fluxes, not {factor!r}")
    scale = np.array([factors.get(name, 1.0) for name in names])
    remark = f"fluxes multiplied by zero points from {scale.min():.3f} to {scale.max():.3f}"
    return replace(
        catalog, flux=catalog.flux * scale, error=catalog.error * scale, remarks=(*catalog.remarks, remark)
    )
