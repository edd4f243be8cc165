/* One or two rows against a b that is in the caches. Register tiles that short would wait on their
 * own FMAs, so these are wider, and a single row sums its even and its odd terms apart. */
#ifndef WEFT_CPU_VECTOR_VECTOR_MATRIX_H
#define WEFT_CPU_VECTOR_VECTOR_MATRIX_H

#include "cpu/vector/outer.h"

enum { STRIPE_VECTORS = 4, STRIPE = STRIPE_VECTORS * LANES };
_Static_assert(STRIPE_VECTORS <= (int)MAX_TILE_WIDTH, "a stripe's sums are a tile's");

INLINE void multiply_stripe(const outer_shape tile, const block_product *block, const real *b,
                            real *c) {
    outer_sums sums;
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        sums[0][j] = sums[1][j] = vec_splat(0);
    }
    row_cursor a = start_rows(block->a, block->a_stride, tile.rows);
    const int64_t b_stride = block->b_stride;
    for (int64_t pairs = block->k / 2; pairs > 0; pairs--) {
        outer_step(sums, tile, &a, 0, b);
        outer_step(sums + (tile.rows == 1), tile, &a, 1, b + b_stride);
        b = stepped(b, 2 * b_stride);
        advance_rows(&a, tile.rows, 2);
    }
    if (block->k % 2)
        outer_step(sums, tile, &a, 0, b);
    UNROLL
    for (int j = 0; j < tile.width; j++) {
        if (tile.rows == 1)
            sums[0][j] = vec_add(sums[0][j], sums[1][j]);
    }
    if (block->blend.mode & ADDED)
        outer_store(sums, tile, block, c, SCALED_AND_ADDED);
    else
        outer_store(sums, tile, block, c, SCALED);
}

INLINE void multiply_stripes(const int rows, const block_product *block) {
    const real *b = block->b;
    real *c = block->c;
    int64_t left = block->n;
    for (; left >= STRIPE; left -= STRIPE, b += STRIPE, c += STRIPE)
        multiply_stripe((outer_shape){rows, STRIPE_VECTORS, 0}, block, b, c);
    UNROLL
    for (int width = 1; width <= STRIPE_VECTORS; width++) {
        const int64_t tail = left - (int64_t)(width - 1) * LANES;
        if (tail > 0 && tail <= LANES)
            multiply_stripe((outer_shape){rows, width, tail}, block, b, c);
    }
}

static void vector_matrix(const block_product *block) {
    if (block->m == 1)
        multiply_stripes(1, block);
    else
        multiply_stripes(2, block);
}

#endif
