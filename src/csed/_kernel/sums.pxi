# The sums over pairs. Weights are relative to the best pair's likelihood.

cdef double EXACT_LOSS = 1e-6
cdef double DEFAULT_LOSS = 1e-3
# In a default fit, the most of the total weight that one visited pair, and one binned pair, may stand for.
cdef double SAMPLE_SHARE = 3e-5
cdef double THINNED_SHARE = 1.1e-6
cdef double OPTIMISM = 20  # the total weight expected at least, in units of the best seed pair's
cdef int MAX_PASSES = 40


cdef void bound_row(Fit* fit, Scratch* scratch, int row) noexcept nogil:
    cdef Star star = unpack(fit, row)
    fit.rows[row].bound = min(fit.rows[row].bound, weigh_cells(fit, scratch, &star))


cdef double bound_rows_roughly(Fit* fit) noexcept nogil:
    """Bound each row by what the search learnt, and return the sum. That passes over most rows unvisited."""
    cdef float least_bounds[LANES]
    cdef vf reference = splat(fit.chi2 + fit.margin)
    cdef int start, lane, n_rows = fit.sides[STARS].n_points
    cdef float most = fit.sides[DUST].n_points
    cdef double bound = 0
    cdef Row* rows
    for start from 0 <= start < n_rows by LANES:
        rows = fit.rows + start
        for lane in range(LANES):
            least_bounds[lane] = rows[lane].least_bound
        store(least_bounds, likelihood(load(least_bounds) - reference))
        for lane in range(min(<int>LANES, n_rows - start)):
            rows[lane].bound = min(least_bounds[lane] * rows[lane].crowd, most)
            bound += rows[lane].bound
    return bound


cdef double sum_rows(Fit* fit, double guess) noexcept nogil:
    """One pass over the pairs, for a total weight near `guess`. Returns the total."""
    cdef double weight = 0
    cdef int row
    # Single precision may be off by the margin: the larger that is, the lighter the pairs that are polished.
    cdef double log_error = 0.5 * fit.margin + log(-expm1(-0.5 * fit.margin))
    cdef double log_share = min(log(5e-4), log(1e-13 if fit.exact else 1e-10) - 3 * log_error)
    fit.polish_below = fit.margin - 2 * (log(guess) + log_share)
    fit.salt += 0x3C6EF372U
    begin_variance(fit, guess, fit.sample_weight if fit.recording else SAMPLE_SHARE * guess)
    each_row(is_drawn, sum_row, fit, 0, 1)
    for row in range(fit.sides[STARS].n_points):
        weight += fit.rows[row].weight
    weight = max(weight, 1)  # that of the best pair
    end_variance(fit, weight)
    return weight


cdef double estimate_weight(Fit* fit) noexcept nogil:
    """The total weight, roughly, from ever larger samples until no one vector carries much of it."""
    cdef double weight = bound_rows_roughly(fit)
    cdef int _
    fit.recording = False
    fit.sample_weight = weight / 2e4
    for _ in range(MAX_PASSES):
        weight = sum_rows(fit, weight)
        if fit.sample_weight * LANES * 64 <= weight:
            break
        fit.sample_weight = max(weight / (LANES * 128), fit.sample_weight / 16)
    return weight


cdef void share_loss(Fit* fit, double guess, float* bounds) noexcept nogil:
    """Divide what an exact sum may drop: a fifth to rows, and three fifths to what is dropped within rows."""
    cdef int row, n_kept = 0, n_rows = fit.sides[STARS].n_points
    cdef float spent
    fit.row_cutoff = 0.2 * EXACT_LOSS * guess / n_rows
    each_row(above_cutoff, bound_row, fit, 0, 1)
    for row in range(n_rows):
        bounds[row] = fit.rows[row].bound
    store(bounds + n_rows, splat(0))
    fit.row_cutoff = cutoff(bounds, n_rows, 0.2 * EXACT_LOSS * guess, &spent)
    for row in range(n_rows):
        n_kept += bounds[row] >= fit.row_cutoff
    # Cells and pairs each have this budget, and so do vectors if there are limits.
    fit.row_budget = 0.6 * EXACT_LOSS * guess / max(n_kept, 1) / (3 if fit.n_limits else 2)


cdef double record_pass(Fit* fit, double guess, float* bounds) noexcept nogil:
    """Fill the histograms, for a total weight near `guess`. Returns the total."""
    cdef int row, thread
    fit.recording, fit.fixed_point = True, 2.0 ** 51 / guess
    fit.sample_weight = 0 if fit.exact else min(allowed_sample_weight(fit), SAMPLE_SHARE * guess)
    fit.thinned_weight = 0 if fit.exact else THINNED_SHARE * guess
    if fit.exact:
        share_loss(fit, guess, bounds)
    for thread in range(fit.threads):
        memset(fit.scratch[thread].histograms, 0, 8 * BINS * fit.n_scaled)
        memset(fit.scratch[thread].dust_weight, 0, 8 * fit.n_vectors * LANES)
    cdef double weight = sum_rows(fit, guess), dropped = fit.dropped
    for row in range(fit.sides[STARS].n_points):
        dropped += fit.rows[row].skipped
    # The bounds are themselves summed in single precision.
    fit.dropped_share = 1.01 * dropped / weight
    return weight


cdef inline bint settled(Fit* fit, double weight, double guess) noexcept nogil:
    """Whether the last pass kept its promise."""
    if weight >= 1.9 * guess:
        return False  # Above twice the guess, whole numbers no longer add exactly.
    if fit.exact:
        return fit.dropped_share <= EXACT_LOSS
    return weight > 0.7 * guess and fit.variance[0] < 1.3 * MAX_VARIANCE


cdef int sum_pairs(Fit* fit, Sums* sums, double weight) except -1 nogil:
    """Sum over the points' pairs, again if the estimates were too far off: nearly always once."""
    cdef float* bounds = floats(fit, fit.sides[STARS].n_points)
    cdef int _
    cdef double guess
    for _ in range(MAX_PASSES):
        guess, weight = weight, record_pass(fit, weight, bounds)
        if settled(fit, weight, guess):
            gather(fit, sums)
            return 0
    with gil:
        raise ArithmeticError("the sum over pairs did not settle")


cdef void gather(Fit* fit, Sums* sums) noexcept nogil:
    """Collect the rows' sums and the threads' histograms."""
    cdef int k, rank, thread, n_slots = fit.n_vectors * LANES
    cdef Scratch* first = fit.scratch
    cdef Row* row
    for k in range(fit.sides[STARS].n_points):
        row = &fit.rows[k]
        if row.weight > 0:
            add_star(sums, star_of(fit, k), row.weight, fit.scale * row.scale / row.weight)
    for thread in range(1, fit.threads):
        for k in range(BINS * fit.n_scaled):
            first.histograms[k] += fit.scratch[thread].histograms[k]
        for k in range(n_slots):
            first.dust_weight[k] += fit.scratch[thread].dust_weight[k]
    for k in range(BINS * fit.n_scaled):
        sums.histograms[k] = first.histograms[k]
    # In order of rank, which is how the models' bins are stored.
    memset(sums.dust_weight, 0, fit.sides[DUST].ranked * sizeof(double))
    for k in range(n_slots):
        if first.dust_weight[k]:
            sums.dust_weight[dust_in(fit, k // LANES, k % LANES)] = first.dust_weight[k]
    for k in range(fit.sides[DUST].n_points):
        rank = fit.sides[DUST].ranks[k]
        add_dust(sums, rank, sums.dust_weight[rank])
