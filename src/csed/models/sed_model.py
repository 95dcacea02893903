"""All that a recipe says of a galaxy, as a map from standard normal variates to its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
lazy from scipy.special import ndtr

from csed.arrays import Floats
from csed.errors import NoFitError
from csed.models.conventions import Conventions
from csed.models.histories import GYR, trend
from csed.models.infrared import DustPrior
from csed.models.mass_function import TIE_MASSES, MassFunction
from csed.models.nebulae import Nebulae
from csed.models.noise import Noise
from csed.models.parameters import PARAMETERS, Parameter
from csed.models.priors import Prior, by_variate, draw
from csed.models.stars import StellarPrior
from csed.models.templates import Templates

REACH = 5.0  # a variate beyond this counts as this
# The parameters that belong to no family, by their section of a recipe: each one's value when it has no
# prior, and the limits of one.
OTHERS: dict[str, dict[str, tuple[float, float, float]]] = {
    "stars": {"brightness": (0, -1, 1), "tilt": (0, -0.9, 2), "old_uv": (0, 0, 1)},
    "nebular": {"log_u": (-3, -4, -1), "strength": (1, 0, 10), "lyman_alpha": (1, 0, 1)},
    "dust": {"balance": (0, -2, 2)},
    "agn": {
        "obscuration": (0.01, 0.01, 100),
        "disc_colour": (0.5, 0, 1),
        "covering": (0.4, 0, 5),
        "torus_hot": (0.5, 0, 100),
        "torus_cool": (0.5, 0, 100),
        "x_rays": (1, 0, 1e3),
        "host_heating": (0, 0, 10),
    },
    "noise": {"error_scale": (1, 0, 1e3)},
}
FIXED = {name: Prior(value, value) for keys in OTHERS.values() for name, (value, *_) in keys.items()}


@dataclass(frozen=True, eq=False)
class SEDModel:
    """The priors of a recipe and the physics behind them.

    A point has one variate for each of `variates`. Priors and families take them as points of the unit cube.

    Attributes
    ----------
    stars, dust
        As for a library.
    extra
        Parameters to report besides the standard ones.
    is_flexible
        Whether it is for the sampler alone, and so has no library of models.
    others
        A prior for each of `OTHERS`, and for ``nucleus``, which gives one above ``1 - agn_probability``.
    nebulae
        If they have free parameters, and so are not in the stars' own spectra.
    """

    stars: StellarPrior
    dust: DustPrior
    conventions: Conventions
    extra: tuple[Parameter, ...] = ()
    is_flexible: bool = False
    others: Mapping[str, Prior] = field(default_factory=lambda: FIXED | {"nucleus": Prior(0, 0)})
    nebulae: Nebulae | None = None
    agn_probability: float = 0.0
    agn_luminosity: Prior = field(default_factory=lambda: Prior(1, 1))
    noise: Noise = field(default_factory=Noise)
    mass_function: MassFunction = field(default_factory=MassFunction)
    mass_ties: bool = True

    def without_mass_priors(self) -> SEDModel:
        """For part of a galaxy, to which neither the mass function nor any relation with mass applies."""
        return replace(self, mass_function=MassFunction(), mass_ties=False)

    @property
    def sections(self) -> list[Mapping[str, Prior]]:
        """The priors, in the groups that take their variates one after another."""
        return [*self.stars.sections, *self.dust.sections, self.others]

    @cached_property
    def variates(self) -> list[tuple[str, Prior]]:
        """The name and prior of each."""
        return [each for priors in self.sections for each in by_variate(priors)]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """What a fit reports, in the order of the results."""
        middle = np.full((1, self.stars.dimensions + self.dust.dimensions), 0.5)
        names = {"log_mstar", "log_mdust", *self.stars(middle[:, : self.stars.dimensions]).values()}
        names |= self.dust.mixture(draw(self.dust.emission.priors, middle))[0].keys()
        names |= {"t50", "t90"} if self.is_flexible else set()
        names |= {"f_agn", "f_agn_mir", "log_lagn"} if self.agn_probability else set()
        return (*(parameter for name, parameter in PARAMETERS.items() if name in names), *self.extra)

    @cached_property
    def templates(self) -> Templates:
        """The spectra of its stars, nebulae and nuclei."""
        return Templates.of(self.stars.populations, self.nebulae, self.agn_probability > 0)

    @cached_property
    def drifts(self) -> Floats:
        """How far each variate moves for each unit of ln(1 + z)."""
        return np.array([prior.with_redshift for _, prior in self.variates])

    @cached_property
    def ties(self) -> Floats:
        """How far each variate's mean moves for each dex of mass."""
        return np.array([prior.with_mass * self.mass_ties for _, prior in self.variates])

    @cached_property
    def age_variate(self) -> int | None:
        """The position of the history's ``age``, unless that is fixed."""
        return next(
            (k for k, (_, p) in enumerate(self.variates) if p is self.stars.history.priors.get("age")), None
        )

    @property
    def follows_trend(self) -> bool:
        """Whether the history's age is that of the universe."""
        return self.stars.history.function is trend

    def young_enough(self, universe_age: float) -> float:
        """The share of the prior on ``age`` that a universe of this age (yr) allows."""
        age = self.stars.history.priors.get("age")
        if not (share := age.below(universe_age / GYR) if age else 1.0):
            raise NoFitError("every model is older than the universe at this redshift")
        return share

    @property
    def agn_threshold(self) -> float:
        """The value above which the normal variate behind ``nucleus`` gives one."""
        return -NormalDist().inv_cdf(min(max(self.agn_probability, 1e-12), 1 - 1e-12))

    def nuclear_ratio(self, nucleus: Floats) -> Floats:
        """A nucleus's luminosity over the stars', if there is one.

        One variate decides both, so the faintest nuclei lie next to none and the sampler passes between.
        """
        rank = np.maximum(1 - (1 - nucleus) / (self.agn_probability or 1), 0)
        return np.broadcast_to(self.agn_luminosity(rank.reshape(-1, 1)), (rank.size, 1)).reshape(rank.shape)

    def means(self, log_mass: Floats) -> Floats:
        """Of the variates, for galaxies of these log10 masses."""
        return np.outer(np.clip(log_mass, TIE_MASSES[0], TIE_MASSES[2]) - TIE_MASSES[1], self.ties)

    def in_unit_cube(self, points: Floats, redshift: Floats, universe_age: Floats, oldest: float) -> Floats:
        """Where points lie at these redshifts and ages of the universe, if none is over `oldest`."""
        shifted = points[:, : len(self.variates)] + np.outer(np.log1p(redshift), self.drifts)
        unit = ndtr(np.clip(shifted, -REACH, REACH))
        if self.follows_trend:
            unit[:, self.age_variate] = np.interp(
                universe_age / GYR, self.stars.history.priors["age"].span, (0, 1)
            )
        elif self.age_variate is not None:
            unit[:, self.age_variate] *= self.young_enough(oldest)
        return unit.astype(np.float32)
