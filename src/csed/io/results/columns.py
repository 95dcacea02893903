"""A column of the table of results, and those that every table has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """One column. Logarithms have no `unit`, as FITS readers know none: theirs is in the description.

    Its `dtype` is ``"S"`` for text of any length, or else NumPy's name for the type of its numbers.
    """

    name: str
    dtype: str
    description: str
    unit: str = ""
    shape: tuple[int, ...] = ()


BEST_PAIR, BEST_DRAW = "best pair of models", "draw of highest likelihood"

# These are all that MAGPHYS's own files can fill, and all that a table of format 1 has before its parameters.
BASIC = (
    Column("id", "S", "name in the catalogue"),
    Column("status", "S", "ok, or why the galaxy was not fitted"),
    Column("flags", "S", "what to know before quoting a number"),
    Column("redshift", "float64", "as in the catalogue"),
    Column("distance", "float64", "luminosity distance used", "Mpc"),
    Column("chi2", "float64", f"total chi-squared of the {BEST_PAIR}"),
    Column("good_fit", "bool", "false if chi2 is beyond 99% of galaxies that the library describes"),
    Column("n_bands", "int32", "bands fitted"),
    Column("n_detected", "int32", "bands with a detection"),
    Column("n_eff", "float32", "effective number of stellar models"),
    Column("i_sfh", "int32", "number of the best stellar model"),
    Column("i_ir", "int32", "number of the best dust model"),
)
