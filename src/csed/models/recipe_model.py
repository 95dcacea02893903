"""The parts of a recipe that only the sampler can use, and with them its whole model."""

from dataclasses import replace

import numpy as np

from csed.models.mass_function import MassFunction
from csed.models.nebulae import Nebulae
from csed.models.noise import Noise
from csed.models.priors import Prior
from csed.models.sections import Section
from csed.models.sed_model import FIXED, OTHERS, SEDModel

FRACTION = (0, 10)


def completed(model: SEDModel, recipe: Section) -> SEDModel:
    """A model of stars and dust, with the rest of what a recipe without a ``count`` says."""
    sections = {name: recipe.section(name, {}) for name in (*OTHERS, "mass")}
    others = {
        name: sections[section].prior(name, (low, high))
        for section, keys in OTHERS.items()
        for name, (_, low, high) in keys.items()
        if name in sections[section]
    }
    probability = sections["agn"].only(["probability", *OTHERS["agn"]]).number("probability", (0, 1), 0.0)
    if not probability:
        others = {name: prior for name, prior in others.items() if name not in OTHERS["agn"]}
    mass = sections["mass"].only(["slope", "cutoff"])
    return replace(
        model,
        others=FIXED | others | {"nucleus": Prior(0, 1) if 0 < probability < 1 else Prior(0.5, 0.5)},
        nebulae=Nebulae.cloudy() if "nebular" in recipe else None,
        agn_probability=probability,
        noise=_noise(sections["noise"]),
        mass_function=MassFunction(mass.number("slope", (-0.99, 2)), mass.number("cutoff", (7, 14)))
        if mass.table
        else MassFunction(),
    )


def _noise(section: Section) -> Noise:
    section.only(["freedom", "wavelength", "stars", "dust", "agn", "lines", *OTHERS["noise"]])
    wavelength = section.numbers("wavelength", None, (1e-3, 1e7)) if "wavelength" in section else [1.0]
    if np.any(np.diff(wavelength) <= 0):
        section.refuse("wavelength", "must ascend")

    def curve(key: str) -> tuple[float, ...]:
        if isinstance(section.table.get(key), list):
            return tuple(section.numbers(key, len(wavelength), FRACTION))
        return (section.number(key, FRACTION, 0.0),) * len(wavelength)

    freedom = section.number("freedom", (0, 100), 0.0)
    if 0 < freedom <= 2:
        section.refuse("freedom", "must be above 2, or 0 for Gaussian errors")
    agn, lines = (section.number(key, FRACTION, 0.0) for key in ("agn", "lines"))
    return Noise(freedom, tuple(wavelength), curve("stars"), curve("dust"), agn, lines)
