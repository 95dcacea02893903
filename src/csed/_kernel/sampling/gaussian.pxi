# The Gaussians that shape the proposals, fitted to weighted particles.

cdef enum:
    GROUPS = 4


cdef class Gaussians:
    """One for each group of chains: x = mean + factor @ z for a standard normal z, with a lower triangular factor.

    Each is fitted to the particles of the other groups. A proposal that knew where its own chain had been would
    no longer keep the target as it is: the posterior would come out too narrow, and the evidence too low.
    """

    cdef int size
    cdef float[:, ::1] means
    cdef float[:, :, ::1] factors, moments
    cdef float[:, ::1] cholesky, dropped
    cdef Blocks centred

    def __init__(self, size, blocks):
        self.size, self.means = size, np.zeros((GROUPS, size), np.float32)
        self.factors = np.zeros((GROUPS, size + 8, size + 8), np.float32)
        self.moments = np.zeros((GROUPS, size + 1, size + 4), np.float32)
        self.cholesky, self.dropped = np.zeros((2, size, whole_vectors(size)), np.float32)
        self.centred = Blocks(size + 4, blocks)

    cdef void fit(self, const vf* points, const vf* weights, int chains, int depth, double noise) noexcept nogil:
        """To `depth` states of so many blocks of `chains`, whose weights add up to 1. `noise` is the error of a correlation."""
        cdef int group, other, i, j, size = self.size
        cdef float weight
        self.centre(points, weights, chains, depth)
        for group in range(GROUPS):
            self.add_moments(group, chains * depth)
        for group in range(GROUPS):
            weight = 1e-30
            memset(&self.cholesky[0, 0], 0, self.cholesky.shape[1] * size * sizeof(float))
            memset(&self.dropped[0, 0], 0, size * sizeof(float))
            for other in range(GROUPS):
                # With nearly all the weight in one group, the others alone would say too little.
                if other != group or self.moments[group, 0, 0] > 0.8:
                    weight += self.moments[other, 0, 0]
                    for i in range(size):
                        self.dropped[0, i] += self.moments[other, i + 1, 0]
                        for j in range(i + 1):
                            self.cholesky[i, j] += self.moments[other, i + 1, j + 1]
            for i in range(size):
                self.dropped[0, i] /= weight
                self.means[group, i] += self.dropped[0, i]
                for j in range(i + 1):
                    self.cholesky[i, j] = self.cholesky[i, j] / weight - self.dropped[0, i] * self.dropped[0, j]
            self.decompose()
            self.simplify(group, noise)

    cdef void centre(self, const vf* points, const vf* weights, int chains, int depth) noexcept nogil:
        """Rows of the roots of the weights, and of each variate less its mean times those, by chain."""
        cdef int i, group, block, layer, size = self.size, count = chains * depth
        cdef vf mean
        cdef vf* rows = self.centred.at
        for block in range(count):
            rows[block % chains * depth + block // chains] = vsqrt(weights[block])
        for i in range(size):
            mean = splat(0)
            for block in range(count):
                mean += weights[block] * points[block * size + i]
            mean = splat(total(mean))
            for group in range(GROUPS):
                self.means[group, i] = greatest(mean)
            for block in range(chains):
                for layer in range(depth):
                    rows[(i + 1) * count + block * depth + layer] = rows[block * depth + layer] * (
                        points[(layer * chains + block) * size + i] - mean
                    )

    cdef void add_moments(self, int group, Py_ssize_t stride) noexcept nogil:
        cdef int i, j, k, block
        cdef Py_ssize_t count = stride // GROUPS
        cdef vf sums[4]
        cdef vf* rows = self.centred.at + group * count
        for i in range(self.size + 1):
            for j from 0 <= j <= i by 4:
                sums[0] = sums[1] = sums[2] = sums[3] = splat(0)
                for block in range(count):
                    for k in range(4):
                        sums[k] += rows[i * stride + block] * rows[(j + k) * stride + block]
                for k in range(4):
                    self.moments[group, i, j + k] = total(sums[k])

    cdef void decompose(self) noexcept nogil:
        cdef int i, j, k
        cdef double rest
        for i in range(self.size):
            for j in range(i + 1):
                rest = self.cholesky[i, j]
                for k in range(j):
                    rest -= self.cholesky[i, k] * self.cholesky[j, k]
                if j < i:
                    self.cholesky[i, j] = rest / self.cholesky[j, j]
                else:
                    # Below this, what is left of the variance is rounding.
                    self.cholesky[i, i] = sqrt(max(rest, 1e-5 * self.cholesky[i, i]) + 1e-14)

    cdef void simplify(self, int group, double noise) noexcept nogil:
        """Drop the correlations that are only noise, which most are: the data say nothing of many variates.

        Row i of the Cholesky factor regresses variate i on what was new in each earlier one. Shrinking its
        coefficients changes that variate's conditional distribution and no other. If the parts that are dropped,
        each over its row's diagonal, make the matrix E, the new factor is cholesky @ inverse(1 + E).
        """
        cdef int i, j, k
        cdef float ratio
        for i in range(self.size):
            for j in range(i):
                ratio = self.cholesky[i, j] / self.cholesky[i, i]
                self.dropped[i, j] = ratio * min(1, noise * noise / (ratio * ratio + 1e-30))
        for i in range(self.size):
            for j in range(i, -1, -1):
                ratio = self.cholesky[i, j]
                self.factors[group, i, j] = ratio
                for k in range(j):
                    self.cholesky[i, k] -= ratio * self.dropped[j, k]

    cdef void whiten(self, Blocks x, Blocks z) noexcept nogil:
        cdef int block, group, i, j, size = self.size
        cdef vf rest
        for i in range(size):
            for block in range(x.count):
                group = block * GROUPS // x.count
                rest = x.at[block * size + i] - splat(self.means[group, i])
                for j in range(i):
                    rest -= splat(self.factors[group, i, j]) * z.at[block * size + j]
                z.at[block * size + i] = rest * splat(1 / self.factors[group, i, i])

    cdef void colour(self, Blocks z, Blocks x) noexcept nogil:
        """The inverse of `whiten`."""
        cdef int block, group, i, size = self.size
        for block in range(z.count):
            group = block * GROUPS // z.count
            for i in range(size):
                x.at[block * size + i] = splat(self.means[group, i])
            add_product(&self.factors[group, 0, 0], self.factors.shape[2], 1, z.at + block * size, x.at + block * size, size)

    cdef void pull_back(self, Blocks gradient, Blocks z, Blocks force) noexcept nogil:
        """From the gradient of a log density in x to that in z of its ratio to the Gaussian."""
        cdef int block, size = self.size
        memcpy(force.at, z.at, z.count * size * sizeof(vf))
        for block in range(z.count):
            add_product(
                &self.factors[block * GROUPS // z.count, 0, 0], 1, self.factors.shape[2], gradient.at + block * size,
                force.at + block * size, size,
            )


cdef inline void add_product(const float* factor, int down, int across, const vf* x, vf* sums, int size) noexcept nogil:
    """Add the product with x of a lower triangular factor, or of its transpose if `down` is 1.

    Eight rows go together, so that no sum waits for itself. The factor has room for whole eights.
    """
    cdef int i, j, k
    cdef vf partial[8]
    for i from 0 <= i < size by 8:
        for k in range(8):
            partial[k] = splat(0)
        for j in range(i if down == 1 else 0, size if down == 1 else min(i + 8, size)):
            for k in range(8):
                partial[k] += splat(factor[(i + k) * down + j * across]) * x[j]
        for k in range(8):
            if i + k < size:
                sums[i + k] += partial[k]
