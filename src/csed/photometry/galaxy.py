"""One galaxy's photometry, ready to fit."""

from dataclasses import KW_ONLY, dataclass

from csed.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Galaxy:
    """Photometry after every rule for units, gaps, non-detections and error floors has been applied.

    Attributes
    ----------
    id
        The catalogue's name for it.
    redshift
        As given. Zero or less needs a `distance`, and is then fitted with rest-frame models.
    flux, error
        In Jy, one for each filter. Both are NaN for a band that is not fitted; otherwise the flux is
        finite and the error positive.
    upper_limit
        True where `flux` is an upper limit.
    distance
        Luminosity distance in Mpc, or None to take it from the redshift.
    redshift_error
        How far the redshift's 16th percentile lies below it and its 84th above, if they were read.
    magnification
        By how much a lens has brightened it. The fluxes are as observed.
    floors
        The fraction of each flux to which its error was raised, or None for the fitter's.
    """

    id: str
    redshift: float
    flux: Floats
    error: Floats
    upper_limit: Bools
    distance: float | None = None
    redshift_error: tuple[float, float] = (0.0, 0.0)
    _: KW_ONLY
    magnification: float = 1.0
    floors: Floats | None = None
