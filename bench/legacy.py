"""MAGPHYS's programs and files: processor time of whole commands on one thread, beside the Fortran.

The Fortran's time is linear in the number of models, so it is run on a share of them and scaled up.
"""

import subprocess
from pathlib import Path

import numpy as np
from common import CLASS_SIZE, CSED, PROGRAMS, Context, Figure, cost, seconds
from fortran import THINNING, FitSed

from csed import Fitter
from csed.io.catalog_loader import load_catalog
from csed.io.magphys.binary import write_binary
from csed.io.magphys.binary_library import ENVIRONMENT
from csed.io.magphys.filters import read_filters
from csed.io.magphys.libraries import open_folder
from csed.io.magphys.observations import read_measurements, write_observations
from csed.io.magphys.versions import CLASSIC
from csed.photometry.cosmology import FlatCosmology
from csed.survey.folder import Folder
from csed.survey.magphys_files import MagphysFiles

FIRST_SURV, FIRST_FAINT = 1, 201  # rows of the reference catalogue
COLOUR_PROGRAMS = ("get_optic_colors", "get_infrared_colors")


def measure(context: Context) -> list[Figure]:
    if context.reference is None:
        return []
    figures = [_collect(context)]
    if context.binary_libraries is None:
        return figures
    folder = _job_folder(context, "csed")

    def run(program: str, answer: object, repeats: int = 1) -> float:
        command = [PROGRAMS / program]
        return _cpu_seconds(command, cwd=folder, stdin=f"{answer}\n\n", env=_ENVIRONMENT, repeats=repeats)

    count = CLASS_SIZE if context.full else 8
    times = {
        "both colour programs": sum(run(program, 0.1, repeats=2) for program in COLOUR_PROGRAMS),
        "fit_sed, surv": float(np.mean([run("fit_sed", FIRST_SURV + k, 2) for k in range(count)])),
        "fit_sed, faint": float(np.mean([run("fit_sed", FIRST_FAINT + k) for k in range(count // 2)])),
        "csed fit --legacy, 200 galaxies": _one_command(folder),
    }
    figures += [Figure(name, value, "s") for name, value in times.items()]
    if context.fortran is not None:
        colours, surv, faint = _fortran(context, context.fortran, folder)
        fortran = zip((colours, surv, faint, 200 * (colours + surv)), (10, 800, 30, 3000), strict=True)
        for (name, value), (theirs, target) in zip(times.items(), fortran, strict=True):
            figures.append(Figure(f"{name}: Fortran", theirs, "s"))
            figures.append(Figure(f"{name}: speed-up", theirs / value, "x", at_least=target))
    return [*figures, _writing(folder, context.binary_libraries), _writing(folder, "classic")]


# The Fortran cuts paths at 80 characters, so each job folder has links with short names.
_ENVIRONMENT = {name: name for name in (*ENVIRONMENT, "FILTERS", "USER_FILTERS")} | {
    "USER_OBS": "observations.dat",
    "OMP_NUM_THREADS": "1",
}


def _cpu_seconds(command: list, repeats: int = 1, **options) -> float:
    return min(cost(command, **options).cpu_seconds for _ in range(repeats))


def _job_folder(context: Context, name: str) -> Path:
    folder, reference = context.scratch / name, context.reference
    folder.mkdir()
    targets = dict(zip(ENVIRONMENT, open_folder(context.binary_libraries).paths, strict=True)) | {
        "FILTERS": reference / "real" / "filters" / "FILTERBIN_2016.RES",
        "USER_FILTERS": reference / "bench" / "filters.dat",
        "observations.dat": reference / "bench" / "observations.dat",
        "zlibs.dat": reference / "bench" / "zlibs.dat",
    }
    for link, target in targets.items():
        (folder / link).symlink_to(target.resolve())
    return folder


def _one_command(folder: Path) -> float:
    """The surv galaxies five times over, each moved to a redshift of its own from 0.02 to 0.3."""
    bands = [band.name for band in read_filters(folder / "USER_FILTERS", curves=False)]
    _, _, flux, error = read_measurements(folder / "observations.dat", len(bands))
    rows, redshifts, distance = (
        np.arange(200) % CLASS_SIZE,
        np.linspace(0.02, 0.3, 200),
        FlatCosmology().distance,
    )
    dimming = np.array([[(distance(0.1) / distance(z)) ** 2] for z in redshifts])
    names = [f"g{k}" for k in range(200)]
    write_observations(
        folder / "spread.dat", bands, names, redshifts, flux[rows] * dimming, error[rows] * dimming
    )
    # The Fortran's share of the files is in the page cache, and so must these be.
    subprocess.run(["cat", *ENVIRONMENT], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    command = [CSED, "fit", "spread.dat", "--legacy", "--out", "spread"]
    return _cpu_seconds(command, cwd=folder, env=_ENVIRONMENT)


def _fortran(context: Context, programs: Path, made: Path) -> tuple[float, float, float]:
    """Seconds for both colour programs, and for fit_sed on a surv and on a faint galaxy."""

    def run(program: str, folder: Path, answer: object) -> float:
        return _cpu_seconds([programs / program], cwd=folder, stdin=f"{answer}\n\n", env=_ENVIRONMENT)

    colours = _job_folder(context, "colours")
    for name, file in zip(ENVIRONMENT, open_folder(context.binary_libraries).files, strict=True):
        (colours / name).unlink()
        write_binary(
            colours / name, file.version, file.wavelength, map(file.model, range(0, len(file), THINNING))
        )

    (made / "filters.dat").symlink_to(made / "USER_FILTERS")
    fit_sed = FitSed(programs, made, context.scratch / "fits")
    surv, faint = (
        np.mean([fit_sed.seconds(row - 1), fit_sed.seconds(row)]) for row in (FIRST_SURV, FIRST_FAINT)
    )
    return THINNING * sum(run(name, colours, 0.1) for name in COLOUR_PROGRAMS), surv, faint


def _writing(folder: Path, library: Path | str) -> Figure:
    fitter = Fitter(
        read_filters(folder / "USER_FILTERS", folder / "FILTERS"), library, threads=1, refine=False
    )
    entry = load_catalog(folder / "observations.dat", fitter.filters).take([0])
    posterior = fitter.fit_galaxy(entry.galaxy(0))
    Folder(folder).store.mkdir(exist_ok=True)
    write = MagphysFiles(Folder(folder).ledger, "", CLASSIC, fitter.library, fitter.conventions, fitter.exact)
    name = f"writing a .fit and its .sed, {'built-in library' if library == 'classic' else '.bin files'}"
    return Figure(name, 1e3 * seconds(lambda: write(entry, posterior), repeats=20), "ms", at_most=10)


def _collect(context: Context) -> Figure:
    folder, count = context.scratch / "collect", 12_000 if context.full else 4_000
    contents = [path.read_bytes() for path in (context.reference / "bench" / "expected").glob("*.fit")]
    for k in range(count):
        path = folder / f"{k // 1000}" / f"g{k}.fit"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents[k % len(contents)])
    time = _cpu_seconds([CSED, "collect", ".", "--overwrite"], cwd=folder, repeats=2)
    return Figure(f"csed collect, {count:,} files", count / time, "files/s", at_least=2000)
