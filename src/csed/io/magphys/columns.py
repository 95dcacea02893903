"""MAGPHYS's columns of model parameters, and the `Models` that they stand for.

A table is a mapping from the names below to arrays. ``.bin`` and ``.lbr`` files are both read into one.
"""

from collections.abc import Mapping

import numpy as np

from csed.arrays import Floats
from csed.models.library import Models

Table = Mapping[str, Floats]

WINDOWS = {"1e6": 1e6, "1e7": 1e7, "1e8": 1e8, "1e9": 1e9, "2e9": 2e9}  # yr
MEAN_RATES = [f"sfr_{window}" for window in WINDOWS]
BURST_FRACTIONS = [f"fburst_{window}" for window in WINDOWS]
DUST_PARAMETERS = ["fmu", "xi_c", "t_w", "t_c", "xi_pah", "xi_mir", "xi_w", "mdust"]
# How the light of the diffuse medium that is not from cold grains is shared out.
DIFFUSE_SHARES = {"xi_pah": 0.550, "xi_mir": 0.275, "xi_w": 0.175}


def _models(table: Table, values: Table) -> Models:
    return Models(table["index"].astype(int), {name: np.ascontiguousarray(v) for name, v in values.items()})


def stellar_models(table: Table) -> Models:
    """Stellar models of one solar mass."""
    mass = table["mstar"]
    with np.errstate(divide="ignore"):
        log_ssfr = np.log10(table["sfr_1e8"] / mass)
        values = {
            "age": table["tform"],
            "gamma": table["gamma"],
            "metallicity": table["zmet"],
            "tau_v": table["tauv"],
            "mu": table["mu"],
            "tau_v_ism": table["mu"] * table["tauv"],
            "fmu_sfh": table["fmu"],
            "log_ssfr": log_ssfr,
            "log_sfr": log_ssfr,
            "log_sfr_10myr": np.log10(table["sfr_1e7"] / mass),
            "log_ldust": np.log10(table["ldust"] / mass),
            "log_mformed": np.log10(table["mformed"] / mass),
            "log_age_mass": np.log10(table["age_m"]),
        }
        if "av" in table:
            values |= {
                "a_v": table["av"],
                "log_ml_h": -np.log10(table["lh"]),
                "log_ml_k": -np.log10(table["lk"]),
            }
    return _models(table, values)


def dust_totals(table: Table) -> dict[str, Floats]:
    """Each component's share of all the dust luminosity, and the mean temperature."""
    fmu, xi_c = table["fmu"], table["xi_c"]
    totals = {
        f"{name}_tot": table[name] * (1 - fmu) + share * (1 - xi_c) * fmu
        for name, share in DIFFUSE_SHARES.items()
    }
    warm, cold, diffuse_warm = totals["xi_w_tot"], xi_c * fmu, 0.07 * fmu
    mean = (warm * table["t_w"] + cold * table["t_c"] + diffuse_warm * 45) / (warm + cold + diffuse_warm)
    return totals | {"xi_c_tot": cold, "tdust": mean}


def dust_models(table: Table) -> Models:
    """Dust models of unit luminosity."""
    is_highz = "tdust" in table
    totals = table if is_highz else dust_totals(table)
    values = {
        "fmu_ir": table["fmu"],
        "t_warm": table["t_w"],
        "t_cold": table["t_c"],
        "xi_cold": totals["xi_c_tot"],
        "xi_pah": totals["xi_pah_tot"],
        "xi_mir": totals["xi_mir_tot"],
        "xi_warm": totals["xi_w_tot"],
        "log_mdust": np.log10(table["mdust"]),
    }
    if is_highz:
        values["t_dust"] = table["tdust"]
    return _models(table, values)
