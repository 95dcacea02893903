"""Families of dust emission. A family takes wavelengths in Å and gives a `Mixture` of unit luminosity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.models.attenuation import drude
from csed.photometry.bands import SECOND_RADIATION_CONSTANT

MICRON = 1e4  # Å
# How the diffuse medium's light that is not from cold grains splits among PAHs, hot and 45 K grains.
DIFFUSE_PAH, DIFFUSE_HOT, DIFFUSE_WARM = 0.550, 0.275, 0.175
DIFFUSE_WARM_TEMPERATURE = 45.0
# Fitted to one spectrum of the official library: the 850 K continuum's share of the PAHs' luminosity, and
# each feature's centre (µm), width (µm) and share.
PAH_CONTINUUM = 0.0951
PAH_FEATURES = (
    (3.30, 0.046, 0.0092),
    (6.26, 0.218, 0.0924),
    (6.39, 0.256, 0.0283),
    (6.68, 0.467, 0.0297),
    (6.96, 0.533, 0.0207),
    (7.61, 0.474, 0.1775),
    (7.84, 0.629, 0.1823),
    (8.58, 0.620, 0.1142),
    (9.67, 1.634, 0.0383),
    (11.33, 0.447, 0.0750),
    (12.55, 1.548, 0.1237),
    (16.55, 0.705, 0.0137),
)
PAH_WINGS = 0.25  # in ln(wavelength); the official features have no far wings
# The features of nearby star-forming galaxies: the centre (µm) of each Drude profile and its full width over
# that (Smith et al. 2007, but for the first), and a rough share of them all.
SPITZER_PAH_FEATURES = (
    *((3.30, 0.012, 0.025), (5.27, 0.034, 0.006), (5.70, 0.035, 0.012), (6.22, 0.030, 0.11)),
    *((7.42, 0.126, 0.12), (7.60, 0.044, 0.16), (7.85, 0.053, 0.14)),
    *((8.33, 0.050, 0.025), (8.61, 0.039, 0.075)),
    *((11.23, 0.012, 0.03), (11.33, 0.032, 0.10), (11.99, 0.045, 0.035), (12.62, 0.042, 0.075)),
    *((13.48, 0.040, 0.012), (14.19, 0.025, 0.005), (16.45, 0.014, 0.01), (17.04, 0.065, 0.06)),
)
SPITZER_PAH_CONTINUUM = 0.06  # from the same 850 K grains, as a share of the features


@dataclass(frozen=True, eq=False)
class Greybody:
    """Grains at one `temperature` (K) in each model, whose emissivity goes as wavelength**-`beta`.

    `share` is their part of each model's luminosity. They count towards the dust mass.
    """

    share: Floats
    temperature: Floats | float
    beta: float


@dataclass(frozen=True, eq=False)
class Template:
    """One `spectrum` (L_lambda on any scale) for all models, with a `share` of each one's luminosity."""

    share: Floats
    spectrum: Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """Dust models as sums of `parts`, whose shares add up to 1.

    `fmu` is the share of the luminosity that comes from the diffuse medium, and `values` holds further
    quantities by name. Each array has one row for each model.
    """

    fmu: Floats
    parts: Sequence[Greybody | Template]
    values: Mapping[str, Floats] = field(default_factory=dict)


def occupation(wavelength: Floats, temperature: Floats | float) -> Floats:
    """The part of the Planck function that depends on the temperature. It never quite underflows."""
    return 1 / np.expm1(np.minimum(SECOND_RADIATION_CONSTANT / (wavelength * temperature), 600))


def greybody(wavelength: Floats, temperature: Floats | float, beta: float) -> Floats:
    """L_lambda, on a scale that does not depend on the temperature."""
    return (wavelength / MICRON) ** -(5 + beta) * occupation(wavelength, temperature)


def unit_luminosity(spectrum: Floats, wavelength: Floats) -> Floats:
    """A spectrum scaled to a luminosity of 1."""
    return spectrum / np.trapezoid(spectrum, wavelength)


@lru_cache(4)
def _pah_spectrum(grid: bytes) -> Floats:
    """Drude profiles over a near-infrared continuum. The wavelengths come as bytes, to be the cache's key."""
    wavelength = np.frombuffer(grid)
    spectrum = PAH_CONTINUUM * unit_luminosity(greybody(wavelength, 850, 1), wavelength)
    microns = wavelength / MICRON
    for centre, width, share in PAH_FEATURES:
        profile = drude(microns, centre, width) * np.exp(-((np.log(microns / centre) / PAH_WINGS) ** 2))
        spectrum += share * unit_luminosity(profile / microns**2, wavelength)
    spectrum.flags.writeable = False
    return spectrum


@lru_cache(4)
def _spitzer_pah_spectrum(grid: bytes) -> Floats:
    wavelength = np.frombuffer(grid)
    microns = wavelength / MICRON
    spectrum = SPITZER_PAH_CONTINUUM * unit_luminosity(greybody(wavelength, 850, 1), wavelength)
    for centre, width, share in SPITZER_PAH_FEATURES:
        spectrum += share * unit_luminosity(drude(microns, centre, width * centre) / microns**2, wavelength)
    spectrum.flags.writeable = False
    return spectrum


def grains(
    wavelength: Floats,
    fmu: Floats,
    t_cold: Floats,
    t_warm: Floats,
    xi_cold_ism: Floats,
    xi_warm_bc: Floats,
    pah_split: Floats,
    xi_small_max: Floats | float = 1.0,
    pah_share_max: Floats | float = 2 / 3,
) -> Mixture:
    """The PAHs, hot continuum, warm and cold grains of da Cunha, Charlot & Elbaz (2008).

    What the birth clouds do not emit from warm grains comes from PAHs and the hot continuum: at most
    `xi_small_max` from each, and at most a share `pah_share_max` of the two from PAHs. `pah_split` runs
    from 0 to 1 over the PAH shares that this allows.
    """
    small = 1 - xi_warm_bc
    if np.any(small > 2 * xi_small_max + 1e-9):
        raise InputError("dust.xi_warm_bc must be at least 1 - 2 * dust.xi_small_max")
    least, most = np.maximum(small - xi_small_max, 0), np.minimum(small * pah_share_max, xi_small_max)
    pah_bc = least + pah_split * (most - least)
    hot_bc = small - pah_bc

    diffuse_rest = fmu * (1 - xi_cold_ism)
    pah = (1 - fmu) * pah_bc + DIFFUSE_PAH * diffuse_rest
    hot = (1 - fmu) * hot_bc + DIFFUSE_HOT * diffuse_rest
    cold, warm_bc, warm_ism = fmu * xi_cold_ism, (1 - fmu) * xi_warm_bc, DIFFUSE_WARM * diffuse_rest
    features = Template(pah, _pah_spectrum(wavelength.astype(float).tobytes()))
    parts = _parts(features, hot / 2, hot / 2, warm_bc, t_warm, warm_ism, cold, t_cold)
    # MAGPHYS high-z's definition, which weights the 45 K grains by 0.07 f_mu whatever their share.
    warm, fixed = warm_bc + warm_ism, 0.07 * fmu
    with np.errstate(invalid="ignore"):  # a corner of the priors may have no large grains
        t_dust = (warm * t_warm + cold * t_cold + fixed * DIFFUSE_WARM_TEMPERATURE) / (warm + cold + fixed)
    totals = {"xi_cold": cold, "xi_warm": warm, "xi_pah": pah, "xi_mir": hot, "t_dust": t_dust}
    return Mixture(fmu, parts, {**totals, "xi_pah_bc": pah_bc, "xi_mir_bc": hot_bc})


def ratios(
    wavelength: Floats,
    t_cold: Floats,
    t_warm: Floats,
    warm: Floats,
    pah: Floats,
    lukewarm: Floats,
    hot: Floats,
) -> Mixture:
    """The same grains in any proportions, with the PAH features that Spitzer saw.

    `warm` is the luminosity of the warm grains over that of the cold. `pah`, `lukewarm` (130 K) and `hot`
    (250 K) are luminosities over that of those two together.
    """
    large, fmu = 1 / (1 + pah + lukewarm + hot), 1 / (1 + warm)
    pah, lukewarm, hot, warm, cold = (
        large * pah,
        large * lukewarm,
        large * hot,
        large * (1 - fmu),
        large * fmu,
    )
    totals = {"xi_cold": cold, "xi_warm": warm, "xi_pah": pah, "xi_mir": lukewarm + hot}
    features = Template(pah, _spitzer_pah_spectrum(wavelength.astype(float).tobytes()))
    parts = _parts(features, lukewarm, hot, warm, t_warm, 0 * cold, cold, t_cold)
    return Mixture(fmu, parts, {**totals, "t_dust": t_warm + fmu * (t_cold - t_warm)})


def _parts(
    pah: Template,
    lukewarm: Floats,
    hot: Floats,
    warm: Floats,
    t_warm: Floats,
    diffuse_warm: Floats,
    cold: Floats,
    t_cold: Floats,
) -> list[Greybody | Template]:
    return [
        pah,
        Greybody(lukewarm, 130.0, 1.0),
        Greybody(hot, 250.0, 1.0),
        Greybody(warm, t_warm, 1.5),
        Greybody(diffuse_warm, DIFFUSE_WARM_TEMPERATURE, 1.5),
        Greybody(cold, t_cold, 2.0),
    ]


EMISSION: dict[str, Callable[..., Mixture]] = {"grains": grains, "ratios": ratios}
