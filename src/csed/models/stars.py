"""Stellar models from points of the unit cube: history, populations and attenuation put together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csed.arrays import Bools, Floats, Ints
from csed.errors import InputError
from csed.models.attenuation import V_BAND
from csed.models.grids import AGE_EDGES, STELLAR_WAVELENGTH, STELLAR_WIDTHS
from csed.models.histories import GYR, StarFormation
from csed.models.populations import BALMER_LINES, TINY, Populations, combine
from csed.models.priors import Family, Prior, dimensions, draw, scalars

BURST_WINDOWS = {"1e6": 1e6, "1e7": 1e7, "1e8": 1e8, "1e9": 1e9, "2e9": 2e9}  # yr
V_RANGE, R_RANGE = (5050.0, 5950.0), (5500.0, 6900.0)  # Å
# The columns of `StellarPrior.coarse`.
V_COLUMN, LINES, BLOCKS = 0, slice(1, 1 + len(BALMER_LINES)), slice(1 + len(BALMER_LINES), None)


@dataclass(frozen=True, eq=False)
class StellarPrior:
    """Maps the unit cube to stellar models. Uniform points give models that follow the recipe's priors.

    The variates are those of the metallicity, the attenuation, the history and the bursts, in that order.
    """

    populations: Populations
    metallicity: Prior
    attenuation: Family
    history: Family
    burst: Family | None

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([dimensions(priors) for priors in self.sections])

    @property
    def dimensions(self) -> int:
        """How many variates a model needs."""
        return int(self._starts[-1])

    @property
    def sections(self) -> list[Mapping[str, Prior]]:
        """The priors, in the groups that take their variates one after another."""
        families = filter(None, (self.attenuation, self.history, self.burst))
        return [{"metallicity": self.metallicity}, *(family.priors for family in families)]

    def setting(self, variates: Floats) -> Setting:
        """Only the metallicities and attenuation of the models at these points."""
        metallicity = np.broadcast_to(self.metallicity(variates[:, :1])[:, 0], len(variates))
        attenuation = draw(self.attenuation.priors, variates[:, self._starts[0] :])
        return Setting(metallicity, self.populations.shares(metallicity), self.attenuation, attenuation)

    def star_formation(self, variates: Floats) -> StarFormation:
        """Only the histories of the models at these points."""
        return StarFormation.drawn(self.history, self.burst, variates[:, self._starts[1] :])

    def distinct_histories(self, variates: Floats) -> tuple[StarFormation, Ints]:
        """The histories at these points without repeats, and which of them each point has.

        Models that were drawn for one galaxy share a few.
        """
        # Each row as one value, which is quick to sort. The first column is for a history with no variates.
        rows = np.zeros((len(variates), 1 + self.dimensions - self._starts[1]), variates.dtype)
        rows[:, 1:] = variates[:, self._starts[1] :]
        _, first, which = np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0], True, True)
        return self.star_formation(variates[first]), which

    def __call__(self, variates: Floats) -> Stars:
        """The models at these points, of shape (models, `dimensions`)."""
        setting = self.setting(variates)
        histories, which = self.distinct_histories(variates)
        star_formation, formed = histories.take(which), histories.in_age_bins()[which]
        formed /= np.einsum("ma,ma->m", formed, setting.shares @ self.populations.mass)[:, None]
        return Stars(self, setting, star_formation, formed)

    @cached_property
    def coarse(self) -> tuple[Floats, Floats]:
        """Wavelengths, and the populations' luminosities there, of the V band, the lines and broad blocks.

        Summing absorption over these blocks is accurate to 0.1%, and ten times cheaper than over the spectra.
        """
        v_band = np.array([V_BAND]), self.populations.spectra @ (_inside(V_RANGE) * STELLAR_WIDTHS)[:, None]
        wavelengths, tables = zip(v_band, self.populations.lines, self.populations.in_blocks(45), strict=True)
        return np.concatenate(wavelengths), np.concatenate(tables, axis=2, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Setting:
    """All about some stellar models but their histories.

    Attributes
    ----------
    shares
        Of each of the populations' metallicities.
    law, attenuation
        The attenuation law, and its parameters.
    """

    metallicity: Floats
    shares: Floats
    law: Family
    attenuation: Mapping[str, Floats]

    @cached_property
    def in_clouds(self) -> Floats:
        """The share of each age bin that is still in birth clouds, for the first bins, which have any."""
        lifetime = self.attenuation["birth_cloud_time"] * GYR
        edges = AGE_EDGES[: np.searchsorted(AGE_EDGES, lifetime.max()) + 1]
        return np.clip((lifetime - edges[:-1]) / np.diff(edges), 0, 1)

    def depths(self, wavelength: Floats) -> tuple[Floats, Floats]:
        """The optical depth at each wavelength (Å) of the diffuse medium, and of the birth clouds."""
        values = {name: value.astype(np.float32) for name, value in self.attenuation.items()}
        depths = self.law(wavelength.astype(np.float32), values)
        if not isinstance(depths, tuple) or len(depths) != 2:
            raise InputError("attenuation.family must return two arrays: the diffuse and birth-cloud depths")
        shape = len(self.shares), len(wavelength)
        return np.broadcast_to(depths[0], shape), np.broadcast_to(depths[1], shape)

    def transmission(self, wavelength: Floats) -> tuple[Floats, Floats]:
        """The share of the light that passes each of those."""
        diffuse, clouds = self.depths(wavelength)
        return np.exp(-diffuse), np.exp(-clouds)


@dataclass(frozen=True, eq=False)
class Stars:
    """Some stellar models, each of one solar mass of stars and remnants.

    `formed` is the mass formed in each bin of `AGE_EDGES`, of shape (models, ages).
    """

    prior: StellarPrior
    setting: Setting
    star_formation: StarFormation
    formed: Floats

    @cached_property
    def _young(self) -> Floats:
        """The part of `formed` that is still in birth clouds, for the bins that have any."""
        return self.formed[:, : self.setting.in_clouds.shape[1]] * self.setting.in_clouds

    def light(self, table: Floats) -> tuple[Floats, Floats]:
        """Unattenuated light of the stars in birth clouds and of the rest, each of shape (models, columns).

        `table` is `Populations.spectra`, or sums over its wavelengths: (metallicities, ages, columns).
        """
        old = self.formed.copy()
        old[:, : self._young.shape[1]] -= self._young
        return combine(table, self.setting.shares, self._young), combine(table, self.setting.shares, old)

    def attenuated(self, table: Floats, wavelength: Floats) -> Floats:
        """The light that escapes, for a `table` as in `light` whose columns lie at these wavelengths."""
        young, old = self.light(table)
        diffuse, clouds = self.setting.transmission(wavelength)
        young *= clouds
        young += old
        young *= diffuse
        return young

    def spectra(self) -> Floats:
        """Attenuated L_lambda in Lsun/Å at `STELLAR_WAVELENGTH`, of shape (models, wavelengths)."""
        return self.attenuated(self.prior.populations.spectra, STELLAR_WAVELENGTH)

    def values(self) -> dict[str, Floats]:
        """Everything that a fit needs or reports, as in `Models.values`."""
        wavelength, table = self.prior.coarse
        young, old = self.light(table)
        diffuse, clouds = self.setting.transmission(wavelength)
        leaving_clouds = young * clouds + old
        in_clouds = (young * (1 - clouds))[:, BLOCKS].sum(axis=1)
        in_diffuse = (leaving_clouds * (1 - diffuse))[:, BLOCKS].sum(axis=1)
        absorbed = np.maximum(in_clouds + in_diffuse, TINY)
        escaping = leaving_clouds * diffuse
        escaping_v = np.maximum(escaping[:, V_COLUMN] / (young[:, V_COLUMN] + old[:, V_COLUMN]), TINY)
        diffuse_v, clouds_v = self.prior.attenuation(np.array([[V_BAND]]), self.setting.attenuation)

        age = self.star_formation.age * GYR
        drawn = {**self.star_formation.values, **self.setting.attenuation}
        values = {
            **scalars({"tau_v": diffuse_v + clouds_v, "tau_v_ism": diffuse_v, **drawn}, len(age)),
            **dict(zip(BALMER_LINES, escaping[:, LINES].T, strict=True)),
            "age": age[:, 0],
            "metallicity": self.setting.metallicity,
            **history_values(self.formed, self._edges),
            "log_ldust": np.log10(absorbed),
            "fmu_sfh": in_diffuse / absorbed,
            "a_v": -2.5 * np.log10(escaping_v),
        }
        return {name: value.astype(np.float32) for name, value in values.items()}

    def details(self) -> dict[str, Floats]:
        """What MAGPHYS's library files hold besides `values`."""
        history = self.star_formation
        r_band = self.prior.populations.spectra[:, :, _inside(R_RANGE)].sum(axis=2)
        in_bursts = history.in_bursts(np.array([*BURST_WINDOWS.values(), AGE_EDGES[-1]]) / GYR)
        onset = history.burst_values.get("onset", history.age)
        values = {
            "age_light": _mean_age(self.formed * (self.setting.shares @ r_band), self._edges),
            "bursts": (onset < history.age).sum(axis=1),
            "last_burst": np.minimum(onset[:, 0], history.age[:, 0]) * GYR,
        }
        for window, mass in zip(BURST_WINDOWS, in_bursts.T, strict=False):
            values[f"burst_fraction_{window}"] = mass / (1 + in_bursts[:, -1])
        return {name: value.astype(np.float32) for name, value in values.items()}

    @property
    def _edges(self) -> Floats:
        return np.minimum(AGE_EDGES, self.star_formation.age * GYR)


def history_values(formed: Floats, edges: Floats, assembly: bool = False) -> dict[str, Floats]:
    """What is reported of histories: the masses `formed` between look-back times (yr), row by row.

    With `assembly` come the times by which half and nine tenths had formed.
    """
    start, duration = edges[:, :-1], np.maximum(np.diff(edges), 1)

    def log_sfr(window: float) -> Floats:
        bins = slice(np.count_nonzero(start.max(axis=0) < window))
        inside = np.clip((window - start[:, bins]) / duration[:, bins], 0, 1)
        return np.log10(np.maximum(np.vecdot(formed[:, bins], inside) / window, TINY))

    total = formed.sum(axis=1)
    values = dict.fromkeys(("log_sfr", "log_ssfr"), log_sfr(1e8)) | {
        "log_sfr_10myr": log_sfr(1e7),
        "log_mformed": np.log10(total),
        "log_age_mass": np.log10(_mean_age(formed, edges)),
    }
    if assembly:
        later = formed.cumsum(axis=1) - formed
        for name, share in (("t50", 0.5), ("t90", 0.1)):
            values[name] = np.vecdot(
                np.clip((share * total[:, None] - later) / (formed + TINY), 0, 1), duration
            )
    return values


def _mean_age(weight: Floats, edges: Floats) -> Floats:
    return np.vecdot(weight, edges[:, :-1] + edges[:, 1:]) / 2 / weight.sum(axis=1)


@dataclass(frozen=True, eq=False)
class DrawnHistories:
    """The `Histories` of stellar models, computed from their variates and their ``log_mformed``."""

    prior: Callable[[], StellarPrior]
    variates: Floats
    log_mformed: Floats

    def formed(self, index: Ints, lookback: Floats) -> Floats:
        """Mass formed within each look-back time (yr), of shape (models, times)."""
        histories, which = self.prior().distinct_histories(self.variates[index])
        formed = histories.formed(np.append(lookback / GYR, np.inf))[which]
        return formed[:, :-1] * (10 ** self.log_mformed[index].astype(float) / formed[:, -1])[:, None]

    def rate(self, index: Ints, lookback: Floats) -> Floats:
        """Star formation rate (per yr) at each look-back time, of shape (models, times)."""
        step = np.maximum(1e-5 * lookback, 1e3)
        return np.maximum(self.formed(index, lookback + step) - self.formed(index, lookback), 0) / step


def _inside(limits: tuple[float, float]) -> Bools:
    return (limits[0] < STELLAR_WAVELENGTH) & (limits[1] > STELLAR_WAVELENGTH)
