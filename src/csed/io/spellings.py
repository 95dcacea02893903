"""The usual names of a catalogue's columns."""

import re
from collections.abc import Iterable
from functools import cached_property

from csed.errors import InputError

# For each role, patterns in order of preference.
_ROLES = {
    "id": (
        "id",
        "name",
        r"(obj|object|source|src|gal|galaxy|target|cat|cata)_?(id|name)",
        "galaxy|object|source",
    ),
    "redshift": ("redshift", r"zz?|(z|redshift)_?(spec|phot|best|helio|cmb|map|sp|ph)|(spec|photo?)_?z"),
    "distance": ("distance", r"dist(ance)?_mpc|(luminosity_|lum_?)dist(ance)?|d_?l(_mpc)?"),
    "ebv": (r"ebv|e_?b_v|ebv_(mw|sfd|gal)|(mw|sfd)_ebv",),
}
# The columns that go with a flux column, whose name fills the braces.
COMPANIONS = {
    "error": (
        *("{}_err", "{}_error", "{}_e", "{}err", "{}_unc", "{}_sigma", "{}_fluxerr", "{}_flux_err"),
        *("{}_flux_error", "e_{}", "e{}", "err_{}", "error_{}", "fluxerr_{}", "flux_err_{}", "ferr_{}"),
    ),
    "limit": ("{}_limit", "{}_lim", "{}_ul", "{}_uplim", "{}_upper_limit", "l_{}"),
    "flag": ("{}_flag", "{}_flags", "flag_{}", "f_{}"),
}
_FLUX_AFFIX = re.compile(r"^(flux|fnu|f)[-_. ]|[-_. ](flux|fnu)$", re.IGNORECASE)
# Quantities that come with errors, and names that begin like a band's, but are no photometry.
_NOT_A_BAND = re.compile(
    r"(.*_)?(log|l)?(id|objid|name|ra|dec?|mass|mstar|mdust|ldust|s?sfr|age|vel|velocity|redshift|distance)(_.*)?"
)


def key(name: str) -> str:
    """A column's name without its case and choice of punctuation."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def has_role(name: str, role: str) -> bool:
    """Whether this is a usual name for the column with that role."""
    return any(re.fullmatch(pattern, key(name)) for pattern in _ROLES[role])


def role_column(role: str, names: Iterable[str]) -> str | None:
    """The column with the most usual name for `role`."""
    keys = {name: key(name) for name in names}
    for pattern in _ROLES[role]:
        found = [name for name in keys if re.fullmatch(pattern, keys[name])]
        if len(found) > 1:
            raise InputError(
                f"the {role} could be column {' or '.join(map(repr, found))}: "
                f'choose in a mapping file, as in {role} = "{found[0]}"'
            )
        if found:
            return found[0]
    return None


def band_name(column: str) -> str:
    """The name of a flux column, without any word for flux."""
    return _FLUX_AFFIX.sub("", column)


class Names:
    """The names of a table's columns, to be looked up whatever their case and punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(key(name), []).append(name)

    def find(self, name: str) -> str | None:
        """The column spelled exactly so, or else the only one that differs in no more than that."""
        found = self._by_key.get(key(name), [])
        return name if name in found else found[0] if len(found) == 1 else None

    def companions(self, kind: str, column: str) -> list[str]:
        """The columns named like the error, limit or flag of a flux column."""
        stem = band_name(column)
        # With a column X beside it, f_X is the flag of X and not a flux.
        bases = [column] if self.find(stem) else [column, stem]
        found = (self.find(form.format(base)) for base in bases for form in COMPANIONS[kind])
        return [name for name in dict.fromkeys(found) if name and name != column]

    def is_other_quantity(self, column: str) -> bool:
        """Whether the name says that the column is not photometry."""
        if key(column) == "z" and self.companions("error", column):
            # It is a band if there are others like it, and otherwise a redshift with its error.
            return not any(self.find(band) and self.companions("error", band) for band in "ugriy")
        return bool(_NOT_A_BAND.fullmatch(key(column))) or any(has_role(column, role) for role in _ROLES)

    def is_companion(self, column: str) -> bool:
        """Whether a column is named like the error, limit or flag of another."""
        return column in self._companions

    @cached_property
    def _companions(self) -> set[str]:
        columns = [name for names in self._by_key.values() for name in names]
        return {name for column in columns for kind in COMPANIONS for name in self.companions(kind, column)}
