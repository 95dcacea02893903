"""Priors, as maps from uniform variates to parameters, and the families of models that they drive."""

import importlib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError

QUANTILE_POINTS = 2049


def uniform_variates(seed: list[int], count: int, dimensions: int) -> Floats:
    """Float32 points strictly inside the unit cube.

    They are made from the raw bits, because NumPy keeps only that stream the same in every release.
    """
    bits = np.random.PCG64(seed).random_raw((count, dimensions)) >> np.uint64(41)
    return (bits.astype(np.float32) + np.float32(0.5)) * np.float32(2**-23)


@dataclass(frozen=True, eq=False)
class Prior:
    """The distribution of one parameter.

    Attributes
    ----------
    low, high
        Its range. They are equal for a fixed parameter.
    log
        Whether the distribution is of the parameter's log10.
    density
        Proportional to the probability density, or None if that is flat.
    size
        How many independent values a model has.
    with_mass, with_redshift
        How far the distribution moves for each dex of stellar mass and each unit of ln(1 + z), in standard
        deviations of the normal variate behind it.
    """

    low: float
    high: float
    log: bool = False
    density: Callable[[Floats], Floats] | None = None
    size: int = 1
    with_mass: float = 0.0
    with_redshift: float = 0.0

    @property
    def dimensions(self) -> int:
        """How many variates a model needs."""
        return self.size if self.low < self.high else 0

    @property
    def span(self) -> tuple[float, float]:
        """The range of what `density` takes."""
        return (math.log10(self.low), math.log10(self.high)) if self.log else (self.low, self.high)

    @cached_property
    def _quantiles(self) -> tuple[Floats, Floats]:
        assert self.density
        points = np.linspace(*self.span, QUANTILE_POINTS)
        total = np.cumsum(np.r_[0, self.density((points[:-1] + points[1:]) / 2)])
        return total / total[-1], points

    def below(self, value: float) -> float:
        """The probability of this value or less."""
        if not self.dimensions:
            return float(self.low <= value)
        total, points = self._quantiles if self.density else ((0, 1), self.span)
        return float(np.interp(math.log10(value) if self.log else value, points, total))

    def __call__(self, variates: Floats) -> Floats:
        """Values of shape (models, size), or (1, size) if fixed, from variates of shape (models, size)."""
        if not self.dimensions:
            return np.full((1, self.size), self.low)
        low, high = self.span
        variates = variates.astype(float)
        value = np.interp(variates, *self._quantiles) if self.density else low + (high - low) * variates
        return 10**value if self.log else value


def dimensions(priors: Mapping[str, Prior]) -> int:
    """How many variates a model needs for all of these parameters."""
    return sum(prior.dimensions for prior in priors.values())


def by_variate(priors: Mapping[str, Prior]) -> list[tuple[str, Prior]]:
    """The name and prior of each variate that `draw` takes."""
    return [(name, priors[name]) for name in sorted(priors) for _ in range(priors[name].dimensions)]


def draw(priors: Mapping[str, Prior], variates: Floats) -> dict[str, Floats]:
    """Each parameter from its own columns of `variates`.

    Columns go by the parameters' names, so that the order of a recipe's lines does not matter.
    """
    values, start = {}, 0
    for name in sorted(priors):
        stop = start + priors[name].dimensions
        values[name], start = priors[name](variates[:, start:stop]), stop
    return values


def imported(name: str) -> Callable[..., Any]:
    """The function that ``"module:function"`` names."""
    module, _, function = name.partition(":")
    try:
        return getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot import {name!r} ({error}); its module must be on PYTHONPATH") from None


@dataclass(frozen=True, eq=False)
class Family:
    """A function that describes models, and a prior for each parameter of it and of its recipe section.

    Attributes
    ----------
    function
        Takes an axis (times or wavelengths) and then parameters by name, with one row for each model.
    priors
        By name.
    arguments
        The names among them that `function` takes.
    """

    function: Callable[..., Any]
    priors: Mapping[str, Prior]
    arguments: tuple[str, ...]

    @cached_property
    def defaults(self) -> dict[str, float]:
        """The parameters that the recipe leaves as `function` has them."""
        parameters = inspect.signature(self.function).parameters.values()
        return {
            p.name: p.default for p in parameters if p.default is not p.empty and p.name not in self.priors
        }

    def __call__(self, axis: Floats, values: Mapping[str, Floats]) -> Any:
        return self.function(axis, **{name: values[name] for name in self.arguments})


def scalars(values: Mapping[str, Floats], count: int) -> dict[str, Floats]:
    """The parameters that have one value for each model, as arrays of length `count`."""
    return {
        name: np.broadcast_to(value[:, 0], count) for name, value in values.items() if value.shape[1] == 1
    }
