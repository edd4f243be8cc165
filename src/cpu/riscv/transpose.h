/* Transposition on RVV, where loads and stores do the turning. A strided segment access moves a few
 * adjacent elements from each of many rows, and keeps each of those columns in its own register. */
#ifndef WEFT_CPU_RISCV_TRANSPOSE_H
#define WEFT_CPU_RISCV_TRANSPOSE_H

#include "cpu/riscv/rvv.h"

enum { SEGMENT = 8 }; /* the longest there is */

#define LOAD_SEGMENTS BY_TYPE(__riscv_vlsseg8e32_v_f32m1x8, __riscv_vlsseg8e64_v_f64m1x8)
#define FIELD BY_TYPE(__riscv_vget_f32m1, __riscv_vget_f64m1)
#define LOAD_STRIDED BY_TYPE(__riscv_vlse32_v_f32m1, __riscv_vlse64_v_f64m1)
#define STORE_STRIDED BY_TYPE(__riscv_vsse32, __riscv_vsse64)

/* Fills SEGMENT rows of the destination, `columns` of each. */
INLINE void transpose_segments(real *to, int64_t to_stride, const real *from, int64_t from_stride,
                               size_t columns) {
    const BY_TYPE(vfloat32m1x8_t, vfloat64m1x8_t) rows =
        LOAD_SEGMENTS(from, from_stride * (int64_t)sizeof(real), columns);
    STORE(to, FIELD(rows, 0), columns);
    STORE(to + to_stride, FIELD(rows, 1), columns);
    STORE(to + 2 * to_stride, FIELD(rows, 2), columns);
    STORE(to + 3 * to_stride, FIELD(rows, 3), columns);
    STORE(to + 4 * to_stride, FIELD(rows, 4), columns);
    STORE(to + 5 * to_stride, FIELD(rows, 5), columns);
    STORE(to + 6 * to_stride, FIELD(rows, 6), columns);
    STORE(to + 7 * to_stride, FIELD(rows, 7), columns);
}

/* A register's worth of the source's rows at a time, each read from end to end. */
INLINE void gather_rows(const block_copy block) {
    const int64_t lanes = register_lanes(), whole = round_down(block.rows, SEGMENT);
    for (int64_t column = 0; column < block.columns; column += lanes) {
        const size_t count = min_i64(lanes, block.columns - column);
        real *to = (real *)block.to + column;
        const real *from = (const real *)block.from + column * block.from_stride;
        for (int64_t row = 0; row < whole; row += SEGMENT)
            transpose_segments(to + row * block.to_stride, block.to_stride, from + row,
                               block.from_stride, count);
        for (int64_t row = whole; row < block.rows; row++)
            STORE(to + row * block.to_stride,
                  LOAD_STRIDED(from + row, block.from_stride * (int64_t)sizeof(real), count),
                  count);
    }
}

INLINE void scatter_columns(const block_copy block) {
    for (int64_t row = 0; row < block.rows; row += LANES) {
        const size_t count = min_i64(LANES, block.rows - row);
        real *to = (real *)block.to + row * block.to_stride;
        const real *from = (const real *)block.from + row;
        for (int64_t column = 0; column < block.columns; column++)
            STORE_STRIDED(to + column, block.to_stride * (int64_t)sizeof(real),
                          LOAD(m2)(from + column * block.from_stride, count), count);
    }
}

static void transpose(const block_copy *block) {
    /* Vectors along very short rows would be mostly empty. */
    if (2 * block->columns < register_lanes() && block->columns < block->rows)
        scatter_columns(*block);
    else
        gather_rows(*block);
}

#endif
