"""Each claim of Smith & Hayward (2015), with what a library gives for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from astropy.table import Table

from experiments.simulate import TIMES
from experiments.tables import Rows, Runs, by_view, medians, offset, share
from experiments.twins import Twins

BURST = 2.0  # a history has one where it exceeds the true SFR, and its own mean, by this factor
ZERO = 1e-6  # in chi-squared, but for rounding
FOUND = 0.5  # of a true burst's height


def members(cases: Mapping[str, Mapping[str, Any]]) -> Rows:
    """From `fit_members`."""
    included, left_out = cases["included"], cases["left out"]
    yield (
        "Members that are their own best fit, with χ² = 0",
        "The one tried",
        share(included["found"] & (included["chi2"] < ZERO)),
    )
    yield "Times at which the 16-84% band holds its history", "All, for one member", share(included["inside"])
    measure = "ΔM/M of the median / best history"
    yield measure, "The median is worse", medians(included["median"], included["best"])
    yield (
        "The same, with the member left out",
        "The best fit is wrong",
        medians(left_out["median"], left_out["best"]),
    )


def discs(runs: Runs) -> Rows:
    """Its figure 8 is of the good fits."""
    every = runs["discs"]
    fits = every[every["good_fit"]]
    yield "Good fits", "", share(every["good_fit"])
    first = fits["time"] == 0
    for title, measure in (("χ²_SFH", "chi2"), ("ΔM/M", "mass_error")):
        wins = _wins(fits, measure)
        yield (
            f"The median beats the best fit on {title}: all / first / last snapshots",
            "The vast majority",
            share(wins, wins[first], wins[~first]),
        )
        yield f"{title} of the median / best history", "The median's is lower", _both(fits, measure)
    yield "ΔM/M by duration, median / best", "", _both(fits, "mass_error_by_duration")
    yield "Times at which the 16-84% band holds the truth", "All", _inside(fits)
    yield "Scatter across angles in dex, median / best", "The median is steadier", _scatter(every)
    yield "Histories with a false burst, median / best", "None / 3 of 7", share(*_false_bursts(fits))


def mergers(runs: Runs) -> Rows:
    """0.3 and 0.5 Gyr after the burst."""
    fits = runs["mergers"]
    truth = np.asarray(fits["true_sfh"])
    rows, peak = np.arange(len(fits)), np.nanargmax(truth, axis=1)
    found = [
        np.asarray(fits[name])[rows, peak] > FOUND * truth[rows, peak] for name in ("sfh_p50", "sfh_best")
    ]
    yield "Good fits", "All", share(fits["good_fit"])
    yield "Histories that reach half the burst's height at its time, median / best", "None", share(*found)
    yield "ΔM/M of the median / best history", "Both are wrong", _both(fits, "mass_error")
    yield "ΔM/M by duration, median / best", "", _both(fits, "mass_error_by_duration")
    yield "χ²_SFH of the median / best history", "", _both(fits, "chi2")
    yield "Times at which the 16-84% band holds the truth", "", _inside(fits)
    yield "Scatter across angles in dex, median / best", "The median is steadier", _scatter(fits)
    yield "Size of the error in M*, in dex", "Small", medians(np.abs(offset(fits, "log_mstar")))


def twins(pairs: Sequence[Twins]) -> Rows:
    """How little the light of each merger differs from its twin's, and how much the history does."""
    measures = {
        "χ² between a merger's fluxes and its twin's": [pair.chi2 for pair in pairs],
        "ΔM/M between their histories": [pair.mass_error for pair in pairs],
        "The twin's highest SFR over the merger's": [np.nanmax(p.twin) / np.nanmax(p.merger) for p in pairs],
    }
    for title, values in measures.items():
        yield title, *(f"{value:.2f}" for value in np.percentile(values, (0, 50, 100)))


def transfer(fits: Table) -> Rows:
    """Both papers' main claims, on the galaxies with real radiative transfer."""
    truth = np.asarray(fits["true_sfh"])
    bursty = truth[:, :4].max(axis=1) > 3 * truth.mean(axis=1)
    yield "Good fits", share(fits["good_fit"])
    yield (
        "The median beats the best fit on χ²_SFH / ΔM/M",
        share(_wins(fits, "chi2"), _wins(fits, "mass_error")),
    )
    yield "χ²_SFH of the median / best history", _both(fits, "chi2")
    yield "ΔM/M of the median / best history", _both(fits, "mass_error")
    yield (
        f"The same, for the {bursty.sum()} with over 3 times their mean SFR in a step of the last 1.9 Gyr",
        _both(fits[bursty], "mass_error"),
    )
    yield "Steps in which the 16-84% band holds the truth", _inside(fits)
    errors = [offset(fits, name) for name in ("log_mformed", "log_sfr")]
    yield (
        "Within 0.2 dex: mass formed / SFR",
        share(*(np.abs(each[np.isfinite(each)]) < 0.2 for each in errors)),
    )


def _wins(fits: Table, measure: str) -> Any:
    return np.asarray(fits[f"median_{measure}"] < fits[f"best_{measure}"])


def _both(fits: Table, measure: str) -> str:
    return medians(fits[f"median_{measure}"], fits[f"best_{measure}"])


def _inside(fits: Table) -> str:
    truth = np.asarray(fits["true_sfh"])
    return share(((fits["sfh_p16"] <= truth) & (truth <= fits["sfh_p84"]))[np.isfinite(truth)])


def _scatter(fits: Table) -> str:
    rates = (np.log10(np.maximum(np.asarray(fits[name]), 1e-6)) for name in ("sfh_p50", "sfh_best"))
    return medians(*(by_view(each).std(axis=1) for each in rates))


def _false_bursts(fits: Table) -> list[Any]:
    truth, found = np.asarray(fits["true_sfh"]), []
    for name in ("sfh_p50", "sfh_best"):
        sfr = np.asarray(fits[name])
        mean = np.nan_to_num(sfr) @ TIMES.duration / (np.isfinite(sfr) @ TIMES.duration)
        found.append((sfr > BURST * np.maximum(truth, mean[:, None])).any(axis=1))
    return found
