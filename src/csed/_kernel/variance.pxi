# How sparsely a default fit may sample. Each pass estimates the variance of the total weight, as a share of
# its square, for a range of sample weights: one in each lane, and each a third of the one before.

cdef const double MAX_VARIANCE = 4e-6
# Where single visits stand for much, a few of them carry the variance, and may all lie on one side of a bin.
# The variance then counts for more: double, if a visit stands for this share of the weight.
cdef const double HEAVY_VISIT = 8e-5
cdef const float VARIANCE_UNIT = 1e-12  # threads add up whole numbers of these


cdef void begin_variance(Fit* fit, double guess, double largest_sample_weight) noexcept nogil:
    cdef int lane, thread
    fit.per_guess = 1 / guess
    for lane in range(LANES):
        fit.foreseen[lane] = largest_sample_weight / 3.0 ** lane
        fit.sparser[lane] = fit.foreseen[lane] / fit.sample_weight if fit.sample_weight > 0 else 0
        for thread in range(fit.threads):
            fit.scratch[thread].variance[lane] = 0


cdef inline vf variance_of(Fit* fit, float weight, float chance) noexcept nogil:
    """The part that is due to a visit which had this chance, and which stands for this weight."""
    cdef vf share = splat(weight * fit.per_guess)
    return share * share * vmax(load(fit.sparser) - splat(chance), splat(0))


cdef inline void add_variance(Scratch* scratch, vf variance) noexcept nogil:
    add_whole(scratch.variance, vmin(variance, splat(1e-2)) * splat(1 / VARIANCE_UNIT))


cdef void end_variance(Fit* fit, double weight) noexcept nogil:
    cdef int lane, thread
    for lane in range(LANES):
        fit.variance[lane] = 0
        for thread in range(fit.threads):
            fit.variance[lane] += fit.scratch[thread].variance[lane]
        fit.variance[lane] *= VARIANCE_UNIT / (weight * fit.per_guess) ** 2
        fit.variance[lane] *= 1 + LANES * fit.foreseen[lane] / (HEAVY_VISIT * weight)


cdef double allowed_sample_weight(Fit* fit) noexcept nogil:
    """The largest that keeps the variance within its limit, by the last pass's estimates.

    The variance is a convex function of it, so it lies below the line between any two of them.
    """
    cdef double low = 0, at_low = 0
    cdef int lane
    for lane in reversed(range(LANES)):
        if fit.variance[lane] > MAX_VARIANCE:
            return low + (fit.foreseen[lane] - low) * (MAX_VARIANCE - at_low) / (fit.variance[lane] - at_low)
        low, at_low = fit.foreseen[lane], fit.variance[lane]
    return low
