"""Draws stellar and dust models from a library's priors, near one galaxy's data.

Every draw carries the prior weight that it stands for, and the core then sums over the new pairs with the
true likelihood. All that is here only decides where the draws go, so its approximations cost efficiency and
add no bias. Light is linear in a history, which makes it cheap to try each of many histories in each of many
settings (metallicity and attenuation): that is a matrix product.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from csed.arrays import Floats, Ints
from csed.fitting.importance import Coordinates, Proposal, tempered, thin
from csed.fitting.misfit import Guides, Misfit
from csed.models.built import BuiltLibrary
from csed.models.conventions import Conventions
from csed.models.fresh import FreshModels
from csed.models.grids import AGE_EDGES
from csed.models.histories import GYR
from csed.models.library import BandFluxes, Models
from csed.models.priors import uniform_variates
from csed.models.stars import StellarPrior
from csed.threads import shared_cache

MEMBERS = 50_000  # of the library, on each side, among which the first proposal is sought
NEAREST = 500  # of those, from which it is made
POOL, POOL_SEED = 50_000, [0, 2]  # the histories to choose from
RULED_OUT = np.float32(1e9)  # the chi2 of a model above one of the library's ceilings
FINAL_TEMPERATURE = 1.3  # above 1, so that no kept model stands for far more than the others

# Which age bins make up each of some wider ones, and their shares of its mass at a constant rate.
_WIDE_BINS = np.eye(len(AGE_EDGES) // 2, dtype=np.float32).repeat(2, axis=0)[1:]
_EVENLY = _WIDE_BINS * np.diff(AGE_EDGES)[:, None]
_EVENLY = (_EVENLY / _EVENLY.sum(axis=0)).astype(np.float32)


@dataclass(frozen=True)
class _Effort:
    """How much is drawn."""

    dust: tuple[int, ...]  # models in each round
    stars: tuple[tuple[int, int], ...]  # settings in each round, and histories tried in each of them
    kept: int  # models of each side, for the sum


# The first suffices for the three settings of the classic priors. Each further one costs efficiency.
USUAL = _Effort((500, 1500), ((32, 1800), (150, 350), (700, 170)), 500)
THOROUGH = _Effort(
    (800, 1500, 2000, 6000), ((64, 4000), (300, 900), (400, 500), (600, 400), (2400, 400)), 1200
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The stellar or the dust models that were drawn.

    Attributes
    ----------
    flux
        As in `BandFluxes`.
    variates, prior
        The point of the unit cube that each comes from, and the prior weight that it stands for.
    origins
        For each way in which they are not independent, which draw each shares with others.
    """

    models: Models
    flux: Floats
    variates: Floats
    prior: Floats
    origins: tuple[Ints, ...] = ()


class Sampler:
    """Draws from one library's priors."""

    def __init__(self, library: BuiltLibrary, conventions: Conventions) -> None:
        self._library, self._conventions, self._pool = library, conventions, _history_pool(library)
        self._broad_dust = Proposal.broad(Coordinates(library.dust_prior.variate_priors, power=0.8))
        self._broad_setting = Proposal.broad(Coordinates(library.stellar_prior.setting_priors, power=0.1))
        self._effort = USUAL if len(self._broad_setting.mean) <= 3 else THOROUGH

        stars, dust = library.emission.stars.values, library.emission.dust.values
        absorbed = 10 ** stars["log_ldust"][:MEMBERS]
        self._absorbed = np.array([absorbed, absorbed * stars["fmu_sfh"][:MEMBERS]])
        self._dust_penalty = RULED_OUT * ~conventions.allows(dust)[:MEMBERS]
        self.youngest = float(self._pool.age[0])

    def draw(
        self, guides: Guides, fluxes: BandFluxes, fresh: FreshModels, generator: np.random.Generator
    ) -> tuple[Sample, Sample]:
        """Stellar and dust models. The `fluxes` are the members', and must allow an age of `youngest`."""
        dust, weight = self._dust(guides.dust(), fluxes, fresh, generator)
        misfit = guides.stars(dust.flux, dust.models.values["fmu_ir"], weight, self._conventions.window)
        return self._stars(misfit, fluxes, fresh, generator), dust

    def _dust(
        self, misfit: Misfit, fluxes: BandFluxes, fresh: FreshModels, generator: np.random.Generator
    ) -> tuple[Sample, Floats]:
        """Dust models, and roughly their probabilities."""
        chi2 = misfit(fluxes.dust_flux[:, :MEMBERS]) + self._dust_penalty
        proposal, _ = _near_members(self._broad_dust, self._library.dust_variates, chi2)
        for count in self._effort.dust:
            draws = proposal.draw(count, generator)
            values, flux = fresh.dust(draws.variates)
            chi2 = misfit(flux) + RULED_OUT * ~self._conventions.allows(values)
            weight = tempered(chi2, [draws.prior], wanted=30)
            proposal = proposal.adapted(draws.points, weight)
        picks, chance = thin(
            tempered(chi2, [draws.prior], 30, FINAL_TEMPERATURE), self._effort.kept, generator
        )
        models = _models({name: value[picks] for name, value in values.items()}, like=fluxes.dust)
        sample = Sample(models, flux.take(picks, axis=1), draws.variates[picks], draws.prior[picks] / chance)
        return sample, weight[picks] / chance

    def _stars(
        self, misfit: Misfit, fluxes: BandFluxes, fresh: FreshModels, generator: np.random.Generator
    ) -> Sample:
        pool, members = self._pool, self._library.star_variates
        features = np.vstack([fluxes.star_flux[:, :MEMBERS], self._absorbed])
        # Members that are too old for this redshift still show which settings fit.
        proposal, nearest = _near_members(self._broad_setting, members, misfit(features))
        misfit = replace(misfit, typical=features[:, nearest[:200]])

        # Choose from the pool in the central setting, forgiving what the other settings would change.
        (settings, histories), *later_rounds = self._effort.stars
        draws = proposal.draw(settings, generator)
        by_age = fresh.responses(np.eye(len(pool.formed)))(np.vstack([proposal.centre, draws.variates]))
        best = _Histories.at(self._library.stellar_prior, members[nearest[:4]])
        young_enough = pool.in_wide_bins[:, : pool.age.searchsorted(fluxes.max_age, side="right")]
        chi2 = misfit.allowing(best.formed.T @ by_age)(young_enough, by_age[..., 0] @ _EVENLY)
        closeness = 1 / (1 + (chi2 - chi2.min()) / 10)
        chosen, chance = thin(np.square(np.square(closeness)) * closeness, histories, generator)
        stands_for = 1 / chance

        episodes, amounts = misfit.episodes(by_age[..., 1:], pool.formed.take(chosen, axis=1))
        respond = fresh.responses(episodes)
        responses: Floats = episodes.T @ by_age[..., 1:]
        for settings, histories in later_rounds:
            priors = draws.prior[:, None], stands_for
            weight = tempered(misfit.of_products(responses, amounts), priors, 8, temperature=2)
            proposal = proposal.adapted(draws.points, weight.sum(axis=1).astype(float))
            picks, chance = thin(weight.sum(axis=0), histories, generator)
            chosen, stands_for, amounts = chosen[picks], stands_for[picks] / chance, amounts[:, picks]
            draws = proposal.draw(settings, generator)
            responses = respond(draws.variates)

        priors = draws.prior[:, None], stands_for
        weight = tempered(misfit.of_products(responses, amounts), priors, 0, FINAL_TEMPERATURE)
        picks, chance = thin(weight.ravel(), self._effort.kept, generator)
        setting, history = np.divmod(picks, len(chosen))
        variates = pool.variates[chosen[history]]
        variates[:, : len(proposal.mean)] = draws.variates[setting]
        values, flux = fresh.stars(variates)
        prior = draws.prior[setting] * stands_for[history] / chance
        return Sample(_models(values, like=fluxes.stars), flux, variates, prior, (setting, history))


@dataclass(frozen=True, eq=False)
class _Histories:
    variates: Floats
    age: Floats  # yr
    formed: Floats  # the share of the mass in each age bin, of shape (ages, histories)

    @cached_property
    def in_wide_bins(self) -> Floats:
        """As `formed`, but with half as many ages to read."""
        return _WIDE_BINS.T @ self.formed

    @classmethod
    def at(cls, prior: StellarPrior, variates: Floats) -> _Histories:
        age, formed = np.empty(len(variates)), np.empty((len(AGE_EDGES) - 1, len(variates)), np.float32)
        # In batches that stay in the processor's cache.
        for start in range(0, len(variates), 1000):
            batch = slice(start, start + 1000)
            histories = prior.star_formation(variates[batch])
            mass = histories.in_age_bins().T
            age[batch], formed[:, batch] = histories.age[:, 0] * GYR, mass / mass.sum(axis=0)
        return cls(variates, age, formed)


@partial(shared_cache, size=2)
def _history_pool(library: BuiltLibrary) -> _Histories:
    """In order of age."""
    prior = library.stellar_prior
    variates = uniform_variates(POOL_SEED, POOL, prior.dimensions)
    age = replace(prior, burst=None).star_formation(variates).age[:, 0]
    return _Histories.at(prior, variates[np.argsort(age, kind="stable")])


def _near_members(broad: Proposal, variates: Floats, chi2: Floats) -> tuple[Proposal, Ints]:
    """A first proposal from the library's members that fit best, and those members, the best first."""
    nearest = np.argpartition(chi2, min(NEAREST, len(chi2) - 1))[:NEAREST]
    nearest = nearest[np.argsort(chi2[nearest])]
    points = broad.coordinates.of(variates[nearest, : len(broad.mean)])
    return broad.adapted(points, tempered(chi2[nearest], [], wanted=30), memory=0.02), nearest


def _models(values: dict[str, Floats], like: Models) -> Models:
    return Models(np.arange(1, len(next(iter(values.values()))) + 1), values, like.extra)
