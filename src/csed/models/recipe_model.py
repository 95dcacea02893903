"""The parts of a recipe that only the sampler can use, and with them its whole model."""

from dataclasses import replace

import numpy as np

from csed.models.mass_function import MassFunction
from csed.models.nebulae import Nebulae
from csed.models.noise import Noise
from csed.models.priors import Prior
from csed.models.sections import TIES, Section
from csed.models.sed_model import OTHERS, SEDModel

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
    agn = sections["agn"].only(["probability", "luminosity", *TIES, *OTHERS["agn"]])
    probability = agn.number("probability", (0, 1), 0.0)
    if probability:
        others["nucleus"] = Prior(0, 1, **{tie: agn.number(tie, (-5, 5), 0.0) for tie in TIES})  # type: ignore[arg-type]
        model = replace(
            model, agn_probability=probability, agn_luminosity=agn.prior("luminosity", (1e-6, 1e6))
        )
    else:
        others = {name: prior for name, prior in others.items() if name not in OTHERS["agn"]}
    if (mass := sections["mass"].only(["slope", "cutoff", "fading", "thinning"])).table:
        numbers = (
            mass.number("slope", (-0.99, 2)),
            mass.number("cutoff", (7, 14)),
            mass.number("fading", (0, 1), 0.0),
            mass.number("thinning", (0, 1), 0.0),
        )
        model = replace(model, mass_function=MassFunction(*numbers))
    nebulae = Nebulae.cloudy() if "nebular" in recipe else None
    return replace(model, others={**model.others, **others}, nebulae=nebulae, noise=_noise(sections["noise"]))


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
