"""The curves behind EAZY's and FAST's filter numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.errors import InputError
from csed.photometry import text
from csed.photometry.bands import Filter
from csed.photometry.curves import Response, from_curve
from csed.photometry.filters import named_filter

# Runs of numbers in EAZY's FILTER.RES.latest: the first, and the named curves that they stand for.
_RUNS = (
    (1, "acs_wfc_{}", "f435w f475w f555w f606w f775w f814w f850lp"),
    (8, "nicmos_nic3_{}", "f110w f160w"),
    (10, "wfpc2_{}", "f300w f336w f450w f555w f606w"),
    (16, "wfpc2_{}", "f814w"),
    (18, "spitzer_irac_ch{}", "1 2 3 4"),
    (34, "vlt_isaac_{}", "J"),
    (36, "vlt_isaac_{}", "H Ks"),
    (73, "sdss_{}0", "u g r i z"),
    (78, "subaru_suprimecam_{}", "B V gp rp ip zp nb816"),
    (85, "kpno_flamingos_{}", "J H Ks"),
    (88, "megacam_{}", "u g r i z"),
    (103, "vlt_vimos_{}", "U"),
    (114, "subaru_suprimecam_{}", "B V rp ip zp"),
    (120, "galex_{}", "FUV NUV"),
    (128, "mayall_newfirm_{}", "J1 J2 J3 H1 H2 K K"),
    (156, "sdss_{}0", "u g r i z"),
    (161, "twomass_{}", "J H Ks"),
    (
        181,
        "subaru_suprimecam_ia{}",
        "427 445 464 484 505 527 550 574 598 624 651 679 709 738 767 797 827 856",
    ),
    (201, "wfc3_ir_{}", "f098m f105w f125w f140w f160w"),
    (206, "wfc3_uvis_{}", "f218w f225w f275w f336w f390w f438w f475w f555w f606w f625w f775w f814w"),
    (220, "wircam_{}", "J H Ks"),
    (224, "subaru_moircs_{}", "J H Ks"),
    (227, "mayall_mosaic_{}", "U_k1001"),
    (233, "acs_wfc_{}", "f435w f475w f555w f606w f625w f775w f814w f850lp"),
    (241, "wfc3_{}", "ir_f110w uvis_f475x uvis_f600lp"),
    (244, "wise_w{}", "1 2 3 4"),
    (256, "vista_vircam_{}", "Y J H Ks"),
    (260, "vlt_vimos_{}", "R"),
    (261, "ukirt_wfcam_{}", "Z Y J H K"),
    (266, "vlt_hawki_{}", "Y"),
    (269, "vlt_hawki_{}", "Ks"),
    (285, "subaru_suprimecam_{}", "Rc"),
    (293, "decam_{}", "u g r i z Y"),
    (314, "hsc_{}", "g r i z y"),
    (322, "subaru_suprimecam_{}", "nb711"),
    (323, "scuba2_{}", "450 850"),
    (325, "spitzer_mips_{}", "24 70 160"),
    (328, "herschel_{}", "pacs_70 pacs_100 pacs_160 spire_250 spire_350 spire_500"),
    (334, "panstarrs_{}", "g r i z y"),
    (339, "wfc3_uvis_{}", "f350lp"),
    (350, "jwst_niriss_{}", "f090w f115w f150w f200w f140m f158m f277w f356w f444w f380m f430m f480m"),
    (362, "jwst_{}", "f070w f090w f115w f150w f200w f150w2 f140m f162m f182m f210m f164n f187n f212n"),
    (375, "jwst_{}", "f277w f356w f444w f322w2 f250m f300m f335m f360m f410m f430m f460m f480m"),
    (387, "jwst_{}", "f323n f405n f466n f470n"),
    (395, "jwst_{}", "f560w f770w f1000w f1130w f1280w f1500w f1800w f2100w f2550w"),
    (410, "euclid_{}", "VIS Y J H"),
    (419, "lsst_{}", "u g r i z y"),
)
STANDARD_NUMBERS = {
    number: pattern.format(band)
    for first, pattern, bands in _RUNS
    for number, band in enumerate(bands.split(), first)
}


def standard_filter(number: int, column: str) -> Filter:
    """The named curve that has this number in EAZY's own list."""
    if number not in STANDARD_NUMBERS:
        raise InputError(
            f"column {column!r} is EAZY's filter {number}: give its FILTER.RES with --filter-res"
        )
    return named_filter(STANDARD_NUMBERS[number])


@dataclass(frozen=True)
class FilterRes:
    """The lines of a ``FILTER.RES``, and which of them belong to each curve, its heading first."""

    path: Path
    curves: Sequence[Sequence[str]]

    def filter(self, number: int, response: Response) -> Filter:
        """The curve with this number, from 1."""
        if not 1 <= number <= len(self.curves):
            raise InputError(f"{self.path} has the filters 1 to {len(self.curves)}, and no {number}")
        heading, *lines = self.curves[number - 1]
        name = " ".join([f"filter {number}", *heading.split()[1:2]])
        try:
            wavelength, transmission = np.loadtxt(lines, usecols=(1, 2), unpack=True, ndmin=2)
        except ValueError as error:
            raise InputError(f"{self.path}, {name}: {error}") from None
        return from_curve(name, wavelength, transmission, unit="AA", response=response)


def read_filter_res(path: Path) -> FilterRes:
    """Each curve is a line with its count of points and its name, then an index, Å and response on each."""
    lines = [line for line in text.read_lines(path) if line.strip() and not line.startswith("#")]
    curves: list[list[str]] = []
    start = 0
    while start < len(lines):
        count = lines[start].split()[0]
        if not count.isdecimal() or start + int(count) >= len(lines):
            raise InputError(f"{path}: filter {len(curves) + 1} is cut short, or lacks its count of points")
        curves.append(lines[start : start + int(count) + 1])
        start += int(count) + 1
    return FilterRes(path, curves)
