# Markov chains that all have one tempered target. README.md explains their moves.

# Without a gradient a move changes this share of the coordinates, by a longer step. That crosses fewer of a
# rough likelihood's edges for the distance that it goes.
cdef const float MOVING_SHARE = 0.3
cdef const int LEAPS = 3  # in a move that follows the gradient
cdef const float PERSISTENCE = 0.9  # the correlation of one such move's momentum with the last one's
cdef const float THRESHOLD_DRIFT = 0.06  # for each move, in a range of 2
cdef const float STEP_RANGE = 0.7  # in its logarithm, so as to suit both the narrow and the broad parts of a posterior


cdef struct Turn:
    # Of a block of chains: the angle of a leap, the kick's strength, and the kinetic energy that the move has lost.
    vf sine, cosine, kick, cooling


@cython.final
cdef class States:
    """One of each chain: its position x, which is z for its Gaussian, and what the target is there.

    `slope` is the log likelihood's gradient in x, and `force` that in z of the tempered target's ratio to the Gaussian.
    """

    cdef Blocks x, z, momentum, slope, force, log_prior, log_likelihood

    def __init__(self, blocks, size):
        self.x, self.z, self.momentum, self.slope, self.force = [Blocks(blocks, size) for _ in range(5)]
        self.log_prior, self.log_likelihood = Blocks(blocks), Blocks(blocks)


@cython.final
cdef class Chains:
    """`now` is where they are, and `new` what is proposed. `random` holds the state of a generator."""

    cdef Target target
    cdef Gaussians gaussians
    cdef States now, new
    cdef Blocks random, variates, gradient, turns, thresholds, jumps, moving
    cdef int size, blocks
    cdef double power, step
    cdef long calls

    def __init__(self, Target target, Gaussians gaussians, int blocks, Blocks random):
        self.target, self.gaussians, self.size, self.blocks, self.random = target, gaussians, target.size, blocks, random
        self.now, self.new, self.step = States(blocks, self.size), States(blocks, self.size), 0.6
        self.variates, self.gradient, self.jumps = Blocks(blocks, self.size), Blocks(blocks, self.size), Blocks(self.size)
        self.turns, self.thresholds = Blocks(blocks, sizeof(Turn) // sizeof(vf)), Blocks(blocks)
        self.moving = Blocks(self.size)

    cdef int draw(self) except -1 nogil:
        """Put them at independent draws from the prior."""
        cdef int k
        cdef vf grown
        cdef vf* x = self.now.x.at
        normals(self.random.at, x, self.blocks * self.size)
        for k in range(self.blocks * self.size):
            if self.target.stretches[k % self.size]:
                grown = vexp(x[k] * splat(self.target.stretches[k % self.size]))
                x[k] = (grown - splat(1) / grown) * splat(0.5 / self.target.stretches[k % self.size])
        return self.evaluate(self.now)

    cdef int set_out(self, double power) except -1 nogil:
        """From where they have been put, with this power of the likelihood and the Gaussians as they now are."""
        cdef int block
        self.power = power
        self.gaussians.whiten(self.now.x, self.now.z)
        normals(self.random.at, self.now.momentum.at, self.blocks * self.size)
        for block in range(self.blocks):
            self.thresholds.at[block] = splat(2) * uniform(self.random.at) - splat(1)
        memset(self.jumps.at, 0, self.size * sizeof(vf))
        return self.evaluate(self.now)

    cdef double travelled(self) noexcept nogil:
        """Since they set out, in steps to an independent point: a harmonic mean, in which slow variates count most."""
        cdef int k
        cdef float slowness = 0
        for k in range(self.size):
            slowness += 2 * self.gaussians.variances[k] / (total(self.jumps.at[k]) + 1e-20)
        return self.size / (slowness * self.blocks * LANES)

    cdef int move(self, double acceptance) except -1 nogil:
        """One move of every chain, after which the step is tuned towards this `acceptance`."""
        cdef int block
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf accepted = splat(0)
        for block in range(self.blocks):
            turn[block].sine = vmin(splat(self.step) * vexp((uniform(self.random.at) - splat(0.5)) * splat(STEP_RANGE)), splat(1))
            turn[block].cosine = vsqrt(splat(1) - turn[block].sine * turn[block].sine)
        if self.target.has_gradient:
            self.follow_trajectory()
        else:
            self.turn_some()
        for block in range(self.blocks):
            accepted += only(self.settle(block, turn[block].cooling), splat(1))
        self.step = min(self.step * exp(total(accepted) / (self.blocks * LANES) - acceptance), 2)
        return 0

    cdef inline vm settle(self, int block, vf cooling) noexcept nogil:
        """Accept or reject a block's proposals. A chain that is rejected turns back."""
        cdef int k, first = block * self.size
        cdef vf* jumps = self.jumps.at
        cdef vf change = cooling + self.new.log_prior.at[block] - self.now.log_prior.at[block]
        cdef vf jump, threshold = self.thresholds.at[block] + splat(THRESHOLD_DRIFT)
        change += splat(self.power) * (self.new.log_likelihood.at[block] - self.now.log_likelihood.at[block])
        threshold = where(less(threshold, splat(1)), threshold, threshold - splat(2))
        if not self.target.has_gradient:
            threshold = uniform(self.random.at)
        cdef vm accept = less(vlog(vabs(threshold) + splat(1e-9)), change)
        self.thresholds.at[block] = where(accept, threshold * vexp(-clip(change, -30, 30)), threshold)
        for k in range(first, first + self.size):
            jump = only(accept, self.new.x.at[k] - self.now.x.at[k])
            jumps[k - first] += jump * jump
            self.now.x.at[k] = where(accept, self.new.x.at[k], self.now.x.at[k])
            self.now.z.at[k] = where(accept, self.new.z.at[k], self.now.z.at[k])
        for k in range(first, first + self.size * self.target.has_gradient):
            self.now.momentum.at[k] = where(accept, self.new.momentum.at[k], -self.now.momentum.at[k])
            self.now.slope.at[k] = where(accept, self.new.slope.at[k], self.now.slope.at[k])
            self.now.force.at[k] = where(accept, self.new.force.at[k], self.now.force.at[k])
        self.now.log_prior.at[block] = where(accept, self.new.log_prior.at[block], self.now.log_prior.at[block])
        self.now.log_likelihood.at[block] = where(accept, self.new.log_likelihood.at[block], self.now.log_likelihood.at[block])
        return accept

    cdef int turn_some(self) except -1 nogil:
        """Propose to turn some of the coordinates, each towards a normal variate."""
        cdef int block, first, k, count, size = self.size
        cdef unsigned chosen
        cdef int* moving = <int*>self.moving.at
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf* change = self.new.momentum.at
        cdef vf* z
        cdef vf turned, cooling
        for block in range(self.blocks):
            z, count, cooling = self.new.z.at + block * size, 0, splat(0)
            memcpy(z, self.now.z.at + block * size, size * sizeof(vf))
            for first from 0 <= first < size by LANES:
                chosen = lane_bits(less(uniform(self.random.at), splat(MOVING_SHARE)))
                for k in range(min(LANES, size - first)):
                    moving[count] = first + k
                    count += chosen >> k & 1
            normals(self.random.at, change, count)
            for k in range(count):
                turned = turn[block].cosine * z[moving[k]] + turn[block].sine * change[k]
                change[k] = turned - z[moving[k]]
                cooling += change[k] * (turned + z[moving[k]])
                z[moving[k]] = turned
            turn[block].cooling = splat(0.5) * cooling
            self.gaussians.shift(block, moving, change, count, self.now.x, self.new.x)
        return self.evaluate(self.new)

    cdef int follow_trajectory(self) except -1 nogil:
        """Propose a few leaps. Each turns position and momentum about the Gaussian's centre, between two kicks."""
        cdef int block, k, leap, size = self.size
        cdef Turn* turn = <Turn*>self.turns.at
        cdef vf* momentum = self.new.momentum.at
        cdef vf* kept = self.now.momentum.at
        cdef vf* new_z = self.new.z.at
        cdef vf* z
        cdef vf* force
        cdef vf kick, sine, cosine, pushed, squares, fresh = splat(sqrt(1 - PERSISTENCE * PERSISTENCE))
        normals(self.random.at, momentum, self.blocks * size)
        for block in range(self.blocks):
            turn[block].kick, squares = turn[block].sine / (splat(1) + turn[block].cosine), splat(0)
            for k in range(block * size, (block + 1) * size):
                momentum[k] = kept[k] = splat(PERSISTENCE) * kept[k] + fresh * momentum[k]
                squares += momentum[k] * momentum[k]
            turn[block].cooling = splat(0.5) * squares
        for leap in range(LEAPS):
            z, force = new_z if leap else self.now.z.at, self.new.force.at if leap else self.now.force.at
            for block in range(self.blocks):
                kick, sine, cosine = turn[block].kick * splat(2 if leap else 1), turn[block].sine, turn[block].cosine
                for k in range(block * size, (block + 1) * size):
                    pushed = momentum[k] + kick * force[k]
                    momentum[k], new_z[k] = cosine * pushed - sine * z[k], cosine * z[k] + sine * pushed
            self.gaussians.colour(self.new.z, self.new.x)
            self.evaluate(self.new)
        for block in range(self.blocks):
            squares = splat(0)
            for k in range(block * size, (block + 1) * size):
                momentum[k] += turn[block].kick * self.new.force.at[k]
                squares += momentum[k] * momentum[k]
            turn[block].cooling -= splat(0.5) * squares
        return 0

    cdef int evaluate(self, States states) except -1 nogil:
        """Fill in what the target is at their positions."""
        cdef int block, k, size = self.size
        cdef const float* stretches = &self.target.stretches[0]
        cdef const float* starts = &self.target.starts[0]
        cdef const vf* x = states.x.at
        cdef vf* variate = self.variates.at
        cdef vf* log_likelihood = states.log_likelihood.at
        cdef vf sine, cosine, squares, widening
        self.calls += self.blocks * LANES
        for block in range(self.blocks):
            squares, widening = splat(0), splat(1)
            for k in range(size):
                sine = x[block * size + k]
                if stretches[k]:
                    cosine = vsqrt(splat(1) + splat(stretches[k] * stretches[k]) * sine * sine)
                    widening *= cosine
                    cosine = vlog(cosine + splat(stretches[k]) * vabs(sine)) * splat(1 / stretches[k])
                    sine = where(less(sine, splat(0)), -cosine, cosine)
                variate[block * size + k] = sine + splat(starts[k])
                squares += sine * sine
            states.log_prior.at[block] = splat(-0.5) * squares - vlog(widening)
        if self.target.has_gradient:
            self.target.evaluate(self.variates, states.log_likelihood, self.gradient)
            self.find_force(states)
        else:
            self.target.evaluate(self.variates, states.log_likelihood, None)
        for k in range(size):
            for block in range(self.blocks if starts[k] else 0):
                log_likelihood[block] -= splat(starts[k]) * (variate[block * size + k] - splat(0.5 * starts[k]))
        return 0

    cdef void find_force(self, States states) noexcept nogil:
        """From the target's gradient in the variates."""
        cdef int first, k, size = self.size
        cdef const float* stretches = &self.target.stretches[0]
        cdef const float* starts = &self.target.starts[0]
        cdef const vf* x = states.x.at
        cdef const vf* variate = self.variates.at
        cdef vf* by = self.gradient.at
        cdef vf* slopes = states.slope.at
        cdef vf slope, pull, sine, narrowing, power = splat(self.power)
        for first from 0 <= first < self.blocks * size by size:
            for k in range(size):
                slope, pull = by[first + k] - splat(starts[k]), splat(starts[k]) - variate[first + k]
                if stretches[k]:
                    sine = splat(stretches[k]) * x[first + k]
                    narrowing = vsqrt(reciprocal(splat(1) + sine * sine))
                    slope, pull = slope * narrowing, (pull - splat(stretches[k]) * sine * narrowing) * narrowing
                slopes[first + k], by[first + k] = slope, power * slope + pull
        self.gaussians.pull_back(self.gradient, states.z, states.force)
