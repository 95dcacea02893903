"""What a fit says about one galaxy, whichever method made it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
lazy from astropy.table import Column, Table

from csed.arrays import Bools, Floats
from csed.errors import InputError
from csed.models.conventions import Conventions
from csed.models.library import Library
from csed.models.parameters import Parameter
from csed.photometry.bands import Filter
from csed.photometry.galaxy import Galaxy
from csed.posterior.percentiles import LEVELS, percentile_name, sample_percentiles
from csed.posterior.samples import TOTAL, Samples
from csed.posterior.times import STEP
lazy from csed.photometry.filters import as_filters
lazy from csed.posterior.ensemble import Ensemble
lazy from csed.posterior.redshift import RedshiftDistribution
lazy from csed.posterior.rest_frame import COLOURS, magnitudes, magnitudes_and_colours
lazy from csed.posterior.sfh import Sampling, StarFormationHistory, summarise

DETECTION_SIGMA = 3.0
FAR_INFRARED = (40.0, 1300.0)  # µm, rest frame
MAX_SAMPLES = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(ABC):
    """The fit of one galaxy.

    Attributes
    ----------
    galaxy, filters
        The photometry as it was fitted.
    library, conventions
        The models, and the rules by which they were compared with it.
    redshift, distance, universe_age
        At which it was fitted, or their medians if the redshift was free. The luminosity distance is in Mpc,
        and the age in years.
    parameters
        What is reported.
    best, chi2, model_flux
        Of the best fit: each parameter, the total chi-squared, and the flux in each band in Jy.
    good_fit
        False if the fit is worse than that of 99% of the galaxies which the library describes.
    n_eff
        How many independent draws the posterior rests on, or for a plain sum how many stellar models.
    log_evidence
        The natural logarithm of the data's probability density, in the units of the fluxes. A plain sum's has
        neither a prior on mass nor a normalised likelihood, so it cannot be compared with a sampled fit's.
    dropped
        For an exact fit, a proven upper bound on the probability left out. Otherwise None.
    redshift_pdf
        p(z), with its modes, if the redshift was fitted. Otherwise None.
    """

    galaxy: Galaxy
    filters: tuple[Filter, ...]
    library: Library
    conventions: Conventions
    redshift: float
    distance: float
    universe_age: float
    parameters: tuple[Parameter, ...]
    best: Mapping[str, float]
    chi2: float
    model_flux: Floats
    good_fit: bool
    n_eff: float
    log_evidence: float
    dropped: float | None
    redshift_pdf: RedshiftDistribution | None = field(default=None, kw_only=True)

    # What follows is for fits that have them.
    refined = False  # whether it was sampled
    mass_priors = False  # whether priors that depend on stellar mass were applied
    i_sfh = i_ir = 0  # the best pair's models, numbered as MAGPHYS does

    def __repr__(self) -> str:
        name = "redshift" if self.redshift_pdf else "log_mstar"
        low, median, high = self.percentiles(name, (16, 50, 84))
        return (
            f"<Posterior: {name} = {median:.2f} +{high - median:.2f} -{median - low:.2f}, "
            f"chi2 = {self.chi2:.1f} in {self.n_bands} bands>"
        )

    @abstractmethod
    def percentiles(self, name: str, levels: ArrayLike = LEVELS) -> Floats:
        """Percentiles of a parameter: by default the 2.5th, 16th, 50th, 84th and 97.5th."""

    @abstractmethod
    def pdf(self, name: str) -> tuple[Floats, Floats]:
        """The centres of a parameter's bins, and the probability in each."""

    @property
    @abstractmethod
    def summary(self) -> Floats:
        """The five default percentiles of every parameter, a row for each of `parameters`."""

    @property
    @abstractmethod
    def draws(self) -> Samples:
        """Joint draws, in random order."""

    @property
    @abstractmethod
    def best_draw(self) -> Samples:
        """The best fit, as one draw."""

    @abstractmethod
    def _histories(self, exact: bool) -> tuple[Ensemble, Ensemble]:
        """All of them, and that of the best fit."""

    @abstractmethod
    def _flags(self) -> Mapping[str, bool]:
        """Those that depend on the method."""

    def samples(self, n: int = 1000) -> Table:
        """A table of `n` equally weighted joint draws of every parameter.

        A fit holds about a thousand, worth `n_eff` independent ones. Beyond those they repeat.
        """
        if not 1 <= n <= MAX_SAMPLES:
            raise InputError(f"the number of samples must be from 1 to {MAX_SAMPLES:,}, not {n}")
        return samples_table(
            self.parameters, [np.resize(self.draws.values[p.name], n) for p in self.parameters]
        )

    def predict(
        self,
        filters: str | Filter | Iterable[str | Filter],
        levels: ArrayLike = LEVELS,
        *,
        model_error: bool = False,
    ) -> Floats:
        """Percentiles of the flux in Jy in any bands, fitted or not, of shape (levels, filters).

        With `model_error` they include the scatter of real galaxies about the model.
        """
        flux, error = self.draws.fluxes(as_filters(filters))
        if model_error and error.any():
            assert self.library.model
            # Several draws of the error for each of the model's keep the percentiles steady.
            flux = flux + error * self.library.model.noise.variates(
                np.random.default_rng(0), (8, *flux.shape)
            )
        return sample_percentiles(flux.reshape(-1, flux.shape[-1]), levels)

    def rest_magnitudes(
        self, filters: str | Filter | Iterable[str | Filter], levels: ArrayLike = LEVELS
    ) -> Floats:
        """Percentiles of the absolute AB magnitude in rest-frame bands, of shape (levels, filters).

        The galaxy's own dust dims it, and the intergalactic medium does not.
        """
        return sample_percentiles(magnitudes(self.draws, as_filters(filters)), levels)

    def rest_colours(self, levels: ArrayLike = LEVELS) -> dict[str, Floats]:
        """Percentiles of ``u_v``, ``v_j``, ``m_uv`` and ``beta``, each worked out draw by draw."""
        percentiles = sample_percentiles(magnitudes_and_colours(self.draws), levels)
        return dict(zip(COLOURS, percentiles.T, strict=True))

    def spectrum(self, levels: ArrayLike = LEVELS) -> Table:
        """A table of observed ``wavelength`` in Å and percentiles of the flux density in Jy.

        The total's are ``p16``, ``p50`` and so on. Those of its parts begin with ``stars_``, ``dust_`` and,
        if the model has a nucleus, ``agn_``; and those of the stars without dust with ``unattenuated_``.
        """
        wavelength, spectra = self.draws.spectra()
        columns = [Column(wavelength, "wavelength", unit="Angstrom")]
        for part, flux in spectra.items():
            for level, values in zip(
                np.ravel(levels), sample_percentiles(flux, np.ravel(levels)), strict=True
            ):
                columns.append(
                    Column(values, f"{part}_{percentile_name(level)}".removeprefix(f"{TOTAL}_"), unit="Jy")
                )
        return Table(columns)

    def sfh(
        self,
        lookback: ArrayLike | None = None,
        *,
        step: float = STEP,
        levels: Sequence[float] = (),
        sampling: Sampling = "average",
        exact: bool | None = None,
    ) -> StarFormationHistory:
        """Percentiles of the SFR over time, after Smith & Hayward (2015).

        Parameters
        ----------
        lookback
            Ascending times, in years or as a quantity. By default from 1 Myr to the age of the universe.
        step
            Between the default times, in dex.
        levels
            Percentiles to give besides the 16th, 50th and 84th.
        sampling
            ``"average"`` is each history's mean over the step around a time, which conserves its mass.
            ``"point"`` is its value at that time, as in the paper, which can miss or stretch an old burst.
        exact
            For a plain sum, use every model and not an even sample of the least probable. By default, if the
            fit was exact.
        """
        ensemble, best = self._histories(self.dropped is not None if exact is None else exact)
        return summarise(ensemble, best, self.universe_age, lookback, step, levels, sampling)

    @property
    def n_bands(self) -> int:
        """How many bands were fitted, upper limits included."""
        return int(np.count_nonzero(np.isfinite(self.galaxy.flux)))

    @cached_property
    def detected(self) -> Bools:
        """Which bands are measured at 3 sigma or more."""
        return (self.galaxy.flux >= DETECTION_SIGMA * self.galaxy.error) & ~self.galaxy.upper_limit

    @property
    def n_detected(self) -> int:
        """How many bands are measured at 3 sigma or more."""
        return int(np.count_nonzero(self.detected))

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """What to know before quoting a number from this fit."""
        low, high = (limit * (1 + self.redshift) for limit in FAR_INFRARED)
        far_infrared = [not band.line and low <= band.nominal_wavelength <= high for band in self.filters]
        raised = {
            "no_detection": not self.detected.any(),
            "no_fir_detection": not self.detected[far_infrared].any(),
            **self._flags(),
        }
        return tuple(flag for flag, is_raised in raised.items() if is_raised)

    def _parameter(self, name: str) -> Parameter:
        known = {parameter.name: parameter for parameter in self.parameters}
        if name not in known:
            raise InputError(f"no parameter {name!r}; this library has {', '.join(known)}")
        return known[name]


def samples_table(parameters: Sequence[Parameter], values: Iterable[Floats]) -> Table:
    """Draws as a table, with a column for each parameter."""
    return Table(
        [
            Column(
                column,
                p.name,
                description=p.definition,
                unit=None if p.name.startswith("log_") else p.unit or None,
            )
            for p, column in zip(parameters, values, strict=True)
        ]
    )
