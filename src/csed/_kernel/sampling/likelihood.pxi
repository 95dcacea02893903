# A galaxy's likelihood, with its mass and the priors that depend on the mass.

cdef struct Curve:
    # A function that is tabulated at even steps.
    const float* values
    int size
    float start, step


cdef inline vf curve_at(const Curve* curve, vf x) noexcept nogil:
    return interpolate(curve.values, curve.size, (x - splat(curve.start)) * splat(1 / curve.step))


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


cdef class Likelihood:
    """Student's t, or a Gaussian if `freedom` is zero, with the cumulative form for upper limits.

    The mass is the last variate, in units of its own error about the mass that fits best. That keeps it nearly
    independent of the others, and the result is exact however roughly the best mass is found.
    """

    cdef int count, detections
    cdef const int[::1] bands, tied
    cdef const float[::1] signal, inverse_error, floors, ties
    cdef float freedom, constant, mass_unit, pivot, lightest, heaviest
    cdef Curve limit_term, mass_prior
    cdef Blocks flux, variance
    cdef object tables

    def __init__(
        self, *, bands, detections, signal, inverse_error, floors, freedom, constant, mass_unit, limit_term, mass_prior, tied, ties,
        tie_masses,
    ):
        self.bands, self.count, self.detections = bands, len(bands), detections
        self.signal, self.inverse_error = signal, inverse_error
        self.floors, self.freedom, self.constant, self.mass_unit = floors, freedom, constant, mass_unit
        self.limit_term, self.mass_prior = as_curve(limit_term), as_curve(mass_prior)
        self.tied, self.ties, self.tables = tied, ties, (limit_term, mass_prior)
        self.lightest, self.pivot, self.heaviest = tie_masses
        self.flux, self.variance = Blocks(self.count), Blocks(self.count)

    def __call__(self, points, flux, variance, log_mass, log_weight, mass_shift):
        """For predictions with a row for each point: the target, the data's part in it, ln M and the fluxes' scale."""
        cdef Blocks x = as_blocks(points), found = Blocks(x.count, 4)
        cdef Blocks given = as_blocks(np.column_stack([log_mass, log_weight, mass_shift, flux, variance]))
        cdef int block, bands = flux.shape[1]
        cdef vf* row
        cdef Prediction prediction
        for block in range(x.count):
            row = given.at + block * given.width
            prediction = Prediction(row + 3, row + 3 + bands, row[0], row[1], row[2])
            self.evaluate(x.at + block * x.width, x.width, &prediction, found.at + 4 * block)
        return found.rows(len(points)).T

    cdef void evaluate(self, const vf* x, int size, const Prediction* prediction, vf* found) noexcept nogil:
        cdef int k
        cdef vf flux, unit, width, scale, log_scale, log_mass, prior, shift, offset = x[size - 1]
        for k in range(self.count):
            unit = splat(self.inverse_error[k])
            flux = self.flux.at[k] = prediction.flux[self.bands[k]] * unit
            self.variance.at[k] = vmax(
                prediction.variance[self.bands[k]] * unit * unit - splat(self.floors[k] * self.floors[k]) * flux * flux, splat(0)
            )
        log_scale = vlog(self.best_scale(&width)) + width * offset
        scale, log_mass = vexp(log_scale), log_scale + prediction.log_mass + splat(self.mass_unit)
        prior = curve_at(&self.mass_prior, log_mass - prediction.mass_shift) + vlog(width) + splat(0.5) * offset * offset
        for k in range(self.tied.shape[0]):
            shift = splat(self.ties[k]) * (clip(log_mass, self.lightest, self.heaviest) - splat(self.pivot))
            prior += shift * (x[self.tied[k]] - splat(0.5) * shift)
        found[1], found[2], found[3] = self.at_scale(scale), log_mass, scale
        # A NaN is impossible too.
        found[0] = found[1] + prior + prediction.log_weight + splat(0.918938533)
        found[0] = where(less(splat(0.1 * IMPOSSIBLE), found[0]), found[0], splat(IMPOSSIBLE))

    cdef inline vf best_scale(self, vf* width) noexcept nogil:
        """By least squares, reweighted as the t and the limits ask. `width` is about its error, in the logarithm."""
        cdef int k, round
        cdef vf weight, flux, signal, residual, power, match, scale = splat(0)
        for round in range(3 if self.freedom or self.detections < self.count else 1):
            power, match = splat(1e-30), splat(0)
            for k in range(self.count if round else self.detections):
                flux, signal = self.flux.at[k], splat(self.signal[k])
                residual, weight = scale * flux - signal, splat(1)
                if self.freedom and round:
                    weight = splat(self.freedom + 1) / (
                        splat(self.freedom) * (splat(1) + scale * scale * self.variance.at[k]) + residual * residual
                    )
                if k >= self.detections:
                    weight = only(less(splat(0), residual), weight)
                power += weight * flux * flux
                match += weight * flux * signal
            scale = vmax(match / power, splat(1) / vsqrt(power))
        width[0] = splat(1) / (scale * vsqrt(power))
        # With no detection the mass has a long tail towards zero.
        width[0] *= splat(1) + splat(3) * width[0] * width[0]
        return scale

    cdef inline vf at_scale(self, vf scale) noexcept nogil:
        cdef int k
        cdef vf spread, residual, term, found = splat(self.constant)
        for k in range(self.count):
            spread = splat(1) + scale * scale * self.variance.at[k]
            residual = splat(self.signal[k]) - scale * self.flux.at[k]
            term = residual * residual / spread
            if self.freedom:
                term = splat(self.freedom + 1) * vlog(splat(1) + term * splat(1 / self.freedom))
            if k < self.detections:
                found -= splat(0.5) * (term + vlog(spread))
            else:
                # The table holds what the cumulative probability has beyond the density's fall on that side.
                found += curve_at(&self.limit_term, residual / (vsqrt(spread) + vabs(residual)))
                found -= only(less(residual, splat(0)), splat(0.5) * term)
        return found
