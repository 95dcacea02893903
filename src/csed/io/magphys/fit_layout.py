"""What stands where in the ``.fit`` files of each version of MAGPHYS, and of SED3FIT."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from csed.arrays import Floats


@dataclass(frozen=True)
class Block:
    """The printed distribution of one parameter: rows of width `step` from `low` to `high`."""

    name: str
    title: str
    low: float = 0
    high: float = 1
    step: float = 0.05
    row_layout: str = "F10.4 E12.3E3"
    percentile_layout: str = "5F8.3"

    @property
    def rows(self) -> int:
        """How many rows it has."""
        return round((self.high - self.low) / self.step)

    @property
    def centres(self) -> Floats:
        """Of the rows. The step is in single precision, which decides how they are rounded."""
        return self.low + (np.arange(self.rows) + 0.5) * float(np.float32(self.step))


_SCIENTIFIC_ROWS, _SCIENTIFIC_PERCENTILES = "2E12.3E3", "5E12.3E3"
_CLASSIC = (
    Block("fmu_sfh", "f_mu (SFH) "),
    Block("fmu_ir", "f_mu (IR) "),
    Block("mu", "mu parameter "),
    Block("tau_v", "tau_V ", 0, 6, 0.125),
    Block("log_ssfr", "sSFR_0.1Gyr ", -13, -6, 0.1, _SCIENTIFIC_ROWS, _SCIENTIFIC_PERCENTILES),
    Block("log_mstar", "M(stars) ", 7, 13, 0.1, _SCIENTIFIC_ROWS, _SCIENTIFIC_PERCENTILES),
    Block("log_ldust", "Ldust ", 7, 13, 0.1, _SCIENTIFIC_ROWS, _SCIENTIFIC_PERCENTILES),
    Block("t_cold", "T_C^ISM ", 15, 25, 1),
    Block("t_warm", "T_W^BC ", 30, 60, 1),
    Block("xi_cold", "xi_C^tot "),
    Block("xi_pah", "xi_PAH^tot "),
    Block("xi_mir", "xi_MIR^tot "),
    Block("xi_warm", "xi_W^tot "),
    Block("tau_v_ism", "tau_V^ISM", 0, 6, 0.075),
    Block("log_mdust", "M(dust)", 3, 9, 0.1),
    Block("log_sfr", "SFR_0.1Gyr ", -3, 3, 0.1, _SCIENTIFIC_ROWS),
)
_HIGHZ_ROWS = {
    "tau_v": (0, 20, 0.125),
    "tau_v_ism": (0, 20, 0.25),
    "log_mstar": (8, 14, 0.1),
    "log_ldust": (8, 14, 0.1),
    "log_mdust": (6, 12, 0.1),
    "log_sfr": (-2, 4, 0.1),
}


def _in_highz(block: Block) -> Block:
    low, high, step = _HIGHZ_ROWS.get(block.name, (block.low, block.high, block.step))
    return replace(block, low=low, high=high, step=step)


BLOCKS = {
    "classic": _CLASSIC,
    "highz": (
        *map(_in_highz, _CLASSIC),
        Block("log_age_mass", "age_M (mass-weighted age) ", 5.5, 10.5, 0.1, _SCIENTIFIC_ROWS),
        Block("log_ml_h", "log(Mstar/L_H) ", -1, 4, 0.05, _SCIENTIFIC_ROWS),
        Block("log_ml_k", "log(Mstar/L_K) ", -1, 4, 0.05, _SCIENTIFIC_ROWS),
        Block("a_v", "A_V ", 0, 20, 0.25),
        Block("t_dust", "Tdust ", 10, 80, 5),
    ),
}

# The parameters that the files of other codes add, by the titles of their distributions.
_PHOTOZ_TITLES = {"redshift": "redshift", "EbPrime": "bump"}
_SED3FIT_TITLES = {
    "tform": "log_age",
    "age_wm (Mass-weighted age)": "log_age_mass",
    "age_wr (R-band weighted age)": "log_age_light",
    "sSFR_0.001Gyr": "log_ssfr_1myr",
    "sSFR_0.01Gyr": "log_ssfr_10myr",
    "SFR_0.001Gyr": "log_sfr_1myr",
    "SFR_0.01Gyr": "log_sfr_10myr",
    "torus normalization": "log_torus_scale",
    "agn fraction": "log_agn_fraction",
    "L(IR,tot)": "log_lir",
    "L(IR,AGN)": "log_lir_agn",
    "L(IR,SF)": "log_lir_sf",
    "L(acc)": "log_laccretion",
    "tau(9.7um, along the line of sight)": "torus_tau",
}
_TITLES = {block.title.strip(): block.name for block in BLOCKS["highz"]} | _PHOTOZ_TITLES | _SED3FIT_TITLES


@cache
def parameter_name(title: str) -> str:
    """csed's name for the distribution with this title, such as ``log_agn_fraction_5_10_um``."""
    title = title.strip()
    words = re.sub(r"\W+", "_", title).strip("_")
    return _TITLES.get(title) or "log_" * title.startswith("agn fraction") + words


# Line 11, with the edit descriptor of each number. It has these five, not their logarithms.
LINEAR = frozenset(["log_ssfr", "log_mstar", "log_ldust", "log_mdust", "log_sfr"])
_BEST_FIT = {
    **dict.fromkeys(["fmu_sfh", "fmu_ir", "mu", "tau_v"], "F10.3"),
    **dict.fromkeys(["log_ssfr", "log_mstar", "log_ldust"], "E12.3"),
    **dict.fromkeys(["t_warm", "t_cold"], "F10.1"),
    **dict.fromkeys(["xi_cold", "xi_pah", "xi_mir", "xi_warm", "tau_v_ism"], "F10.3"),
    **dict.fromkeys(["log_mdust", "log_sfr"], "E12.3"),
}
BEST_FIT = {
    "classic": _BEST_FIT,
    "highz": _BEST_FIT | dict.fromkeys(["a_v", "log_age_mass", "t_dust", "log_ml_h", "log_ml_k"], "F12.3"),
}
_BEST_TITLES = (
    b"#.fmu(SFH)...fmu(IR)........mu......tauv........sSFR..........M*.......Ldust......T_W^BC.....T_C^ISM"
    b"....xi_C^tot..xi_PAH^tot..xi_MIR^tot....xi_W^tot.....tvism.......Mdust.....SFR"
)
BEST_TITLES = {
    "classic": _BEST_TITLES,
    "highz": _BEST_TITLES + b"......A_V......age_M......Tdust......lg(M/Lh)....lg(M/Lk)",
}


@dataclass(frozen=True)
class Dialect:
    """What must be known to read the ``.fit`` files of one code. Their distributions describe themselves.

    Attributes
    ----------
    best
        For each line of best-fit parameters, by its number from 0, their names.
    linear
        Those of them that are logarithms by name, but are not printed so.
    model_line
        The line of the model's fluxes, which is the last before the distributions to have numbers.
    required
        The distributions that a whole file has.
    in_jansky
        Whether fluxes are printed in Jy, and not in Lsun/Hz.
    has_limits
        Whether a negative flux with a positive error is an upper limit, and not a band that was ignored.
    floors
        The least error that is fitted, as a share of the flux, if errors are printed without it. Of several,
        the one that gives the printed chi-squared holds.
    """

    name: str
    best: Mapping[int, tuple[str, ...]]
    required: frozenset[str]
    linear: frozenset[str] = LINEAR
    model_line: int = 12
    in_jansky: bool = False
    has_limits: bool = True
    floors: tuple[float, ...] = (0.05,)


_CLASSIC_NAMES, _HIGHZ_NAMES = (frozenset(block.name for block in blocks) for blocks in BLOCKS.values())
_SED3FIT_BEST = {
    11: (
        *("log_age", "log_age_mass", "log_age_light", "fmu_sfh", "fmu_ir", "mu", "tau_v", "log_ssfr_1myr"),
        *("log_ssfr_10myr", "log_ssfr", "log_mstar", "log_ldust", "t_warm", "t_cold", "xi_cold", "xi_pah"),
        *("xi_mir", "xi_warm", "tau_v_ism", "log_mdust", "log_sfr_1myr", "log_sfr_10myr", "log_sfr"),
    ),
    14: (
        *(f"torus_{name}" for name in ("rm", "ct", "ta", "be", "al", "plw", "phi")),
        *("log_torus_scale", "log_agn_fraction", "log_lir", "log_lir_sf", "log_lir_agn", "log_laccretion"),
        "torus_tau",
    ),
    20: tuple(
        f"log_agn_fraction_{span}_um" for span in ("1_0_2_5", "2_5_5_0", "5_10", "10_20", "20_40", "5_40")
    ),
}
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("classic", {10: tuple(_BEST_FIT)}, _CLASSIC_NAMES, has_limits=False, floors=(0,)),
        Dialect("highz", {10: tuple(BEST_FIT["highz"])}, _HIGHZ_NAMES),
        Dialect(
            "photoz",
            {10: (*BEST_FIT["highz"], "igm_factor", "birth_cloud_time", "slope_bc", "slope_ism", "bump")},
            _HIGHZ_NAMES.union(_PHOTOZ_TITLES.values()),
            in_jansky=True,
            floors=(0.1, 0.05),
        ),
        Dialect(
            "sed3fit",
            _SED3FIT_BEST,
            _CLASSIC_NAMES | {"log_agn_fraction"},
            frozenset(name for names in _SED3FIT_BEST.values() for name in names if name.startswith("log_"))
            - {"log_laccretion"},
            model_line=23,
            floors=(0,),
        ),
    )
}
