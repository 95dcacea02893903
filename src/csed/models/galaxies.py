"""A batch of model galaxies, and their light. The compiled sampler is tested against this physics."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csed.arrays import Bools, Floats
from csed.models.agn import OBSCURATIONS
from csed.models.grids import AGE_EDGES, interpolation_weights
from csed.models.histories import GYR, trend_edges
from csed.models.infrared import Terms
from csed.models.priors import draw
from csed.models.redshifts import Redshifts
from csed.models.sed_model import SEDModel
from csed.models.stars import Stars
from csed.models.templates import Templates, old_share, tilt_ramp


@dataclass(frozen=True, eq=False)
class Starlight:
    """The light of stars and nebulae, with a row for each galaxy and the columns of some `Templates`.

    Attributes
    ----------
    unattenuated, escaping
        Before and after dust.
    total, absorbed, fmu
        All that is emitted, what dust absorbs, and the diffuse medium's share of that.
    """

    unattenuated: Floats
    escaping: Floats
    total: Floats
    absorbed: Floats
    fmu: Floats


@dataclass(frozen=True, eq=False)
class Galaxies:
    """Galaxies of one solar mass of stars and remnants, at these points of a model's unit cube."""

    model: SEDModel
    unit: Floats

    @classmethod
    def at(
        cls, model: SEDModel, points: Floats, redshifts: Redshifts, redshift: Floats | None = None
    ) -> Galaxies:
        """At these standard normal points, each at the one of `redshifts` that is nearest to its own."""
        nodes = np.zeros(len(points), int) if redshift is None else redshifts.nearest(redshift)
        used, which = np.unique(nodes, return_inverse=True)
        age = model.conventions.cosmology.age
        ages = np.array([age(z) for z in redshifts.nodes[used]])[which]
        return cls(model, model.in_unit_cube(points, redshifts.nodes[nodes], ages, age(redshifts.low)))

    @cached_property
    def stars(self) -> Stars:
        """Their metallicities, histories and attenuation."""
        return self.model.stars(self.unit[:, : self.model.stars.dimensions])

    @cached_property
    def dust(self) -> tuple[dict[str, Floats], Terms]:
        """What is reported of their dust, and its spectra, for one solar luminosity."""
        return self.model.dust(self.unit[:, self.model.stars.dimensions :][:, : self.model.dust.dimensions])

    @cached_property
    def others(self) -> Mapping[str, Floats]:
        """The parameters that belong to no family, each as a column."""
        drawn = draw(
            self.model.others, self.unit[:, self.model.stars.dimensions + self.model.dust.dimensions :]
        )
        return {name: np.broadcast_to(value, (len(self.unit), 1)) for name, value in drawn.items()}

    def starlight(self, templates: Templates, lyman_alpha: Floats | float = 1.0) -> Starlight:
        """In the columns of `templates`, if the IGM passes this share of each galaxy's Lyman alpha."""
        others, setting, shares = self.others, self.stars.setting, self.stars.setting.shares
        young, old = self.stars.light(templates.stars)
        if self.model.others["old_uv"].high:
            old = old + others["old_uv"] * self._old_mass() * templates.old_uv
        escaping_line = np.zeros(1)
        if nebulae := self.model.nebulae:
            photons = self.stars.light(self.model.stars.populations.ionising[:, :, None])
            gas = interpolation_weights(others["log_u"][:, 0], nebulae.log_u)[:, :, None] * shares[:, None]
            nebula = others["strength"] * (
                gas.reshape(len(gas), -1) @ templates.nebulae.reshape(gas[0].size, -1)
            )
            escaping_line = (
                others["strength"] * others["lyman_alpha"] * lyman_alpha * (shares @ templates.lyman_alpha)
            )
            young, old = young + photons[0] * nebula, old + photons[1] * nebula
        brightness = 10 ** others["brightness"]
        young, old = (
            young * brightness,
            old * brightness * (1 + others["tilt"] * tilt_ramp(templates.wavelength)),
        )
        diffuse_depth, clouds_depth = setting.depths(templates.wavelength)
        diffuse, clouds, total = (
            np.exp(-diffuse_depth),
            np.exp(-clouds_depth),
            (young + old) @ templates.widths,
        )
        in_diffuse = (young * clouds + old) * -np.expm1(-diffuse_depth) @ templates.widths
        absorbed = np.maximum(in_diffuse + young * -np.expm1(-clouds_depth) @ templates.widths, 1e-12 * total)
        fmu = in_diffuse / absorbed
        if nebulae:
            young, old = (
                young + brightness * photons[0] * escaping_line,
                old + brightness * photons[1] * escaping_line,
            )
        return Starlight(young + old, (young * clouds + old) * diffuse, total, absorbed, fmu)

    def dust_luminosity(self, starlight: Starlight) -> Floats:
        """What their dust emits, heated by the stars and by any nucleus."""
        from_nucleus = (
            self.others["host_heating"][:, 0] * self.nuclear_luminosity(starlight) / starlight.total
        )
        return starlight.absorbed * (1 + from_nucleus) * 10 ** self.others["balance"][:, 0]

    def nuclear_luminosity(self, starlight: Starlight) -> Floats:
        """The bolometric luminosity of each nucleus, which is zero if there is none."""
        present = self.others["nucleus"] > 1 - self.model.agn_probability
        return (present * self.model.nuclear_ratio(self.others["nucleus"]))[:, 0] * starlight.total

    def nuclear_light(self, templates: Templates, starlight: Starlight) -> Floats:
        """In the columns of `templates`."""
        if not self.model.agn_probability:
            return np.zeros((len(self.unit), len(templates.wavelength)))
        colour, hot, cool, x_rays = (
            self.others[name] for name in ("disc_colour", "torus_hot", "torus_cool", "x_rays")
        )
        warm = self.others["covering"] / (1 + hot + cool)
        parts = np.hstack([1 - colour, colour, warm * hot, warm, warm * cool, x_rays])
        depths = interpolation_weights(np.log(self.others["obscuration"][:, 0]), np.log(OBSCURATIONS))
        shares = (parts[:, :, None] * depths[:, None]).reshape(len(parts), -1)
        return self.nuclear_luminosity(starlight)[:, None] * (
            shares @ templates.nuclei.reshape(shares.shape[1], -1)
        )

    def possible(self, starlight: Starlight, universe_age: Floats | float) -> Bools:
        """Which are younger than the universe, have dust that suits their stars, and pass every ceiling."""
        rules, dust = self.model.conventions, self.dust[0]
        values = {**dust, **(self.stars.values() if rules.ceilings.keys() - dust.keys() else {})}
        young = self.stars.star_formation.age[:, 0] * GYR <= universe_age * 1.00001
        return young & (np.abs(starlight.fmu - dust["fmu_ir"]) <= rules.window) & rules.allows(values)

    def _old_mass(self) -> Floats:
        history = self.stars.star_formation
        if not self.model.follows_trend:
            return self.stars.formed @ old_share(AGE_EDGES)[:, None]
        edges = trend_edges(history.age, history.values["steps"].shape[1] + 1)
        share = (np.diff(history.smooth(edges)) * old_share(edges * GYR)).sum(axis=1, keepdims=True)
        return share * self.stars.formed.sum(axis=1, keepdims=True)
