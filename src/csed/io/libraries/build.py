"""Building a library from a recipe."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.io.libraries import user_files
from csed.models import store
from csed.models.built import DUST, MEMBERS, STARS, BuiltLibrary
from csed.models.flexible import FlexibleLibrary
from csed.models.grids import STELLAR_WAVELENGTH
from csed.models.parameters import Parameter
from csed.models.priors import uniform_variates
from csed.models.recipe import Recipe, Source, read_recipe

BATCH = 2048


def build_library(
    recipe: Source, out: str | os.PathLike[str], *, overwrite: bool = False
) -> BuiltLibrary | FlexibleLibrary:
    """Build a library of models.

    Parameters
    ----------
    recipe
        The path of a TOML file, the name of a shipped recipe, or a dictionary of the same form.
    out
        The folder to make. It appears only when it is complete.
    overwrite
        Whether a library that is already there may be replaced. Nothing else ever is.

    Returns
    -------
    Library
        For the ``library`` argument of `Fitter`, which also takes `out`.
    """
    out = Path(out).resolve()
    replaced = _replaced(out, overwrite)
    parsed = replace(read_recipe(recipe), files=user_files)
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = out.with_name(f".{out.name}.{os.urandom(8).hex()}.part")
    try:
        scratch.mkdir()
        # Whatever overflows or is undefined is refused by name once the models are made.
        with np.errstate(all="ignore"):
            # Every part of the recipe is read before the slow work begins.
            _ = parsed.description, parsed.model
            listings = {} if parsed.is_flexible else _write_members(parsed, scratch)
        for name, array in parsed.inputs.items():
            np.save(scratch / f"{name}.npy", array)
        store.seal(scratch, {"recipe": parsed.table, **listings})
        for path in replaced:
            path.unlink()
        scratch.replace(out)
    except InputError as error:
        raise InputError(f"{'recipe' if isinstance(recipe, Mapping) else recipe}: {error}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return FlexibleLibrary(out) if parsed.is_flexible else BuiltLibrary(out)


def _replaced(out: Path, overwrite: bool) -> list[Path]:
    """The files of the library that is at `out` now."""
    present = list(out.iterdir()) if out.exists() else []
    ours = (
        "stars.*.npy",
        "dust.*.npy",
        "basis.*.npy",
        "populations.*.npy",
        "histories.*.npy",
        store.MANIFEST,
    )
    if strangers := [path for path in present if not any(map(path.match, ours))]:
        raise InputError(f"{out} holds {strangers[0].name}, which is no part of a library: name a new folder")
    if present and not overwrite:
        raise InputError(f"{out} is already a library: name a new folder, or ask to overwrite it")
    return present


def _write_members(recipe: Recipe, folder: Path) -> dict[str, dict[str, list]]:
    """Returns what the manifest says of them."""
    (star_count, dust_count), (star_extra, dust_extra) = recipe.counts, recipe.extra
    conventions = recipe.conventions
    shape = len(STELLAR_WAVELENGTH), star_count
    if (needed := 4 * shape[0] * shape[1]) > shutil.disk_usage(folder).free:
        raise InputError(f"stars.count needs {needed / 1e9:.1f} GB, more than is free in {folder.parent}")

    dust_variates = uniform_variates([recipe.seed, MEMBERS, DUST], dust_count, recipe.dust.dimensions)
    dust, terms = recipe.dust(dust_variates)
    basis = terms.spectra()
    _require_finite("dust", {**dust, "spectrum": basis.basis})
    if basis.shares.min() < 0 or not np.allclose(basis.shares.sum(axis=0), 1, atol=1e-3):
        raise InputError("dust.family must give shares that are not negative and add up to 1")

    star_variates = uniform_variates([recipe.seed, MEMBERS, STARS], star_count, recipe.stars.dimensions)
    batches: list[dict[str, Floats]] = []

    def spectra() -> Iterator[Floats]:
        for start in range(0, star_count, BATCH):
            stars = recipe.stars(star_variates[start : start + BATCH])
            if not np.all(stars.formed >= -1e-9):
                raise InputError("history and bursts must form a finite mass that grows with look-back time")
            batches.append({**stars.values(), **stars.details()})
            _require_finite("attenuation", batches[-1])
            for name in conventions.ceilings.keys() - dust.keys() - batches[-1].keys():
                raise InputError(f"fit.ceilings.{name} is not a quantity of these models")
            yield stars.spectra().T

    store.write_columns(folder / "stars.spectra.npy", shape, spectra())
    stars = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    arrays = {
        "stars.variates": star_variates,
        "stars.values": np.array(list(stars.values())),
        "dust.variates": dust_variates,
        "dust.values": np.array(list(dust.values())),
        **{f"basis.{name}": array for name, array in vars(basis).items()},
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return {"stars": _listing(stars, star_extra), "dust": _listing(dust, dust_extra)}


def _require_finite(section: str, values: Mapping[str, Floats]) -> None:
    for name, value in values.items():
        if not np.isfinite(value).all():
            raise InputError(f"{section} gives models whose {name} is not finite")


def _listing(values: Mapping[str, Floats], extra: list[Parameter]) -> dict[str, list]:
    return {"values": list(values), "extra": [(p.name, p.definition, p.unit, p.resolution) for p in extra]}
