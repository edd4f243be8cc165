/* The outer-product kernel turned inside out, for one or two rows against a few long rows of b:
 * a stays in registers while b and the sums stream past. It does one pass of cpu/sweep.c, with the
 * bits of the tiles. */
#ifndef WEFT_CPU_VECTOR_SWEEP_H
#define WEFT_CPU_VECTOR_SWEEP_H

#include "cpu/vector/tiles.h"

enum { SWEEP_WIDTH = 2 };
_Static_assert(PANEL_VECTORS % SWEEP_WIDTH == 0, "a panel is swept in whole steps");

INLINE bool can_sweep(const block_product *block) {
    return block->k == SWEEP_DEPTH && block->m <= SWEEP_ROWS && block->blend.mode == ADDED &&
           block->b_panel_stride == (int64_t)PANEL_VECTORS * LANES;
}

/* Sixteen registers hold one row of a, so the second is broadcast anew at each step. */
INLINE void sweep_step(const int rows, const vec *first_row, const real *second_row,
                       const row_cursor *b, real *c, int64_t c_stride) {
    vec sums[SWEEP_ROWS][SWEEP_WIDTH] = {{vec_splat(0), vec_splat(0)},
                                         {vec_splat(0), vec_splat(0)}};
    UNROLL
    for (int k = 0; k < SWEEP_DEPTH; k++) {
        const vec a[SWEEP_ROWS] = {first_row[k], vec_splat(second_row[k])};
        UNROLL
        for (int j = 0; j < SWEEP_WIDTH; j++) {
            const vec terms = vec_load(row_at(b, k) + j * LANES);
            UNROLL
            for (int i = 0; i < rows; i++) {
                sums[i][j] = vec_accumulate(a[i], terms, sums[i][j]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < SWEEP_WIDTH; j++) {
            real *out = c + i * c_stride + j * LANES;
            vec_store(out, vec_add(vec_load(out), sums[i][j]));
        }
    }
}

INLINE void sweep_rows(const int rows, const block_product *block, int64_t columns) {
    const real *a = block->a, *second_row = a + (rows - 1) * block->a_stride;
    vec first_row[SWEEP_DEPTH];
    UNROLL
    for (int k = 0; k < SWEEP_DEPTH; k++) {
        first_row[k] = vec_splat(a[k]);
    }
    row_cursor b = start_rows(block->b, block->b_stride, SWEEP_DEPTH);
    const int64_t c_stride = block->c_stride, step = (int64_t)SWEEP_WIDTH * LANES;
    for (real *c = block->c, *const end = c + columns; c < end; c += step) {
        sweep_step(rows, first_row, second_row, &b, c, c_stride);
        advance_rows(&b, SWEEP_DEPTH, step);
    }
}

/* The block's first `columns`, which are whole panels. */
__attribute__((noinline)) static void sweep(const block_product *block, int64_t columns) {
    if (block->m == 1)
        sweep_rows(1, block, columns);
    else
        sweep_rows(2, block, columns);
}

#endif
