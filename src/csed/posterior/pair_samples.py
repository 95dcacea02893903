"""Joint draws that are pairs of a library's models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from csed.arrays import Floats, Ints
from csed.errors import InputError
from csed.inference.members import Members
from csed.models.projection import project
from csed.photometry.bands import Filter
from csed.posterior.samples import DUST, STARS, UNATTENUATED, Samples

NO_SPECTRA = ".lbr files hold magnitudes in their own bands, and no spectra"
INSTEAD = "use a built-in library, or a folder with MAGPHYS's three .bin files"

_at_rest, _members = lru_cache(4)(partial(project, rest_frame=True)), lru_cache(4)(Members)


@dataclass(frozen=True, eq=False)
class PairSamples(Samples):
    """They share one redshift.

    Attributes
    ----------
    members
        The library's models.
    star, dust, mass
        The positions of each pair's models, and the stellar mass at which it fits best.
    """

    members: Members
    star: Ints
    dust: Ints
    mass: Floats

    def take(self, rows: Ints) -> Self:
        arrays = {
            name: getattr(self, name)[rows] for name in ("redshift", "distance", "star", "dust", "mass")
        }
        return replace(self, values={name: value[rows] for name, value in self.values.items()}, **arrays)

    def luminosities(self, filters: tuple[Filter, ...], rest_frame: bool = False) -> tuple[Floats, Floats]:
        members, redshift = self.members, float(self.redshift[0])
        if (emission := members.library.emission) and rest_frame:
            # Only dust, which the microwave background heats, is not the same at every redshift.
            sees_dust = self.conventions.band_classes(filters, 0.0)[1].any()
            fluxes = _at_rest(emission, filters, self.conventions, redshift if sees_dust else 0.0)
            flux = fluxes.of_pairs(self.star, self.dust)
        elif emission and filters != members.filters:
            fluxes = _members(members.library, filters, self.conventions).fluxes(redshift)
            flux = fluxes.of_pairs(self.star, self.dust)
        else:
            own = [band.name for band in members.filters]
            if rest_frame or any(band.name not in own for band in filters):
                raise InputError(
                    f"{NO_SPECTRA}, so they give only observed fluxes in {', '.join(own)}: {INSTEAD}"
                )
            flux = members.fluxes(redshift).of_pairs(self.star, self.dust)[
                [own.index(band.name) for band in filters]
            ]
        return flux.T * self.mass[:, None], np.zeros(flux.T.shape)

    def rest_spectra(self) -> Mapping[str, tuple[Floats, Floats]]:
        if not (emission := self.members.library.emission):
            raise InputError(f"{NO_SPECTRA}: {INSTEAD}")
        stars, dust, redshift = emission.starlight, emission.dust_emission, float(self.redshift[0])
        luminosity = self.mass * 10 ** emission.stars.values["log_ldust"][self.star].astype(float)
        return {
            STARS: (
                stars.wavelength,
                _scaled(partial(stars.spectrum, redshift=redshift), self.star, self.mass),
            ),
            UNATTENUATED: (stars.wavelength, _scaled(emission.unattenuated, self.star, self.mass)),
            DUST: (
                dust.wavelength,
                _scaled(partial(dust.spectrum, redshift=redshift), self.dust, luminosity),
            ),
        }


def _scaled(spectrum: Callable[[int], Floats], models: Ints, scale: Floats) -> Floats:
    distinct, places = np.unique_inverse(models)
    return np.array([spectrum(model) for model in distinct.tolist()])[places] * scale[:, None]
