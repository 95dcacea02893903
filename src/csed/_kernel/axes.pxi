# The axes that the sides share: one for each side's own bands, and one for each band that sees both.

cdef int SWEEPS = 4  # of rotations. Any orthonormal axes give the same chi2, so these need not converge.


cdef int choose_units(Fit* fit) except -1 nogil:
    """Find factors that bring the models' fluxes within the range of floats."""
    cdef Band* band
    cdef double largest = 0, typical = 0
    cdef int k, j, samples = min(fit.sides[DUST].count, 64)
    for k in range(fit.n_bands + fit.n_limits):
        band = &fit.bands[k]
        largest = max(largest, band.per_error)
        if band.models[DUST]:
            for j in range(samples):
                typical += band.per_error * band.models[DUST][j * (fit.sides[DUST].count // samples)]
    fit.flux_unit = 1e15 / largest
    fit.dust_unit = typical / samples if typical > 0 else 1e-30 * largest
    return 0


cdef double length_of(const Band* bands, int count) noexcept nogil:
    cdef double length2 = 0
    cdef int k
    for k in range(count):
        length2 += bands[k].flux ** 2
    return sqrt(length2)


cdef int prepare_axes(Fit* fit) except -1 nogil:
    """Make an orthonormal frame whose first axis is along the data."""
    cdef Side* side
    cdef int k, j, which, n = 0
    cdef double norm = length_of(fit.bands, fit.n_bands)
    cdef double* direction = doubles(fit, fit.n_mixed + 2)
    fit.norm = fit.largest = norm
    fit.limit_levels = floats(fit, fit.n_limits)
    for k in range(fit.n_limits):
        fit.limit_levels[k] = fit.limits[k].flux
        fit.largest = max(fit.largest, fabs(fit.limits[k].flux))
    for which in range(2):
        side = &fit.sides[which]
        side.own_norm = direction[n] = length_of(side.own_bands, side.n_own)
        side.own_direction = floats(fit, side.n_own)
        for k in range(side.n_own):
            side.own_direction[k] = side.own_bands[k].flux / direction[n] if direction[n] > 0 else 0
        side.own_axis = n
        n += side.n_own > 0
    for k in range(fit.n_mixed):
        direction[n] = fit.mixed[k].flux
        n += 1
    fit.n_axes, fit.frame = n, doubles(fit, n * n)
    fit.first_limit = ALONG + n
    fit.own_field = fit.first_limit + fit.n_limits
    fit.n_fields = fit.own_field + 1

    # A Householder reflection turns the first axis onto the data's direction.
    for k in range(n):
        fit.frame[k] = direction[k] = direction[k] / norm
    direction[0] += copysign(1, direction[0])
    for j in range(1, n):
        for k in range(n):
            fit.frame[j * n + k] = (j == k) - direction[j] * direction[k] / fabs(direction[0])
    return 0


cdef inline void rotate(double* first, double* second, int count, int step, double angle) noexcept nogil:
    cdef double cosine = cos(angle), sine = sin(angle)
    cdef int k
    for k from 0 <= k < count * step by step:
        first[k], second[k] = cosine * first[k] + sine * second[k], cosine * second[k] - sine * first[k]


cdef int align_axes(Fit* fit) except -1 nogil:
    """Turn the axes across the data onto the principal axes of the dust points, by Jacobi's method.

    A dust model's fluxes in neighbouring bands go together, so boxes are far tighter along these axes.
    LAPACK would need the interpreter's lock in mid-fit.
    """
    cdef Side* dust = &fit.sides[DUST]
    cdef int p, q, k, _, n = fit.n_axes - 1
    cdef double* mean = <double*>memset(doubles(fit, n * (n + 1)), 0, 8 * n * (n + 1))
    cdef double* scatter = mean + n
    cdef double* across = fit.frame + fit.n_axes
    cdef const float* point
    cdef double angle
    for k in range(dust.n_points):
        point = dust.points + k * fit.n_fields + ACROSS
        for p in range(n):
            mean[p] += point[p] / dust.n_points
            for q in range(n):
                scatter[p * n + q] += <double>point[p] * point[q]
    for p in range(n):
        for q in range(n):
            scatter[p * n + q] -= dust.n_points * mean[p] * mean[q]
    for _ in range(SWEEPS):
        for p in range(n):
            for q in range(p + 1, n):
                angle = 0.5 * atan2(2 * scatter[p * n + q], scatter[p * n + p] - scatter[q * n + q])
                rotate(scatter + p * n, scatter + q * n, n, 1, angle)
                rotate(scatter + p, scatter + q, n, n, angle)
                rotate(across + p * fit.n_axes, across + q * fit.n_axes, fit.n_axes, 1, angle)
    return 0
