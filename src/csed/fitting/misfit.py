"""Quick Gaussian stand-ins for the likelihood of one side of a pair, with the other side summed over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csed.arrays import Floats
from csed.fitting.importance import moments
from csed.fitting.pairs import Data, PairSums
from csed.models.library import BandFluxes

CAUTION = 1.3  # on every variance, so that draws reach a little beyond the posterior
NEGLIGIBLE = 0.3  # a mean contribution to chi2
# How far starlight in the bands that see dust may be from the best pair's: all together, and each alone.
STARLIGHT_ERRORS = 0.05, 0.03
UNSEEN = 0.01  # the mean chi2 between the histories and their sums of episodes
MOST_EPISODES = 24  # more would be finer than the rough responses are
IN_CACHE = 2**16  # numbers


@dataclass(frozen=True, eq=False)
class Misfit:
    """Chi2, at the best scale, of ``design @ features`` against a target with correlated Gaussian errors.

    Given the features of some `typical` models, it ignores the directions in which they all fit, which in
    many bands are most of them.
    """

    design: Floats
    target: Floats
    covariance: Floats
    typical: Floats | None = None

    @cached_property
    def _rotated(self) -> Floats:
        # As in the core, the first coordinate lies along the target and the others across it.
        root = np.linalg.cholesky(CAUTION * self.covariance)
        columns = np.column_stack([self.target, self.design])
        # A band that was not measured needs no coordinate.
        used = np.append(True, self.design.any(axis=0))
        triangle = np.linalg.qr(np.linalg.solve(root, columns[:, used])).R
        rotated = np.zeros((len(triangle), len(used)))
        rotated[:, used] = triangle * np.copysign(1, triangle[0, 0])
        if self.typical is not None:
            coordinates = rotated[:, 1:] @ self.typical
            residuals = np.clip(
                coordinates[1:] * (rotated[0, 0] / np.maximum(coordinates[0], 1e-100)), -30, 30
            )
            variance, directions = np.linalg.eigh(residuals @ residuals.T / residuals.shape[1])
            rotated = np.vstack([rotated[0], directions[:, variance > NEGLIGIBLE].T @ rotated[1:]])
        return rotated.astype(np.float32)

    def _chi2(self, along: Floats, apart: Floats) -> Floats:
        """From the first coordinate and the sum of the others' squares. It overwrites both."""
        np.maximum(along, 0, out=along)
        np.maximum(apart, 1e-30, out=apart)
        along *= along
        along += apart
        apart /= along
        apart *= self._rotated[0, 0] ** 2
        return apart

    def __call__(self, features: Floats, response: Floats | None = None) -> Floats:
        """Of models whose features have the shape (features, models).

        With the `response` of one setting, of shape (features, ages), it takes histories in their place.
        """
        design = self._rotated[:, 1:]
        coordinates = (design if response is None else design @ response) @ features
        return self._chi2(coordinates[0], np.einsum("km,km->m", coordinates[1:], coordinates[1:]))

    def _coordinates(self, responses: Floats) -> Floats:
        """Of shape (coordinates, episodes, settings)."""
        rows = self._rotated[:, 1:] @ responses.reshape(len(responses), -1)
        return rows.reshape(-1, *responses.shape[1:])

    def of_products(self, responses: Floats, amounts: Floats) -> Floats:
        """Of shape (settings, histories), from the `Responses` and the amounts of a few episodes."""
        rows = self._coordinates(responses)
        # The sum of squares is a quadratic form in the amounts, so it too is one matrix product.
        first, second = np.tri(len(amounts)).nonzero()
        form = np.einsum("kis,kjs->ijs", rows[1:], rows[1:])[first, second]
        # The excess on the diagonal outweighs rounding, which could make a faint model seem to fit.
        factors = np.where(first == second, np.float32(1 + 1e-6), np.float32(2))
        products = factors[:, None] * amounts[first] * amounts[second]
        chi2 = np.empty((rows.shape[2], amounts.shape[1]), np.float32)
        step = max(IN_CACHE // amounts.shape[1], 1)
        for part in (slice(start, start + step) for start in range(0, len(chi2), step)):
            self._chi2(rows[0, :, part].T @ amounts, np.matmul(form[:, part].T, products, chi2[part]))
        return chi2

    def episodes(self, responses: Floats, formed: Floats) -> tuple[Floats, Floats]:
        """A few episodes of which some histories are sums, as far as the data can tell in some settings.

        `responses` are to single age bins, and `formed` has the shape (ages, histories). Returns the mass
        that each episode forms, of either sign, as (ages, episodes), and their amounts, as (episodes,
        histories). They are the leading singular vectors of the product of the two, about ten of them.
        """
        rows, histories = self._coordinates(responses).astype(float), formed.astype(float)
        # Scale each history and then each setting to the data, so that what is left out is in units of chi2.
        histories /= np.maximum(np.abs(rows[0].mean(axis=1) @ histories), 1e-100)
        rows *= self._rotated[0, 0] / np.maximum(np.abs(histories.mean(axis=1) @ rows[0]), 1e-100)
        side_by_side = np.concatenate(rows, axis=1)
        seen = side_by_side @ side_by_side.T / rows.shape[2]
        spread = histories @ histories.T / histories.shape[1]
        root = np.linalg.cholesky(spread + np.diag(1e-9 * spread.diagonal() + 1e-100))
        power, directions = np.linalg.eigh(root.T @ seen @ root)
        kept = slice(-int(np.clip(np.count_nonzero(power.cumsum() > UNSEEN), 1, MOST_EPISODES)), None)
        episodes = root @ directions[:, kept]
        # With a largest mass of 1, as in the histories, nothing overflows single precision.
        largest = np.abs(episodes).max(axis=0)
        measures = seen @ episodes * (largest / np.maximum(power[kept], 1e-100))
        return (episodes / largest).astype(np.float32), measures.T.astype(np.float32) @ formed

    def allowing(self, features: Floats) -> Misfit:
        """A looser one, which forgives what changes along the last axis of (features, cases, variants)."""
        models = np.tensordot(self.design, features, 1)
        matched = np.linalg.solve(self.covariance, self.target)
        models *= matched @ self.target / np.maximum(np.tensordot(matched, models, 1), 1e-100)
        changes = np.clip(models - np.median(models, axis=2, keepdims=True), -30, 30).reshape(len(models), -1)
        return replace(self, covariance=2 * self.covariance + changes @ changes.T / changes.shape[1])


class Guides:
    """The two misfits for one galaxy, near the best pair that the library has for it."""

    def __init__(self, fluxes: BandFluxes, data: Data, plain: PairSums) -> None:
        self._sees_stars, self._sees_dust, self._scale = fluxes.sees_stars, fluxes.sees_dust, plain.scale
        per_mass = 10.0 ** float(fluxes.stars.values["log_ldust"][plain.best_star])
        self._luminosity = max(per_mass, 1e-6) * plain.scale
        stars, dust = np.zeros((2, len(data.flux)))
        stars[fluxes.sees_stars] = fluxes.star_flux[:, plain.best_star].astype(float) * plain.scale
        dust[fluxes.sees_dust] = fluxes.dust_flux[:, plain.best_dust].astype(float) * self._luminosity
        # A limit counts as a measurement if the best pair presses against it, and otherwise not at all.
        used = np.isfinite(data.flux) & ~(data.is_limit & (stars + dust < data.flux - data.error))
        self._per_error = np.where(used, 1 / data.error, 0)
        self._data = np.where(used, data.flux / data.error, 0)
        self._stars = np.where(used, stars / data.error, 0)

    def dust(self) -> Misfit:
        """For the band fluxes of dust models, with a free luminosity."""
        stars, (together, alone) = self._stars * self._sees_dust, STARLIGHT_ERRORS
        return Misfit(
            np.diag(self._per_error * self._luminosity)[:, self._sees_dust],
            self._data * self._sees_dust - stars,
            np.diag(1 + (alone * stars) ** 2) + together**2 * np.outer(stars, stars),
        )

    def stars(self, dust_flux: Floats, fmu_ir: Floats, weight: Floats, window: float) -> Misfit:
        """For stellar band fluxes and then the total and diffuse absorbed light, given weighted dust models.

        Energy balance enters as one more datum: the two f_mu differ by zero, within the window's spread.
        """
        spread = window / np.sqrt(3) + 1e-3
        per_error = np.diag(np.append(self._per_error, 1 / spread))
        dust = per_error[:, np.append(self._sees_dust, True)] @ np.vstack(
            [dust_flux.astype(float) * self._luminosity, -fmu_ir]
        )
        mean, covariance = moments(dust.T, weight)
        absorbed = np.column_stack([mean, per_error[:, -1]]) / self._luminosity
        design = np.hstack([per_error[:, np.append(self._sees_stars, False)], absorbed]) * self._scale
        return Misfit(design, np.append(self._data, 0), np.eye(len(mean)) + covariance)
