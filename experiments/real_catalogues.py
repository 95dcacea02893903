"""Fits of the real catalogues in the reference material, beside the values published for them."""

import warnings

import numpy as np
from astropy.table import Table

from csed import CsedWarning, Fitter
from csed.io.catalog_loader import load_catalog

STARLIGHT = ("galex", "sdss", "twomass", "wise_w1", "wise_w2", "spitzer_irac_ch1", "spitzer_irac_ch2")
CANDELS_INFRARED = {
    "f24": "spitzer_mips_24",
    "f70": "spitzer_mips_70",
    "f100": "herschel_pacs_100",
    "f160": "herschel_pacs_160",
    "f250": "herschel_spire_250",
}


def offset_and_scatter(differences):
    """The median, and the normalised median absolute deviation."""
    offset = np.median(differences)
    return offset, 1.4826 * np.median(abs(differences - offset))


def dustpedia(shared, library, every=1, **options):
    """Results, and their differences from CIGALE's, for galaxies with six starlight bands and 250 µm."""
    table = Table.read(shared / "real/dustpedia/galaxies.csv")
    bands = [name for name in table.colnames if name.startswith(STARLIGHT) and not name.endswith("_err")]
    measured = sum(~np.ma.getmaskarray(table[name]) for name in bands)
    detected = table["herschel_spire_250"] > 3 * abs(table["herschel_spire_250_err"])
    published = Table.read(shared / "real/dustpedia/raw/dustpedia_cigale_results_final_version.csv")
    published = published[np.ma.filled(published["Mstar__Msol"] > 0, False)]
    table = table[(measured >= 6) & detected.filled(False) & np.isin(table["id"], published["id"])]
    catalog = _load(table)
    columns = {"log_mstar": "Mstar__Msol", "log_sfr": "SFR__Msol_per_yr", "log_ldust": "Ldust__Lsol"}
    values = {name: np.log10(published[column]) for name, column in columns.items()}
    return _compare(catalog, library, every, options, published["id"], values)


def candels(shared, library, every=1, **options):
    """Results, and their differences from the medians of MAGPHYS high-z."""
    folder = shared / "real/candels"
    mapping = {
        "redshift": "zz",
        "ignore": ["flg*"],
        "defaults": {"wavelength_unit": "AA", "response": "photon"},
        "bands": {path.stem: {"curve": str(path)} for path in folder.glob("curves/*.dat")} | CANDELS_INFRARED,
    }
    catalog = _load(folder / "z1_fluxes.dat", mapping=mapping)
    published = Table.read(folder / "z1_magphys.fits", hdu=1)
    ids = [name.strip().removesuffix(".fit") for name in published["ID_0"]]
    catalog = catalog.take(np.flatnonzero(np.isin(catalog.ids, ids)))
    values = {"log_mstar": published["Mstar50_0"], "log_sfr": published["SFR50_0"]}
    return _compare(catalog, library, every, options, ids, values)


def _load(source, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CsedWarning)  # both catalogues have a few faulty errors
        return load_catalog(source, **options)


def _compare(catalog, library, every, options, ids, values):
    catalog = catalog.take(slice(None, None, every))
    results = Fitter(catalog.filters, library, **options).fit_catalog(catalog)
    assert set(results["status"]) == {"ok"}
    rows = [list(ids).index(name) for name in results["id"]]
    return results, {name: np.array(results[f"{name}_p50"]) - np.array(v)[rows] for name, v in values.items()}
