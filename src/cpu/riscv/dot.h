/* The dot-product kernel on RVV, for when both operands are contiguous along k and one of them has
 * too few rows to fill a vector: the lanes run along k instead. */
#ifndef WEFT_CPU_RISCV_DOT_H
#define WEFT_CPU_RISCV_DOT_H

#include "cpu/riscv/rvv.h"
#include "cpu/vector/tiles.h"

/* Each tile leaves a group for every row of a and of b, so all its loads can precede its FMAs. */
enum { DOT_WIDTH = 4, MOST_DOT_ROWS = 6, MOST_DOT_SUMS = 9 };
#define DOT_TILES(X) X(1, 1) X(3, 1) X(6, 1) X(1, 2) X(2, 2) X(4, 2) X(1, 3) X(3, 3) X(1, 4) X(2, 4)

INLINE void dot_step(vec *const *sums, const int rows, const int width, const block_product *block,
                     const real *a, const real *b, size_t count) {
    vec a0, a1, a2, a3, a4, a5, b0, b1, b2, b3;
    vec *const a_terms[MOST_DOT_ROWS] = {&a0, &a1, &a2, &a3, &a4, &a5};
    vec *const b_terms[DOT_WIDTH] = {&b0, &b1, &b2, &b3};
    UNROLL
    for (int j = 0; j < width; j++) {
        *b_terms[j] = LOAD(m2)(b + j * block->b_stride, count);
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        *a_terms[i] = LOAD(m2)(a + i * block->a_stride, count);
    }
    UNROLL
    for (int n = 0; n < rows * width; n++) {
        /* The last step may be short, and must leave the sums in its other lanes undisturbed. */
        *sums[n] = __riscv_vfmacc_tu(*sums[n], *a_terms[n / width], *b_terms[n % width], count);
    }
}

/* Each core adds the lanes in an order of its own, but always in the same one. */
INLINE real sum_of_lanes(vec x, size_t count) {
    return __riscv_vfmv_f(__riscv_vfredusum(x, SPLAT(m1)(0, 1), count));
}

INLINE void dot_tile(const int rows, const int width, const block_product *block, const real *a,
                     const real *b, real *c) {
    const vec zero = vec_splat(0);
    vec s0 = zero, s1 = zero, s2 = zero, s3 = zero, s4 = zero, s5 = zero, s6 = zero, s7 = zero,
        s8 = zero;
    vec *const sums[MOST_DOT_SUMS] = {&s0, &s1, &s2, &s3, &s4, &s5, &s6, &s7, &s8};
    for (int64_t k = 0; k < block->k; k += LANES)
        dot_step(sums, rows, width, block, a + k, b + k, min_i64(LANES, block->k - k));

    const real alpha = real_of(block->blend.alpha), beta = real_of(block->blend.beta);
    const int64_t lanes_used = min_i64(LANES, max_i64(block->k, 1));
    UNROLL
    for (int n = 0; n < rows * width; n++) {
        real *out = c + n / width * block->c_stride + n % width;
        const real scaled = alpha * sum_of_lanes(*sums[n], lanes_used);
        *out = block->blend.mode & ADDED ? real_fma(beta, *out, scaled) : scaled;
    }
}

#define OWN_DOT_TILE
#include "cpu/vector/dot.h"

#endif
