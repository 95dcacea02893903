"""Results stored by every version of the format can still be read.

A new version gets a new sample, made by running this file. The old ones never change.
"""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import csed
from csed.io.results.table import FORMAT

SAMPLES = Path(__file__).parent / "samples"
BANDS = {"blue": (0.4, 0.5), "near": (2.0, 2.3), "far": (220, 280)}
CATALOG = """
id     redshift  blue  blue_err  near  near_err  far   far_err
星系-α  0.1       2e-4  1e-5      8e-4  4e-5      5e-2  5e-3
007    nan       2e-4  1e-5      8e-4  4e-5      5e-2  5e-3
"""
# The median log_mstar and the chi2 of each sample's first galaxy.
STORED = {1: (10.110, 0.042), 2: (10.084, 0.041)}


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_sample_opens(version):
    results = csed.read_results(SAMPLES / f"format-{version}")
    table = results.table
    assert table.meta["CSEDFMT"] == version
    assert (list(table["id"]), list(table["status"])) == (["星系-α", "007"], ["ok", "no redshift"])
    assert (table["log_mstar_p50"][0], table["chi2"][0]) == pytest.approx(STORED[version], abs=1e-3)
    assert table["distance"].quantity[0].to_value("Mpc") == pytest.approx(460.3, abs=0.1)

    assert results.rows("007") == [1]
    assert list(results.galaxy(0).flux) == [2e-4, 8e-4, 5e-2]
    assert [band.name for band in results.filters] == list(BANDS)
    assert results.filters[2].wavelength[[0, -1]] == pytest.approx([220e4, 280e4], rel=1e-3)
    assert results.settings["keep weights"] is True
    assert results.arrays["weights_probability"][0].sum() == pytest.approx(1, abs=1e-3)
    assert len(results.arrays["weights_probability"][1]) == 0
    assert 0 < results.arrays["sfh_p16"][0, 0] < results.arrays["sfh_p84"][0, 0]
    assert np.isnan(results.arrays["sfh_p50"][1]).all()


def test_the_sample_of_a_sampled_run_keeps_its_draws():
    results = csed.read_results(SAMPLES / "format-2")
    assert np.isfinite(results.table["log_evidence"][0])
    masses = 10 ** results.samples(0)["log_mstar"]
    np.testing.assert_allclose(masses, results.arrays["weights_mass"][0][:4], rtol=1e-6)


if __name__ == "__main__":
    filters = [csed.top_hat(name, f"{start} um", f"{end} um") for name, (start, end) in BANDS.items()]
    catalog = Table.read(CATALOG, format="ascii.basic", converters={"id": str}, fast_reader=False)
    out = SAMPLES / f"format-{FORMAT}"
    out.mkdir(parents=True)
    csed.Fitter(filters).fit_catalog(catalog, out=out, keep_weights=True, samples=4)
    (out / ".csed-lock").unlink()
