"""Version 1 of general stays as it was released. If these numbers move, it needs a new version.

Run this file as a script to record them for one.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import csed
from csed.inference.likelihood import Likelihood
from csed.models.redshifts import Redshifts
from csed.models.view import view

RECORD, NAME = Path(__file__).with_name("general_1.json"), "general@1"
BANDS = ["GALEX_NUV", "SDSS_u", "SDSS_r", "jwst_f150w", "jwst_f444w", "MIPS_24", "SPIRE_250", "halpha"]
REDSHIFTS, WATCHED = (0.05, 2.0, 7.0), ("log_mstar", "log_sfr", "log_ldust", "a_v")


def at_fixed_points(redshift):
    """The fluxes, parameters and log probabilities, which no random number enters."""
    fitter = csed.Fitter(BANDS, NAME)
    seen = view(model := fitter.library.model, fitter.filters, Redshifts(redshift))
    points = 1.5 * np.sin(np.outer([1, 2, 3, 4], np.arange(seen.size) ** 2)).astype(np.float32)
    points[:2, [name for name, _ in model.variates].index("nucleus")] = 1.5
    light = seen.light(points)
    flux = light.flux[:, : len(BANDS)].astype(float)
    data = 1e10 * (flux.mean(axis=0) + 1e-3 * flux.mean())
    likelihood = Likelihood(
        data, 0.2 * data, np.arange(len(BANDS)) == 6, 0.05 + 0 * data, model.noise.freedom
    )
    values = light.values(model, np.full(len(points), 10.0))
    return {
        "log_flux": np.log10(flux + 1e-6 * flux.mean()),
        "log_probability": seen.target(likelihood.compiled(model, np.ones(len(BANDS))))(points)[0] / 10,
        **{name: np.log10(each) if name.startswith("t") else each for name, each in values.items()},
    }


def fitted():
    """A galaxy's percentiles, whose Monte Carlo error many seeds make small."""
    flux = np.array([3.1e-5, 7e-5, 4e-4, 8.5e-4, 3.5e-4, 3e-3, 6.2e-2])
    fits = [csed.Fitter(BANDS[:-1], NAME, seed=seed).fit(flux, 0.08 * flux, 0.1) for seed in range(16)]
    return np.mean([[fit.percentiles(name, (16, 50, 84)) for name in WATCHED] for fit in fits], axis=0)


@pytest.fixture(scope="module")
def record():
    return json.loads(RECORD.read_text())


def test_the_recipe(record):
    library = csed.Fitter(BANDS, NAME).library
    assert [library.description, library.fingerprint] == record["library"]


@pytest.mark.parametrize("redshift", REDSHIFTS)
def test_the_model_and_its_likelihood(record, redshift):
    found, expected = at_fixed_points(redshift), record[str(redshift)]
    assert found.keys() == expected.keys()
    for name, values in found.items():
        np.testing.assert_allclose(values, np.array(expected[name], float), atol=1e-3, err_msg=name)


def test_a_whole_fit(record):
    expected = np.array(record["fit"])
    assert np.all(np.abs(fitted() - expected) < 0.1 * np.ptp(expected, axis=1, keepdims=True))


if __name__ == "__main__":
    library = csed.Fitter(BANDS, NAME).library
    numbers = {"library": [library.description, library.fingerprint], "fit": fitted()}
    numbers |= {redshift: at_fixed_points(redshift) for redshift in REDSHIFTS}
    RECORD.write_text(json.dumps(numbers, default=lambda array: array.astype(float).round(4).tolist()) + "\n")
