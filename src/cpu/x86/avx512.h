/* The vector vocabulary for AVX-512 (F, DQ, BW and VL): 32 registers of 512 bits, with masks. */
#ifndef WEFT_CPU_X86_AVX512_H
#define WEFT_CPU_X86_AVX512_H

#include "cpu/vector/real.h"

#include <immintrin.h>

typedef BY_TYPE(__m512, __m512d) vec;
typedef BY_TYPE(__mmask16, __mmask8) vec_mask;
#define WIDTH_PREFIX _mm512_

#include "cpu/x86/common.h"

#define COPIES_IN_KERNEL /* vector/copying.h, which wants panels several lines wide */

/* 24 sums, four vectors of b and one of a: 10 loads feed 24 FMAs. */
enum { PANEL_VECTORS = 4, DOT_WIDTH = 4 };
/* clang-format off */
#define OUTER_TILES(X)                                                                             \
    X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(6, 1) X(8, 1) X(12, 1)                               \
    X(1, 2) X(2, 2) X(3, 2) X(4, 2) X(5, 2) X(6, 2) X(8, 2) X(12, 2)                               \
    X(1, 3) X(2, 3) X(3, 3) X(4, 3) X(5, 3) X(6, 3) X(8, 3)                                        \
    X(1, 4) X(2, 4) X(3, 4) X(4, 4) X(5, 4) X(6, 4)
#define DOT_TILES(X)                                                                               \
    X(1, 1) X(4, 1) X(6, 1) X(8, 1) X(1, 2) X(2, 2) X(6, 2)                                        \
    X(1, 3) X(2, 3) X(6, 3) X(1, 4) X(2, 4) X(4, 4) X(6, 4)
/* clang-format on */

/* The FMA broadcasts x from memory, which halves the instructions where x is used but once. */
#define HAS_ELEMENT_FMA
INLINE vec vec_accumulate_element(const real *x, vec y, vec sum) {
    __asm__(BY_TYPE("vfmadd231ps %2%{1to16%}", "vfmadd231pd %2%{1to8%}") ", %1, %0"
            : "+v"(sum)
            : "v"(y), "m"(*x));
    return sum;
}

INLINE vec_mask first_lanes(int64_t count) {
    return (vec_mask)((1U << count) - 1);
}
INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    return INTRINSIC(mask_loadu)(rest, first_lanes(count), p);
}
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    INTRINSIC(mask_storeu)(p, first_lanes(count), v);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return BY_TYPE(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(x, y, _CMP_LT_OQ);
}
INLINE vec_mask vec_is_nan(vec x) {
    return BY_TYPE(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(x, x, _CMP_UNORD_Q);
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return INTRINSIC(mask_blend)(mask, no, yes);
}
INLINE vec vec_truncate(vec x) {
    return BY_TYPE(_mm512_roundscale_ps(x, _MM_FROUND_TRUNC),
                   _mm512_roundscale_pd(x, _MM_FROUND_TRUNC));
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    return (vec)BY_TYPE(_mm512_slli_epi32, _mm512_slli_epi64)((__m512i)x, MANTISSA_BITS);
}
INLINE real vec_sum(vec x) {
    return sum_of_256_bits(BY_TYPE(_mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1),
                                   _mm512_castpd512_pd256(x) + _mm512_extractf64x4_pd(x, 1)));
}

/* Two quarters of x and then two of y. */
#define QUARTERS BY_TYPE(_mm512_shuffle_f32x4, _mm512_shuffle_f64x2)

INLINE four_reals vec_four_sums(const vec *x) {
    const vec first = vec_add(QUARTERS(x[0], x[1], 0x44), QUARTERS(x[0], x[1], 0xEE));
    const vec second = vec_add(QUARTERS(x[2], x[3], 0x44), QUARTERS(x[2], x[3], 0xEE));
    vec sums = vec_add(QUARTERS(first, second, 0x88), QUARTERS(first, second, 0xDD));
#if REAL_BITS == 32
    sums = vec_add(sums, _mm512_permute_ps(sums, 0x4E));
    sums = vec_add(sums, vec_swap_pairs(sums));
    return _mm512_castps512_ps128(_mm512_permutexvar_ps(_mm512_set4_epi32(12, 8, 4, 0), sums));
#else
    sums = vec_add(sums, vec_swap_pairs(sums));
    return _mm512_castpd512_pd256(_mm512_permutexvar_pd(_mm512_set4_epi64(6, 4, 2, 0), sums));
#endif
}

/* Each round zips row i with row i + LANES / 2, which rotates the bits of (row, column) by one. */
INLINE void vec_transpose(vec *rows) {
#if REAL_BITS == 32
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
#else
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_add_epi64(low, _mm512_set1_epi64(LANES / 2));
#endif
    UNROLL
    for (int round = 0; round < BY_TYPE(4, 3); round++) {
        vec zipped[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            zipped[i] =
                INTRINSIC(permutex2var)(rows[i / 2], i % 2 ? high : low, rows[i / 2 + LANES / 2]);
        }
        UNROLL
        for (int i = 0; i < LANES; i++) {
            rows[i] = zipped[i];
        }
    }
}

#if REAL_BITS == 32
#include "cpu/x86/avx512_conversions.h"
#endif

#endif
