# Tempered sequential Monte Carlo. README.md explains it.

# Without a gradient a move changes this share of the coordinates, by a longer step. That crosses fewer of a
# rough likelihood's edges for the distance that it goes.
cdef const float MOVING_SHARE = 0.3


cdef struct Turn:
    # Of a block of chains: the angle of a leap, the kick's strength, and the kinetic energy that the move has lost.
    vf sine, cosine, kick, cooling


cdef class Target:
    """A likelihood of `size` variates, whose prior is standard normal.

    The chains move in sinh(c x) / c for each variate x, with c from `stretches`. Where a parameter has heavy
    tails that makes the coordinate nearly proportional to it, and so the likelihood no steeper in the tails.
    They set out about the `starts`, and tempering takes them to the prior as it brings in the likelihood. That
    keeps particles in a mode which is rare in the prior until the data can favour it.
    """

    cdef readonly int size
    cdef readonly bint has_gradient
    cdef public float[::1] stretches, starts

    cdef int evaluate(self, Blocks points, Blocks log_likelihood, Blocks gradient) except -1 nogil:
        """`gradient` is None if it is not wanted. It need not be exact: its errors only cost rejections."""
        return 0

    def __call__(self, points):
        """The log likelihood of each row of `points`, and its gradient or zero."""
        cdef Blocks given = as_blocks(points), found = Blocks(given.count), gradient = Blocks(given.count, self.size)
        self.evaluate(given, found, gradient if self.has_gradient else None)
        return found.rows(len(points))[:, 0], gradient.rows(len(points))


cdef class FunctionTarget(Target):
    """A Python function from points, one to a row, to their log likelihoods and, if it `has_gradient`, that too."""

    cdef object function

    def __init__(self, function, size, has_gradient=False):
        self.function, self.size, self.has_gradient = function, size, has_gradient
        self.stretches, self.starts = np.zeros((2, size), np.float32)

    cdef int evaluate(self, Blocks points, Blocks log_likelihood, Blocks gradient) except -1 nogil:
        with gil:
            found = self.function(points.rows())
            log_likelihood.array.flat = np.fmax(found[0] if self.has_gradient else found, IMPOSSIBLE)
            if gradient is not None:
                gradient.array[:] = as_blocks(found[1]).array
        return 0


cdef class Sampler:
    """Markov chains that all have one tempered target, and the states that they have passed through.

    `chains` is a multiple of 64. The particles are up to `most` states of each.
    """

    cdef Target target
    cdef Gaussians gaussians
    cdef int size, blocks, depth, most
    cdef Blocks random, particles, log_likelihood, weights
    cdef Blocks x, z, force, current, new_x, new_z, new_force, new  # of the chains, and of their proposals
    cdef Blocks momentum, variates, gradient, turns, prior, new_prior
    cdef readonly double power, log_evidence, step
    cdef readonly long calls

    def __init__(self, Target target, int chains, int most, seed):
        self.target, self.size, self.blocks, self.most = target, target.size, chains // LANES, most
        self.random = Blocks(4)
        self.random.array.view(np.uint32).flat = seed.generate_state(4 * LANES)
        self.gaussians, self.step = Gaussians(self.size, self.blocks * most), 0.6
        self.particles = Blocks(self.blocks * most, self.size)
        self.log_likelihood, self.weights = Blocks(self.blocks * most), Blocks(self.blocks * most)
        self.x, self.z, self.force, self.new_x, self.new_z, self.new_force, self.momentum, self.variates, self.gradient = [
            Blocks(self.blocks, self.size) for _ in range(9)
        ]
        self.current, self.new, self.prior, self.new_prior = [Blocks(self.blocks) for _ in range(4)]
        self.turns = Blocks(self.blocks, sizeof(Turn) // sizeof(vf))

    def states(self):
        """The particles, of shape (depth, chains, variates)."""
        states = self.particles.rows().reshape(self.most, self.blocks * LANES, -1)[: self.depth].copy()
        stretches = np.asarray(self.target.stretches)
        heavy = stretches > 0
        states[..., heavy] = np.arcsinh(states[..., heavy] * stretches[heavy]) / stretches[heavy]
        return states + self.target.starts

    def start(self, int depth, long limit):
        """Draw the particles from the part of the prior that is possible. Returns how many were found."""
        cdef int k, found = 0, wanted = depth * self.blocks * LANES
        cdef const float* new = <float*>self.new.at
        cdef vf grown
        self.depth = depth
        with nogil:
            while found < wanted and self.calls < (limit if 2 * found < wanted else wanted):
                normals(self.random.at, self.new_x.at, self.blocks * self.size)
                for k in range(self.blocks * self.size):
                    if self.target.stretches[k % self.size]:
                        grown = vexp(self.new_x.at[k] * splat(self.target.stretches[k % self.size]))
                        self.new_x.at[k] = (grown - splat(1) / grown) * splat(0.5 / self.target.stretches[k % self.size])
                self.evaluate(self.new_x, None, self.new_prior, self.new, None)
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
            self.gaussians.fit(self.particles.at, self.weights.at, self.blocks, self.depth, noise)
            self.resample()

    def run(self, int depth, double distance, int limit, double acceptance, double length, int leaps):
        """Move the chains, and take `depth` of their states for the particles. Returns how far they went.

        They stop when their squared steps add up to `distance`, in which a step to an independent point
        counts 1, or after about `limit` evaluations each. The step is tuned to this `acceptance`. With a
        gradient a move is a trajectory of this `length`, in at most so many `leaps`.
        """
        cdef int layer, count = self.blocks * self.size
        cdef long first = self.calls
        cdef double travelled = 0, spent
        cdef unsigned mode = flush_denormals()
        self.depth = depth
        try:
            with nogil:
                for layer in range(depth):
                    while True:
                        travelled += self.move(acceptance, min(<int>(length / self.step + 1), leaps))
                        spent = (self.calls - first) / <double>(limit * self.blocks * LANES)
                        if max(travelled / distance, spent) * depth >= layer + 1:
                            break
                    memcpy(self.particles.at + layer * count, self.x.at, count * sizeof(vf))
                    memcpy(self.log_likelihood.at + layer * self.blocks, self.current.at, self.blocks * sizeof(vf))
        finally:
            restore_denormals(mode)
        return travelled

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

    cdef int resample(self) except -1 nogil:
        """Systematically, along each chain in turn, so that as many chains as possible have descendants."""
        cdef int k, particle = 0, chains = self.blocks * LANES, seen = 0
        cdef double running = 0, offset = total(only(less(lane_numbers(), splat(1)), uniform(self.random.at)))
        for k in range(chains):
            while running * chains < k + offset and seen < chains * self.depth:
                particle = seen % self.depth * chains + seen // self.depth
                running += (<float*>self.weights.at)[particle]
                seen += 1
            copy_particle(self.x.at, k, self.particles.at, particle, self.size)
        self.gaussians.whiten(self.x, self.z)
        return self.evaluate(self.x, self.z, self.prior, self.current, self.force)

    cdef int evaluate(self, Blocks x, Blocks z, Blocks log_prior, Blocks log_likelihood, Blocks force) except -1 nogil:
        """With a gradient and a `force` to fill, also the force on z of the tempered target's ratio to the Gaussian."""
        cdef int block, k, size = self.size
        cdef const float* stretches = &self.target.stretches[0]
        cdef const float* starts = &self.target.starts[0]
        cdef bint pushing = self.target.has_gradient and force is not None
        cdef vf* variate = self.variates.at
        cdef vf* by = self.gradient.at
        cdef vf sine, cosine, squares, widening
        self.calls += self.blocks * LANES
        for block in range(self.blocks):
            squares, widening = splat(0), splat(1)
            for k in range(size):
                sine = x.at[block * size + k]
                if stretches[k]:
                    cosine = vsqrt(splat(1) + splat(stretches[k] * stretches[k]) * sine * sine)
                    widening *= cosine
                    cosine = vlog(cosine + splat(stretches[k]) * vabs(sine)) * splat(1 / stretches[k])
                    sine = where(less(sine, splat(0)), -cosine, cosine)
                variate[block * size + k] = sine + splat(starts[k])
                squares += sine * sine
            log_prior.at[block] = splat(-0.5) * squares - vlog(widening)
        if pushing:
            self.target.evaluate(self.variates, log_likelihood, self.gradient)
        else:
            self.target.evaluate(self.variates, log_likelihood, None)
        for k in range(size):
            for block in range(self.blocks if starts[k] else 0):
                sine = splat(starts[k]) * (variate[block * size + k] - splat(0.5 * starts[k]))
                log_likelihood.at[block] = log_likelihood.at[block] - sine
        if not pushing:
            return 0
        for block from 0 <= block < self.blocks * size by size:
            for k in range(size):
                by[block + k] = splat(self.power) * by[block + k] - variate[block + k] + splat((1 - self.power) * starts[k])
                if stretches[k]:
                    sine = splat(stretches[k]) * x.at[block + k]
                    widening = reciprocal(splat(1) + sine * sine)
                    by[block + k] = by[block + k] * vsqrt(widening) - splat(stretches[k]) * sine * widening
        self.gaussians.pull_back(self.gradient, z, force)
        return 0

    cdef double move(self, double acceptance, int leaps) except -1 nogil:
        """One move of every chain. Returns the mean squared step taken."""
        cdef int block, k, size = self.size
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf change, jump, travelled = splat(0), accepted = splat(0)
        cdef vm accept
        for block in range(self.blocks):
            # Steps of several sizes suit both the narrow and the broad parts of a posterior.
            turn[block].sine = vmin(splat(self.step) * vexp((uniform(self.random.at) - splat(0.5)) * splat(1.5)), splat(1))
            turn[block].cosine, turn[block].cooling = vsqrt(splat(1) - turn[block].sine * turn[block].sine), splat(0)
        if self.target.has_gradient:
            self.follow_trajectory(leaps)
        else:
            self.turn_some()
        for block in range(self.blocks):
            change = turn[block].cooling + self.new_prior.at[block] - self.prior.at[block]
            change += splat(self.power) * (self.new.at[block] - self.current.at[block])
            accept, jump = less(vlog(uniform(self.random.at)), change), splat(0)
            for k in range(block * size, (block + 1) * size):
                jump += (self.new_z.at[k] - self.z.at[k]) * (self.new_z.at[k] - self.z.at[k])
                self.x.at[k] = where(accept, self.new_x.at[k], self.x.at[k])
                self.z.at[k] = where(accept, self.new_z.at[k], self.z.at[k])
            for k in range(block * size, (block + self.target.has_gradient) * size):
                self.force.at[k] = where(accept, self.new_force.at[k], self.force.at[k])
            self.current.at[block] = where(accept, self.new.at[block], self.current.at[block])
            self.prior.at[block] = where(accept, self.new_prior.at[block], self.prior.at[block])
            accepted += only(accept, splat(1))
            travelled += only(accept, vmin(jump * splat(0.5 / size), splat(1)))
        self.step = min(self.step * exp(total(accepted) / (self.blocks * LANES) - acceptance), 2)
        return total(travelled) / (self.blocks * LANES)

    cdef int turn_some(self) except -1 nogil:
        """Propose a preconditioned Crank-Nicolson move of some of the coordinates."""
        cdef int block, first, count, k, size = self.size
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf* z = self.new_z.at
        cdef vf noise[LANES + 1]
        cdef int moving[LANES]
        cdef unsigned chosen
        memcpy(z, self.z.at, self.blocks * size * sizeof(vf))
        for block in range(self.blocks):
            for first from 0 <= first < size by LANES:
                chosen, count = lane_bits(less(uniform(self.random.at), splat(MOVING_SHARE))), 0
                for k in range(min(LANES, size - first)):
                    moving[count] = block * size + first + k
                    count += chosen >> k & 1
                normals(self.random.at, noise, count)
                for k in range(count):
                    turn[block].cooling -= splat(0.5) * z[moving[k]] * z[moving[k]]
                    z[moving[k]] = turn[block].cosine * z[moving[k]] + turn[block].sine * noise[k]
                    turn[block].cooling += splat(0.5) * z[moving[k]] * z[moving[k]]
        self.gaussians.colour(self.new_z, self.new_x)
        return self.evaluate(self.new_x, None, self.new_prior, self.new, None)

    cdef int follow_trajectory(self, int leaps) except -1 nogil:
        """Propose so many leaps. Each turns position and momentum about the Gaussian's centre, between two kicks."""
        cdef int block, k, leap, size = self.size
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf* momentum = self.momentum.at
        cdef vf* z
        cdef vf* force
        cdef vf kick, pushed, squares
        normals(self.random.at, momentum, self.blocks * size)
        for block in range(self.blocks):
            turn[block].kick, squares = turn[block].sine / (splat(1) + turn[block].cosine), splat(0)
            for k in range(block * size, (block + 1) * size):
                squares += momentum[k] * momentum[k]
            turn[block].cooling = splat(0.5) * squares
        for leap in range(leaps):
            z, force = self.new_z.at if leap else self.z.at, self.new_force.at if leap else self.force.at
            for block in range(self.blocks):
                kick = turn[block].kick * splat(2 if leap else 1)
                for k in range(block * size, (block + 1) * size):
                    pushed = momentum[k] + kick * force[k]
                    momentum[k] = turn[block].cosine * pushed - turn[block].sine * z[k]
                    self.new_z.at[k] = turn[block].cosine * z[k] + turn[block].sine * pushed
            self.gaussians.colour(self.new_z, self.new_x)
            self.evaluate(self.new_x, self.new_z, self.new_prior, self.new, self.new_force)
        for block in range(self.blocks):
            squares = splat(0)
            for k in range(block * size, (block + 1) * size):
                pushed = momentum[k] + turn[block].kick * self.new_force.at[k]
                squares += pushed * pushed
            turn[block].cooling -= splat(0.5) * squares
        return 0
