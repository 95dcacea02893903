"""A model's templates seen through a set of filters at any redshift: small tables, with no spectra."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise

import numpy as np

from csed.arrays import Floats, Ints
from csed.errors import NoFitError
from csed.models.attenuation import V_BAND
from csed.models.coverage import Coverage
from csed.models.grids import STELLAR_WAVELENGTH, cell_edges
from csed.models.igm import lyman_alpha_transmission
from csed.models.infrared import Piece
from csed.models.priors import uniform_variates
from csed.models.projection import JANSKY_IN_CGS
from csed.models.quadrature import Quadrature, gauss_nodes
from csed.models.sed_model import SEDModel
from csed.models.stars import V_RANGE
from csed.models.templates import Templates
from csed.photometry.bands import Filter
from csed.photometry.lines import members

# Where the ranges of rest wavelength (Å) that hold all the light begin, and the nodes that each needs. The
# 2175 Å bump has its own. Those in the infrared are only for populations with that share of light there.
ALL_LIGHT: dict[float, int] = {0: 2, 912: 2, 1800: 1, 2050: 1, 2300: 1, 2700: 3, 9000: 2}
INFRARED_LIGHT, INFRARED_SHARE = {5e4: 2, 5e5: 2, 5e6: 2}, 0.05
# After the filters come these ranges of rest wavelength, each with one node.
V, INFRARED, MID_INFRARED = -3, -2, -1
REPORTED_RANGES = ((*V_RANGE, V_BAND), (8e4, 1e7, 1.2e5), (5e4, 1.5e5, 7e4))
# Tables hold fluxes in these multiples of Lsun/Hz, so that single precision can square them.
BAND_UNIT, LINE_UNIT = 1e-15, 1e-25

NODE_COUNTS = (1, 2, 3, 4, 6, 8)
# A band gets enough nodes to be this accurate behind the dust of so many draws from the priors, as long as
# that much of its light is left.
TOLERANCE, TRIAL_DRAWS, DARKEST = 0.006, 128, 2e-3
DUSTY = 5.0  # µm: beyond this, dust that is thick enough to redden a band's starlight also outshines it
COUNT_STEP = 0.1  # in ln(1 + z), between the redshifts at which that is tried


@dataclass(frozen=True, eq=False)
class BandTables:
    """The tables at one redshift. The bands are the filters, and then `REPORTED_RANGES`.

    Attributes
    ----------
    templates
        With columns for all the light, and then for each band's nodes.
    ends
        Where each band's columns begin, and where the last one's end.
    observed
        For each column, whether its wavelength is fixed in the observer's frame.
    dust_weights
        What multiplies a dust spectrum to give each band.
    """

    redshift: float
    templates: Templates
    ends: Ints
    observed: Floats
    dust_weights: Floats

    @cached_property
    def members(self) -> Floats:
        """What sums the columns to bands."""
        column = np.arange(self.ends[-1])[:, None]
        return ((self.ends[:-1] <= column) & (column < self.ends[1:])).astype(np.float32)

    @cached_property
    def dust_fluxes(self) -> Callable[[Piece], Floats]:
        """The bands of a piece of dust spectra."""
        return cache(partial(Piece.fluxes, weights=self.dust_weights, redshift=self.redshift))


class BandModel:
    """Makes the `BandTables` of a model and some filters.

    With `rest_frame` the filters move with the galaxy, and no intergalactic medium lies in between.
    """

    def __init__(self, model: SEDModel, filters: tuple[Filter, ...], rest_frame: bool = False) -> None:
        self.model, self.filters, self.rest_frame = model, filters, rest_frame
        self.units = np.array([*(LINE_UNIT if band.line else BAND_UNIT for band in filters), 1, 1, 1])
        lines = model.templates.lines
        self._coverage = Coverage(filters, STELLAR_WAVELENGTH[0], model.dust.wavelength[-1], lines)
        self._lines = [
            (k, len(STELLAR_WAVELENGTH) + lines.index(line))
            for k, band in enumerate(filters)
            if band.line
            for line in reversed(members(band.line))  # so that a blend is dimmed as its first member is
        ]
        self._counts_at = cache(self._try_counts)
        self._at_rest = cache(partial(self._project, 0.0))
        self._quadrature = lru_cache(8)(partial(Quadrature.of, filters))

    def counts(self, low: float, high: float) -> tuple[int, ...]:
        """How many nodes each filter needs between two redshifts."""
        low, high = (0, 0) if self.rest_frame else (low, high)
        steps = range(math.floor(math.log1p(low) / COUNT_STEP), math.ceil(math.log1p(high) / COUNT_STEP) + 1)
        return tuple(np.max([self._counts_at(step) for step in steps], axis=0).tolist())

    def at(self, redshift: float, counts: tuple[int, ...] | None = None) -> BandTables:
        """The tables at a redshift, by default with as few nodes as will do there."""
        counts = counts or self.counts(redshift, redshift)
        if self.rest_frame:
            return replace(self._at_rest(counts), redshift=redshift)
        return self._project(redshift, counts)

    def error_fractions(self, redshift: float) -> Floats:
        """Two rows, of the model's own error in each band's starlight and in its dust emission."""
        fractions = np.zeros((2, len(self.units)))
        fractions[:, : len(self.filters)] = self.model.noise.fractions(self.filters, redshift)
        return fractions

    def _project(self, shift: float, counts: tuple[int, ...]) -> BandTables:
        model, templates = self.model, self.model.templates
        if reason := self._coverage.fault(shift):
            raise NoFitError(reason)
        bands = self._quadrature(counts)
        sees_stars, sees_dust = model.conventions.band_classes(self.filters, shift)
        sizes, units = np.diff(bands.ends), self.units[: len(self.filters)]
        weights = np.zeros((bands.ends[-1], len(templates.wavelength)), np.float32)
        weights[:, : len(STELLAR_WAVELENGTH)] = bands.weights(STELLAR_WAVELENGTH, shift)
        if model.conventions.igm and not self.rest_frame:
            weights[:, : len(STELLAR_WAVELENGTH)] *= model.conventions.igm(STELLAR_WAVELENGTH, shift)
        wavelength, observed = (
            np.exp(bands.log_wavelength) / (1 + shift),
            np.full(len(weights), not self.rest_frame),
        )
        for band, place in self._lines:
            column = bands.ends[band]
            weights[column, place], wavelength[column], observed[column] = (
                JANSKY_IN_CGS,
                templates.wavelength[place],
                False,
            )
        weights *= (sees_stars / units).repeat(sizes)[:, None]

        (all_weights, all_nodes), (range_weights, range_nodes, dust_ranges) = self._all_light, self._ranges
        summed = templates.summed(
            np.concatenate([all_weights, weights, range_weights]),
            np.concatenate([all_nodes, wavelength, range_nodes]),
            np.repeat([1.0, 0.0], [len(all_nodes), len(weights) + len(range_nodes)]),
        )
        dust_weights = np.zeros((len(self.filters), len(model.dust.wavelength)))
        if sees_dust.any():
            dust = self._quadrature(tuple(sees_dust.astype(int).tolist()), dust=True)
            dust_weights[sees_dust] = dust.weights(model.dust.wavelength, shift) / units[sees_dust, None]
        return BandTables(
            shift,
            replace(summed, lyman_alpha=summed.lyman_alpha * lyman_alpha_transmission(shift)),
            len(all_nodes) + np.concatenate([bands.ends, bands.ends[-1] + np.arange(1, 4)]),
            np.concatenate([0 * all_nodes, observed, 0 * range_nodes]),
            np.concatenate([dust_weights, dust_ranges]),
        )

    @cached_property
    def _typical(self) -> Floats:
        """The spectra of the youngest and of old stars, with any nebula."""
        templates = self.model.templates
        metal = len(templates.stars) // 2
        spectra = templates.stars[metal, [0, -10]].astype(float)
        if self.model.nebulae:
            spectra[0] += self.model.stars.populations.ionising[metal, 0] * templates.nebulae[-3, metal]
        return spectra / (spectra @ templates.widths)[:, None] + 1e-30

    @cached_property
    def _all_light(self) -> tuple[Floats, Floats]:
        templates, weights, nodes = self.model.templates, [], []
        order = np.argsort(templates.wavelength)
        is_red = np.any(
            self._typical @ templates.light_weights(min(INFRARED_LIGHT), math.inf) > INFRARED_SHARE
        )
        ranges = {**ALL_LIGHT, **(INFRARED_LIGHT if is_red else {})}
        for (low, high), count in zip(pairwise([*ranges, math.inf]), ranges.values(), strict=True):
            inside = templates.light_weights(low, high)
            # Absorption is mostly of the bluer light.
            light = inside * self._typical.sum(axis=0) / templates.wavelength
            places, polynomials = gauss_nodes(np.log(templates.wavelength[order]), light[order], count)
            weights.append(polynomials[:, order.argsort()] * inside)
            nodes.append(np.exp(places))
        return np.concatenate(weights, dtype=np.float32), np.concatenate(nodes)

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats, Floats]:
        edges = cell_edges(self.model.dust.wavelength)
        stars = [self.model.templates.light_weights(low, high) for low, high, _ in REPORTED_RANGES]
        dust = [np.diff(np.clip(edges, low, high)) for low, high, _ in REPORTED_RANGES]
        return np.array(stars, np.float32), np.array(REPORTED_RANGES)[:, 2], np.array(dust)

    @cached_property
    def _transmissions(self) -> Floats:
        """For the youngest and for old stars, of shape (2, draws, wavelengths)."""
        stars = self.model.stars
        diffuse, clouds = stars.setting(uniform_variates([0], TRIAL_DRAWS, stars.dimensions)).transmission(
            STELLAR_WAVELENGTH
        )
        return np.array([diffuse * clouds, diffuse])

    def _try_counts(self, step: int) -> list[int]:
        redshift = math.expm1(step * COUNT_STEP)
        sees_stars, _ = self.model.conventions.band_classes(self.filters, redshift)
        return [
            self._count(band, redshift) if sees else 0
            for band, sees in zip(self.filters, sees_stars, strict=True)
        ]

    def _count(self, band: Filter, redshift: float) -> int:
        if band.line or band.nominal_wavelength > DUSTY * (1 + redshift):
            return 1
        grid, igm = STELLAR_WAVELENGTH, self.model.conventions.igm
        spectra, errors = self._typical[:, : len(grid)], {}
        for count in NODE_COUNTS:
            quadrature = Quadrature.of((band,), (count,))
            weights = quadrature.weights(grid, redshift)
            used = np.flatnonzero(weights.any(axis=0))
            light = weights[:, used] * (igm(grid[used], redshift) if igm else 1) * spectra[:, None, used]
            exact = np.einsum("sdw,sw->sd", self._transmissions[:, :, used], light.sum(axis=1))
            share, below = np.modf(
                np.interp(
                    quadrature.log_wavelength - math.log1p(redshift),
                    np.log(grid),
                    np.arange(len(grid)) * (1 - 1e-9),
                )
            )
            low, high = (self._transmissions[:, :, below.astype(int) + k] for k in (0, 1))
            found = np.einsum("sdn,sn->sd", low + share * (high - low), light.sum(axis=2))
            # A band that has dropped out need not be right about what little is left of it.
            least = DARKEST * (weights[:, used].sum(axis=0) @ spectra[:, used].T)
            errors[count] = np.max(np.abs(found - exact) / (exact + least[:, None] + 1e-300))
            if errors[count] <= TOLERANCE:
                break
        # No number of nodes follows the light of a distant leak.
        return next(
            count for count, error in errors.items() if error <= max(TOLERANCE, 1.5 * min(errors.values()))
        )
