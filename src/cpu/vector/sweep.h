/* The outer-product kernel turned inside out, for a few rows against a few long rows of b, which
 * stream past with the sums. It does one pass of cpu/sweep.c, with the bits of the tiles. */
#ifndef WEFT_CPU_VECTOR_SWEEP_H
#define WEFT_CPU_VECTOR_SWEEP_H

#include "cpu/vector/streams.h"

enum { SWEEP_WIDTH = 2, SWEEP_STEP = SWEEP_WIDTH * LANES };
_Static_assert(PANEL_VECTORS % SWEEP_WIDTH == 0, "a panel is swept in whole steps");

INLINE bool can_sweep(const block_product *block) {
    return block->k == SWEEP_DEPTH && block->m <= SWEEP_ROWS && block->blend.mode == ADDED &&
           block->b_panel_stride == (int64_t)PANEL_VECTORS * LANES;
}

INLINE void add_to_sums(real *c, const vec sums[SWEEP_WIDTH]) {
    UNROLL
    for (int j = 0; j < SWEEP_WIDTH; j++, c += LANES) {
        vec_store(c, vec_add(vec_load(c), sums[j]));
    }
}

/* One row of a stays in registers. */
INLINE void sweep_row(const block_product *block, int64_t columns) {
    vec a[SWEEP_DEPTH];
    UNROLL
    for (int k = 0; k < SWEEP_DEPTH; k++) {
        a[k] = vec_splat(((const real *)block->a)[k]);
    }
    row_cursor b = start_rows(block->b, block->b_stride, SWEEP_DEPTH);
    for (real *c = block->c, *const end = c + columns; c < end; c += SWEEP_STEP) {
        vec sums[SWEEP_WIDTH] = {vec_splat(0), vec_splat(0)};
        UNROLL
        for (int k = 0; k < SWEEP_DEPTH; k++) {
            UNROLL
            for (int j = 0; j < SWEEP_WIDTH; j++) {
                sums[j] = vec_accumulate(a[k], vec_load(row_at(&b, k) + j * LANES), sums[j]);
            }
        }
        add_to_sums(c, sums);
        advance_rows(&b, SWEEP_DEPTH, SWEEP_STEP);
    }
}

INLINE void add_row_of_step(real *c, const real *a, vec b[SWEEP_DEPTH][SWEEP_WIDTH]) {
    vec sums[SWEEP_WIDTH] = {vec_splat(0), vec_splat(0)};
    UNROLL
    for (int k = 0; k < SWEEP_DEPTH; k++) {
        const vec a_element = vec_splat(a[k]);
        UNROLL
        for (int j = 0; j < SWEEP_WIDTH; j++) {
            sums[j] = vec_accumulate(a_element, b[k][j], sums[j]);
        }
    }
    add_to_sums(c, sums);
}

/* Several rows take turns at each step of b, which fits even sixteen registers. */
INLINE void sweep_rows(const block_product *block, int64_t columns) {
    const real *a = block->a;
    const int64_t rows = block->m, a_stride = block->a_stride, c_stride = block->c_stride;
    const bool fetches = should_fetch_streams(columns);
    row_cursor b = start_rows(block->b, block->b_stride, SWEEP_DEPTH);
    for (real *c = block->c, *const end = c + columns; c < end; c += SWEEP_STEP) {
        if (fetches)
            fetch_streams(&b, SWEEP_DEPTH, SWEEP_WIDTH);
        vec step[SWEEP_DEPTH][SWEEP_WIDTH];
        UNROLL
        for (int k = 0; k < SWEEP_DEPTH; k++) {
            UNROLL
            for (int j = 0; j < SWEEP_WIDTH; j++) {
                step[k][j] = vec_load(row_at(&b, k) + j * LANES);
            }
        }
        for (int64_t row = 0; row < rows; row++)
            add_row_of_step(c + row * c_stride, a + row * a_stride, step);
        advance_rows(&b, SWEEP_DEPTH, SWEEP_STEP);
    }
}

/* The block's first `columns`, which are whole panels. */
__attribute__((noinline)) static void sweep(const block_product *block, int64_t columns) {
    if (block->m == 1)
        sweep_row(block, columns);
    else
        sweep_rows(block, columns);
}

#endif
