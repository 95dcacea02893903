/* Functions of one value in each lane, look-ups and random numbers, on the vectors of simd.h. */

typedef uint32_t vu __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define UNROLLED _Pragma("GCC unroll 4")

static inline vf vabs(vf x) { return (vf)((vi)x & 0x7fffffff); }
static inline vf clip(vf x, float low, float high) { return vmin(vmax(x, splat(low)), splat(high)); }

/* ln(x) to 1e-5 of itself. */
static inline vf vlog(vf x) {
#if LANES == 16
    vf f = _mm512_getmant_ps(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_zero) - 1.0f, f2 = f * f;
    vf p = (0.99999764f - 0.49987657f * f) + f2 * ((0.33355645f - 0.25614388f * f) + f2 * (0.20486665f - 0.10593877f * f));
    return _mm512_getexp_ps(vmax(x, splat(1e-37f)) * (4 / 3.0f)) * 0.69314718f + f * p;
#else
    return vlog2(x) * 0.69314718f;
#endif
}

static inline vf log_1p(vf x) { return where(less(x, splat(0.003f)), x - 0.5f * x * x, vlog(1 + x)); }

/* 1 / x to 1e-4. */
#if LANES == 16
static inline vf reciprocal(vf x) { return _mm512_rcp14_ps(x); }
#else
static inline vf reciprocal(vf x) { return 1 / x; }
#endif

static inline vf vsqrt(vf x) {
#ifdef X86
    return X86(sqrt_ps)(x);
#else
    EACH_LANE x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

/* 2^x to 1e-5, and exactly 1 at zero. */
static inline vf vexp2(vf x) {
#if LANES == 16
    vf n = _mm512_roundscale_ps(x, 0), f = x - n;
#else
    x = clip(x, -120, 120);
    vf n = x + 12582912.0f, f = x - (n - 12582912.0f);
#endif
    vf p = 1.0f + f * (0.69313667f + f * (0.24022353f + f * (0.05583917f + f * 0.00966606f)));
#if LANES == 16
    return _mm512_scalef_ps(p, n);
#else
    return (vf)((vu)p + ((vu)n << 23));
#endif
}
static inline vf vexp(vf x) { return vexp2(x * 1.44269504f); }

/* The four coefficients of one of 32 cubics in each lane. The table has them by power, and then again by cubic. */
static inline void look_up_cubics(const float *table, vi cubic, vf *powers) {
#if LANES == 16
    UNROLLED for (int k = 0; k < 4; k++)
        powers[k] = _mm512_permutex2var_ps(load(table + 32 * k), (__m512i)cubic, load(table + 32 * k + 16));
#else
    const float *cubics = table + 4 * 32;
    UNROLLED for (int k = 0; k < 4; k++)
#if LANES == 8
        powers[k] = _mm256_set_m128(_mm_loadu_ps(cubics + 4 * cubic[k + 4]), _mm_loadu_ps(cubics + 4 * cubic[k]));
#else
        powers[k] = load(cubics + 4 * cubic[k]);
#endif
    exchange_blocks(powers, 4, 1), exchange_blocks(powers, 4, 2);
#endif
}

/* Linear interpolation in a table of `size` entries, and its first or last entry beyond them. */
static inline vf interpolate(const float *table, int size, vf place, vf *slope) {
    vf inside = clip(place, 0, size - 1);
    vi below = to_int(vmin(inside, splat(size - 2)));
    vf low, high;
    EACH_LANE low[lane] = table[below[lane]], high[lane] = table[below[lane] + 1];
    *slope = only(equal(inside, place), high - low);
    return low + (inside - to_float(below)) * (high - low);
}

/* Do a step for up to four vectors of columns. Their number is a constant in each branch, so the loops unroll. */
#define WITH_CONSTANT_COUNT(step, columns) \
    if ((columns) <= LANES) step(1); else if ((columns) <= 2 * LANES) step(2); \
    else if ((columns) <= 3 * LANES) step(3); else step(4);

/* For each lane, the sum over some terms of `lower` times the row at an offset in a table and `upper` times the next row.
 * Here alone the vectors run along the rows, `count` of them, so that lanes may want different rows for nothing. */
static inline __attribute__((always_inline)) void add_terms(
    vf *sums, const float *table, long stride, const vi *rows, const vf *lower, const vf *upper, int terms, int count) {
    /* As many lanes go together as the registers hold, so that no sum waits for itself. */
    const int together = LANES == 16 || count < 4 ? 4 : 2;
    for (int lane = 0; lane < LANES; lane += together) {
        vf partial[4][4] = {{{0}}};
        for (int term = 0; term < terms; term++) UNROLLED for (int j = 0; j < together; j++) {
            const float *row = table + ((const int32_t *)(rows + term))[lane + j];
            vf low = splat(((const float *)(lower + term))[lane + j]);
            vf high = splat(((const float *)(upper + term))[lane + j]);
            UNROLLED for (int k = 0; k < count; k++)
                partial[j][k] = partial[j][k] + low * load(row + k * LANES) + high * load(row + stride + k * LANES);
        }
        UNROLLED for (int j = 0; j < together; j++)
            UNROLLED for (int k = 0; k < count; k++) sums[k * LANES + lane + j] = partial[j][k];
    }
}

/* The same for the first `columns` of the table, with one vector for each column. It writes whole vectors of them. */
static void sum_terms(
    vf *sums, int columns, const float *table, long stride, const vi *rows, const vf *lower, const vf *upper, int terms) {
    for (int done = 0; done < columns; done += 4 * LANES) {
#define ADD_TERMS(count) add_terms(sums + done, table + done, stride, rows, lower, upper, terms, count)
        WITH_CONSTANT_COUNT(ADD_TERMS, columns - done)
    }
    for (int done = 0; done < columns; done += LANES) transpose(sums + done);
}

static inline __attribute__((always_inline)) void add_blocks(vf *x, int size) {
    vm upper = upper_lanes(size);
    _Pragma("GCC unroll 8") for (int k = 0; k + size < LANES; k += 2 * size)
        x[k] = where(upper, x[k + size], x[k]) + exchanged(where(upper, x[k], x[k + size]), size);
}

/* The total of each of LANES vectors, one to a lane. */
static inline __attribute__((always_inline)) vf totals(const vf *vectors) {
    vf x[LANES];
    _Pragma("GCC unroll 16") EACH_LANE x[lane] = vectors[lane];
    add_blocks(x, 1), add_blocks(x, 2), add_blocks(x, 4), add_blocks(x, 8);
    return x[0];
}

/* For each lane and term, add the products of `count` vectors of derivatives with the term's two rows. */
static inline __attribute__((always_inline)) void add_products(
    vf *partial, const vf *by_sums, const float *table, long stride, const vi *rows, int terms, int count, int first) {
    EACH_LANE {
        vf by[4];
        UNROLLED for (int k = 0; k < count; k++) by[k] = by_sums[k * LANES + lane];
        for (int term = 0; term < terms; term++) UNROLLED for (int next = 0; next < 2; next++) {
            const float *row = table + ((const int32_t *)(rows + term))[lane] + next * stride;
            vf *to = partial + (2 * term + next) * LANES + lane, sum = by[0] * load(row);
            UNROLLED for (int k = 1; k < count; k++) sum += by[k] * load(row + k * LANES);
            if (!first) sum += *to;
            *to = sum;
        }
    }
}

/* The reverse of `sum_terms`: from derivatives by the sums, which are overwritten, to those by `lower` and `upper`. */
static void reverse_terms(
    vf *by_sums, int columns, const float *table, long stride, const vi *rows, vf *by_lower, vf *by_upper, int terms) {
    enum { TOGETHER = 5 };  /* terms, whose partial sums stay in the nearest cache */
    vf partial[2 * TOGETHER * LANES] __attribute__((aligned(4 * LANES)));
    for (int done = 0; done < columns; done += LANES) transpose(by_sums + done);
    for (int start = 0; start < terms; start += TOGETHER) {
        int some = terms - start < TOGETHER ? terms - start : TOGETHER;
        for (int done = 0; done < columns; done += 4 * LANES) {
#define ADD_PRODUCTS(count) done \
    ? add_products(partial, by_sums + done, table + done, stride, rows + start, some, count, 0) \
    : add_products(partial, by_sums, table, stride, rows + start, some, count, 1)
            WITH_CONSTANT_COUNT(ADD_PRODUCTS, columns - done)
        }
        for (int term = 0; term < some; term++) {
            by_lower[start + term] = totals(partial + 2 * term * LANES);
            by_upper[start + term] = totals(partial + (2 * term + 1) * LANES);
        }
    }
}

/* Uniform in (0, 1), from a xoshiro128+ generator in each lane (Blackman & Vigna 2021), whose state is four vectors. */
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
        vf radius = vsqrt(2 * vabs(vlog(uniform(s))));
        vf half = (uniform(s) - 0.5f) * 3.14159265f, square = half * half;
        vf sine = half * (0.99999660f + square * (-0.16664824f + square * (0.00830629f - square * 0.00018363f)));
        vf cosine = 0.9999933f + square * (-0.4999125f + square * (0.0414877f - square * 0.0012712f));
        out[k] = radius * (cosine * cosine - sine * sine), out[k + 1] = radius * 2 * sine * cosine;
    }
    for (int k = 0; k < 4; k++) state[k] = s[k];
}
