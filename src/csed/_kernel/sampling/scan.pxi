# The evidence for a galaxy at each redshift, under a mixture of Gaussians that stands for the model's colours.
# csed.models.mixture makes the table. The components fill the lanes.

cpdef enum Mixture:
    FACTORS = 5  # directions in which a component's fluxes vary together


cdef enum:
    TERMS = FACTORS + 1  # the mean, and the factors
    # A component's row has its ln weight, the mass function's shift, and the terms of ln M. Then for each band
    # come the terms of its flux, and the variance that they leave.
    LOG_SHARE = 0, SHIFT = 1, MASS_TERMS = 2, FIRST_BAND = MASS_TERMS + TERMS, PER_BAND = TERMS + 1
    REFITS = 2  # of the factors, each with the weights that Student's t gives the last residuals


cdef inline vf combination(const vf* terms, const vf* amounts) noexcept nogil:
    cdef vf found = terms[0]
    cdef int j
    for j in range(1, TERMS):
        found += amounts[j] * terms[j]
    return found


cdef inline vf solve(vf* matrix, vf* vector) noexcept nogil:
    """In place, from the upper triangle of a matrix that exceeds the identity. Returns ln of its determinant."""
    cdef int i, j, k
    cdef vf ratio, log_determinant = splat(0)
    for i in range(TERMS):
        matrix[i * TERMS + i] = vmax(matrix[i * TERMS + i], splat(1))
        log_determinant += vlog(matrix[i * TERMS + i])
        matrix[i * TERMS + i] = splat(1) / matrix[i * TERMS + i]
        for j in range(i + 1, TERMS):
            ratio = matrix[i * TERMS + j] * matrix[i * TERMS + i]
            vector[j] -= ratio * vector[i]
            for k in range(j, TERMS):
                matrix[j * TERMS + k] -= ratio * matrix[i * TERMS + k]
    for i in range(TERMS - 1, -1, -1):
        for j in range(i + 1, TERMS):
            vector[i] -= matrix[i * TERMS + j] * vector[j]
        vector[i] *= matrix[i * TERMS + i]
    return log_determinant


@cython.final
cdef class Scan:
    """From a table of shape (redshifts, components, row). Several threads may share it."""

    cdef Blocks table
    cdef int blocks

    def __init__(self, table):
        self.table, self.blocks = as_blocks(table.reshape(-1, table.shape[2])), table.shape[1] // LANES

    def __call__(self, Likelihood likelihood, const int[::1] redshifts):
        """For each component at these redshifts: ln of its part of the evidence, and ln L at its best fit."""
        cdef Blocks found = Blocks(len(redshifts) * self.blocks, 2)
        cdef vf amounts[TERMS]
        cdef int k
        cdef unsigned mode = flush_denormals()
        with nogil:
            for k in range(found.count):
                fit_component(likelihood, self.row(redshifts[k // self.blocks], k % self.blocks), amounts, found.at + 2 * k)
        restore_denormals(mode)
        return found.array.transpose(1, 0, 2).reshape(2, len(redshifts), -1)

    def best_fit(self, Likelihood likelihood, int redshift, int component):
        """That component's flux in each band, and the variance of its error, for the mass that fits."""
        cdef int band, bands = (self.table.width - FIRST_BAND) // PER_BAND
        cdef const vf* row = self.row(redshift, component // LANES)
        cdef Blocks found = Blocks(1, 2 * bands)
        cdef vf amounts[TERMS]
        fit_component(likelihood, row, amounts, found.at)
        for band in range(bands):
            found.at[band] = vmax(combination(row + FIRST_BAND + band * PER_BAND, amounts), splat(0))
            found.at[bands + band] = row[FIRST_BAND + band * PER_BAND + TERMS]
        scale = (<float*>amounts)[component % LANES] * exp(likelihood.mass_unit)
        return found.rows()[component % LANES].reshape(2, bands) * np.array([[scale], [scale * scale]])

    cdef inline const vf* row(self, int redshift, int block) noexcept nogil:
        return self.table.at + (redshift * self.blocks + block) * self.table.width


cdef void fit_component(Likelihood likelihood, const vf* row, vf* amounts, vf* found) noexcept nogil:
    """By Laplace's method. `amounts` become the scale, and then the standard normal amount of each factor."""
    cdef Band* band = likelihood.band
    cdef const vf* terms
    cdef vf matrix[TERMS * TERMS]
    cdef vf vector[TERMS]
    cdef vf unit, weight, residual, part, scale, log_determinant = splat(0), slope, freedom = splat(likelihood.freedom)
    cdef int i, j, k, refit
    # Until the factors are fitted, they count as error.
    for k in range(likelihood.count):
        terms, unit = row + FIRST_BAND + likelihood.bands[k] * PER_BAND, splat(likelihood.inverse_error[k])
        part = terms[TERMS]
        for j in range(1, TERMS):
            part += terms[j] * terms[j]
        band[k].flux, band[k].variance = terms[0] * unit, part * unit * unit
    likelihood.find_best_scale()
    scale = likelihood.best
    for refit in range(REFITS):
        for i in range(TERMS):
            vector[i] = splat(i == 0)
            for j in range(TERMS):
                matrix[i * TERMS + j] = splat(i == j)
        for k in range(likelihood.count):
            terms, unit = row + FIRST_BAND + likelihood.bands[k] * PER_BAND, splat(likelihood.inverse_error[k])
            residual, weight = scale * band[k].flux - splat(likelihood.signal[k]), splat(1)
            if likelihood.freedom:
                part = residual * residual * reciprocal(splat(1) + scale * scale * band[k].variance)
                weight = (freedom + splat(1)) * reciprocal(freedom + part)
            if k >= likelihood.detections:
                weight = only(less(splat(0), residual), weight)
            part = terms[0] * splat(likelihood.floors[k])
            band[k].variance = vmax(terms[TERMS] - part * part, splat(0)) * unit * unit
            weight *= reciprocal(splat(1) + scale * scale * band[k].variance) * scale * unit
            residual, weight = weight * splat(likelihood.signal[k]), weight * scale * unit
            for i in range(TERMS):
                vector[i] += residual * terms[i]
                part = weight * terms[i]
                for j in range(i, TERMS):
                    matrix[i * TERMS + j] += part * terms[j]
        log_determinant = solve(matrix, vector)
        part = clip(vector[0], 0.25, 4)
        scale *= part
        for j in range(1, TERMS):
            amounts[j] = vector[j] * reciprocal(part)
        for k in range(likelihood.count):
            terms = row + FIRST_BAND + likelihood.bands[k] * PER_BAND
            band[k].flux = vmax(combination(terms, amounts), splat(0)) * splat(likelihood.inverse_error[k])
    amounts[0], found[1] = scale, likelihood.at_scale(scale)
    part = vlog(scale) + combination(row + MASS_TERMS, amounts) + splat(likelihood.mass_unit)
    part = found[1] + curve_at(&likelihood.mass_prior, part - row[SHIFT], &slope) + row[LOG_SHARE]
    for j in range(1, TERMS):
        log_determinant += amounts[j] * amounts[j]
    part += splat(0.918938533) - splat(0.5) * log_determinant
    found[0] = where(less(splat(0.1 * IMPOSSIBLE), part), part, splat(IMPOSSIBLE))
