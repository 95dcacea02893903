"""Each of the Fortran's faults, with the right value in its place.

Most tests fit a galaxy that is exactly one pair of models, whose parameters are then the right answer.
"""

import os
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from magphys_case import CENTRES, curves, make_libraries, run

import csed
from csed.io.magphys.binary import open_binary, write_binary
from csed.io.magphys.filterbin import Curve, write_filterbin
from csed.io.magphys.filters import Entry, read_entries, read_filters, write_entries
from csed.io.magphys.libraries import open_folder
from csed.io.magphys.observations import write_observations
from csed.models.projection import project

FILTERS, OBSERVATIONS = Path("filters.dat"), Path("observations.dat")
REDSHIFT = {"classic": 0.1, "highz": 2.0}


class Twin:
    """A galaxy that is exactly one pair of models."""

    def __init__(self, case, mass=3e10, *, star=None, dust=None, redshift=None, library=None, where=None):
        self.case, self.mass = case, mass
        self.redshift = REDSHIFT[case.version] if redshift is None else redshift
        library = open_folder(library or case.libraries)
        rules, self.bands = library.conventions, [entry.name for entry in read_entries(FILTERS)]
        seen = project(library.emission, read_filters(FILTERS), rules, self.redshift)
        self.stars, self.dusts = s, d = seen.stars.values, seen.dust.values
        allowed = abs(s["fmu_sfh"][:, None] - d["fmu_ir"]) < 0.14
        allowed &= ((s["age"] < seen.max_age) & (s["fmu_sfh"] < 0.89))[:, None]
        allowed &= (d["xi_pah"] < rules.ceilings.get("xi_pah", 1)) & (where(s, d) if where else True)
        self.star, self.dust = next(
            (i, j)
            for i, j in np.argwhere(allowed)
            if (i > 0 if star is None else i == star) and (j > 0 if dust is None else j == dust)
        )
        self.numbers = seen.stars.number[self.star], seen.dust.number[self.dust]
        flux = np.zeros(len(self.bands))
        flux[seen.sees_stars] += seen.star_flux[:, self.star]
        flux[seen.sees_dust] += seen.dust_flux[:, self.dust] * 10 ** s["log_ldust"][self.star]
        distance = rules.cosmology.distance(self.redshift) if self.redshift > 0 else 1e-5
        self.flux = flux * mass / rules.jansky / distance**2
        self.error = 0.05 * self.flux

    def write(self, names=("twin",), redshift=None):
        redshifts = np.full(len(names), self.redshift if redshift is None else redshift)
        flux, error = (np.tile(values, (len(names), 1)) for values in (self.flux, self.error))
        write_observations(OBSERVATIONS, self.bands, names, redshifts, flux, error)

    def fit(self, *, remake=False):
        self.write()
        if remake:
            make_libraries(self.case.suffix, grid="N")
        assert self.case.run("fit_sed", 1) == 0
        return csed.read_fit("twin.fit")

    def check(self, file):
        assert (file.i_sfh, file.i_ir) == self.numbers
        assert file.reduced_chi2 == 0
        assert file.best["log_mstar"] == pytest.approx(np.log10(self.mass), abs=1e-3)
        assert file.percentiles("log_mstar")[2] == pytest.approx(np.log10(self.mass), abs=0.011)


def edited_library(case, monkeypatch, **edits):
    """A copy of the libraries, in which functions have changed the lists of models."""
    folder = Path("edited")
    shutil.copytree(case.libraries, folder)
    for variable in ("OPTILIB", "OPTILIBIS", "IRLIB"):
        file = open_binary(Path(os.environ[variable]))
        models = [file.model(k) for k in range(len(file))]
        write_binary(
            folder / file.path.name, file.version, file.wavelength, edits.get(variable, list)(models)
        )
        monkeypatch.setenv(variable, str(folder / file.path.name))
    return folder


def with_fields(model, **fields):
    return replace(model, fields={**model.fields, **fields})


@pytest.mark.parametrize(("mass", "row"), [(2e3, 0), (3e15, -1)])
def test_beyond_the_histograms(case, mass, row):
    twin = Twin(case, mass)
    file = twin.fit()
    twin.check(file)
    for name in ("log_mstar", "log_ldust", "log_mdust", "log_sfr"):
        assert file.percentiles(name)[2] == pytest.approx(file.best[name], abs=0.012)
        assert file.pdf(name)[1][row] == 1


def test_sfr_just_above_the_printed_rows(case):
    log_sfr = {"classic": 3.2, "highz": 4.2}[case.version]
    probe = Twin(case)
    file = Twin(case, 10 ** (log_sfr - probe.stars["log_sfr"][probe.star])).fit()
    assert file.percentiles("log_sfr")[2] == pytest.approx(log_sfr, abs=0.005)
    assert file.pdf("log_sfr")[1][-1] == 1


def test_very_bad_fit_counts_every_band_and_stays_finite(case):
    twin = Twin(case)
    twin.flux[::2] *= 30
    twin.flux[1::4] /= 30
    twin.error = 0.05 * twin.flux
    for copy in range(2):  # enough bands that exp(-chi2 / 2) underflows
        entries = read_entries(FILTERS)
        write_entries(FILTERS, entries + [replace(e, name=f"{copy}{e.name}") for e in entries])
        twin.flux, twin.error, twin.bands = np.tile(twin.flux, 2), np.tile(twin.error, 2), twin.bands * 2
    file = twin.fit(remake=True)

    library, filters = open_folder("."), read_filters(FILTERS)
    seen, rules = library.projector(filters, library.conventions, 1)(twin.redshift), library.conventions
    s, d, fitted = seen.stars.values, seen.dust.values, np.array([band.fitted for band in filters])
    model = np.zeros((len(filters), len(seen.stars), len(seen.dust)))
    model[seen.sees_stars] += seen.star_flux[:, :, None]
    model[seen.sees_dust] += seen.dust_flux[:, None] * 10 ** s["log_ldust"][:, None]
    model = model[fitted] / (twin.error[fitted, None, None] * rules.jansky * file.distance**2)
    scale = 20 * model.sum(axis=0) / (model**2).sum(axis=0)
    allowed = abs(s["fmu_sfh"][:, None] - d["fmu_ir"]) <= rules.window
    allowed &= (s["fmu_sfh"][:, None] < rules.ceilings.get("fmu_sfh", 2)) & (
        d["xi_pah"] < rules.ceilings.get("xi_pah", 2)
    )
    chi2 = np.where(allowed, ((20 - scale * model) ** 2).sum(axis=0), np.inf)
    star, dust = np.unravel_index(chi2.argmin(), chi2.shape)

    assert chi2.min() > 1500
    assert (file.i_sfh, file.i_ir) == (seen.stars.number[star], seen.dust.number[dust])
    assert file.reduced_chi2 == pytest.approx(chi2.min() / fitted.sum(), rel=1e-4)
    assert file.percentiles("log_mstar")[2] == pytest.approx(np.log10(scale[star, dust]), abs=0.011)
    assert all(file.pdf(name)[1].sum() == pytest.approx(1, abs=1e-3) for name in file.names)


@pytest.mark.parametrize(
    ("version", "library", "galaxy"),
    [("classic", 1.398, 1.402), ("classic", 1.402, 1.398), ("highz", 1.33, 1.334), ("highz", 4 / 3, 4 / 3)],
)
def test_band_that_changes_class_goes_by_the_library(request, version, library, galaxy):
    case = request.getfixturevalue(version)
    twin = Twin(case, redshift=library)
    twin.fit(remake=True)
    twin.write(redshift=galaxy)
    assert case.run("fit_sed", 1) == 0
    file = csed.read_fit("twin.fit")
    assert (file.i_sfh, file.i_ir, file.reduced_chi2) == (*twin.numbers, 0)


def test_whole_names(case):
    names = ["NGC0628-region-north", "NGC0628-region-south", "Männchen 1", "#12", "007"]
    Twin(case).write(names)
    assert [case.run("fit_sed", row) for row in range(1, 6)] == [0] * 5
    assert {path.stem for path in Path().glob("*.fit")} == {path.stem for path in Path().glob("*.sed")}
    assert {path.stem for path in Path().glob("*.fit")} == set(names)


@pytest.mark.parametrize("name", ["../twin", "a/b", ".twin", "x" * 300])
def test_unsafe_names(classic, refused, name):
    Twin(classic).write([name])
    refused(lambda: run("fit_sed", 1), "observations.dat, line 2", "file name")


def test_repeated_name_draws_a_warning(classic, capsys):
    Twin(classic).write(["a", "ab", "a"])
    assert run("fit_sed", 1) == 0
    assert "line 4 is also named a" in capsys.readouterr().err


def test_first_models_are_fitted(case, monkeypatch):
    probe = Twin(case, where=lambda s, d: np.arange(len(s["age"]))[:, None] < 16)

    def to_front(position):
        return lambda models: [models.pop(position), *models]

    library = edited_library(case, monkeypatch, OPTILIB=to_front(probe.star), IRLIB=to_front(probe.dust))
    twin = Twin(case, star=0, dust=0, library=library)
    twin.check(twin.fit(remake=True))
    assert twin.numbers == (1, 1)


@pytest.mark.parametrize("first_file_is_short", [False, True])
def test_sed_is_of_the_model_in_the_second_file(case, monkeypatch, first_file_is_short):
    probe = Twin(case, where=lambda s, d: np.arange(len(s["age"]))[:, None] > 17)
    fmu = probe.stars["fmu_sfh"][probe.star]

    def lookalikes(models):
        # Models too old for the .lbr hide where the second file starts.
        age = {"tform": 2e10} if first_file_is_short else {}
        return [with_fields(model, fmu=fmu, **age) for model in models]

    library = edited_library(case, monkeypatch, OPTILIB=lookalikes)
    twin = Twin(case, star=probe.star, library=library)
    twin.check(twin.fit(remake=True))
    header = csed.read_sed("twin.sed").parameters
    assert header["age"] == pytest.approx(twin.stars["age"][twin.star], rel=1e-3)
    assert header["tau_v"] == pytest.approx(twin.stars["tau_v"][twin.star], abs=1e-3)


def test_lbr_of_other_binary_libraries(case, monkeypatch, refused):
    edited_library(case, monkeypatch, OPTILIB=reversed, OPTILIBIS=reversed)
    refused(lambda: case.run("fit_sed", 1), "OptiLIB_toy.bin", "another library")


def test_bands_in_any_order(case):
    entries = read_entries(FILTERS)
    write_entries(FILTERS, [entries[k] for k in np.random.default_rng(1).permutation(len(entries))])
    twin = Twin(case)
    file = twin.fit(remake=True)
    twin.check(file)
    np.testing.assert_allclose(file.model_flux, twin.flux, rtol=1e-3)


def test_two_bands_of_one_name(classic):
    write_entries(FILTERS, [replace(entry, name="band") for entry in read_entries(FILTERS)])
    twin = Twin(classic)
    twin.check(twin.fit(remake=True))


def test_lbr_of_another_filter_list(case, refused):
    entries = read_entries(FILTERS)
    write_entries(FILTERS, [entries[0], replace(entries[1], name="other"), *entries[2:]])
    refused(lambda: case.run("fit_sed", 1), "starformhist_", "another filters.dat", entries[1].name, "other")


def test_half_way_redshift_needs_a_library_near(classic, refused):
    twin = Twin(classic)
    twin.write(redshift=0.105)
    assert run("fit_sed", 1) == 0
    twin.write(redshift=0.305)
    refused(lambda: run("fit_sed", 1), "no library within 0.005", "nearest is at 0.1")


def test_no_usable_band(case, refused):
    twin = Twin(case)
    twin.flux[:] = twin.error[:] = -99
    twin.write()
    refused(lambda: case.run("fit_sed", 1), "line 2 (twin)", "no usable flux")


def test_row_that_does_not_parse(case, refused):
    lines = OBSERVATIONS.read_text().splitlines()
    lines[2] = lines[2].replace(" -99 ", " n/a ", 1)
    OBSERVATIONS.write_text("\n".join(lines))
    refused(lambda: case.run("fit_sed", 2), "observations.dat, line 3", "'n/a'")
    refused(lambda: case.run("make_zgrid", "Y"), "observations.dat, line 3", "'n/a'")
    assert case.run("fit_sed", 3) == 0
    assert csed.read_fit("far.fit").i_sfh == csed.read_fit(case.expected / "far.fit").i_sfh


def test_many_galaxies_and_redshifts(case):
    twin = Twin(case)
    twin.write([f"g{k}" for k in range(6000)])
    assert case.run("make_zgrid", "N") == 0
    assert len(Path("zlibs.dat").read_text().splitlines()) == 6000
    assert case.run("fit_sed", 6000) == 0
    twin.check(csed.read_fit("g5999.fit"))


def test_many_bands_and_long_paths(case, monkeypatch):
    entries = read_entries(FILTERS)
    write_entries(FILTERS, [replace(e, name=f"{k}_{e.name}_long_name") for k in range(5) for e in entries])
    deep = Path(*["folder" * 20] * 5)
    shutil.copytree(case.libraries, deep)
    for variable in ("FILTERS", "OPTILIB", "OPTILIBIS", "IRLIB"):
        monkeypatch.setenv(variable, str(deep / Path(os.environ[variable]).name))
    twin = Twin(case)
    file = twin.fit(remake=True)
    twin.check(file)
    assert len(file.bands) == 70
    assert Path("twin.sed").exists()


def test_many_models(classic, monkeypatch):
    monkeypatch.delenv("IRLIB")
    twin = Twin(classic)
    path = Path("infrared_dce08_z0.1000.lbr")
    lines = path.read_text().splitlines(keepends=True)
    # Of the two copies of the best model, the first counts.
    path.write_text("".join(lines[:2] + lines[2:3] * 60_000 + lines[2:] * 2))
    assert twin.fit().i_ir == 60_000 + twin.numbers[1]


def test_redshift_zero_is_at_ten_parsecs(classic, capsys):
    twin = Twin(classic, redshift=0.0)
    twin.check(twin.fit(remake=True))
    assert "10 pc" in capsys.readouterr().err


def test_band_below_the_lyman_limit_has_no_flux(highz):
    write_entries(FILTERS, [Entry("FUV", CENTRES[0], 1), *read_entries(FILTERS)])
    twin = Twin(highz, redshift=3.0)
    twin.flux[0], twin.error[0] = -99, twin.error[3]
    file = twin.fit(remake=True)
    twin.check(file)
    assert file.upper_limit[0]
    assert file.model_flux[0] == 0
    assert np.all(np.loadtxt("starformhist_bc03_z3.0000.lbr")[:, 28] == -99)


def test_band_beyond_the_dust_models(classic, refused):
    entries = read_entries(FILTERS)
    write_entries(FILTERS, [*entries, Entry("VLA", CENTRES[-1], len(CENTRES), fitted=False)])
    twin = Twin(classic)
    assert twin.fit(remake=True).model_flux[-1] == 0
    write_entries(FILTERS, [*entries, Entry("VLA", CENTRES[-1], len(CENTRES))])
    refused(lambda: run("fit_sed", 1), "VLA lies beyond")


def test_hot_dust_is_not_pinned(highz, monkeypatch):
    def heat(models):
        return [with_fields(model, t_c=28.0, t_w=65.4) for model in models]

    file = Twin(highz, library=edited_library(highz, monkeypatch, IRLIB=heat)).fit(remake=True)
    for name, value in (("t_cold", 28.0), ("t_warm", 65.4)):
        np.testing.assert_allclose(file.percentiles(name), value, atol=0.03)
        assert file.pdf(name)[1][-1] == 1


def test_ends_of_the_attenuation_temperature_and_mass_to_light_grids(highz, monkeypatch):
    def dim(models):
        return [with_fields(model, av=19.98, lh=100.0) for model in models]

    def heat(models):
        return [with_fields(model, t_c=90.0, t_w=90.0) for model in models]

    library = edited_library(highz, monkeypatch, OPTILIB=dim, OPTILIBIS=dim, IRLIB=heat)
    file = Twin(highz, library=library).fit(remake=True)
    np.testing.assert_allclose(file.percentiles("a_v"), 19.9875, atol=1e-3)
    np.testing.assert_allclose(file.percentiles("log_ml_h"), -2, atol=0.003)
    assert file.best["t_dust"] > 80
    assert file.percentiles("t_dust")[2] == pytest.approx(file.best["t_dust"], abs=0.051)


def test_every_dust_model_has_magnitudes(highz):
    ours, fortran = (np.loadtxt(folder / "infrared_dce08_z2.0000.lbr") for folder in (Path(), highz.expected))
    assert np.isfinite(ours).all()
    np.testing.assert_allclose(ours[1:], fortran[1:], atol=1.01e-4)


def test_models_with_nan_magnitudes_are_left_out(highz, capsys, refused):
    twin, path = Twin(highz), Path("infrared_dce08_z2.0000.lbr")
    header, *rows = path.read_text().splitlines()
    damaged = [row[:-10] + "       NaN" for row in rows]
    path.write_text("\n".join([header, *damaged, ""]))
    twin.write()
    refused(lambda: highz.run("fit_sed", 1), path, "no valid magnitudes in VLA")

    damaged[twin.dust] = rows[twin.dust]
    path.write_text("\n".join([header, *damaged, ""]))
    file = twin.fit()
    twin.check(file)
    assert "23 models have no valid magnitude" in capsys.readouterr().err
    assert np.ptp(file.percentiles("fmu_ir")) == 0


def test_redshift_ten(highz):
    write_entries(FILTERS, read_entries(FILTERS)[4:])
    twin = Twin(highz, redshift=10.5)
    twin.check(twin.fit(remake=True))
    assert Path("starformhist_bc03_z10.5000.lbr").exists()


def test_no_starlight_is_invented_in_the_radio(highz):
    assert highz.run("fit_sed", 1) == 0
    rows = np.loadtxt("sharp.sed", skiprows=10)
    assert np.isfinite(rows).all()
    radio = rows[:, 0] > np.log10(3.6e8 * 3)
    assert np.all(rows[radio, 2] == -99)
    np.testing.assert_allclose(np.diff(rows[radio, 1]) / np.diff(rows[radio, 0]), -1.2, atol=0.01)


def test_versions_in_one_folder(highz, cases, refused):
    shutil.copy(cases["classic"].made / "infrared_dce08_z0.1000.lbr", "infrared_dce08_z2.0000.lbr")
    refused(lambda: highz.run("fit_sed", 1), "infrared_dce08_z2.0000.lbr is a classic dust library")
    shutil.copy(cases["classic"].made / "starformhist_cb07_z0.1000.lbr", ".")
    with pytest.raises(csed.InputError, match="both classic and high-z"):
        open_folder(".")


def test_either_label_width_and_irregular_curves(case, monkeypatch):
    def irregular(k, curve):
        order = np.arange(len(curve.wavelength))[:: (-1) ** k]
        order = np.insert(order, 9, order[7])  # a step back, onto a repeated wavelength
        return Curve(curve.label, np.r_[0, curve.wavelength[order]], np.r_[0.1, curve.response[order]])

    write_filterbin(Path("old.res"), [irregular(*item) for item in enumerate(curves())], label_width=64)
    monkeypatch.setenv("FILTERS", "old.res")
    make_libraries(case.suffix)
    for path in case.expected.glob("*.lbr"):
        np.testing.assert_allclose(np.loadtxt(path.name), np.loadtxt(path), rtol=1e-12, atol=1.01e-4)


def test_memory_follows_the_library(highz):
    tracemalloc.start()
    assert highz.run("fit_sed", 1) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize(
    ("variable", "program"),
    [
        ("OPTILIBIS", "get_optic_colors"),
        ("IRLIB", "get_infrared_colors"),
        ("OPTILIB", "fit_sed"),
        ("IRLIB", "fit_sed"),
    ],
)
def test_truncated_or_wrong_binary_library(case, cases, monkeypatch, refused, variable, program):
    def action():
        return case.run(program, 1, "")

    content = Path(os.environ[variable]).read_bytes()
    monkeypatch.setenv(variable, "cut.bin")
    for size in (0, 3, 1000, 28_000, len(content) // 2 + 100, len(content) - 4):
        Path("cut.bin").write_bytes(content[:size])
        refused(action, "cut.bin", "truncated")
    other = cases["highz" if case.version == "classic" else "classic"]
    monkeypatch.setenv(variable, other.environment[variable])
    refused(action, other.environment[variable], f"is a {other.version}")
    monkeypatch.setenv(variable, case.environment["OPTILIB" if variable == "IRLIB" else "IRLIB"])
    refused(action, f"{variable} must be")


def test_binary_library_damaged_in_the_middle(classic, monkeypatch, refused):
    content = Path(os.environ["OPTILIB"]).read_bytes()
    Path("gap.bin").write_bytes(content[:300_000] + content[304_000:])
    monkeypatch.setenv("OPTILIB", "gap.bin")
    refused(lambda: run("get_optic_colors", 0.3, ""), "gap.bin", "damaged after byte")


@pytest.mark.parametrize("lost", [1, 3, 50])
def test_truncated_lbr(case, refused, lost):
    for path in Path().glob("starformhist*.lbr"):
        path.write_bytes(path.read_bytes()[:-lost])
    refused(lambda: case.run("fit_sed", 1), "starformhist_", "truncated")


def test_unknown_filter_id(shared, small, monkeypatch, refused):
    monkeypatch.setenv("USER_FILTERS", str(shared / "real" / "typed" / "virgo_filters.dat"))
    refused(
        lambda: run("get_optic_colors", 0.1, ""), "virgo_filters.dat", "unknown filter id 551 (G)", "1 to 327"
    )


def test_reference_faults(small, monkeypatch):
    monkeypatch.setenv("USER_OBS", str(small / "faults.dat"))
    make_libraries()
    assert [run("fit_sed", row) for row in range(1, 6)] == [0] * 5
    dwarf, bad, edge, north, south = (
        csed.read_fit(f"{name}.fit") for name in ("dwarf", "badfit", "edge", "NGC0628-north", "NGC0628-south")
    )
    np.testing.assert_allclose(dwarf.percentiles("log_mstar"), [5.985] * 3 + [6.205] * 2, atol=0.005)
    assert dwarf.pdf("log_mstar")[1][0] == 1
    assert (bad.i_sfh, bad.i_ir, bad.reduced_chi2) == (74, 59, pytest.approx(188.096, abs=0.005))
    np.testing.assert_allclose(bad.percentiles("log_mstar"), 8.257, atol=0.005)
    assert (edge.i_sfh, edge.i_ir, edge.reduced_chi2) == (36, 133, 0.365)
    medians = [file.percentiles("log_mstar")[2] for file in (edge, north, south)]
    np.testing.assert_allclose(medians, [10.511, 10.017, 10.595], atol=0.0076)
