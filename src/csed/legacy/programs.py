"""What MAGPHYS's programs do once their questions are answered. They work in the current folder."""

import math
import os
import warnings
from pathlib import Path

import numpy as np
lazy from astropy.cosmology import LambdaCDM

from csed.errors import CsedWarning, InputError, NoFitError
from csed.fitter import Fitter
from csed.io.magphys import lbr, zlibs
from csed.io.magphys.binary import BinaryFile, Model, open_binary
from csed.io.magphys.binary_library import ENVIRONMENT, check_pair, stellar_table
from csed.io.magphys.filters import read_entries, read_filters
from csed.io.magphys.fitfile import format_fit
from csed.io.magphys.lbr_library import MagnitudeLibrary
from csed.io.magphys.observations import check_widths, read_rows, require_janskys
from csed.io.magphys.output import check_name, write_files
from csed.io.magphys.sedfile import SedWriter
from csed.io.magphys.versions import CLASSIC, NEARBY, MagphysCosmology, Version
from csed.photometry.catalog import MIN_REDSHIFT, Catalog
from csed.photometry.cosmology import AstropyCosmology, Cosmology
from csed.photometry.rules import RULES
from csed.posterior.summed import SummedPosterior
from csed.threads import thread_count
lazy from csed.io.magphys.streams import StreamedSpectra
lazy from csed.models.projection import Integrator

ZLIBS = Path("zlibs.dat")
Universe = tuple[float, float, float]  # H0, Omega, Omega_lambda


def _path(variable: str) -> Path:
    if not os.environ.get(variable):
        raise InputError(f"the environment variable {variable} is not set")
    return Path(os.environ[variable])


def _binary(variable: str, version: Version) -> BinaryFile:
    file, kind = (
        open_binary(_path(variable)),
        f"{version.name} {'dust' if variable == 'IRLIB' else 'stellar'}",
    )
    if file.kind != kind:
        raise InputError(f"{file.path} is a {file.kind} library, but {variable} must be a {kind} one here")
    return file


def make_zgrid(on_grid: bool) -> Path:
    """List the occupied nodes of a grid, or else the redshift of each galaxy."""
    bands = len(read_entries(_path("USER_FILTERS")))
    redshifts = np.array([row.values(bands)[0] for row in read_rows(_path("USER_OBS"), bands)])
    redshifts = redshifts[np.isfinite(redshifts)]
    zlibs.write_zlibs(ZLIBS, zlibs.grid_nodes(redshifts) if on_grid else redshifts)
    return ZLIBS


def _cosmology(h0: float, omega: float, omega_lambda: float) -> Cosmology:
    """With any Omega_lambda MAGPHYS's universe is flat, and without it holds only matter."""
    if omega_lambda:
        return MagphysCosmology(h0, omega)
    return AstropyCosmology(LambdaCDM(h0, omega, 0))


def get_colors(version: Version, is_dust: bool, redshift: float, universe: Universe) -> Path:
    """Write the stellar or the dust ``.lbr`` file for a redshift."""
    filters, cosmology = read_filters(_path("USER_FILTERS")), _cosmology(*universe)
    files = [_binary(variable, version) for variable in (ENVIRONMENT[2:] if is_dust else ENVIRONMENT[:2])]
    check_pair(files[0], files[-1])
    table = files[0].table if is_dust else stellar_table(files)
    kept = slice(None) if is_dust else table["tform"] <= cosmology.age(redshift)
    if not len(table["index"][kept]):
        raise InputError(f"no model of {files[0].path} is younger than the universe at redshift {redshift:g}")

    integrator = Integrator(StreamedSpectra(files), is_dust, filters, version.conventions, thread_count())
    sees = integrator.sees(redshift)
    flux = integrator.fluxes(sees, np.array([redshift]))[0]
    layout = (lbr.DUST if is_dust else lbr.STELLAR)[version.name]
    path = Path(layout.name(redshift))
    lbr.write_lbr(
        path,
        layout,
        {name: column[kept] for name, column in table.items()},
        [band.name for band, seen in zip(filters, sees, strict=True) if seen],
        flux[:, kept],
        _cosmology_line(redshift, universe, cosmology) if is_dust and version is CLASSIC else "",
    )
    return path


def _cosmology_line(redshift: float, universe: Universe, cosmology: Cosmology) -> str:
    modulus = 5 * math.log10(cosmology.distance(redshift) / NEARBY) if redshift > 0 else 0.0
    z, h0, omega, omega_lambda = np.array([redshift, *universe], np.float32).tolist()
    return (
        f"#Ho={h0:#4.0f} km/s/Mpc; Omega={omega:5.2f}; Omega_lambda={omega_lambda:5.2f}; "
        f"Age of universe at z={z:4.2f}:{cosmology.age(redshift) / 1e9:6.2f} Gyr; "
        f"Distance Modulus at z={z:4.2f}:{modulus:6.2f}\n"
    )


def fit_sed(version: Version, number: int) -> Path:
    """Fit the galaxy in a row of the observations, counted from 1, and write its files."""
    filters, path = read_filters(_path("USER_FILTERS"), curves=False), _path("USER_OBS")
    rows = read_rows(path, len(filters))
    if not 1 <= number <= len(rows):
        raise InputError(f"{path} has galaxies 1 to {len(rows)}, and no galaxy {number}")
    row = rows[number - 1]
    name, where = row.name, f"{path}, line {row.number}"
    redshift, *values = row.values(len(filters))
    check_name(name, where)
    require_janskys(path, rows[0])
    if row.spare(len(filters)):
        check_widths(rows, len(filters), spare_columns=True)
    if MIN_REDSHIFT <= redshift <= 0:
        _warn(f"{where}: as in MAGPHYS, redshift {redshift:g} puts {name} at 10 pc")
    distance, rules = NEARBY if redshift <= 0 else None, RULES[version.name]
    catalog = Catalog.from_measurements(name, redshift, values[::2], values[1::2], filters, rules, distance)
    if twins := [
        other.number for other in rows if name in other.line and other.name == name and other != row
    ]:
        _warn(f"{where}: line {twins[0]} is also named {name}, so their files replace each other")

    library = MagnitudeLibrary(Path(), version, tuple(zlibs.read_zlibs(ZLIBS)))
    try:
        posterior = Fitter(filters, library, exact=True, refine=False).fit_galaxy(catalog.galaxy(0))
    except NoFitError as error:
        raise InputError(f"{where} ({name}): {error}") from None
    assert isinstance(posterior, SummedPosterior)
    fit = format_fit(posterior, version, catalog)
    write_files(Path(), name, fit, _best_spectrum(version, posterior))
    return Path(f"{name}.fit")


def _warn(message: str) -> None:
    warnings.warn(message, CsedWarning, stacklevel=2)


def _best_spectrum(version: Version, posterior: SummedPosterior) -> bytes | None:
    name = f"{posterior.galaxy.id}.sed"
    for variable in ENVIRONMENT:
        value = os.environ.get(variable)
        if not (value and Path(value).exists()):
            state = f"names {value}, which does not exist" if value else "is not set"
            stale = ". The one here is from an earlier fit" if Path(name).exists() else ""
            _warn(f"{name} is not written: it needs the binary libraries, and {variable} {state}{stale}")
            return None
    *stellar, dust = (_binary(variable, version) for variable in ENVIRONMENT)
    # The numbers start again in the second file, which is the place to look first if they have done so.
    if (np.diff(posterior.stars.number[: posterior.sums.best_star + 1]) <= 0).any():
        stellar.reverse()
    star = {"zmet": "metallicity", "tauv": "tau_v", "mu": "mu", "fmu": "fmu_sfh"}
    grains = {"fmu": "fmu_ir", "t_w": "t_warm", "t_c": "t_cold"}
    writer = SedWriter(version, stellar[0].wavelength, dust.wavelength, version.conventions.igm)
    return writer.format(
        _find(stellar, posterior.i_sfh, {field: posterior.best[name] for field, name in star.items()}),
        _find([dust], posterior.i_ir, {field: posterior.best[name] for field, name in grains.items()}),
        posterior.sums.scale,
        posterior.galaxy.redshift,
    )


def _find(files: list[BinaryFile], number: int, printed: dict[str, float]) -> Model:
    """The model of this number whose parameters are those that the ``.lbr`` file has."""
    for file in files:
        model = file.seek(number - 1)
        if model and all(abs(model.fields[name] - value) < 6e-4 for name, value in printed.items()):
            return model
    names = " or ".join(str(file.path) for file in files)
    raise InputError(f"the best model, number {number}, is not in {names}: the .lbr is of another library")
