"""The named curves that stand in for MAGPHYS's filter ids when there is no ``FILTERBIN.RES``."""


def _run(first: int, pattern: str, bands: str) -> dict[int, str]:
    return {first + place: pattern.format(band) for place, band in enumerate(bands.split())}


_MEGACAM = "cfht_megacam_{}", "us_9301 gs_9401 rs_9601 is_9701 zs_9801"
_PACS = "herschel_pacs_{}", "70 100 160"
_SPIRE = "herschel_spire_{}", "250 350 500"

STANDARD_IDS = {
    **_run(71, "iras_{}", "12 25 60 100"),
    **_run(110, *_MEGACAM),
    **_run(115, "sdss_{}0", "u g r i z"),
    **_run(120, "twomass_{}", "J H Ks"),
    **_run(123, "galex_{}", "FUV NUV"),
    **_run(125, "acs_wfc_{}", "f475w f814w f850lp"),
    **_run(141, *_MEGACAM),
    **_run(153, "spitzer_irac_ch{}", "1 2 3 4"),
    **_run(157, "spitzer_mips_{}", "24 70 160"),
    **_run(164, "subaru_suprimecam_{}", "B V Rc ip zp"),
    **_run(169, *_PACS),
    **_run(172, *_SPIRE),
    200: "spitzer_irs_16",
    210: "mayall_mosaic_U_k1001",
    **_run(211, "vlt_isaac_{}", "J H Ks"),
    **_run(214, "acs_wfc_{}", "f435w f606w f775w f850lp"),
    **_run(229, "sdss_{}0", "u g r i z"),
    **_run(234, "ukirt_wfcam_{}", "Y J H K"),
    **_run(254, *_MEGACAM),
    **_run(259, "mayall_newfirm_{}", "J1 J2 J3 H1 H2 K"),
    **_run(265, "subaru_suprimecam_ia{}", "427 464 484 505 527 574 624 679 709 738 767 827"),
    **_run(277, "cfht_wircam_{}", "J_8101 H_8201 Ks_8302"),
    **_run(280, "wise_w{}", "1 2 3 4"),
    **_run(284, "subaru_moircs_{}", "J H Ks"),
    **_run(297, "wfc3_ir_{}", "f110w f160w"),
    **_run(315, "uvot_{}", "w1 w2 m2"),
    **_run(318, "vista_vircam_{}", "Z Y J H Ks"),
    **_run(323, "panstarrs_{}", "g r i z y"),
    **_run(328, "wfc3_ir_{}", "f125w f140w f160w"),
    **_run(334, "subaru_suprimecam_{}", "rp ip zp"),
    **_run(363, "vlt_vimos_{}", "U R"),
    **_run(365, "wfc3_ir_{}", "f098m f105w"),
    **_run(369, "scuba2_{}", "450 850"),
    **_run(371, "wfc3_uvis_{}", "f225w f275w f336w f390w"),
    375: "acs_wfc_f625w",
    390: "ukirt_wfcam_Z",
    414: "wise_w4_revised",
    **_run(425, "decam_{}", "u g r i z Y"),
    **_run(441, *_PACS),
    **_run(444, *_SPIRE),
    **_run(466, "hsc_{}", "g r i z y"),
    **_run(476, "jwst_{}", "f070w f090w f115w f140m f150w f150w2 f162m"),
    484: "jwst_f182m",
    **_run(486, "jwst_{}", "f200w f210m"),
    **_run(489, "jwst_{}", "f250m f277w f300m f322w2"),
    **_run(494, "jwst_{}", "f335m f356w f360m"),
    **_run(498, "jwst_{}", "f410m f430m f444w f460m"),
    **_run(504, "jwst_{}", "f480m f560w f770w f1000w f1130w f1280w f1500w f1800w f2100w f2550w"),
}
