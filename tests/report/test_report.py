"""The report, as a browser shows it. Without Chromium, only its text is tested."""

import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from csed import Fitter, read_results, write_report
from csed.report import page as pages

IDS = ["007", "12345678901234567890", "1e5", "</script><b>x", "α $x^ {{ 1 }}"]
WRONG = 3  # the band whose zero point is off
ROWS = 130


@pytest.fixture(scope="module")
def results(fitter, mocks, tmp_path_factory):
    catalog, folder = mocks.catalog.take(slice(ROWS)), tmp_path_factory.mktemp("report")
    flux = mocks.true_flux[:ROWS] * np.random.default_rng(0).normal(1, 0.05, catalog.flux.shape)
    flux[:, WRONG] *= 1.2
    ids = np.array([*IDS, *catalog.ids[len(IDS) :]])
    redshift = np.append(catalog.redshift[1:], np.nan)
    catalog = replace(catalog, ids=ids, flux=flux, error=0.05 * flux, redshift=redshift)
    fitter.fit_catalog(catalog, out=folder)
    return read_results(folder)


def written(results, name, **limits):
    with pytest.MonkeyPatch.context() as patch:
        for limit, value in limits.items():
            patch.setattr(pages, limit, value)
        write_report(results, results.path / name)
    return results.path / name


@pytest.fixture(scope="module")
def report(results):
    return written(results, "whole.html", GALLERY=2)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, report):
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert (errors, requests) == ([], [report.as_uri()])


def column(page, name):
    place = page.locator("#rows th").all_text_contents().index(name) + 1
    return page.locator(f"#rows tbody td:nth-child({place})").all_text_contents()


def test_a_wrong_zero_point_is_named(report, bands):
    alarms = re.findall(r"The fluxes in (\w+) lie ([\d.]+)% above", report.read_text("utf-8"))
    assert [(band, 8 < float(offset) < 20) for band, offset in alarms] == [(bands[WRONG], True)]


def test_the_counts_are_the_tables(report, results):
    text = re.sub(r"<[^>]*>", " ", report.read_text("utf-8"))
    assert f"fitted {ROWS - 1} of {ROWS}" in text
    assert re.search(rf"good_fit +{results.table['good_fit'].sum()} ", text)
    assert re.search(r"not fitted +1 +no redshift", text)


def test_a_long_run_is_cut_but_keeps_its_worst_fit(results):
    text = written(results, "cut.html", GALLERY=1, MOST_ROWS=10).read_text("utf-8")
    worst = np.nanargmax(results.table["chi2"])
    assert f"The table has 10 of the {ROWS} rows" in text
    assert f'id="row{worst}"' in text
    assert f'[{worst},"{results.table["id"][worst]}"' in text


def test_a_run_with_no_fit_has_a_report(csed, fitter, mocks, tmp_path):
    catalog = replace(mocks.catalog.take([0]), redshift=np.array([np.nan]))
    fitter.fit_catalog(catalog, out=tmp_path)
    assert csed("report", tmp_path)[0] == 0
    assert "fitted 0 of 1" in (tmp_path / "report.html").read_text("utf-8")
    assert "--overwrite" in csed("report", tmp_path)[1]


def test_a_scan_of_redshifts_has_a_report_without_masses(csed, bands, mocks, tmp_path):
    Fitter(bands, redshift="0.05,0.15", redshift_only=True).fit_catalog(mocks.catalog.take([0]), out=tmp_path)
    assert csed("report", tmp_path)[0] == 0
    text = (tmp_path / "report.html").read_text("utf-8")
    assert ('id="row0"' in text, "redshift_p50" in text, "main sequence" in text) == (True, True, False)
    assert "a scan finds only redshifts" in csed("stack", tmp_path)[1]


def test_ids_stay_text_and_every_figure_shows(page):
    assert column(page, "id")[: len(IDS)] == IDS
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 7


def test_the_table_sorts_and_turns_pages(page, results):
    masses = [f"{mass:.2f}" for mass in np.sort(results.table["log_mstar_p50"].value[:-1])]
    page.get_by_role("button", name="log_mstar_p50").click()
    assert column(page, "log_mstar_p50") == masses[:100]
    page.get_by_role("button", name="log_mstar_p50").click()
    page.click("#next")
    assert column(page, "log_mstar_p50") == [*masses[::-1][100:], ""]


def test_the_table_filters(page, results):
    mass, table = results.table["log_mstar_p50"].value.round(2), results.table
    page.get_by_label("Filter log_mstar_p50").fill("> 9.505 <10.505")
    page.get_by_label("Filter id").fill("MOCK1")
    wanted = (mass > 9.505) & (mass < 10.505) & np.strings.startswith(table["id"].tolist(), "mock1")
    assert wanted.any()
    assert column(page, "id") == table["id"][wanted].tolist()
