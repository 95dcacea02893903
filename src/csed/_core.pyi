from typing import Any

from csed.arrays import Floats, Ints

instruction_set: str
has_openmp: bool
phases: int

def processor_features() -> list[str]: ...
def weighted_sums(weights: Floats, rows: Floats, threads: int) -> Floats: ...
def blend(first: Floats, second: Floats, share: float) -> Floats: ...
def bin_sums(bins: Ints, models: Ints, weights: Floats, size: int) -> Floats: ...

class Workspace: ...

class Pairs:
    def __init__(
        self,
        *,
        counts: tuple[int, int],
        star_order: Ints,
        dust_order: Ints,
        partners: Ints,
        luminosity: Floats,
        age: Floats,
        star_position: Floats,
        dust_position: Floats,
        bins_per_dex: Floats,
        smooth: bool,
    ) -> None: ...
    def sum(
        self,
        flux: Floats,
        error: Floats,
        is_limit: list[bool],
        sees_stars: list[bool],
        sees_dust: list[bool],
        star_flux: Floats,
        dust_flux: Floats,
        max_age: float,
        exact: bool,
        threads: int,
        workspace: Workspace,
    ) -> dict[str, Any] | None: ...

def integrate_spectra(weights: Floats, spectra: Floats, spans: Ints) -> Floats: ...
