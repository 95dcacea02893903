# The Gaussians that shape the proposals, fitted to weighted particles.

cdef enum:
    GROUPS = 4

cdef const float STEEPEST = 5  # the most that a particle's squared slope counts for, over their geometric mean


cdef class Gaussians:
    """One for each group of chains: x = mean + factor @ z for a standard normal z, with a lower triangular factor.

    Each is fitted to the particles of the other groups. A proposal that knew where its own chain had been would
    no longer keep the target as it is: the posterior would come out too narrow, and the evidence too low.
    The fits take `depth` states of so many blocks of `chains`, whose weights add up to 1.
    """

    cdef int size, chains, depth
    cdef float[::1] variances  # of all the particles
    cdef float[:, ::1] means, totals
    cdef float[:, :, ::1] factors, moments
    cdef float[:, ::1] cholesky, dropped
    cdef float shares[GROUPS][GROUPS]  # of each group's sums in each one's fit
    cdef Blocks centred

    def __init__(self, size, chains, most):
        self.size, self.chains, self.variances = size, chains, np.ones(size, np.float32)
        self.means, self.totals = np.zeros((2, GROUPS, size), np.float32)
        self.factors = np.zeros((GROUPS, size + 8, size + 8), np.float32)
        self.moments = np.zeros((GROUPS, size, size + 4), np.float32)
        self.cholesky, self.dropped = np.zeros((2, size, whole_vectors(size)), np.float32)
        self.centred = Blocks(size + 4, chains * most)

    cdef void fit_spread(self, const vf* points, const vf* weights, int depth, double noise) noexcept nogil:
        """To the particles' covariance. `noise` is the error of a correlation."""
        cdef int group
        self.locate(points, weights, depth)
        self.add_moments()
        for group in range(GROUPS):
            self.covariance(group)
            self.decompose()
            self.simplify(group, noise)

    cdef void fit_curvature(self, const vf* points, vf* slopes, const vf* weights, int depth, float power) noexcept nogil:
        """To the target's mean curvature: the prior's, and the covariance of the tempered likelihood's `slopes`.

        Along a narrow ridge that bends, the particles' own covariance is far wider than the ridge.
        """
        cdef int group, i, j, k, last = self.size - 1
        cdef float inverse
        cdef float* row
        self.locate(points, weights, depth)
        temper_slopes(slopes, weights, self.chains * depth, self.size, power)
        self.centre(slopes, weights, True)
        self.add_moments()
        for group in range(GROUPS):
            self.covariance(group)
            for i in range(self.size):
                self.cholesky[i, i] += 1
            self.decompose()
            # With the variates in reverse order, the transpose of its inverse is lower triangular.
            for i in range(self.size):
                row, inverse = &self.dropped[i, 0], 1 / self.cholesky[i, i]
                memset(row, 0, self.dropped.shape[1] * sizeof(float))
                row[i] = inverse
                for k in range(i):
                    for j from 0 <= j <= k by LANES:
                        store(row + j, load(row + j) - splat(self.cholesky[i, k] * inverse) * load(&self.dropped[k, j]))
                for j in range(i + 1):
                    self.factors[group, last - j, last - i] = row[j]

    cdef void locate(self, const vf* points, const vf* weights, int depth) noexcept nogil:
        """Find each group's share in each fit, the means, and the variances."""
        cdef int group, other, i, block, count = self.chains * depth
        cdef float weight[GROUPS]
        cdef float whole_weight
        cdef vf squares
        self.depth = depth
        memset(weight, 0, sizeof(weight))
        for block in range(count):
            weight[block % self.chains * GROUPS // self.chains] += total(weights[block])
        for group in range(GROUPS):
            whole_weight = 1e-30
            for other in range(GROUPS):
                # With nearly all the weight in one group, the others alone would say too little.
                self.shares[group][other] = other != group or weight[group] > 0.8
                whole_weight += self.shares[group][other] * weight[other]
            for other in range(GROUPS):
                self.shares[group][other] /= whole_weight
        self.centre(points, weights, False)
        for i in range(self.size):
            squares = splat(1e-12)
            for block in range(i * count, (i + 1) * count):
                squares += self.centred.at[block] * self.centred.at[block]
            self.variances[i] = total(squares)

    cdef void centre(self, const vf* points, const vf* weights, bint reverse) noexcept nogil:
        """Rows of each variate less its mean, times the roots of the weights, by chain. `totals` has the groups' sums."""
        cdef int i, row, group, block, layer, size = self.size, chains = self.chains, depth = self.depth
        cdef int count = chains * depth
        cdef vf mean, sums
        cdef vf* rows = self.centred.at
        cdef vf* roots = rows + size * count
        for block in range(count):
            roots[block] = vsqrt(weights[block])
        for i in range(size):
            mean, row = splat(0), size - 1 - i if reverse else i
            for block in range(count):
                mean += weights[block] * points[block * size + i]
            mean = splat(total(mean))
            for group in range(GROUPS):
                sums = splat(0)
                for block in range(group * chains // GROUPS, (group + 1) * chains // GROUPS):
                    for layer in range(depth):
                        rows[row * count + block * depth + layer] = roots[layer * chains + block] * (
                            points[(layer * chains + block) * size + i] - mean
                        )
                        sums += roots[layer * chains + block] * rows[row * count + block * depth + layer]
                self.totals[group, row] = total(sums)
            for group in range(0 if reverse else GROUPS):
                self.means[group, i] = greatest(mean) + self.offset(group, i)

    cdef inline float offset(self, int group, int row) noexcept nogil:
        """The mean of a centred row in a group's fit."""
        cdef int other
        cdef float mean = 0
        for other in range(GROUPS):
            mean += self.shares[group][other] * self.totals[other, row]
        return mean

    cdef void add_moments(self) noexcept nogil:
        cdef int group, i, j, k, block
        cdef Py_ssize_t stride = self.chains * self.depth, count = stride // GROUPS
        cdef vf sums[4]
        cdef vf* rows
        for group in range(GROUPS):
            rows = self.centred.at + group * count
            for i in range(self.size):
                for j from 0 <= j <= i by 4:
                    sums[0] = sums[1] = sums[2] = sums[3] = splat(0)
                    for block in range(count):
                        for k in range(4):
                            sums[k] += rows[i * stride + block] * rows[(j + k) * stride + block]
                    for k in range(4):
                        self.moments[group, i, j + k] = total(sums[k])

    cdef void covariance(self, int group) noexcept nogil:
        """That of the centred rows in a group's fit, into `cholesky`."""
        cdef int other, i, j
        cdef float* offsets = &self.dropped[0, 0]
        for i in range(self.size):
            offsets[i] = self.offset(group, i)
            for j in range(i + 1):
                self.cholesky[i, j] = -offsets[i] * offsets[j]
            for other in range(GROUPS):
                for j in range(i + 1):
                    self.cholesky[i, j] += self.shares[group][other] * self.moments[other, i, j]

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

    cdef void shift(self, int block, const int* moved, const vf* by, int count, Blocks x, Blocks new_x) noexcept nogil:
        """As `colour`, for one block in whose z only a few coordinates have `moved`, in ascending order."""
        cdef Py_ssize_t i, j, k, size = self.size, down = self.factors.shape[2]
        cdef const float* factor = &self.factors[block * GROUPS // self.chains, 0, 0]
        cdef const vf* old = x.at + block * size
        cdef vf* new = new_x.at + block * size
        cdef vf partial[8]
        for i from 0 <= i < size by 8:
            for k in range(8):
                partial[k] = splat(0)
            for j in range(count):
                if moved[j] >= i + 8:
                    break
                for k in range(8):
                    partial[k] += splat(factor[(i + k) * down + moved[j]]) * by[j]
            for k in range(8):
                if i + k < size:
                    new[i + k] = old[i + k] + partial[k]

    cdef void pull_back(self, Blocks gradient, Blocks z, Blocks force) noexcept nogil:
        """From the gradient of a log density in x to that in z of its ratio to the Gaussian."""
        cdef int block, size = self.size
        memcpy(force.at, z.at, z.count * size * sizeof(vf))
        for block in range(z.count):
            add_product(
                &self.factors[block * GROUPS // z.count, 0, 0], 1, self.factors.shape[2], gradient.at + block * size,
                force.at + block * size, size,
            )


cdef void temper_slopes(vf* slopes, const vf* weights, int blocks, int size, float power) noexcept nogil:
    """Multiply them by the power, and shorten those far steeper than is typical, which would stall all the chains."""
    cdef int block, k
    cdef vf squares, typical = splat(0)
    for block in range(blocks):
        squares = splat(1)
        for k in range(block * size, (block + 1) * size):
            slopes[k] = only(less(vabs(slopes[k]), splat(1e15)), slopes[k]) * splat(power)  # nor is any NaN
            squares += slopes[k] * slopes[k]
        typical += weights[block] * vlog(squares)
    typical = splat(STEEPEST * exp(total(typical)))
    for block in range(blocks):
        squares = typical
        for k in range(block * size, (block + 1) * size):
            squares += slopes[k] * slopes[k]
        squares = vsqrt(typical / squares)
        for k in range(block * size, (block + 1) * size):
            slopes[k] *= squares


cdef inline void add_product(
    const float* factor, Py_ssize_t down, Py_ssize_t across, const vf* x, vf* sums, int size
) noexcept nogil:
    """Add the product with x of a lower triangular factor, or of its transpose if `down` is 1.

    Eight rows go together, so that no sum waits for itself. The factor has room for whole eights.
    """
    cdef Py_ssize_t i, j, k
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
