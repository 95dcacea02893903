# The vectors of simd.h, and two searches over arrays of them.

cdef extern from "_kernel/simd.h" nogil:
    # Cython takes the vectors for scalars, and so passes arithmetic on them straight to C.
    ctypedef float vf
    ctypedef int vi
    ctypedef int vm
    enum: LANES
    const char* INSTRUCTION_SET
    bint HAS_AVX2, HAS_AVX512, HAS_OPENMP
    vf splat(float)
    vf load(const float*)
    void store(float*, vf)
    void store_int(int*, vf)
    void add_whole(double*, vf)
    int store_chosen(float*, vf, unsigned)
    vm less(vf, vf)
    vm equal(vf, vf)
    vf where(vm, vf, vf)
    vf only(vm, vf)
    vf whole(vf)
    vf lane_numbers()
    vf from_bits(vi)
    vi to_int(vf)
    vf to_float(vi)
    float total(vf)
    float least(vf)
    float greatest(vf)
    vf vmin(vf, vf)
    vf vmax(vf, vf)
    unsigned lane_bits(vm)
    int lowest_bit(unsigned)
    int count_bits(unsigned)
    void prefetch "__builtin_prefetch"(const void*)
    void prefetch_floats(const float*, int)
    void transpose(vf*)
    vf lane_starts(vf, float)
    vf likelihood(vf)
    vf vlog2(vf)
    vf look_up(const float*, vi)
    unsigned flush_denormals()
    void restore_denormals(unsigned)


cdef inline int whole_vectors(int count) noexcept nogil:
    return (count + LANES - 1) // LANES * LANES


cdef float sum_below(const float* values, int count, float limit) noexcept nogil:
    cdef vf x, partial = splat(0), other = splat(0), bar = splat(limit)
    cdef int k
    for k from 0 <= k < count by LANES:
        x = load(values + k)
        # Two sums in turn, so that no addition waits for the one before.
        partial, other = other, partial + only(less(x, bar), x)
    return total(partial + other)


cdef float cutoff(const float* values, int count, float budget, float* spent) noexcept nogil:
    """A high limit such that the values below it add up to `spent`, which is within `budget`.

    The values are padded with zeros to whole vectors.
    """
    cdef float low = budget / max(count, 1), high = budget, middle, below
    cdef int _
    spent[0] = -1
    for _ in range(3):
        middle = sqrtf(low) * sqrtf(high)
        below = sum_below(values, count, middle)
        if below <= budget:
            low, spent[0] = middle, below
        else:
            high = middle
    if spent[0] < 0:
        spent[0] = sum_below(values, count, low)
    return low
