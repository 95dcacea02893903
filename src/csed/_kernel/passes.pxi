# A pass over the stellar points (rows). Most rows are settled without a look at their records, which lie all
# over memory. So the others are listed first, and fetched ahead of their turn.

cdef enum:
    BATCH = 512  # rows
    ROWS_AHEAD = 4  # that are on their way from memory

ctypedef bint (*RowTest)(Fit*, int) noexcept nogil
ctypedef void (*RowTask)(Fit*, Scratch*, int) noexcept nogil


cdef inline void run_batch(
    RowTest needs_visit, RowTask visit, Fit* fit, Scratch* scratch, int start, int stop, int step
) noexcept nogil:
    cdef unsigned mode = flush_denormals()
    cdef int rows[BATCH]
    cdef int k, star, count = 0
    for k from start <= k < stop by step:
        rows[count] = k
        count += needs_visit(fit, k)
    for k in range(-ROWS_AHEAD, count):
        if k + ROWS_AHEAD < count:
            # GCC deletes calls to a function that only prefetches, so this cannot be one.
            star = star_of(fit, rows[k + ROWS_AHEAD])
            prefetch_floats(point_of(fit, STARS, star), fit.n_fields)
            if fit.recording:
                prefetch(fit.star_position + star * <size_t>fit.n_scaled)
        if k >= 0:
            visit(fit, scratch, rows[k])
    restore_denormals(mode)


cdef inline void each_row(RowTest needs_visit, RowTask visit, Fit* fit, int first, int step) noexcept nogil:
    """Visit those of evenly spaced rows that need it, on several threads if the work repays waking them."""
    cdef int start, count = fit.sides[STARS].n_points, stretch = step * BATCH
    if fit.threads == 1 or <double>count * fit.sides[DUST].n_points < 1e6 * step:
        for start from first <= start < count by stretch:
            run_batch(needs_visit, visit, fit, fit.scratch, start, min(start + stretch, count), step)
        return
    # Long stretches keep a thread's dust partners in its cache, and many of them balance the load.
    stretch = step * min(max(count // (step * 64 * fit.threads), 8), <int>BATCH)
    for start in prange(first, count, stretch, schedule="dynamic", num_threads=fit.threads):
        run_batch(needs_visit, visit, fit, &fit.scratch[threadid()], start, min(start + stretch, count), step)
