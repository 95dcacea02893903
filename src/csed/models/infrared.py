"""Dust models from points of the unit cube: their spectra, masses, radio emission and the CMB."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import ClassVar

import numpy as np

from csed.arrays import Floats, Ints
from csed.compiled import core
from csed.errors import InputError
from csed.models.conventions import SOLAR_LUMINOSITY
from csed.models.dust import MICRON, Greybody, Mixture, Template, greybody, occupation, unit_luminosity
from csed.models.grids import log_grid
from csed.models.priors import Family, Prior, dimensions, draw, scalars
from csed.photometry.bands import LIGHT_SPEED

DUST_WAVELENGTH = MICRON * log_grid([1.0, 3.0, 18.0, 5e3], [30, 200, 50])
RADIO_WAVELENGTH = np.r_[DUST_WAVELENGTH[:-1], MICRON * log_grid([5e3, 1e7], [25])]
TEMPERATURE_STEP = 0.01  # in ln T; interpolating over it is accurate to 0.1% down to a hundredth of the peak
PIECE_ROWS = 16  # temperatures
CMB_TEMPERATURE = 2.7255  # K

SOLAR_MASS = 1.989e33  # g
KAPPA, KAPPA_WAVELENGTH = 0.77, 850 * MICRON  # cm2/g
FIRST_RADIATION_CONSTANT = 1.191042972e-5  # 2 h c**2, erg cm2/s
SMALL_GRAINS = 1.117  # the official library's dust mass over that of its greybodies

# The infrared-radio correlation: q = log10(L(42.5-122.5 µm) / 3.75e12 Hz / L_nu(1.4 GHz)).
FIR_RANGE, FIR_FREQUENCY, RADIO_FREQUENCY = (42.5 * MICRON, 122.5 * MICRON), 3.75e12, 1.4e9
RADIO_PARTS = ((0.1, -0.1), (0.9, -0.8))  # share at 1.4 GHz and slope in L_nu: free-free, synchrotron

_Term = tuple[Ints | int, Floats | float]  # each model's row of a basis, and its share


@dataclass(frozen=True, eq=False)
class Basis:
    """The spectra that dust models are sums of.

    Attributes
    ----------
    basis
        Of shape (rows, wavelengths).
    temperature, beta
        Of each row that the microwave background heats and outshines; the temperature of others is zero.
    """

    wavelength: Floats
    basis: Floats
    temperature: Floats
    beta: Floats

    @cached_property
    def _emissivity(self) -> Floats:
        """Each heated row without its dependence on the temperature."""
        heated = self.temperature[:, None] > 0
        return self.basis / occupation(self.wavelength, np.where(heated, self.temperature[:, None], 1))

    def basis_at(self, redshift: float, rows: Ints | slice = slice(None)) -> Floats:
        """Rows of the basis, heated by the microwave background and seen against it."""
        basis, heated = self.basis[rows], self.temperature[rows] > 0
        if not heated.any():
            return basis
        intrinsic, power = self.temperature[rows][heated, None], 4 + self.beta[rows][heated, None]
        background = CMB_TEMPERATURE * (1 + redshift)
        warmed = (intrinsic**power + background**power - CMB_TEMPERATURE**power) ** (1 / power)
        contrast = occupation(self.wavelength, warmed) - occupation(self.wavelength, background)
        basis = basis.copy()
        basis[heated] = self._emissivity[rows][heated] * contrast
        return basis

    def fluxes(self, weights: Floats, redshift: float) -> Floats:
        """Of shape (bands, rows), for weights of shape (bands, wavelengths)."""
        return product(weights, self.basis_at(redshift).T)


@dataclass(frozen=True, eq=False)
class BasisSpectra(Basis):
    """`Spectra` that are each a sum of a few rows of one small basis. See `Terms` for the other fields."""

    rows: Ints
    shares: Floats
    batch: ClassVar[int] = 1

    def spectrum(self, index: int, redshift: float = 0.0) -> Floats:
        """One model's spectrum."""
        return self.shares[:, index] @ self.basis_at(redshift, self.rows[:, index])

    def project(self, weights: Floats, redshifts: Floats, threads: int) -> Floats:
        """See `Spectra.project`."""
        tables = map(self.fluxes, weights, redshifts, strict=True)
        return np.array([_sums(table, self.rows, self.shares) for table in tables])


@dataclass(frozen=True, eq=False)
class Piece(Basis):
    """A few rows that every basis which needs them shares, so what follows from them can be cached.

    `totals` holds the dust mass and the luminosity in `FIR_RANGE` of each, and has the shape (2, rows).
    """

    totals: Floats


@dataclass(frozen=True, eq=False)
class Terms:
    """Dust models as sums of the rows of some `pieces`, laid end to end.

    `rows` and `shares` have the shape (terms, models).
    """

    pieces: list[Piece]
    rows: Ints
    shares: Floats

    def sums(self, of_piece: Callable[[Piece], Floats]) -> Floats:
        """Quantities that are linear in the spectrum, of shape (quantities, models), from those of rows."""
        return _sums(np.concatenate(list(map(of_piece, self.pieces)), axis=1), self.rows, self.shares)

    def spectra(self) -> BasisSpectra:
        """The same models with a basis of their own."""
        columns = zip(*((piece.basis, piece.temperature, piece.beta) for piece in self.pieces), strict=True)
        basis, temperature, beta = map(np.concatenate, columns)
        return BasisSpectra(self.pieces[0].wavelength, basis, temperature, beta, self.rows, self.shares)


@dataclass(frozen=True, eq=False)
class DustPrior:
    """Maps the unit cube to dust models. Uniform points give models that follow the recipe's priors.

    The last variate is that of `q_ir`, if there is radio emission and it is not fixed.
    """

    emission: Family
    q_ir: Prior | None
    cmb: bool

    @property
    def dimensions(self) -> int:
        """How many variates a model needs."""
        return sum(map(dimensions, self.sections))

    @property
    def sections(self) -> list[Mapping[str, Prior]]:
        """The priors, in the groups that take their variates one after another."""
        return [self.emission.priors, {"q_ir": self.q_ir} if self.q_ir else {}]

    @property
    def wavelength(self) -> Floats:
        """Of the spectra, in Å."""
        return _wavelength(bool(self.q_ir))

    def mixture(self, drawn: Mapping[str, Floats]) -> tuple[dict[str, Floats], Mixture]:
        """What is reported of the models with these parameters, but for their masses, and their parts."""
        mixture = self.emission(self.wavelength, drawn)
        if not isinstance(mixture, Mixture):
            raise InputError("dust.family must return a Mixture")
        return {**drawn, **mixture.values, "fmu_ir": mixture.fmu}, mixture

    def __call__(self, variates: Floats) -> tuple[dict[str, Floats], Terms]:
        """The `Models.values` and spectra of the models at these points, of shape (models, `dimensions`)."""
        count = len(variates)
        values, mixture = self.mixture(draw(self.emission.priors, variates))
        terms = self._terms(mixture.parts, count)
        mass, far_infrared = terms.sums(lambda piece: piece.totals)
        values = scalars(values, count)
        values["log_mdust"] = np.log10(SMALL_GRAINS * mass)
        if self.q_ir:
            values["q_ir"] = np.broadcast_to(self.q_ir(variates[:, -1:])[:, 0], count)
            terms.shares[-1] = far_infrared / FIR_FREQUENCY / 10 ** values["q_ir"]
        return {name: value.astype(np.float32) for name, value in values.items()}, terms

    def _terms(self, parts: Sequence[Greybody | Template], count: int) -> Terms:
        """Radio emission comes last, with no share as yet."""
        expansions = [self._expand(part) for part in parts]
        if self.q_ir:
            expansions.append(([_radio()], [(0, 0.0)]))
        shape = sum(len(terms) for _, terms in expansions), count, 1
        rows, shares = np.empty(shape, np.int32), np.empty(shape, np.float32)
        start, places = 0, iter(range(len(rows)))
        for pieces, terms in expansions:
            for (row, share), place in zip(terms, places, strict=False):
                rows[place], shares[place] = start + row, share
            start += sum(len(piece.basis) for piece in pieces)
        return Terms([piece for pieces, _ in expansions for piece in pieces], rows[..., 0], shares[..., 0])

    def _expand(self, part: Greybody | Template) -> tuple[list[Piece], list[_Term]]:
        """The pieces that a part needs, and its terms among their rows."""
        radio = bool(self.q_ir)
        if isinstance(part, Template):
            return [_template(radio, np.asarray(part.spectrum, float).tobytes())], [(0, part.share)]
        beta = float(part.beta)
        if np.ndim(part.temperature) == 0:
            return [_greybodies(radio, self.cmb, beta, float(part.temperature), 1)], [(0, part.share)]
        position = np.log(part.temperature) / TEMPERATURE_STEP
        node = np.floor(position)
        starts = range(int(node.min() // PIECE_ROWS * PIECE_ROWS), int(node.max()) + 2, PIECE_ROWS)
        coldest = (math.exp(TEMPERATURE_STEP * start) for start in starts)
        pieces = [_greybodies(radio, self.cmb, beta, each, PIECE_ROWS) for each in coldest]
        row, above = np.asarray(node - starts[0], np.int32), position - node
        return pieces, [(row, part.share * (1 - above)), (row + 1, part.share * above)]


def product(weights: Floats, rows: Floats) -> Floats:
    """``weights @ rows`` in single precision. Unlike BLAS's, its bits never depend on threads."""
    return core.weighted_sums(np.ascontiguousarray(weights, "f4"), np.ascontiguousarray(rows, "f4"), 1)


def _sums(per_row: Floats, rows: Ints, shares: Floats) -> Floats:
    """See `Terms.sums`. Terms in which all models have one row need no look-up."""
    common = (rows == rows[:, :1]).all(axis=1)
    total = product(per_row[:, rows[common, 0]], shares[common])
    for term in np.flatnonzero(~common):
        found = per_row.take(rows[term], axis=1, mode="clip")
        found *= shares[term]
        total += found
    return total


def _wavelength(radio: bool) -> Floats:
    return RADIO_WAVELENGTH if radio else DUST_WAVELENGTH


def _piece(
    wavelength: Floats, basis: Floats, temperature: Floats | float, beta: float, mass: Floats | float
) -> Piece:
    inside = (wavelength > FIR_RANGE[0]) & (wavelength < FIR_RANGE[1])
    ones = np.ones(len(basis))
    totals = np.array([ones * mass, np.trapezoid(basis * inside, wavelength)], np.float32)
    return Piece(wavelength, basis, ones * temperature, ones * beta, totals)


@lru_cache(64)
def _template(radio: bool, spectrum: bytes) -> Piece:
    wavelength = _wavelength(radio)
    return _piece(wavelength, unit_luminosity(np.frombuffer(spectrum), wavelength)[None], 0, 0, 0)


@lru_cache(256)
def _greybodies(radio: bool, cmb: bool, beta: float, coldest: float, count: int) -> Piece:
    """At temperatures that are `TEMPERATURE_STEP` apart."""
    wavelength, temperature = _wavelength(radio), coldest * np.exp(TEMPERATURE_STEP * np.arange(count))
    spectra = greybody(wavelength, temperature[:, None], beta)
    luminosity = np.asarray(np.trapezoid(spectra, wavelength))
    # L_lambda = 4 pi M kappa(lambda) B_lambda(T), and `greybody` has its wavelengths in µm.
    per_gram = 4 * math.pi * KAPPA * (KAPPA_WAVELENGTH / MICRON) ** beta * FIRST_RADIATION_CONSTANT * 1e12
    mass = SOLAR_LUMINOSITY / SOLAR_MASS / (per_gram * luminosity)
    return _piece(wavelength, spectra / luminosity[:, None], temperature * cmb, beta, mass)


@cache
def _radio() -> Piece:
    """L_lambda for an L_nu of 1 at 1.4 GHz. It is left out where it would be lost under the dust's."""
    wavelength = RADIO_WAVELENGTH
    frequency = LIGHT_SPEED / wavelength
    l_nu = sum(share * (frequency / RADIO_FREQUENCY) ** slope for share, slope in RADIO_PARTS)
    return _piece(wavelength, (l_nu * frequency / wavelength * (wavelength > FIR_RANGE[0]))[None], 0, 0, 0)
