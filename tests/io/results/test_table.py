"""The stored forms of the table."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from csed.io.results.table import Layout, read_table, write_table
from csed.models.parameters import PARAMETERS


@pytest.mark.parametrize("bands", [("K", "k", "K", "24µm", "x" * 90), tuple(map(str, range(1000)))])
def test_any_bands_and_metadata_make_a_valid_file(bands, tmp_path):
    layout = Layout(tuple(PARAMETERS.values()), bands)
    estimates, model = np.arange(6.0 * len(PARAMETERS)), np.arange(len(bands))
    rows = [layout.row("a", "few_models", estimates, model, good_fit=True), layout.failure("é", 0.5, "why")]
    write_table(tmp_path / "t.fits", layout, {"LIBRARY": "modèles d'été " * 20}, layout.records(rows))
    with fits.open(tmp_path / "t.fits") as file:
        file.verify("exception")
    for table in (Table.read(tmp_path / "t.fits"), read_table(tmp_path / "t.fits")):
        assert table.meta["LIBRARY"].encode().decode("unicode_escape") == ("modèles d'été " * 20).strip()
        ids = ["a", r"\xe9" if "ESCAPED" in table.meta else "é"]
        assert (list(table["id"]), list(table["status"])) == (ids, ["ok", "why"])
        assert (list(table["good_fit"]), table["redshift"][1]) == ([True, False], 0.5)
        names = [name for name in table.colnames if name.startswith("model")]
        assert len({name.lower() for name in names}) == (len(bands) if len(bands) < 1000 else 1)
        assert list(np.ravel([table[name][0] for name in names])) == list(model)
        assert (table["log_mstar_best"][0], table["log_sfr_p16"][0]) == (0, 8)


def test_an_empty_table(tmp_path):
    layout = Layout((PARAMETERS["log_mstar"],), ("K",))
    write_table(tmp_path / "t.fits", layout, {}, layout.records([]))
    assert len(read_table(tmp_path / "t.fits")) == 0
