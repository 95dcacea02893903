"""Joint draws that are points of a model's priors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csed.arrays import Floats, Ints
from csed.models.galaxies import Galaxies
from csed.models.grids import STELLAR_WAVELENGTH
from csed.models.igm import lyman_alpha_transmission
from csed.models.library import Library
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.models.view import model_under, view
from csed.photometry.bands import Filter
from csed.posterior.samples import AGN, DUST, STARS, UNATTENUATED, Samples


@dataclass(frozen=True, eq=False)
class ModelSamples(Samples):
    """They hold only their variates and refer to their library, so they pickle small.

    Attributes
    ----------
    points, redshifts
        As for a `View`.
    """

    library: Library
    points: Floats
    redshifts: Redshifts

    @property
    def model(self) -> SEDModel:
        """What the points are of."""
        return model_under(self.library, self.conventions)

    @property
    def mass(self) -> Floats:
        """Of each draw's stars and remnants."""
        return 10 ** self.values["log_mstar"].astype(float)

    @property
    def galaxies(self) -> Galaxies:
        """The draws for one solar mass each."""
        return Galaxies.at(self.model, self.points, self.redshifts, self.redshift)

    def take(self, rows: Ints) -> Self:
        values = {name: value[rows] for name, value in self.values.items()}
        return replace(
            self,
            values=values,
            redshift=self.redshift[rows],
            distance=self.distance[rows],
            points=self.points[rows],
        )

    def luminosities(self, filters: tuple[Filter, ...], rest_frame: bool = False) -> tuple[Floats, Floats]:
        seen = view(self.model, filters, self.redshifts, rest_frame)
        light, scale = (
            seen.light(self.points, self.redshift),
            np.outer(self.mass, seen.bands.units[: len(filters)]),
        )
        return light.flux[:, : len(filters)] * scale, np.sqrt(light.variance[:, : len(filters)]) * scale

    def rest_spectra(self) -> Mapping[str, tuple[Floats, Floats]]:
        galaxies, templates, mass = self.galaxies, self.model.templates, self.mass[:, None]
        starlight = galaxies.starlight(templates, lyman_alpha_transmission(self.redshift[:, None]))
        parts = {STARS: starlight.escaping, UNATTENUATED: starlight.unattenuated}
        if self.model.agn_probability:
            parts[AGN] = galaxies.nuclear_light(templates, starlight)
        dust = galaxies.dust[1].spectra()
        emission = np.array([dust.spectrum(row, redshift) for row, redshift in enumerate(self.redshift)])
        spectra = {
            name: (STELLAR_WAVELENGTH, mass * light[:, : len(STELLAR_WAVELENGTH)])
            for name, light in parts.items()
        }
        return spectra | {
            DUST: (dust.wavelength, mass * galaxies.dust_luminosity(starlight)[:, None] * emission)
        }
