/* The portable vocabulary as RISC-V without V needs it: one lane a "vector". The usual one has
 * four, which would leave 32 registers too few for a tile, and Clang declines to unroll loops over
 * vectors that the target lacks. It always fuses, since every such CPU has the instruction. */
#ifndef WEFT_CPU_RISCV_SCALAR_H
#define WEFT_CPU_RISCV_SCALAR_H

#include "cpu/vector/real.h"

#include <string.h>

typedef real vec;
typedef bool vec_mask;

#include "cpu/vector/operators.h"

enum { LANES = 1, FUSED = true, FMAS_PER_CYCLE = 1, SPIN_CHAINS = 16 };

/* 16 sums, which leaves registers for two steps' loads: 8 of them feed 16 FMAs. */
enum { PANEL_VECTORS = 4, DOT_WIDTH = 2 };
/* clang-format off */
#define OUTER_TILES(X)                                                                             \
    X(1, 1) X(4, 1) X(1, 2) X(4, 2) X(1, 3) X(4, 3) X(1, 4) X(4, 4)
/* clang-format on */
#define DOT_TILES(X) X(1, 1) X(8, 1) X(1, 2) X(4, 2)

INLINE real real_fma(real x, real y, real z) {
    return BY_TYPE(__builtin_fmaf, __builtin_fma)(x, y, z);
}
INLINE vec vec_splat(real x) {
    return x;
}
INLINE vec vec_load(const real *p) {
    return *p;
}
INLINE void vec_store(real *p, vec v) {
    *p = v;
}
INLINE vec vec_load_first(const real *p, int64_t count, vec rest) {
    (void)count, (void)rest;
    return *p;
}
INLINE void vec_store_first(real *p, vec v, int64_t count) {
    (void)count;
    *p = v;
}

INLINE vec vec_fma(vec x, vec y, vec z) {
    return real_fma(x, y, z);
}
INLINE vec vec_accumulate(vec x, vec y, vec sum) {
    return real_fma(x, y, sum);
}

INLINE vec_mask vec_less(vec x, vec y) {
    return x < y;
}
INLINE vec_mask vec_is_nan(vec x) {
    return __builtin_isnan(x);
}
INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return mask ? yes : no;
}
INLINE vec vec_at_least(vec x, vec bound) {
    return x < bound ? bound : x;
}
INLINE vec vec_at_most(vec x, vec bound) {
    return x > bound ? bound : x;
}
INLINE vec vec_with_sign(vec x, vec sign) {
    return BY_TYPE(__builtin_copysignf, __builtin_copysign)(x, sign);
}
INLINE vec vec_truncate(vec x) {
    return vec_is_nan(x) ? x : (real)(int32_t)x;
}
INLINE vec vec_exponent_from_low_bits(vec x) {
    BY_TYPE(uint32_t, uint64_t) bits;
    memcpy(&bits, &x, sizeof x);
    bits <<= MANTISSA_BITS;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE real vec_sum(vec x) {
    return x;
}
INLINE void vec_transpose(const vec *rows) {
    (void)rows;
}

#endif
