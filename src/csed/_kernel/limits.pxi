# Upper limits. A model that exceeds one by x errors adds -2 ln Phi(-x) to chi2, which moves its best scale.

cdef const double SQRT_2PI = 2.5066282746310002

# The term is tabulated as a polynomial for each of eight pieces, as good as single precision.
cdef enum:
    PIECES = 8
    DEGREE = 6
cdef const float FIRST_EDGE = -5.25, PIECE_WIDTH = 1.5, LAST_EDGE = 6.75
cdef float polynomials[DEGREE + 1][2 * PIECES]  # the highest power first, in units of a piece from its middle


cdef inline double limit_term(double excess, double* hazard) noexcept nogil:
    """-2 ln Phi(-excess), and half its slope."""
    cdef double chance, u
    if excess < 25:
        chance = 0.5 * erfc(excess * M_SQRT1_2)
        hazard[0] = exp(-0.5 * excess * excess) / (SQRT_2PI * chance)
        return -2 * log(chance)
    u = 1 / (excess * excess)
    hazard[0] = excess / (1 - u * (1 - u * (3 - u * (15 - 105 * u))))
    return excess * excess + 2 * log(SQRT_2PI * hazard[0])


cdef tabulate_limit_term():
    cdef double hazard
    nodes = 0.5 * np.cos(np.pi * (np.arange(DEGREE + 1) + 0.5) / (DEGREE + 1))
    for piece in range(PIECES):
        terms = [limit_term(FIRST_EDGE + (piece + 0.5 + node) * PIECE_WIDTH, &hazard) for node in nodes]
        for power, factor in enumerate(np.linalg.solve(np.vander(nodes), terms)):
            polynomials[power][piece] = factor


cdef struct Term:
    vf value, slope, curve  # the last two are half of the first and second derivatives


cdef inline Term limit_terms(vf excess) noexcept nogil:
    """The terms from the table, and their derivatives by Horner's rule."""
    cdef vf place = excess * splat(1 / PIECE_WIDTH) - splat(FIRST_EDGE / PIECE_WIDTH)
    place = vmin(vmax(place, splat(0)), splat(PIECES - 1e-6))
    cdef vi piece = to_int(place)
    cdef vf x = place - splat(0.5) - whole(place)
    cdef vf curve = look_up(polynomials[0], piece)
    cdef vf value = curve * x + look_up(polynomials[1], piece), slope = curve * x + value
    cdef int power
    value = value * x + look_up(polynomials[2], piece)
    for power in range(3, DEGREE + 1):
        curve = curve * x + slope
        slope = slope * x + value
        value = value * x + look_up(polynomials[power], piece)
    cdef vm felt = less(splat(FIRST_EDGE), excess)
    slope, curve = slope * splat(0.5 / PIECE_WIDTH), curve * splat(1 / (PIECE_WIDTH * PIECE_WIDTH))
    return Term(value, only(felt, slope), only(felt, vmax(curve, splat(0))))


cdef inline Term far_terms(vf excess, Term near) noexcept nogil:
    """Replace the terms that lie past the table by an asymptotic series."""
    cdef vm far = less(splat(LAST_EDGE), excess)
    cdef vf x = vmin(vmax(excess, splat(LAST_EDGE)), splat(1e15)), u = splat(1) / (x * x)
    cdef vf hazard = x + x * u * (splat(1) + u * (splat(-2) + u * (splat(10) + u * splat(-62))))
    cdef vf value = x * x + splat(2 * M_LN2) * vlog2(splat(SQRT_2PI) * hazard)
    cdef vf curve = splat(1) - u
    return Term(where(far, value, near.value), where(far, hazard, near.slope), where(far, curve, near.curve))


cdef struct LimitFluxes:
    const float* star
    const float* dust  # a vector for each limit,
    int step  # this far apart
    float dust_share


cdef inline vf limit_flux(LimitFluxes fluxes, int k) noexcept nogil:
    return splat(fluxes.star[k]) + splat(fluxes.dust_share) * load(fluxes.dust + k * fluxes.step)


cdef inline vf bound_with_limits(Fit* fit, Free free, LimitFluxes fluxes, vf* scale) noexcept nogil:
    """A lower bound on chi2 that is within 0.5 for each limit that is nearly met, and nearly the best scale.

    The root of -2 ln Phi(-x) lies just above a convex curve: zero up to x = -3.55, then a parabola for 5.2
    sigma, then straight. The length of the vector of those roots is convex in the scale, and so lies above
    its tangent, with which the minimum has a closed form.
    """
    cdef vf flux, excess, bend, root, zero = splat(0), squares = splat(0), pull = splat(0)
    cdef int k
    for k in range(fit.n_limits):
        flux = limit_flux(fluxes, k)
        excess = vmin(free.scale * flux - splat(fit.limit_levels[k]) + splat(3.55), splat(1e6))
        bend = vmin(vmax(excess, zero), splat(5.2))
        root = bend * (excess + excess - bend)
        squares += root * root
        pull += root * (bend * flux)
    squares *= splat(0.088 ** 2)
    pull *= splat(2 * 0.088 ** 2)
    cdef vf share = squares / (squares * free.length2 + pull * pull + splat(TINY))
    scale[0] = vmax(free.scale - pull * share, zero)
    return free.chi2 + squares * (free.length2 * share)


cdef inline vf with_limits(Fit* fit, Free free, LimitFluxes fluxes, vf* scale) noexcept nogil:
    """Chi2 with the limits' terms, and in place of a guess at the scale, that at which it is least.

    Chi2 and its slope are both convex, so Newton's steps after the first approach from above.
    """
    cdef vf zero = splat(0), trial = scale[0], least_step = trial - free.scale
    cdef vf chi2, slope, curve, flux, excess, brightest, step, moved
    cdef vm matters = less(free.chi2, splat(INFINITY)), unsettled
    cdef Term term
    cdef int k, _
    for _ in range(40):
        slope = free.length2 * (trial - free.scale)
        chi2 = free.chi2 + slope * (trial - free.scale)
        curve, brightest = free.length2, zero
        for k in range(fit.n_limits):
            flux = limit_flux(fluxes, k)
            excess = trial * flux - splat(fit.limit_levels[k])
            term = limit_terms(excess)
            if lane_bits(less(splat(LAST_EDGE), excess) & matters):
                term = far_terms(excess, term)
            chi2 += term.value
            slope += term.slope * flux
            curve += term.curve * flux * flux
            brightest = vmax(brightest, flux)
        # A little short, so that rounding cannot overshoot.
        step = vmin(vmax(slope / curve * splat(0.999996), least_step), trial)
        least_step = zero
        trial -= step
        # A step is as good as exact if no model moves far against its limit.
        moved = step * brightest
        unsettled = less(splat(0.03 ** 2), moved * moved) | less(splat(1e-4) * trial, step * moved)
        if not lane_bits(unsettled & matters):
            break
    scale[0] = trial
    return chi2 - step * (slope + slope - curve * step)
