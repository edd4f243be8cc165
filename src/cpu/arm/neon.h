/* The vector vocabulary for AArch64's NEON: 32 registers of 128 bits. */
#ifndef WEFT_CPU_ARM_NEON_H
#define WEFT_CPU_ARM_NEON_H

#include "cpu/vector/real.h"

#include <arm_neon.h>

typedef BY_TYPE(float32x4_t, float64x2_t) vec;
typedef BY_TYPE(uint32x4_t, uint64x2_t) vec_mask;
#define INTRINSIC(name) BY_TYPE(name##_f32, name##_f64)

enum { LANES = sizeof(vec) / sizeof(real), FUSED = true, FMAS_PER_CYCLE = 2, SPIN_CHAINS = 24 };

/* 24 sums, six vectors of a and two of b: 22 loads feed 96 FMAs, and a row of b is a cache line. */
enum { PANEL_VECTORS = 4, DOT_WIDTH = 4 };
/* clang-format off */
#define OUTER_TILES(X)                                                                             \
    X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(6, 1) X(12, 1)                                       \
    X(1, 2) X(2, 2) X(3, 2) X(4, 2) X(5, 2) X(6, 2) X(8, 2)                                        \
    X(1, 3) X(2, 3) X(3, 3) X(4, 3) X(5, 3) X(6, 3)                                                \
    X(1, 4) X(2, 4) X(3, 4) X(4, 4) X(5, 4) X(6, 4)
#define DOT_TILES(X)                                                                               \
    X(1, 1) X(4, 1) X(8, 1) X(1, 2) X(2, 2) X(6, 2) X(1, 3) X(2, 3) X(6, 3) X(1, 4) X(2, 4) X(4, 4)
/* clang-format on */
#define OWN_OUTER_TERMS /* by_lane.h */

INLINE real real_fma(real x, real y, real z) {
    return BY_TYPE(__builtin_fmaf, __builtin_fma)(x, y, z);
}
INLINE vec vec_splat(real x) {
    return INTRINSIC(vdupq_n)(x);
}
INLINE vec vec_load(const real *p) {
    return INTRINSIC(vld1q)(p);
}
INLINE void vec_store(real *p, vec v) {
    INTRINSIC(vst1q)(p, v);
}

/* NEON has no masks, so part of a vector moves lane by lane. */
INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    if (count == LANES)
        return vec_load(p);
    rest = INTRINSIC(vld1q_lane)(p, rest, 0);
#if REAL_BITS == 32
    if (count > 1)
        rest = vld1q_lane_f32(p + 1, rest, 1);
    if (count > 2)
        rest = vld1q_lane_f32(p + 2, rest, 2);
#endif
    return rest;
}
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    if (count == LANES) {
        vec_store(p, v);
        return;
    }
    INTRINSIC(vst1q_lane)(p, v, 0);
#if REAL_BITS == 32
    if (count > 1)
        vst1q_lane_f32(p + 1, v, 1);
    if (count > 2)
        vst1q_lane_f32(p + 2, v, 2);
#endif
}

INLINE vec vec_add(vec x, vec y) {
    return INTRINSIC(vaddq)(x, y);
}
INLINE vec vec_sub(vec x, vec y) {
    return INTRINSIC(vsubq)(x, y);
}
INLINE vec vec_mul(vec x, vec y) {
    return INTRINSIC(vmulq)(x, y);
}
INLINE vec vec_div(vec x, vec y) {
    return INTRINSIC(vdivq)(x, y);
}
INLINE vec vec_fma(vec x, vec y, vec z) {
    return INTRINSIC(vfmaq)(z, x, y);
}
INLINE vec vec_accumulate(vec x, vec y, vec sum) {
    return vec_fma(x, y, sum);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return INTRINSIC(vcltq)(x, y);
}
INLINE vec_mask vec_is_nan(vec x) {
    return ~INTRINSIC(vceqq)(x, x);
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return INTRINSIC(vbslq)(mask, yes, no);
}

/* Not FMAX and FMIN, which put -0 below +0 and so would not always keep x on a tie. */
INLINE vec vec_at_least(vec x, vec bound) {
    return vec_select(vec_less(x, bound), bound, x);
}
INLINE vec vec_at_most(vec x, vec bound) {
    return vec_select(vec_less(bound, x), bound, x);
}

INLINE vec vec_with_sign(vec x, vec sign) {
    return vec_select((vec_mask)vec_splat((real)-0.0), sign, x);
}
INLINE vec vec_swap_pairs(vec x) {
    return BY_TYPE(vrev64q_f32(x), vextq_f64(x, x, 1));
}
INLINE vec vec_truncate(vec x) {
    return INTRINSIC(vrndq)(x);
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    return (vec)((vec_mask)x << (int)MANTISSA_BITS);
}
INLINE real vec_sum(vec x) {
    return INTRINSIC(vaddvq)(x);
}

/* Each round zips row i with row i + LANES / 2, which rotates the bits of (row, column) by one. */
INLINE void vec_transpose(vec *rows) {
    UNROLL
    for (int round = 0; round < BY_TYPE(2, 1); round++) {
        vec zipped[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            const vec top = rows[i / 2], bottom = rows[i / 2 + LANES / 2];
            zipped[i] = i % 2 ? INTRINSIC(vzip2q)(top, bottom) : INTRINSIC(vzip1q)(top, bottom);
        }
        UNROLL
        for (int i = 0; i < LANES; i++) {
            rows[i] = zipped[i];
        }
    }
}

#if REAL_BITS == 32
#include "cpu/arm/neon_conversions.h"
#endif

#endif
