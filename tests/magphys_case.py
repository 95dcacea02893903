"""Small MAGPHYS libraries of toy models, made from a seed, and a way to run the programs on them.

``legacy/cases`` holds what the Fortran wrote for these libraries, so nothing here may change their numbers.
"""

import io
import random
import sys
from pathlib import Path

import numpy as np

from csed.cli import magphys
from csed.io.magphys.binary import Model, write_binary
from csed.io.magphys.columns import MEAN_RATES, WINDOWS
from csed.io.magphys.filterbin import Curve, write_filterbin
from csed.io.magphys.versions import VERSIONS

CASES = Path(__file__).parent / "legacy" / "cases"
FILE_STEMS = {"OPTILIB": "OptiLIB_toy", "OPTILIBIS": "OptiLIBis_toy", "IRLIB": "InfraredLIB_toy"}
STARS_PER_FILE, DUST_MODELS = 16, 24
# The centre of each curve in µm. Its id is its place here, from 1.
CENTRES = (0.15, 0.36, 0.48, 0.62, 0.9, 1.25, 2.2, 3.6, 8.0, 24.0, 70.0, 160.0, 350.0, 870.0, 2.1e5)
STELLAR_WAVELENGTH = np.r_[np.geomspace(91, 10275, 6367), np.geomspace(10325, 3.6e8, 550)]
DUST_WAVELENGTH = {
    "classic": np.geomspace(10300, 2e7, 6450),
    "highz": np.r_[np.geomspace(10300, 2e7, 6450), np.geomspace(2.05e7, 3e9, 300)],
}
for grid in DUST_WAVELENGTH.values():
    grid[2001:2400:3] = grid[2000:2399:3]  # as the official grids repeat wavelengths


def curves():
    x = np.linspace(-1, 1, 41)
    shape = np.cos(np.pi * x / 2) ** 2 * (1 + x / 3)
    return [Curve(f"toy {centre}", 1e4 * centre * (1 + x / 6), shape) for centre in CENTRES]


def greybody(wavelength, temperature, beta=0.0):
    """Of unit luminosity."""
    spectrum = wavelength ** (-5 - beta) / np.expm1(np.minimum(1.4388e8 / (wavelength * temperature), 200))
    return spectrum / np.trapezoid(spectrum, wavelength)


def star(draw, is_first):
    x = STELLAR_WAVELENGTH
    age, gamma, mass = 10 ** draw(8.3, 10.12), draw(0, 1), draw(0.5, 3)
    time = np.linspace(0, age, int(draw(20, 40)))[1:]
    rate = np.exp(-gamma * time / 1e9)
    rate *= 1.8 * mass / (rate.sum() * time[0])
    tau, mu = draw(0.2, 3), draw(0.1, 0.9)
    lines = 1 + 0.1 * np.sin(300 * np.log(x)) * (x < 1e4)
    old = mass * (age / 1e9) ** -0.7 * greybody(x, draw(4000, 6000)) * lines + 1e-9 * (x < 1000)
    young = 4e9 * rate[-1] * greybody(x, 25000)
    cloudy = young * np.exp(-(1 - mu) * tau * (x / 5500) ** -1.3)
    escaping = (old + cloudy) * np.exp(-mu * tau * np.minimum((x / 5500) ** -0.7, 10))
    absorbed = np.trapezoid(old + young - escaping, x)
    # The Fortran never fits the first model, so that one is made unlike any galaxy of the cases.
    tilt = np.minimum(x / 5500, 4) ** -3 if is_first else 1
    fields = {
        **{
            name: rate[-1] * (1 + gamma * w / 2e9)
            for name, w in zip(MEAN_RATES, WINDOWS.values(), strict=True)
        },
        "tform": age,
        "gamma": gamma,
        "zmet": draw(0.02, 2),
        "tauv": tau,
        "mu": mu,
        "nburst": 2,
        "mstar": mass,
        "mformed": 1.8 * mass,
        "tlast": age / 3,
        "fburst_2e9": 0.1,
        "age_m": age / 2,
        "age_r": age / 4,
        "lha": 0.01,
        "ldust": absorbed,
        "fmu": np.trapezoid(old + cloudy - escaping, x) / absorbed,
        "av": mu * tau * 1.2,
        "lh": draw(0.5, 4),
        "lk": draw(0.5, 4),
    }
    return Model(fields, np.column_stack([escaping * tilt, old + young]), np.column_stack([time, rate]))


def dust(draw, is_first, version):
    x, hot = DUST_WAVELENGTH[version], version == "highz"
    fmu, xi_c, xi_pah, xi_mir = draw(0.05, 1), draw(0.5, 1), draw(0, 0.25), draw(0, 0.25)
    t_w, t_c, q = draw(30, 70 if hot else 60), draw(15, 28 if hot else 25), draw(2, 2.6)
    spectrum = (
        (1 - fmu) * (xi_pah * greybody(x, 500) + xi_mir * greybody(x, 150, 1))
        + (1 - fmu) * (1 - xi_pah - xi_mir) * greybody(x, t_w, 1.5)
        + fmu * (xi_c * greybody(x, t_c, 2) + (1 - xi_c) * greybody(x, 300))
        + hot * 10 ** (-12.5 - q) * (x / 2.1e9) ** -1.2 * (x > 1e6)
    )
    fields = {
        "fmu": fmu,
        "xi_c": xi_c,
        "t_w": t_w,
        "t_c": t_c,
        "xi_pah": xi_pah,
        "xi_mir": xi_mir,
        "xi_w": 1 - xi_pah - xi_mir,
    }
    fields |= {"mdust": 2e-3 * (fmu + 0.1) * (20 / t_c) ** 6, "qir": q, "lir": 0.9, "lfir": 0.5}
    return Model(fields, (spectrum * (1e3 if is_first and hot else 1))[:, None])


def write_inputs(folder, version):
    """Write the curves and libraries of a case, and return the environment that runs it."""
    draw, kind = random.Random(version).uniform, VERSIONS[version]
    paths = {name: folder / f"{stem}.bin" for name, stem in FILE_STEMS.items()}
    for name in ("OPTILIB", "OPTILIBIS"):
        models = [star(draw, name == "OPTILIB" and k == 0) for k in range(STARS_PER_FILE)]
        write_binary(paths[name], kind, STELLAR_WAVELENGTH, models)
    models = [dust(draw, k == 0, version) for k in range(DUST_MODELS)]
    write_binary(paths["IRLIB"], kind, DUST_WAVELENGTH[version], models)
    write_filterbin(folder / "FILTERBIN.RES", curves())
    paths |= {
        "FILTERS": folder / "FILTERBIN.RES",
        "USER_FILTERS": CASES / version / "filters.dat",
        "USER_OBS": CASES / version / "observations.dat",
    }
    return {name: str(path) for name, path in paths.items()}


def run(program, *answers):
    """Run one of the programs in this process, and return its exit status."""
    saved = sys.stdin, sys.argv
    sys.stdin, sys.argv = io.StringIO("".join(f"{answer}\n" for answer in answers)), [program]
    try:
        return getattr(magphys, program)()
    finally:
        sys.stdin, sys.argv = saved


def make_libraries(suffix="", grid="Y"):
    """Run the first three programs in the current folder, as a job script would."""
    assert run("make_zgrid", grid) == 0
    for line in Path("zlibs.dat").read_text().splitlines():
        assert run(f"get_optic_colors{suffix}", line.split()[1], "") == 0
        assert run(f"get_infrared_colors{suffix}", line.split()[1], "70.,0.3,0.7") == 0
