"""The populations' light in some bands, cut into blocks across which attenuation is taken as constant."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from csed.arrays import Floats, Ints
from csed.models.grids import STELLAR_WAVELENGTH
from csed.models.populations import BALMER_LINES, TINY, Populations
from csed.models.projection import JANSKY_IN_CGS
from csed.photometry.bands import Filter

# The width of a block at 2000 Å, in ln(wavelength): for fluxes good to 0.002 dex, and for those that
# only guide draws. Blocks widen to the red, where the depth is less. Each width comes with the share of a
# band's light, at either end, that may go with the last block there.
FINE, ROUGH = (0.008, 1e-4), (0.07, 0.0014)
ROUGH_EDGES = 20  # for all the light, as in `Populations.in_blocks`


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks of several bands, one after another.

    Attributes
    ----------
    light
        Of shape (blocks, metallicities, ages).
    wavelength
        Of each block.
    ends
        Where each band's blocks begin, and where the last band's end.
    """

    light: Floats
    wavelength: Floats
    ends: Ints


class Cutter:
    """Makes the `Blocks` of some populations."""

    def __init__(self, populations: Populations) -> None:
        # The lines follow the spectrum's own points, so a line is a band like any other.
        centres, lines = populations.lines
        light = np.concatenate([populations.spectra, lines], axis=2, dtype=np.float32)
        self._shape, self._wavelength = populations.mass.shape, np.append(STELLAR_WAVELENGTH, centres)
        self._light = np.ascontiguousarray(light.reshape(-1, len(self._wavelength)).T)
        # Blocks are placed to suit both the youngest stars, with their nebulae, and older ones.
        self._typical = light[len(light) // 2, [0, light.shape[1] // 2]].astype(float) + TINY
        self._all_light = populations.in_blocks(ROUGH_EDGES)

    def fine(self, bands: Iterable[Filter], weights: Floats) -> Blocks:
        """For the fluxes in bands that have these weights on a stellar spectrum."""
        return self._cut(bands, weights, *FINE)

    def rough(self, bands: Iterable[Filter], weights: Floats) -> Blocks:
        """Fewer for the same bands, and then those of one more, which holds all the light."""
        blocks, (wavelength, light) = self._cut(bands, weights, *ROUGH), self._all_light
        return Blocks(
            np.concatenate([blocks.light, light.transpose(2, 0, 1)], dtype=np.float32),
            np.append(blocks.wavelength, wavelength),
            np.append(blocks.ends, blocks.ends[-1] + len(wavelength)),
        )

    def _cut(self, bands: Iterable[Filter], weights: Floats, width: float, wing: float) -> Blocks:
        lines = [[JANSKY_IN_CGS * (name == f"l_{band.line}") for name in BALMER_LINES] for band in bands]
        weights = np.hstack([weights, np.reshape(lines, (-1, len(BALMER_LINES)))])
        band, point = weights.nonzero()
        weight, wavelength = weights[band, point], self._wavelength[point]
        young, old = (
            each / np.bincount(band, each)[band] for each in np.abs(weight) * self._typical[:, point]
        )
        light = (young + 2 * old) / 3
        block = _divide(band, -2 * np.sqrt(2000 / wavelength) / width, light, wing)
        centres = np.exp(np.bincount(block, light * np.log(wavelength)) / np.bincount(block, light))

        firsts = band.searchsorted(np.arange(len(weights) + 1))
        ends = np.append(block, len(centres))[firsts]
        sums = np.empty((len(centres), self._light.shape[1]), np.float32)
        for (first, last), (start, stop) in zip(pairwise(firsts), pairwise(ends), strict=True):
            if last > first:
                member = np.zeros((stop - start, point[last - 1] + 1 - point[first]), np.float32)
                member[block[first:last] - start, point[first:last] - point[first]] = weight[first:last]
                np.matmul(member, self._light[point[first] : point[last - 1] + 1], sums[start:stop])
        return Blocks(sums.reshape(-1, *self._shape), centres, ends)


def _divide(band: Ints, position: Floats, light: Floats, wing: float) -> Ints:
    """The block of each point, for the points of several bands, one band after another.

    Between its wings, each band gets equal blocks that are at most 1 wide in `position`. Its `light` adds up
    to 1, so the running sum of the light tells both the band and the place in it.
    """
    begins_band = np.diff(band, prepend=-1) > 0
    before = begins_band.cumsum() - 1
    low, high = position[light.cumsum().searchsorted([before + wing, before + 1 - wing])]
    count = (high - low).astype(int) + 1
    place = ((position - low) * count / np.maximum(high - low, 1e-9)).clip(0, count - 1).astype(int)
    return np.cumsum(begins_band | (np.diff(place, prepend=0) != 0)) - 1
