# Choosing which vectors of dust points a stellar point visits. Weights are relative to the best pair's.

cdef const uint32_t GOLDEN = 0x9E3779B1U  # the golden ratio, as a fraction of 2^32
cdef const float FULL_RATE = 0.8  # a cell sampled more densely than this is simply visited in full


cdef inline uint32_t scramble(int model, uint32_t salt) noexcept nogil:
    """A number that looks random, but is a fixed function of its arguments."""
    cdef uint32_t x = (<uint32_t>model + salt) * GOLDEN
    x = (x ^ (x >> 15)) * 0x85EBCA77U
    return (x ^ (x >> 13)) * 0xC2B2AE3DU


cdef inline float fraction(uint32_t x) noexcept nogil:
    """The number as a share of 2^32, which is never quite 0 or 1."""
    return <int>(x >> 8 | 1) * <float>(1.0 / 16777216)


cdef float weigh_cells(Fit* fit, Scratch* scratch, const Star* star) noexcept nogil:
    """Bound the weight of a pair in each cell, count the cell's vectors, and return the bound on the row."""
    cdef vm lit
    cdef vf weight, size, bound = splat(0)
    cdef vf reference = splat(fit.chi2 + fit.margin)
    cdef float* weights = scratch.cell_weight
    cdef int cell
    for cell from 0 <= cell < fit.cell_stride by LANES:
        store(weights + cell, vmax(cell_bounds(fit, star, cell, &lit) - reference, splat(0)))
    for cell from 0 <= cell < fit.cell_stride by LANES:
        weight = likelihood(load(weights + cell))
        size = cell_sizes(star, cell)
        store(weights + cell, weight)
        store(scratch.cell_size + cell, size)
        bound += weight * size
    return total(bound) * LANES


cdef void choose_rates(Fit* fit, Scratch* scratch, Row* row, float chance) noexcept nogil:
    """Decide what share of each cell to visit, in a row that had this `chance` of a visit.

    The share is in proportion to the cell's bound, or in an exact sum all or nothing.
    """
    cdef float* rates = scratch.cell_rate
    cdef int cell
    cdef vf factor
    if fit.sample_weight > 0:
        factor = splat(1 / (fit.sample_weight * chance))
        for cell from 0 <= cell < fit.cell_stride by LANES:
            store(rates + cell, load(scratch.cell_weight + cell) * factor)
        return
    for cell from 0 <= cell < fit.cell_stride by LANES:
        store(rates + cell, load(scratch.cell_weight + cell) * load(scratch.cell_size + cell) * splat(LANES))
    factor = splat(cutoff(rates, fit.cell_stride, fit.row_budget, &row.skipped))
    for cell from 0 <= cell < fit.cell_stride by LANES:
        store(rates + cell, only(~less(load(rates + cell), factor), splat(1)))


cdef int list_vectors(Fit* fit, Scratch* scratch, const Star* star, float offset) noexcept nogil:
    """List evenly spaced vectors of each cell at its rate, with how many each stands for."""
    cdef vf rate, size, passed, visits, step, spacing, first
    cdef vf running = splat(0), one = splat(1), lanes = lane_numbers()
    cdef vm full
    cdef float cells[MAX_CELLS + LANES]
    cdef float counts[MAX_CELLS + LANES]
    cdef float boosts[MAX_CELLS + LANES]
    cdef unsigned chosen
    cdef uint32_t turn = scramble(star.model, fit.salt ^ GOLDEN)
    cdef int cell, k, start, n_cells = 0, count = 0
    for cell from 0 <= cell < fit.cell_stride by LANES:
        rate = load(scratch.cell_rate + cell)
        running += only(less(rate, splat(FULL_RATE)), rate) * load(scratch.cell_size + cell)

    # A cell gets a visit each time that the running number of expected visits passes a whole number.
    running = lane_starts(running, offset)
    for cell from 0 <= cell < fit.cell_stride by LANES:
        rate, size = load(scratch.cell_rate + cell), load(scratch.cell_size + cell)
        full, passed = ~less(rate, splat(FULL_RATE)), whole(running)
        running += only(~full, rate) * size
        visits = where(full, size, whole(running) - passed)
        chosen = lane_bits(less(splat(0), visits))
        store_chosen(counts + n_cells, visits, chosen)
        store_chosen(boosts + n_cells, where(full, one, one / rate), chosen)
        n_cells += store_chosen(cells + n_cells, splat(cell) + lanes, chosen)

    # Each cell starts a golden section further along, so that together they cover f_mu evenly.
    for k in range(n_cells):
        cell, turn = <int>cells[k], turn + GOLDEN
        first, size = splat(star.first_vector[cell]), splat(scratch.cell_size[cell])
        spacing = size / splat(counts[k])
        step = (lanes + only(less(one, spacing), splat(fraction(turn)))) * spacing
        start = 0
        while True:
            store_int(scratch.vectors + count + start, first + whole(vmin(step, size - one)))
            store(scratch.boosts + count + start, splat(boosts[k]))
            start += LANES
            if start >= counts[k]:
                break
            step += splat(LANES) * spacing
        count += <int>counts[k]
    return count
