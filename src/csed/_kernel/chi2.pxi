# Chi-squared at the best scale: for vectors of pairs in single precision, and for one pair in double.

cdef const float TINY = 1e-36  # makes a model without flux give the chi2 of a zero scale
cdef float ROUNDING = 1e-6  # bounds the error of a point's coordinates, relative to its length


cdef inline float rounding_margin(Fit* fit, double chi2) noexcept nogil:
    """How far a single-precision chi2 of about this size may be from the truth."""
    cdef double slip = fit.largest * ROUNDING
    cdef double margin = slip * (2 * sqrt(chi2) + slip) + ROUNDING * chi2
    return margin + (fit.n_limits * (min(1e-5, 3e-7 + 1e-3 * chi2) + 2e-6 * chi2) if fit.n_limits else 0)


cdef struct Free:
    # The fits of a vector of models to the measurements alone.
    vf chi2, scale
    vf length2  # chi2 rises by this times the square of a change in the scale


cdef inline Free free_fit(Fit* fit, vf apart, vf along) noexcept nogil:
    """Fit models that lie `along` the data and sqrt(`apart`) from that line.

    Chi2 rises with `apart` and with the fluxes in limits, and falls with `along`, so the corner of a box of
    models bounds them all.
    """
    along = vmax(along, splat(0))
    apart += splat(TINY)
    cdef vf length2 = apart + along * along
    cdef vf inverse = splat(fit.norm) / length2
    return Free(splat(fit.norm) * apart * inverse, along * inverse, length2)


cdef inline double model_flux(Fit* fit, Band* band, int star, int dust) noexcept nogil:
    cdef double flux = band.models[STARS][fit.sides[STARS].order[star]] if band.models[STARS] else 0.0
    if band.models[DUST]:
        flux += fit.luminosity[star] * band.models[DUST][fit.sides[DUST].order[dust]]
    return flux * band.per_error


cdef double pair_chi2(Fit* fit, int star, int dust, double* scale) noexcept nogil:
    """Chi2 of one pair, straight from the library's fluxes."""
    cdef double along = 0, length2 = 1e-300, plain = 0, flux, free_scale
    cdef double chi2 = 0, slope, curve, excess, hazard, step
    cdef int k, _
    for k in range(fit.n_bands):
        flux = model_flux(fit, &fit.bands[k], star, dust)
        along += flux * fit.bands[k].flux
        length2 += flux * flux
    free_scale = scale[0] = max(along, 0.0) / length2
    for k in range(fit.n_bands):
        flux = fit.bands[k].flux - free_scale * model_flux(fit, &fit.bands[k], star, dust)
        plain += flux * flux
    if not fit.n_limits:
        return plain
    for _ in range(100):
        slope = length2 * (scale[0] - free_scale)
        chi2 = plain + slope * (scale[0] - free_scale)
        curve = length2
        for k in range(fit.n_limits):
            flux = model_flux(fit, &fit.limits[k], star, dust)
            excess = scale[0] * flux - fit.limits[k].flux
            chi2 += limit_term(excess, &hazard)
            slope += hazard * flux
            curve += flux * flux * (1.0 if excess > 1e4 else hazard * (hazard - excess))
        step = min(slope / curve, scale[0])
        scale[0] -= step
        if step * slope <= 1e-13 * (1 + chi2):
            break
    return chi2


cdef inline bint comes_first(Fit* fit, int star, int dust) noexcept nogil:
    if star != fit.star:
        return fit.sides[STARS].order[star] < fit.sides[STARS].order[fit.star]
    return fit.sides[DUST].order[dust] < fit.sides[DUST].order[fit.dust]


cdef void consider(Fit* fit, int star, int dust) noexcept nogil:
    """Make this the best pair if it is. Of pairs equal to within rounding, the first in the library wins."""
    cdef double scale
    cdef double chi2 = pair_chi2(fit, star, dust, &scale), tie = 1e-12 * chi2
    if scale > 0 and (chi2 < fit.chi2 - tie or (chi2 <= fit.chi2 + tie and comes_first(fit, star, dust))):
        fit.chi2, fit.scale, fit.star, fit.dust = chi2, scale, star, dust
