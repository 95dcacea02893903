"""The simulated galaxies, after the papers' descriptions. Times are in Gyr, and masses in Msun."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy.integrate import quad

from csed.arrays import Floats

GYR = 1e9
START = 9.5  # the age of a disc's stars when its simulation starts
BULGE_TIME = 0.01  # stands for an instant
# Face-on V-band depth of the second paper's disc, whose gas weighs this much. Between its bursts the
# merger is then dimmed in the near ultraviolet as in that paper: by about 1 dex, and 0.5 dex across angles.
DEPTH, GAS = 0.8, 0.4 * 5.6e10
FIRST_PASSAGE, BEGINNING = -1.1, -1.6  # of the second paper's merger, counted from its coalescence


@dataclass(frozen=True)
class Snapshot:
    """A galaxy at one time.

    Attributes
    ----------
    kind, time
        ``disc`` or ``merger``, and the time since its simulation started or since its coalescence.
    age, sfr
        The time since its first stars, and its SFR in Msun/yr as a function of that.
    gas, depth
        Its mass of gas, and the face-on V-band optical depth through its dust.
    agn
        The share of all its light that comes from an active nucleus.
    """

    kind: str
    time: float
    age: float
    sfr: Callable[[Floats], Floats]
    gas: float
    depth: float
    agn: float = 0.0


@dataclass(frozen=True)
class Disc:
    """An isolated disc. Its stars form with an exponentially declining SFR, after a bulge's instant burst.

    From `START` on it uses up its gas by a Schmidt law of index 1.5, with a ripple such as spiral arms give.

    Attributes
    ----------
    formed, bulge, decline
        The mass formed before `START`, the bulge's share of it, and the SFR's e-folding time.
    gas, depletion
        The mass of gas at `START`, and that over the SFR just after.
    """

    formed: float
    bulge: float
    decline: float
    gas: float
    depletion: float

    def gas_left(self, since: Floats | float) -> Floats:
        return (1 + np.maximum(since, 0) / (2 * self.depletion)) ** -2.0

    def sfr(self, age: Floats) -> Floats:
        disc = np.exp(-age / self.decline) / (self.decline * -np.expm1(-START / self.decline))
        before = self.formed * ((1 - self.bulge) * disc + self.bulge * (age < BULGE_TIME) / BULGE_TIME)
        after = self.gas / self.depletion * self.gas_left(age - START) ** 1.5 * _ripple(age - START)
        return np.where(age <= START, before, after) / GYR

    def at(self, since: float) -> Snapshot:
        gas = self.gas * float(self.gas_left(since))
        # Discs of less gas are smaller too.
        return Snapshot("disc", since, START + since, self.sfr, gas, DEPTH * (gas / GAS) ** (1 / 3))


def _ripple(time: Floats) -> Floats:
    return 1 + 0.1 * np.sin(2 * np.pi * time / 0.9)


def _burst(since: Floats, width: float) -> Floats:
    """Of unit height, and this full width at half of it."""
    return np.cosh(np.minimum(1.763 * np.abs(since) / width, 50)) ** -2


def _merger(since: float, age: float, sfr: Callable[[Floats], Floats], gas: float, agn: float) -> Snapshot:
    """A burst piles up the dust, by the same Schmidt law."""
    return Snapshot("merger", since, age, sfr, gas, DEPTH * max(1, sfr(np.array(age)) / 15) ** (2 / 3), agn)


# Smith & Hayward's four discs have from 6e8 to 4e10 Msun of stars, which is some 55% of what they formed.
# The lighter have smaller bulges, slower declines and more gas.
_DISCS = [
    Disc(stars / 0.55, bulge, decline, gas * stars, 4.0)
    for stars, bulge, decline, gas in zip(
        np.geomspace(6e8, 4e10, 4), (0.02, 0.05, 0.1, 0.2), (15, 10, 7, 5), (0.6, 0.4, 0.3, 0.2), strict=True
    )
]
DISCS = [disc.at(since) for since in (0.0, 2.5) for disc in _DISCS]


def past_merger_sfr(age: Floats, peak: float, width: float) -> Floats:
    """Two discs, a rise after their first passage, and at 10 Gyr a burst that uses up the gas."""
    since, x = age - 10, np.maximum(age, 1e-6) / 4
    discs = 24 / (x**-1.5 + x) * _ripple(age) * (1 + np.exp(-(((since + 0.8) / 0.2) ** 2)))
    return discs * (0.03 + 0.97 * np.exp(-np.maximum(since, 0) / 0.25)) + peak * _burst(since, width)


# Smith & Hayward give the times since their merger's burst, but not its height or width.
PAST_MERGERS = [
    _merger(since, 10 + since, partial(past_merger_sfr, peak=peak, width=width), GAS / 2, 0.0)
    for since, peak, width in product([0.3, 0.5], [50, 100, 200], [0.1, 0.2])
]

# Hayward & Smith's disc is 5.6e10 Msun, of which 40% is gas, and two of them form about 20 Msun/yr.
_DISC = Disc(0.6 * 5.6e10 / 0.55, 0.0, 7.0, GAS, GAS / 10 / GYR)


def merger_sfr(age: Floats) -> Floats:
    """Two such discs: 60 Msun/yr at first passage, over 100 at coalescence, and then under 0.5."""
    since = age - START + BEGINNING
    discs = 2 * _DISC.sfr(age) * (0.04 + 0.96 * (1 - np.tanh(since / 0.08)) / 2)
    return discs + 45 * _burst(since - FIRST_PASSAGE, 0.12) + 120 * _burst(since, 0.1)


def _merging(since: float) -> Snapshot:
    age = START + since - BEGINNING
    gas = 2 * GAS - GYR * quad(merger_sfr, START, age, limit=200)[0]
    # The nucleus gives 25% of the light 0.1 Gyr after the first burst, and 75% as long after the second.
    agn = 0.25 * _burst(since - FIRST_PASSAGE - 0.1, 0.15) + 0.75 * _burst(since - 0.1, 0.15)
    return _merger(since, age, merger_sfr, gas, float(agn))


# Even steps, so that a share of the snapshots is a share of the time.
LIVES = [
    *(_DISC.at(since) for since in np.linspace(0.25, 2, 8).tolist()),
    *(_merging(since) for since in np.linspace(-1.5, 0.5, 21).round(1).tolist()),
]
