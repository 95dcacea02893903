/* Vectors of floats, as wide as the instruction set that this build is compiled for.
 * Arithmetic on them is ordinary C (a GCC and Clang extension); these are the operations that C lacks. */
#include <stdint.h>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define INSTRUCTION_SET "avx512"
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define LANES 8
#define INSTRUCTION_SET "avx2"
#define X86(name) _mm256_##name
#else
#define LANES 4
#define INSTRUCTION_SET "baseline"
#if defined(__SSE2__)
#define X86(name) _mm_##name
#endif
#endif

typedef float vf __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t vi __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

static inline vf splat(float x) { return x - (vf){0}; }
static inline vf load(const float *from) { return *(const vf *)from; }
static inline void store(float *to, vf x) { *(vf *)to = x; }
static inline vi to_int(vf x) { return __builtin_convertvector(x, vi); }
static inline vf to_float(vi x) { return __builtin_convertvector(x, vf); }
static inline void store_int(int *to, vf x) { *(vi *)to = to_int(x); }
static inline vf from_bits(vi x) { return (vf)x; }
static inline vf whole(vf x) { return to_float(to_int(x)); }
static inline vf lane_numbers(void) { vf x; EACH_LANE x[lane] = lane; return x; }
static inline int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
static inline int count_bits(unsigned bits) { return __builtin_popcount(bits); }
static inline __attribute__((always_inline)) void prefetch_floats(const float *from, int count) {
    for (int k = 0; k < count; k += 16) __builtin_prefetch(from + k);
    __builtin_prefetch(from + count - 1);
}

/* A mask chooses lanes, and `lane_bits` has one bit for each. `exchanged` swaps blocks of `size` lanes with
 * their neighbours, and `upper_lanes` chooses the second block of each two. */
#if LANES == 16
typedef __mmask16 vm;
static inline vm less(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OS); }
static inline vm equal(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
static inline vf where(vm mask, vf yes, vf no) { return _mm512_mask_mov_ps(no, mask, yes); }
static inline vf only(vm mask, vf x) { return _mm512_maskz_mov_ps(mask, x); }
static inline unsigned lane_bits(vm mask) { return mask; }
static inline vm upper_lanes(int size) { return 0xffff - 0xffff / ((1 << size) + 1); }
static inline vf exchanged(vf x, int size) {
    if (size < 4) return size == 1 ? _mm512_permute_ps(x, 0xb1) : _mm512_permute_ps(x, 0x4e);
    return size == 4 ? _mm512_shuffle_f32x4(x, x, 0xb1) : _mm512_shuffle_f32x4(x, x, 0x4e);
}
#else
typedef vi vm;
static inline vm less(vf a, vf b) { return a < b; }
static inline vm equal(vf a, vf b) { return a == b; }
static inline vf only(vm mask, vf x) { return (vf)(mask & (vi)x); }
static inline unsigned lane_bits(vm mask) {
#ifdef X86
    return X86(movemask_ps)((vf)mask);
#else
    unsigned bits = 0;
    EACH_LANE bits |= mask[lane] & 1u << lane;
    return bits;
#endif
}
static inline vm upper_lanes(int size) { return (to_int(lane_numbers()) & size) != 0; }
#if LANES == 8
static inline vf where(vm mask, vf yes, vf no) { return _mm256_blendv_ps(no, yes, (vf)mask); }
static inline vf exchanged(vf x, int size) {
    if (size < 4) return size == 1 ? _mm256_permute_ps(x, 0xb1) : _mm256_permute_ps(x, 0x4e);
    return _mm256_permute2f128_ps(x, x, 1);
}
#else
static inline vf where(vm mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
static inline vf exchanged(vf x, int size) { vf y; EACH_LANE y[lane] = x[lane ^ size]; return y; }
#endif
#endif

/* Add x, rounded to whole numbers, to doubles. Such sums are exact below 2^53, whatever their order. */
typedef double vd __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
static inline void add_whole(double *to, vf x) { *(vd *)to += (__builtin_convertvector(x, vd) + 0x1p52) - 0x1p52; }

#ifdef X86
static inline vf vmin(vf a, vf b) { return X86(min_ps)(a, b); }
static inline vf vmax(vf a, vf b) { return X86(max_ps)(a, b); }
/* Denormal results are very slow on some processors, and far below anything that counts here. */
static inline unsigned flush_denormals(void) { unsigned was = _mm_getcsr(); _mm_setcsr(was | 0x8000); return was; }
static inline void restore_denormals(unsigned was) { _mm_setcsr(was); }
#else
static inline vf vmin(vf a, vf b) { return where(a < b, a, b); }
static inline vf vmax(vf a, vf b) { return where(a > b, a, b); }
static inline unsigned flush_denormals(void) { return 0; }
static inline void restore_denormals(unsigned was) { (void)was; }
#endif

/* Combine the lanes in pairs, then in fours, and so on. */
static inline vf add(vf a, vf b) { return a + b; }
#define FOLD(join, x) x = join(x, exchanged(x, 1)); x = join(x, exchanged(x, 2)); \
    if (LANES > 4) x = join(x, exchanged(x, 4 % LANES)); \
    if (LANES > 8) x = join(x, exchanged(x, 8 % LANES));
static inline float total(vf x) { FOLD(add, x) return x[0]; }
static inline float least(vf x) { FOLD(vmin, x) return x[0]; }
static inline float greatest(vf x) { FOLD(vmax, x) return x[0]; }

/* Where each lane begins, if lanes of these lengths are laid end to end from an offset. */
static inline vf lane_starts(vf lengths, float offset) {
    vf starts = splat(offset);
    _Pragma("GCC unroll 4") for (int size = 1; size < LANES; size *= 2) {
        vf other = exchanged(lengths, size);
        starts += only(upper_lanes(size), other);
        lengths += other;
    }
    return starts;
}

/* Turn LANES vectors from rows into columns. */
static inline __attribute__((always_inline)) void exchange_blocks(vf *rows, int count, int size) {
    vm upper = upper_lanes(size);
    _Pragma("GCC unroll 16") for (int k = 0; k < count; k++) if (!(k & size) && size < count) {
        vf first = rows[k], second = rows[k + size];
        rows[k] = where(upper, exchanged(second, size), first);
        rows[k + size] = where(upper, second, exchanged(first, size));
    }
}
static inline __attribute__((always_inline)) void transpose(vf *rows) {
    exchange_blocks(rows, LANES, 1), exchange_blocks(rows, LANES, 2);
    exchange_blocks(rows, LANES, 4), exchange_blocks(rows, LANES, 8);
}

/* Store the chosen lanes side by side and return their number. A whole vector may be overwritten. */
#if LANES == 8
static int32_t chosen_lanes[256][8];
__attribute__((constructor)) static void tabulate_chosen_lanes(void) {
    for (int bits = 0, n = 0; bits < 256; bits++, n = 0)
        EACH_LANE if (bits >> lane & 1) chosen_lanes[bits][n++] = lane;
}
#endif
static inline int store_chosen(float *to, vf x, unsigned bits) {
#if LANES == 16
    store(to, _mm512_maskz_compress_ps(bits, x));
    return __builtin_popcount(bits);
#elif LANES == 8
    store(to, _mm256_permutevar8x32_ps(x, (__m256i) * (vi *)chosen_lanes[bits]));
    return __builtin_popcount(bits);
#else
    int n = 0;
    EACH_LANE { to[n] = x[lane]; n += bits >> lane & 1; }
    return n;
#endif
}

/* exp(-x / 2) to 2e-7, capped at 2^60, and zero below 2^-120. */
static inline vf likelihood(vf x) {
    vf power = vmin(vmax(x * -0.72134752f, splat(-121)), splat(60));
    vi n = to_int(power + 127.5f);
    vf f = power - to_float(n - 127), f2 = f * f;
    vf p = (1.00000007f + 0.693146949f * f)
        + f2 * ((0.240221216f + 0.0555074268f * f) + f2 * (0.0096754694f + 0.00132669799f * f));
    return only(less(splat(-120), power), p * (vf)(n << 23));
}

/* log2(x) to 1e-6, and -127 for zero. */
static inline vf vlog2(vf x) {
    vi n = ((vi)x - 0x3f3504f3) >> 23;
    vf f = (vf)((vi)x - n * (1 << 23)) - 1.0f, f2 = f * f;
    vf p = (1.44269653f - 0.721359697f * f) + f2 * ((0.480611094f - 0.359545971f * f)
        + f2 * ((0.296180764f - 0.267774533f * f) + f2 * 0.167697055f));
    return to_float(n) + f * p;
}

/* The entries of a table of eight, which is padded to sixteen, at these places. */
static inline vf look_up(const float *table, vi places) {
#if LANES == 16
    return _mm512_permutexvar_ps((__m512i)places, load(table));
#elif LANES == 8
    return _mm256_permutevar8x32_ps(load(table), (__m256i)places);
#else
    vf x;
    EACH_LANE x[lane] = table[places[lane] & 7];
    return x;
#endif
}

#if defined(__x86_64__)
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define HAS_AVX512 (HAS_AVX2 && __builtin_cpu_supports("avx512f"))
#else
#define HAS_AVX2 0
#define HAS_AVX512 0
#endif

#ifdef _OPENMP
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#endif
