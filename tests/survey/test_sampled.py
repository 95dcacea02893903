"""Whole runs with the default model, which is sampled."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from survey.support import BANDS, assert_same

import csed
from csed.cli import main
from csed.io.results.columns import Column
from csed.survey import report
from csed.survey.job import Job
from csed.survey.products import Product

ROWS = slice(2, 8)
UNFITTED = 3


@pytest.fixture(scope="module")
def few(photometry, tmp_path_factory):
    path = tmp_path_factory.mktemp("few") / "few.fits"
    photometry[ROWS].write(path)
    return path


@pytest.fixture(scope="module")
def sampler():
    return csed.Fitter(BANDS, threads=1)


@pytest.fixture(scope="module")
def stored(sampler, few, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    sampler.fit_catalog(few, out=folder, keep_weights=True, samples=40)
    return csed.read_results(folder)


@pytest.fixture
def command(few, out, capsys):
    def command(*options):
        status = main(["fit", *map(str, [few, "--out", out, *options])])
        return status, "".join(capsys.readouterr())

    return command


def test_a_row_describes_the_sampled_fit(stored):
    table, posterior = stored.table, stored.refit(0)
    row = table[0]
    assert (row["chi2"], row["log_evidence"]) == (posterior.chi2, posterior.log_evidence)
    assert row["p_agn"] == np.float32(posterior.p_agn)
    assert (row["i_sfh"], row["i_ir"], "refined" in row["flags"]) == (0, 0, True)
    for name in ("log_mstar", "t50", "f_agn"):
        assert row[f"{name}_best"] == np.float32(posterior.best[name])
        assert row[f"{name}_p50"] == np.float32(posterior.percentiles(name, 50))
    assert all("highest likelihood" in table[name].description for name in ("chi2", "model_sdss_g0"))
    assert np.isnan(list(table[UNFITTED]["log_evidence", "p_agn"])).all()
    assert table["outlier_bands"][UNFITTED] == ""


@pytest.mark.parametrize("refine", [True, False])
def test_a_library_has_only_the_columns_that_it_can_fill(fitter, photometry, refine):
    table = fitter.replace(refine=refine).fit_catalog(photometry[:1])
    assert not {"p_agn", "outlier_bands"}.intersection(table.colnames)
    assert ("not comparable" in table["log_evidence"].description) != refine


def test_a_wrong_band_is_named_whatever_its_name(out):
    names = ["sdss_u0", "sdss_g0", "sdss_r0", "sdss_i0", "sdss_z0", "twomass_J", "twomass_H", "twomass_Ks"]
    filters = [*names, csed.top_hat("Vé", "0.52 um", "0.58 um")]
    flux = np.array([[0.6, 2.0, 3.7, 5.0, 6.0, 7.5, 9.0, 8.0, 3.0]] * 2) * 1e-4
    flux[1, -1] *= 5
    table = Table({"id": ["sound", "spoilt"], "redshift": [0.1, 0.1]})
    for name, column in zip([*names, "Vé"], flux.T, strict=True):
        table[name], table[f"{name}_err"] = column, 0.05 * column
    csed.Fitter(filters, threads=1).fit_catalog(table, out=out)
    assert list(csed.read_results(out).table["outlier_bands"]) == ["", "Vé"]
    with fits.open(out / "results.fits") as file:
        file.verify("exception")


def test_the_summary_counts_nuclei_and_wrong_bands(sampler):
    layout, summary = Job(sampler).layout, report.Summary()
    blank = np.zeros((len(layout.parameters), 6)), np.zeros(len(BANDS))
    rows = [
        layout.row("a", "agn_dominated", *blank, p_agn=0.99),
        layout.row("b", "", *blank, p_agn=0.95, outlier_bands=("x", "y")),
        layout.row("c", "", *blank, p_agn=0.5),
    ]
    records = layout.records(rows)
    assert list(records["outlier_bands"]) == [b"", b"x,y", b""]
    summary.add(records)
    counts = {line.rpartition("(")[2][:-1]: line.split()[0] for line in summary.lines()}
    assert [counts[key] for key in ("agn_dominated", "outlier_bands", "p_agn above 0.9")] == ["1", "1", "2"]


def test_stored_samples_are_the_posteriors_own(stored, out, sampler, few):
    samples, expected = stored.samples(1), stored.refit(1).samples(40)
    assert_same(samples, expected)
    assert [(c.unit, c.description) for c in samples.itercols()] == [
        (c.unit, c.description) for c in expected.itercols()
    ]
    with pytest.raises(csed.NoFitError, match="g5 was not fitted"):
        stored.samples(UNFITTED)
    with pytest.raises(csed.InputError, match="give out="):
        sampler.fit_catalog(few, samples=10)
    sampler.fit_catalog(Table.read(few)[:1], out=out)
    with pytest.raises(csed.InputError, match="--samples N"):
        csed.read_results(out).samples(0)


@pytest.mark.parametrize("options", [{}, {"step": 0.3, "levels": [5], "sampling": "point"}])
def test_histories_are_redone_from_the_particles(stored, options):
    posterior = stored.refit(2)
    now, then = stored.sfh(2, **options), posterior.sfh(**options)
    for name in ("lookback", "p16", "p50", "p84", "probability", "best"):
        np.testing.assert_array_equal(getattr(now, name), getattr(then, name), name)
    np.testing.assert_array_equal(now.mean_sfr(0, 1e9), then.mean_sfr(0, 1e9))
    best = now.ensemble.only(stored.arrays["weights_best_index"][2][0])
    assert np.log10(best.formed(0, 2e10)) == pytest.approx(stored.table["log_mformed_best"][2], abs=1e-3)


def test_threads_processes_and_order_change_no_bit(sampler, few, stored):
    assert_same(sampler.replace(threads=3).fit_catalog(Table.read(few)[::-1]), stored.table[::-1])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert_same(sampler.fit_catalog(few, executor=executor), stored.table)


def test_shards_change_no_bit(command, out, stored):
    for shard in ("3/3", "1/3", "2/3"):
        assert command("--shard", shard, "--keep-weights", "--samples", 40, "--threads", 2)[0] == 0
    assert main(["merge", str(out)]) == 0
    merged = csed.read_results(out)
    assert_same(merged.table, stored.table)
    assert merged.arrays.keys() == stored.arrays.keys()
    for name, array in stored.arrays.items():
        assert [row.tobytes() for row in merged.arrays[name]] == [row.tobytes() for row in array]


@pytest.mark.parametrize(
    ("options", "header", "refusal"),
    [
        (["--seed", 7], (7, True), "seed was 7 and is now 0"),
        (["--no-mass-priors"], (0, False), "mass priors was False and is now True"),
    ],
)
def test_the_seed_and_the_priors_on_mass_stay_with_a_run(command, out, stored, options, header, refusal):
    assert command(*options, "--shard", "1/2")[0] == 0
    status, printed = command()
    assert (status, refusal in printed) == (1, True)
    assert command(*options)[0] == 0
    results = csed.read_results(out)
    assert (results.table.meta["SEED"], results.table.meta["MASSPRI"]) == header
    fitted = results.table["status"] == "ok"
    assert (results.table["log_evidence"] != stored.table["log_evidence"])[fitted].all()
    assert results.refit(0).log_evidence == results.table["log_evidence"][0]


def test_a_refit_that_disagrees_with_the_table_says_so(stored):
    results = csed.read_results(stored._folder.path)
    results.table = results.table.copy()
    for suffix in ("p025", "p50", "p975"):
        results.table[f"log_mstar_{suffix}"] += 3
    with pytest.warns(csed.CsedWarning, match="now has a log_mstar of"):
        results.refit(0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--samples", 0], "from 1 to"),
        (["--samples", 10**7], "from 1 to"),
        (["--seed", -1], "whole number from 0"),
        *(
            (["--library", "general", option], "general v1 has no list of models")
            for option in ("--no-refine", "--exact", "--legacy")
        ),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(command, out, options, cause):
    status, printed = command(*options)
    assert (status, cause in printed, out.exists()) == (1, True, False)


@pytest.mark.parametrize("option", ["--no-refine", "--exact", "--legacy"])
def test_options_that_need_a_list_of_models_take_classic_and_say_so(command, out, option):
    status, printed = command(option, "--shard", "1/6")
    assert status == 0
    assert f"general cannot be used with {option}, so the library is classic" in printed
    assert "Library: classic" in printed
    assert command(option, "--shard", "2/6")[0] == 0


def test_a_recipe_based_on_general_is_built_checked_and_fitted_but_not_exported(command, few, out, capsys):
    recipe, library = out.with_name("mine.toml"), str(out.with_name("mine"))
    recipe.write_text('base = "general"\n[agn]\nprobability = 0\n')
    assert main(["library", "build", str(recipe), "--out", library]) == 0
    assert main(["check", str(few), "--library", library]) == 0
    assert "6 rows, 5 can be fitted" in capsys.readouterr().out
    assert command("--library", library)[0] == 0
    assert "p_agn" not in csed.read_results(out).table.colnames
    assert main(["library", "export", library, "--out", str(out.with_name("bin"))]) == 1
    assert "no list of models" in capsys.readouterr().err
    assert not out.with_name("bin").exists()


class Verdicts(Product):
    settings = property(lambda self: {"verdicts": True})
    columns = (Column("twice", "float64", "twice chi2"), Column("odd", "bool", ""), Column("name", "S", ""))

    def __call__(self, entry, posterior):
        return {"twice": 2 * posterior.chi2, "odd": True, "name": f"«{posterior.galaxy.id}»"}


@pytest.mark.parametrize("saved", [False, True])
def test_a_product_adds_columns(fitter, photometry, out, saved):
    table = fitter.fit_catalog(photometry[4:6], out=out if saved else None, products=[Verdicts()])
    np.testing.assert_array_equal(table["twice"], 2 * table["chi2"])
    assert (list(table["odd"]), list(table["name"])) == ([True, False], ["«g4»", ""])
