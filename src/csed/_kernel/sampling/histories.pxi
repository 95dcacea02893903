# The shipped families of histories and bursts, as the mass formed in each bin of look-back time (Gyr).
# csed.models.histories has the same in NumPy, and says what they are.

cdef vf add_decline(
    vf* formed, const float* edges, int bins, vf start, vf end, vf offset, vf slope, vf gamma
) noexcept nogil:
    """Add an SFR of (offset + slope t) exp(-gamma t) between two look-back times. Returns its last value."""
    cdef int k
    cdef bint sloping = greatest(vabs(slope)) > 0
    cdef vf width, y, fall, mean, moment, level = splat(1)
    cdef vm small
    cdef float earliest = greatest(start), latest = least(end), fastest = greatest(vabs(gamma))
    for k in range(bins - 1, -1, -1):
        if edges[k] >= earliest or edges[k + 1] <= latest:
            continue
        width = vmax(vmin(splat(edges[k + 1]), start) - vmax(splat(edges[k]), end), splat(0))
        y = gamma * width
        # The means over the bin of exp(-y u) and of u exp(-y u), as u runs from 0 to 1.
        mean, small = splat(1) - y * (splat(0.5) - y * splat(1 / 6.0)), less(vabs(y), splat(0.1))
        fall = splat(1) - y * mean
        if fastest * (edges[k + 1] - edges[k]) >= 0.1:
            fall = where(small, fall, vexp(-y))
            mean = where(small, mean, (splat(1) - fall) / y)
        formed[k] += level * width * offset * mean
        if sloping:
            moment = where(small, splat(0.5) - y * (splat(1 / 3.0) - y * splat(0.125)), (mean - fall) / y)
            formed[k] += level * width * slope * width * moment
            offset += slope * width
        level *= fall
    return level * offset


cdef inline vf upper_tail(vf x) noexcept nogil:
    """Of the standard normal distribution, to 1e-7 (Abramowitz & Stegun 26.2.17)."""
    cdef vf t = splat(1) / (splat(1) + splat(0.2316419) * vabs(x))
    cdef vf tail = splat(1.781477937) + t * (splat(-1.821255978) + t * splat(1.330274429))
    tail = t * (splat(0.31938153) + t * (splat(-0.356563782) + t * tail))
    tail *= splat(0.39894228) * vexp(splat(-0.5) * x * x)
    return where(less(x, splat(0)), splat(1) - tail, tail)


cdef void add_burst(
    vf* formed, const float* edges, int bins, bint gaussian, vf age, vf onset, vf duration, vf mass
) noexcept nogil:
    cdef vm happens = less(onset, age)
    # Beyond these times a Gaussian has under 1e-12 of its mass.
    cdef float latest = least(where(happens, onset - splat(4 if gaussian else 1) * duration, age))
    cdef float earliest = greatest(only(happens, onset + splat(2 if gaussian else 0) * duration))
    cdef vf later, to_come, pace = splat(1) / duration, end = onset - duration
    cdef int k, first = bins, last = 0
    for k in range(bins):
        first, last = first - (edges[k + 1] >= latest), last + (edges[k] < earliest)
    mass = only(happens, mass)
    if not gaussian:
        for k in range(first, last):
            formed[k] += mass * pace * vmax(vmin(splat(edges[k + 1]), onset) - vmax(splat(edges[k]), end), splat(0))
        return
    later = still_to_come((onset - vmin(splat(edges[first]), age)) * pace)
    for k in range(first, last):
        to_come = still_to_come((onset - vmin(splat(edges[k + 1]), age)) * pace)
        formed[k] += mass * vmax(to_come - later, splat(0))
        later = to_come


cdef inline vf still_to_come(vf durations) noexcept nogil:
    """The share of a Gaussian burst, so long after its onset."""
    return upper_tail((durations - splat(1)) * splat(2.354820045))


cdef vf normalise(vf* formed, int bins) noexcept nogil:
    """Scale to a total of 1, and return the factor."""
    cdef int k
    cdef vf factor = splat(1e-30)
    for k in range(bins):
        factor += formed[k]
    factor = splat(1) / factor
    for k in range(bins):
        formed[k] *= factor
    return factor
