# One row of the sum: a stellar point with its dust partners. Weights are relative to the best pair's.
#
# The work is cut into short loops, because a processor overlaps the turns of a loop only if they are short.

cdef const float FAINT_REACH = 12  # in chi2: how much lighter a pair of nearly zero scale is still polished


cdef int fit_pairs(Fit* fit, Scratch* scratch, Row* row, const Star* star, int count) noexcept nogil:
    """Find each listed pair's scale, and -2 ln of its weight. Returns how many vectors are still listed."""
    cdef vf scale, excess, reference = splat(fit.chi2), lowest = splat(INFINITY)
    cdef int k, vector
    for k in range(count):
        vector = scratch.vectors[k]
        excess = pair_bounds(fit, star, vector, &scale) - reference
        store(scratch.weights + k * LANES, excess)
        store(scratch.scales + k * LANES, scale)
        lowest = vmin(lowest, excess)
    if fit.n_limits:
        if fit.sample_weight == 0:
            count = winnow(fit, scratch, row, count)
        for k in range(count):
            vector, scale = scratch.vectors[k], load(scratch.scales + k * LANES)
            excess = limited_pairs(fit, star, vector, &scale) - reference
            store(scratch.weights + k * LANES, excess)
            store(scratch.scales + k * LANES, scale)
    if least(lowest) < fit.polish_below + (FAINT_REACH if fit.n_limits else 0):
        polish(fit, scratch, star, count)
    return count


cdef int winnow(Fit* fit, Scratch* scratch, Row* row, int count) noexcept nogil:
    """Drop the vectors that an exact sum can spare, by their pairs' bounds, and return how many are left."""
    cdef float* bounds = scratch.shifts
    cdef float spent, limit
    cdef int k, kept = 0
    for k in range(count):
        bounds[k] = total(likelihood(load(scratch.weights + k * LANES) - splat(fit.margin)))
    store(bounds + count, splat(0))
    limit = cutoff(bounds, count, fit.row_budget, &spent)
    row.skipped += spent
    for k in range(count):
        scratch.vectors[kept] = scratch.vectors[k]
        store(scratch.scales + kept * LANES, load(scratch.scales + k * LANES))
        kept += bounds[k] >= limit
    return kept


cdef void polish(Fit* fit, Scratch* scratch, const Star* star, int count) noexcept nogil:
    """Redo in double precision the pairs that are too heavy for single."""
    cdef vf excess, scales, heavy = splat(fit.polish_below)
    cdef double chi2, scale
    cdef unsigned lanes
    cdef int k, lane, dust
    for k in range(count):
        excess, scales = load(scratch.weights + k * LANES), load(scratch.scales + k * LANES)
        lanes = lane_bits(less(excess, heavy))
        if fit.n_limits:
            # Limits can push a scale so near to zero that single precision loses it.
            lanes |= lane_bits(less(scales, splat(0.03)) & less(excess, heavy + splat(FAINT_REACH)))
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            dust = dust_in(fit, scratch.vectors[k], lane)
            chi2 = max(pair_chi2(fit, star.model, dust, &scale), fit.chi2)
            scratch.weights[k * LANES + lane] = chi2 - fit.chi2
            scratch.scales[k * LANES + lane] = scale / (star.point[TO_SCALE] * fit.flux_unit)


cdef void weigh_pairs(
    Fit* fit, Scratch* scratch, Row* row, const Star* star, int count, float chance
) noexcept nogil:
    """Find the weight of each listed pair and its scale relative to the best pair's, and the row's sums.

    The row had this `chance` of being visited at all.
    """
    cdef vf scale, weight, weights = splat(0), scales = splat(0), variance = splat(0)
    cdef vf to_scale = splat(min(star.point[TO_SCALE] * fit.flux_unit / fit.scale, 1e38))
    cdef float per_chance = 1 / chance
    cdef bint sampled = fit.sample_weight > 0
    cdef int k
    for k in range(count):
        weight = likelihood(load(scratch.weights + k * LANES)) * splat(scratch.boosts[k] * per_chance)
        scale = vmin(load(scratch.scales + k * LANES) * to_scale, splat(1e30))
        store(scratch.weights + k * LANES, weight)
        store(scratch.scales + k * LANES, scale)
        weights += weight
        scales += weight * scale
        if sampled:
            variance += variance_of(fit, total(weight), chance / scratch.boosts[k])
    row.weight, row.scale = total(weights), total(scales)
    add_variance(scratch, vmax(variance, variance_of(fit, row.weight, chance)))


cdef inline bint above_cutoff(Fit* fit, int index) noexcept nogil:
    return fit.rows[index].bound >= fit.row_cutoff


cdef inline float chance_of(Fit* fit, const Row* row) noexcept nogil:
    """Light rows are themselves sampled, and those that are visited stand for the others."""
    cdef float per_visit = LANES * fit.sample_weight
    return row.bound / per_visit if row.bound < per_visit * FULL_RATE else 1


cdef inline float draw_for(Fit* fit, int index) noexcept nogil:
    return fraction(scramble(star_of(fit, index), fit.salt))


cdef inline bint is_drawn(Fit* fit, int index) noexcept nogil:
    """Clear a row's sums, and say whether this pass visits it."""
    cdef Row* row = &fit.rows[index]
    cdef bint counts = above_cutoff(fit, index)
    row.weight = row.scale = 0
    row.skipped = 0 if counts else row.bound
    return counts & (draw_for(fit, index) < chance_of(fit, row))


cdef void sum_row(Fit* fit, Scratch* scratch, int index) noexcept nogil:
    cdef Row* row = &fit.rows[index]
    cdef float chance = chance_of(fit, row), per_visit = LANES * fit.sample_weight
    cdef float offset = draw_for(fit, index) / chance
    cdef Star star = unpack(fit, index)
    cdef float bound = weigh_cells(fit, scratch, &star)
    row.bound = min(row.bound, bound)
    if bound < min(1 - offset, FULL_RATE) * per_visit * chance:
        return
    choose_rates(fit, scratch, row, chance)
    cdef int count = list_vectors(fit, scratch, &star, offset)
    count = fit_pairs(fit, scratch, row, &star, count)
    weigh_pairs(fit, scratch, row, &star, count, chance)
    if fit.recording:
        record(fit, scratch, star.model, thin(fit, scratch, row, star.model, count))
