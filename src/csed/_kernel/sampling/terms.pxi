# Light as a sum of rows of a table, in which each particle has its own rows and weights.

@cython.final
cdef class Terms:
    """Gathers terms, and sums them. The table has the shape (redshifts, rows, columns), and a last row to spare."""

    cdef const float[:, :, ::1] table
    cdef Blocks rows, lower, upper, sums, by_sums, by_weight, by_place
    cdef int count, summed

    def __init__(self, table, most):
        if table.shape[2] % LANES:
            raise ValueError("a table's rows must be whole vectors")
        self.table, self.sums, self.by_sums = table, Blocks(table.shape[2]), Blocks(table.shape[2])
        self.rows, self.lower, self.upper, self.by_weight, self.by_place = [Blocks(most) for _ in range(5)]

    cdef inline void add_evenly(self, vf node, vf row, int step, vf between, const vf* weights, int count) noexcept nogil:
        """Terms at one of the redshifts, `step` rows apart, each `between` of the way from a row to the next."""
        cdef int k, rows = self.table.shape[1], width = self.table.shape[2]
        cdef vi offset = to_int(node * splat(rows) + clip(row, 0, rows - 2 - step * (count - 1))) * width
        cdef vi* offsets = <vi*>self.rows.at + self.count
        cdef vf* lower = self.lower.at + self.count
        cdef vf* upper = self.upper.at + self.count
        for k in range(count):
            offsets[k], lower[k], upper[k] = offset, weights[k] - weights[k] * between, weights[k] * between
            offset += step * width
        self.count += count

    cdef inline void add(self, vf node, vf row, vf between, vf weight) noexcept nogil:
        self.add_evenly(node, row, 0, between, &weight, 1)

    cdef inline void add_at(self, vf node, vf first, vf place, vf weight) noexcept nogil:
        """A term `place` rows after the row `first`."""
        self.add(node, first + whole(place), place - whole(place), weight)

    cdef vf* sum(self, int columns) noexcept nogil:
        """A vector for each of the first columns, of the terms that were added since the last sum."""
        sum_terms(
            self.sums.at, columns, &self.table[0, 0, 0], self.table.shape[2], <vi*>self.rows.at, self.lower.at,
            self.upper.at, self.count,
        )
        self.summed, self.count = self.count, 0
        return self.sums.at

    cdef void reverse(self, int columns) noexcept nogil:
        """From derivatives `by_sums` to those by the logarithm of each term's weight, and by its place between rows."""
        cdef int k
        cdef vf lower, upper
        memset(self.by_sums.at + columns, 0, (whole_vectors(columns) - columns) * sizeof(vf))
        reverse_terms(
            self.by_sums.at, columns, &self.table[0, 0, 0], self.table.shape[2], <vi*>self.rows.at, self.by_weight.at,
            self.by_place.at, self.summed,
        )
        for k in range(self.summed):
            lower, upper = self.by_weight.at[k], self.by_place.at[k]
            self.by_weight.at[k] = lower * self.lower.at[k] + upper * self.upper.at[k]
            self.by_place.at[k] = (upper - lower) * (self.lower.at[k] + self.upper.at[k])


cdef inline vf place_among(vf x, const float* nodes, int count, vf* slope) noexcept nogil:
    """The position of x among ascending nodes, between 0 and the last, and its derivative."""
    cdef int k
    cdef vf place = splat(0), share
    slope[0] = splat(0)
    for k in range(count - 1):
        share = (x - splat(nodes[k])) * splat(1 / (nodes[k + 1] - nodes[k]))
        place += clip(share, 0, 1)
        slope[0] = where(equal(share, clip(share, 0, 1)), splat(1 / (nodes[k + 1] - nodes[k])), slope[0])
    return place
