# Dividing the dust points among cells, by splits that are chosen on a sample of them.

cdef int SAMPLE = 1500  # at least, if there are so many
cdef int SMALLEST_SPLIT = 96  # points


cdef struct Cell:
    int start, stop  # in the list of sample points
    int field  # along which it would be split,
    float at  # where,
    float urgency  # and how much that would tighten the bounds
    float burden  # its points, counted by how much they matter


cdef struct Splitting:
    int* members  # the sample's records, cell after cell
    int step  # how many points each stands for
    float* box  # lows, highs and means of each field
    int width  # of the trial boxes
    float* trials  # their lows and then their highs, each of shape (field, trial)


cdef void choose_probes(Fit* fit) noexcept nogil:
    """Keep the stellar points that fit best. Cells are judged by the bounds that they give for these."""
    cdef int row, best
    while fit.n_probes < PROBES and fit.star >= 0:
        best = 0
        for row in range(fit.sides[STARS].n_points):
            best = row if fit.rows[row].least_chi2 < fit.rows[best].least_chi2 else best
        if fit.rows[best].least_chi2 == INFINITY:
            break
        fit.rows[best].least_chi2 = INFINITY
        fit.probes[fit.n_probes] = point_of(fit, STARS, star_of(fit, best))
        fit.n_probes += 1


cdef void enclose(Fit* fit, const Cell* cell, Splitting* job) noexcept nogil:
    cdef vf x, low, high, sums
    cdef int field, k, padded = whole_vectors(fit.n_fields)
    for field from 0 <= field < padded by LANES:
        low, high, sums = splat(INFINITY), splat(-INFINITY), splat(0)
        for k in range(cell.start, cell.stop):
            x = load(fit.sides[DUST].points + job.members[k] * <size_t>fit.n_fields + field)
            low, high = vmin(low, x), vmax(high, x)
            sums += x
        store(job.box + field, low)
        store(job.box + padded + field, high)
        store(job.box + 2 * padded + field, sums / splat(cell.stop - cell.start))


cdef void plan_split(Fit* fit, Cell* cell, Splitting* job) noexcept nogil:
    """Find the field whose range most lowers a cell's bounds, where they matter.

    Trial 0 is the cell's box. Two more for each field pin it to a typical low and a typical high value.
    """
    cdef int field, k, probe, width = job.width, padded = whole_vectors(fit.n_fields)
    cdef float* lows = job.trials
    cdef float* highs = lows + fit.n_fields * width
    cdef float* gains = highs + fit.n_fields * width
    cdef float low, high, mean, gain, most = 0
    cdef vf bounds, whole_box, importance
    # Cells far above the best chi2 are visited too, by other stars than the probes and most in an exact sum.
    cdef vf softening = splat(1.0 / (18 if fit.exact else 6)), enough = splat(20 + 0.2 * fit.chi2)
    cdef vm lit
    cell.urgency = cell.burden = 0
    if (cell.stop - cell.start) * job.step < SMALLEST_SPLIT or not fit.n_probes:
        return
    enclose(fit, cell, job)
    for field in range(APART, fit.n_fields):
        low, high, mean = job.box[field], job.box[padded + field], job.box[2 * padded + field]
        for k from 0 <= k < width by LANES:
            store(lows + field * width + k, splat(low))
            store(highs + field * width + k, splat(high))
        k = field * width + 2 * (field - APART) + 1
        lows[k] = highs[k] = (low + mean) / 2
        lows[k + 1] = highs[k + 1] = (high + mean) / 2
    memset(gains, 0, width * sizeof(float))
    for probe in range(fit.n_probes):
        for k from 0 <= k < width by LANES:
            bounds = box_bounds(fit, fit.probes[probe], lows + k, highs + k, width, &lit)
            if k == 0:
                whole_box = splat(least(bounds))
                importance = likelihood(vmax(whole_box - splat(fit.chi2), splat(0)) * softening)
                cell.burden += least(importance) * (cell.stop - cell.start)
            bounds -= whole_box
            store(gains + k, load(gains + k) + importance * bounds / (splat(1) + bounds / enough))
    for field in range(APART, fit.n_fields):
        gain = gains[2 * (field - APART) + 1] + gains[2 * (field - APART) + 2]
        if gain > most:
            most, cell.field, cell.at = gain, field, job.box[2 * padded + field]
    cell.urgency = most / 2 * (cell.stop - cell.start)


cdef int partition(Fit* fit, Cell* cell, int* members, int* spare) noexcept nogil:
    """Move the members below the split to the front, and return where the others start."""
    cdef const float* values = fit.sides[DUST].points + cell.field
    cdef int k, member, below, front = cell.start, back = 0
    cdef size_t stride = fit.n_fields
    cdef float at = cell.at
    for k in range(cell.start, cell.stop):
        member = members[k]
        below = values[member * stride] < at
        members[front] = spare[back] = member
        front += below
        back += 1 - below
    memcpy(members + front, spare, back * sizeof(int))
    return front


cdef int choose_splits(Fit* fit) except -1 nogil:
    """Split a sample of the chosen dust models into cells, most finely where the weight is."""
    cdef Side* dust = &fit.sides[DUST]
    cdef int step = min(max(dust.n_points // SAMPLE, 1), 16)
    fit.n_cells = 1
    cdef int k, cell, middle, count = place(fit, DUST, step)
    cdef Cell cells[MAX_CELLS]
    cdef Splitting job
    cdef float burden
    job.members, job.step, job.box = ints(fit, 2 * count), step, floats(fit, 3 * whole_vectors(fit.n_fields))
    job.width = whole_vectors(2 * (fit.n_fields - APART) + 1)
    job.trials = floats(fit, (2 * fit.n_fields + 1) * job.width)
    for k in range(count):
        job.members[k] = k
    cells[0].start, cells[0].stop = 0, count
    plan_split(fit, &cells[0], &job)
    while fit.n_cells < (MAX_CELLS if fit.exact else MAX_CELLS // 2):  # an exact sum has longer rows
        cell, burden = 0, 0
        for k in range(fit.n_cells):
            burden += cells[k].burden
            cell = k if cells[k].urgency > cells[cell].urgency else cell
        # Every row pays for each vector of cells, so a new one has to earn its keep.
        if cells[cell].urgency <= (0 if fit.n_cells % LANES else burden * (0.003 if fit.exact else 0.03)):
            break
        middle = partition(fit, &cells[cell], job.members, job.members + count)
        if middle == cells[cell].start or middle == cells[cell].stop:
            cells[cell].urgency = 0
            continue
        fit.splits[fit.n_cells] = Split(cell, cells[cell].field, cells[cell].at)
        cells[fit.n_cells].start, cells[fit.n_cells].stop = middle, cells[cell].stop
        cells[cell].stop = middle
        plan_split(fit, &cells[cell], &job)
        plan_split(fit, &cells[fit.n_cells], &job)
        fit.n_cells += 1

    fit.cell_stride = whole_vectors(fit.n_cells)
    cdef int before
    for cell in range(fit.n_cells):
        before = 0
        for k in range(fit.n_cells):
            before += cells[k].start < cells[cell].start
        fit.cell_place[cell] = cell_place(fit, before)
    return 0


cdef inline int cell_place(Fit* fit, int before) noexcept nogil:
    """A cell's place in the vectors. Neighbours share a lane, because sampling runs down each in turn."""
    cdef int per_lane = fit.cell_stride // LANES
    return before % per_lane * LANES + before // per_lane


cdef inline void find_cells(Fit* fit, const float* fields, float* cells) noexcept nogil:
    """The cell of each of a block of dust points."""
    cdef Block found
    cdef Split* split
    cdef vm below
    cdef int cell, v
    for v in range(WIDTH):
        found[v] = splat(0)
    for cell in range(1, fit.n_cells):
        split = &fit.splits[cell]
        for v in range(WIDTH):
            below = less(load(fields + split.field * ROOM + v * LANES), splat(split.at))
            found[v] = vmax(found[v], only(equal(found[v], splat(split.parent)) & ~below, splat(cell)))
    for v in range(WIDTH):
        store(cells + v * LANES, found[v])
