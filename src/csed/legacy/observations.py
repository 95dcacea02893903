"""``observations.dat``: a header, then a name, a redshift and a flux and an error in Jy for each filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.legacy import text
from csed.photometry.text import number


@dataclass(frozen=True)
class Row:
    """The line of one galaxy. It is parsed on demand, since ``fit_sed`` wants only one."""

    path: Path
    number: int
    line: str

    @property
    def name(self) -> str:
        """The first field."""
        return text.first_field(self.line)

    def values(self, bands: int) -> list[float]:
        """The redshift, then each flux and its error. An empty field is zero, as in the Fortran."""
        name, *words = text.split(self.line)
        where = f"{self.path}, line {self.number} ({name[:40]!r})"
        if not name.isprintable():
            raise InputError(f"{where}: the name has a control character, or is not UTF-8")
        if "," in self.line and text.has_decimal_commas(self.line):
            raise InputError(f"{where} has decimal commas: save it with decimal points")
        # A line that ends in a comma has one more field, which is empty.
        words += [""] * self.line.rstrip().endswith((",", ";"))
        if len(words) <= 2 * bands:
            raise InputError(
                f"{where} has {len(words)} numbers, but a redshift and the {bands} bands of the filter list "
                f"need {1 + 2 * bands}"
            )
        if name.isalpha() and words[0].isdecimal() and int(words[0]) and any(words[1 + 2 * bands :]):
            raise InputError(
                f"{where} has more fields than the filters need. If its name is '{name} {words[0]}', "
                f"put that in quotes; if its redshift is {words[0]}, write {words[0]}.0"
            )
        words = words[: 1 + 2 * bands]
        try:
            return [float(word) for word in words]
        except ValueError:
            values = [number(word or "0" * (column > 0)) for column, word in enumerate(words)]
        if None in values:
            column = values.index(None)
            raise InputError(f"{where}: column {column + 2}, {words[column][:40]!r}, is not a number")
        return [value for value in values if value is not None]


def read_rows(path: Path, bands: int) -> list[Row]:
    """The lines of the galaxies, in the order in which ``fit_sed`` counts them."""
    rows = []
    for line_number, line in text.data_lines(path):
        row = Row(path, line_number, line)
        if line_number == 1:
            if _is_galaxy(row, bands) and row.name[:1] != "#":
                raise InputError(
                    f"{path}, line 1 is a galaxy, but MAGPHYS takes it for a header. Put one above it"
                )
        # To MAGPHYS "#12" is a name like any other, and it counts towards the row numbers.
        elif not line.lstrip().startswith("#") or (row.name != "#" and _is_galaxy(row, bands)):
            rows.append(row)
    if not rows:
        raise InputError(f"{path} has no galaxies")
    return rows


def _is_galaxy(row: Row, bands: int) -> bool:
    try:
        row.values(bands)
    except InputError:
        return False
    return True


def read_measurements(path: Path, bands: int) -> tuple[list[str], Floats, Floats, Floats, tuple[str, ...]]:
    """The ids, redshifts, fluxes and errors in an ``observations.dat``, and remarks on what else it has."""
    rows = read_rows(path, bands)
    table = np.empty((len(rows), 1 + 2 * bands))
    for values, row in zip(table, rows, strict=True):
        values[:] = row.values(bands)
    extra = len(text.split(rows[0].line)) - 1 - table.shape[1]
    remarks = (f"columns ignored after those of the {bands} filters: {extra}",) if extra > 0 else ()
    return [row.name for row in rows], table[:, 0], table[:, 1::2], table[:, 2::2], remarks


def write_observations(
    path: Path, bands: Sequence[str], ids: Sequence[str], redshift: Floats, flux: Floats, error: Floats
) -> None:
    """Write an ``observations.dat``. `flux` and `error` have a row for each galaxy; NaN becomes -99."""
    pairs = np.nan_to_num(np.stack([flux, error], axis=-1), nan=-99).reshape(len(ids), -1)
    numbers = text.render(np.column_stack([redshift, pairs]), f"F12.8 {pairs.shape[1]}E16.8").decode()
    header = " ".join(["# name redshift", *(f"{band} {band}_err" for band in bands)])
    rows = (f"{text.quoted(id)} {line}" for id, line in zip(ids, numbers.splitlines(), strict=True))
    text.write(path, "\n".join([header, *rows, ""]).encode())
