# Adding a row's pairs to the histograms. These hold whole numbers, so the order of additions is free.

cdef int thin(Fit* fit, Scratch* scratch, Row* row, int star, int count) noexcept nogil:
    """Add to each dust model's weight, keep only the pairs worth binning, and return their number.

    An exact fit drops the lightest. Otherwise a light pair's chance of surviving goes with its weight.
    """
    cdef vf weight, limit = splat(lightest_kept(fit, scratch, row, count) if fit.exact else 0)
    cdef vf light = splat(fit.thinned_weight), fixed_point = splat(fit.fixed_point)
    cdef vf chance, lanes_apart = lane_numbers() * splat(3.0 / LANES)
    cdef uint32_t turn = scramble(star, ~fit.salt)
    cdef unsigned lanes
    cdef int k, vector, kept = 0
    for k in range(count):
        turn += GOLDEN
        chance = lanes_apart + splat(fraction(turn))
        vector, weight = scratch.vectors[k], load(scratch.weights + k * LANES)
        lanes = lane_bits(less((chance - whole(chance)) * light, weight) & ~less(weight, limit))
        store_chosen(scratch.scales + kept, load(scratch.scales + k * LANES), lanes)
        add_whole(scratch.dust_weight + vector * LANES, weight * fixed_point)
        store_chosen(scratch.shifts + kept, dust_field(fit, vector, SHIFT), lanes)
        kept += store_chosen(scratch.weights + kept, vmax(weight, light) * fixed_point + splat(0.5), lanes)
    return kept


cdef inline float lightest_kept(Fit* fit, Scratch* scratch, Row* row, int count) noexcept nogil:
    cdef float spent
    cdef float lightest = cutoff(scratch.weights, count * LANES, fit.row_budget, &spent)
    if lightest * fit.fixed_point < 1:
        lightest = 1 / fit.fixed_point
        spent = sum_below(scratch.weights, count * LANES, lightest)
    row.skipped += spent
    return lightest


cdef inline vf position(Fit* fit, Scratch* scratch, int p, vf log_scale) noexcept nogil:
    return splat(fit.bins_per_octave[p]) * log_scale + splat(scratch.bin_starts[p])


cdef inline vf bin_of(Fit* fit, Scratch* scratch, int p, int k) noexcept nogil:
    """The bins of parameter `p` for the vector of pairs at `k`, counting through all the histograms."""
    cdef vf place = position(fit, scratch, p, load(scratch.scales + k))
    if p == fit.n_scaled - 1:
        place += load(scratch.shifts + k)
    return whole(vmin(vmax(place, splat(0)), splat(BINS - 1))) + splat(p * BINS)


cdef inline void add_to_bins(Fit* fit, Scratch* scratch, int n, int count) noexcept nogil:
    """Add the pairs to the first `n` histograms."""
    cdef int k, p
    cdef const int* bins
    cdef int64_t* histograms = scratch.histograms
    cdef int64_t amount
    for k from 0 <= k < count by LANES:
        for p in range(n):
            store_int(scratch.bins + k * n + p * LANES, bin_of(fit, scratch, p, k))
    for k in range(count):
        amount, bins = <int64_t>scratch.weights[k], scratch.bins + (k & -LANES) * n + (k & (LANES - 1))
        for p in range(n):
            histograms[bins[p * LANES]] += amount


cdef int merge(Fit* fit, Scratch* scratch, int count) noexcept nogil:
    """Add the pairs to the last histogram, join those that share a bin in all the others, and count them.

    Each of those bins rises with the scale, so their sum names the group. If there would be too many groups,
    nothing is done and 0 is returned.
    """
    cdef int k, p, key, last = fit.n_scaled - 1, left = 0
    cdef int* keys = scratch.bins
    cdef int* last_bins = keys + whole_vectors(count)
    cdef float* weights = scratch.weights
    cdef float* scales = scratch.scales
    cdef int64_t* histograms = scratch.histograms
    cdef vf group, lowest = splat(INFINITY), highest = splat(-INFINITY)
    cdef vi bins
    cdef int64_t amount
    cdef int64_t amounts[MERGED]
    cdef float members[MERGED]
    store(scales + count, splat(scales[0]))
    for k from 0 <= k < count by LANES:
        bins = to_int(splat(0))
        for p in range(last):
            bins += to_int(position(fit, scratch, p, load(scales + k)))
        group = to_float(bins)
        lowest, highest = vmin(lowest, group), vmax(highest, group)
        store_int(keys + k, group)
        store_int(last_bins + k, bin_of(fit, scratch, last, k))
    cdef int low = <int>least(lowest), groups = <int>greatest(highest) - low + 1
    if not 0 < groups <= min(count, <int>MERGED):
        return 0
    memset(amounts, 0, groups * sizeof(int64_t))
    for k in range(count):
        key, amount = keys[k] - low, <int64_t>weights[k]
        histograms[last_bins[k]] += amount
        amounts[key] += amount
        members[key] = scales[k]
    for key in range(groups):
        weights[left], scales[left] = amounts[key], members[key]
        left += amounts[key] > 0
    return left


cdef void record(Fit* fit, Scratch* scratch, int star, int count) noexcept nogil:
    cdef int k, n = fit.n_scaled
    for k in range(n):
        scratch.bin_starts[k] = max(fit.star_position[star * <size_t>n + k] + fit.bin_shift[k], -1e5)
    for k from 0 <= k < count by LANES:
        store(scratch.scales + k, vlog2(load(scratch.scales + k)))
    cdef int groups = merge(fit, scratch, count) if count >= 256 else 0
    add_to_bins(fit, scratch, n - 1 if groups else n, groups or count)
