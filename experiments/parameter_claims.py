"""Each claim of Hayward & Smith (2015), with what a library gives for it."""

from typing import Any

import numpy as np
from astropy.table import Table

from experiments.fits import UNSEEN
from experiments.scenarios import FIRST_PASSAGE
from experiments.tables import P16, P84, Rows, Runs, by_view, holds, median, medians, offset, share, span

COALESCENCE = (-0.1, 0.2)  # Gyr from the burst: the paper's fits are unacceptable between these
MASS_AND_SFR = ("log_mstar", "log_sfr")


def disc(runs: Runs) -> Rows:
    """Its section 3.2."""
    fits = _of(runs["fiducial"], "disc")
    yield "Good fits", "All", share(fits["good_fit"])
    yield "M*", "Right, or early on −0.1 to −0.3", span(offset(fits, "log_mstar"))
    yield "SFR", "0 to +0.2", span(offset(fits, "log_sfr"))
    yield "sSFR", "Slightly high", span(offset(fits, "log_ssfr"))
    yield "L_dust", "Right", span(offset(fits, "log_ldust"))
    yield "M_dust", "−0.2 to −0.3", span(offset(fits, "log_mdust"))
    a_v = np.asarray(fits["best_a_v"] - fits["true_a_v"])
    yield "Best-fit A_V, mean ± deviation", "0.006 ± 0.129", _mean(a_v)
    yield "The same, face-on", "High", _mean(by_view(a_v)[:, 0])
    yield "The same, at 73°", "Low", _mean(by_view(a_v)[:, 1:4])
    yield "Cold dust in K", "18 to 23", _range(median(fits, "t_cold"))
    yield from _steadiness(fits)


def merger(runs: Runs) -> Rows:
    """Its sections 3.1 and 3.3."""
    fits = _of(runs["fiducial"], "merger")
    calm, burst, after = (
        fits[~_coalescing(fits)],
        fits[_coalescing(fits)],
        fits[fits["time"] > COALESCENCE[1]],
    )
    between = _during(fits, -1, -0.2)
    yield "Good fits, outside / at coalescence", "All / few", share(calm["good_fit"], burst["good_fit"])
    yield "M* outside coalescence", "Within 0.2", span(offset(calm, "log_mstar"))
    yield "M* at coalescence", "High", span(offset(burst, "log_mstar"))
    yield "SFR between the bursts", "0 to +0.1", span(offset(between, "log_sfr"))
    yield "SFR at coalescence", "Mostly right", span(offset(burst, "log_sfr"))
    yield "SFR after the burst", "Up to +0.6", span(offset(after, "log_sfr"))
    yield "Its 95% interval holds the truth", "", share(holds(after, "log_sfr"))
    yield "L_dust", "Right", span(offset(fits, "log_ldust"))
    yield "M_dust", "−0.2 to −0.5", span(offset(fits, "log_mdust"))
    yield "A_V, mean ± deviation", "−0.106 ± 0.213", _mean(offset(fits, "a_v"))
    yield "A_V at coalescence", "Down to −1", span(offset(burst, "a_v"))
    yield "Cold dust in K", "20 to 25", _range(median(fits, "t_cold"))
    peaks = fits[np.isin(fits["time"], (FIRST_PASSAGE, 0))]
    yield (
        "`fmu_sfh` between / in the bursts",
        "Falls",
        medians(*(median(f, "fmu_sfh") for f in (between, peaks))),
    )
    yield from _steadiness(fits)
    yield "Residual in i, which holds Hα, in σ", "Positive", span(between["i_band"])
    spread = np.ptp(by_view(np.log10(between["unseen"] / between[UNSEEN])), axis=1)
    yield "Range of the best fits across angles at 12 µm, which is not fitted", "Over 1", medians(spread)


def variants(runs: Runs) -> Rows:
    """Its sections 3.4 and 4.2, which are of the merger."""
    plain, off, lmc, smc, noisy = (
        _of(runs[name], "merger") for name in ("fiducial", "AGN off", "LMC", "SMC", "noise")
    )
    weak, strong = plain["time"] == round(FIRST_PASSAGE + 0.1, 1), plain["time"] == 0.1
    yield "AGN at 25%: good fits", "All", share(plain["good_fit"][weak])
    for title, name in (("M*", "log_mstar"), ("SFR", "log_sfr")):
        yield f"AGN at 25%: shift of {title}", "None", span(_shift(plain, off, name)[weak])
    yield (
        "AGN at 75%: χ² with / without it",
        "Higher with it",
        medians(plain["chi2"][strong], off["chi2"][strong]),
    )
    yield "AGN at 75%: shift of M*", "Up", span(_shift(plain, off, "log_mstar")[strong])
    yield "AGN at 75%: shift of SFR", "None", span(_shift(plain, off, "log_sfr")[strong])
    yield "χ² with Milky Way / LMC / SMC dust", "Rises", medians(plain["chi2"], lmc["chi2"], smc["chi2"])
    yield "LMC dust: shift of M*", "+0.1", span(_shift(lmc, plain, "log_mstar"))
    for title, fits in (("SMC dust", smc), ("SMC dust in a screen", runs["SMC, screen"])):
        early = _during(fits, -1.6, -1.2)
        yield f"{title}: good fits", "Most are marginal or bad", share(fits["good_fit"])
        yield f"{title}: M*", "Off by 0.2 to 0.4", span(offset(fits, "log_mstar"))
        yield f"{title}: SFR before first passage", "0 for 20 M☉/yr", span(offset(early, "log_sfr"))
        yield f"{title}: `fmu_sfh` then", "1", medians(median(early, "fmu_sfh"))
    yield "Noise: good fits without / with", "Fewer with it", share(plain["good_fit"], noisy["good_fit"])
    for title, name in (("M*", "log_mstar"), ("SFR", "log_sfr")):
        yield f"Noise: shift of {title}", "Small", span(_shift(noisy, plain, name))
    for run, paper in (("no PACS", "−0.5"), ("no PACS or IRAS", "")):
        fits = _during(runs[run], FIRST_PASSAGE, FIRST_PASSAGE)
        for title, name in (("L_dust", "log_ldust"), ("SFR", "log_sfr")):
            yield f"N{run[1:]}: {title} at first passage", paper, span(offset(fits, name))


def nuclei(runs: Runs) -> Rows:
    """A nucleus with 75% of the light throughout, beside the same views without one."""
    cases = {
        "The paper's bands": ("AGN 75%", "AGN off"),
        "With WISE": ("AGN 75%, WISE", "AGN off, WISE"),
        "With WISE, host not heated": ("AGN 75%, WISE, torus", "AGN off, WISE"),
    }
    for title, (lit, dark) in cases.items():
        fits, shifts = runs[lit], [np.abs(_shift(runs[lit], runs[dark], name)) for name in MASS_AND_SFR]
        yield title, "Median size of the shift", medians(*shifts)
        yield "", "Its 90th percentile", " / ".join(f"{np.percentile(each, 90):.2f}" for each in shifts)
        yield "", "The 95% interval holds the truth", share(*(holds(fits, name) for name in MASS_AND_SFR))
        flags = fits["p_agn"] > 0.9, fits["flagged"], fits["good_fit"]
        yield "", "`p_agn` > 0.9 / `agn_dominated` / `good_fit`", share(*flags)


def _of(fits: Table, kind: str) -> Table:
    return fits[fits["kind"] == kind]


def _during(fits: Table, start: float, stop: float) -> Table:
    return fits[(start <= fits["time"]) & (fits["time"] <= stop)]


def _coalescing(fits: Table) -> Any:
    return (COALESCENCE[0] <= fits["time"]) & (fits["time"] <= COALESCENCE[1])


def _shift(fits: Table, reference: Table, name: str) -> Any:
    return median(fits, name) - median(reference, name)


def _mean(values: Any) -> str:
    return f"{np.mean(values):+z.2f} ± {np.std(values):.2f}".replace("-", "−")


def _range(values: Any) -> str:
    return "{:.0f} to {:.0f}".format(*np.percentile(values, [5, 95]))


def _steadiness(fits: Table) -> Rows:
    """Whether the medians from different angles, and at neighbouring times, agree within their errors."""
    across, along = [], []
    for name in MASS_AND_SFR:
        errors, width = by_view(offset(fits, name)), by_view(fits[name][:, P84] - fits[name][:, P16]) / 2
        across.append(np.abs(errors - np.median(errors, axis=1, keepdims=True)) < width)
        along.append(np.abs(np.diff(errors, axis=0)) < width[1:])
    yield "Views within 1σ of the median view, M* / SFR", "Most", share(*across)
    yield "Errors within 1σ of the last snapshot's, M* / SFR", "Most", share(*along)
