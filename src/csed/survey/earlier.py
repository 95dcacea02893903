"""Going on with a run that an earlier csed began, when the same command has come to mean something else.

A library's name stands for its latest version, and 0.2.0 had another default and read some catalogues in
another way. No table may mix two meanings, so such a run is finished with what it began with.
"""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csed.errors import CsedWarning, InputError
from csed.io.loaders import DEFAULT_LIBRARY, SUMMED_LIBRARY
from csed.photometry.catalog import Catalog
from csed.photometry.rules import RULES, Reading
from csed.survey.folder import Folder
from csed.survey.inputs import Inputs, same
lazy from csed.fitter import Fitter

_EXTINCTION = "corrected for Galactic extinction"
_NO_FLUX = -99.0  # what a MAGPHYS file prints for a non-detection


def default_library(folder: Folder) -> str:
    """What the run in this folder took when no library was named."""
    return SUMMED_LIBRARY if folder.is_of_0_2 else DEFAULT_LIBRARY


def own_fitter(folder: Folder, stored: Inputs, fitter: Fitter) -> Fitter:
    """The fitter, with the run's version of the default library or of a shipped one that it names."""
    library, conventions = fitter.library, fitter.conventions
    by_default = library.source == DEFAULT_LIBRARY and not fitter.names_library
    source = stored.library_for(default_library(folder) if by_default else library.source)
    if source == library.source or library.fingerprint == stored.settings["library"]:
        return fitter
    is_default = conventions.name == library.conventions.name
    return fitter.replace(
        library=source, conventions=None if is_default else conventions, cosmology=conventions.cosmology
    )


def own_catalog(
    stored: Inputs, source: Any, read: Callable[[], Catalog], error_floor: float, unit: str | None
) -> Catalog:
    """The catalogue for a run of 0.2.0: the one that it stored, if only csed's reading of it has changed.

    Parameters
    ----------
    source, error_floor, unit
        As the user gave them. With no `source`, the stored catalogue is meant.
    read
        Reads `source`.
    """
    if source is None:
        return _stored_catalog(stored, error_floor)
    try:
        catalog = read()
    except InputError as error:
        if not isinstance(source, str | os.PathLike) or not Path(source).is_file():
            raise
        change = f"now refuses this catalogue, and so cannot compare it ({error})"
    else:
        if not _only_reread(catalog, stored, unit):
            return catalog
        change = "now reads this catalogue in another way"
    warnings.warn(
        f"csed {change}. The run keeps the fluxes that were stored with it; --overwrite starts again",
        CsedWarning,
        stacklevel=2,
    )
    return _stored_catalog(stored, error_floor)


def _only_reread(new: Catalog, stored: Inputs, unit: str | None) -> bool:
    """Whether the catalogue differs from the stored one, and only in the ways that reading has changed."""
    old = stored.photometry
    if new.flux.shape != old["flux"].shape or not same(new.ids, old["ids"]).all():
        return False
    # A name such as 350um stood for that one wavelength, which has a curve of two points.
    renamed = [was for now, was in zip(new.filters, stored.filters, strict=True) if now.name != was.name]
    if any(len(was.wavelength) > 2 for was in renamed):
        return False
    if not (same(new.redshift, old["redshift"]) & same(new.distance, old["distance"])).all():
        return False
    flux, error = old["flux"], old["error"]
    unchanged = same(new.flux, flux) & same(new.error, error) & (new.upper_limit == old["upper_limit"])
    # Zero was a gap, -99 a non-detection, and a lower limit an upper one.
    swapped = np.isnan(flux) & (new.flux == 0) | ((flux == 0) | old["upper_limit"]) & np.isnan(new.flux)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = new.error / error
        in_step = same(new.flux, flux * ratio)
        # More of the units that files state are seen, SFD's extinction is scaled, and more flags mark limits.
        unit_seen = same(ratio, 1000 ** np.round(np.log10(ratio) / 3)) & (unit is None)
    dereddened = all(any(_EXTINCTION in note for note in each.notes) for each in (new, stored))
    rescaled = in_step & (unit_seen | dereddened) & (new.upper_limit >= old["upper_limit"])
    # A column of magnifications was not read.
    differs = renamed or new.magnification is not None or not unchanged.all()
    return bool((unchanged | swapped | rescaled).all() and differs)


def _stored_catalog(stored: Inputs, error_floor: float) -> Catalog:
    arrays: dict[str, Any] = {name: np.array(array) for name, array in stored.photometry.items()}
    flux, error, limit = arrays["flux"], arrays["error"], arrays.pop("upper_limit")
    name, _, limits = stored.settings["non-detections"].partition(",")
    readings = np.select([limit, np.isnan(flux)], [Reading.LIMIT, Reading.MISSING], Reading.MEASURED)
    return Catalog(
        stored.filters,
        replace(RULES[name], negative_error_is_limit=bool(limits), error_floor=error_floor),
        **arrays,
        given_flux=np.where(flux == 0, _NO_FLUX, flux),
        given_error=error,
        readings=readings.astype(np.uint8),
        remarks=stored.notes,
    )
