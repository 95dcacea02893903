# What a stellar point makes of a vector of cells, or of dust points.

cdef struct Star:
    # A stellar point, unpacked for a pass over the dust.
    int model
    const float* point
    float dust_share
    float first_rank, last_rank
    const float* first_vector  # for each cell, where its partners begin
    const float* last_vector


cdef inline Star unpack(Fit* fit, int row) noexcept nogil:
    cdef Star star
    star.model = star_of(fit, row)
    star.point = point_of(fit, STARS, star.model)
    star.dust_share = star.point[DUST_SHARE]
    cdef int first = fit.partners[2 * star.model], last = fit.partners[2 * star.model + 1]
    star.first_rank, star.last_rank = first - 1, last
    star.first_vector = fit.first_vector + (first >> fit.slab_shift) * fit.cell_stride
    star.last_vector = fit.last_vector + ((last - 1) >> fit.slab_shift) * fit.cell_stride
    return star


cdef inline vf cell_sizes(const Star* star, int cell) noexcept nogil:
    """How many vectors of each cell may hold partners."""
    return load(star.last_vector + cell) - load(star.first_vector + cell)


cdef inline vf box_bounds(
    Fit* fit, const float* star, const float* low, const float* high, int width, vm* lit
) noexcept nogil:
    """The least chi2 that a stellar point can have in a vector of boxes, and which allow a positive scale."""
    cdef int k
    cdef vf gap, x, share = splat(star[DUST_SHARE]), zero = splat(0)
    cdef vf apart = splat(star[APART]) + share * share * load(low + APART * width)
    cdef vf along = splat(star[ALONG]) + share * load(high + ALONG * width)
    for k in range(ACROSS, fit.first_limit):
        x = splat(star[k])
        gap = vmax(x + share * load(low + k * width), vmin(x + share * load(high + k * width), zero))
        apart += gap * gap
    lit[0] = less(zero, along)
    cdef Free free = free_fit(fit, apart, along)
    if fit.n_limits:
        free.chi2 = bound_with_limits(fit, free, limit_fluxes(fit, star, low, width), &x)
    return vmax(free.chi2, splat(star[fit.own_field]) + load(low + fit.own_field * width))


cdef inline vf cell_bounds(Fit* fit, const Star* star, int cell, vm* lit) noexcept nogil:
    return box_bounds(fit, star.point, fit.low + cell, fit.high + cell, fit.cell_stride, lit)


cdef inline LimitFluxes limit_fluxes(Fit* fit, const float* star, const float* dust, int step) noexcept nogil:
    return LimitFluxes(star + fit.first_limit, dust + fit.first_limit * step, step, star[DUST_SHARE])


cdef inline Free free_pairs(Fit* fit, const Star* star, const float* dust) noexcept nogil:
    """The fits with a vector of dust points, but for limits. Chi2 is infinite for all but its partners."""
    cdef int k
    cdef vf gap, share = splat(star.dust_share), rank = load(dust + RANK * LANES)
    cdef vf apart = splat(star.point[APART]) + share * share * load(dust + APART * LANES)
    cdef vf along = splat(star.point[ALONG]) + share * load(dust + ALONG * LANES)
    for k in range(ACROSS, fit.first_limit):
        gap = splat(star.point[k]) + share * load(dust + k * LANES)
        apart += gap * gap
    cdef vm partner = less(splat(star.first_rank), rank) & less(rank, splat(star.last_rank))
    cdef Free free = free_fit(fit, apart, along)
    free.chi2 = where(partner, free.chi2, splat(INFINITY))
    return free


cdef inline vf pair_bounds(Fit* fit, const Star* star, int vector, vf* scale) noexcept nogil:
    """Chi2 and scale with a vector of dust points; with limits, a close lower bound and a guess."""
    cdef const float* dust = dust_vector(fit, vector)
    cdef Free free = free_pairs(fit, star, dust)

    if fit.n_limits:
        return bound_with_limits(fit, free, limit_fluxes(fit, star.point, dust, LANES), scale)
    scale[0] = free.scale
    return free.chi2


cdef inline vf limited_pairs(Fit* fit, const Star* star, int vector, vf* scale) noexcept nogil:
    """Chi2 with a vector of dust points when there are limits, and the scale in place of the guess at it."""
    cdef const float* dust = dust_vector(fit, vector)
    return with_limits(fit, free_pairs(fit, star, dust), limit_fluxes(fit, star.point, dust, LANES), scale)
