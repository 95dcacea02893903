"""Products for the tests, in a module that other processes can import, and ways to compare results."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csed.survey.folder import Folder
from csed.survey.products import Field, Product

BANDS = ["galex_NUV", "sdss_g0", "sdss_i0", "twomass_Ks", "spitzer_mips_24", "herschel_spire_250"]
GALAXIES = 60


@dataclass(frozen=True)
class Extras(Product):
    """One array of fixed shape, one of varying length, and optionally a file for each galaxy."""

    level: float = 50.0
    folder: Path | None = None

    @property
    def settings(self):
        return {"level": self.level}

    @property
    def fields(self):
        return {"pair": Field("float64", (2, 1)), "index": Field("int32")}

    def files(self, ids):
        return [f"{row}.txt" for row in range(len(ids))] if self.folder else []

    def __call__(self, entry, posterior):
        row = int(entry.ids.item().removeprefix("g"))
        if self.folder:
            Folder(self.folder).ledger.write(f"{row}.txt", str(posterior.chi2).encode())
        mass = posterior.percentiles("log_mstar", [self.level])
        return {"pair": [[row], mass], "index": posterior.sums.stars}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same(table, expected):
    """Bit for bit."""
    assert table.colnames == expected.colnames
    assert table.meta == expected.meta
    for name in expected.colnames:
        np.testing.assert_array_equal(np.asarray(table[name]), np.asarray(expected[name]), err_msg=name)
