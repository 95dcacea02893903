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
    /* A few lanes go together, because they mostly want rows that are close. */
    enum { TOGETHER = LANES == 16 ? 4 : 2 };
    for (int lane = 0; lane < LANES; lane += TOGETHER) {
        vf partial[TOGETHER][4] = {{{0}}};
        for (int term = 0; term < terms; term++) UNROLLED for (int j = 0; j < TOGETHER; j++) {
            const float *row = table + ((const int32_t *)(rows + term))[lane + j];
            vf low = splat(((const float *)(lower + term))[lane + j]);
            vf high = splat(((const float *)(upper + term))[lane + j]);
            UNROLLED for (int k = 0; k < count; k++)
                partial[j][k] = partial[j][k] + low * load(row + k * LANES) + high * load(row + stride + k * LANES);
        }
        UNROLLED for (int j = 0; j < TOGETHER; j++)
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

/* The total of each of LANES vectors, one to a lane. */
static inline __attribute__((always_inline)) vf totals(const vf *vectors) {
    vf x[LANES];
    _Pragma("GCC unroll 16") EACH_LANE x[lane] = vectors[lane];
    UNROLLED for (int size = 1; size < LANES; size *= 2)
        _Pragma("GCC unroll 8") for (int k = 0; k < LANES; k += 2 * size) {
            vm upper = upper_lanes(size);
            x[k] = where(upper, x[k + size], x[k]) + exchanged(where(upper, x[k], x[k + size]), size);
        }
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
#define ADD_PRODUCTS(count) add_products(partial, by_sums + done, table + done, stride, rows + start, some, count, !done)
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
