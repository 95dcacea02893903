"""Which columns a table of results has, and what they say."""

from collections.abc import Callable
from dataclasses import replace

from csed.io.results.columns import BASIC, BEST_DRAW, Column
lazy from csed.fitter import Fitter

_IF_SAMPLED = {
    "chi2": f"total chi-squared of the {BEST_DRAW}",
    "good_fit": "false if worse than 99% of galaxies that the model describes",
    "n_eff": "number of independent draws",
    "i_sfh": "0: a sampled fit has no best stellar model",
    "i_ir": "0: a sampled fit has no best dust model",
}


def _has_nucleus(fitter: Fitter) -> bool:
    return any(parameter.name == "log_lagn" for parameter in fitter.parameters)


def _allows_outliers(fitter: Fitter) -> bool:
    return bool(
        fitter.refine and not fitter.redshift_only and (model := fitter.library.model) and model.noise.freedom
    )


# Each holds the posterior's attribute of its name, in the tables of the fitters that pass its test.
_FURTHER: tuple[tuple[Column, Callable[[Fitter], bool]], ...] = (
    (
        Column("log_evidence", "float64", "ln of the data's probability density under the model"),
        lambda fitter: fitter.refine,
    ),
    (
        Column("log_evidence", "float64", "ln of the plain sum: not comparable with a sampled fit's"),
        lambda fitter: not fitter.refine,
    ),
    (Column("p_agn", "float32", "probability of an active nucleus"), _has_nucleus),
    (Column("outlier_bands", "S", "bands that the fit treats as wrong"), _allows_outliers),
)

# No other column may have one of these names, whatever the fitter. `Layout.row` takes the last three.
RESERVED = (*(column.name for column, _ in _FURTHER), "self", "estimates", "model")


def fit_columns(fitter: Fitter) -> tuple[Column, ...]:
    """Those that come before the parameters in this fitter's tables."""
    described = _IF_SAMPLED if fitter.refine else {}
    basic = (replace(each, description=described.get(each.name, each.description)) for each in BASIC)
    return (*basic, *(column for column, applies in _FURTHER if applies(fitter)))
