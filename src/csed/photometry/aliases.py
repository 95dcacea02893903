"""The names that surveys and other codes give to the registry's filters."""

# A pattern for the registry's names, and the other spellings of what it matches.
SPELLINGS = (
    (r"galex_(.*)", r"\1"),
    (r"sdss_(.)0", r"sdss\1 sloan\1 sdss\1p"),
    (r"twomass_(.*)", r"2mass\1"),
    (r"twomass_Ks", r"2massK twomassK"),
    (r"ukirt_wfcam_(.)", r"ukidss\1 wfcam\1 ukirt\1 ukwfcam\1"),
    (r"vista_vircam_(.s?)", r"vista\1 vircam\1 viking\1 uvista\1 ultravista\1"),
    (r"vista_vircam_Ks", r"vistaK vircamK vikingK"),
    (r"(?:vlt|ntt|lbt|kpno|mayall)_(.*)", r"\1"),
    (r"vlt_(hawki|isaac)_Ks", r"\1K"),
    (r"ctio_mosaic_U", r"ctioU blancoU"),
    (r"mayall_mosaic_U_k1001", r"kpnoU kpnomosaicU"),
    (r"mpgeso_wfi_(U38|B|V|R|I)c?_eso\d+", r"wfi\1"),
    (r"cfht_megacam_(.)s_\d+", r"megacam\1 cfht\1 cfhtmegacam\1"),
    (r"cfht_wircam_(.s?)_\d+", r"wircam\1 cfhtwircam\1"),
    (r"subaru_(moircs.*|suprimecam.*)", r"\1"),
    (r"subaru_suprimecam_(.*)", r"subaru\1 suprime\1 subarusuprime\1"),
    (r"subaru_suprimecam_([griz])p", r"subaru\1 suprime\1 subarusuprime\1 suprimecam\1"),
    (r"subaru_suprimecam_ia(.*)", r"subaruib\1 suprimeib\1 subarusuprimeib\1"),
    (r"hsc_(.)", r"subaruhsc\1"),
    (r"decam_(.)", r"des\1"),
    (r"panstarrs_(.)", r"ps1\1"),
    (r"lsst_(.)", r"rubin\1"),
    (r"euclid_([YJH])", r"nisp\1 euclidnisp\1"),
    (r"euclid_VIS", r"euclidvisvis"),
    (r"uvot_(.*)", r"uv\1 swiftuv\1 uvotuv\1 swiftuvot\1"),
    (r"acs_wfc_(.*)", r"\1 acs\1 hst\1 hstwfc\1 hstacs\1 hstacswfc\1"),
    (r"wfc3_(ir|uvis)_(.*)", r"\2 wfc3\2 hst\2 hstwfc3\2 hstwfc3\1\2"),
    (r"wfc3_uvis_(.*)", r"wfc3uvis1\1 wfc3uvis2\1"),
    (r"nicmos_(nic3_(.*))", r"\1 nicmos\2 nicmos3\2"),
    (r"jwst_(f[0-4]\d\d[wmn]2?)", r"\1 nircam\1 jwstnircam\1"),
    (r"jwst_(f560w|f770w|f\d{4}w)", r"\1 miri\1 jwstmiri\1"),
    (r"jwst_(niriss.*)", r"\1"),
    (r"roman_wfi_(.*)", r"roman\1"),
    (r"wise_w(.)", r"w\1 wise\1"),
    (r"spitzer_irac_ch(.)", r"irac\1 iracch\1 iraci\1 spitzerirac\1 spitzerch\1 spitzeriraci\1"),
    (r"spitzer_irac_ch(.)", r"spitzeriracl\1"),
    (r"spitzer_(irs.*|mips.*)", r"\1"),
    (r"spitzer_mips_(.*)", r"spitzer\1"),
    (r"herschel_(.*)", r"\1"),
    (r"herschel_[a-z]+_(.*)", r"herschel\1"),
    # A catalogue's "350um" is from the camera that surveyed the sky there.
    (r"(?:herschel_spire|scuba2)_(.*)", r"\1um"),
    *((f"wise_w{n}", f"wise{micron}") for n, micron in enumerate(("3.4", "4.6", "12", "22"), 1)),
    *(
        (f"spitzer_irac_ch{n}", f"irac{micron} spitzer{micron} spitzerirac{micron}")
        for n, micron in ((1, "3.6"), (2, "4.5"), (3, "5.8"), (4, "8.0"), (4, "8"))
    ),
    *(
        (f"herschel_{camera}_{micron}", f"{camera}{word} herschel{camera}{word}")
        for camera, bands in (
            ("pacs", {70: "blue", 100: "green", 160: "red"}),
            ("spire", {250: "psw", 350: "pmw", 500: "plw"}),
        )
        for micron, word in bands.items()
    ),
)

# Words that may stand before any of those, as in CIGALE's and the Spanish Virtual Observatory's names.
OBSERVATORIES = (
    r"2mass|blanco|ctio|eso|galex|generic|hst|iras|jcmt|kpno|lasilla|"
    r"lsst|noao|panstarrs|paranal|rubin|sloan|swift|wise"
)

# Names of CIGALE's that no one else uses, or not for these curves. Here case and punctuation do count.
CIGALE = {
    **{f"{band}_2mass": f"twomass_{band}" for band in ("J", "H", "Ks")},
    **{f"{band}_prime": f"sdss_{band}0" for band in "ugriz"},
    **{f"MCam_{band}": f"megacam_{band}" for band in "ugriz"},
    **{f"IRAS{n}": f"iras_{micron}" for n, micron in enumerate((12, 25, 60, 100), 1)},
    **{f"MIPS{n}": f"mips_{micron}" for n, micron in enumerate((24, 70, 160), 1)},
    **{word: f"spire_{word}" for word in ("PSW", "PMW", "PLW")},
    **{
        f"{band}_goods": f"acs_{name}"
        for band, name in zip("bviz", ("f435w", "f606w", "f775w", "f850lp"), strict=True)
    },
    "UX_B90": "bessell_U",
    "B_B90": "bessell_B",
    "V_B90": "bessell_V",
    "RC": "bessell_R",
    "IC": "bessell_I",
    "KPNOU": "mayall_mosaic_U_k1001",
    "UKIRT_WFCJ": "ukirt_wfcam_J",
    "UVIMOS": "vlt_vimos_U",
    "VLA_C": "4.85GHz",
    "VLA_L": "1.49GHz",
}
