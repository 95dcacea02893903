# From variates to band fluxes, for a block of particles. csed.models.galaxies has the same in NumPy, and
# csed.models.compiled makes the tables.

cdef struct Rows:
    # Where each quantity is among a block's values. Those that have several values begin there.
    int metallicity, brightness, tilt, old_uv
    int age, gamma, quenched_share, decline, rise, steps, burstiness, quenching
    int wait, rate, mass, duration
    int birth_cloud_time, tau_v, mu, slope_ism, slope_bc, bump, patchiness
    int log_u, strength, lyman_alpha
    int balance, t_cold, t_warm, fmu, xi_cold_ism, xi_warm_bc, pah_split, xi_small_max, pah_share_max
    int pah, hot, lukewarm, warm, q_ir
    int nucleus, disc_colour, obscuration, covering, torus_hot, torus_cool, x_rays, host_heating
    int error_scale
    int node, surviving, starlight, absorbed, emitted, fmu_sfh, xi_pah, dust_mass, nuclear


cdef struct Options:
    int history, bursts, burst_count  # which families, as in the enums below
    bint patchy, ratios, nebulae, old_uv, model_error, agn, free_slope_ism, free_slope_bc
    float agn_threshold, agn_error  # a nucleus is there if its variate is above the first
    float window
    int cloud_bins  # how many age bins may be in birth clouds
    float cold_row, warm_row, temperature_step  # a temperature's row is one of these plus ln T over the step
    float pah_row, lukewarm_row, hot_row, diffuse_row


cdef struct Column:
    vf octaves  # log2 of the V band's wavelength over this one
    vf bump, tilt  # how much of each there is here
    vf diffuse, clouds  # the two power laws
    vf depth, effective  # of the diffuse medium: the mean, and that which has the same effect
    vf through_clouds, through_diffuse, leaving


cdef const float QUENCHING_SHARPNESS = 4
cdef const float LOG_V_BAND = 8.6125034, LOG_BUMP = 7.6847839  # of 5500 and 2175 Å
cdef const float BUMP_SHARPNESS = 2175 / 350.0, BUMP_IN_V = 0.0056579
cdef const float LOG_TILT_START = 8.8536654, LOG_TILT_SPAN = 1.1451323  # from 7000 Å to 2.2 µm


cpdef enum Histories:
    EXPONENTIAL, DELAYED, QUENCHED, TREND


cpdef enum Bursts:
    NO_BURSTS, TOP_HAT, GAUSSIAN


cdef enum:
    # The first columns of the tables of starlight, of dust and of the conditions at each redshift.
    SURVIVING = 0, IONISING = 1, ALL_LIGHT = 2
    FAR_INFRARED = 0, DUST_MASS = 1, DUST_BANDS = 2
    STRETCH = 0, LOG_MASS = 1, MASS_SHIFT = 2, UNIVERSE_AGE = 3, BAND_CONDITIONS = 4
    SEGMENTS = 32  # of a quantile function, which are cubics that run from -REACH to REACH
    REACH = 5


@cython.final
cdef class Model:
    """A recipe's models in some bands, at one redshift or on a lattice of them."""

    cdef Rows rows
    cdef Options options
    cdef int free, bins, bands, fitted
    cdef const float[:, ::1] quantiles
    cdef const float[::1] drifts, edges, metallicities, log_u, obscurations, log_wavelength, observed, ceilings
    cdef const int[::1] rough, logarithmic, of_bursts, ends, capped
    cdef Curve luminosities
    cdef Terms conditions, young, old, nebulae, dust, nuclei
    cdef Blocks values, slopes, formed, quenched, masses, columns, stars, emission, flux, variance
    cdef bint lattice, ready, any_nucleus
    cdef object held
    # Kept for the gradient: the derivatives of two places in tables and of ln L_AGN, and a place's fraction.
    cdef vf metal_slope, gas_slope, luminosity_slope, gas_share

    def __init__(
        self, *, rows, options, fixed, quantiles, rough, logarithmic, of_bursts, drifts, luminosities, edges, metallicities,
        log_u, obscurations, log_wavelength, observed, ends, fitted, capped, ceilings, conditions, stars, nebulae, dust, nuclei,
    ):
        self.rows, self.options, self.quantiles, self.drifts = rows, options, quantiles, drifts
        self.free, self.lattice, self.logarithmic = len(quantiles), len(conditions) > 1, logarithmic
        self.rough, self.of_bursts = rough, of_bursts
        self.luminosities, self.held = as_curve(luminosities), luminosities
        self.edges, self.bins = edges, len(edges) - 1
        self.metallicities, self.log_u, self.obscurations = metallicities, log_u, obscurations
        self.log_wavelength, self.observed, self.ends = log_wavelength, observed, ends
        self.bands, self.fitted, self.capped, self.ceilings = len(ends) - 1, fitted, capped, ceilings
        self.conditions, self.dust, self.nuclei = Terms(conditions, 1), Terms(dust, 6), Terms(nuclei, 6)
        self.young, self.old, self.nebulae = Terms(stars, self.bins), Terms(stars, self.bins + 1), Terms(nebulae, 3)
        self.values, self.slopes, self.formed = as_blocks(fixed[None]), Blocks(self.free), Blocks(self.bins)
        self.quenched, self.masses = Blocks(self.bins), Blocks(2 * self.bins)
        self.columns = Blocks(len(log_wavelength), sizeof(Column) // sizeof(vf))
        self.stars, self.emission, self.flux, self.variance = [Blocks(self.bands) for _ in range(4)]

    def describe(self, points, nodes):
        """For each row of `points`, at one of the redshifts, by name: its values, history, and light in every band."""
        cdef Blocks x = as_blocks(points), at = as_blocks(nodes[:, None])
        cdef int block, band, k, bands = self.bands, count = self.values.width
        cdef Blocks found = Blocks(x.count, count + self.bins + 5 * bands + 3)
        cdef Column* column = <Column*>self.columns.at
        cdef Prediction prediction
        cdef vf* out
        cdef vf tilt
        with nogil:
            for block in range(x.count):
                self.predict(x.at + block * x.width, at.at[block], bands, &prediction)
                out, tilt = found.at + block * found.width, self.values.at[self.rows.tilt]
                out[0], out[1], out[2] = prediction.log_mass, prediction.log_weight, prediction.mass_shift
                memcpy(out + 3, self.values.at, count * sizeof(vf))
                memcpy(out + 3 + count, self.formed.at, self.bins * sizeof(vf))
                out += 3 + count + self.bins
                for band in range(bands):
                    out[band], out[bands + band] = self.flux.at[band], self.variance.at[band]
                    out[2 * bands + band], out[3 * bands + band] = self.stars.at[band], self.nuclei.sums.at[band]
                    for k in range(self.ends[band], self.ends[band + 1]):
                        out[4 * bands + band] += self.young.sums.at[k] + self.old.sums.at[k] * (splat(1) + tilt * column[k].tilt)
        names = "conditions values formed flux variance stars agn unattenuated".split()
        sizes = [3, count, self.bins, bands, bands, bands, bands]
        return dict(zip(names, np.split(found.rows(len(points)), np.cumsum(sizes), axis=1)))

    cdef void predict(self, const vf* x, vf node, int bands, Prediction* prediction) noexcept nogil:
        cdef vf* value = self.values.at
        cdef vf* here = self.conditions.sums.at
        cdef int k
        cdef vf possible
        if self.lattice or not self.ready:
            value[self.rows.node] = node
            self.conditions.add(node, splat(0), splat(0), splat(1))
            self.conditions.sum(self.conditions.table.shape[2])
            self.place_columns(here[STRETCH], self.ends[bands if self.ready else self.bands])
        for k in range(self.free):
            if not self.of_bursts[k]:
                self.draw(k, k, x, here[STRETCH])
        self.form_stars(here + BAND_CONDITIONS + 3 * self.bands)
        self.add_bursts(x, here[STRETCH])
        self.shine(self.ends[bands], here + BAND_CONDITIONS + 3 * self.bands)
        self.attenuate(bands)
        self.ready = True
        if self.options.agn:
            self.light_nucleus(bands, x[self.rows.nucleus] + splat(self.drifts[self.rows.nucleus]) * here[STRETCH])
        self.heat_dust(bands, here + BAND_CONDITIONS + 2 * self.bands)
        if self.options.model_error:
            self.allow_for_error(bands, here + BAND_CONDITIONS)

        possible = only(less(value[self.rows.age], here[UNIVERSE_AGE] * splat(1.00001)), splat(1))
        possible = only(less(vabs(value[self.rows.fmu_sfh] - value[self.rows.fmu]), splat(self.options.window)), possible)
        for k in range(self.capped.shape[0]):
            possible = only(less(value[self.capped[k]], splat(self.ceilings[k])), possible)
        prediction.flux, prediction.variance, prediction.mass_shift = self.flux.at, self.variance.at, here[MASS_SHIFT]
        prediction.log_mass = vlog(value[self.rows.surviving]) + here[LOG_MASS]
        prediction.log_weight = where(less(splat(0), possible), splat(0), splat(IMPOSSIBLE))

    cdef inline void draw(self, int k, int prior, const vf* x, vf stretch) noexcept nogil:
        """The value of variate k, which has the same prior as the variate `prior`."""
        cdef int power, points = self.quantiles.shape[1] - 8 * SEGMENTS
        cdef const float* table = &self.quantiles[prior, 0]
        cdef vf value, slope, place = (x[k] + splat(self.drifts[k]) * stretch + splat(REACH)) * splat(0.5 * SEGMENTS / REACH)
        cdef vf powers[4]
        cdef vi segment
        if self.rough[k]:
            value = interpolate(table + 8 * SEGMENTS, points, place * splat((points - 1) / SEGMENTS), &slope)
            slope *= splat((points - 1) / SEGMENTS)
        else:
            place = clip(place, 0, SEGMENTS - 1e-4)
            segment = to_int(place)
            look_up_cubics(table, segment, powers)
            place, value, slope = place - to_float(segment), powers[0], splat(0)
            for power in range(1, 4):
                slope = slope * place + value
                value = value * place + powers[power]
        if self.logarithmic[k]:
            value = vexp(value)
            slope *= value
        self.values.at[k], self.slopes.at[k] = value, slope * splat(0.5 * SEGMENTS / REACH)

    cdef void form_stars(self, const vf* of_bins) noexcept nogil:
        cdef vf* value = self.values.at
        cdef vf* formed = self.formed.at
        cdef const float* edges = &self.edges[0]
        cdef int k, bins = self.bins, history = self.options.history
        cdef vf zero = splat(0), one = splat(1), age = value[self.rows.age], gamma = value[self.rows.gamma]
        cdef vf since, below, level = zero
        memset(formed, 0, bins * sizeof(vf))
        if history == Histories.TREND:
            # Each bin has the logarithms of its duration, of cosmic time and of look-back time, each over the age.
            since = vlog(vmax(value[self.rows.quenched_share], splat(1e-9)))
            for k in range(bins):
                self.quenched.at[k] = reciprocal(one + vexp(splat(QUENCHING_SHARPNESS) * (of_bins[3 * bins + k] - since)))
                below = value[self.rows.burstiness] * level + value[self.rows.quenching] * self.quenched.at[k]
                formed[k] = of_bins[bins + k] + value[self.rows.rise] * of_bins[2 * bins + k] - splat(M_LN10) * below
                formed[k] = vexp(vmin(formed[k], splat(80)))
                level += value[self.rows.steps + min(k, bins - 2)]
        elif history == Histories.EXPONENTIAL:
            add_decline(formed, edges, bins, age, zero, one, zero, gamma)
        else:
            since = value[self.rows.quenched_share] * age
            level = add_decline(formed, edges, bins, age, since, zero, one, gamma)
            if history == Histories.QUENCHED:
                add_decline(formed, edges, bins, since, zero, level, zero, one / value[self.rows.decline])
        normalise(formed, bins)

    cdef void add_bursts(self, const vf* x, vf stretch) noexcept nogil:
        """Most would begin before the first stars, so their parameters are drawn only as they are needed."""
        cdef vf* value = self.values.at
        cdef vf onset = splat(0), age = value[self.rows.age]
        cdef int k, j
        cdef int rows[3]
        rows[0], rows[1], rows[2] = self.rows.wait, self.rows.duration, self.rows.mass
        for k in range(self.options.burst_count):
            for j in range(3):
                if rows[j] < self.free:
                    self.draw(rows[j] + k, rows[j], x, stretch)
            onset -= vlog(vmax(splat(1) - value[self.rows.wait + k], splat(1e-7))) / value[self.rows.rate]
            if not lane_bits(less(onset, age)):
                break
            add_burst(
                self.formed.at, &self.edges[0], self.bins, self.options.bursts == Bursts.GAUSSIAN, age, onset,
                value[self.rows.duration + k], value[self.rows.mass + k],
            )

    cdef void shine(self, int columns, const vf* old_share) noexcept nogil:
        """The light of the stars in birth clouds and of the rest, each with its nebulae."""
        cdef vf* value = self.values.at
        cdef vf node = value[self.rows.node], brightness = vexp(splat(M_LN10) * value[self.rows.brightness])
        cdef int k, count = self.metallicities.shape[0]
        cdef vf metal = place_among(vlog(value[self.rows.metallicity]), &self.metallicities[0], count, &self.metal_slope)
        cdef vf row = whole(metal), between = metal - row, young, ancient = splat(0), gas, in_clouds, outside
        cdef vf* masses = self.masses.at
        cdef const vf* formed = self.formed.at
        cdef int first = 0, last = self.bins, clouded = self.options.cloud_bins
        for k in range(last):
            masses[k] = brightness * formed[k]
        for k in range(clouded):
            young = (value[self.rows.birth_cloud_time] - splat(self.edges[k])) * splat(1 / (self.edges[k + 1] - self.edges[k]))
            masses[last + k] = masses[k] * clip(young, 0, 1)
            masses[k] -= masses[last + k]
        self.young.add_evenly(node, row, count, between, masses + last, clouded)
        # The gradient wants a term for every bin of a trend.
        while self.options.history != Histories.TREND and first < last - 1 and not greatest(masses[last - 1]) > 0:
            last -= 1
        while self.options.history != Histories.TREND and first < last - 1 and not greatest(masses[first]) > 0:
            first += 1
        self.old.add_evenly(node, row + splat(first * count), count, between, masses + first, last - first)
        if self.options.old_uv:
            for k in range(first, last):
                ancient += masses[k] * old_share[k]
            self.old.add(node, splat(self.bins * count), splat(0), ancient * value[self.rows.old_uv])
        cdef vf* inner = self.young.sum(columns)
        cdef vf* outer = self.old.sum(columns)
        value[self.rows.surviving] = (inner[SURVIVING] + outer[SURVIVING]) / brightness
        if not self.options.nebulae:
            return
        gas = place_among(value[self.rows.log_u], &self.log_u[0], self.log_u.shape[0], &self.gas_slope)
        self.gas_share = clip(gas - whole(gas), 1e-4, 1 - 1e-4)
        self.nebulae.add(node, whole(gas) * splat(count) + row, between, splat(1) - self.gas_share)
        self.nebulae.add(node, (whole(gas) + splat(1)) * splat(count) + row, between, self.gas_share)
        self.nebulae.add(node, splat(self.log_u.shape[0] * count) + row, between, value[self.rows.lyman_alpha])
        cdef vf* nebula = self.nebulae.sum(columns)
        in_clouds = inner[IONISING] * value[self.rows.strength]
        outside = outer[IONISING] * value[self.rows.strength]
        for k in range(ALL_LIGHT, columns):
            inner[k] += in_clouds * nebula[k]
            outer[k] += outside * nebula[k]

    cdef void place_columns(self, vf stretch, int columns) noexcept nogil:
        """What dust and the old stars' tilt do at each column's wavelength."""
        cdef Column* column = <Column*>self.columns.at
        cdef int k
        cdef vf blueness, square, detuning
        for k in range(ALL_LIGHT, columns):
            blueness = splat(LOG_V_BAND - self.log_wavelength[k]) + splat(self.observed[k]) * stretch
            square = vexp(splat(2) * (splat(LOG_V_BAND - LOG_BUMP) - blueness))  # of the wavelength over the bump's
            detuning = (square - splat(1)) * splat(BUMP_SHARPNESS)
            column[k].bump = square / (square + detuning * detuning)
            column[k].tilt = clip((splat(LOG_V_BAND - LOG_TILT_START) - blueness) * splat(1 / LOG_TILT_SPAN), 0, 1)
            column[k].octaves = blueness * splat(M_LOG2E)

    cdef void attenuate(self, int bands) noexcept nogil:
        cdef vf* value = self.values.at
        cdef vf* inner = self.young.sums.at
        cdef vf* outer = self.old.sums.at
        cdef Column* column = <Column*>self.columns.at
        cdef int band, k, first = ALL_LIGHT, last = self.ends[bands]
        cdef vf bump = value[self.rows.bump], slope_ism = value[self.rows.slope_ism], slope_bc = value[self.rows.slope_bc]
        cdef vf tau_v = value[self.rows.tau_v] / (splat(1) + bump * splat(BUMP_IN_V)), tilt = value[self.rows.tilt]
        cdef vf diffuse = value[self.rows.mu] * tau_v, clouds = (diffuse - tau_v) * splat(M_LOG2E)
        cdef vf patches = vmax(value[self.rows.patchiness], splat(1e-3)), spread = splat(1) / patches
        cdef vf emitted = splat(0), in_clouds = splat(0), in_diffuse = splat(0), depth, light
        # Each step has a loop of its own, in which no column waits for another.
        if self.lattice or self.options.free_slope_ism or not self.ready:
            for k in range(first, last if self.ready else self.ends[self.bands]):
                column[k].diffuse = vexp2(slope_ism * column[k].octaves)
        if self.lattice or self.options.free_slope_bc or not self.ready:
            for k in range(first, last if self.ready else self.ends[self.bands]):
                column[k].clouds = vexp2(slope_bc * column[k].octaves)
        for k in range(first, last):
            column[k].through_clouds = vexp2(clouds * (column[k].clouds + bump * column[k].bump))
            column[k].leaving = inner[k] * column[k].through_clouds + outer[k] * (splat(1) + tilt * column[k].tilt)
            column[k].depth = column[k].effective = diffuse * (column[k].diffuse + bump * column[k].bump)
        if self.options.patchy:
            for k in range(first, last):
                column[k].effective = spread * log_1p(patches * column[k].depth)
        for k in range(first, last):
            column[k].through_diffuse = vexp(-column[k].effective)

        for k in range(first, self.ends[0]):
            emitted += inner[k] + outer[k] * (splat(1) + tilt * column[k].tilt)
            depth = clouds * splat(-M_LN2) * (column[k].clouds + bump * column[k].bump)
            in_clouds += inner[k] * absorbed_share(depth, column[k].through_clouds)
            in_diffuse += column[k].leaving * absorbed_share(column[k].effective, column[k].through_diffuse)
        value[self.rows.starlight] = emitted
        value[self.rows.absorbed] = vmax(in_clouds + in_diffuse, splat(1e-12) * emitted)
        value[self.rows.fmu_sfh] = clip(in_diffuse / value[self.rows.absorbed], 0, 1)
        for band in range(bands):
            light = splat(0)
            for k in range(self.ends[band], self.ends[band + 1]):
                light += column[k].leaving * column[k].through_diffuse
            self.stars.at[band] = vmax(light, splat(0))

    cdef void heat_dust(self, int bands, const vf* radio) noexcept nogil:
        cdef vf* value = self.values.at
        cdef vf node = value[self.rows.node], zero = splat(0), one = splat(1), per_step = splat(1 / self.options.temperature_step)
        cdef vf pah, hot, lukewarm, warm, cold, diffuse, small, most, fewest, fmu = value[self.rows.fmu]
        cdef int band
        cdef vf heating = one + value[self.rows.host_heating] * value[self.rows.nuclear] / value[self.rows.starlight]
        value[self.rows.emitted] = value[self.rows.absorbed] * heating * vexp(splat(M_LN10) * value[self.rows.balance])
        if self.options.ratios:
            cold = one / (one + value[self.rows.pah] + value[self.rows.hot] + value[self.rows.lukewarm])
            pah, hot, lukewarm = cold * value[self.rows.pah], cold * value[self.rows.hot], cold * value[self.rows.lukewarm]
            warm = cold * value[self.rows.warm] / (one + value[self.rows.warm])
            cold -= warm
        else:
            small, diffuse = one - value[self.rows.xi_warm_bc], fmu * (one - value[self.rows.xi_cold_ism])
            fewest, most = vmax(small - value[self.rows.xi_small_max], zero), vmin(small * value[self.rows.pah_share_max], value[self.rows.xi_small_max])
            pah = fewest + value[self.rows.pah_split] * (most - fewest)
            hot = lukewarm = splat(0.5) * ((one - fmu) * (small - pah) + splat(0.275) * diffuse)
            pah = (one - fmu) * pah + splat(0.55) * diffuse
            warm, cold = (one - fmu) * value[self.rows.xi_warm_bc], fmu * value[self.rows.xi_cold_ism]
            self.dust.add(node, splat(self.options.diffuse_row), zero, splat(0.175) * diffuse)
        value[self.rows.xi_pah] = pah
        self.dust.add(node, splat(self.options.pah_row), zero, pah)
        self.dust.add(node, splat(self.options.lukewarm_row), zero, lukewarm)
        self.dust.add(node, splat(self.options.hot_row), zero, hot)
        self.dust.add_at(node, zero, splat(self.options.warm_row) + vlog(value[self.rows.t_warm]) * per_step, warm)
        self.dust.add_at(node, zero, splat(self.options.cold_row) + vlog(value[self.rows.t_cold]) * per_step, cold)
        cdef vf* sums = self.dust.sum(DUST_BANDS + bands)
        value[self.rows.dust_mass] = sums[DUST_MASS]
        cdef vf synchrotron = sums[FAR_INFRARED] * vexp(splat(-M_LN10) * value[self.rows.q_ir])
        for band in range(bands):
            self.emission.at[band] = value[self.rows.emitted] * (sums[DUST_BANDS + band] + synchrotron * radio[band])
            self.flux.at[band] = self.stars.at[band] + self.emission.at[band] + self.nuclei.sums.at[band]

    cdef void light_nucleus(self, int bands, vf variate) noexcept nogil:
        cdef vf* value = self.values.at
        cdef int k, count = self.obscurations.shape[0]
        cdef vf depth = vlog(value[self.rows.obscuration]) - splat(self.obscurations[0])
        cdef vf disc = vexp(curve_at(&self.luminosities, variate, &self.luminosity_slope)) * value[self.rows.starlight]
        cdef vf shares[6]
        depth = clip(depth * splat(1 / (self.obscurations[1] - self.obscurations[0])), 0, count - 1)
        disc = value[self.rows.nuclear] = only(less(splat(self.options.agn_threshold), variate), disc)
        self.any_nucleus = lane_bits(less(splat(0), disc)) != 0
        if not self.any_nucleus:
            memset(self.nuclei.sums.at, 0, bands * sizeof(vf))
            return
        shares[0], shares[1] = splat(1) - value[self.rows.disc_colour], value[self.rows.disc_colour]
        shares[3] = value[self.rows.covering] / (splat(1) + value[self.rows.torus_hot] + value[self.rows.torus_cool])
        shares[2], shares[4] = shares[3] * value[self.rows.torus_hot], shares[3] * value[self.rows.torus_cool]
        shares[5] = value[self.rows.x_rays]
        for k in range(6):
            self.nuclei.add_at(value[self.rows.node], splat(k * count), depth, disc * shares[k])
        self.nuclei.sum(bands)

    cdef void allow_for_error(self, int bands, const vf* fractions) noexcept nogil:
        cdef int band
        cdef vf stars, dust, nucleus, scale = self.values.at[self.rows.error_scale]
        for band in range(bands):
            stars = self.stars.at[band] * fractions[band]
            dust = self.emission.at[band] * fractions[self.bands + band]
            nucleus = self.nuclei.sums.at[band] * splat(self.options.agn_error)
            self.variance.at[band] = scale * scale * (stars * stars + dust * dust + nucleus * nucleus)


cdef inline vf absorbed_share(vf depth, vf transmission) noexcept nogil:
    """1 - transmission, without the rounding that would lose the little dust of some galaxies."""
    return where(less(depth, splat(0.01)), depth - splat(0.5) * depth * depth, splat(1) - transmission)
