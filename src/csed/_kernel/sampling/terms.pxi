# Light as a sum of rows of a table, in which each particle has its own rows and weights.

cdef class Terms:
    """Gathers terms, and sums them. The table has the shape (redshifts, rows, columns), and a last row to spare."""

    cdef const float[:, :, ::1] table
    cdef Blocks rows, lower, upper, sums
    cdef int count

    def __init__(self, table, most):
        if table.shape[2] % LANES:
            raise ValueError("a table's rows must be whole vectors")
        self.table, self.sums = table, Blocks(table.shape[2])
        self.rows, self.lower, self.upper = Blocks(most), Blocks(most), Blocks(most)

    cdef inline void add(self, vf node, vf row, vf between, vf weight) noexcept nogil:
        """A term at one of the redshifts, `between` of the way from a row to the next."""
        row = node * splat(self.table.shape[1]) + clip(row, 0, self.table.shape[1] - 2)
        (<vi*>self.rows.at)[self.count] = to_int(row) * <int>self.table.shape[2]
        self.upper.at[self.count] = weight * between
        self.lower.at[self.count] = weight - weight * between
        self.count += 1

    cdef inline void add_at(self, vf node, vf first, vf place, vf weight) noexcept nogil:
        """The same, `place` rows after the row `first`."""
        self.add(node, first + whole(place), place - whole(place), weight)

    cdef vf* sum(self, int columns) noexcept nogil:
        """A vector for each of the first columns, of the terms that were added since the last sum."""
        sum_terms(
            self.sums.at, columns, &self.table[0, 0, 0], self.table.shape[2], <vi*>self.rows.at, self.lower.at,
            self.upper.at, self.count,
        )
        self.count = 0
        return self.sums.at


cdef inline vf place_among(vf x, const float[::1] nodes) noexcept nogil:
    """The position of x among ascending nodes, between 0 and the last."""
    cdef int k
    cdef vf place = splat(0)
    for k in range(nodes.shape[0] - 1):
        place += clip((x - splat(nodes[k])) * splat(1 / (nodes[k + 1] - nodes[k])), 0, 1)
    return place
