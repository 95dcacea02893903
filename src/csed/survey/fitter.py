"""The fitter that users hold: that of single galaxies, with the means to fit a catalogue."""

from typing import Any

lazy from astropy.table import Table

from csed import fitter
lazy from csed.survey.run import fit_catalog


class Fitter(fitter.Fitter):
    __doc__ = fitter.Fitter.__doc__

    def fit_catalog(self, catalog: Any, **options: Any) -> Table:
        """Fit a catalogue, given as a path or a table: see `csed.survey.run.fit_catalog`."""
        return fit_catalog(self, catalog, **options)
