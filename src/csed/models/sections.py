"""Reading the sections of a recipe, so that every fault gets a message that names its key."""

import difflib
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from csed.arrays import Floats
from csed.errors import InputError
from csed.models.priors import Family, Prior, imported

Limits = tuple[float, float]
ANY: Limits = (-math.inf, math.inf)
MAX_SIZE = 100
TIES = ("with_mass", "with_redshift")
_REQUIRED: Any = object()


def _taper(numbers: list[float], x: Floats) -> Floats:
    return 1 - np.tanh(numbers[0] * x - numbers[1])


def _normal(numbers: list[float], x: Floats) -> Floats:
    return np.exp(-0.5 * ((x - numbers[0]) / numbers[1]) ** 2)


def _student(numbers: list[float], x: Floats) -> Floats:
    centre, scale, freedom = numbers
    return (1 + ((x - centre) / scale) ** 2 / freedom) ** (-(freedom + 1) / 2)


def _polyline(span: Limits, numbers: list[float], x: Floats) -> Floats:
    return np.interp(x, np.linspace(*span, len(numbers)), numbers)


_SHAPES = {"taper": (_taper, 2), "normal": (_normal, 2), "student": (_student, 3)}


@dataclass(frozen=True)
class Section:
    """A table of a recipe, and the dotted name that leads to it."""

    table: Mapping[str, Any]
    path: str = ""

    def __contains__(self, key: str) -> bool:
        return key in self.table

    def refuse(self, key: str, problem: str) -> NoReturn:
        """Stop with a message about a key."""
        raise InputError(f"{self.path}{key} {problem}")

    def only(self, known: Collection[str]) -> Section:
        """This section, once it is known to have no other keys."""
        for key in self.table:
            if key not in known:
                close = difflib.get_close_matches(key.lower(), known, 1)
                hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
                self.refuse(key, f"is not a known key: {hint}")
        return self

    def get(self, key: str, kind: Any, what: str, default: Any = _REQUIRED) -> Any:
        """The value of a key, which must be of this type; `what` says so in words."""
        if key not in self:
            return self.refuse(key, f"is missing: it must be {what}") if default is _REQUIRED else default
        value = self.table[key]
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            self.refuse(key, f"must be {what}, not {value!r}")
        return value

    def section(self, key: str, default: Any = _REQUIRED) -> Section:
        """A table inside this one."""
        return Section(self.get(key, dict, "a table", default), f"{self.path}{key}.")

    def flag(self, key: str, default: bool) -> bool:
        """True or false."""
        return self.get(key, bool, "true or false", default)

    def number(self, key: str, limits: Limits = ANY, default: Any = _REQUIRED) -> float:
        """A finite number within limits."""
        return self._within(key, self.get(key, int | float, "a number", default), limits)

    def integer(self, key: str, limits: Limits, default: Any = _REQUIRED) -> int:
        """A whole number within limits, which may be written as 5e5."""
        value = self.number(key, limits, default)
        return int(value) if value == int(value) else self.refuse(key, f"must be whole, not {value}")

    def numbers(self, key: str, count: int | None, limits: Limits = ANY) -> list[float]:
        """A list of `count` finite numbers, or of two or more."""
        what = f"a list of {count or 'two or more'} numbers"
        values = self.get(key, list, what)
        if len(values) != (count or max(len(values), 2)) or any(type(v) not in (int, float) for v in values):
            self.refuse(key, f"must be {what}, not {values!r}")
        return [self._within(key, value, limits) for value in values]

    def _within(self, key: str, value: float, limits: Limits) -> float:
        if not math.isfinite(value):
            self.refuse(key, f"must be finite, not {value}")
        if not limits[0] <= value <= limits[1]:
            self.refuse(key, f"must be from {limits[0]:g} to {limits[1]:g}, not {value:g}")
        return value

    def _range(self, key: str, limits: Limits) -> Prior:
        low, high = self.numbers(key, 2, limits)
        return Prior(low, high) if low <= high else self.refuse(key, "must have its lower end first")

    def prior(self, key: str, limits: Limits = ANY, *, many: bool = False) -> Prior:
        """A fixed number, the range of a uniform prior, or a table. Only with `many` may it have a size."""
        value = self.get(key, int | float | list | dict, "a number, [low, high] or a table with a range")
        if isinstance(value, list):
            return self._range(key, limits)
        if not isinstance(value, dict):
            return Prior(self.number(key, limits), value)

        spec = self.section(key).only(["range", "log", *_SHAPES, "density", *TIES, *["size"] * many])
        prior = spec._range("range", limits)
        prior = replace(prior, log=spec.flag("log", False), size=spec.integer("size", (1, MAX_SIZE), 1))
        prior = replace(prior, **{tie: spec.number(tie, (-5, 5), 0.0) for tie in TIES})  # type: ignore[arg-type]
        if prior.log and prior.low <= 0:
            spec.refuse("range", "must be above zero with log = true")
        shapes = [shape for shape in (*_SHAPES, "density") if shape in spec]
        if not shapes:
            return prior
        if len(shapes) > 1:
            spec.refuse(shapes[1], f"cannot be given with {shapes[0]}")
        if shapes[0] == "density":
            density = partial(_polyline, prior.span, spec.numbers("density", None, (0, math.inf)))
        else:
            shape, count = _SHAPES[shapes[0]]
            numbers = spec.numbers(shapes[0], count)
            if shape is not _taper and min(numbers[1:]) <= 0:
                spec.refuse(shapes[0], "needs numbers above zero after its centre")
            density = partial(shape, numbers)
        if not density(np.linspace(*prior.span, 257)).max() > 0:
            spec.refuse(shapes[0], "gives no probability inside the range")
        return replace(prior, density=density)

    def family(
        self,
        shipped: Mapping[str, Callable[..., Any]],
        limits: Mapping[str, Limits],
        common: Collection[str] = (),
        others: Collection[str] = (),
    ) -> Family:
        """The function that ``family`` names, with a prior for each of its parameters.

        The keys in `common` are priors that every family of this section needs, and `others` are not priors.
        """
        what = f"one of {', '.join(shipped)}, or module:function"
        name = self.get("family", str, what)
        if name not in shipped and ":" not in name:
            self.refuse("family", f"must be {what}, not {name!r}")
        try:
            function = shipped.get(name) or imported(name)
            parameters = list(inspect.signature(function).parameters.values())[1:]
        except (InputError, TypeError) as error:
            self.refuse("family", f"is not usable: {error}")
        self.only(["family", *others, *common, *(parameter.name for parameter in parameters)])
        arguments = tuple(p.name for p in parameters if p.name in self or p.default is p.empty)
        priors = {}
        for key in (*common, *arguments):
            own = name not in shipped and key not in common
            priors[key] = self.prior(key, ANY if own else limits.get(key, ANY), many=own or key == "steps")
        return Family(function, priors, arguments)
