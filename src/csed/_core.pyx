"""The sum over pairs of stellar and dust models: arrays in, arrays out. `_kernel/README.md` explains it."""

import os

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport (
    INFINITY, M_LN2, M_LN10, M_SQRT1_2, atan2, copysign, cos, erfc, exp, expm1, fabs, floor, log, log10, sin,
    sqrt, sqrtf,
)
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

include "_kernel/vectors.pxi"
include "_kernel/state.pxi"
include "_kernel/resources.pxi"
include "_kernel/chi2.pxi"
include "_kernel/limits.pxi"
include "_kernel/axes.pxi"
include "_kernel/points.pxi"
include "_kernel/screen.pxi"
include "_kernel/cells.pxi"
include "_kernel/columns.pxi"
include "_kernel/star.pxi"
include "_kernel/passes.pxi"
include "_kernel/search.pxi"
include "_kernel/visits.pxi"
include "_kernel/variance.pxi"
include "_kernel/histograms.pxi"
include "_kernel/row.pxi"
include "_kernel/sums.pxi"
include "_kernel/starlight.pxi"
include "_kernel/arrays.pxi"
include "_kernel/spectra.pxi"

instruction_set = INSTRUCTION_SET.decode()
has_openmp = HAS_OPENMP
phases = PHASES
tabulate_limit_term()
os.register_at_fork(after_in_child=_after_fork)


def processor_features():
    """The wide instruction sets that this processor has, the widest first."""
    return ["avx512"] * HAS_AVX512 + ["avx2"] * HAS_AVX2


cdef int arrange(Fit* fit) except -1 nogil:
    """Make points and cells of the chosen models, and find the best pair among them."""
    mark_chosen(fit, &fit.sides[STARS])
    mark_chosen(fit, &fit.sides[DUST])
    place(fit, STARS, 1)
    fit.rows = <Row*>take(fit, whole_vectors(fit.sides[STARS].n_points) * sizeof(Row))
    choose_splits(fit)
    place(fit, DUST, 1)
    lay_out(fit)
    make_scratch(fit)
    search(fit)
    return 0


cdef int try_seeds(Fit* fit) except -1 nogil:
    """Learn from a few models of each side which axes suit the dust, a good pair, and which stars fit."""
    choose_seeds(&fit.sides[STARS])
    choose_seeds(&fit.sides[DUST])
    mark_chosen(fit, &fit.sides[DUST])
    place(fit, DUST, 1)
    align_axes(fit)
    arrange(fit)
    choose_probes(fit)
    return 0


cdef int solve(Fit* fit, Sums* sums, bint starlight_only) except -1 nogil:
    cdef double loss = EXACT_LOSS if fit.exact else DEFAULT_LOSS
    fit.chi2, fit.star, fit.dust = INFINITY, -1, -1
    choose_units(fit)
    prepare_axes(fit)
    screen(fit, STARS)
    screen(fit, DUST)
    if fit.sides[STARS].least_own == INFINITY:
        return 0
    if starlight_only:
        return sum_starlight(fit, sums, loss)

    try_seeds(fit)
    # An exact sum keeps most of what it may lose for the pairs, where that saves more than on whole models.
    loss *= 0.1 if fit.exact else 1
    # The total weight is usually far above that of the seeds' best pair. If not, more models are needed.
    if not sum_contenders(fit, sums, loss, OPTIMISM):
        sum_contenders(fit, sums, loss, 1)
    return 0


cdef bint sum_contenders(Fit* fit, Sums* sums, double loss, double optimism) except -1 nogil:
    """Sum over the models that matter if the total is `optimism` times the best pair so far, if it is."""
    cdef double seed_chi2 = fit.chi2, budget = 0.5 * loss * optimism
    fit.margin = rounding_margin(fit, seed_chi2 + 100)
    fit.dropped = choose_contenders(fit, STARS, budget) + choose_contenders(fit, DUST, budget)
    arrange(fit)
    if fit.star < 0:
        return True
    if fit.dropped:
        fit.dropped *= exp(0.5 * (fit.chi2 - seed_chi2))
    fit.margin = rounding_margin(fit, fit.chi2 + 100)
    centre_bins(fit)
    cdef double weight = estimate_weight(fit)
    if optimism > 1 and fit.dropped > loss * weight:
        return False
    sum_pairs(fit, sums, weight)
    return True


cdef labels(count, order, first, second):
    """The fields of a point that no data change, for every column."""
    table = np.zeros((APART, count), np.float32)
    table[RANK, order], table[1, order], table[2, order] = np.arange(len(order)), first, second
    return table


cdef class Workspace:
    """Memory that successive fits reuse. It serves one fit at a time."""

    cdef Memory memory

    def __dealloc__(self):
        for k in range(MAX_BLOCKS):
            free(self.memory.blocks[k])


cdef class Pairs:
    """Which models pair up, and where each falls in the histograms of the parameters that follow the scale.

    Parameters
    ----------
    counts
        The numbers of stellar and of dust models, and so of columns of fluxes.
    star_order, dust_order
        The columns of the models that have partners, by ascending f_mu. Neither is empty. The other
        arrays are in these orders, and the sums name models by their places in them.
    partners
        For each stellar model, the first place in `dust_order` of its partners, and one past the last.
    luminosity
        For each stellar model, the factor on its partners' fluxes.
    age
        Of each stellar model.
    star_position
        Of shape (stellar models, parameters): values at unit scale, in bins, within 2,000 of 0 or -inf.
    dust_position
        What each dust model adds to the last parameter, in the same way.
    bins_per_dex
        For each parameter.
    smooth
        Whether the dust positions are so many and so spread that they may be placed to 1/`phases` of a bin.
    """

    cdef const int[::1] star_order, dust_order
    cdef const int[:, ::1] partners
    cdef const double[::1] luminosity, age, bins_per_dex
    cdef const double[:, ::1] star_position
    cdef const float[::1] dust_position
    cdef const float[:, ::1] star_labels, dust_labels
    cdef int dust_reach
    cdef tuple counts
    cdef bint smooth

    def __init__(
        self, *, counts, star_order, dust_order, partners, luminosity, age, star_position,
        dust_position, bins_per_dex, smooth,
    ):
        self.star_order, self.dust_order, self.partners = star_order, dust_order, partners
        self.luminosity, self.age = luminosity, age
        self.star_position, self.dust_position, self.bins_per_dex = star_position, dust_position, bins_per_dex
        self.star_labels = labels(counts[STARS], star_order, luminosity, 0)
        self.dust_labels = labels(counts[DUST], dust_order, 0, dust_position)
        if len(bins_per_dex) > MAX_SCALED:
            raise ValueError(f"at most {MAX_SCALED} parameters may follow the scale")
        self.counts, self.smooth = counts, smooth
        self.dust_reach = int(np.abs(dust_position).max()) + 1 if smooth else 0

    def sum(
        self, const double[::1] flux, const double[::1] error, is_limit, sees_stars, sees_dust,
        const float[:, ::1] star_flux, const float[:, ::1] dust_flux, double max_age, bint exact, int threads,
        Workspace workspace,
    ):
        """Sum the likelihood of every pair whose stellar model is no older than `max_age`.

        `flux` is NaN in a band that is not fitted, and positive in at least one that is not a limit. The
        model fluxes have a row for each band that sees them.

        Returns
        -------
        dict or None
            None if no pair has a positive scale. Otherwise the best pair; the total weight, in units of its
            likelihood; the stellar and the dust models that carry probability, with their sums and each stellar
            model's mean scale; a histogram for each parameter (see `trimmed`); and for an exact sum a bound on
            the probability dropped.
        """
        cdef Fit fit
        cdef Sums sums
        cdef int n_scaled = self.bins_per_dex.shape[0]
        if (star_flux.shape[0], star_flux.shape[1], dust_flux.shape[0], dust_flux.shape[1]) != (
            sum(sees_stars), self.counts[0], sum(sees_dust), self.counts[1]
        ) or not flux.shape[0] == error.shape[0] == len(sees_stars):
            raise ValueError("the fluxes do not match the bands and the models")

        memset(&fit, 0, sizeof(fit))
        workspace.memory.block = workspace.memory.used = 0
        fit.memory, fit.exact, fit.threads = &workspace.memory, exact, usable(threads)
        fit.sides[STARS].count, fit.sides[DUST].count = star_flux.shape[1], dust_flux.shape[1]
        fit.sides[STARS].order, fit.sides[STARS].ranked = &self.star_order[0], self.star_order.shape[0]
        fit.sides[DUST].order, fit.sides[DUST].ranked = &self.dust_order[0], self.dust_order.shape[0]
        fit.sides[STARS].labels, fit.sides[DUST].labels = &self.star_labels[0, 0], &self.dust_labels[0, 0]
        fit.partners, fit.luminosity = &self.partners[0, 0], &self.luminosity[0]
        fit.age, fit.max_age = &self.age[0], max_age
        fit.n_scaled, fit.bins_per_dex = n_scaled, &self.bins_per_dex[0]
        fit.star_position, fit.dust_position = &self.star_position[0, 0], &self.dust_position[0]
        fit.dust_reach = self.dust_reach
        cdef bint starlight_only = sort_bands(
            &fit, flux, error, is_limit, sees_stars, sees_dust, star_flux, dust_flux
        ) and self.smooth

        sums.n_stars = sums.n_dust = 0
        sums.stars, sums.dust = ints(&fit, fit.sides[STARS].ranked), ints(&fit, fit.sides[DUST].ranked)
        sums.star_weight = <double*>take(&fit, 8 * fit.sides[STARS].ranked)
        sums.star_scale = <double*>take(&fit, 8 * fit.sides[STARS].ranked)
        sums.dust_weight = <double*>take(&fit, 8 * fit.sides[DUST].ranked)
        sums.histograms = <double*>take(&fit, 8 * BINS * n_scaled)
        fit.first_bin, fit.bin_shift = <int64_t*>take(&fit, 8 * n_scaled), <double*>take(&fit, 8 * n_scaled)
        cdef unsigned mode = flush_denormals()
        try:
            with nogil:
                solve(&fit, &sums, starlight_only)
        finally:
            restore_denormals(mode)
        if fit.star < 0:
            return None
        cdef double weight = total_of(sums.star_weight, sums.n_stars)
        return {
            "best_star": fit.star,
            "best_dust": fit.dust,
            "chi2": fit.chi2,
            "scale": fit.scale,
            "weight": weight,
            "stars": np.array(<int[:sums.n_stars]>sums.stars),
            "star_probability": normalised(sums.star_weight, sums.n_stars, weight),
            "star_scale": np.array(<double[:sums.n_stars]>sums.star_scale),
            "dust": np.array(<int[:sums.n_dust]>sums.dust),
            "dust_probability": normalised(
                sums.dust_weight, sums.n_dust, total_of(sums.dust_weight, sums.n_dust)
            ),
            "histograms": [trimmed(sums.histograms + p * BINS, fit.first_bin[p]) for p in range(n_scaled)],
            "dropped": fit.dropped_share if fit.exact else None,
        }


cdef bint sort_bands(
    Fit* fit, const double[::1] flux, const double[::1] error, is_limit, sees_stars, sees_dust,
    const float[:, ::1] star_flux, const float[:, ::1] dust_flux,
) except -1:
    """Group the fitted bands by what they see, and return whether none sees dust."""
    cdef int k, group, star_row, dust_row, count = 0
    cdef int starts[5]
    cdef bint starlight_only = True
    cdef Band* band
    fit.bands = <Band*>take(fit, flux.shape[0] * sizeof(Band))
    groups = [
        3 if limit else 2 if stars and dust else DUST if dust else STARS
        for limit, stars, dust in zip(is_limit, sees_stars, sees_dust)
    ]
    for group in range(4):
        starts[group], star_row, dust_row = count, 0, 0
        for k in range(flux.shape[0]):
            if groups[k] == group and flux[k] == flux[k]:
                band = &fit.bands[count]
                band.flux, band.per_error = flux[k] / error[k], 1 / error[k]
                band.models[STARS] = &star_flux[star_row, 0] if sees_stars[k] else NULL
                band.models[DUST] = &dust_flux[dust_row, 0] if sees_dust[k] else NULL
                starlight_only &= not sees_dust[k]
                count += 1
            star_row += sees_stars[k]
            dust_row += sees_dust[k]
    for group in range(2):
        fit.sides[group].own_bands = fit.bands + starts[group]
        fit.sides[group].n_own = starts[group + 1] - starts[group]
    fit.mixed, fit.n_mixed = fit.bands + starts[2], starts[3] - starts[2]
    fit.limits, fit.n_limits, fit.n_bands = fit.bands + starts[3], count - starts[3], starts[3]
    return starlight_only


cdef double total_of(const double* weights, int count) noexcept:
    cdef double weight = 0
    cdef int k
    for k in range(count):
        weight += weights[k]
    return weight


cdef normalised(const double* weights, int count, double weight):
    result = np.empty(count)
    cdef double[::1] shares = result
    cdef int k
    for k in range(count):
        shares[k] = weights[k] * (1 / weight)
    return result


cdef trimmed(double* histogram, int64_t first_bin):
    """The number of the first occupied bin, whether it stands for minus infinity, and the probabilities."""
    cdef int low = 1, high = BINS
    while low < high and not histogram[low]:
        low += 1
    while low < high and not histogram[high - 1]:
        high -= 1
    cdef bint has_zero = histogram[0] > 0
    if has_zero:
        low -= 1
        histogram[low] = histogram[0]
    histogram += low
    return first_bin + low, has_zero, normalised(histogram, high - low, total_of(histogram, high - low))
