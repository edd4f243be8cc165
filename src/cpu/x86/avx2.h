/* The vector vocabulary for AVX2 with FMA and F16C: 16 registers of 256 bits. */
#ifndef WEFT_CPU_X86_AVX2_H
#define WEFT_CPU_X86_AVX2_H

#include "cpu/vector/real.h"

#include <immintrin.h>

typedef BY_TYPE(__m256, __m256d) vec;
typedef vec vec_mask;
#define WIDTH_PREFIX _mm256_

#include "cpu/x86/common.h"

/* Twelve sums, two vectors of b and one of a: 8 loads feed 12 FMAs. */
enum { PANEL_VECTORS = 2, DOT_WIDTH = 4 };
/* clang-format off */
#define OUTER_TILES(X)                                                                             \
    X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(6, 1) X(8, 1) X(12, 1)                               \
    X(1, 2) X(2, 2) X(3, 2) X(4, 2) X(5, 2) X(6, 2)
#define DOT_TILES(X)                                                                               \
    X(1, 1) X(4, 1) X(6, 1) X(8, 1) X(1, 2) X(2, 2) X(6, 2)                                        \
    X(1, 3) X(4, 3) X(1, 4) X(3, 4)
/* clang-format on */

INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    const __m256i words = _mm256_set1_epi32((int)count * BY_TYPE(1, 2));
    const __m256i wanted = _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return INTRINSIC(or)(INTRINSIC(maskload)(p, wanted), INTRINSIC(andnot)((vec)wanted, rest));
}

/* In pieces, because a masked store takes some 40 micro-operations on AMD's cores. */
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    const int64_t bytes = count * (int64_t)sizeof(real);
    if (bytes == sizeof v) {
        vec_store(p, v);
        return;
    }
    char *to = (char *)p;
    __m128i part = _mm256_castsi256_si128((__m256i)v);
    if (bytes & 16) {
        _mm_storeu_si128((__m128i *)to, part);
        part = _mm256_extracti128_si256((__m256i)v, 1);
        to += 16;
    }
    if (bytes & 8) {
        _mm_storel_epi64((__m128i *)to, part);
        part = _mm_unpackhi_epi64(part, part);
        to += 8;
    }
    if (bytes & 4)
        _mm_store_ss((float *)to, (__m128)part);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return BY_TYPE(_mm256_cmp_ps, _mm256_cmp_pd)(x, y, _CMP_LT_OQ);
}
INLINE vec_mask vec_is_nan(vec x) {
    return BY_TYPE(_mm256_cmp_ps, _mm256_cmp_pd)(x, x, _CMP_UNORD_Q);
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return INTRINSIC(blendv)(no, yes, mask);
}
INLINE vec vec_truncate(vec x) {
    return BY_TYPE(_mm256_round_ps(x, _MM_FROUND_TRUNC), _mm256_round_pd(x, _MM_FROUND_TRUNC));
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    return (vec)BY_TYPE(_mm256_slli_epi32, _mm256_slli_epi64)((__m256i)x, MANTISSA_BITS);
}

INLINE real vec_sum(vec x) {
    return sum_of_256_bits(x);
}

/* The sum of x's halves, and then that of y's. */
INLINE vec add_halves(vec x, vec y) {
    return vec_add((vec)_mm256_blend_ps((__m256)x, (__m256)y, 0xF0),
                   (vec)_mm256_permute2f128_ps((__m256)x, (__m256)y, 0x21));
}

#if REAL_BITS == 32

INLINE four_reals vec_four_sums(const vec *x) {
    const vec even = add_halves(x[0], x[2]), odd = add_halves(x[1], x[3]);
    const vec pairs =
        vec_add(_mm256_shuffle_ps(even, odd, 0x44), _mm256_shuffle_ps(even, odd, 0xEE));
    const four_reals low = _mm256_castps256_ps128(pairs), high = _mm256_extractf128_ps(pairs, 1);
    return _mm_add_ps(_mm_shuffle_ps(low, high, 0x88), _mm_shuffle_ps(low, high, 0xDD));
}

/* Transposes the 4x4 square in each 128-bit half of four rows. */
INLINE void transpose_halves(vec *rows) {
    const vec low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
    const vec high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    const vec low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    const vec high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    rows[1] = _mm256_shuffle_ps(low01, low23, 0xEE);
    rows[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    rows[3] = _mm256_shuffle_ps(high01, high23, 0xEE);
}

#include "cpu/x86/avx2_conversions.h"

#else

INLINE four_reals vec_four_sums(const vec *x) {
    const vec even = add_halves(x[0], x[2]), odd = add_halves(x[1], x[3]);
    return vec_add(_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd));
}

INLINE void transpose_halves(vec *rows) {
    const vec low = _mm256_unpacklo_pd(rows[0], rows[1]);
    rows[1] = _mm256_unpackhi_pd(rows[0], rows[1]);
    rows[0] = low;
}

#endif

INLINE void vec_transpose(vec *rows) {
    enum { HALF = LANES / 2 };
    transpose_halves(rows);
    transpose_halves(rows + HALF);
    UNROLL
    for (int i = 0; i < HALF; i++) {
        const __m256i top = (__m256i)rows[i], bottom = (__m256i)rows[i + HALF];
        rows[i] = (vec)_mm256_permute2x128_si256(top, bottom, 0x20);
        rows[i + HALF] = (vec)_mm256_permute2x128_si256(top, bottom, 0x31);
    }
}

#endif
