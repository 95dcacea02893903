import shutil

import numpy as np
import pytest
from astropy.table import Table

from csed import InputError
from csed.io.libraries.builtin import open_library
from csed.io.magphys.records import record
from csed.models.grids import STELLAR_WAVELENGTH

AGE = np.r_[0, np.geomspace(1e-4, 15, 25)]  # Gyr
WAVELENGTH = np.geomspace(100, 1e5, 40)
CONSTANT = {"history": {"age": 10, "gamma": 0}, "bursts": False, "attenuation": {"tau_v": 0}}


def spectra(metallicity):
    """Linear in age and flat in wavelength, so that any history has a simple spectrum."""
    return np.outer(metallicity * (20 - AGE) * 1e-4, np.ones(len(WAVELENGTH)))


MASS = 1 - AGE / 50
# Of constant star formation over 10 Gyr, midway in the logarithm between metallicities 0.5 and 2.
EXPECTED = 1.25 * 15e-4 / 0.9


def population_table():
    rows = [(z, *row, WAVELENGTH) for z in (2.0, 0.5) for row in zip(AGE, MASS, spectra(z), strict=True)]
    return Table(rows=rows, names=("metallicity", "age", "mass", "luminosity", "wavelength"))


def ised(metallicity, *, recent, sfr=0.0):
    """A GALAXEV file. Recent ones leave remnants out of the stellar mass, and add the returned gas."""
    n = len(AGE)
    extras = [np.zeros(n) for _ in range(16 if recent else 12)]
    extras[1], extras[2], extras[9] = MASS - recent * AGE / 100, np.full(n, sfr), AGE / 100
    if recent:
        extras[12] = 1 - MASS
    return b"".join(
        [
            record(n, AGE * 1e9, 0.1, 100.0, b"Padova 1994 ".ljust(80)),
            record(len(WAVELENGTH), WAVELENGTH),
            *(record(len(row), row, 2, [7.0, 8.0]) for row in spectra(metallicity)),
            *(record(n, values) for values in extras),
        ]
    )


def check_populations(build, populations):
    library = build(stars={"metallicity": 1, "populations": populations}, **CONSTANT)
    spectrum = library.emission.starlight.spectrum(0)
    np.testing.assert_allclose(
        spectrum[(STELLAR_WAVELENGTH > 120) & (STELLAR_WAVELENGTH < 9e4)], EXPECTED, 2e-3
    )
    assert np.interp(1e6, STELLAR_WAVELENGTH, spectrum) == pytest.approx(EXPECTED * 1e-4, rel=0.1)
    assert "user-supplied" in library.description


def test_populations_from_a_table_of_arrays_with_units(build, tmp_path):
    table = population_table()
    table["age"], table["wavelength"] = table["age"] * 1e9, table["wavelength"] / 1e4
    table["luminosity"] *= 3.826e33
    table["age"].unit, table["wavelength"].unit, table["luminosity"].unit = "yr", "um", "erg / (s Angstrom)"
    table.write(tmp_path / "ssp.fits")
    check_populations(build, tmp_path / "ssp.fits")


def test_populations_from_a_row_for_each_wavelength_in_any_order(build, tmp_path):
    table = population_table()
    flat = Table(
        {name.upper(): np.broadcast_to(table[name].T, (40, len(table))).ravel() for name in table.colnames}
    )
    flat[np.random.default_rng(0).permutation(len(flat))].write(tmp_path / "ssp.csv")
    check_populations(build, tmp_path / "ssp.csv")


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("recent", [False, True])
def test_populations_from_galaxev_files(build, tmp_path, recent, swapped):
    files = [{"file": tmp_path / f"{z}.ised", "metallicity": z} for z in (2.0, 0.5)]
    for entry in files:
        words = np.frombuffer(ised(entry["metallicity"], recent=recent), "u4")
        entry["file"].write_bytes(words.byteswap() if swapped else words)
    check_populations(build, files)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole binary"),
        (b"221 0.0 1.0E+05 1.4E+05\n", "not a whole binary"),
        (ised(1, recent=False)[:-500], "not a whole binary"),
        (ised(1, recent=False, sfr=1e-9), "composite population"),
    ],
    ids=["empty", "text", "cut", "composite"],
)
def test_other_galaxev_files_are_refused(build, tmp_path, content, message):
    (tmp_path / "a.ised").write_bytes(content)
    with pytest.raises(InputError, match=rf"stars.populations\[0\].file: .*{message}"):
        build(stars={"metallicity": 1, "populations": [{"file": tmp_path / "a.ised", "metallicity": 1}]})


@pytest.mark.parametrize(
    ("column", "factor", "message"),
    [
        ("age", 1e9, "age must be in Gyr"),
        ("age", 0.1, "history.age reaches 13.5 Gyr, but stars.populations end at 1.5"),
        ("wavelength", 1e-4, "wavelengths must run from 250"),
        ("luminosity", 3.8e33, "must be for 1 Msun formed"),
        ("mass", 1e6, "must be for 1 Msun formed"),
        ("luminosity", -1, "row 1, column 'luminosity': a value is missing or negative"),
        ("metallicity", 0.02, "stars.metallicity must be from 0.01 to 0.04"),
    ],
)
def test_populations_in_the_wrong_units_are_refused(build, tmp_path, column, factor, message):
    table = population_table()
    table[column] *= factor
    table.write(tmp_path / "ssp.fits")
    with pytest.raises(InputError, match=message):
        build(stars={"metallicity": 1, "populations": tmp_path / "ssp.fits"})


HISTORIES = "id,lookback,sfr\nflat,0,3\nflat,8,3\nramp,4,0\nramp,0,10\nramp,2,0\n"


@pytest.mark.parametrize(
    "text", [HISTORIES, "My run\n\nID;Lookback (Myr);SFR\nflat;0;3\nflat;8000;3\nramp;0;1,5\nramp;2000;0\n"]
)
def test_histories_from_a_table_outlive_their_file(build, tmp_path, text):
    (tmp_path / "sfh.csv").write_text(text)
    built = build(history={"family": "table", "file": tmp_path / "sfh.csv"}, bursts=False)
    (tmp_path / "sfh.csv").unlink()
    emission = open_library(shutil.move(built.source, tmp_path / "moved")).emission
    flat = emission.stars.values["age"] > 5e9
    np.testing.assert_allclose(emission.stars.values["age"], np.where(flat, 8e9, 2e9))
    formed = emission.histories.formed(np.arange(200), np.array([1e9, 2e10]))
    np.testing.assert_allclose(formed[:, 0] / formed[:, 1], np.where(flat, 1 / 8, 3 / 4))
    assert 70 < flat.sum() < 130


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sfr", "rate", "has no values of sfr"),
        ("8,3", "8e9,3", "must be in Gyr"),
        ("8,3", "8,", "row 2, column 'sfr': a value is missing or negative"),
        ("8,3", "0,3", "id flat needs two or more rows, no time twice"),
    ],
)
def test_bad_histories_are_refused(build, tmp_path, old, new, message):
    (tmp_path / "sfh.csv").write_text(HISTORIES.replace(old, new))
    with pytest.raises(InputError, match=f"history.file: .*{message}"):
        build(history={"family": "table", "file": tmp_path / "sfh.csv"})
