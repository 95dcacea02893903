# A galaxy's likelihood, with its mass and the priors that depend on the mass.

cdef struct Curve:
    # A function that is tabulated at even steps.
    const float* values
    int size
    float start, step


cdef inline vf curve_at(const Curve* curve, vf x, vf* slope) noexcept nogil:
    cdef vf found = interpolate(curve.values, curve.size, (x - splat(curve.start)) * splat(1 / curve.step), slope)
    slope[0] *= splat(1 / curve.step)
    return found


cdef Curve as_curve(tuple given):
    cdef const float[::1] values = given[2]
    return Curve(&values[0], len(values), given[0], given[1])


cdef struct Prediction:
    # What a model says of one block of particles, on any scale.
    vf* flux
    vf* variance  # of the model's own error
    vf log_mass  # the natural logarithm of the stellar mass at which the fluxes would be in the data's units
    vf log_weight  # of a prior that is not in the variates; IMPOSSIBLE for a particle that is ruled out
    vf mass_shift  # how far the mass function lies above its table, in the same logarithm


cdef enum:
    ROUNDS = 3  # of the least squares, at most


cdef struct Band:
    # In units of the band's error.
    vf flux, variance  # for a scale of 1
    vf weight[ROUNDS]  # in the least squares
    vf by_flux, by_variance  # derivatives of the log likelihood


@cython.final
cdef class Likelihood:
    """Student's t, or a Gaussian if `freedom` is zero, with the cumulative form for upper limits.

    The mass is the last variate, in units of its own error about the mass that fits best. That keeps it nearly
    independent of the others, and the result is exact however roughly the best mass is found.
    """

    cdef int count, detections, rounds
    cdef readonly const int[::1] bands
    cdef const int[::1] tied
    cdef const float[::1] signal, inverse_error, floors, ties
    cdef float freedom, norm, constant, mass_unit, pivot, lightest, heaviest
    cdef Curve limit_term, mass_prior
    cdef Blocks memory
    cdef Band* band
    cdef vf by_log_mass, tie, best, width
    cdef vf scales[ROUNDS]
    cdef vf least[ROUNDS]  # the scale's error, below which it is not taken
    cdef object tables

    def __init__(
        self, *, bands, detections, signal, inverse_error, floors, freedom, norm, constant, mass_unit, limit_term, mass_prior, tied, ties,
        tie_masses,
    ):
        self.bands, self.count, self.detections = bands, len(bands), detections
        self.signal, self.inverse_error = signal, inverse_error
        self.floors, self.freedom, self.constant, self.mass_unit = floors, freedom, constant, mass_unit
        self.norm, self.rounds = norm, ROUNDS if freedom or detections < len(bands) else 1
        self.limit_term, self.mass_prior = as_curve(limit_term), as_curve(mass_prior)
        self.tied, self.ties, self.tables = tied, ties, (limit_term, mass_prior)
        self.lightest, self.pivot, self.heaviest = tie_masses
        self.memory = Blocks(self.count, sizeof(Band) // sizeof(vf))
        self.band = <Band*>self.memory.at

    def __call__(self, points, flux, variance, log_mass, log_weight, mass_shift):
        """For predictions with a row for each point: the target, the data's part in it, and ln M."""
        cdef Blocks x = as_blocks(points), found = Blocks(x.count, 3)
        cdef Blocks given = as_blocks(np.vstack([log_mass, log_weight, mass_shift, flux.T, variance.T]).T)
        cdef int block, bands = flux.shape[1]
        cdef vf* row
        cdef Prediction prediction
        for block in range(x.count):
            row = given.at + block * given.width
            prediction = Prediction(row + 3, row + 3 + bands, row[0], row[1], row[2])
            self.evaluate(x.at + block * x.width, x.width, &prediction, &self.bands[0], found.at + 3 * block)
        return found.rows(len(points)).T

    cdef void evaluate(self, const vf* x, int size, const Prediction* prediction, const int* bands, vf* found) noexcept nogil:
        """`bands` says which of the prediction's each measurement is."""
        cdef int k
        cdef vf flux, unit, scale, log_scale, log_mass, held, prior, shift, slope, offset = x[size - 1]
        for k in range(self.count):
            unit = splat(self.inverse_error[k])
            flux = self.band[k].flux = prediction.flux[bands[k]] * unit
            flux *= splat(self.floors[k])
            self.band[k].variance = vmax(prediction.variance[bands[k]] * unit * unit - flux * flux, splat(0))
        self.find_best_scale()
        log_scale = vlog(self.best) + self.width * offset
        scale, log_mass = vexp(log_scale), log_scale + prediction.log_mass + splat(self.mass_unit)
        prior = curve_at(&self.mass_prior, log_mass - prediction.mass_shift, &slope)
        # The offset's own normal prior gives way to that on the mass.
        prior += vlog(self.width) + splat(0.5) * offset * offset + splat(0.918938533)
        held = clip(log_mass, self.lightest, self.heaviest)
        self.tie = held - splat(self.pivot)
        for k in range(self.tied.shape[0]):
            shift = splat(self.ties[k]) * self.tie
            prior += shift * (x[self.tied[k]] - splat(0.5) * shift)
            slope += only(equal(held, log_mass), splat(self.ties[k]) * (x[self.tied[k]] - shift))
        self.by_log_mass = slope
        found[1], found[2] = self.at_scale(scale), log_mass
        found[0] = found[1] + prior + prediction.log_weight
        # A NaN is impossible too.
        found[0] = where(less(splat(0.1 * IMPOSSIBLE), found[0]), found[0], splat(IMPOSSIBLE))

    cdef inline void find_best_scale(self) noexcept nogil:
        """By least squares, reweighted as the t and the limits ask. `width` is about its error, in the logarithm."""
        cdef int k, round
        cdef Band* band = self.band
        cdef vf weight, signal, residual, power, match, least = splat(0), scale = splat(0)
        for round in range(self.rounds):
            power, match = splat(1e-30), splat(0)
            for k in range(self.count):
                signal = splat(self.signal[k])
                residual, weight = scale * band[k].flux - signal, splat(1)
                if self.freedom and round:
                    weight = splat(self.freedom + 1) * reciprocal(
                        splat(self.freedom) * (splat(1) + scale * scale * band[k].variance) + residual * residual
                    )
                elif self.freedom:
                    # A start that no one precise band can spoil.
                    weight = reciprocal(splat(1) + splat(0.01) * signal * signal)
                if k >= self.detections:
                    weight = only(less(splat(0), residual * splat(round)), weight)
                band[k].weight[round] = weight
                power += weight * band[k].flux * band[k].flux
                match += weight * band[k].flux * signal
            least = splat(1) / vsqrt(power)
            scale = vmax(match * least * least, least)
            self.scales[round], self.least[round] = scale, least
        self.best, self.width = scale, least / scale
        # With no detection the mass has a long tail towards zero.
        self.width *= splat(1) + splat(3) * self.width * self.width

    cdef inline vf at_scale(self, vf scale) noexcept nogil:
        cdef int k
        cdef Band* band = self.band
        cdef vf narrowness, residual, square, term, pull, cumulative, slope, found = splat(self.constant)
        for k in range(self.count):
            narrowness = splat(1) / (splat(1) + scale * scale * band[k].variance)
            residual = splat(self.signal[k]) - scale * band[k].flux
            square = term = residual * residual * narrowness
            pull = residual * narrowness
            if self.freedom:
                term = splat(self.freedom + 1) * vlog(splat(1) + square * splat(1 / self.freedom))
                pull *= splat(self.freedom + 1) * reciprocal(splat(self.freedom) + square)
            if k < self.detections:
                found -= splat(0.5) * (term - vlog(narrowness))
                band[k].by_variance = pull * residual - splat(1)
            else:
                # The table holds what the cumulative probability has beyond the density's fall on that side.
                square = residual * vsqrt(narrowness)
                cumulative = curve_at(&self.limit_term, square / (splat(1) + vabs(square)), &slope)
                cumulative -= only(less(residual, splat(0)), splat(0.5) * term)
                found += cumulative
                pull = -vexp(splat(self.norm) - splat(0.5) * term - cumulative) * vsqrt(narrowness)
                band[k].by_variance = pull * residual
            band[k].by_flux = scale * pull
            band[k].by_variance *= splat(0.5) * scale * scale * narrowness
        return found

    cdef void reverse(self, const vf* x, int size, const int* bands, vf* by_flux, vf* by_variance, vf* by_x) noexcept nogil:
        """Add the derivatives of what `evaluate` last found."""
        cdef int k, round
        cdef Band* band = self.band
        cdef vf by_log_scale = self.by_log_mass, by_log_least, by_match, by_power, by_spread, unit, floor, signal
        cdef vf least, scale, earlier, residual, weight, narrow
        for k in range(self.count):
            by_log_scale += band[k].flux * band[k].by_flux + splat(2) * band[k].variance * band[k].by_variance
        by_x[size - 1] += by_log_scale * self.width + x[size - 1]
        for k in range(self.tied.shape[0]):
            by_x[self.tied[k]] += splat(self.ties[k]) * self.tie
        narrow = self.least[self.rounds - 1] / self.best
        narrow *= splat(3) * narrow
        by_log_least = (splat(1) + by_log_scale * self.width * x[size - 1]) * (splat(1) + splat(2) * narrow / (splat(1) + narrow))
        by_log_scale -= by_log_least
        for round in range(self.rounds - 1, -1, -1):
            least, scale, earlier = self.least[round], self.scales[round], self.scales[max(round - 1, 0)]
            by_match = only(less(least, scale), by_log_scale * least * least / scale)
            by_power = splat(-0.5) * least * least * (by_log_least + by_log_scale + only(less(least, scale), by_log_scale))
            by_log_scale = by_log_least = splat(0)
            for k in range(self.count):
                signal, weight = by_match * splat(self.signal[k]), band[k].weight[round]
                band[k].by_flux += weight * (signal + splat(2) * by_power * band[k].flux)
                if self.freedom and round:
                    by_spread = band[k].flux * (signal + by_power * band[k].flux) * weight * weight * splat(-1 / (self.freedom + 1))
                    residual = splat(2) * by_spread * earlier * (earlier * band[k].flux - splat(self.signal[k]))
                    by_spread *= splat(self.freedom) * earlier * earlier
                    band[k].by_flux += residual
                    band[k].by_variance += by_spread
                    by_log_scale += residual * band[k].flux + splat(2) * by_spread * band[k].variance
        for k in range(self.count):
            unit, floor = splat(self.inverse_error[k]), splat(self.floors[k] * self.floors[k])
            by_spread = only(less(splat(0), band[k].variance), band[k].by_variance)
            by_variance[bands[k]] = by_spread * unit * unit
            by_flux[bands[k]] = unit * (band[k].by_flux - splat(2) * floor * band[k].flux * by_spread)
