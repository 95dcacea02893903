"""The ``.fit`` and ``.sed`` files that ``csed fit --legacy`` writes for each galaxy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from csed import __version__
from csed.arrays import Floats
from csed.errors import InputError
from csed.io.magphys.binary_library import BinaryLibrary
from csed.io.magphys.export import AsMagphys
from csed.io.magphys.fitfile import format_fit
from csed.io.magphys.output import check_name
from csed.io.magphys.sedfile import SedWriter
from csed.io.magphys.versions import HIGHZ, Version, version_of
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.mass_to_light import mass_to_light
from csed.photometry.catalog import Catalog
from csed.posterior.posterior import Posterior
from csed.posterior.summed import SummedPosterior
from csed.survey.products import Product
lazy from csed.survey.ledger import Ledger

NOTE = "magphys_files.txt"


@dataclass(frozen=True, eq=False)
class MagphysFiles(Product):
    """The survey `Product` that writes MAGPHYS's files, and a note of what made them.

    Attributes
    ----------
    ledger
        Of the output folder.
    catalog
        Its name, for messages and the note.
    version
        Whose layout the files have.
    library, conventions, exact
        Those of the fitter.
    """

    ledger: Ledger
    catalog: str
    version: Version
    library: Library
    conventions: Conventions
    exact: bool

    @property
    def settings(self) -> Mapping[str, Any]:
        """See `Product.settings`."""
        implied = self.version is version_of(self.conventions)
        return {"legacy": True} if implied else {"legacy": True, "layout": self.version.name}

    def files(self, ids: Sequence[str]) -> list[str]:
        """See `Product.files`."""
        for row, name in enumerate(ids, 1):
            check_name(name, f"{self.catalog}, row {row}")
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            raise InputError(
                f"{self.catalog}: several rows are named {str(repeated[0])!r}, and their .fit files would "
                "replace each other"
            )
        return [NOTE, *(name + suffix for name in ids for suffix in (".fit", ".sed"))]

    def __call__(self, entry: Catalog, posterior: Posterior) -> Mapping[str, Any]:
        assert isinstance(posterior, SummedPosterior)
        if not (self.ledger.root / NOTE).exists():
            self.ledger.write(NOTE, self._note().encode(errors="backslashreplace"))
        fit = format_fit(posterior, self.version, entry, self._added)
        self.ledger.write(f"{posterior.galaxy.id}.fit", fit)
        if self._spectra:
            models, writer = self._spectra
            redshift = posterior.galaxy.redshift
            pair = models.pair(posterior.sums.best_star, posterior.sums.best_dust, max(redshift, 0))
            self.ledger.write(
                f"{posterior.galaxy.id}.sed", writer.format(*pair, posterior.sums.scale, redshift)
            )
        return {}

    @cached_property
    def _added(self) -> dict[str, Floats]:
        emission = self.library.emission
        if self.version is HIGHZ and emission and "log_ml_h" not in emission.stars.values:
            return mass_to_light(emission.starlight)
        return {}

    @cached_property
    def _spectra(self) -> tuple[BinaryLibrary | AsMagphys, SedWriter] | None:
        library, conventions = self.library, self.conventions
        if library.emission is None:
            return None
        models = library if isinstance(library, BinaryLibrary) else AsMagphys(library.emission)
        return models, SedWriter(self.version, *models.wavelengths, conventions.igm)

    def _note(self) -> str:
        library = self.library
        lines = {
            "catalogue": self.catalog,
            "library": f"{library.description} (fingerprint {library.fingerprint})",
            "layout": f"{self.version.name} MAGPHYS",
            "conventions": self.conventions.name,
            "cosmology": self.conventions.cosmology,
            "sum over pairs": "exact" if self.exact else "cumulative distributions to 0.003",
            "spectra": "in the .sed files" if self._spectra else "none, as .lbr files have only magnitudes",
        }
        head = f"The MAGPHYS-format files here were written by csed {__version__} (csed fit --legacy).\n\n"
        return head + "".join(f"{name + ':':16}{value}\n" for name, value in lines.items())
