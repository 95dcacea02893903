"""The photometry of the two papers: each band's name, and its error as a fraction of the flux."""

import math

REDSHIFT = 0.1
MAGNITUDE = 0.4 * math.log(10)

_GALEX = ["galex_FUV", "galex_NUV"]
_SDSS = [f"sdss_{band}0" for band in "ugriz"]
_SPIRE = [f"herschel_spire_{band}" for band in (250, 350, 500)]

PAPER = dict.fromkeys(
    [
        *_GALEX,
        *_SDSS,
        *(f"ukirt_wfcam_{band}" for band in "JHK"),
        *(f"spitzer_irac_ch{channel}" for channel in range(1, 5)),
        *("spitzer_mips_24", "spitzer_mips_70", "herschel_pacs_100", "herschel_pacs_160"),
        *_SPIRE,
    ],
    0.2,
)
H_ATLAS = {
    **dict.fromkeys(_GALEX, 0.2 * MAGNITUDE),
    **dict.fromkeys([*_SDSS, *(f"ukirt_wfcam_{band}" for band in "YJHK")], 0.1 * MAGNITUDE),
    "iras_60": 0.2,
    "herschel_pacs_100": 0.1,
    "herschel_pacs_160": 0.2,
    **dict.fromkeys(_SPIRE, 0.15),
}
# Neither paper has these. Their errors are those of the second's near infrared.
WISE = dict.fromkeys((f"wise_w{band}" for band in range(1, 5)), 0.1 * MAGNITUDE)
