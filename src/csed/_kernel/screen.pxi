# Choosing the models that may matter, by how well each fits the bands that only its side is seen in.

cdef int SEEDS = 256
cdef float[2] BARRED = [0, INFINITY]  # a table, because a branch on the models' ages cannot be predicted


cdef int screen(Fit* fit, int which) except -1 nogil:
    """Give each model its least chi2 in its side's own bands. No pair does better than the sum of its two."""
    cdef Side* side = &fit.sides[which]
    cdef float* flux = floats(fit, side.n_own * ROOM)
    cdef float* weight = floats(fit, side.n_own)
    cdef vf x, own2 = splat(side.own_norm * side.own_norm), lowest = splat(INFINITY)
    cdef Block unit, apart, along
    cdef int start, k, v
    side.own_by_column, side.own = floats(fit, side.count + BLOCK), floats(fit, side.ranked)
    for k in range(side.n_own):
        weight[k] = side.own_bands[k].per_error * fit.flux_unit
    for start from 0 <= start < side.count by BLOCK:
        for v in range(WIDTH):
            unit[v] = splat(TINY)
        for k in range(side.n_own):
            for v in range(WIDTH):
                x = load_models(side.own_bands[k].models[which], start + v * LANES, side.count)
                x *= splat(weight[k])
                store(flux + k * ROOM + v * LANES, x)
                unit[v] += x
        for v in range(WIDTH):
            unit[v] = splat(1) / unit[v]
        split_own(side, flux, unit, along, apart)
        for v in range(WIDTH):
            x, apart[v] = vmax(along[v], splat(0)), apart[v] + splat(TINY)
            store(side.own_by_column + start + v * LANES, own2 * (apart[v] / (apart[v] + x * x)))
    for k in range(side.ranked):
        side.own[k] = side.own_by_column[side.order[k]]
    store(side.own + side.ranked, splat(INFINITY))
    if which == STARS and fit.max_age < INFINITY:
        for k in range(side.ranked):
            side.own[k] += BARRED[fit.age[k] > fit.max_age]
    for k from 0 <= k < side.ranked by LANES:
        lowest = vmin(lowest, load(side.own + k))
    side.least_own = least(lowest)
    x = splat(0)
    for k from 0 <= k < side.ranked by LANES:
        x += likelihood(load(side.own + k) - splat(side.least_own))
    side.own_weight = total(x)
    side.ranks, side.record_of = ints(fit, side.ranked), ints(fit, side.ranked)
    side.cell_of = <uint8_t*>take(fit, side.ranked) if which == DUST else NULL
    return 0


cdef void choose_seeds(Side* side) noexcept nogil:
    """Choose the most promising model in each of many stretches of f_mu, so that some of them pair up."""
    cdef int start, stop, rank, length = (side.ranked + SEEDS - 1) // SEEDS
    cdef vf own, ranks, lowest, best
    cdef vm lower
    side.n_points = 0
    for start from 0 <= start < side.ranked by length:
        stop = min(start + length, side.ranked)
        lowest = best = splat(INFINITY)
        for rank from start <= rank < stop by LANES:
            own, ranks = load(side.own + rank), splat(rank) + lane_numbers()
            lower = less(own, lowest) & less(ranks, splat(stop))
            lowest, best = where(lower, own, lowest), where(lower, ranks, best)
        if least(lowest) < INFINITY:
            best = where(less(splat(least(lowest)), lowest), splat(INFINITY), best)
            side.ranks[side.n_points] = <int>least(best)
            side.n_points += 1


cdef double choose_contenders(Fit* fit, int which, double budget) except -1 nogil:
    """Choose the models of a side that cannot be ruled out, and return a bound on the weight of the rest.

    Weights are relative to the best pair so far.
    """
    cdef Side* side = &fit.sides[which]
    cdef Side* other = &fit.sides[1 - which]
    cdef float* bound = floats(fit, side.ranked)
    cdef vf shift = splat(other.least_own - fit.chi2 - fit.margin)
    cdef float limit = 0, spent = 0
    cdef unsigned kept
    cdef int rank
    for rank from 0 <= rank < side.ranked by LANES:
        store(bound + rank, likelihood(load(side.own + rank) + shift))
    if fit.star >= 0:
        limit = cutoff(bound, side.ranked, budget / other.own_weight, &spent)
    side.n_points = 0
    for rank from 0 <= rank < side.ranked by LANES:
        kept = lane_bits(less(load(side.own + rank), splat(INFINITY)))
        kept &= ~lane_bits(less(load(bound + rank), splat(limit)))
        side.n_points += store_chosen(
            <float*>side.ranks + side.n_points, from_bits(to_int(splat(rank) + lane_numbers())), kept
        )
    return spent * other.own_weight
