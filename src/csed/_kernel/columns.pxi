# The dust points laid out in vectors, cell after cell, and each cell in order of rank.

cdef enum:
    AHEAD = 32  # records that are on their way from memory


cdef inline float* dust_vector(Fit* fit, int vector) noexcept nogil:
    return fit.columns + <size_t>vector * fit.own_field * LANES


cdef inline vf dust_field(Fit* fit, int vector, int field) noexcept nogil:
    return load(dust_vector(fit, vector) + field * LANES)


cdef inline int dust_in(Fit* fit, int vector, int lane) noexcept nogil:
    return <int>dust_vector(fit, vector)[RANK * LANES + lane]


cdef int lay_out(Fit* fit) except -1 nogil:
    cdef Side* dust = &fit.sides[DUST]
    cdef int k, cell, before, rank, slab, width = fit.cell_stride, n_fields = whole_vectors(fit.n_fields)
    cdef int slots[MAX_CELLS]  # the next free one in each cell
    cdef size_t size = 2 * (n_fields + SLABS) * width
    fit.low = floats(fit, size)
    fit.high = fit.low + n_fields * width
    fit.first_vector = fit.high + n_fields * width
    fit.last_vector = fit.first_vector + SLABS * width
    fit.slab_shift = 0
    while dust.ranked >> fit.slab_shift >= SLABS:
        fit.slab_shift += 1

    memset(slots, 0, sizeof(slots))
    for k in range(dust.n_points):
        slots[fit.cell_place[dust.cell_of[dust.ranks[k]]]] += 1
    k = 0
    for before in range(width):
        cell = cell_place(fit, before)
        slots[cell], k = k, k + whole_vectors(slots[cell])
    fit.n_vectors = k // LANES
    fit.columns = floats(fit, k * <size_t>fit.own_field + 2 * LANES * LANES)
    cdef int* records = <int*>memset(ints(fit, k + AHEAD), 0, (k + AHEAD) * sizeof(int))

    k = 0
    for slab in range(SLABS):
        for cell in range(width):
            fit.first_vector[slab * width + cell] = slots[cell] // LANES
        while k < dust.n_points and dust.ranks[k] >> fit.slab_shift == slab:
            rank = dust.ranks[k]
            cell = fit.cell_place[dust.cell_of[rank]]
            records[slots[cell]] = dust.record_of[rank]
            slots[cell] += 1
            k += 1
        for cell in range(width):
            fit.last_vector[slab * width + cell] = (slots[cell] + LANES - 1) // LANES
    cdef float* box = floats(fit, 2 * n_fields)
    for before in range(width):
        cell = cell_place(fit, before)
        if slots[cell] > <int>fit.first_vector[cell] * LANES:
            fill_cell(fit, cell, records, slots[cell], box)
        # A place without a cell repeats the last box.
        for k in range(n_fields):
            fit.low[k * width + cell], fit.high[k * width + cell] = box[k], box[n_fields + k]
    return join_lanes(fit)


cdef int join_lanes(Fit* fit) except -1 nogil:
    """Make one box around the cells of each lane, which are neighbours."""
    cdef int field, cell
    cdef vf low, high
    fit.lane_low, fit.lane_high = floats(fit, fit.n_fields * LANES), floats(fit, fit.n_fields * LANES)
    for field in range(fit.n_fields):
        low, high = splat(INFINITY), splat(-INFINITY)
        for cell from field * fit.cell_stride <= cell < (field + 1) * fit.cell_stride by LANES:
            low, high = vmin(low, load(fit.low + cell)), vmax(high, load(fit.high + cell))
        store(fit.lane_low + field * LANES, low)
        store(fit.lane_high + field * LANES, high)
    return 0


cdef void fill_cell(Fit* fit, int cell, int* records, int stop, float* box) noexcept nogil:
    """Copy a cell's records, which end at slot `stop`, into its vectors, and find the box that holds them."""
    cdef const float* points = fit.sides[DUST].points
    cdef int k, slot, field, padded = whole_vectors(fit.n_fields)
    cdef size_t n_fields = fit.n_fields
    cdef vf low, high
    cdef vf tile[LANES]
    cdef float* vector = NULL
    # The padding copies its neighbour, but gets a rank that is nobody's partner.
    for slot in range(stop, whole_vectors(stop)):
        records[slot] = records[stop - 1]
    for field in range(padded):
        box[field], box[padded + field] = INFINITY, -INFINITY
    for slot from <int>fit.first_vector[cell] * LANES <= slot < stop by LANES:
        vector = dust_vector(fit, slot // LANES)
        for k in range(LANES):
            prefetch_floats(points + records[slot + AHEAD + k] * n_fields, padded)
        for field from 0 <= field < padded by LANES:
            low, high = load(box + field), load(box + padded + field)
            for k in range(LANES):
                tile[k] = load(points + records[slot + k] * n_fields + field)
                low, high = vmin(low, tile[k]), vmax(high, tile[k])
            store(box + field, low)
            store(box + padded + field, high)
            transpose(tile)
            for k in range(LANES):
                store(vector + (field + k) * LANES, tile[k])
    for slot in range(stop, whole_vectors(stop)):
        vector[RANK * LANES + slot % LANES] = -1
