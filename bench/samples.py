"""Catalogues to time: simulated ones of any size, and the real ones of the reference material."""

from pathlib import Path

import numpy as np
from astropy.table import Table
from common import BANDS, CLASSES

from csed import draw_mocks

MIXED = tuple(CLASSES.values())
CANDELS_INFRARED = {
    "f24": "MIPS24",
    "f70": "MIPS70",
    "f100": "PACS100",
    "f160": "PACS160",
    "f250": "SPIRE250",
}


def distinct_redshifts(count: int) -> np.ndarray:
    return np.random.default_rng(count).uniform(0.001, 3, count)


def simulate(path: Path, redshifts: np.ndarray, errors=MIXED, bands=BANDS) -> Path:
    """Write galaxies from the priors of ``classic``, which every release can fit.

    They take turns with the rows of `errors`, each of which is like one of `CLASSES`.
    """
    mocks = draw_mocks(len(redshifts), bands, redshifts, 0.1, seed=6, library="classic")
    random, filters, flux = np.random.default_rng(6), mocks.catalog.filters, mocks.true_flux

    share = np.array(errors)[np.arange(len(flux)) % len(errors)] / 100
    # A band that drops out keeps the depth of its neighbours.
    error = np.where(share > 0, share, np.nan) * np.maximum(flux, 0.01 * flux[:, [4]])
    flux += error * random.standard_normal(flux.shape)
    table = Table({"id": np.arange(len(flux)).astype("U7"), "redshift": redshifts})
    for k, band in enumerate(filters):
        table[band.name], table[f"{band.name}_err"] = flux[:, k], error[:, k]
    table.write(path, overwrite=True)
    return path


def dustpedia(reference: Path) -> Path:
    return reference / "real" / "dustpedia" / "galaxies.csv"


def candels(reference: Path, scratch: Path) -> tuple[Path, Path]:
    """The table, and a mapping file that gives it its own curves."""
    folder, mapping = reference / "real" / "candels", scratch / "candels.toml"
    lines = ['redshift = "zz"', "[defaults]", 'wavelength_unit = "AA"', 'response = "photon"', "[bands]"]
    lines += [f"{path.stem} = {{ curve = '{path}' }}" for path in (folder / "curves").iterdir()]
    lines += [f'{column} = "{band}"' for column, band in CANDELS_INFRARED.items()]
    mapping.write_text("\n".join(lines))
    return folder / "z1_fluxes.dat", mapping
