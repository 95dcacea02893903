"""``observations.dat``: a header, then a name, a redshift and a flux and an error in Jy for each filter."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from csed.arrays import Floats
from csed.errors import CsedWarning, InputError
from csed.io import stated_units
from csed.io.magphys import text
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

    def spare(self, bands: int) -> list[str]:
        """The fields after those of the bands, up to any comment."""
        return list(
            takewhile(lambda word: word[:1] not in ("#", "!"), text.split(self.line)[2 + 2 * bands :])
        )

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


def check_widths(rows: Sequence[Row], bands: int, *, spare_columns: bool) -> None:
    """Refuse rows of unequal width, whose bands may have shifted, and spare columns unless they are meant."""
    spare = [row.spare(bands) for row in rows]
    if not any(map(any, spare)):
        return
    needed = 2 + 2 * bands
    counts = [sum(number(word) is not None for word in words) for words in spare]
    usual = min(range(len(rows)), key=counts.__getitem__)
    for row, words, count in zip(rows, spare, counts, strict=True):
        # Spare columns may have empty cells, or notes of several words.
        if count != counts[usual] and len(words) != len(spare[usual]):
            raise InputError(
                f"{row.path}, line {row.number} has {needed + len(words)} fields, but line "
                f"{rows[usual].number} has {needed + len(spare[usual])}, so bands may be shifted"
            )
    row, words = next((row, words) for row, words in zip(rows, spare, strict=True) if any(words))
    message = (
        f"{row.path}, line {row.number} has {needed + len(words)} fields, but a name, a redshift and the "
        f"{bands} bands of the filter list make {needed}"
    )
    if not spare_columns:
        raise InputError(f"{message}. Does the list lack a band? If the rest are spare, give --spare-columns")
    warnings.warn(f"{message}: the spare columns are ignored", CsedWarning, stacklevel=2)


def read_measurements(
    path: Path, bands: int, *, spare_columns: bool = False
) -> tuple[list[str], Floats, Floats, Floats]:
    """The ids, redshifts, fluxes and errors in an ``observations.dat``."""
    rows = read_rows(path, bands)
    table = np.empty((len(rows), 1 + 2 * bands))
    for values, row in zip(table, rows, strict=True):
        values[:] = row.values(bands)
    check_widths(rows, bands, spare_columns=spare_columns)
    return [row.name for row in rows], table[:, 0], table[:, 1::2], table[:, 2::2]


def read_lines(path: Path) -> list[str]:
    """All the lines, for what the header says. It may be in any encoding."""
    return path.read_text("utf-8-sig", errors="replace").split("\n")


def require_janskys(path: Path, first: Row) -> None:
    """Refuse a file whose header gives another unit than Jy, which is all that MAGPHYS's programs take."""
    heading = [line.replace("_", " ") for line in read_lines(path)[: first.number - 1]]
    mentions = stated_units.mentioned_units(heading)
    if mentions and not any(stated_units.is_jansky(unit) for unit, _ in mentions):
        unit, line = mentions[0]
        raise InputError(
            f"{path} says {unit} in {line.strip()[:80]!r}, but this program takes Jy. Convert the fluxes, "
            "or use csed fit; if they are in Jy, say so there"
        )


def write_observations(
    path: Path, bands: Sequence[str], ids: Sequence[str], redshift: Floats, flux: Floats, error: Floats
) -> None:
    """Write an ``observations.dat``. `flux` and `error` have a row for each galaxy; NaN becomes -99."""
    pairs = np.nan_to_num(np.stack([flux, error], axis=-1), nan=-99).reshape(len(ids), -1)
    numbers = text.render(np.column_stack([redshift, pairs]), f"F12.8 {pairs.shape[1]}E16.8").decode()
    header = " ".join(["# name redshift", *(f"{band} {band}_err" for band in bands)])
    rows = (f"{text.quoted(id)} {line}" for id, line in zip(ids, numbers.splitlines(), strict=True))
    text.write(path, "\n".join([header, *rows, ""]).encode())
