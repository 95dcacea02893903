"""Each row keeps its own data, whatever has been done to the table, or csed refuses."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from survey.support import contents

import csed
from csed.cli import main

IDS = {
    "distinct": ["a", "b", "c", "d", "e", "f"],
    "one for all": ["pixel"] * 6,
    "any text": ["α-1", "Sérsic 2", r"\u03b1-1", "007", "7", "星系"],
}
ORDERS = {"reversed": [5, 4, 3, 2, 1, 0], "cut": [1, 4], "repeated": [2, 2, 0]}


@pytest.fixture
def run(fitter, photometry, out):
    def run(ids=IDS["distinct"], folder=out, rows=slice(18, 24)):
        table = photometry[rows].copy()
        table["id"], table["redshift"] = ids, 0.12
        fitter.fit_catalog(table, out=folder, keep_weights=True)
        results = csed.read_results(folder)
        return [(results.galaxy(row).flux, results.sfh(row).p50) for row in range(len(ids))]

    return run


def rewrite(folder, change):
    change(Table.read(folder / "results.fits", memmap=False)).write(folder / "results.fits", overwrite=True)


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_rows_keep_their_own_data(run, out, ids, order):
    before = run(ids)
    rewrite(out, lambda table: table[order])
    results = csed.read_results(out)
    assert list(results.table["id"]) == [ids[was] for was in order]
    assert results.table.meta["LIBHASH"] == results.settings["library"]
    assert main(["sfh", str(out)]) == 0
    histories = Table.read(out / "sfh.fits")
    for row, was in enumerate(order):
        flux, median = before[was]
        assert row in results.rows(ids[was])
        np.testing.assert_array_equal(results.galaxy(row).flux, flux)
        np.testing.assert_array_equal(results.sfh(row).p50, median)
        np.testing.assert_allclose(histories["p50"][row], median, rtol=1e-6)
        assert results.refit(row).chi2 == results.table["chi2"][row]


def test_a_table_that_was_sorted_in_place(run, out):
    before = run(IDS["one for all"])
    with fits.open(out / "results.fits", "update") as file:
        file[1].data["chi2"][:] = file[1].data["chi2"][::-1].copy()
    np.testing.assert_array_equal(csed.read_results(out).galaxy(0).flux, before[5][0])


def test_columns_may_come_and_go(run, out):
    before = run()
    rewrite(
        out, lambda table: Table({**table["status", "id"].columns, "mine": range(6)}, meta=table.meta)[::-1]
    )
    np.testing.assert_array_equal(csed.read_results(out).sfh(0).p50, before[5][1])


def test_a_figure_is_of_the_galaxy_that_it_names(run, out, capsys):
    run()
    rewrite(out, lambda table: table[::-1])
    assert main(["plot", str(out), "a", "--parameters", "mu"]) == 0
    assert {path.name for path in out.glob("plots/*")} == {"a_sed.png", "a_pdfs.png", "a_sfh.png"}
    assert not capsys.readouterr().err


def test_rows_that_cannot_be_told_apart_are_refused(run, out):
    run(IDS["one for all"])
    rewrite(out, lambda table: table["id", "status", "redshift"][::-1])
    with pytest.raises(
        csed.InputError, match=r"several galaxies have the id and redshift of row 1 \(pixel\)"
    ):
        csed.read_results(out).sfh(0)


def test_the_table_of_another_catalogue_is_refused(run, out, tmp_path, capsys):
    run(), run(folder=tmp_path / "other", rows=slice(30, 36))
    (tmp_path / "other" / "results.fits").replace(out / "results.fits")
    before = contents(out)
    assert [main([command, str(out)]) for command in ("sfh", "plot")] == [1, 1]
    assert capsys.readouterr().err.count("no galaxy has the id and redshift and chi2 of row 1 (a)") == 2
    assert contents(out) == before


@pytest.mark.parametrize("ids", [IDS["any text"], ["a\tb", "c\\", "d", "e", "f", "g"]])
def test_fits_files_hold_only_printable_ascii(run, out, ids):
    run(ids)
    assert main(["sfh", str(out)]) == 0
    assert list(csed.read_results(out).table["id"]) == ids
    for name in ("results.fits", "sfh.fits"):
        table = Table.read(out / name)
        assert table.meta["ESCAPED"] is True
        assert all(id.isascii() and id.isprintable() for id in table["id"])
        assert [id.encode().decode("unicode_escape") for id in table["id"]] == ids


def test_ascii_is_not_escaped(run, out):
    run(ids := [r"NGC\,1", "b", "c", "d", "e", "f"])
    assert list(Table.read(out / "results.fits")["id"]) == list(csed.read_results(out).table["id"]) == ids
