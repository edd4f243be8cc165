/* Copies between layouts: the vectorised side of packing and of storing results. */
#ifndef WEFT_CPU_VECTOR_COPY_H
#define WEFT_CPU_VECTOR_COPY_H

#include "cpu/vector/real.h"

INLINE void copy_row(real *to, const real *from, int64_t count) {
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        OPAQUE(done); /* keeps the loop from becoming a call to memcpy */
        vec_store(to + done, vec_load(from + done));
    }
    if (done < count)
        vec_store_first(to + done, vec_load_first(from + done, count - done, vec_splat(0)),
                        count - done);
}

static void copy(const block_copy *given) {
    const block_copy block = *given;
    for (int64_t row = 0; row < block.rows; row++)
        copy_row((real *)block.to + row * block.to_stride,
                 (const real *)block.from + row * block.from_stride, block.columns);
}

/* A few rows at a time: each is read in order, and each panel receives whole runs of lines. */
static void copy_to_panels(const block_copy *given) {
    enum { ROWS_AT_ONCE = 8 };
    const block_copy block = *given;
    const int64_t panel = (int64_t)PANEL_VECTORS * LANES;
    for (int64_t first = 0; first < block.rows; first += ROWS_AT_ONCE) {
        const int64_t last = min_i64(first + ROWS_AT_ONCE, block.rows);
        for (int64_t column = 0, offset = 0; column < block.columns;
             column += panel, offset += block.to_stride) {
            for (int64_t row = first; row < last; row++) {
                real *to = (real *)block.to + offset + row * panel;
                const real *from = (const real *)block.from + row * block.from_stride + column;
                if (column + panel > block.columns) {
                    copy_row(to, from, block.columns - column);
                    continue;
                }
                UNROLL
                for (int64_t j = 0; j < PANEL_VECTORS; j++) {
                    vec_store(to + j * LANES, vec_load(from + j * LANES));
                }
            }
        }
    }
}

#endif
