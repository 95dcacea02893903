"""The front door: photometry in, posteriors out."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from csed.arrays import Floats
from csed.errors import CsedWarning, InputError, NoFitError
from csed.io.loaders import DEFAULT_LIBRARY, SUMMED_LIBRARY, PathLike, load_filters, load_library
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.parameters import REDSHIFT
from csed.photometry import x_rays
from csed.photometry.bands import Filter
from csed.photometry.catalog import MAX_REDSHIFT, MIN_REDSHIFT, Catalog
from csed.photometry.galaxy import Galaxy
from csed.photometry.redshift_search import FREE, MISSING, RedshiftSearch
from csed.photometry.rules import TABLE
from csed.posterior.posterior import Posterior
from csed.threads import thread_count
lazy from csed.fitter.sampling import Sampling
lazy from csed.fitter.summing import Summing
lazy from csed.fitter.x_rays import fit_with_x_rays
lazy from csed.models.flexible import no_members

MAX_SIGNAL_TO_NOISE = 1e8
NEEDS_SAMPLER = (
    "a redshift is fitted only by sampling a recipe, such as general: not with --no-refine, --exact or "
    "--legacy (refine=False, exact=True), nor with a library that has no priors"
)
NEEDS_REDSHIFT = "lx is a luminosity, which rests on a known redshift: leave it out to fit redshifts"
_SETTINGS = (
    "filters",
    "library",
    "threads",
    "exact",
    "error_floor",
    "conventions",
    "refine",
    "seed",
    "mass_priors",
    "redshift",
    "redshift_only",
)


class Fitter:
    """Fits galaxies observed in one set of bands with one library.

    Its settings are fixed: `replace` gives a fitter with others.

    Parameters
    ----------
    filters
        Names of filters (``csed filters`` lists them), `Filter` objects, or the path of a MAGPHYS
        ``filters.dat``.
    library
        The name of a built-in library, a library built from a recipe, or a folder of MAGPHYS files.
        By default ``general``, or ``classic`` with `exact` or without `refine`.
    threads
        By default ``OMP_NUM_THREADS``, or else every core that the process may use. It changes no result.
    exact
        In a plain sum, sample nothing and drop at most 1e-6 of the probability. By default no cumulative
        distribution is off by more than 0.003.
    cosmology
        ``"H0,Om"`` for a flat one, or an astropy cosmology or its name. By default the library's.
    error_floor
        Errors are raised to this share of the flux.
    conventions
        Rules to use in place of the library's own.
    refine
        Whether to sample the library's priors, if it has any. Otherwise its models are summed.
    seed
        Of the sampler.
    mass_priors
        False drops the priors that depend on stellar mass, for pixels and apertures.
    redshift
        Which galaxies have their redshifts fitted: ``"free"`` for all, ``"missing"`` for those that lack one,
        ``"prior"`` for those too whose redshift has an error. A pair ``(low, high)`` is the range to search,
        and may follow the word, as in ``("missing", 0, 6)``.
    redshift_only
        Find only the redshifts, by the fast scan.
    """

    def __init__(
        self,
        filters: PathLike | Iterable[str | Filter],
        library: PathLike | Library | None = None,
        threads: int | None = None,
        exact: bool = False,
        *,
        cosmology: Any = None,
        error_floor: float = 0.05,
        conventions: Conventions | None = None,
        refine: bool = True,
        seed: int = 0,
        mass_priors: bool = True,
        redshift: str | Sequence[Any] | RedshiftSearch | None = None,
        redshift_only: bool = False,
    ) -> None:
        redshift = FREE if redshift is None and redshift_only else redshift
        self.redshift = None if redshift is None else RedshiftSearch.parse(redshift)
        self.redshift_only = redshift_only
        if redshift_only and self.redshift and self.redshift.kind == MISSING:
            raise InputError(
                "--redshift-only has nothing to find for a known redshift: use --redshift free or prior"
            )
        if self.redshift and (exact or not refine):
            raise InputError(NEEDS_SAMPLER)
        if library is None and (exact or not refine):
            message = f"{DEFAULT_LIBRARY} has no plain or exact sum, so the library is {SUMMED_LIBRARY}"
            warnings.warn(message, CsedWarning, stacklevel=2)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"a seed is a whole number from 0, not {seed!r}")
        self.threads, self.names_library = thread_count(threads), library is not None
        self.library = load_library(SUMMED_LIBRARY if library is None and (exact or not refine) else library)
        model = self.library.model if refine else None
        if exact and model and model.is_flexible:
            raise InputError(no_members(self.library.description))
        if self.redshift and not model:
            raise InputError(NEEDS_SAMPLER)
        self.filters = load_filters(filters, curves=self.library.has_spectra)
        self._x_rays = x_rays.places(self.filters)
        if self.redshift and self._x_rays:
            raise InputError(NEEDS_REDSHIFT)
        self.conventions = (conventions or self.library.conventions).with_cosmology(cosmology)
        self.exact, self.error_floor, self.refine = exact, error_floor, model is not None
        self.seed, self.mass_priors = int(seed), mass_priors
        self._rules, self._distance = (
            replace(TABLE, error_floor=error_floor),
            lru_cache(1)(self.conventions.cosmology.distance),
        )
        common = self.library, self.filters, self.conventions
        self._method = (
            Sampling(
                *common,
                error_floor,
                exact=exact,
                seed=self.seed,
                mass_priors=mass_priors,
                reports_redshift=bool(self.redshift),
            )
            if self.refine
            else Summing(*common, exact, self.threads)
        )
        self.parameters = (REDSHIFT,) if redshift_only else self._method.parameters
        self._ready = True

    def __setattr__(self, name: str, value: Any) -> None:
        # All that was prepared from the settings would keep the old ones.
        if name in (*_SETTINGS, "cosmology") and hasattr(self, "_ready"):
            raise AttributeError(
                f"a fitter's settings are fixed: use fitter.replace({name}=...) for a new one"
            )
        super().__setattr__(name, value)

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments()), ()

    def replace(self, **changes: Any) -> Self:
        """A fitter like this one, but for the arguments given."""
        arguments = self._arguments()
        if "library" in changes or (not self.names_library and changes.keys() & {"exact", "refine"}):
            # Another library brings its own rules, but the cosmology stays.
            arguments |= {"library": None, "conventions": None, "cosmology": self.conventions.cosmology}
        fitter = type(self)(**arguments | changes)
        if "library" not in changes:
            fitter.names_library = self.names_library
        return fitter

    def fit(
        self,
        flux: ArrayLike,
        error: ArrayLike,
        redshift: float | str | Sequence[float] | None = None,
        distance: Any = None,
        upper_limit: ArrayLike | None = None,
        *,
        magnification: float | None = None,
    ) -> Posterior:
        """Fit one galaxy.

        Parameters
        ----------
        flux, error
            One of each for every filter, in Jy or as astropy quantities. NaN or a mask marks a missing band,
            and the other rules are those of a table.
        redshift
            Zero or less needs a `distance`. A pair ``(low, high)``, or ``"free"`` for the usual range, has
            it fitted. It may be left out if the fitter is one that fits redshifts.
        distance
            Luminosity distance, in Mpc or as a quantity. It overrides the redshift's.
        upper_limit
            True for each band whose flux is an upper limit.
        magnification
            By a lens. The parameters are then the source's own, and all fluxes stay as observed.

        Raises
        ------
        NoFitError
            If the galaxy cannot be fitted, with the reason.
        """
        search = self.redshift
        if redshift is not None and (np.size(redshift) > 1 or str(redshift) == FREE):
            if distance is not None:
                raise InputError("a redshift that is fitted gives the distance, so leave that out")
            search, redshift = RedshiftSearch.parse(redshift), None
        elif redshift is None and not search:
            raise InputError('give a redshift, or redshift="free" or (low, high) to have it fitted')
        given = np.nan if redshift is None else redshift
        catalog = Catalog.from_measurements(
            "", given, flux, error, self.filters, self._rules, distance, upper_limit, magnification
        )
        catalog = replace(catalog, needs_redshift=False) if search else catalog
        return self._fit(catalog.galaxy(0), search, self.threads)

    def fit_galaxy(self, galaxy: Galaxy, threads: int | None = None) -> Posterior:
        """Fit photometry that is already clean. Several threads may call this at once."""
        return self._fit(galaxy, self.redshift, threads or self.threads)

    def scanned_flux(self, galaxy: Galaxy) -> Floats:
        """For a fitter of redshifts: the fluxes of the scan's best fit at a galaxy's known one."""
        assert self.redshift
        assert isinstance(self._method, Sampling)
        return self._method.scanned_flux(galaxy, self.redshift)

    def _fit(self, galaxy: Galaxy, search: RedshiftSearch | None, threads: int) -> Posterior:
        if not np.any(galaxy.flux[~galaxy.upper_limit] > 0):
            raise NoFitError(
                "no band has a positive flux" if np.isfinite(galaxy.flux).any() else "no usable band"
            )
        if np.any(np.abs(galaxy.flux) > MAX_SIGNAL_TO_NOISE * galaxy.error):
            raise NoFitError(f"an error is less than {1 / MAX_SIGNAL_TO_NOISE:g} of its flux")
        if search and (search.applies(galaxy) or self.redshift_only):
            if self.exact or not isinstance(self._method, Sampling):
                raise InputError(NEEDS_SAMPLER)
            if self._x_rays:
                raise InputError(NEEDS_REDSHIFT)
            return self._method.search(galaxy, search, self.redshift_only)
        if not MIN_REDSHIFT <= galaxy.redshift <= MAX_REDSHIFT:
            raise NoFitError("no redshift")
        redshift = max(galaxy.redshift, 0.0)
        distance = self._distance(redshift) if galaxy.distance is None else galaxy.distance
        if not distance > 0:
            raise NoFitError("a redshift of zero or less needs a distance")
        fit = partial(self._method.fit, redshift=redshift, distance=distance, threads=threads)
        return fit_with_x_rays(fit, galaxy, self._x_rays, distance) if self._x_rays else fit(galaxy)
