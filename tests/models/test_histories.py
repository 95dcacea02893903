import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csed.models import histories

STEPS = np.array([[0.5, -1.0, 0.2]])


def continuity_rate(t, age):
    first = min(0.03, age / 3)
    return 10 ** -np.cumsum([0, *STEPS[0]])[np.searchsorted(np.geomspace(first, age, 4), age - t)]


def quenched_rate(t, age):
    until = np.minimum(t, 0.7 * age)
    return until * np.exp(-0.4 * until) * np.exp(-(t - until) / 0.2)


# Each family's parameters, and its SFR as a function of the time since the first stars.
FAMILIES = [
    (histories.exponential, {"gamma": 0.7}, lambda t, age: np.exp(-0.7 * t)),
    (histories.exponential, {"gamma": -0.7}, lambda t, age: np.exp(0.7 * t)),
    (histories.exponential, {"gamma": 0.0}, lambda t, age: np.ones_like(t)),
    (histories.delayed, {"gamma": 1.2}, lambda t, age: t * np.exp(-1.2 * t)),
    (histories.delayed, {"gamma": 0.0}, lambda t, age: t),
    (histories.rising, {"power": 2.5}, lambda t, age: t**2.5),
    (histories.quenched, {"gamma": 0.4, "quenched_share": 0.3, "decline": 0.2}, quenched_rate),
    (histories.continuity, {"steps": STEPS}, continuity_rate),
]


@pytest.mark.parametrize(("family", "parameters", "rate"), FAMILIES)
@given(age=st.floats(0.05, 14))
def test_a_history_is_the_integral_of_its_rate(family, parameters, rate, age):
    lookback = age * np.linspace(0, 1, 4001) ** 3
    expected = np.cumsum(rate(age - (lookback[:-1] + lookback[1:]) / 2, age) * np.diff(lookback))
    formed = family(lookback[None, 1:], np.array([[age]]), **parameters)[0]
    np.testing.assert_allclose(formed / formed[-1], expected / expected[-1], rtol=0.015, atol=1e-12)


def test_burst_shapes_have_the_stated_widths():
    time = np.linspace(-1, 6, 70001)
    rates = {name: np.gradient(shape(time, 0.2), time) for name, shape in histories.BURSTS.items()}
    for rate in rates.values():
        assert np.trapezoid(rate, time) == pytest.approx(1, abs=1e-3)
    for name in ("top_hat", "gaussian"):
        assert np.ptp(time[rates[name] > rates[name].max() / 2]) == pytest.approx(0.2, abs=1e-3)
    assert histories.log_normal(0.2 * np.exp([0, 0.3]), 0.2, 0.3) == pytest.approx([0.5, 0.8413], abs=1e-4)


def test_bursts_are_equally_likely_at_all_times(build):
    library = build(history={"age": 12})
    formation = library.stellar_prior.star_formation(
        np.random.default_rng(1).random((20000, library.stellar_prior.dimensions))
    )
    counts, _ = np.histogram(formation.burst_values["onset"], np.arange(0, 13, 2))
    np.testing.assert_allclose(counts / 20000, 2 * 0.35, rtol=0.03)


@pytest.mark.parametrize("shape", histories.BURSTS)
def test_a_library_s_histories_agree_with_its_values(build, shape):
    emission = build(bursts={"family": shape, "duration": [0.03, 0.3]}).emission
    values, index = emission.stars.values, np.arange(200)
    formed = emission.histories.formed(index, np.array([1e7, 1e8, 2e10]))
    for column, name in zip(
        (formed / [1e7, 1e8, 1]).T, ("log_sfr_10myr", "log_sfr", "log_mformed"), strict=True
    ):
        np.testing.assert_allclose(np.log10(column), values[name], atol=1e-4)

    lookback = np.linspace(0, 14e9, 7001)
    rate = emission.histories.rate(index[:20], lookback)
    np.testing.assert_allclose(np.trapezoid(rate, lookback), formed[:20, 2], rtol=0.02)
    assert not rate[lookback > values["age"][:20, None] * 1.0001].any()
    mean_age = np.trapezoid(rate * lookback, lookback) / np.trapezoid(rate, lookback)
    np.testing.assert_allclose(np.log10(mean_age), values["log_age_mass"][:20], atol=0.02)


def test_models_that_share_a_history_keep_their_own_values(build):
    library = build()
    prior, variates = library.stellar_prior, library.star_variates[:30].copy()
    variates[:, 3:] = variates[np.arange(30) % 4, 3:]
    variates[-1, 3] = 0.5
    assert len(prior.distinct_histories(variates)[0].age) == 5
    together = prior(variates).values()
    for row in range(30):
        alone = {name: value[0] for name, value in prior(variates[[row]]).values().items()}
        assert {name: value[row] for name, value in together.items()} == pytest.approx(alone, 1e-4, 1e-5)
