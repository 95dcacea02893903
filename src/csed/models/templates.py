"""The spectra of which a galaxy's light is a sum, and the same spectra summed over bands."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csed.arrays import Floats
from csed.compiled import core
from csed.models import agn
from csed.models.corona import X_RAY_CORRECTION
from csed.models.dust import greybody, unit_luminosity
from csed.models.grids import AGE_EDGES, STELLAR_WAVELENGTH, STELLAR_WIDTHS, interpolation_weights
from csed.models.nebulae import Nebulae
from csed.models.populations import BALMER_LINES, Populations
from csed.photometry.lines import line_name

LYMAN_ALPHA = 1215.67  # Å
# Hot evolved stars, which give old galaxies their far ultraviolet: their temperature (K), and the ages (yr)
# between which they appear.
HOT_STARS, HOT_STAR_AGES = 25000.0, (1e9, 8e9)
TILT_RANGE = (7000.0, 22000.0)  # Å
# X-ray binaries' 2-10 keV light in Lsun, for each Msun/yr and for each Msun of stars (Lehmer et al. 2010).
X_RAYS_PER_SFR, X_RAYS_PER_MASS = 1.62e39 / 3.826e33, 9.05e28 / 3.826e33

SPECTRA = ("stars", "old_uv", "nebulae", "lyman_alpha", "nuclei")


def tilt_ramp(wavelength: Floats) -> Floats:
    """How much of a tilt of the old stars' light applies at each wavelength."""
    return np.interp(np.log(wavelength), np.log(TILT_RANGE), (0, 1))


def old_share(edges: Floats) -> Floats:
    """How much of the hot evolved stars' light the bins between these ages (yr) have."""
    return np.interp((edges[..., :-1] + edges[..., 1:]) / 2, HOT_STAR_AGES, (0, 1))


@dataclass(frozen=True, eq=False)
class Templates:
    """Light in columns, which are the last axis of every array. A model without a part has none of its rows.

    At first the columns are L_lambda at `STELLAR_WAVELENGTH`, and then the luminosities of `lines`.

    Attributes
    ----------
    wavelength
        At which dust attenuates each column, in Å in the rest frame.
    widths
        What multiplies the columns to give all the light.
    stars, old_uv
        For each Msun formed, of shape (metallicities, ages, columns); and 1 Lsun of hot evolved stars.
    nebulae, lyman_alpha
        For each ionising photon: (log U, metallicities, columns), without Lyman alpha but for its energy;
        and that line, (metallicities, columns).
    nuclei
        See `csed.models.agn.nuclei`. A sixth part holds the X-rays.
    """

    wavelength: Floats
    widths: Floats
    stars: Floats
    old_uv: Floats
    nebulae: Floats
    lyman_alpha: Floats
    nuclei: Floats
    lines: tuple[str, ...] = ()

    @classmethod
    def of(cls, populations: Populations, nebulae: Nebulae | None, with_agn: bool) -> Templates:
        """From populations whose own spectra hold any nebulae, unless `nebulae` are given."""
        names = [name.removeprefix("l_") for name in BALMER_LINES]
        centres, star_lines = populations.lines
        if nebulae:
            # The last is the energy of Lyman alpha, which dust may absorb whether or not the line escapes.
            names = [*map(line_name, nebulae.line_names), "lx", ""]
            centres = np.r_[nebulae.line_wavelengths, STELLAR_WAVELENGTH[-1], LYMAN_ALPHA]
            star_lines = np.zeros((*populations.mass.shape, len(names)))
            star_lines[..., -2] = X_RAYS_PER_MASS * populations.mass + X_RAYS_PER_SFR / 1e8 * (
                AGE_EDGES[1:] <= 1e8
            )
        grid, count = len(STELLAR_WAVELENGTH), len(STELLAR_WAVELENGTH) + len(names)
        widths, old_uv = np.zeros((2, count))
        widths[:grid] = STELLAR_WIDTHS
        hot = greybody(STELLAR_WAVELENGTH, HOT_STARS, 0) * (STELLAR_WAVELENGTH > 912)
        old_uv[:grid] = unit_luminosity(hot, STELLAR_WAVELENGTH)
        gas: Floats = np.zeros((0, len(populations.metallicity), count))
        lyman_alpha: Floats = np.zeros((0, count))
        if nebulae:
            gas, lyman_alpha = _gas(nebulae, populations.metallicity, count)
            widths[-1] = 1
        nuclei = np.zeros((6 * with_agn, len(agn.OBSCURATIONS), count))
        if with_agn:
            nuclei[:5, :, :grid] = agn.nuclei(STELLAR_WAVELENGTH)
            nuclei[5, :, grid:] = (np.array(names) == "lx") / X_RAY_CORRECTION
        parts = np.concatenate([populations.spectra, star_lines], axis=2), old_uv, gas, lyman_alpha, nuclei
        spectra = {name: part.astype(np.float32) for name, part in zip(SPECTRA, parts, strict=True)}
        return cls(np.r_[STELLAR_WAVELENGTH, centres], widths, lines=tuple(names), **spectra)

    @cached_property
    def _by_column(self) -> Floats:
        rows = [getattr(self, name).reshape(-1, len(self.wavelength)) for name in SPECTRA]
        return np.ascontiguousarray(np.concatenate(rows).T)

    def summed(self, weights: Floats, wavelength: Floats, widths: Floats) -> Templates:
        """With a column for each row of `weights`, which has this `wavelength` and one of these `widths`."""
        rows = core.weighted_sums(np.ascontiguousarray(weights, np.float32), self._by_column, 1).T
        parts, start = {}, 0
        for name in SPECTRA:
            shape = getattr(self, name).shape[:-1]
            stop = start + math.prod(shape)
            parts[name], start = rows[start:stop].reshape(*shape, len(weights)), stop
        # The nebulae's own columns have counted its energy.
        parts["lyman_alpha"] = parts["lyman_alpha"] * (widths == 0)
        return replace(self, wavelength=wavelength, widths=widths, lines=(), **parts)

    def light_weights(self, low: float, high: float) -> Floats:
        """What multiplies the columns to give the light between two wavelengths."""
        return self.widths * ((low <= self.wavelength) & (self.wavelength < high))


def _gas(nebulae: Nebulae, metallicities: Floats, count: int) -> tuple[Floats, Floats]:
    grid, alpha = len(STELLAR_WAVELENGTH), nebulae.line_names.index("Lyalpha")
    shares = interpolation_weights(np.log(metallicities), np.log(nebulae.metallicities))
    lines = shares @ nebulae.line_luminosities
    others = replace(
        nebulae, line_luminosities=nebulae.line_luminosities * (np.arange(lines.shape[2]) != alpha)
    )
    gas, lyman_alpha = (
        np.zeros((len(nebulae.log_u), len(metallicities), count)),
        np.zeros((len(metallicities), count)),
    )
    gas[..., :grid] = [others.spectra(log_u, metallicities) for log_u in nebulae.log_u]
    gas[..., grid:-2], gas[..., -1] = shares @ others.line_luminosities, lines[..., alpha]
    # The line leaves a galaxy to the red, so it lies wholly beyond the forest whatever the grid.
    place = STELLAR_WAVELENGTH.searchsorted(LYMAN_ALPHA + 0.5)
    lyman_alpha[:, grid + alpha] = lines[..., alpha].mean(axis=0)
    lyman_alpha[:, place] = lyman_alpha[:, grid + alpha] / STELLAR_WIDTHS[place]
    return gas, lyman_alpha
