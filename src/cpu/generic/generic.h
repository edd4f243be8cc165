/* The vector vocabulary in portable C, on the 16-byte vectors that GCC and Clang lower to whatever
 * the target has. With GENERIC_FUSED it multiplies and adds through fma(), which is exact
 * everywhere but slow without the instruction. */
#ifndef WEFT_CPU_GENERIC_GENERIC_H
#define WEFT_CPU_GENERIC_GENERIC_H

#include "cpu/vector/real.h"

typedef real vec __attribute__((vector_size(16)));
typedef BY_TYPE(int32_t, int64_t) vec_mask __attribute__((vector_size(16)));
typedef BY_TYPE(uint32_t, uint64_t) vec_bits __attribute__((vector_size(16)));

#include "cpu/vector/operators.h"

#ifdef GENERIC_FUSED
enum { FUSED = true };
#define FMAS_PER_CYCLE 0.25
#else
enum { FUSED = false };
#define FMAS_PER_CYCLE 1
#endif
enum { LANES = sizeof(vec) / sizeof(real), SPIN_CHAINS = FUSED ? 6 : 12 };

/* Small enough for 16 vector registers, or for 32 scalar ones. */
enum { PANEL_VECTORS = 2, DOT_WIDTH = 2 };
#define OUTER_TILES(X) X(1, 1) X(2, 1) X(4, 1) X(1, 2) X(2, 2) X(4, 2)
#define DOT_TILES(X) X(1, 1) X(4, 1) X(1, 2) X(3, 2)

INLINE real real_fma(real x, real y, real z) {
    return FUSED ? BY_TYPE(__builtin_fmaf, __builtin_fma)(x, y, z) : x * y + z;
}

INLINE vec vec_splat(real x) {
#if REAL_BITS == 32
    return (vec){x, x, x, x};
#else
    return (vec){x, x};
#endif
}
INLINE vec vec_load(const real *p) {
    vec v;
    memcpy(&v, p, sizeof v);
    return v;
}
INLINE void vec_store(real *p, vec v) {
    memcpy(p, &v, sizeof v);
}
INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        if (i < count)
            rest[i] = p[i];
    }
    return rest;
}
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        if (i < count)
            p[i] = v[i];
    }
}

INLINE vec vec_fma(vec x, vec y, vec z) {
    if (!FUSED)
        return x * y + z;
    UNROLL
    for (int i = 0; i < LANES; i++) {
        z[i] = real_fma(x[i], y[i], z[i]);
    }
    return z;
}
INLINE vec vec_accumulate(vec x, vec y, vec sum) {
    return vec_fma(x, y, sum);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return x < y;
}
INLINE vec_mask vec_is_nan(vec x) {
    return x != x; /* NOLINT(misc-redundant-expression) */
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return (vec)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}
INLINE vec vec_at_least(vec x, vec bound) {
    return vec_select(x < bound, bound, x);
}
INLINE vec vec_at_most(vec x, vec bound) {
    return vec_select(x > bound, bound, x);
}
INLINE vec vec_with_sign(vec x, vec sign) {
    return vec_select((vec_mask)vec_splat((real)-0.0), sign, x);
}
INLINE vec vec_truncate(vec x) {
    typedef int32_t integers __attribute__((vector_size(LANES * sizeof(int32_t))));
    const vec number = vec_select(vec_is_nan(x), vec_splat(0), x);
    return __builtin_convertvector(__builtin_convertvector(number, integers), vec);
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    return (vec)((vec_bits)x << (int)MANTISSA_BITS);
}

INLINE real vec_sum(vec x) {
    return BY_TYPE((x[0] + x[2]) + (x[1] + x[3]), x[0] + x[1]);
}
INLINE void vec_transpose(vec *rows) {
    UNROLL
    for (int i = 0; i < LANES; i++) {
        UNROLL
        for (int j = 0; j < LANES; j++) {
            const real above = rows[i][j], below = rows[j][i];
            rows[i][j] = i < j ? below : above;
            rows[j][i] = i < j ? above : below;
        }
    }
}

#endif
