# Tempered sequential Monte Carlo. README.md explains it.

cdef class Sampler:
    """Markov chains, a multiple of 64, and the particles: up to `most` of the states that each has passed through."""

    cdef Chains chains
    cdef Gaussians gaussians
    cdef int size, sloped, blocks, depth, most
    cdef Blocks random, particles, slopes, log_likelihood, weights
    cdef readonly double power, log_evidence

    def __init__(self, Target target, int chains, int most, seed):
        self.size, self.sloped = target.size, target.size * target.has_gradient
        self.blocks, self.most, self.random = chains // LANES, most, Blocks(4)
        self.random.array.view(np.uint32).flat = seed.generate_state(4 * LANES)
        self.gaussians = Gaussians(self.size, self.blocks, most)
        self.chains = Chains(target, self.gaussians, self.blocks, self.random)
        self.particles, self.slopes = Blocks(self.blocks * most, self.size), Blocks(self.blocks * most, self.sloped)
        self.log_likelihood, self.weights = Blocks(self.blocks * most), Blocks(self.blocks * most)

    @property
    def calls(self):
        return self.chains.calls

    def states(self):
        """The particles, of shape (depth, chains, variates)."""
        states = self.particles.rows().reshape(self.most, self.blocks * LANES, -1)[: self.depth].copy()
        stretches = np.asarray(self.chains.target.stretches)
        heavy = stretches > 0
        states[..., heavy] = np.arcsinh(states[..., heavy] * stretches[heavy]) / stretches[heavy]
        return states + self.chains.target.starts

    def start(self, int depth, long limit):
        """Draw the particles from the part of the prior that is possible. Returns how many were found."""
        cdef int k, found = 0, wanted = depth * self.blocks * LANES
        cdef States drawn = self.chains.now
        self.depth = depth
        with nogil:
            while found < wanted and self.chains.calls < (limit if 2 * found < wanted else wanted):
                self.chains.draw()
                for k in range(self.blocks * LANES):
                    if (<float*>drawn.log_likelihood.at)[k] > IMPOSSIBLE and found < wanted:
                        self.keep(found, drawn.x, drawn.slope, drawn.log_likelihood, k)
                        found += 1
            for k in range(found, wanted if found else 0):
                self.keep(k, self.particles, self.slopes, self.log_likelihood, k % found)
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
            if self.sloped:
                self.gaussians.fit_curvature(self.particles.at, self.slopes.at, self.weights.at, self.depth, self.power)
            else:
                self.gaussians.fit_spread(self.particles.at, self.weights.at, self.depth, noise)
            self.resample()
            self.chains.set_out(self.power)

    def run(self, int depth, double distance, int limit, double acceptance):
        """Move the chains, and take `depth` of their states for the particles. Returns how far they went.

        They stop when they have travelled this `distance`, or after about `limit` evaluations each. The step is
        tuned to this `acceptance`.
        """
        cdef int layer, blocks = self.blocks
        cdef long first = self.chains.calls
        cdef States now = self.chains.now
        cdef double spent
        cdef unsigned mode = flush_denormals()
        self.depth = depth
        try:
            with nogil:
                for layer in range(depth):
                    while True:
                        self.chains.move(acceptance)
                        spent = (self.chains.calls - first) / <double>(limit * blocks * LANES)
                        if max(self.chains.travelled() / distance, spent) * depth >= layer + 1:
                            break
                    memcpy(self.particles.at + layer * blocks * self.size, now.x.at, blocks * self.size * sizeof(vf))
                    memcpy(self.slopes.at + layer * blocks * self.sloped, now.slope.at, blocks * self.sloped * sizeof(vf))
                    memcpy(self.log_likelihood.at + layer * blocks, now.log_likelihood.at, blocks * sizeof(vf))
        finally:
            restore_denormals(mode)
        return self.chains.travelled()

    cdef inline void keep(self, int particle, Blocks x, Blocks slopes, Blocks log_likelihood, int origin) noexcept nogil:
        copy_particle(self.particles.at, particle, x.at, origin, self.size)
        copy_particle(self.slopes.at, particle, slopes.at, origin, self.sloped)
        copy_particle(self.log_likelihood.at, particle, log_likelihood.at, origin, 1)

    cdef double weigh(self, double rise, double* log_mean) noexcept nogil:
        """Weight the particles by their likelihood to this power. Returns their effective fraction."""
        cdef vf top = splat(IMPOSSIBLE), sums = splat(0), squares = splat(0), share
        cdef int k, count = self.blocks * self.depth
        for k in range(count):
            top = vmax(top, self.log_likelihood.at[k])
        top = splat(greatest(top))
        for k in range(count):
            self.weights.at[k] = vexp(vmax((self.log_likelihood.at[k] - top) * splat(rise), splat(-30)))
            sums += self.weights.at[k]
        share = splat(1 / total(sums))
        for k in range(count):
            self.weights.at[k] = self.weights.at[k] * share
            squares += self.weights.at[k] * self.weights.at[k]
        log_mean[0] = rise * greatest(top) + log(total(sums) / (count * LANES))
        return 1 / (total(squares) * count * LANES)

    cdef void resample(self) noexcept nogil:
        """Systematically, along each chain in turn, so that as many chains as possible have descendants."""
        cdef int k, particle = 0, chains = self.blocks * LANES, seen = 0
        cdef double running = 0, offset = total(only(less(lane_numbers(), splat(1)), uniform(self.random.at)))
        for k in range(chains):
            while running * chains < k + offset and seen < chains * self.depth:
                particle = seen % self.depth * chains + seen // self.depth
                running += (<float*>self.weights.at)[particle]
                seen += 1
            copy_particle(self.chains.now.x.at, k, self.particles.at, particle, self.size)
