"""The built-in models beside the official libraries, and fits of real galaxies beside published ones."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from csed import Fitter
from csed.io.libraries.builtin import open_library
from csed.io.magphys.filters import read_filters
from csed.io.magphys.fitfile import read_fit
from csed.io.magphys.sedfile import read_sed
from csed.models.grids import STELLAR_WAVELENGTH, cell_means
from csed.photometry.bands import band_weights
from csed.photometry.filters import named_filter
from experiments import real_catalogues

DUST_COLUMNS = ("fmu_ir", "xi_cold_ism", "t_warm", "t_cold", "xi_pah_bc", "xi_mir_bc", "xi_warm_bc")
DUST_BANDS = [
    *(f"spitzer_irac_ch{k}" for k in (1, 2, 3, 4)),
    *(f"wise_w{k}" for k in (1, 2, 3, 4)),
    *(f"spitzer_mips_{k}" for k in (24, 70, 160)),
    *(f"herschel_pacs_{k}" for k in (70, 100, 160)),
    *(f"herschel_spire_{k}" for k in (250, 350, 500)),
]


def dust_like(build, parameters, base="classic", **changes):
    """The library's dust model for the parameters of an official one."""
    names = ("t_warm", "t_cold", "xi_cold_ism", "xi_warm_bc")
    split = parameters["xi_pah_bc"] / (1 - parameters["xi_warm_bc"]) * 1.5
    fixed = {"fmu": parameters["fmu_ir"], "pah_split": split, "xi_small_max": 1}
    return build(base, dust={**fixed, **{name: parameters[name] for name in names}}, **changes).emission


@pytest.mark.parametrize(
    ("name", "stretch"), [("with_dust_column", 1.974), ("spiral", 1.002291), ("aperture", 1.002291)]
)
def test_dust_spectra_and_masses_match_the_official_ones(shared, build, name, stretch):
    sed = read_sed(shared / f"real/official/{name}.sed")
    given, rest = sed.parameters, sed.wavelength / stretch
    stars = sed.unattenuated * np.exp(-given["mu"] * given["tau_v"] * (rest / 5500) ** -0.7)
    official = sed.columns.get("Dusty_SF", sed.attenuated - stars) * stretch / given["ldust"]
    emission = dust_like(build, given)
    ours = emission.dust_emission
    offsets = [
        np.log10(
            band_weights(band, ours.wavelength, 0)
            @ ours.spectrum(0)
            / (band_weights(band, rest, 0) @ official)
        )
        for band in map(named_filter, DUST_BANDS)
    ]
    assert np.abs(offsets).max() < 0.05
    assert 10 ** emission.dust.values["log_mdust"][0] == pytest.approx(
        given["mdust"] / given["ldust"], rel=0.01
    )


def test_radio_emission_matches_the_official_high_z_spectrum(shared, build):
    sed = read_sed(shared / "real/official/highz.sed")
    ours = dust_like(build, sed.parameters, "highz", radio={"q_ir": sed.parameters["q_ir"]}).dust_emission
    rest = np.array([3e8, 1e9, 2.14e9])
    official = np.interp(rest * 2.377, sed.wavelength, sed.attenuated) * 2.377 / sed.parameters["ldust"]
    offsets = np.log10(np.interp(rest, ours.wavelength, ours.spectrum(0)) / official)
    np.testing.assert_allclose(offsets, 0, atol=0.05)


def test_dust_parameters_are_distributed_as_the_official_ones(shared):
    official = np.loadtxt(shared / "bench/infrared_dce08_z0.1000.lbr", usecols=range(8))
    values = open_library("classic").emission.dust.values
    for name, column in zip(DUST_COLUMNS, official.T, strict=False):
        assert ks_2samp(values[name].astype(float).round(3), column).statistic < 0.012, name
    assert ks_2samp(10 ** values["log_mdust"], official[:, 7]).statistic < 0.012


@pytest.mark.parametrize("first_line", [2, 6])
def test_stellar_models_match_the_official_ones(shared, build, tmp_path, first_line):
    lines = (shared / "real/official/two_stellar_models.txt").read_text().splitlines()
    wavelength = np.array(lines[1].split(), float)
    given, record, attenuated, unattenuated = (np.array(row.split(), float) for row in lines[first_line:][:4])
    age, gamma, metallicity, tau_v, mu, _, mass, formed = given[:8]
    # The record's steps are too coarse for old bursts, so scale those to give the total mass formed.
    time, sfr = record[1:-5].reshape(-1, 2).T
    smooth = gamma * 1e-9 * np.exp(-gamma * 1e-9 * time)
    recent = age - time < 2e9
    old_bursts = np.maximum(sfr - smooth, 0) * ~recent
    rest = np.where(recent, sfr, smooth)
    sfr = rest + old_bursts * (formed - np.trapezoid(rest, time)) / np.trapezoid(old_bursts, time)
    rows = (
        f"a {max(age - t, 0) / 1e9} {rate}"
        for t, rate in dict(zip(np.minimum(time, age), sfr, strict=True)).items()
    )
    (tmp_path / "sfh.txt").write_text("\n".join(["id lookback sfr", *rows]))
    emission = build(
        stars={"metallicity": metallicity},
        history={"family": "table", "file": tmp_path / "sfh.txt"},
        bursts=False,
        attenuation={"tau_v": tau_v, "mu": mu},
    ).emission
    values = {name: float(column[0]) for name, column in emission.stars.values.items()}

    edges = np.array([1350, 1750, 2800, 4000, 5500, 7000])
    for ours, official in (
        (emission.unattenuated(0), unattenuated),
        (emission.starlight.spectrum(0), attenuated),
    ):
        ratio = cell_means(STELLAR_WAVELENGTH, ours, edges) * mass / cell_means(wavelength, official, edges)
        np.testing.assert_allclose(np.log10(ratio), 0, atol=0.1)
    assert 10 ** values["log_mformed"] == pytest.approx(formed / mass, rel=0.03)
    assert values["log_ldust"] == pytest.approx(np.log10(given[30] / mass), abs=0.1)
    assert values["fmu_sfh"] == pytest.approx(given[31], abs=0.02)
    assert 10 ** values["log_age_mass"] == pytest.approx(given[20], rel=0.03)


@pytest.mark.parametrize("name", ["spiral", "aperture"])
def test_refitting_gives_the_official_best_fit(shared, tmp_path, name):
    fit = read_fit(shared / f"real/official/{name}.fit")
    known = {
        row.split()[0]: row for row in (shared / "real/official/filter_ids.tsv").read_text().splitlines()
    }
    (tmp_path / "filters.dat").write_text("\n".join(["#", *(f"{known[band]} 1" for band in fit.bands)]))
    filters = read_filters(tmp_path / "filters.dat", shared / "real/filters/FILTERBIN_2016.RES")
    best = Fitter(filters, "classic").fit(fit.flux, fit.error, fit.redshift).best
    for parameter in ("log_mstar", "log_sfr", "log_ldust", "log_mdust"):
        assert best[parameter] == pytest.approx(fit.best[parameter], abs=0.2), parameter


def test_classic_agrees_with_cigale_on_dustpedia(shared):
    results, differences = real_catalogues.dustpedia(shared, "classic", threads=1, refine=False)
    assert len(results) == 500
    for name, difference in differences.items():
        offset, scatter = real_catalogues.offset_and_scatter(difference)
        assert abs(offset) < 0.25, name
        assert scatter < 0.2, name


def test_highz_agrees_with_magphys_on_candels(shared):
    results, differences = real_catalogues.candels(shared, "highz", threads=1, refine=False)
    assert len(results) == 365
    for name, limits in {"log_mstar": (0.1, 0.12), "log_sfr": (0.15, 0.25)}.items():
        np.testing.assert_array_less(np.abs(real_catalogues.offset_and_scatter(differences[name])), limits)
