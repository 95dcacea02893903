# Tempered sequential Monte Carlo. README.md explains it.

cdef class Target:
    """A likelihood of `size` variates, whose prior is standard normal."""

    cdef readonly int size

    cdef int evaluate(self, Blocks points, Blocks log_likelihood) except -1 nogil:
        return 0

    def __call__(self, points):
        """The log likelihood of each row of `points`."""
        cdef Blocks given = as_blocks(points), found = Blocks(given.count)
        self.evaluate(given, found)
        return found.rows(len(points))[:, 0]


cdef class FunctionTarget(Target):
    """A Python function from points, one to a row, to their log likelihoods."""

    cdef object function

    def __init__(self, function, size):
        self.function, self.size = function, size

    cdef int evaluate(self, Blocks points, Blocks log_likelihood) except -1 nogil:
        with gil:
            log_likelihood.array.flat = np.fmax(self.function(points.rows()), IMPOSSIBLE)
        return 0


cdef class Sampler:
    """Markov chains that all have one tempered target, and the states that they have passed through.

    `chains` is a multiple of 256. The particles are `depth` states of each.
    """

    cdef Target target
    cdef Gaussians gaussians
    cdef int size, blocks, depth
    cdef Blocks random, particles, log_likelihood, weights
    cdef Blocks x, z, current, new_x, new_z, new  # of the chains, and of their proposals
    cdef readonly double power, log_evidence, step
    cdef readonly long calls

    def __init__(self, Target target, int chains, int depth, seed):
        self.target, self.size, self.blocks, self.depth = target, target.size, chains // LANES, depth
        self.random = Blocks(4)
        self.random.array.view(np.uint32).flat = seed.generate_state(4 * LANES)
        self.gaussians, self.step = Gaussians(self.size, self.blocks * depth), 0.7
        self.particles = Blocks(self.blocks * depth, self.size)
        self.log_likelihood, self.weights = Blocks(self.blocks * depth), Blocks(self.blocks * depth)
        self.x, self.z, self.new_x, self.new_z = [Blocks(self.blocks, self.size) for _ in range(4)]
        self.current, self.new = Blocks(self.blocks), Blocks(self.blocks)

    def states(self):
        """The particles, of shape (depth, chains, variates), and their log likelihoods."""
        shape = self.depth, self.blocks * LANES
        return self.particles.rows().reshape(*shape, -1).copy(), self.log_likelihood.rows().reshape(shape).copy()

    def start(self, long limit):
        """Draw the particles from the part of the prior that is possible. Returns how many were found."""
        cdef int k, found = 0, wanted = self.particles.count * LANES
        cdef const float* new = <float*>self.new.at
        with nogil:
            while found < wanted and self.calls < (limit if 2 * found < wanted else wanted):
                normals(self.random.at, self.new_x.at, self.blocks * self.size)
                self.evaluate()
                for k in range(self.blocks * LANES):
                    if new[k] > IMPOSSIBLE and found < wanted:
                        copy_particle(self.particles.at, found, self.new_x.at, k, self.size)
                        (<float*>self.log_likelihood.at)[found] = new[k]
                        found += 1
            for k in range(found, wanted if found else 0):
                copy_particle(self.particles.at, k, self.particles.at, k % found, self.size)
                copy_particle(self.log_likelihood.at, k, self.log_likelihood.at, k % found, 1)
        return found

    def advance(self, double fraction, double noise):
        """Raise the power until the effective sample is this `fraction` of the particles, and resample the chains."""
        cdef double low = 0, high = 1 - self.power, rise = high, log_mean
        cdef int _
        with nogil:
            if self.weigh(rise, &log_mean) < fraction:
                low = 1e-20
                for _ in range(14):
                    rise = sqrt(low * high)
                    if self.weigh(rise, &log_mean) < fraction:
                        high = rise
                    else:
                        low = rise
            self.power = self.power + rise if low else 1
            self.log_evidence += log_mean
            self.gaussians.fit(self.particles.at, self.weights.at, self.depth, noise)
            self.resample()

    def run(self, double distance, int limit, double acceptance):
        """Move the chains, and take their states for the particles. Returns how far they went.

        They stop when the squared steps that were taken add up to `distance`, in which a step to an independent
        point counts 1, or after about `limit` moves.
        """
        cdef int layer, moves = 0
        cdef double travelled = 0
        cdef unsigned mode = flush_denormals()
        try:
            with nogil:
                for layer in range(self.depth):
                    while True:
                        travelled += self.move(acceptance)
                        moves += 1
                        if max(travelled / distance, moves / <double>limit) * self.depth >= layer + 1:
                            break
                    memcpy(
                        self.particles.at + layer * self.blocks * self.size, self.x.at, self.blocks * self.size * sizeof(vf)
                    )
                    memcpy(self.log_likelihood.at + layer * self.blocks, self.current.at, self.blocks * sizeof(vf))
        finally:
            restore_denormals(mode)
        return travelled

    cdef int evaluate(self) except -1 nogil:
        self.calls += self.blocks * LANES
        return self.target.evaluate(self.new_x, self.new)

    cdef double weigh(self, double rise, double* log_mean) noexcept nogil:
        """Weight the particles by their likelihood to this power. Returns their effective fraction."""
        cdef vf top = splat(IMPOSSIBLE), sums = splat(0), squares = splat(0)
        cdef int k, count = self.weights.count
        for k in range(count):
            top = vmax(top, self.log_likelihood.at[k])
        top = splat(greatest(top))
        for k in range(count):
            self.weights.at[k] = vexp(vmax((self.log_likelihood.at[k] - top) * splat(rise), splat(-30)))
            sums += self.weights.at[k]
        for k in range(count):
            self.weights.at[k] = self.weights.at[k] / splat(total(sums))
            squares += self.weights.at[k] * self.weights.at[k]
        log_mean[0] = rise * greatest(top) + log(total(sums) / (count * LANES))
        return 1 / (total(squares) * count * LANES)

    cdef void resample(self) noexcept nogil:
        """Systematically, along each chain in turn, so that as many chains as possible have descendants."""
        cdef int k, particle, chains = self.blocks * LANES, seen = 0
        cdef double running = 0, offset = greatest(only(less(lane_numbers(), splat(1)), uniform(self.random.at)))
        for k in range(chains):
            while running * chains < k + offset and seen < chains * self.depth:
                particle = seen % self.depth * chains + seen // self.depth
                running += (<float*>self.weights.at)[particle]
                seen += 1
            copy_particle(self.x.at, k, self.particles.at, particle, self.size)
            copy_particle(self.current.at, k, self.log_likelihood.at, particle, 1)
        for k in range(self.blocks):
            self.gaussians.whiten(k * GROUPS // self.blocks, self.x.at + k * self.size, self.z.at + k * self.size)

    cdef double move(self, double acceptance) except -1 nogil:
        """One preconditioned Crank-Nicolson move of every chain. Returns the mean squared step taken."""
        cdef int block, k, size = self.size, first
        cdef vf step, keep, change, travelled = splat(0), accepted = splat(0)
        cdef vm accept
        normals(self.random.at, self.new_z.at, self.blocks * size)
        for block in range(self.blocks):
            # Steps of several sizes suit both the narrow and the broad parts of a posterior.
            step = vmin(splat(self.step) * vexp((uniform(self.random.at) - splat(0.5)) * splat(1.5)), splat(1))
            keep = vsqrt(splat(1) - step * step)
            self.weights.at[block] = splat(1) - keep
            for k in range(block * size, (block + 1) * size):
                self.new_z.at[k] = keep * self.z.at[k] + step * self.new_z.at[k]
        for block from 0 <= block < self.blocks by 4:
            self.gaussians.colour(block * GROUPS // self.blocks, self.new_z.at + block * size, self.new_x.at + block * size)
        self.evaluate()
        for block in range(self.blocks):
            first, change = block * size, splat(0)
            # The move keeps the Gaussian as it is, so the prior counts only in its ratio to that.
            for k in range(first, first + size):
                change += (self.new_z.at[k] * self.new_z.at[k] - self.z.at[k] * self.z.at[k]) - (
                    self.new_x.at[k] * self.new_x.at[k] - self.x.at[k] * self.x.at[k]
                )
            change = splat(0.5) * change + splat(self.power) * (self.new.at[block] - self.current.at[block])
            accept = less(vlog(uniform(self.random.at)), change)
            for k in range(first, first + size):
                self.x.at[k] = where(accept, self.new_x.at[k], self.x.at[k])
                self.z.at[k] = where(accept, self.new_z.at[k], self.z.at[k])
            self.current.at[block] = where(accept, self.new.at[block], self.current.at[block])
            accepted += only(accept, splat(1))
            travelled += only(accept, self.weights.at[block])
        self.step = min(self.step * exp(total(accepted) / (self.blocks * LANES) - acceptance), 2)
        return total(travelled) / (self.blocks * LANES)
