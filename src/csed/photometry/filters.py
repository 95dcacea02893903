"""Finding a filter by any of the names that astronomers give it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
lazy import difflib

from csed.errors import InputError
from csed.photometry import x_rays
from csed.photometry.bands import Filter
from csed.photometry.catalog import check_band_count
lazy from csed.photometry import aliases, registry
lazy from csed.photometry.curves import monochromatic
lazy from csed.photometry.lines import AMBIGUOUS, find_line, line_name

# Only interferometers and radio telescopes have bands narrow enough to be taken as one wavelength.
_ONE_WAVELENGTH = re.compile(
    r"(?:(?:alma|noema|pdbi|sma|j?vla|atca|gmrt|lofar|meerkat|askap|radio)[-_. ]?)?"
    r"(\d+(?:[._p]\d+)?)[-_ ]?(um|µm|mm|cm|[mg]hz)",
    re.IGNORECASE,
)
_SHORTEST_SINGLE = 300.0  # µm
_WELL_KNOWN = ("sdss", "twomass", "herschel", "spitzer", "vista")
_OWN_LETTERS = "gaia|hipparcos|stromgren|skymapper_v|uvot"  # as in their H, y or w1
_SLIP = 0.85  # difflib's similarity of a name with one letter wrong


@cache
def spelling(name: str) -> str:
    """A name without the case and punctuation in which spellings differ."""
    return re.sub(r"[\W_]", "", name.casefold().replace("+", "p"))


def words(name: str) -> list[str]:
    """The parts of a name between its punctuation."""
    return re.findall(r"(?:[^\W_]|\+)+", name)


@cache
def _index() -> dict[str, list[str]]:
    """The registry's names that each spelling may stand for."""
    usual: dict[str, list[str]] = {}
    rare: dict[str, list[str]] = {}
    for pattern, templates in aliases.SPELLINGS:
        for match in filter(None, map(re.compile(pattern).fullmatch, registry.sources())):
            # F775W alone means ACS's, though csed ships WFC3's too.
            index = rare if match[0] in registry.shipped() else usual
            for alias in match.expand(templates).split():
                index.setdefault(spelling(alias), []).append(match[0])
    return rare | usual | {spelling(name): [name] for name in registry.sources()}


def _spelled(name: str) -> list[str]:
    key = re.sub(r"(?<=\d)(μm|mu|microns?)$", "um", spelling(name))
    return _index().get(key) or _index().get(re.sub(r"(?<=\d)um$", "", key), [])


@cache
def candidates(name: str) -> list[str]:
    """The registry's names that `name` is a spelling of: several, if it is ambiguous."""
    first, *rest = words(name) or [""]
    readings = [name]
    # What follows an observatory is an instrument and its band.
    if re.fullmatch(aliases.OBSERVATORIES, first.casefold()) and len(rest) > 1:
        readings.append("".join(rest))
    readings.append("".join([*rest, first]))
    return next(filter(None, map(_spelled, readings)), [])


def is_cigale_name(name: str) -> bool:
    """Whether a filter is spelled as only CIGALE would: by an old name, or as in ``galex.NUV``."""
    dotted = re.match(r"[a-z0-9]*[a-z]\.|[a-z0-9]+\.[A-Za-z]", name)
    return name in aliases.CIGALE or bool(dotted and candidates(name))


@cache
def find_filter(name: str) -> Filter | None:
    """As `named_filter`, but None for a name that is unknown or ambiguous."""
    if x_rays.NAME.fullmatch(spelling(name)):
        return x_rays.LX
    name = aliases.CIGALE.get(name, name)
    if name in registry.sources():
        return registry.load(name)
    if len(found := candidates(name)) == 1:
        return registry.load(found[0])
    if match := _ONE_WAVELENGTH.fullmatch(name.strip()):
        band = monochromatic(name, re.sub("[_pP]", ".", match[1]) + match[2])
        return band if band.nominal_wavelength > _SHORTEST_SINGLE else None
    return None


def named_filter(name: str) -> Filter:
    """The filter that ``csed filters`` lists under this name or a usual spelling of it.

    A name such as ``"ALMA_1.2mm"`` or ``"1.4GHz"`` gives a band at that one wavelength, and ``"halpha"`` or
    ``"[OIII]5007"`` the flux of that line in erg/s/cm2. ``"lx"`` is the 2-10 keV luminosity in erg/s.
    Any other raises `InputError`, with suggestions.
    """
    # Not in `find_filter`: line fluxes are often from a fibre, so they are fitted only on request.
    band = find_filter(name) or find_line(name)
    if band is None:
        raise InputError(f"no single filter is called {name!r}{suggestion(name)}; `csed filters` lists them")
    return band


def as_filters(source: str | Filter | Iterable[str | Filter]) -> tuple[Filter, ...]:
    """Filters from names and `Filter` objects, or from one."""
    bands = [source] if isinstance(source, str | Filter) else list(source)
    check_band_count(len(bands))
    if repeated := [band for band, count in Counter(bands).items() if count > 1 and isinstance(band, str)]:
        raise InputError(f"the filter {repeated[0]} is named twice")
    return tuple(band if isinstance(band, Filter) else named_filter(band) for band in bands)


def suggestion(name: str) -> str:
    """A clause that offers the filters that `name` may mean, or nothing."""
    if line := find_line(name):
        return f" (did you mean the line {line.name}?)"
    if line_name(name) in AMBIGUOUS:
        return f" (did you mean {AMBIGUOUS[line_name(name)]}?)"
    key, parts = spelling(name), words(name) or [name]
    swapped = [band for other in _index() if sorted(other) == sorted(key) for band in _index()[other]]
    # The same band on other instruments: Ks in FourStar_Ks, or 250 in f250.
    ends = "|".join(re.escape(re.sub(r"^[fs](?=\d+$)", "", spelling(part))) for part in (parts[0], parts[-1]))
    pattern = re.compile(rf"(?!{_OWN_LETTERS}).*_({ends})((?<=\D)0)?", re.IGNORECASE)
    near = _nearest(name, 0.65)
    alike = sorted(
        filter(pattern.fullmatch, registry.sources()),
        key=lambda band: (band not in near, not band.startswith(_WELL_KNOWN)),
    )
    # Nothing else that is spelled much alike will do: IRAS3 is not IRAC3.
    found = candidates(name) or sorted(mentioned(name)) or alike or (swapped if len(key) > 2 else [])
    names = list(dict.fromkeys(found))[:4]
    return f" (did you mean {' or '.join(names)}?)" if names else ""


def _nearest(name: str, similarity: float) -> list[str]:
    keys = difflib.get_close_matches(spelling(name), _index(), 3, similarity)
    return [found for key in keys for found in _index()[key]]


def resembles_filter(name: str) -> bool:
    """Whether `name` is within a slip of a filter's, or is built like one of Hubble's or Webb's."""
    return bool(re.search(r"f\d{3,4}(w|m|n|lp)$", spelling(name)) or _nearest(name, _SLIP))


def mentioned(name: str) -> set[str]:
    """The registry's names that some words of `name` are a spelling of, as in ``SPIRE_250_total``."""
    parts = words(name)[:8]
    phrases = ("".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
    return {found for phrase in phrases for found in _spelled(phrase)}


def search(word: str) -> set[str]:
    """The registry's names that have a spelling with `word` in it."""
    return {name for key, names in _index().items() if spelling(word) in key for name in names}
