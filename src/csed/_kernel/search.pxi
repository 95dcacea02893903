# The search for the best pair: in single precision where the bounds allow, then in double among the best.

cdef double PERFECT = 1e-9  # no other pair can be meaningfully better
# Boxes bound a large chi2 loosely, so the search visits much that the sum would visit again. For a bad fit it
# looks this much further, or twice as far for an exact sum, and so rules out nearly every row.
cdef double BAD_FIT = 150, BEYOND = 30
cdef float NEGLIGIBLE = 25  # this far above the ceiling, a row needs no closer bound
cdef int FIRST_STEP = 64  # between the rows that are searched first
cdef int MAX_TIES = 200000  # more only arise when the data cannot tell the models apart


cdef inline int scan(Fit* fit, const Star* star, Row* row, bint deciding) noexcept nogil:
    """Visit a row's pairs that may lie below the ceiling, and if `deciding`, consider those that do."""
    cdef vf chi2, scale, in_cell, lowest = splat(INFINITY), ceiling = splat(fit.ceiling)
    cdef vm lit
    cdef float bounds[MAX_CELLS]
    cdef float visit[MAX_CELLS + LANES]
    cdef unsigned lanes
    cdef int k, cell, vector, considered = 0, n_visits = 0
    for cell from 0 <= cell < fit.cell_stride by LANES:
        chi2 = cell_bounds(fit, star, cell, &lit)
        chi2 = where(less(splat(0), cell_sizes(star, cell)), chi2, splat(INFINITY))
        store(bounds + cell, chi2)
        lanes = lane_bits(less(chi2, ceiling) & lit)
        n_visits += store_chosen(visit + n_visits, splat(cell) + lane_numbers(), lanes)
    for k in range(n_visits):
        cell, in_cell = <int>visit[k], splat(INFINITY)
        for vector in range(<int>star.first_vector[cell], <int>star.last_vector[cell]):
            chi2 = pair_bounds(fit, star, vector, &scale)
            lanes = lane_bits(less(chi2, ceiling))
            if lanes and fit.n_limits:
                chi2 = limited_pairs(fit, star, vector, &scale)
            in_cell = vmin(in_cell, chi2)
            if not lanes:
                continue
            chi2 = where(less(splat(0), scale), chi2, splat(INFINITY))
            lowest = vmin(lowest, chi2)
            lanes = lane_bits(less(chi2, ceiling)) if deciding else 0
            while lanes:
                consider(fit, star.model, dust_in(fit, vector, lowest_bit(lanes)))
                lanes &= lanes - 1
                considered += 1
        bounds[cell] = least(in_cell)
    if not deciding:
        row.least_chi2 = least(lowest)
        summarise(fit, star, row, bounds)
    return considered


cdef inline void summarise(Fit* fit, const Star* star, Row* row, const float* bounds) noexcept nogil:
    """Keep what the search learnt of a row's weight, from the bounds on its cells."""
    cdef vf lowest = splat(1e30), crowd = splat(0)
    cdef int cell
    for cell from 0 <= cell < fit.cell_stride by LANES:
        lowest = vmin(load(bounds + cell), lowest)
    row.least_bound = least(lowest)
    lowest = splat(row.least_bound)
    for cell from 0 <= cell < fit.cell_stride by LANES:
        crowd += cell_sizes(star, cell) * likelihood(vmin(load(bounds + cell) - lowest, splat(150)))
    row.crowd = total(crowd) * LANES


cdef inline float ceiling_for(Fit* fit, double chi2) noexcept nogil:
    return chi2 + 3 * rounding_margin(fit, chi2) + 1e-12


cdef inline bint may_be_best(Fit* fit, int index) noexcept nogil:
    """Bound a row by its own bands, and say whether that leaves it below the ceiling."""
    cdef Side* dust = &fit.sides[DUST]
    cdef Row* row = &fit.rows[index]
    row.least_bound = fit.sides[STARS].own[star_of(fit, index)] + dust.least_own
    row.least_chi2, row.crowd = INFINITY, dust.own_weight
    return row.least_bound < fit.ceiling


cdef void search_row(Fit* fit, Scratch* scratch, int index) noexcept nogil:
    cdef vm lit
    cdef Row* row = &fit.rows[index]
    cdef Star star = unpack(fit, index)
    row.least_bound = least(box_bounds(fit, star.point, fit.lane_low, fit.lane_high, LANES, &lit))
    row.crowd = fit.sides[DUST].n_points
    if row.least_bound < fit.ceiling + NEGLIGIBLE:
        scan(fit, &star, row, False)


cdef int decide(Fit* fit, int index) noexcept nogil:
    cdef Star star = unpack(fit, index)
    return scan(fit, &star, &fit.rows[index], True)


cdef void search(Fit* fit) noexcept nogil:
    """Improve the best pair to the best among the points."""
    cdef int row, considered, first = 0, step = FIRST_STEP, leader = 0, n_rows = fit.sides[STARS].n_points
    cdef double lowest = fit.chi2, beyond = BEYOND * (2 if fit.exact else 1)
    # Waves of ever more rows, with a ceiling that falls only between them and so does not depend on threads.
    while True:
        fit.ceiling = ceiling_for(fit, lowest + beyond * (lowest > BAD_FIT)) if fit.chi2 >= PERFECT else 0
        each_row(may_be_best, search_row, fit, first, step)
        for row from first <= row < n_rows by step:
            leader = row if fit.rows[row].least_chi2 < fit.rows[leader].least_chi2 else leader
        lowest = min(max(fit.rows[leader].least_chi2, 0.0), lowest)
        if first == 1:
            break
        step = first or step
        first = step // 2
    if fit.rows[leader].least_chi2 == INFINITY:
        return
    fit.ceiling = ceiling_for(fit, lowest)
    considered = decide(fit, leader)
    for row in range(n_rows):
        if fit.rows[row].least_chi2 < fit.ceiling and row != leader and considered < MAX_TIES:
            considered += decide(fit, row)
