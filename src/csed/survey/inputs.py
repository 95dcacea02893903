"""What a run was given, stored beside its results: to notice a change, and to fit a galaxy again."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import astropy.cosmology

from csed import __version__
from csed.errors import InputError
from csed.files import atomic
from csed.io.results.columns import Column
from csed.io.results.table import FORMAT, Layout, Metadata, check_format
from csed.models.parameters import Parameter
from csed.photometry.bands import Calibration, Filter
from csed.photometry.catalog import Catalog, row_label
from csed.photometry.cosmology import AstropyCosmology, Cosmology, FlatCosmology
from csed.photometry.galaxy import Galaxy
from csed.photometry.redshift_search import PRIOR
from csed.survey.job import Arrays, Job
from csed.survey.products import Field
lazy from csed.fitter import Fitter
lazy from csed.io.libraries.builtin import shipped_name
lazy from csed.io.loaders import load_conventions, load_library

VERSION = "csed version"
RUN = "run.json"
_FLOORS, _LENSED = "error floors of single bands", "magnification"  # settings of only some runs
_UNSTATED = {"seed": 0, "mass priors": True}  # by a run of format 1
_PHOTOMETRY = ("ids", "redshift", "distance", "flux", "error", "upper_limit")
_PRIOR = "redshift_error"
# A cluster's processors may differ in the last bits of a power or a logarithm.
_ROUNDING = 1e-12
_ROWS_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class Inputs:
    """Everything that decides the results of a run.

    Attributes
    ----------
    settings
        Of the fitter, the catalogue's reader and the products, under names fit for a message.
    filters, photometry
        As fitted. `photometry` has the arrays of `Catalog` that make a `Galaxy`.
    layout, metadata, fields
        Of the table and the stored arrays.
    sources
        Where the library is, how to make the cosmology and how each column was read: none bears on a number.
    notes
        What the catalogue's reader had to say.
    format
        In which the run is stored.
    """

    settings: dict[str, Any]
    filters: tuple[Filter, ...]
    photometry: Arrays
    layout: Layout
    metadata: Metadata
    fields: Mapping[str, Field]
    sources: Mapping[str, Any]
    notes: tuple[str, ...]
    format: int = FORMAT

    @classmethod
    def of(cls, job: Job, catalog: Catalog) -> Inputs:
        """The inputs of this job on this catalogue."""
        fitter = job.fitter
        settings = {VERSION: __version__, **_settings(fitter)}
        settings |= {"error floor": catalog.rules.error_floor, "non-detections": str(catalog.rules)}
        if catalog.rules.band_floors:
            settings[_FLOORS] = dict(catalog.rules.band_floors)
        if catalog.magnification is not None:
            settings[_LENSED] = True
        settings |= {name: value for product in job.products for name, value in product.settings.items()}
        return cls(
            json.loads(json.dumps(settings)),
            fitter.filters,
            {name: getattr(catalog, name) for name in _arrays(settings)},
            job.layout,
            metadata(fitter, catalog),
            job.fields,
            {
                "library": fitter.library.source,
                "cosmology": _cosmology_source(fitter.conventions.cosmology),
                "columns": catalog.columns,
            },
            tuple(catalog.notes),
        )

    def __len__(self) -> int:
        return len(self.photometry["ids"])

    @property
    def version(self) -> str:
        """Of the csed that began the run."""
        return str(self.settings[VERSION])

    @property
    def is_refined(self) -> bool:
        """Whether the run refined a library, which csed did before it had a sampler and can no longer do."""
        return self.format == 1 and self.settings["refine"]

    def save(self, folder: Path) -> None:
        """Write them as JSON and ``.npy`` files."""
        for name, array in self.photometry.items():
            np.save(folder / f"{name}.npy", array)
        filters = [{k: v for k, v in asdict(band).items() if k != "curve"} for band in self.filters]
        (folder / "filters.json").write_text(json.dumps(filters, default=np.ndarray.tolist))
        self.save_run(folder / RUN)

    def save_run(self, path: Path) -> None:
        """Write all but the photometry and the filters."""
        run = {
            "format": self.format,
            "settings": self.settings,
            "sources": self.sources,
            "metadata": self.metadata,
            "notes": self.notes,
            "parameters": [[each.name, each.definition, each.unit] for each in self.layout.parameters],
            "columns": {
                "leading": list(map(astuple, self.layout.leading)),
                "trailing": list(map(astuple, self.layout.trailing)),
                "best": self.layout.best,
            },
            "fields": {name: [field.dtype, field.shape] for name, field in self.fields.items()},
        }
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(run, indent=1))

    @classmethod
    def load(cls, folder: Path, run_file: str = RUN) -> Inputs:
        """Read what `save` wrote. The photometry is mapped, not read."""
        try:
            run = json.loads((folder / run_file).read_text())
            check_format(run["format"], folder)
            filters = tuple(_filter(**band) for band in json.loads((folder / "filters.json").read_text()))
            columns = _columns(**run["columns"]) if run["format"] > 1 else {}
            return cls(
                run["settings"] if run["format"] > 1 else run["settings"] | _UNSTATED,
                filters,
                {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in _arrays(run["settings"])},
                Layout.of([Parameter(*each) for each in run["parameters"]], filters, **columns),
                run["metadata"],
                {
                    k: Field(dtype, None if shape is None else tuple(shape))
                    for k, (dtype, shape) in run["fields"].items()
                },
                run["sources"],
                tuple(run["notes"]),
                run["format"],
            )
        except InputError:
            raise
        except (EOFError, FileNotFoundError, KeyError, ValueError) as error:
            raise InputError(f"{folder} is damaged ({error}); csed fit --overwrite starts again") from None

    def changes(self, old: Inputs) -> list[str]:
        """How these differ from `old`, in words. Another version of csed is no difference."""
        settings = self.settings | {VERSION: old.version}
        if old.format == 1:
            settings.pop(_FLOORS, None)  # which show only in its errors
        changes = list(_changed_settings(settings, old.settings))
        if self.layout.bands != old.layout.bands:
            was, now = (", ".join(each.layout.bands) for each in (old, self))
            changes.append(f"the filters were {was} and are now {now}")
        else:
            pairs = zip(self.filters, old.filters, strict=True)
            if names := [new.name for new, was in pairs if not _same_filter(new, was)]:
                changes.append(f"the filters have changed ({', '.join(names)})")
        if len(self) != len(old):
            changes.append(f"the catalogue had {len(old):,} rows and now has {len(self):,}")
        elif self.layout.bands == old.layout.bands and (where := self._first_change(old)):
            changes.append(f"the catalogue, as read, has changed, first in {where}")
        return changes

    def _first_change(self, old: Inputs) -> str | None:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for name in filter(old.photometry.__contains__, self.photometry):
                for row, *band in np.argwhere(~same(self.photometry[name][rows], old.photometry[name][rows])):
                    where = [
                        name.removesuffix("s"),
                        *(self.layout.bands[k] for k in band if name in _PHOTOMETRY),
                    ]
                    return f"{row_label(start + int(row), self.photometry['ids'])}: {' of '.join(where)}"
        return None

    def galaxy(self, row: int) -> Galaxy:
        """The photometry of one row, as it was fitted."""
        id, redshift, distance, *bands = (np.array(self.photometry[name][row]) for name in _PHOTOMETRY)
        flux, error, upper_limit = bands
        given = None if np.isnan(distance) else float(distance)
        floors, usual = self.settings.get(_FLOORS, {}), self.settings["error floor"]
        return Galaxy(
            str(id),
            float(redshift),
            flux,
            error,
            upper_limit,
            given,
            tuple(self.photometry[_PRIOR][row].tolist()) if _PRIOR in self.photometry else (0.0, 0.0),
            magnification=float(self.photometry[_LENSED][row]) if _LENSED in self.photometry else 1.0,
            floors=np.array([floors.get(band.name, usual) for band in self.filters]),
        )

    def library_for(self, given: Any) -> Any:
        """What a library's name means for this run: if it is the run's own, the version it had then."""
        if given != self.sources["library"]:
            return given
        return shipped_name(self.settings["library"]) or given

    def fitter[Kind: Fitter](self, kind: type[Kind], library: Any = None) -> Kind:
        """The fitter again, with its library from where it was or from `library`."""
        library = load_library(self.library_for(self.sources["library"] if library is None else library))
        fitter = kind(
            self.filters,
            library,
            exact=self.settings["exact"],
            refine=self.settings["refine"],
            seed=self.settings["seed"],
            mass_priors=self.settings["mass priors"],
            redshift=self.settings.get("redshift"),
            redshift_only=self.settings.get("redshift only", False),
            error_floor=self.settings["error floor"],
            conventions=load_conventions(self.settings["conventions"], library),
            cosmology=_cosmology(self.sources["cosmology"]),
        )
        now = _settings(fitter)
        if changes := list(_changed_settings(now, {name: self.settings[name] for name in now})):
            raise InputError(f"these fits cannot be repeated: {'; '.join(changes)}")
        return fitter


def _arrays(settings: Mapping[str, Any]) -> tuple[str, ...]:
    wanted = {_LENSED: _LENSED in settings, _PRIOR: settings.get("redshift", "").startswith(PRIOR)}
    return (*_PHOTOMETRY, *filter(wanted.get, wanted))


def metadata(fitter: Fitter, catalog: Catalog) -> Metadata:
    """The header keywords that say what made a table."""
    return {
        "CSEDVER": __version__,
        "LIBRARY": fitter.library.description,
        "LIBHASH": fitter.library.fingerprint,
        "CONVENT": fitter.conventions.name,
        "COSMO": str(fitter.conventions.cosmology),
        "EXACT": fitter.exact,
        "REFINE": fitter.refine,
        "SEED": fitter.seed,
        "MASSPRI": fitter.mass_priors,
        **({"REDSHIFT": str(fitter.redshift), "ZONLY": fitter.redshift_only} if fitter.redshift else {}),
        "ERRFLOOR": catalog.rules.error_floor,
        "NONDET": str(catalog.rules),
        **{f"NOTE{n}": note for n, note in enumerate(catalog.notes, 1)},
    }


def _settings(fitter: Fitter) -> dict[str, Any]:
    return {
        "library": fitter.library.fingerprint,
        "conventions": fitter.conventions.name,
        "cosmology": str(fitter.conventions.cosmology),
        "exact": fitter.exact,
        "refine": fitter.refine,
        "seed": fitter.seed,
        "mass priors": fitter.mass_priors,
    } | ({"redshift": str(fitter.redshift), "redshift only": fitter.redshift_only} if fitter.redshift else {})


def _changed_settings(new: Mapping[str, Any], old: Mapping[str, Any]) -> Iterator[str]:
    # A stored fingerprint without its checksum is compared as far as it goes.
    if new["library"].partition("-")[0] == old.get("library"):
        old = {**old, "library": new["library"]}
    for name in {**old, **new}:
        if new.get(name) != old.get(name):
            was, now = (textwrap.shorten(str(each.get(name, "not set")), 100) for each in (old, new))
            yield f"{name} was {was} and is now {now}"


def same(new: Any, old: Any) -> Any:
    """Where two arrays agree, but for rounding."""
    if new.dtype.kind != "f":
        return new == old
    return np.isclose(new, old, rtol=_ROUNDING, atol=0, equal_nan=True)


def _same_filter(new: Filter, old: Filter) -> bool:
    def numbers(band: Filter) -> Any:
        calibrations = (band.calibration, band.dust_calibration or band.calibration)
        scalars = [band.nominal_wavelength, band.fitted, *(v for c in calibrations for v in vars(c).values())]
        return np.concatenate([np.array(scalars, float), band.wavelength, band.response])

    return len(new.wavelength) == len(old.wavelength) and same(numbers(new), numbers(old)).all()


def _columns(leading: list[Any], trailing: list[Any], best: str) -> dict[str, Any]:
    def read(stored: list[Any]) -> tuple[Column, ...]:
        return tuple(
            Column(name, dtype, text, unit, tuple(shape)) for name, dtype, text, unit, shape in stored
        )

    return {"leading": read(leading), "trailing": read(trailing), "best": best}


def _filter(**stored: Any) -> Filter:
    curve = {name: np.array(stored[name], float) for name in ("wavelength", "response")}
    calibrations = {k: Calibration(**v) for k, v in stored.items() if k.endswith("calibration") and v}
    stored |= curve | calibrations
    return Filter(**stored)


def _cosmology_source(cosmology: Cosmology) -> str | None:
    """Text from which `_cosmology` makes it again. None leaves it to the conventions."""
    if isinstance(cosmology, AstropyCosmology):
        return cosmology.model.to_format("yaml")
    return f"{cosmology.h0},{cosmology.omega_m}" if type(cosmology) is FlatCosmology else None


def _cosmology(source: str | None) -> Any:
    if source is None or not source.startswith("!"):
        return source
    return astropy.cosmology.Cosmology.from_format(source, format="yaml")
