"""Which galaxies have their redshifts fitted, and over what range."""

import math
from dataclasses import dataclass
from typing import Any

from csed.errors import InputError
from csed.photometry.catalog import MAX_REDSHIFT
from csed.photometry.galaxy import Galaxy

KINDS = FREE, MISSING, PRIOR = "free", "missing", "prior"
USUAL_RANGE = (0.01, 15.0)
NEAREST = 0.001  # a range starts no lower, because below it a redshift says nothing of the distance


@dataclass(frozen=True)
class RedshiftSearch:
    """One of `KINDS`, from `low` to `high`."""

    kind: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.kind},{self.low!r},{self.high!r}"

    @classmethod
    def parse(cls, given: Any) -> RedshiftSearch:
        """From a kind, a pair of redshifts, or a kind and a pair: as a sequence, or as text with commas."""
        try:
            words = str(given).split(",") if isinstance(given, str | cls) else list(given)
            kind = words.pop(0).strip() if str(words[0]).strip() in KINDS else FREE
            low, high = map(float, words or USUAL_RANGE)
        except IndexError, TypeError, ValueError:
            raise InputError(
                f"the redshifts to fit are {', '.join(KINDS)}, a range such as 0,6 or both, "
                f"as in missing,0,6; not {given!r}"
            ) from None
        if not (low >= 0 and max(low, NEAREST) < high <= MAX_REDSHIFT):
            raise InputError(
                f"a range of redshifts ascends from 0 or more to between {NEAREST:g} and {MAX_REDSHIFT:g}, "
                f"unlike {low:g},{high:g}"
            )
        return cls(kind, max(low, NEAREST), high)

    def applies(self, galaxy: Galaxy) -> bool:
        """Whether this galaxy's redshift is to be fitted."""
        if self.kind == FREE:
            return True
        if galaxy.distance is not None:
            return False
        # Catalogues also write an unknown redshift as zero or as 99.
        return not 0 < galaxy.redshift <= MAX_REDSHIFT or (self.kind == PRIOR and has_estimate(galaxy))


def has_estimate(galaxy: Galaxy) -> bool:
    """Whether a galaxy comes with a redshift that has an error."""
    return 0 < galaxy.redshift <= MAX_REDSHIFT and 0 < sum(galaxy.redshift_error) < math.inf
