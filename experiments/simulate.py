"""Photometry of the scenarios' galaxies, from Bagpipes's stars, nebulae and dust emission."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
from astropy.table import Table
from astropy.units import angstrom
from dust_extinction.grain_models import WD01

from csed.arrays import Floats
from csed.io.loaders import load_filters
from csed.models.conventions import Conventions
from csed.models.grids import AGE_EDGES
from csed.models.populations import Populations
from csed.photometry.bands import band_weights
from csed.posterior.times import Times
from experiments.bands import H_ATLAS, PAPER, REDSHIFT, WISE
from experiments.scenarios import GYR, Snapshot

BANDS = list(PAPER | H_ATLAS | WISE)
CONVENTIONS = Conventions()
TIMES = Times.logarithmic(CONVENTIONS.cosmology.age(REDSHIFT))
WAVELENGTH = np.geomspace(101, 1e7, 4000)  # Å

# The papers' seven cameras. The dust along each, relative to face-on, is lopsided so that all of them differ.
POLAR, AZIMUTH = np.radians([0, *[73.4] * 3, *[124.8] * 3]), np.radians([0, *[0, 120, 240] * 2])
PATHS = (1 + 0.2 * np.sin(POLAR) * np.sin(AZIMUTH)) / np.abs(np.cos(POLAR))
BIRTH_CLOUD_DEPTH, BIRTH_CLOUD_TIME, LOG_U = 1.0, 0.01, -3.0
# Weingartner & Draine's (2001) grains, as in the papers, with the PAHs' share of their mass in per cent.
GRAINS = {"Milky Way": ("MWRV31", 4.58), "LMC": ("LMCAvg", 2.37), "SMC": ("SMCBar", 0.11)}
# 40% of solar metals. Half of that lies in cold clumps, which in the papers neither absorb nor shine.
DUST_TO_GAS = 0.4 * 0.02 / 2
POWER_PER_MASS = 125.0  # Lsun/Msun of Draine & Li's dust at U = 1
LEAST_GAMMA, U_MIN_RANGE, U_MAX = 0.02, (0.11, 25.0), 1e6
# Bagpipes has a Kroupa IMF. For the same mass formed, csed's Chabrier populations are 7-9% brighter.
CHABRIER_LIGHT = 1.08


@dataclass(frozen=True)
class Physics:
    """What may differ between runs on the same snapshots.

    Attributes
    ----------
    grains
        One of `GRAINS`.
    agn
        The nucleus's share of all the light, in place of each snapshot's own.
    nucleus_heats_host
        Whether what dust takes from the accretion disc heats the host's dust, as in the papers, or the torus.
    screen
        Whether all stars lie behind half of the dust, and not among it, which steepens the attenuation.
    """

    grains: str = "Milky Way"
    agn: float | None = None
    nucleus_heats_host: bool = True
    screen: bool = False


def observe(snapshots: Sequence[Snapshot], physics: Physics | None = None) -> Table:
    """A row for each snapshot and camera, with fluxes in Jy and the truth."""
    physics, rows = physics or Physics(), []
    for k, snapshot in enumerate(snapshots):
        shining = snapshot if physics.agn is None else replace(snapshot, agn=physics.agn)
        rows += [{"snapshot": k, **view} for view in _views(shining, physics)]
    return Table(rows)


def _views(snapshot: Snapshot, physics: Physics) -> Iterator[dict[str, Any]]:
    young, old = _starlight(snapshot)
    disc, torus = _total(young + old) * snapshot.agn / (1 - snapshot.agn) * _nucleus()
    depth = snapshot.depth * PATHS[:, None] * _extinction(physics.grains)
    clouds = np.exp(-BIRTH_CLOUD_DEPTH * _extinction(physics.grains))
    # Stars are mixed evenly with a slab of dust. The nucleus lies in its middle, in a cloud of its own.
    middle, mixed = np.exp(-depth / 2), -np.expm1(-depth) / depth
    stars, nucleus = (young * clouds + old) * (middle if physics.screen else mixed), disc * clouds * middle
    # Dust shines equally in all directions with what it absorbs from all, so no one view is in balance.
    absorbed, from_nucleus = _total(young + old - stars.mean(axis=0)), _total(disc - nucleus.mean(axis=0))
    if physics.nucleus_heats_host:
        absorbed += from_nucleus
    elif snapshot.agn:
        torus = torus * (1 + from_nucleus / _total(torus))
    dust_mass = DUST_TO_GAS * snapshot.gas
    dust = absorbed * _dust_emission(physics.grains, absorbed / dust_mass / POWER_PER_MASS)

    truth = _stellar_truth(snapshot)
    truth |= {"true_log_ldust": np.log10(absorbed), "true_log_mdust": np.log10(dust_mass)}
    v_band = (WAVELENGTH > 5050) & (WAVELENGTH < 5950)
    for view, (light, starlight) in enumerate(zip(stars + nucleus + torus + dust, stars, strict=True)):
        yield {
            "kind": snapshot.kind,
            "time": snapshot.time,
            "view": view,
            **dict(zip(BANDS, _photometer() @ light, strict=True)),
            **truth,
            "true_a_v": -2.5 * np.log10(starlight[v_band].sum() / (young + old)[v_band].sum()),
        }


def _total(light: Floats) -> float:
    return float(np.trapezoid(light, WAVELENGTH))


def _formed(snapshot: Snapshot, lookback: Floats | float) -> Floats:
    """The mass formed within each look-back time in years."""
    edges = np.linspace(0, snapshot.age, 20001)
    steps = snapshot.sfr(snapshot.age - (edges[1:] + edges[:-1]) / 2) * np.diff(edges) * GYR
    return np.interp(lookback, edges * GYR, np.append(0, steps.cumsum()))


@cache
def _remaining() -> Floats:
    """In stars and remnants, as on csed's scale. Bagpipes leaves the remnants out."""
    populations = Populations.bc03()
    return (populations.shares(np.ones(1)) @ populations.mass)[0]


def _stellar_truth(snapshot: Snapshot) -> dict[str, Any]:
    log_mass = np.log10(np.diff(_formed(snapshot, AGE_EDGES)) @ _remaining())
    log_sfr, age = np.log10(_formed(snapshot, 1e8) / 1e8), snapshot.age - TIMES.lookback / GYR
    return {
        "true_log_mstar": log_mass,
        "true_log_sfr": log_sfr,
        "true_log_ssfr": log_sfr - log_mass,
        "true_sfh": np.where(age > 0, snapshot.sfr(np.maximum(age, 0)), np.nan),
    }


def import_bagpipes() -> ModuleType:
    """Importing it prints notes and restyles matplotlib."""
    with redirect_stdout(sys.stderr), matplotlib.rc_context():
        import bagpipes
    return bagpipes


@cache
def _bagpipes() -> SimpleNamespace:
    config, models = import_bagpipes().config, import_bagpipes().models
    return SimpleNamespace(
        config=config,
        stars=models.stellar(WAVELENGTH),
        nebulae=models.nebular(WAVELENGTH, 0.0),
        dust=models.dust_emission(WAVELENGTH),
    )


def _starlight(snapshot: Snapshot) -> Floats:
    """Of the stars in birth clouds, with their nebulae, and of the rest: in Lsun/Å, and without dust."""
    bagpipes = _bagpipes()
    masses = np.diff(_formed(snapshot, bagpipes.config.age_bins))
    grid = np.outer(bagpipes.config.metallicities == 1, masses)
    young, old = bagpipes.stars.spectrum(grid, BIRTH_CLOUD_TIME)
    young = young * (WAVELENGTH >= 912) + bagpipes.nebulae.spectrum(grid, BIRTH_CLOUD_TIME, LOG_U)
    return CHABRIER_LIGHT * np.array([young, old])


@cache
def _extinction(grains: str) -> Floats:
    return WD01(GRAINS[grains][0])(WAVELENGTH * angstrom)


def _dust_emission(grains: str, mean_u: float) -> Floats:
    """Draine & Li's (2007), of unit luminosity. Beyond the highest U_min, more of the dust lies above it."""
    u_min = np.clip(mean_u / (1 + LEAST_GAMMA * (np.log(U_MAX / mean_u) - 1)), *U_MIN_RANGE)
    gamma = np.clip((mean_u / u_min - 1) / (np.log(U_MAX / u_min) - 1), 0, 1)
    return _bagpipes().dust.spectrum(GRAINS[grains][1], u_min, gamma)


def _nucleus() -> Floats:
    """An accretion disc and a torus, with 60% and 40% of a unit luminosity. Neither has csed's shape."""
    x = WAVELENGTH / 1e4
    disc = x**-1.5 * np.exp(-x / 3 - (0.07 / x) ** 2)
    torus = np.exp(-0.5 * (np.log(x / 10) / 0.8) ** 2) / x
    return np.array([0.6 * disc / _total(disc), 0.4 * torus / _total(torus)])


@cache
def _photometer() -> Floats:
    """The matrix that turns a spectrum in Lsun/Å into fluxes in Jy."""
    weights = [band_weights(band, WAVELENGTH, REDSHIFT) for band in load_filters(BANDS)]
    return np.array(weights) / (CONVENTIONS.jansky * CONVENTIONS.cosmology.distance(REDSHIFT) ** 2)
