# Particles travel in blocks, one to a lane: a block of points is a vector for each variate.

cdef extern from "_kernel/sampling/lanes.h" nogil:
    vf vabs(vf)
    vf clip(vf, float, float)
    vf vlog(vf)
    vf log_1p(vf)
    vf vsqrt(vf)
    vf reciprocal(vf)
    vf vexp(vf)
    vf vexp2(vf)
    void look_up_cubics(const float*, vi, vf*)
    vf interpolate(const float*, int, vf, vf*)
    void sum_terms(vf*, int, const float*, long, const vi*, const vf*, const vf*, int)
    void reverse_terms(vf*, int, const float*, long, const vi*, vf*, vf*, int)
    vf uniform(vf*)
    void normals(vf*, vf*, int)

cdef const float IMPOSSIBLE = -1e30  # the log probability of what the priors rule out


@cython.final
cdef class Blocks:
    """`count` blocks of `width` vectors each."""

    cdef vf* at
    cdef Py_ssize_t count, width
    cdef object array

    def __init__(self, count, width=1):
        cdef float[::1] memory = np.zeros((count * width + 1) * LANES + 16, np.float32)
        cdef Py_ssize_t start = -<size_t>&memory[0] % 64 // 4
        self.at, self.count, self.width = <vf*>&memory[start], count, width
        self.array = np.asarray(memory[start : start + count * width * LANES]).reshape(count, width, LANES)

    cdef rows(self, count=None):
        """As an array with a row for each particle, in which each column is contiguous."""
        return self.array.transpose(1, 0, 2).reshape(self.width, self.count * LANES).T[:count]


cdef Blocks as_blocks(rows):
    """From an array with a row for each particle. The last row fills the last block."""
    cdef Blocks blocks = Blocks(whole_vectors(len(rows)) // LANES, rows.shape[1])
    if len(rows) % LANES:
        rows = rows.take(np.arange(blocks.count * LANES), axis=0, mode="clip")
    blocks.array[:] = rows.T.reshape(blocks.width, blocks.count, LANES).transpose(1, 0, 2)
    return blocks


cdef inline void copy_particle(
    vf* target, Py_ssize_t to, const vf* source, Py_ssize_t origin, Py_ssize_t width
) noexcept nogil:
    cdef float* there = <float*>(target + to // LANES * width) + to % LANES
    cdef const float* here = <const float*>(source + origin // LANES * width) + origin % LANES
    cdef Py_ssize_t k
    for k in range(width):
        there[k * LANES] = here[k * LANES]
