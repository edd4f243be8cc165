/* The part of the vocabulary that AVX2 and AVX-512 spell alike but for WIDTH_PREFIX. */
#ifndef WEFT_CPU_X86_COMMON_H
#define WEFT_CPU_X86_COMMON_H

#define INTRINSIC(name) PASTE(WIDTH_PREFIX, name, BY_TYPE(_ps, _pd))
#define INTEGER(name) PASTE(WIDTH_PREFIX, name, )

#define FETCHES_BY_PANEL /* vector/by_panel.h, which pays wherever it has been timed */

#define HAS_FOUR_SUMS
typedef BY_TYPE(__m128, __m256d) four_reals;

enum { LANES = sizeof(vec) / sizeof(real), FUSED = true, FMAS_PER_CYCLE = 2, SPIN_CHAINS = 12 };

INLINE real real_fma(real x, real y, real z) {
    return BY_TYPE(__builtin_fmaf, __builtin_fma)(x, y, z);
}
INLINE vec vec_splat(real x) {
    return INTRINSIC(set1)(x);
}
INLINE vec vec_load(const real *p) {
    return INTRINSIC(loadu)(p);
}
INLINE void vec_store(real *p, vec v) {
    INTRINSIC(storeu)(p, v);
}
INLINE vec vec_add(vec x, vec y) {
    return INTRINSIC(add)(x, y);
}
INLINE vec vec_sub(vec x, vec y) {
    return INTRINSIC(sub)(x, y);
}
INLINE vec vec_mul(vec x, vec y) {
    return INTRINSIC(mul)(x, y);
}
INLINE vec vec_div(vec x, vec y) {
    return INTRINSIC(div)(x, y);
}
INLINE vec vec_fma(vec x, vec y, vec z) {
    return INTRINSIC(fmadd)(x, y, z);
}

/* Given the intrinsic, GCC picks forms that move the sums between registers, and then spills. */
INLINE vec vec_accumulate(vec x, vec y, vec sum) {
    __asm__(BY_TYPE("vfmadd231ps", "vfmadd231pd") " %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
}

/* These instructions return their second operand for a NaN or a tie. */
INLINE vec vec_at_least(vec x, vec bound) {
    return INTRINSIC(max)(bound, x);
}
INLINE vec vec_at_most(vec x, vec bound) {
    return INTRINSIC(min)(bound, x);
}

INLINE vec vec_with_sign(vec x, vec sign) {
    const vec sign_bit = vec_splat((real)-0.0);
    return INTRINSIC(or)(INTRINSIC(andnot)(sign_bit, x), INTRINSIC(and)(sign_bit, sign));
}

/* Adds the upper half to the lower, until one lane is left. */
INLINE real sum_of_256_bits(BY_TYPE(__m256, __m256d) x) {
#if REAL_BITS == 32
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    const __m128 two = _mm_add_ps(four, _mm_shuffle_ps(four, four, 0x4E));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
#else
    const __m128d two = _mm_add_pd(_mm256_castpd256_pd128(x), _mm256_extractf128_pd(x, 1));
    return _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)));
#endif
}

INLINE vec vec_swap_pairs(vec x) {
    return INTRINSIC(permute)(x, BY_TYPE(0xB1, 0x55 >> (8 - LANES)));
}

#endif
