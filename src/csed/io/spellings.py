"""The usual names of a catalogue's columns."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from csed.errors import InputError

_DUST_MAPS = r"mw|gal|galactic|sfd(98)?|schlegel|sf(11)?|sandf|schlafly|planck"
# For each role, patterns in order of preference.
_ROLES = {
    "id": (
        "id",
        "name",
        r"(obj|object|source|src|gal|galaxy|target|cat|cata)_?(id|name)",
        "galaxy|object|source",
        "number",
        "recno",
    ),
    "redshift": ("redshift", r"zz?|(z|redshift)_?(spec|phot|best|helio|cmb|map|sp|ph)|(spec|photo?)_?z"),
    "distance": ("distance", r"dist(ance)?_mpc|(luminosity_|lum_?)dist(ance)?|d_?l(_mpc)?"),
    "ebv": (r"ebv|e_?b_v", rf"(ebv|e_?b_v)_?({_DUST_MAPS})|({_DUST_MAPS})_?ebv"),
    # Alone, mu is as often a distance modulus, a surface brightness or MAGPHYS's parameter.
    "magnification": (
        "magnification",
        r"(lens(ing)?_?)?magnif(ication)?(_factor)?|mu_?lens(ing)?|lens(ing)?_?mu",
    ),
}
# The words that, added anywhere to a flux column's name, make that of a column that goes with it.
_MARKS = {
    "error": r"errs?|errors?|e|unc|uncertainty|sig|sigma",
    "inverse variance": r"ivar|inv(erse)?[\W_]?var(iance)?",
    "variance": r"var|variance",
    "signal-to-noise ratio": r"snr|s2n|s/n",
    "limit": r"(is[\W_]?|flag[\W_])?(ul|(u|upp?|upper)?[\W_]?lim(it)?|non[\W_]?det(ection|ected)?"
    r"|undetected|censored)([\W_]?flag)?",
    "lower limit": r"(is[\W_]?)?(ll|(l|lo|low|lower)[\W_]?lim(it)?)([\W_]?flag)?",
    "flag": r"flags?",
}
# Marks that need no separator, or that stand only in front, as in VizieR's tables.
_GLUED = {
    "error": ((r"^e(?=.)", ""), (r"^e(?=\d)", "f"), (r"(?<=.)err(or)?(?=$|[\W_])", "")),
    "limit": ((r"^l[\W_]", ""),),
    "flag": ((r"^f[\W_]", ""),),
}
_ABOUT_LIMITS = re.compile(r"(is)?(uls?|(u|up|upper)?lim(it)?s?|upper|censored|(non|un)?det(ect(ed|ion))?)")
_ABOUT_BANDS = re.compile(
    r"[fs]?\d+(um)?|[fmn]?ir|submm|flux(es)?|herschel|spire|pacs|spitzer|wise|galex|alma"
)
_FLUX_AFFIX = re.compile(r"^(flux|fnu|f)[-_. ]|[-_. ](flux|fnu|f)$", re.IGNORECASE)
_MAGNITUDE_AFFIX = re.compile(r"^mag(nitude)?[-_. ]|(?<=.)[-_. ]?mag(nitude)?$", re.IGNORECASE)
# As in Rubin's object tables: g_cModelFlux, in nJy, or g_cModelMag.
_RUBIN = re.compile(r"([ugrizy])_(?:free_)?[a-z][A-Za-z0-9]*(Flux|Mag)")
# Quantities that come with errors, and names that begin like a band's, but are no photometry.
_NOT_A_BAND = re.compile(
    r"(.*_)?(log(10)?|lg|l)?_?(id|objid|name|ra|dec?|mass|m_?star|m_?dust|l_?dust|s?sfr|age|vel|velocity|redshift"
    r"|distance|r_?eff|re|r[2589]0|radius|size|sersic|nser|pa|incl|a_?v|ew|dn?4000|beta|fwhm|vdisp|cz|lir|l_?x|ic)(_.*)?"
    r"|(log(10)?|lg)_?[a-z]+|[tx]|b_?a|sfe|tau|chi2"
)


@cache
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


@cache
def band_name(column: str) -> str:
    """The name of a flux column, without any word for flux or magnitude."""
    if match := _RUBIN.fullmatch(column):
        return f"lsst_{match[1]}"
    return _MAGNITUDE_AFFIX.sub("", _FLUX_AFFIX.sub("", column))


def implied_unit(column: str) -> str | None:
    """The unit that goes with a name that states none."""
    if match := _RUBIN.fullmatch(column):
        return "nJy" if match[2] == "Flux" else "AB"
    return "mag" if _MAGNITUDE_AFFIX.search(column) else None


def is_magnitude(column: str) -> bool:
    """Whether a column is named as magnitudes."""
    return implied_unit(column) in ("mag", "AB")


def may_mark_limits(column: str, bands: Iterable[str]) -> bool:
    """Whether a name speaks of limits or detections, either alone or in some of these bands' columns."""
    words = set(key(column).split("_"))
    about = {word for word in words if _ABOUT_LIMITS.fullmatch(word)}
    rest = words - about - {"is", "flag", "non", "not"}
    known = {word for band in bands for word in key(band).split("_")}
    return bool(about) and (not rest or any(word in known or _ABOUT_BANDS.fullmatch(word) for word in rest))


def spread(column: str) -> str:
    """What a column of errors holds, by its name: ``"error"``, or a variance or the like."""
    kinds = ("inverse variance", "variance", "signal-to-noise ratio")
    return next((kind for kind in kinds if _mark(kind).search(column)), "error")


@cache
def _mark(kind: str) -> re.Pattern[str]:
    # A mark may be joined to a word for flux, as in FLUXERR_G.
    joined = "" if "limit" in kind else "|(?<=flux)|(?<=mag)|(?<=^f)"
    return re.compile(rf"(?:^|[\W_]+{joined})(?:{_MARKS[kind]})(?=$|[\W_])", re.IGNORECASE)


def _unmarked(kind: str, name: str) -> Iterator[str]:
    """What is left of a name without each mark of this kind that it has."""
    for match in _mark(kind).finditer(name):
        yield (name[: match.start()] + name[match.end() :]).lstrip("_-. ")
    for pattern, replacement in _GLUED.get(kind, ()):
        if (rest := re.sub(pattern, replacement, name, flags=re.IGNORECASE)) != name:
            yield rest


class Names:
    """The names of a table's columns, to be looked up whatever their case and punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._by_key: dict[str, list[str]] = {}
        for name in self._names:
            self._by_key.setdefault(key(name), []).append(name)

    def find(self, name: str) -> str | None:
        """The column spelled exactly so, or else the only one that differs in no more than that."""
        found = self._by_key.get(key(name), [])
        return name if name in found else found[0] if len(found) == 1 else None

    def companions(self, kind: str, column: str) -> list[str]:
        """The columns named like the error, limit, flag or the like of a flux column."""
        return self._companions.get((kind, column), [])

    def errors(self, column: str) -> list[str]:
        """The columns of a flux's errors, or failing those of its variances."""
        kinds = ("error", "inverse variance", "variance")
        return next(filter(None, (self.companions(kind, column) for kind in kinds)), [])

    def is_redshift_not_band(self, column: str) -> bool:
        """Whether a column such as z or z_sdss lacks the likes of g_sdss that would make it a band."""
        name = key(column)
        if name != "z" and not name.startswith("z_"):
            return False
        siblings = (self.find(band + name[1:]) for band in "ugriyjh")
        return not (self.errors(column) and any(other and self.errors(other) for other in siblings))

    def is_other_quantity(self, column: str) -> bool:
        """Whether the name says that the column is not photometry."""
        if key(column) == "z":
            return self.is_redshift_not_band(column)
        if column in ("n", "q"):  # Sérsic's index and the axis ratio, where N and Q are bands
            return True
        return bool(_NOT_A_BAND.fullmatch(key(column))) or any(has_role(column, role) for role in _ROLES)

    def is_companion(self, column: str) -> bool:
        """Whether a column is named like the error, limit or flag of another."""
        return column in self._all_companions

    @cached_property
    def _all_companions(self) -> set[str]:
        return {name for names in self._companions.values() for name in names}

    @cached_property
    def _companions(self) -> dict[tuple[str, str], list[str]]:
        by_band: dict[str, list[str]] = {}
        for name in self._names:
            by_band.setdefault(key(band_name(name)), []).append(name)

        def owner(kind: str, name: str) -> str | None:
            rests = [rest for rest in _unmarked(kind, name) if rest]
            if exact := next(filter(None, map(self.find, rests)), None):
                return exact
            # X_err goes with flux_X, and X_flux_err with X. But f_X is a flag only beside X itself.
            for rest in [] if kind == "flag" and key(name).startswith("f_") else rests:
                alike = by_band.get(key(band_name(rest)), [])
                alike = [other for other in alike if is_magnitude(other) == is_magnitude(rest)] or alike
                if len(alike) == 1 and (
                    rest == band_name(rest) or is_magnitude(alike[0]) == is_magnitude(rest)
                ):
                    return None if _RUBIN.fullmatch(rest) else alike[0]
            return None

        found: dict[tuple[str, str], list[str]] = {}
        for name in self._names:
            for kind in _MARKS:
                if (column := owner(kind, name)) and column != name:
                    found.setdefault((kind, column), []).append(name)
                    break
        return found
