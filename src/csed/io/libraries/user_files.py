"""The user's own stellar populations and star formation histories."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy from astropy import units
lazy from scipy.io import FortranFile

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.io.columns import CellError, Column
from csed.io.sources import load_columns
from csed.models.conventions import SOLAR_LUMINOSITY
from csed.models.grids import AGE_EDGES, STELLAR_WAVELENGTH
from csed.models.histories import GYR, MAX_TABLE_AGE, HistoryTable
from csed.models.populations import Populations
from csed.models.sections import Section

# Energy balance needs the ionising and ultraviolet light of the youngest stars.
BLUEST, REDDEST, YOUNGEST = 250.0, 3e4, 5e6  # Å, Å, yr
PLAUSIBLE_LUMINOSITY = (3.0, 1e5)  # Lsun for each Msun formed, of the brightest population
# Of the records that follow the spectra in a GALAXEV file, those of the stellar mass, SFR and returned gas.
STARS, SFR, GAS = 1, 2, 12


def read_populations(source: str | list[Any], folder: Path) -> Populations:
    """Populations from the path of a table, or from a list of GALAXEV files and their metallicities."""
    if isinstance(source, str):
        if Path(source).suffix == ".ised":
            raise InputError(
                f'stars.populations takes .ised files as [{{file = "{source}", metallicity = 1}}]'
            )
        with _reading("stars.populations", folder / source):
            return Populations.joined(list(_table_populations(folder / source)))
    parts: list[Populations] = []
    for k in range(len(source) or 1):
        entry = Section({f"populations[{k}]": source[k]} if source else {}, "stars.").section(
            f"populations[{k}]"
        )
        path = folder / entry.only(["file", "metallicity"]).get("file", str, "the path of an .ised file")
        metallicity = entry.number("metallicity", (1e-6, 10))
        if any(part.metallicity[0] == metallicity for part in parts):
            entry.refuse("metallicity", "is that of an earlier file")
        with _reading(f"{entry.path}file", path):
            parts.append(_checked(metallicity, *_read_ised(path)))
    return Populations.joined(parts)


def read_histories(path: Path) -> HistoryTable:
    """Histories from a table with a row for each ``id`` and ``lookback`` time, and the ``sfr`` then."""
    with _reading("history.file", path):
        columns = _columns(path, ("id", "lookback", "sfr"))
        ids, lookback, sfr = (
            columns["id"].text(),
            _numbers(columns["lookback"], "Gyr"),
            _numbers(columns["sfr"]),
        )
        if lookback.max() > AGE_EDGES[-1] / GYR:
            raise InputError(f"lookback reaches {lookback.max():g}: it must be in Gyr, or state its unit")
        ages, axes, masses = [], [], []
        for k, rows in enumerate(_groups(ids, lookback)):
            time, rate = lookback[rows], sfr[rows]
            if len(rows) < 2 or not np.diff(time).all() or not rate.any():
                raise InputError(f"id {ids[rows[0]]} needs two or more rows, no time twice, and some SFR")
            age = time[min(int(np.flatnonzero(rate)[-1]) + 1, len(time) - 1)]
            points = np.unique(np.minimum(np.r_[time, AGE_EDGES / GYR], age))
            rate = np.interp(points, time, rate / rate.max())
            masses.append(np.cumsum(np.r_[0, np.diff(points) * (rate[:-1] + rate[1:]) / 2]))
            ages.append(age)
            axes.append(points + k * MAX_TABLE_AGE)
    return HistoryTable(np.array(ages), np.concatenate(axes), np.concatenate(masses))


@contextmanager
def _reading(key: str, path: Path) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(f"{key}: {path}, row {error.row + 1}, column {error.column!r}: {error}") from None
    except (InputError, OSError) as error:
        raise InputError(
            f"{key}: {error}" if str(path) in str(error) else f"{key}: {path}: {error}"
        ) from None


def _columns(path: Path, names: tuple[str, ...]) -> dict[str, Column]:
    columns = {}
    for title, column in load_columns(path, lambda name: name.lower() in names).items():
        name, _, unit = title.replace("[", "(").partition("(")
        columns[name.strip().lower()] = replace(column, unit=column.unit or unit.strip(" )]") or None)
    for name in names:
        if name not in columns or not len(columns[name].values):
            raise InputError(f"it needs the columns {', '.join(names)}, and has no values of {name}")
    return columns


def _numbers(column: Column, unit: str | None = None) -> Floats:
    """A column of numbers, or of arrays of them, in `unit`. None of them may be missing or negative."""
    values = column.numbers() if column.values.ndim == 1 else np.where(column.masked, np.nan, column.values)
    if (wrong := ~(np.isfinite(values) & (values >= 0))).any():
        raise CellError(column.name, int(np.argwhere(wrong)[0, 0]), "a value is missing or negative")
    if unit is None or column.unit is None:
        return values
    # The models' solar luminosity is BC03's, which is 0.05% below astropy's.
    wanted = units.Unit(unit.replace("Lsun", f"{SOLAR_LUMINOSITY} erg s-1"))
    try:
        return values * units.Unit(column.unit).to(wanted)
    except ValueError:
        raise InputError(
            f"column {column.name!r} is in {column.unit}, which is not a kind of {unit}"
        ) from None


def _groups(key: np.ndarray, within: Floats) -> list[Ints]:
    """The rows that have each value of `key`, in order of `within`."""
    order = np.lexsort((within, key))
    return np.split(order, np.flatnonzero(key[order][1:] != key[order][:-1]) + 1)


def _table_populations(path: Path) -> Iterator[Populations]:
    assumed = {"metallicity": None, "age": "Gyr", "mass": None, "wavelength": "AA", "luminosity": "Lsun AA-1"}
    columns = _columns(path, tuple(assumed))
    # A row holds one wavelength or an array of them; either way, make one entry for each.
    arrays = [_numbers(columns[name], unit) for name, unit in assumed.items()]
    try:
        arrays = list(np.broadcast_arrays(*(array.reshape(len(array), -1) for array in arrays)))
    except ValueError:
        raise InputError("wavelength and luminosity must have the same length") from None
    metallicity, age, mass, wavelength, luminosity = (array.ravel() for array in arrays)
    if age.max() > MAX_TABLE_AGE or not 0 < metallicity.min() <= metallicity.max() <= 10:
        raise InputError("age must be in Gyr or state its unit, and metallicity above 0 and in solar units")
    for rows in _groups(metallicity, age):
        by_age = [rows[group] for group in _groups(age[rows], wavelength[rows])]
        grid = wavelength[by_age[0]]
        if not all(np.array_equal(wavelength[group], grid) for group in by_age):
            raise InputError(f"metallicity {metallicity[rows[0]]:g} needs the same wavelengths at every age")
        table = np.array(by_age)
        yield _checked(
            metallicity[rows[0]], age[table[:, 0]] * GYR, grid, luminosity[table], mass[table[:, 0]]
        )


def _read_ised(path: Path) -> tuple[Floats, Floats, Floats, Floats]:
    """Ages, wavelengths, spectra and masses. Every record is a count, that many floats, and maybe more."""

    def values() -> Floats:
        record = file.read_record(np.uint8)
        return np.frombuffer(record.data, order + "f4", record[:4].view(order + "i4")[0], 4).astype(float)

    with path.open("rb") as stream:
        # The first record is short, so the high bytes of its length are zero.
        order = "<" if stream.read(4)[2:] == bytes(2) else ">"
        stream.seek(0)
        try:
            file = FortranFile(stream, header_dtype=order + "u4")
            age, wavelength = values(), values()
            spectra = np.array([values() for _ in age]).reshape(len(age), len(wavelength))
            extras = [values().reshape(len(age)) for _ in range(GAS)]
            # In the 2016 release the stellar mass leaves out remnants, and further records follow.
            mass = 1 - values().reshape(len(age)) if stream.peek(1) else extras[STARS]
        except OSError, TypeError, ValueError, IndexError, MemoryError:
            raise InputError(
                "it is not a whole binary .ised file (bin_ised converts the ASCII form)"
            ) from None
    if extras[SFR][1:].any():
        raise InputError("it holds a composite population, and simple ones are needed")
    return age, wavelength, spectra, mass


def _checked(
    metallicity: float, age: Floats, wavelength: Floats, spectra: Floats, mass: Floats
) -> Populations:
    if np.diff(wavelength).min(initial=1) <= 0 or wavelength[0] > BLUEST or wavelength[-1] < REDDEST:
        raise InputError(f"wavelengths must run from {BLUEST:g} Å or less to {REDDEST:g} or more, each once")
    if age[0] > YOUNGEST:
        raise InputError(f"the youngest population must be {YOUNGEST / 1e6:g} Myr old or less")
    brightest = np.trapezoid(spectra, wavelength).max()
    if not (
        PLAUSIBLE_LUMINOSITY[0] < brightest < PLAUSIBLE_LUMINOSITY[1] and 0 < mass.min() <= mass.max() < 1.1
    ):
        raise InputError(
            f"mass and luminosity (Lsun/Å) must be for 1 Msun formed, but mass runs from {mass.min():.3g} to "
            f"{mass.max():.3g} and the brightest population has {brightest:.3g} Lsun"
        )
    tail = STELLAR_WAVELENGTH[wavelength[-1] < STELLAR_WAVELENGTH]
    rayleigh_jeans = spectra[:, -1:] * (tail / wavelength[-1]) ** -4
    return Populations.resampled(
        metallicity, age, np.r_[wavelength, tail], np.c_[spectra, rayleigh_jeans], mass
    )
