# A fit's memory and its threads.

cdef extern from "_kernel/pages.h" nogil:
    enum: PAGE
    void* allocate_pages(size_t)


cdef void* take(Fit* fit, size_t size) except NULL nogil:
    """Memory until the end of the fit, at the start of a cache line and with room to overrun by a vector."""
    cdef Memory* memory = fit.memory
    cdef int n = memory.block
    size = (size + 191) // 64 * 64
    while memory.blocks[n] and memory.used + size > memory.sizes[n]:
        n, memory.used = n + 1, 0
    if not memory.blocks[n]:
        # Each block is at least twice the last, so there are never many.
        memory.sizes[n] = max((size // PAGE + 1) * PAGE, 2 * memory.sizes[n - 1] if n else 8 * PAGE)
        memory.blocks[n] = allocate_pages(memory.sizes[n])
        if not memory.blocks[n]:
            with gil:
                raise MemoryError()
    memory.block, memory.used = n, memory.used + size
    return <char*>memory.blocks[n] + memory.used - size


cdef inline float* floats(Fit* fit, size_t count) except NULL nogil:
    return <float*>take(fit, count * sizeof(float))


cdef inline double* doubles(Fit* fit, size_t count) except NULL nogil:
    return <double*>take(fit, count * sizeof(double))


cdef inline int* ints(Fit* fit, size_t count) except NULL nogil:
    return <int*>take(fit, count * sizeof(int))


cdef inline char* carve(char** cursor, size_t size) noexcept nogil:
    cursor[0] += size
    return cursor[0] - size


cdef int make_scratch(Fit* fit) except -1 nogil:
    cdef size_t pairs = whole_vectors(4 * (fit.n_vectors + 2) * LANES), cells = 4 * MAX_CELLS
    cdef size_t histograms = 8 * BINS * fit.n_scaled
    cdef size_t size = histograms + (7 + fit.n_scaled) * pairs + 3 * cells + 256
    cdef char* cursor = <char*>take(fit, fit.threads * size)
    cdef Scratch* scratch
    cdef int thread
    fit.scratch = <Scratch*>take(fit, fit.threads * sizeof(Scratch))
    for thread in range(fit.threads):
        scratch = &fit.scratch[thread]
        scratch.histograms = <int64_t*>carve(&cursor, histograms)
        scratch.dust_weight = <double*>carve(&cursor, 2 * pairs)
        scratch.cell_weight = <float*>carve(&cursor, cells)
        scratch.cell_size = <float*>carve(&cursor, cells)
        scratch.cell_rate = <float*>carve(&cursor, cells)
        scratch.vectors = <int*>carve(&cursor, pairs)
        scratch.boosts = <float*>carve(&cursor, pairs)
        scratch.weights = <float*>carve(&cursor, pairs)
        scratch.scales = <float*>carve(&cursor, pairs)
        scratch.shifts = <float*>carve(&cursor, pairs)
        scratch.bins = <int*>carve(&cursor, fit.n_scaled * pairs + 256)
    return 0


cdef bint threads_started = False, threads_lost = False


def _after_fork():
    global threads_lost
    threads_lost = threads_started


cdef int usable(int threads) noexcept:
    """How many threads to use. GNU OpenMP hangs in the forked child of a process that has used it."""
    global threads_started
    if threads_lost or not HAS_OPENMP:
        return 1
    threads_started |= threads > 1
    return threads
