"""What a model says of a batch of points, in some bands, and the parameters that are reported of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from csed.arrays import Floats
from csed.models.attenuation import V_BAND
from csed.models.band_model import INFRARED, MID_INFRARED, BandModel, BandTables, V
from csed.models.galaxies import Galaxies
from csed.models.grids import AGE_EDGES
from csed.models.histories import GYR
from csed.models.populations import TINY
from csed.models.sed_model import SEDModel
from csed.models.stars import history_values


@dataclass(frozen=True, eq=False)
class Light:
    """Galaxies of one solar mass of stars and remnants, with a row of each array for each.

    Attributes
    ----------
    drawn
        The parameters that have priors, by name, each as a column.
    formed, edges
        The mass formed in bins of look-back time, and their edges in years.
    flux, variance
        In each band of `BandTables`, in its units; and of the model's own error there.
    stars, agn, unattenuated
        The parts of `flux` from stars and from a nucleus, and the stars' light without dust.
    emitted, fmu, nuclear, dust_mass
        The luminosity of the host's dust, the diffuse medium's share of the starlight that it absorbs, the
        nucleus's bolometric luminosity, and the mass of dust for each solar luminosity that it emits.
    conditions
        What the likelihood needs besides: see ``Prediction`` in the compiled sampler.
    """

    drawn: Mapping[str, Floats]
    formed: Floats
    edges: Floats
    flux: Floats
    variance: Floats
    stars: Floats
    agn: Floats
    unattenuated: Floats
    emitted: Floats
    fmu: Floats
    nuclear: Floats
    dust_mass: Floats
    conditions: Floats

    @classmethod
    def of(cls, galaxies: Galaxies, bands: BandModel, tables: BandTables) -> Light:
        """In NumPy, for any recipe."""
        model, (dust, terms), count = galaxies.model, galaxies.dust, len(galaxies.unit)
        starlight = galaxies.starlight(tables.templates)
        stars, unattenuated = (
            np.maximum(starlight.escaping @ tables.members, 0),
            starlight.unattenuated @ tables.members,
        )
        agn = galaxies.nuclear_light(tables.templates, starlight) @ tables.members
        emitted = galaxies.dust_luminosity(starlight)
        emission = (terms.sums(tables.dust_fluxes) * emitted).T
        fractions = bands.error_fractions(tables.redshift)
        variance = (stars * fractions[0]) ** 2 + (emission * fractions[1]) ** 2 + (agn * model.noise.agn) ** 2
        possible = galaxies.possible(starlight, model.conventions.cosmology.age(tables.redshift))
        setting, history = galaxies.stars.setting, galaxies.stars.star_formation
        drawn = {name: value[:, None] for name, value in dust.items() if name in model.dust.emission.priors}
        drawn |= {
            **galaxies.others,
            **setting.attenuation,
            **history.values,
            "metallicity": setting.metallicity[:, None],
        }
        return cls(
            drawn,
            galaxies.stars.formed,
            np.minimum(AGE_EDGES, history.age * GYR),
            stars + emission + agn,
            variance * galaxies.others["error_scale"] ** 2,
            stars,
            agn,
            unattenuated,
            emitted,
            starlight.fmu,
            galaxies.nuclear_luminosity(starlight),
            10 ** dust["log_mdust"],
            np.column_stack([np.zeros(count), np.where(possible, 0, -np.inf), np.zeros(count)]),
        )

    def values(self, model: SEDModel, log_mass: Floats) -> dict[str, Floats]:
        """Each of the model's `parameters`, for galaxies of these log10 masses."""
        drawn = self.drawn
        diffuse, clouds = model.stars.attenuation(np.array([[V_BAND]]), drawn)
        if "patchiness" in drawn:
            diffuse = drawn["mu"] * drawn["tau_v"]
        columns = {"tau_v": diffuse + clouds, "tau_v_ism": diffuse, **drawn, **model.dust.mixture(drawn)[0]}
        log_ldust = np.log10(self.emitted)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = {
                **{name: column[:, 0] for name, column in columns.items()},
                **history_values(self.formed, self.edges, model.is_flexible),
                "log_mstar": 0.0,
                "log_ldust": log_ldust,
                "log_mdust": log_ldust + np.log10(self.dust_mass),
                "fmu_sfh": self.fmu,
                "a_v": -2.5 * np.log10(np.maximum(self.stars[:, V] / self.unattenuated[:, V], TINY)),
                "f_agn": self.agn[:, INFRARED] / self.flux[:, INFRARED],
                "f_agn_mir": self.agn[:, MID_INFRARED] / self.flux[:, MID_INFRARED],
                "log_lagn": np.where(self.nuclear > 0, np.log10(self.nuclear), np.nan),
            }
        return {p.name: values[p.name] + p.scaled * log_mass for p in model.parameters}
