"""The front door: photometry in, posteriors out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from csed.errors import NoFitError
from csed.fitting.pairs import Data, Pairs
from csed.fitting.posterior import Posterior
from csed.loaders import PathLike, load_filters, load_library
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.photometry.bands import Filter
from csed.photometry.catalog import Catalog
from csed.photometry.galaxy import Galaxy
from csed.photometry.rules import TABLE
from csed.threads import shared_cache, thread_count

if TYPE_CHECKING:
    from astropy.table import Table

    from csed.fitting.refine import Refiner
    from csed.models.built import BuiltLibrary

_SETTINGS = ("filters", "library", "threads", "exact", "error_floor", "conventions", "refine")


def _refiner(library: Library, filters: tuple[Filter, ...], conventions: Conventions) -> Refiner | None:
    """Only a library that was built from a recipe knows its priors. Others are spared the import."""
    if not hasattr(library, "star_variates"):
        return None
    from csed.fitting.refine import Refiner

    return Refiner(cast("BuiltLibrary", library), filters, conventions)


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
    threads
        By default ``OMP_NUM_THREADS``, or else every core that the process may use. It changes no result.
    exact
        Sample nothing, and drop at most 1e-6 of the probability. By default no cumulative distribution is off
        by more than 0.003.
    cosmology
        ``"H0,Om"`` for a flat one, or an astropy cosmology or its name. By default the library's.
    error_floor
        Errors are raised to this share of the flux.
    conventions
        Rules to use in place of the library's own.
    refine
        Whether to draw more models where a built library has too few.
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
    ) -> None:
        self.threads = thread_count(threads)
        self.library = load_library(library)
        self.filters = load_filters(filters, curves=self.library.emission is not None)
        self.conventions = (conventions or self.library.conventions).with_cosmology(cosmology)
        self.exact, self.error_floor = exact, error_floor
        self._refiner = _refiner(self.library, self.filters, self.conventions) if refine else None
        self.refine = self._refiner is not None
        self._rules = replace(TABLE, error_floor=error_floor)
        self._fluxes_at = self.library.projector(self.filters, self.conventions, self.threads)
        universe = self.conventions.cosmology
        self._distance_and_age = lru_cache(1)(lambda z: (universe.distance(z), universe.age(z)))
        self._pairs = shared_cache(partial(Pairs, conventions=self.conventions), 4)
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
        return partial(Fitter, **self._arguments()), ()

    def replace(self, **changes: Any) -> Fitter:
        """A fitter like this one, but for the arguments given."""
        return Fitter(**self._arguments() | changes)

    def fit(
        self,
        flux: ArrayLike,
        error: ArrayLike,
        redshift: float,
        distance: Any = None,
        upper_limit: ArrayLike | None = None,
    ) -> Posterior:
        """Fit one galaxy.

        Parameters
        ----------
        flux, error
            One of each for every filter, in Jy or as astropy quantities. NaN or a mask marks a missing band,
            and the other rules are those of a table.
        redshift
            Zero or less needs a `distance`.
        distance
            Luminosity distance, in Mpc or as a quantity. It overrides the redshift's.
        upper_limit
            True for each band whose flux is an upper limit.

        Raises
        ------
        NoFitError
            If the galaxy cannot be fitted, with the reason.
        """
        catalog = Catalog.from_measurements(
            "", redshift, flux, error, self.filters, self._rules, distance, upper_limit
        )
        return self.fit_galaxy(catalog.galaxy(0))

    def fit_galaxy(self, galaxy: Galaxy, threads: int | None = None) -> Posterior:
        """Fit photometry that is already clean. Several threads may call this at once."""
        redshift = max(galaxy.redshift, 0.0)
        distance, universe_age = self._distance_and_age(redshift)
        distance = distance if galaxy.distance is None else galaxy.distance
        if not distance > 0:
            raise NoFitError("a redshift of zero or less needs a distance")
        fluxes = self._fluxes_at(redshift)
        pairs = self._pairs(fluxes.stars, fluxes.dust)
        per_jansky = self.conventions.jansky * distance**2
        data = Data(galaxy.flux * per_jansky, galaxy.error * per_jansky, galaxy.upper_limit)
        emission = self.library.emission
        sums = pairs.sum(fluxes, data, self.exact, threads or self.threads)
        if self._refiner:
            weights, histograms = self._refiner.refine(fluxes, redshift, data, sums, self.exact)
        else:
            weights = sums.weights(fluxes.stars, emission.histories if emission else None)
            histograms = sums.histograms

        return Posterior(
            galaxy=galaxy,
            filters=self.filters,
            conventions=self.conventions,
            distance=distance,
            universe_age=universe_age,
            stars=fluxes.stars,
            dust=fluxes.dust,
            emission=emission,
            parameters=pairs.parameters,
            chi2=sums.chi2,
            best_star=sums.best_star,
            best_dust=sums.best_dust,
            best_mass=sums.scale,
            model_flux=fluxes.of_pairs(sums.best_star, sums.best_dust) * (sums.scale / per_jansky),
            weights=weights,
            histograms=histograms,
            prior_edges=pairs.prior_edges,
            dropped=sums.dropped,
        )

    def fit_catalog(self, catalog: Any, **options: Any) -> "Table":  # noqa: UP037
        """Fit a catalogue, given as a path or a table: see `csed.survey.run.fit_catalog`."""
        from csed.survey.run import fit_catalog

        return fit_catalog(self, catalog, **options)
