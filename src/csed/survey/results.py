"""Reading a finished run."""

import os
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from astropy.table import Table

from csed.arrays import Floats, Ints
from csed.errors import CsedWarning, InputError, NoFitError
from csed.io.results.table import OK, as_text, is_as_written, read_header, read_table
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.posterior.posterior import samples_table
from csed.survey.folder import Folder
from csed.survey.identity import stored_rows
from csed.survey.inputs import Inputs
from csed.survey.products import Ragged
from csed.survey.samples import PREFIX
lazy from csed.photometry.redshift_search import RedshiftSearch
lazy from csed.posterior.posterior import Posterior
lazy from csed.posterior.redshift import RedshiftDistribution
lazy from csed.posterior.sfh import StarFormationHistory
lazy from csed.survey.fitter import Fitter
lazy from csed.survey.histories import stored_history
lazy from csed.survey.redshifts import PDF, pdf_grid


def read_results(folder: str | os.PathLike[str], library: Any = None) -> Results:
    """Open what ``csed fit`` wrote. Nothing large is read until it is used.

    Parameters
    ----------
    folder
        The output folder.
    library
        Where the library now is, if it has moved. Only `Results.fitter` and `Results.refit` need it.
    """
    opened = Folder(folder)
    if not opened.table.is_file():
        advice = ": finish the run with csed fit or csed merge" if opened.store.is_dir() else ""
        raise InputError(f"there is no {opened.table}{advice}")
    return Results(opened, library)


class Results:
    """A finished run. Rows are those of `table`, from 0, even if its file has been sorted or cut."""

    def __init__(self, folder: Folder, library: Any = None) -> None:
        self._folder, self._library, self.path = folder, library, folder.path

    def __repr__(self) -> str:
        return f"<Results in {self._folder.path}>"

    @cached_property
    def inputs(self) -> Inputs:
        """All that the run was given, in the order of the catalogue."""
        return self._folder.inputs()

    @cached_property
    def table(self) -> Table:
        """The table of ``results.fits``, with units and descriptions."""
        return read_table(self._folder.table)

    @cached_property
    def catalog_rows(self) -> Ints:
        """Where each row stood in the catalogue. Raises `InputError` if an edit has made that unknown."""
        folder, photometry, table = self._folder, self.inputs.photometry, self.table
        folder.check_table(self.inputs)
        if "id" not in table.colnames:
            raise InputError(f"{folder.table} has lost its column id")
        stored = {"id": photometry["ids"], "redshift": photometry["redshift"]}
        if folder.chi2.exists():
            stored["chi2"] = folder.mapped(folder.chi2.stem)
        now = {name: np.asarray(table[name]) for name in stored if name in table.colnames}
        now["id"] = as_text(now["id"])
        as_written = is_as_written(read_header(folder.table))
        return stored_rows(now, stored, photometry["flux"], folder.table, as_written)

    @cached_property
    def arrays(self) -> Mapping[str, NDArray[Any] | Ragged]:
        """What was stored besides the table, by name. Index each with a row."""
        arrays, rows = self._folder.stored_arrays(self.inputs), self.catalog_rows
        if np.array_equal(rows, np.arange(len(self.inputs))):
            return arrays
        return {
            name: Ragged(array.values, array.bounds[rows]) if isinstance(array, Ragged) else array[rows]
            for name, array in arrays.items()
        }

    @cached_property
    def redshift(self) -> Floats:
        """At which each row was fitted, or its median if it was free."""
        table = self.table
        free = "redshift_p50" in table.colnames
        return np.maximum(np.asarray(table["redshift_p50" if free else "redshift"], float), 0)

    @property
    def settings(self) -> Mapping[str, Any]:
        """The version, library and options that made them."""
        return self.inputs.settings

    @property
    def is_refined(self) -> bool:
        """Whether csed 0.2.0 or earlier made them by refinement. Refits then use the sampler."""
        return self.inputs.is_refined

    @property
    def filters(self) -> tuple[Filter, ...]:
        """The bands, with their curves."""
        return self.inputs.filters

    @cached_property
    def fitter(self) -> Fitter:
        """A fitter like the one that made them. Raises `InputError` if its library has changed."""
        return self.inputs.fitter(Fitter, self._library)

    def check_columns(self, *further: str) -> None:
        """Refuse a table that has lost a column by which fits are chosen, or one of those named."""
        for name in ("id", "status", "redshift", "good_fit", *further):
            if name not in self.table.colnames:
                raise InputError(f"{self._folder.table} has lost its column {name}")

    def rows(self, id: str) -> list[int]:
        """The rows that have this id: more than one if the catalogue repeats it."""
        rows = np.flatnonzero(self.inputs.photometry["ids"][self.catalog_rows] == id).tolist()
        if not rows:
            raise InputError(f"{self._folder.table} has no galaxy with the id {id!r}")
        return rows

    def galaxy(self, row: int) -> Galaxy:
        """The photometry of one row, as it was fitted."""
        return self.inputs.galaxy(self.catalog_rows[row])

    def sfh(self, row: int, *grid: Any, **options: Any) -> StarFormationHistory:
        """One row's history: as stored, or redone with the options of `Posterior.sfh`."""
        return stored_history(self, row, *grid, **options)

    def samples(self, row: int) -> Table:
        """One row's stored joint draws, as `Posterior.samples` gave them."""
        if "samples" not in self.settings:
            raise InputError("this run stored no samples: fit with --samples N, or use refit(row).samples()")
        self._fitted(row)
        parameters = self.inputs.layout.parameters
        return samples_table(parameters, [self.arrays[PREFIX + each.name][row] for each in parameters])

    def redshift_pdf(self, row: int) -> RedshiftDistribution:
        """One row's stored p(z). Raises `InputError` if its redshift was not fitted."""
        stored = self._fitted(row)
        if PDF not in self.arrays or np.isnan(density := self.arrays[PDF][row].astype(float)).any():
            raise InputError(f"the redshift of {stored['id']} was not fitted, so it has no p(z)")
        return RedshiftDistribution(pdf_grid(RedshiftSearch.parse(self.settings["redshift"])), density)

    def refit(self, row: int) -> Posterior:
        """Fit one row again, for what the table does not hold. Raises `NoFitError` if it had no fit."""
        galaxy, stored = self.galaxy(row), self._fitted(row)
        posterior = self.fitter.fit_galaxy(galaxy)
        if self.fitter.refine:
            # Another processor makes other draws, whose best has another chi2.
            name = "redshift" if self.fitter.redshift_only else "log_mstar"
            low, now, high = posterior.percentiles(name, (2.5, 50, 97.5))
            agrees, then = (
                low <= stored[f"{name}_p975"] and high >= stored[f"{name}_p025"],
                stored[f"{name}_p50"],
            )
        else:
            name, now, then = "chi2", posterior.chi2, stored["chi2"]
            agrees = np.isclose(now, then, rtol=1e-3, atol=1e-3)
        if not agrees:
            message = f"{galaxy.id} now has a {name} of {now:.4g}, and {then:.4g} in the table"
            warnings.warn(message, CsedWarning, stacklevel=2)
        return posterior

    def _fitted(self, row: int) -> Any:
        """A row of the table. Raises `NoFitError` if it had no fit."""
        stored = self.table[row]
        if stored["status"] != OK:
            raise NoFitError(f"{stored['id']} was not fitted: {stored['status']}")
        return stored
