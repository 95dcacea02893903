/* Functions of one value in each lane, look-ups and random numbers, on the vectors of simd.h. */

static inline vf vabs(vf x) { return (vf)((vi)x & 0x7fffffff); }
static inline vf clip(vf x, float low, float high) { return vmin(vmax(x, splat(low)), splat(high)); }
static inline vf vlog(vf x) { return vlog2(x) * 0.69314718f; }

static inline vf log_1p(vf x) { return where(less(x, splat(0.003f)), x - 0.5f * x * x, vlog(1 + x)); }

static inline vf vsqrt(vf x) {
#ifdef X86
    return X86(sqrt_ps)(x);
#else
    EACH_LANE x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

/* exp(x) to 3e-7. It stays between 1e-35 and 1e35, so that no product of it is NaN. */
static inline vf vexp(vf x) {
    vf power = clip(x, -80, 80) * 1.44269504f, rounded = power + 12582912.0f, f = power - (rounded - 12582912.0f);
    vf p = 1.00000007f + f * (0.69314697f + f * (0.2402212f + f * (0.05550713f + f * (0.00967554f + f * 0.00132765f))));
    return (vf)((vi)p + (vi)rounded * (1 << 23));
}

/* The entries at these places of a table of 32. */
static inline vf look_up_32(const float *table, vi places) {
#if LANES == 16
    return _mm512_permutex2var_ps(load(table), (__m512i)places, load(table + 16));
#elif LANES == 8
    vf odd = (vf)(places << 28), late = (vf)(places << 27);
    return _mm256_blendv_ps(_mm256_blendv_ps(look_up(table, places), look_up(table + 8, places), odd),
                            _mm256_blendv_ps(look_up(table + 16, places), look_up(table + 24, places), odd), late);
#else
    vf x;
    EACH_LANE x[lane] = table[places[lane]];
    return x;
#endif
}

/* Linear interpolation in a table of `size` entries, and its first or last entry beyond them. */
static inline vf interpolate(const float *table, int size, vf place) {
    place = clip(place, 0, size - 1);
    vi below = to_int(vmin(place, splat(size - 2)));
    vf low, high;
    EACH_LANE low[lane] = table[below[lane]], high[lane] = table[below[lane] + 1];
    return low + (place - to_float(below)) * (high - low);
}

/* For each lane, the sum over some terms of `lower` times a row of a table and `upper` times the next row.
 * Here alone the vectors run along the rows, `count` of them, so that lanes may want different rows for nothing. */
static inline __attribute__((always_inline)) void add_terms(
    vf *sums, const float *table, long stride, const vi *rows, const vf *lower, const vf *upper, int terms, int count) {
    EACH_LANE {
        vf first[4] = {{0}}, second[4] = {{0}};
        for (int term = 0; term < terms; term++) {
            const float *row = table + ((const int32_t *)(rows + term))[lane] * stride;
            vf low = splat(((const float *)(lower + term))[lane]), high = splat(((const float *)(upper + term))[lane]);
            _Pragma("GCC unroll 4") for (int k = 0; k < count; k++) {
                first[k] += low * load(row + k * LANES);
                second[k] += high * load(row + stride + k * LANES);
            }
        }
        _Pragma("GCC unroll 4") for (int k = 0; k < count; k++) sums[k * LANES + lane] = first[k] + second[k];
    }
}

/* The same for the first `columns` of the table, with one vector for each column. It writes whole vectors of them. */
static void sum_terms(
    vf *sums, int columns, const float *table, long stride, const vi *rows, const vf *lower, const vf *upper, int terms) {
    for (int done = 0; done < columns; done += 4 * LANES) {
        int count = (columns - done + LANES - 1) / LANES;
        if (count == 1) add_terms(sums + done, table + done, stride, rows, lower, upper, terms, 1);
        else if (count == 2) add_terms(sums + done, table + done, stride, rows, lower, upper, terms, 2);
        else if (count == 3) add_terms(sums + done, table + done, stride, rows, lower, upper, terms, 3);
        else add_terms(sums + done, table + done, stride, rows, lower, upper, terms, 4);
    }
    for (int done = 0; done < columns; done += LANES) transpose(sums + done);
}

/* Uniform in (0, 1), from a xoshiro128+ generator in each lane (Blackman & Vigna 2021), whose state is four vectors. */
typedef uint32_t vu __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
static inline vf uniform(vf *state) {
    vu *s = (vu *)state, bits = s[0] + s[3], shifted = s[1] << 9;
    s[2] ^= s[0], s[3] ^= s[1], s[1] ^= s[2], s[0] ^= s[3], s[2] ^= shifted;
    s[3] = s[3] << 11 | s[3] >> 21;
    return (to_float((vi)(bits >> 9)) + 0.5f) * 0x1p-23f;
}

/* `count` standard normal variates in each lane, or one more if that is odd (Box & Muller 1958). */
static inline void normals(vf *state, vf *out, int count) {
    vf s[4] = {state[0], state[1], state[2], state[3]};
    for (int k = 0; k < count; k += 2) {
        vf radius = vsqrt(vabs(vlog2(uniform(s))) * 1.38629436f);
        vf half = (uniform(s) - 0.5f) * 3.14159265f, square = half * half;
        vf sine = half * (0.99999660f + square * (-0.16664824f + square * (0.00830629f - square * 0.00018363f)));
        vf cosine = 0.9999933f + square * (-0.4999125f + square * (0.0414877f - square * 0.0012712f));
        out[k] = radius * (cosine * cosine - sine * sine), out[k + 1] = radius * 2 * sine * cosine;
    }
    for (int k = 0; k < 4; k++) state[k] = s[k];
}
