# From the library's fluxes to points. A pair's coordinates are the sum of its two points'.
#
# Models are taken in the library's order, which reads memory straight through, and several vectors at a time,
# so that no sum waits for its last term.

cdef enum:
    WIDTH = 4
    BLOCK = WIDTH * LANES
    ROOM = BLOCK + LANES  # between the rows of a block's table, each of which may overflow by a vector
    STRIPE = 32  # vectors
    VECTORS_AHEAD = 6  # that are on their way from memory

ctypedef vf Block[WIDTH]


cdef inline vf load_models(const float* values, int start, int count) noexcept nogil:
    """A vector of the library's values, with zeros past its end."""
    cdef vf x = splat(0)
    if start + LANES <= count:
        return load(values + start)
    if start < count:
        memcpy(&x, values + start, (count - start) * sizeof(float))
    return x


cdef inline void combine(const float* table, const float* factors, int rows, vf* sums) noexcept nogil:
    """The sum of a table's rows, each times its factor."""
    cdef int k, v
    for v in range(WIDTH):
        sums[v] = splat(0)
    for k in range(rows):
        for v in range(WIDTH):
            sums[v] += load(table + k * ROOM + v * LANES) * splat(factors[k])


cdef inline void split_own(
    Side* side, const float* flux, const vf* unit, vf* along, vf* apart
) noexcept nogil:
    """Split models in their own bands into a part `along` the data and the squared rest."""
    cdef vf rest
    cdef int k, v
    combine(flux, side.own_direction, side.n_own, along)
    for v in range(WIDTH):
        apart[v] = splat(0)
    for k in range(side.n_own):
        for v in range(WIDTH):
            rest = (load(flux + k * ROOM + v * LANES) - along[v] * splat(side.own_direction[k])) * unit[v]
            apart[v] += rest * rest
    for v in range(WIDTH):
        along[v] *= unit[v]


cdef enum:  # a block's table has a row for each of the fields before APART, and then these
    OWN_ROW = APART
    FLUX_ROW = APART + 1


cdef struct Placing:
    int which, n_rows, n_placed
    const float** sources  # for each row, its values for every model, or NULL for zeros
    float* factors  # on those values
    float* table
    float* frame
    float* ones
    float* axes  # (axis, model)
    float* fields  # (field, model)


cdef void find_fields(Fit* fit, Placing* job) noexcept nogil:
    """Make points of the models in the table."""
    cdef Side* side = &fit.sides[job.which]
    cdef const float* flux = job.table + FLUX_ROW * ROOM
    cdef int k, v
    cdef Block unit, along, apart, share
    for k in range(APART):
        memcpy(job.fields + k * ROOM, job.table + k * ROOM, sizeof(Block))
    memcpy(job.fields + fit.own_field * ROOM, job.table + OWN_ROW * ROOM, sizeof(Block))
    for v in range(WIDTH):
        unit[v] = splat(1)
    if job.which == STARS:
        # Each stellar model, with its dust, is brought to about unit length.
        memcpy(share, job.table + DUST_SHARE * ROOM, sizeof(Block))
        combine(flux, job.ones, job.n_rows - FLUX_ROW, unit)
        for v in range(WIDTH):
            unit[v] = splat(1) / (unit[v] + share[v] + splat(TINY))
            store(job.fields + DUST_SHARE * ROOM + v * LANES, share[v] * unit[v])
        memcpy(job.fields + TO_SCALE * ROOM, unit, sizeof(Block))
    split_own(side, flux, unit, along, apart)
    memcpy(job.fields + APART * ROOM, apart, sizeof(Block))
    if side.n_own:
        memcpy(job.axes + side.own_axis * ROOM, along, sizeof(Block))
    flux += side.n_own * ROOM
    rescale(job.axes + (fit.n_axes - fit.n_mixed) * ROOM, flux, fit.n_mixed, unit)
    rescale(job.fields + fit.first_limit * ROOM, flux + fit.n_mixed * ROOM, fit.n_limits, unit)
    for k in range(fit.n_axes):
        combine(job.axes, job.frame + k * fit.n_axes, fit.n_axes, along)
        memcpy(job.fields + (ALONG + k) * ROOM, along, sizeof(Block))


cdef void place_block(Fit* fit, Placing* job, int count) noexcept nogil:
    """Add the first `count` models in the table to their side's records."""
    cdef Side* side = &fit.sides[job.which]
    cdef int k, field, start, rank, n_fields = fit.n_fields
    cdef float* records = side.points + job.n_placed * <size_t>n_fields
    cdef float cells[BLOCK]
    cdef vf tile[LANES]
    find_fields(fit, job)
    # A record's last vector spills into the next record, and so is written first.
    for field from whole_vectors(n_fields) - LANES >= field >= 0 by LANES:
        for start from 0 <= start < BLOCK by LANES:
            for k in range(LANES):
                tile[k] = load(job.fields + (field + k) * ROOM + start)
            transpose(tile)
            for k in range(LANES):
                store(records + (start + k) * n_fields + field, tile[k])
    if job.which == DUST:
        find_cells(fit, job.fields, cells)
    for k in range(count):
        rank = <int>job.fields[RANK * ROOM + k]
        side.record_of[rank] = job.n_placed + k
        if job.which == DUST:
            side.cell_of[rank] = <uint8_t>cells[k]
    job.n_placed += count


cdef inline void rescale(float* to, const float* table, int rows, const vf* unit) noexcept nogil:
    cdef int k, v
    for k in range(rows):
        for v in range(WIDTH):
            store(to + k * ROOM + v * LANES, load(table + k * ROOM + v * LANES) * unit[v])


cdef int begin_placing(Fit* fit, Placing* job, int which, double flux_unit) except -1 nogil:
    cdef Side* side = &fit.sides[which]
    cdef Band* band
    cdef int k, n_rows = FLUX_ROW + side.n_own + fit.n_mixed + fit.n_limits
    cdef size_t size = (n_rows + fit.n_axes + whole_vectors(fit.n_fields)) * ROOM
    job.which, job.n_rows, job.n_placed = which, n_rows, 0
    job.sources = <const float**>take(fit, n_rows * sizeof(float*))
    job.factors = floats(fit, 2 * n_rows + fit.n_axes * fit.n_axes)
    job.ones, job.frame = job.factors + n_rows, job.factors + 2 * n_rows
    job.table = <float*>memset(floats(fit, size), 0, size * sizeof(float))
    job.axes = job.table + n_rows * ROOM
    job.fields = job.axes + fit.n_axes * ROOM
    for k in range(fit.n_axes * fit.n_axes):
        job.frame[k] = fit.frame[k]
    for k in range(n_rows):
        job.factors[k] = job.ones[k] = 1
    for k in range(APART):
        job.sources[k] = side.labels + k * <size_t>side.count
    job.sources[OWN_ROW] = side.own_by_column
    if which == STARS:
        job.sources[TO_SCALE], job.factors[DUST_SHARE] = NULL, fit.dust_unit * flux_unit
    for k in range(n_rows - FLUX_ROW):
        band = &side.own_bands[k] if k < side.n_own else &fit.mixed[k - side.n_own]
        job.sources[FLUX_ROW + k], job.factors[FLUX_ROW + k] = band.models[which], band.per_error * flux_unit
    return 0


cdef int mark_chosen(Fit* fit, Side* side) except -1 nogil:
    """Find the chosen models among the columns, and make room for their points."""
    cdef size_t size = whole_vectors(side.count) // LANES * sizeof(uint16_t)
    cdef uint16_t* chosen = <uint16_t*>memset(take(fit, size), 0, size)
    cdef unsigned column
    cdef int k
    for k in range(side.n_points):
        column = side.order[side.ranks[k]]
        chosen[column // LANES] |= 1 << column % LANES
    side.chosen, side.points = chosen, floats(fit, (side.n_points + BLOCK) * <size_t>fit.n_fields)
    return 0


cdef int place(Fit* fit, int which, int step) except -1 nogil:
    """Make points of a side's chosen models in every `step`-th stripe of the library, and count them."""
    cdef Side* side = &fit.sides[which]
    cdef int k, row, start, stripe, filled = 0, n_used = 0, n_vectors = whole_vectors(side.count) // LANES
    cdef int* used = ints(fit, n_vectors + VECTORS_AHEAD)
    cdef unsigned lanes
    cdef vf x
    cdef Placing job
    for stripe from 0 <= stripe < n_vectors by step * STRIPE:
        for k in range(stripe, min(stripe + STRIPE, n_vectors)):
            used[n_used] = k * LANES
            n_used += side.chosen[k] != 0
    memset(used + n_used, 0, VECTORS_AHEAD * sizeof(int))
    begin_placing(fit, &job, which, fit.flux_unit if which == STARS else 1 / fit.dust_unit)
    for k in range(n_used):
        start, lanes = used[k], side.chosen[used[k] // LANES]
        for row in range(job.n_rows):
            if job.sources[row]:
                prefetch(job.sources[row] + used[k + VECTORS_AHEAD])
                x = load_models(job.sources[row], start, side.count) * splat(job.factors[row])
                store_chosen(job.table + row * ROOM + filled, x, lanes)
        filled += count_bits(lanes)
        if filled >= BLOCK:
            place_block(fit, &job, BLOCK)
            filled -= BLOCK
            for row in range(job.n_rows):
                store(job.table + row * ROOM, load(job.table + row * ROOM + BLOCK))
    place_block(fit, &job, filled)
    return job.n_placed


cdef inline int star_of(Fit* fit, int row) noexcept nogil:
    return fit.sides[STARS].ranks[row]


cdef inline const float* point_of(Fit* fit, int which, int rank) noexcept nogil:
    return fit.sides[which].points + fit.sides[which].record_of[rank] * <size_t>fit.n_fields
