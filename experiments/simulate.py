"""Photometry of the scenarios' galaxies, from Bagpipes's spectra."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import cache
from types import SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
from astropy.table import Table
from astropy.units import angstrom
from dust_extinction.averages import G03_LMCAvg

from csed.arrays import Floats
from csed.io.loaders import load_filters, load_library
from csed.models.conventions import SOLAR_LUMINOSITY, Conventions
from csed.models.grids import AGE_EDGES
from csed.photometry.bands import band_weights
from csed.posterior.times import Times
from experiments.bands import H_ATLAS, PAPER, REDSHIFT
from experiments.scenarios import Snapshot

BANDS = list(PAPER | H_ATLAS)
CONVENTIONS = Conventions()
TIMES = Times.logarithmic(CONVENTIONS.cosmology.age(REDSHIFT))

# Seven directions that each stand for the same solid angle, and the dust along each relative to face-on.
PATHS = np.linspace(13 / 14, 1 / 14, 7) ** -0.6
BIRTH_CLOUDS = 2.0  # stars under 10 Myr see this many times the diffuse attenuation
LAWS = {"Calzetti": "Calzetti", "Milky Way": "Cardelli", "LMC": "Cardelli", "SMC": "SMC"}
Q_PAH, GAMMA, U_MAX = 3.5, 0.02, 1e6
POWER_PER_MASS = 125.0  # Lsun/Msun of Draine & Li's dust at U = 1
# Bagpipes has a Kroupa IMF. For the same mass formed, csed's Chabrier populations are 7-9% brighter.
CHABRIER_LIGHT = 1.08


def observe(snapshots: Sequence[Snapshot], law: str = "Calzetti", agn: float = 0.0) -> Table:
    """A row for each snapshot and direction, with fluxes in Jy and the truth.

    `agn` is the share of all the light that comes from an active nucleus.
    """
    return Table(
        [
            {"snapshot": k, **view}
            for k, snapshot in enumerate(snapshots)
            for view in _views(snapshot, law, agn)
        ]
    )


def _views(snapshot: Snapshot, law: str, agn: float) -> Iterator[dict[str, Any]]:
    wavelength, a_v = _galaxy(law).wavelengths, snapshot.a_v * PATHS
    bare = _starlight(snapshot, law, 0.0)
    nucleus, torus = np.trapezoid(bare, wavelength) * agn / (1 - agn) * _nucleus(wavelength)
    stars = np.array([_starlight(snapshot, law, each) for each in a_v])
    escaping = stars + nucleus * 10 ** (-0.4 * BIRTH_CLOUDS * a_v[:, None] * _galaxy(law).dust_atten.A_cont)
    # Dust shines equally in all directions with what it absorbs from all, so no one view is in balance.
    absorbed = np.trapezoid(bare + nucleus - escaping.mean(axis=0), wavelength)
    dust = absorbed * _galaxy(law).dust_emission.spectrum(Q_PAH, snapshot.u_min, GAMMA) + torus
    mean_u = snapshot.u_min * (1 - GAMMA + GAMMA * np.log(U_MAX / snapshot.u_min))

    truth = _stellar_truth(snapshot) | {
        "true_log_ldust": np.log10(np.trapezoid(dust, wavelength)),
        "true_log_mdust": np.log10(absorbed / (POWER_PER_MASS * mean_u)),
    }
    v_band = (wavelength > 5050) & (wavelength < 5950)
    for view, (light, starlight) in enumerate(zip(escaping + dust, stars, strict=True)):
        yield {
            "kind": snapshot.kind,
            "time": snapshot.time,
            "view": view,
            **dict(zip(BANDS, _photometer() @ light, strict=True)),
            **truth,
            "true_a_v": -2.5 * np.log10(starlight[v_band].sum() / bare[v_band].sum()),
        }


def _sfr(snapshot: Snapshot, lookback: Floats) -> Floats:
    return np.where(lookback < snapshot.time * 1e9, snapshot.sfr(snapshot.time - lookback / 1e9), 0)


def _formed(snapshot: Snapshot, lookback: Floats) -> Floats:
    edges = np.linspace(0, snapshot.time * 1e9, 20001)
    steps = _sfr(snapshot, (edges[1:] + edges[:-1]) / 2) * np.diff(edges)
    return np.interp(lookback, edges, np.append(0, steps.cumsum()))


def _stellar_truth(snapshot: Snapshot) -> dict[str, Any]:
    """The mass is on csed's scale, with remnants, which Bagpipes leaves out."""
    populations = load_library("classic").stellar_prior.populations
    remaining = (populations.shares(np.ones(1)) @ populations.mass)[0]
    log_mass = np.log10(np.diff(_formed(snapshot, AGE_EDGES)) @ remaining)
    log_sfr = np.log10(_formed(snapshot, np.array(1e8)) / 1e8)
    history = np.where(TIMES.lookback < snapshot.time * 1e9, _sfr(snapshot, TIMES.lookback), np.nan)
    return {
        "true_log_mstar": log_mass,
        "true_log_sfr": log_sfr,
        "true_log_ssfr": log_sfr - log_mass,
        "true_sfh": history,
    }


def _components(law: str, history: Floats, formed: float, a_v: float) -> dict[str, Any]:
    return {
        "redshift": 0.0,
        "custom": {"history": history, "massformed": np.log10(formed), "metallicity": 1.0},
        "nebular": {"logU": -3.0},
        "dust": {"type": LAWS[law], "Av": a_v, "eta": BIRTH_CLOUDS},
    }


@cache
def _galaxy(law: str) -> Any:
    # Importing Bagpipes prints notes and restyles matplotlib.
    with redirect_stdout(sys.stderr), matplotlib.rc_context():
        import bagpipes

    bagpipes.config.R_other = bagpipes.config.R_phot
    galaxy = bagpipes.model_galaxy(_components(law, np.array([[0, 1], [1e9, 1]]), 1, 0))
    if law == "LMC":
        # Bagpipes has no LMC curve. Beyond the range of Gordon et al.'s, the Milky Way's stays.
        inside = (galaxy.wavelengths > 1001) & (galaxy.wavelengths < 3.3e4)
        galaxy.dust_atten.A_cont[inside] = G03_LMCAvg()(galaxy.wavelengths[inside] * angstrom)
    return galaxy


def _starlight(snapshot: Snapshot, law: str, a_v: float) -> Floats:
    """Attenuated light of the stars and nebulae, in Lsun/Å."""
    galaxy, emitter = _galaxy(law), _galaxy(law).dust_emission
    history = np.column_stack([galaxy.sfh.ages, _sfr(snapshot, galaxy.sfh.ages)])
    # Bagpipes balances energy along the line of sight, so its dust is kept dark and added afterwards.
    galaxy.dust_emission = SimpleNamespace(spectrum=lambda *_: 0)
    galaxy.update(_components(law, history, _formed(snapshot, np.array(np.inf)), a_v))
    galaxy.dust_emission = emitter
    return galaxy.spectrum_full * CHABRIER_LIGHT / SOLAR_LUMINOSITY


def _nucleus(wavelength: Floats) -> Floats:
    """An accretion disc and a torus, with 60% and 40% of a unit luminosity."""
    x = wavelength / 1e4
    disc = x**-1.5 * np.exp(-x / 3 - (0.07 / x) ** 2)
    torus = np.exp(-0.5 * (np.log(x / 10) / 0.8) ** 2) / x
    return np.array(
        [0.6 * disc / np.trapezoid(disc, wavelength), 0.4 * torus / np.trapezoid(torus, wavelength)]
    )


@cache
def _photometer() -> Floats:
    """The matrix that turns a spectrum in Lsun/Å into fluxes in Jy."""
    weights = [band_weights(band, _galaxy("Calzetti").wavelengths, REDSHIFT) for band in load_filters(BANDS)]
    return np.array(weights) / (CONVENTIONS.jansky * CONVENTIONS.cosmology.distance(REDSHIFT) ** 2)
