# A model and a likelihood as the sampler's target, and its gradient: each step of `Model.predict` in reverse.
# A name that begins with `by_` is the derivative of the target's logarithm by that quantity.

@cython.final
cdef class GalaxyTarget(Target):
    """A point has the model's variates, then one for the redshift if there is a lattice, and then the mass's.

    `bands` says which of the model's each measurement is. `nodes` and `log_weight` are functions of the redshift's
    variate: the place on the lattice, and the logarithm of the prior's density over the standard normal one.
    """

    cdef Model model
    cdef Likelihood likelihood
    cdef const int[::1] bands
    cdef Curve nodes, log_weight
    cdef Blocks by_values, by_flux, by_variance, by_stars
    cdef vf by_absorbed, by_starlight, by_log_emitted
    cdef object held

    def __init__(self, Model model, Likelihood likelihood, bands, has_gradient, stretches, starts, nodes, log_weight):
        self.model, self.likelihood, self.bands, self.has_gradient = model, likelihood, bands, has_gradient
        self.size = model.free + model.lattice + 1
        both = np.zeros((2, self.size), np.float32)
        both[:, : model.free] = stretches, starts
        self.stretches, self.starts = both
        self.nodes, self.log_weight, self.held = as_curve(nodes), as_curve(log_weight), (nodes, log_weight)
        self.by_values = Blocks(model.values.width)
        self.by_flux, self.by_variance, self.by_stars = [Blocks(model.fitted) for _ in range(3)]

    cdef int evaluate(self, Blocks points, Blocks log_likelihood, Blocks gradient) except -1 nogil:
        cdef int block, size = self.size
        cdef vf* x
        cdef vf place = splat(0), near = place, side = place, beyond = place, pace = place, found, slope
        for block in range(points.count):
            x = points.at + block * size
            if self.model.lattice:
                # The logarithm is linear between two redshifts, and the nearer gives its other derivatives.
                place = curve_at(&self.nodes, x[size - 2], &pace)
                near = whole(place + splat(0.5))
                side = where(less(place, near), splat(-1), splat(1))
                beyond = self.at_node(x, vmin(near + side, splat(self.model.conditions.table.shape[0] - 1)))
            found = self.at_node(x, near)
            if gradient is not None:
                self.reverse(x, gradient.at + block * size)
            if self.model.lattice:
                beyond = only(less(splat(IMPOSSIBLE), vmin(beyond, found)), (beyond - found) * side)
                found += beyond * (place - near) + curve_at(&self.log_weight, x[size - 2], &slope)
                if gradient is not None:
                    gradient.at[block * size + size - 2] = beyond * pace + slope
            log_likelihood.at[block] = found
        return 0

    cdef vf at_node(self, const vf* x, vf node) noexcept nogil:
        cdef Prediction prediction
        cdef vf found[3]
        self.model.predict(x, node, self.model.fitted, &prediction)
        self.likelihood.evaluate(x, self.size, &prediction, &self.bands[0], found)
        return found[0]

    cdef void reverse(self, const vf* x, vf* by_x) noexcept nogil:
        """For a history that follows a trend, with dust in any proportions."""
        cdef int k
        memset(by_x, 0, self.size * sizeof(vf))
        memset(self.by_values.at, 0, self.by_values.count * sizeof(vf))
        self.likelihood.reverse(x, self.size, &self.bands[0], self.by_flux.at, self.by_variance.at, by_x)
        self.by_starlight = splat(0)
        self.share_out()
        self.reverse_dust()
        if self.model.any_nucleus:
            by_x[self.model.rows.nucleus] += self.reverse_nucleus()
        self.reverse_attenuation()
        if self.model.options.nebulae:
            self.reverse_nebulae()
        self.reverse_stars()
        for k in range(self.model.free):
            by_x[k] += self.by_values.at[k] * self.model.slopes.at[k]

    cdef void share_out(self) noexcept nogil:
        """From each band's flux and variance to its three parts."""
        cdef const vf* fractions = self.model.conditions.sums.at + BAND_CONDITIONS
        cdef vf scale = self.model.values.at[self.model.rows.error_scale], by_square, by_scale = splat(0), stars, dust
        cdef vf nucleus = splat(self.model.options.agn_error * self.model.options.agn_error)
        cdef int band
        for band in range(self.model.fitted):
            by_square = splat(2) * scale * scale * self.by_variance.at[band]
            by_scale += self.model.variance.at[band] * self.by_variance.at[band]
            stars, dust = fractions[band], fractions[self.model.bands + band]
            self.by_stars.at[band] = self.by_flux.at[band] + by_square * stars * stars * self.model.stars.at[band]
            self.model.dust.by_sums.at[DUST_BANDS + band] = self.by_flux.at[band] + by_square * dust * dust * self.model.emission.at[band]
            self.model.nuclei.by_sums.at[band] = self.by_flux.at[band] + by_square * nucleus * self.model.nuclei.sums.at[band]
        self.by_values.at[self.model.rows.error_scale] = splat(2) * by_scale / scale

    cdef vf reverse_nucleus(self) noexcept nogil:
        """Returns the derivative by the nucleus's own variate."""
        cdef const vf* value = self.model.values.at
        cdef const vf* part = self.model.nuclei.by_weight.at
        cdef const Rows* rows = &self.model.rows
        cdef vf* by = self.by_values.at
        cdef vf by_log = splat(0), by_place = splat(0), torus, rest, tiny = splat(1e-20)
        cdef int k
        self.model.nuclei.reverse(self.model.fitted)
        for k in range(6):
            by_log, by_place = by_log + part[k], by_place + self.model.nuclei.by_place.at[k]
        torus = part[2] + part[3] + part[4]
        rest = torus / (splat(1) + value[rows.torus_hot] + value[rows.torus_cool])
        by[rows.disc_colour] = part[1] / (value[rows.disc_colour] + tiny) - part[0] / (splat(1) - value[rows.disc_colour] + tiny)
        by[rows.covering] = torus / value[rows.covering]
        by[rows.torus_hot], by[rows.torus_cool] = part[2] / value[rows.torus_hot] - rest, part[4] / value[rows.torus_cool] - rest
        by[rows.x_rays] = part[5] / value[rows.x_rays]
        by[rows.obscuration] = by_place / (value[rows.obscuration] * splat(self.model.obscurations[1] - self.model.obscurations[0]))
        self.by_starlight = by_log / value[rows.starlight]
        by[rows.host_heating] = self.by_log_emitted * value[rows.nuclear] / (
            value[rows.starlight] + value[rows.host_heating] * value[rows.nuclear]
        )
        return (by_log + by[rows.host_heating] * value[rows.host_heating]) * self.model.luminosity_slope

    cdef void reverse_dust(self) noexcept nogil:
        cdef const vf* value = self.model.values.at
        cdef const vf* part = self.model.dust.by_weight.at  # PAHs, then lukewarm, hot, warm and cold grains
        cdef const vf* radio = self.model.conditions.sums.at + BAND_CONDITIONS + 2 * self.model.bands
        cdef const Rows* rows = &self.model.rows
        cdef vf* by = self.by_values.at
        cdef vf* by_sums = self.model.dust.by_sums.at
        cdef vf by_radio = splat(0), by_log, rest, step = splat(self.model.options.temperature_step)
        cdef int band
        for band in range(self.model.fitted):
            by_sums[DUST_BANDS + band] *= value[rows.emitted]
            by_radio += by_sums[DUST_BANDS + band] * radio[band]
        by_sums[FAR_INFRARED], by_sums[DUST_MASS] = by_radio * vexp(splat(-M_LN10) * value[rows.q_ir]), splat(0)
        by[rows.q_ir] = splat(-M_LN10) * by_sums[FAR_INFRARED] * self.model.dust.sums.at[FAR_INFRARED]
        self.model.dust.reverse(DUST_BANDS + self.model.fitted)
        by_log = part[0] + part[1] + part[2] + part[3] + part[4]
        rest = by_log / (splat(1) + value[rows.pah] + value[rows.lukewarm] + value[rows.hot])
        by[rows.pah], by[rows.lukewarm] = part[0] / value[rows.pah] - rest, part[1] / value[rows.lukewarm] - rest
        by[rows.hot] = part[2] / value[rows.hot] - rest
        by[rows.warm] = part[3] / value[rows.warm] - (part[3] + part[4]) / (splat(1) + value[rows.warm])
        by[rows.t_warm] = self.model.dust.by_place.at[3] / (step * value[rows.t_warm])
        by[rows.t_cold] = self.model.dust.by_place.at[4] / (step * value[rows.t_cold])
        by[rows.balance], self.by_absorbed = splat(M_LN10) * by_log, by_log / value[rows.absorbed]
        self.by_log_emitted = by_log

    cdef void reverse_attenuation(self) noexcept nogil:
        cdef const vf* value = self.model.values.at
        cdef const vf* inner = self.model.young.sums.at
        cdef const vf* outer = self.model.old.sums.at
        cdef const Column* column = <Column*>self.model.columns.at
        cdef const Rows* rows = &self.model.rows
        cdef vf* by = self.by_values.at
        cdef vf* by_inner = self.model.young.by_sums.at
        cdef vf* by_outer = self.model.old.by_sums.at
        cdef vf bump = value[rows.bump], mu = value[rows.mu], tau_v = value[rows.tau_v] / (splat(1) + bump * splat(BUMP_IN_V))
        cdef vf patches = vmax(value[rows.patchiness], splat(1e-3)), tilt = value[rows.tilt], zero = splat(0)
        cdef vf by_escaping, direct, by_leaving, by_effective, by_depth, by_clouds
        cdef vf by_tilt = zero, by_patches = zero, diffuse = zero, clouds = zero, diffuse_bump = zero, clouds_bump = zero
        cdef vf diffuse_slope = zero, clouds_slope = zero
        cdef int band, k
        for band in range(-1, self.model.fitted):
            by_escaping = self.by_stars.at[band] if band >= 0 else -self.by_absorbed
            direct = zero if band >= 0 else self.by_absorbed + self.by_starlight
            for k in range(self.model.ends[band] if band >= 0 else ALL_LIGHT, self.model.ends[band + 1]):
                by_leaving = by_escaping * column[k].through_diffuse
                by_depth = by_effective = -by_leaving * column[k].leaving
                if self.model.options.patchy:
                    by_depth *= reciprocal(splat(1) + patches * column[k].depth)
                    by_patches += by_depth * column[k].depth - by_effective * column[k].effective
                by_clouds = -by_leaving * column[k].through_clouds * inner[k]
                diffuse, diffuse_bump = diffuse + by_depth * column[k].diffuse, diffuse_bump + by_depth * column[k].bump
                clouds, clouds_bump = clouds + by_clouds * column[k].clouds, clouds_bump + by_clouds * column[k].bump
                diffuse_slope += by_depth * column[k].diffuse * column[k].octaves
                clouds_slope += by_clouds * column[k].clouds * column[k].octaves
                by_tilt += (by_leaving + direct) * outer[k] * column[k].tilt
                by_inner[k] = by_leaving * column[k].through_clouds + direct
                by_outer[k] = (by_leaving + direct) * (splat(1) + tilt * column[k].tilt)
        diffuse, clouds = diffuse + bump * diffuse_bump, clouds + bump * clouds_bump
        by[rows.tau_v], by[rows.mu] = mu * diffuse + (splat(1) - mu) * clouds, tau_v * (diffuse - clouds)
        by[rows.bump] = tau_v * (mu * diffuse_bump + (splat(1) - mu) * clouds_bump - splat(BUMP_IN_V) * by[rows.tau_v])
        by[rows.slope_ism] = splat(M_LN2) * tau_v * mu * diffuse_slope
        by[rows.slope_bc] = splat(M_LN2) * tau_v * (splat(1) - mu) * clouds_slope
        by[rows.tilt], by[rows.patchiness] = by_tilt, by_patches / patches
        by_inner[IONISING] = by_outer[IONISING] = zero

    cdef void reverse_nebulae(self) noexcept nogil:
        cdef const vf* value = self.model.values.at
        cdef const vf* nebula = self.model.nebulae.sums.at
        cdef const vf* part = self.model.nebulae.by_weight.at
        cdef const Rows* rows = &self.model.rows
        cdef vf* by = self.by_values.at
        cdef vf* by_inner = self.model.young.by_sums.at
        cdef vf* by_outer = self.model.old.by_sums.at
        cdef vf* by_sums = self.model.nebulae.by_sums.at
        cdef vf strength = value[rows.strength], inside = splat(0), outside = splat(0), share = self.model.gas_share
        cdef vf young = strength * self.model.young.sums.at[IONISING], old = strength * self.model.old.sums.at[IONISING]
        cdef int k, columns = self.model.ends[self.model.fitted]
        by_sums[SURVIVING] = by_sums[IONISING] = splat(0)
        for k in range(ALL_LIGHT, columns):
            by_sums[k] = young * by_inner[k] + old * by_outer[k]
            inside, outside = inside + nebula[k] * by_inner[k], outside + nebula[k] * by_outer[k]
        by_inner[IONISING], by_outer[IONISING] = strength * inside, strength * outside
        self.model.nebulae.reverse(columns)
        by[rows.strength], by[rows.lyman_alpha] = (part[0] + part[1] + part[2]) / strength, part[2] / value[rows.lyman_alpha]
        by[rows.log_u] = self.model.gas_slope * (part[1] / share - part[0] / (splat(1) - share))
        for k in range(3):
            by[rows.metallicity] += self.model.nebulae.by_place.at[k]

    cdef void reverse_stars(self) noexcept nogil:
        cdef const vf* value = self.model.values.at
        cdef const vf* of_bins = self.model.conditions.sums.at + BAND_CONDITIONS + 3 * self.model.bands
        cdef const Rows* rows = &self.model.rows
        cdef vf* by = self.by_values.at
        cdef int k, bins = self.model.bins, columns = self.model.ends[self.model.fitted]
        cdef vf by_log, by_ancient = splat(0), ancient = splat(1e-30), older = splat(0)
        self.model.young.by_sums.at[SURVIVING] = self.model.old.by_sums.at[SURVIVING] = self.likelihood.by_log_mass / (
            self.model.young.sums.at[SURVIVING] + self.model.old.sums.at[SURVIVING]
        )
        self.model.young.reverse(columns)
        self.model.old.reverse(columns)
        if self.model.options.old_uv:
            for k in range(bins):
                ancient += self.model.formed.at[k] * of_bins[k]
            by[rows.old_uv] = self.model.old.by_weight.at[bins] / value[rows.old_uv]
            by_ancient = self.model.old.by_weight.at[bins] / ancient
        for k in range(bins - 1, -1, -1):
            by_log = self.model.old.by_weight.at[k] + by_ancient * self.model.formed.at[k] * of_bins[k]
            by[rows.metallicity] += self.model.old.by_place.at[k]
            if k < self.model.options.cloud_bins:
                by_log += self.model.young.by_weight.at[k]
                by[rows.metallicity] += self.model.young.by_place.at[k]
            by[rows.rise] += by_log * of_bins[2 * bins + k]
            older += by_log
            if k:
                by[rows.steps + k - 1] = splat(-M_LN10) * older * value[rows.burstiness]
                by[rows.burstiness] -= splat(M_LN10) * older * value[rows.steps + k - 1]
            by_log *= splat(-M_LN10) * self.model.quenched.at[k]
            by[rows.quenching] += by_log
            by[rows.quenched_share] += by_log * (splat(1) - self.model.quenched.at[k])
        by[rows.quenched_share] *= splat(QUENCHING_SHARPNESS) * value[rows.quenching] / value[rows.quenched_share]
        by[rows.metallicity] *= self.model.metal_slope / value[rows.metallicity]
        by[rows.brightness] = splat(M_LN10) * (older - self.likelihood.by_log_mass)
