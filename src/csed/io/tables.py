"""Reading a table with named columns into a `Catalog`."""

import os
import re
import warnings
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csed.arrays import Bools, Floats
from csed.errors import CsedWarning, InputError
from csed.io import eazy, measurements, spellings, stated_units
from csed.io.columns import CellError, Column
from csed.io.kept import kept_columns
from csed.io.layout import BandColumns, CatalogLayout, find_layout, listed
from csed.io.mapping import ColumnMapping
from csed.io.redshift_errors import with_errors
from csed.io.sources import load_columns
from csed.photometry import units
from csed.photometry.bands import Filter
from csed.photometry.catalog import MIN_REDSHIFT, Catalog, row_label
from csed.photometry.cosmology import Cosmology, redshift_at
from csed.photometry.filters import is_cigale_name, spelling
from csed.photometry.plausibility import check_distances
from csed.photometry.reddening import MAX_EBV, SFD_SCALE, correction
from csed.photometry.redshift_search import PRIOR
from csed.photometry.rules import Rules, rescale
from csed.photometry.text import number

MAX_ID_LENGTH = 1000
_EXTINCTION = re.compile(r"(extinction|mw_transmission|galactic_ext)_.*")


def read_table(
    source: Any,
    filters: Sequence[Filter] | None,
    rules: Rules,
    mapping: ColumnMapping,
    cosmology: Cosmology,
    *,
    unit: str | None = None,
    deredden: bool = False,
    setup: eazy.Setup | None = None,
    keep: Sequence[str] = (),
) -> Catalog:
    """Read a file or a table in memory. `csed.io.catalog_loader.load_catalog` describes the arguments."""
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"
    stated, unit = spellings.Names(mapping.roles.values()), unit or mapping.unit

    def is_key(name: str) -> bool:
        # EAZY's catalogues may have a second header, of codes.
        if setup and setup.translation:
            return setup.translation.get(name, ("",))[0].startswith("F")
        name = stated_units.split_name(name)[0]
        return any(spellings.has_role(name, role) for role in ("redshift", "distance")) or bool(
            stated.find(name)
        )

    reader = None
    try:
        columns, doubts = load_columns(source, is_key), list[str]()
        kept, kept_units = kept_columns(columns, keep)
        if setup:
            columns, mapping, doubts = eazy.translated(columns, mapping, setup, unit)
        layout = find_layout({name: column.unit for name, column in columns.items()}, mapping, filters)
        reader = _Reader(columns, layout, unit, [*doubts, *layout.doubts], kept_units)
        catalog = reader.read(rules, cosmology, deredden=deredden, trusted="distance" in mapping.roles)
        if mapping.redshifts and deredden and any(band.line for band in catalog.filters):
            raise InputError("--deredden needs the redshift for an emission line, so it cannot be fitted too")
        if mapping.redshifts == PRIOR:
            catalog = with_errors(catalog, columns, layout.roles.get("redshift"), mapping.redshift_error)
    except CellError as error:
        where = row_label(error.row, reader.ids) if reader else f"row {error.row + 1}"
        raise InputError(f"{label}, {where}, column {error.column!r}: {error}") from None
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(label) else f"{label}: {error}") from None
    for doubt in reader.doubts:
        warnings.warn(f"{label}: {doubt}", CsedWarning, stacklevel=3)
    return replace(catalog, kept=kept, kept_units=tuple(kept_units.values()))


class _Reader:
    """Reads the columns of a `CatalogLayout`, gathering `doubts` to warn of and `remarks` for the summary."""

    def __init__(
        self,
        columns: Mapping[str, Column],
        layout: CatalogLayout,
        unit: str | None,
        doubts: list[str],
        kept: Container[str],
    ) -> None:
        self.columns, self.layout, self.general, self.doubts = columns, layout, unit, doubts
        self.roles = {role: columns[name] for role, name in layout.roles.items()}
        self.kept, unused = kept, [name for name in layout.unused if name not in kept]
        self.remarks = [f"columns not used: {listed(unused)}"] if unused else []
        self.ids = self._ids()
        self.units = {
            band.flux: measurements.flux_unit(columns[band.flux], unit, band.settings.unit, band=band.filter)
            for band in layout.bands
        }

    def read(self, rules: Rules, cosmology: Cosmology, *, deredden: bool, trusted: bool) -> Catalog:
        """The catalogue. A `trusted` column of distances is one that the user named."""
        layout, rules = self.layout, self._rules(rules)
        self._refuse_unused_limits()
        redshift, distance = self._positions(cosmology, trusted)
        flux, error, limit = self._photometry()
        magnification = self._magnification()
        if deredden:
            ebv = self._reddening()
            for index, band in enumerate(layout.filters):
                factor = correction(band, ebv, redshift)
                flux[index], error[index] = rescale(flux[index], factor), rescale(error[index], factor)
        elif dust := [self.roles["ebv"].name] if "ebv" in self.roles else self._unused(_EXTINCTION):
            self.doubts.append(
                f"{listed(dust)} not used: the fluxes are taken as corrected for Galactic extinction. "
                "If they are not, give --deredden, which needs E(B-V)"
            )
        return replace(
            Catalog.from_measurements(
                self.ids, redshift, flux.T, error.T, layout.filters, rules, distance, limit.T, magnification
            ),
            remarks=tuple(self.remarks),
            columns=self._describe(),
        )

    def _unused(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.layout.unused if pattern.search(spellings.key(name))]

    def _ids(self) -> NDArray[np.str_]:
        count = len(self.columns[self.layout.bands[0].flux].values)
        if count == 0:
            raise InputError("it has no rows")
        if "id" not in self.roles:
            self.remarks.insert(0, "no column of ids: rows are numbered from 1")
            return np.arange(1, count + 1).astype(str)
        ids = self.roles["id"].text()
        lengths = np.strings.str_len(ids)
        if lengths.max() > MAX_ID_LENGTH:
            raise CellError(
                self.roles["id"].name,
                int(lengths.argmax()),
                f"an id has at most {MAX_ID_LENGTH:,} characters",
            )
        return ids.astype(f"U{max(lengths.max(), 1)}")

    def _rules(self, rules: Rules) -> Rules:
        """The rules with the bands' floors, and with CIGALE's limits if the names are CIGALE's."""
        bands = self.layout.bands
        cigale = [band.flux for band in bands if is_cigale_name(band.flux) and not band.settings.filter]
        unstated = any(unit.source == "nobody" for unit in self.units.values())
        if unstated and (cigale or rules.negative_error_is_limit):
            raise InputError(measurements.cigale_needs_unit(cigale[0] if cigale else None))
        floors = {band.filter.name: band.settings.error_floor for band in bands}
        return replace(
            rules,
            negative_error_is_limit=rules.negative_error_is_limit or bool(cigale),
            band_floors={name: floor for name, floor in floors.items() if floor is not None},
        )

    def _refuse_unused_limits(self) -> None:
        """Refuse a column that marks some rows as limits and belongs to no band."""
        fluxes = [band.flux for band in self.layout.bands]
        about_limits = [name for name in self.layout.unused if spellings.may_mark_limits(name, fluxes)]
        for name in dict.fromkeys([*about_limits, *self._unused(re.compile("flag|^[fl]_"))]):
            if self.columns[name].values.ndim == 1 and self.columns[name].marks_limits(
                named=name in about_limits
            ):
                raise InputError(
                    f"column {name!r} seems to mark limits or non-detections. Name it <band>_limit, with 1 "
                    f'where that flux is an upper limit, or put ignore = ["{name}"] in a mapping file'
                )

    def _positions(self, cosmology: Cosmology, trusted: bool) -> tuple[Floats, Floats | None]:
        """Redshifts, which the distances complete, and distances in Mpc."""
        redshift = np.full(len(self.ids), np.nan)
        if column := self.roles.get("redshift"):
            if stated_units.is_unit(str(column.unit)):
                raise InputError(f"column {column.name!r} is in {column.unit}, so it is no redshift")
            redshift = column.numbers()
        if not (column := self.roles.get("distance")):
            return redshift, None
        try:
            scale = units.megaparsecs(column.unit or "Mpc")
        except InputError as cause:
            raise InputError(f"column {column.name!r}: {cause}") from None
        distance = column.numbers() * scale
        if not trusted:
            check_distances(column.name, distance, redshift)
        if (rows := ~(redshift >= MIN_REDSHIFT) & (distance > 0) & (distance < 1e19)).any():
            redshift[rows] = redshift_at(cosmology, distance[rows])
            self.remarks.append(f"redshifts worked out from the distance in Mpc: {np.count_nonzero(rows):,}")
        return redshift, distance

    def _photometry(self) -> tuple[Floats, Floats, Bools]:
        """Fluxes, errors and limits, with a row for each filter: so a column is one run of memory."""
        filters, columns = self.layout.filters, self.columns
        flux, error = np.full((2, len(filters), len(self.ids)), np.nan)
        limit = np.zeros(flux.shape, bool)
        position = {band.name: index for index, band in enumerate(filters)}
        n_masked = 0
        for band in self.layout.bands:
            index = position[band.filter.name]
            flux[index], error[index], limit[index] = self._band(band)
            for flag in band.flags:
                hidden = _matches(columns[flag], band.settings.mask)
                n_masked += int(np.count_nonzero(hidden & ~np.isnan(flux[index])))
                flux[index, hidden] = error[index, hidden] = np.nan
        if n_masked:
            self.remarks.append(f"fluxes masked by their flags: {n_masked:,}")
        read = [(columns[b.flux], self.units[b.flux], position[b.filter.name]) for b in self.layout.bands]
        remarks, doubts = measurements.review(read, filters, flux, error, self.general)
        guessed = [f"{b.flux} as {b.filter.name}" for b in self.layout.bands if _names_no_camera(b)]
        self.remarks += remarks + ([f"wavelengths taken for bands: {listed(guessed)}"] if guessed else [])
        self.doubts += doubts
        return flux, error, limit

    def _band(self, band: BandColumns) -> tuple[Floats, Floats, Bools]:
        columns, unit = self.columns, self.units[band.flux]
        errors = columns[band.error] if band.error else None
        flux, error, marks = measurements.measure(columns[band.flux], errors, unit, band=band.filter)
        if band.limit:
            marks = np.maximum(marks, columns[band.limit].limits())
        lower = marks == measurements.lower_bound(unit)
        if band.lower_limit:
            lower |= columns[band.lower_limit].limits() > 0
        if (lower := lower & ~np.isnan(flux)).any():
            self.doubts.append(
                f"lower limits on the flux in column {band.flux!r} are left out: "
                f"{np.count_nonzero(lower):,}, first in {row_label(int(lower.argmax()), self.ids)}"
            )
        return np.where(lower, np.nan, flux), error, (marks > 0) | (band.settings.limit is True)

    def _magnification(self) -> Floats | None:
        if not (column := self.roles.get("magnification")):
            return None
        if str(column.unit or "").strip("-"):
            raise InputError(f"column {column.name!r} is in {column.unit}, so it is no magnification")
        self.remarks.append(f"results corrected for the magnification in column {column.name!r}")
        return column.numbers()

    def _reddening(self) -> Floats:
        if not (column := self.roles.get("ebv")):
            raise InputError("--deredden needs a column ebv, with each galaxy's Galactic E(B-V)")
        ebv = column.numbers()
        if (wrong := ~((ebv >= 0) & (ebv <= MAX_EBV))).any():
            row = int(wrong.argmax())
            raise CellError(column.name, row, f"E(B-V) must be from 0 to {MAX_EBV:g}, not {ebv[row]:g}")
        self.remarks.append("fluxes corrected for Galactic extinction (Gordon et al. 2023, R_V = 3.1)")
        if not re.fullmatch(r"(ebv)?(sfd(98)?|schlegel)(ebv)?", spelling(column.name)):
            return ebv
        self.remarks.append(f"{column.name} scaled by {SFD_SCALE}, after Schlafly & Finkbeiner (2011)")
        return ebv * SFD_SCALE

    def _describe(self) -> tuple[tuple[str, str], ...]:
        layout = self.layout
        parts: dict[str | None, str] = {name: role for role, name in layout.roles.items()}
        if column := self.roles.get("distance"):
            parts[column.name] = f"luminosity distance in {column.unit or 'Mpc'}"
        parts[layout.roles.get("ebv")] = "Galactic E(B-V), for --deredden"
        for band in layout.bands:
            kind, name = "luminosity" if band.filter.is_luminosity else "flux", band.filter.name
            kind = "upper limit" if band.settings.limit is True else kind
            curve = f" ({band.settings.curve})" if band.settings.curve not in (None, name) else ""
            parts[band.flux] = f"{kind} of {name}{curve} in {self.units[band.flux].name}"
            parts[band.error] = f"{spellings.spread(band.error or '')} of {name}"
            parts[band.limit] = f"marks upper limits of {name}"
            parts[band.lower_limit] = f"marks lower limits of {name}"
            parts |= dict.fromkeys(band.flags, "flag")
        return tuple(
            (name, parts.get(name, "kept" if name in self.kept else "not used")) for name in self.columns
        )


def _names_no_camera(band: BandColumns) -> bool:
    """Whether a column such as 350um has been given a named curve."""
    bare = re.fullmatch(r"\d+[a-zμ]+", spelling(spellings.band_name(band.flux)))
    return bool(bare) and band.filter.name.startswith(("herschel", "scuba2"))


def _matches(flags: Column, mask: Sequence[str | float]) -> Bools:
    """The rows whose flag is one of the numbers, or fits one of the patterns, in `mask`."""

    def hides(flag: str) -> bool:
        value = {"true": 1.0, "false": 0.0}.get(flag.lower(), number(flag))
        return any(fnmatchcase(flag, item) if isinstance(item, str) else value == item for item in mask)

    values, rows = np.unique(flags.text(), return_inverse=True)
    # Few spellings of a gap are safe here: DustPedia has a flag NA.
    return np.array([flag not in ("", "nan") and hides(flag) for flag in values.tolist()])[rows]
