"""Fits whose redshift is free. A few optical and near-infrared bands keep the lattice small."""

import pickle

import numpy as np
import pytest
from scipy.special import logsumexp

from csed import Fitter, InputError, NoFitError, calibrate, top_hat
from csed.models.redshift_prior import Estimate
from csed.models.redshifts import Redshifts
from csed.models.view import view
from csed.photometry.catalog import Catalog
from csed.photometry.galaxy import Galaxy
from csed.photometry.rules import TABLE
from csed.posterior.redshift import RedshiftDistribution

EDGES = (0.33, 0.4, 0.55, 0.7, 0.85, 1.0, 1.35, 1.8, 2.4)  # µm
BANDS = tuple(top_hat(f"b{k}", f"{EDGES[k]} um", f"{EDGES[k + 1]} um") for k in range(8))
RANGE = (0.1, 7.0)


@pytest.fixture(scope="module")
def fitter():
    return Fitter(BANDS, redshift=RANGE, threads=1)


@pytest.fixture(scope="module")
def scanner(fitter):
    return fitter.replace(redshift_only=True)


def model_fluxes(fitter, redshift, log_mass=10.0, points=None):
    """In Jy, by default of the galaxy in the middle of every prior."""
    seen = view(fitter.library.model, fitter.filters, Redshifts(redshift))
    light = seen.light(np.zeros((1, seen.size)) if points is None else points)
    unit = fitter.conventions.jansky * fitter.conventions.cosmology.distance(redshift) ** 2
    return light.flux[:, : len(BANDS)] * seen.bands.units[: len(BANDS)] * 10**log_mass / unit


def observed(fitter, redshift, log_mass=10.0):
    flux = model_fluxes(fitter, redshift, log_mass)[0]
    return flux, 0.05 * flux + 0.01 * flux.max()


@pytest.mark.parametrize("redshift", [0.4, 1.3, 3.2, 6.0])
def test_a_model_galaxy_is_found_at_its_redshift_and_mass(fitter, scanner, redshift):
    joint, scanned = (each.fit(*observed(fitter, redshift)) for each in (fitter, scanner))
    for posterior in (joint, scanned):
        low, high = posterior.percentiles("redshift", (2.5, 97.5))
        assert low < redshift < high
        assert abs(posterior.redshift - redshift) < 0.08 * (1 + redshift)
        assert not {"star_like", "redshift_edge"} & set(posterior.flags)
    low, high = joint.percentiles("log_mstar", (2.5, 97.5))
    assert low < 10 < high
    assert joint.distance == pytest.approx(fitter.conventions.cosmology.distance(joint.redshift))
    assert scanned.log_evidence == pytest.approx(joint.log_evidence, abs=2)


def test_the_evidence_is_that_of_fixed_fits_averaged_over_the_prior(fitter):
    flux, error = observed(fitter, 1.3)
    fixed, cosmology = Fitter(BANDS), fitter.conventions.cosmology
    edges = np.linspace(1.0, 1.6, 13)
    centres = (edges[1:] + edges[:-1]) / 2
    volume = np.diff([(cosmology.distance(z) / (1 + z)) ** 3 for z in edges])
    prior = volume * 10 ** (-fitter.library.model.mass_function.thinning * centres)
    parts = [fixed.fit(flux, error, z).log_evidence for z in centres] + np.log(prior / prior.sum())
    free = fixed.fit(flux, error, redshift=(1.0, 1.6))
    assert free.log_evidence == pytest.approx(logsumexp(parts), abs=0.6)
    assert free.draws.redshift.mean() == pytest.approx(np.exp(parts - logsumexp(parts)) @ centres, abs=0.04)


@pytest.mark.parametrize("library", ["general", "classic"])
def test_a_narrow_range_gives_the_fit_at_that_redshift(fitter, library):
    flux, error = observed(fitter, 0.8)
    plain = Fitter(BANDS, library)
    fixed, free = plain.fit(flux, error, 0.8), plain.fit(flux, error, (0.799, 0.801))
    for name in ("log_mstar", "log_sfr", "tau_v"):
        low, median, high = fixed.percentiles(name, (16, 50, 84))
        assert free.percentiles(name, 50) == pytest.approx(median, abs=0.25 * (high - low))
    assert free.log_evidence == pytest.approx(fixed.log_evidence, abs=1)
    assert "redshift" in free.samples(5).colnames
    assert "redshift" not in fixed.samples(5).colnames


@pytest.mark.parametrize(("redshift", "span"), [(0.5, (0.62, 0.9)), (3.6, (3.0, 3.3))])
def test_a_galaxy_beyond_either_end_piles_up_there_and_is_flagged(fitter, scanner, redshift, span):
    for each in (fitter, scanner):
        posterior = each.fit(*observed(fitter, redshift), redshift=span)
        low, median, high = posterior.percentiles("redshift", (0, 50, 100))
        assert span[0] - 1e-6 <= low < high <= span[1] + 1e-6
        assert abs(median - redshift) < abs(np.mean(span) - redshift)
        assert "redshift_edge" in posterior.flags


def test_a_range_from_zero_reaches_a_nearby_galaxy(fitter):
    posterior = fitter.fit(*observed(fitter, 0.004), redshift=(0, 0.2))
    low, high = posterior.percentiles("redshift", (0.5, 99.5))
    assert low < 0.004 < high
    draws = posterior.draws
    assert np.corrcoef(draws.values["log_mstar"], np.log(draws.redshift))[0, 1] > 0.7
    assert posterior.predict(BANDS, 50) == pytest.approx(posterior.galaxy.flux, rel=0.1)


def test_non_detections_carry_a_dropout_whether_measured_or_limits(fitter, scanner):
    flux, error = observed(fitter, 6.0)
    limits = np.arange(len(BANDS)) < 3
    for each in (fitter, scanner):
        assert (
            each.fit(np.where(limits, 2 * error, flux), error, upper_limit=limits).percentiles("redshift", 16)
            > 5
        )
        red = np.where(np.arange(len(BANDS)) < 5, np.nan, flux)
        assert each.fit(red, error).percentiles("redshift", 16) < 4


@pytest.mark.parametrize("mass_priors", [True, False])
def test_a_model_that_has_dropped_out_is_not_scaled_up_to_fit(mass_priors):
    fitter = Fitter(BANDS[:2], mass_priors=mass_priors)
    posterior = fitter.fit([1e-8, 1e-6], [1e-8, 5e-8], redshift=(2.5, 6))
    # Beyond this the band has only ionising light. A little gets through, which long runs give 1 to 3%.
    assert posterior.percentiles("redshift", 92) < EDGES[2] / 0.0912 - 1
    assert posterior.percentiles("log_mstar", 97.5) < 13.5


def test_one_wild_band_does_not_move_the_redshift(fitter, scanner):
    flux, error = observed(fitter, 3.2)
    flux[6] = 2.0
    for each in (fitter, scanner):
        assert each.fit(flux, error).redshift == pytest.approx(3.2, abs=0.3)


def test_two_modes_keep_their_weights_from_seed_to_seed(fitter, scanner):
    flux = model_fluxes(fitter, 3.6, 9.5)[0]
    flux, error = np.where(np.arange(8) < 5, flux, np.nan), np.full(8, 0.1 * flux[3])
    shares = []
    for seed in range(5):
        posterior = fitter.replace(seed=seed).fit(flux, error)
        shares.append(np.mean(posterior.draws.redshift < 1.8))
    assert 0.1 < np.mean(shares) < 0.9
    assert np.std(shares) < 0.06
    assert scanner.fit(flux, error).redshift_pdf.below(1.8) == pytest.approx(np.mean(shares), abs=0.2)
    first, second, *_ = posterior.redshift_pdf.modes
    assert min(first.redshift, second.redshift) < 1.8 < max(first.redshift, second.redshift)
    assert posterior.redshift_pdf.below(1.8) == pytest.approx(shares[-1], abs=0.02)


def test_a_catalogues_estimate_is_a_prior_that_good_data_can_overrule(fitter):
    flux, error = observed(fitter, 3.2)
    with_prior = fitter.replace(redshift=("prior", *RANGE))

    def fit(redshift, below, above):
        return with_prior.fit_galaxy(
            Galaxy("", redshift, flux, error, np.zeros(8, bool), None, (below, above))
        )

    assert fit(3.2, 0.001, 0.003).percentiles("redshift", (16, 84)) == pytest.approx([3.2, 3.2035], abs=0.002)
    assert fit(1.5, 0.01, 0.01).redshift == pytest.approx(3.2, abs=0.3)
    assert fit(3.0, 0, 0).redshift_pdf is None
    grid = np.linspace(0, 10, 20001)
    assert np.trapezoid(np.exp(Estimate(3, 0.1, 0.3).log_density(grid, 10)), grid) == pytest.approx(
        1, abs=1e-3
    )


def test_a_black_body_is_star_like(scanner):
    wavelength = np.array([band.nominal_wavelength for band in BANDS])
    flux = 1e-4 / wavelength**3 / np.expm1(14388 / (wavelength * 25000))
    assert "star_like" in scanner.fit(flux, 0.02 * flux).flags


def test_all_that_is_read_off_a_fit_follows_each_draws_redshift(fitter):
    flux, error = observed(fitter, 1.3)
    posterior = pickle.loads(pickle.dumps(fitter.fit(flux, error)))
    assert posterior.predict(BANDS, 50) == pytest.approx(flux, rel=0.1)
    spectrum = posterior.spectrum([50])
    assert np.interp(2.1e4, spectrum["wavelength"], spectrum["p50"]) == pytest.approx(flux[-1], rel=0.15)
    rate = posterior.sfh().mean_sfr(0, 1e8, [50])[0]
    assert np.log10(rate) == pytest.approx(posterior.percentiles("log_sfr", 50), abs=0.05)


def test_zero_points_recover_an_offset_and_help_galaxies_that_were_not_seen(scanner):
    random = np.random.default_rng(0)
    redshifts, size = np.linspace(0.3, 2.5, 15).repeat(8), len(scanner.library.model.variates) + 1
    flux = np.concatenate(
        [model_fluxes(scanner, z, points=random.normal(size=(8, size))) for z in redshifts[::8]]
    )
    wrong = np.array([1, 1, 1.25, 1, 1, 0.85, 1, 1])
    flux = flux * wrong * (1 + 0.02 * random.normal(size=flux.shape))
    catalog = Catalog.from_measurements(np.arange(len(flux)), redshifts, flux, 0.02 * flux, BANDS, TABLE)
    found = calibrate(scanner, catalog)
    assert list(found.zero_points.values()) == pytest.approx(1 / wrong, abs=0.05)
    assert found.after.scatter < 0.8 * found.before.scatter
    with pytest.raises(InputError, match="need 40 galaxies"):
        calibrate(scanner, catalog.take(slice(10)))


def test_modes_and_percentiles_of_a_known_distribution():
    grid = np.linspace(0, 5, 1001)
    parts = [(0.7, 1.0, 0.1), (0.297, 3.0, 0.2), (0.003, 4.5, 0.05)]
    pdf = RedshiftDistribution.normalised(
        grid, sum(p / s * np.exp(-0.5 * ((grid - z) / s) ** 2) for p, z, s in parts)
    )
    assert np.array([(m.redshift, m.probability) for m in pdf.modes]) == pytest.approx(
        np.array([(1, 0.7), (3, 0.3)]), abs=1e-3
    )
    assert pdf.percentiles([35, 84.85]) == pytest.approx([1, 3], abs=1e-3)
    assert not pdf.is_piled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"redshift": "fre"}, "free, missing, prior"),
        ({"redshift": 0.5}, "a range such as"),
        ({"redshift": (3, 1)}, "ascends"),
        ({"redshift": (0, 30)}, "ascends"),
        ({"redshift": (np.nan, 3)}, "ascends"),
        ({"redshift": "free", "library": "classic", "refine": False}, "only by sampling"),
        ({"redshift": "free", "library": "classic", "exact": True}, "only by sampling"),
        ({"redshift": "missing", "redshift_only": True}, "nothing to find"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Fitter(BANDS, **options)


def test_a_single_fit_refuses_what_contradicts_it(scanner):
    flux, error = observed(scanner, 1.3)
    with pytest.raises(InputError, match="leave that out"):
        scanner.fit(flux, error, (0, 1), distance=10)
    with pytest.raises(InputError, match='redshift="free"'):
        Fitter(BANDS).fit(flux, error)
    with pytest.raises(InputError, match="only redshifts"):
        scanner.fit(flux, error).samples()
    with pytest.raises(NoFitError, match="positive flux"):
        scanner.fit(-error, error)
