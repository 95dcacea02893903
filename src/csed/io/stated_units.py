"""The units that a file states in words: in a column's name, in a row of units, or in a comment."""

import re
from collections.abc import Iterable

from csed.errors import InputError
from csed.photometry import units

_JANSKY = r"(?:[mnuµμ]|mu|milli|micro|nano)?(?:jy|janskys?)"
_FLUX = rf"{_JANSKY}|nanomagg(?:y|ies)|nmgy"
_AB = r"ab[ _]?mag(?:nitude)?s?|mag(?:nitude)?s?[ _]?ab"
_ANY = re.compile(
    rf"(?<![a-z])(?:{_FLUX}|{_AB}|ab|vega|mags?|magnitudes?|[km]?pc|ergs?|w ?/ ?m|[lm]_?sun|km[ /.]+s"
    r"|deg|arcsec|arcmin)(?![a-z])",
    re.IGNORECASE,
)
# As in "W1 [mJy]", "W1_mJy_err" or "mJy_W1".
_BRACKETED = re.compile(r"(?P<before>.+?)\s*[\[(](?P<unit>.*)[\])](?P<after>[_ ].+)?")
_WORD = re.compile(
    rf"(?P<before>.*?)(?:^|[_ /.]+(?:in[_ ])?)(?P<unit>{_FLUX}|{_AB}|ab|vega|kpc)(?P<after>[_ ].+)?",
    re.IGNORECASE,
)
# What makes a comment bear on the fluxes, unless it is as in "converted from mJy" or "brighter than 30 mJy".
_MENTION = re.compile(
    r"(?:(?P<former>\bfrom\s+(?:the\s+)?)|(?P<scale>(?:\bin|\bunits?\b\W*(?:of|is|are)?)\s*(?=\d)))?"
    r"(?P<number>(?<![\w.])\d[\d.e^{}*×x+-]{0,15}\s*)?"
    rf"(?<![a-z])(?P<unit>(?:milli|micro|nano)[- ](?:jy|janskys?)|{_FLUX}|{_AB}"
    r"|(?:ergs?\W|w\W+m|l_?sun\W)[^,;]{0,20}?(?:hz|aa?|å|angstrom)"
    r"|(?:zero[- _]?point|(?:ab|mag)?_?zpt?)\D{0,12}[23]\d)(?![a-z])",
    re.IGNORECASE,
)
# A comment with no other words than these can only give the unit of all the fluxes.
_SUBJECT = r"(?:flux|b|phot)?_?units?|flux(?:es)?|photometry|values|measurements|everything|mag(?:nitude)?s?"
_FILLER = (
    r"all|the|a|and|their|with|both|are|is|in|of|given|expressed|measured|reported|listed|then|note|here"
    r"|density|densities|errors?|uncertaint(?:y|ies)|sigma|\d|observed|total|columns?|table|for|each|bands?"
    r"|id|name|redshift|z|comments?|description"
)


def is_unit(text: str) -> bool:
    """Whether some text has a unit in it, of a kind that catalogues of galaxies have."""
    return bool(_ANY.search(text))


def is_magnitudes(unit: str) -> bool:
    """Whether a unit is magnitudes of any system."""
    return bool(re.search(r"ab|vega|mag(?!g)", unit, re.IGNORECASE))


def split_name(name: str) -> tuple[str, str | None]:
    """A column's name without its unit, and that unit if there is one."""
    for pattern in (_BRACKETED, _WORD):
        match = pattern.fullmatch(name)
        if match and is_unit(match["unit"]) and (match["before"] or match["after"]):
            return (match["before"] + (match["after"] or "")).lstrip("_ "), match["unit"]
    return name, None


def mentioned_units(comments: Iterable[str]) -> list[tuple[str, str]]:
    """Each unit of flux or zero point that the comments mention, with its comment."""
    return [
        (match["unit"] if match["number"] is None else match["number"] + match["unit"], comment)
        for comment in comments
        if len(comment) < 10_000  # beyond which it is data
        for match in _MENTION.finditer(comment)
        if match["former"] is None and (match["number"] is None or match["scale"] is not None)
        # Magnitudes are often mentioned in passing, and are told from fluxes by their values.
        if not re.fullmatch(_AB, match["unit"], re.IGNORECASE) or _is_plain(match["unit"], comment)
    ]


def is_jansky(unit: str) -> bool:
    """Whether this is the unit that needs no stating."""
    return unit.lower() in ("jy", "jansky", "janskys")


def commented_unit(comments: Iterable[str]) -> str | None:
    """The unit that comments give all the fluxes. If they leave it in doubt, raise `InputError`."""
    mentions = mentioned_units(comments)
    others = [(unit, comment) for unit, comment in mentions if not is_jansky(unit)]
    if not others:
        return "Jy" if any(_is_plain(*mention) for mention in mentions) else None
    unclear = [comment for unit, comment in others if not _is_plain(unit, comment)]
    if not unclear and len({units.flux_unit(unit) for unit, _ in mentions}) == 1:
        return others[0][0]
    quoted = (unclear or [others[0][1]])[0].strip()
    raise InputError(
        f"{quoted[:120]!r} leaves the unit of the fluxes in doubt: give --unit, even if it is Jy, "
        "or each band's unit in a mapping file"
    )


def _is_plain(unit: str, comment: str) -> bool:
    try:
        is_ab = units.flux_unit(unit) == units.AB
    except InputError:
        return False
    words = re.findall(r"\w+", comment.replace(unit, " ", 1).lower())
    subjects = [word for word in words if re.fullmatch(_SUBJECT, word)]
    return bool(subjects or is_ab) and all(w in subjects or re.fullmatch(_FILLER, w) for w in words)
