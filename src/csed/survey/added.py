"""The columns that options add to a table of results."""

from collections.abc import Iterable
from dataclasses import replace

from csed.errors import InputError, NoFitError
from csed.io.results.table import FITS_MAX_COLUMNS
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog
from csed.survey.columns import RESERVED
from csed.survey.job import Job
lazy from csed.fitter import Fitter
lazy from csed.models.projection import project
lazy from csed.models.view import band_model, model_under
lazy from csed.photometry.filters import as_filters
lazy from csed.posterior.pair_samples import INSTEAD, NO_SPECTRA
lazy from csed.posterior.rest_frame import refuse_lines
lazy from csed.posterior.scanned import ONLY_REDSHIFTS
lazy from csed.survey.kept import KeptColumns
lazy from csed.survey.light import OtherBands
lazy from csed.survey.redshifts import RedshiftModes

type Bands = str | Filter | Iterable[str | Filter]


def with_columns(
    job: Job, catalog: Catalog, rest_frame: Bands | None, predict: Bands | None, in_folder: bool = True
) -> Job:
    """A job that also gives the light in these bands, any modes of p(z), and the columns that were kept."""
    products = list(job.products)
    if job.fitter.redshift:
        if job.fitter.redshift_only and (rest_frame is not None or predict is not None):
            raise InputError(ONLY_REDSHIFTS)
        products.append(RedshiftModes(job.fitter.redshift, in_folder))
    at_rest = None if rest_frame is None else _filters(rest_frame, catalog)
    predicted = () if predict is None else _filters(predict, catalog)
    if at_rest is not None or predicted:
        _check(job.fitter, at_rest, predicted)
        products.append(OtherBands(at_rest, predicted))
    job = replace(job, products=tuple(products))
    if catalog.kept is not None:
        taken = [*RESERVED, *(column.name for column in job.layout.columns)]
        job = replace(job, products=(*products, KeptColumns.of(catalog, taken)))
    if (count := len(job.layout.columns)) > FITS_MAX_COLUMNS:
        raise InputError(f"the results would have {count:,} columns, and FITS allows {FITS_MAX_COLUMNS}")
    return job


def _check(fitter: Fitter, at_rest: tuple[Filter, ...] | None, predicted: tuple[Filter, ...]) -> None:
    """Refuse bands that the models lack, before a run has begun with them."""
    library = fitter.library
    if not library.has_spectra:
        if at_rest is not None or {band.name for band in predicted} - {band.name for band in fitter.filters}:
            raise InputError(f"{NO_SPECTRA}: {INSTEAD}")
        return
    refuse_lines(at_rest or ())
    for bands in filter(None, (at_rest, predicted)):
        try:
            if library.emission:
                project(library.emission, bands, fitter.conventions, 0.0)
            else:
                band_model(model_under(library, fitter.conventions), bands, False).at(0.0)
        except NoFitError as reason:
            # Redshift may yet bring an observed band within the models.
            if bands is at_rest:
                raise InputError(str(reason)) from None


def _filters(bands: Bands, catalog: Catalog) -> tuple[Filter, ...]:
    """A name that one of the catalogue's bands has means that band, with the curve that it was given."""
    own = {band.name: band for band in catalog.filters}
    listed = [bands] if isinstance(bands, str | Filter) else list(bands)
    found = as_filters([own.get(b, b) if isinstance(b, str) else b for b in listed]) if listed else ()
    # Only a band that is fitted is checked against the range of the models.
    return tuple(band if band.fitted else replace(band, fitted=True) for band in found)
