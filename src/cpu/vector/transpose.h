/* Transposition through registers, one square of LANES at a time. */
#ifndef WEFT_CPU_VECTOR_TRANSPOSE_H
#define WEFT_CPU_VECTOR_TRANSPOSE_H

#include "cpu/vector/real.h"

/* `rows` and `columns` are the destination's, and at most LANES. */
INLINE void transpose_square(real *to, int64_t to_stride, const real *from, int64_t from_stride,
                             int64_t rows, int64_t columns) {
    vec square[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++) {
        square[i] = i >= columns    ? vec_splat(0)
                    : rows == LANES ? vec_load(from + i * from_stride)
                                    : vec_load_first(from + i * from_stride, rows, vec_splat(0));
    }
    vec_transpose(square);
    UNROLL
    for (int i = 0; i < LANES; i++) {
        if (i < rows && columns == LANES)
            vec_store(to + i * to_stride, square[i]);
        else if (i < rows)
            vec_store_first(to + i * to_stride, square[i], columns);
    }
}

INLINE void transpose_square_at(const block_copy *block, int64_t row, int64_t column) {
    real *to = (real *)block->to + row * block->to_stride + column;
    const real *from = (const real *)block->from + column * block->from_stride + row;
    const int64_t rows = block->rows - row, columns = block->columns - column;
    if (rows >= LANES && columns >= LANES)
        transpose_square(to, block->to_stride, from, block->from_stride, LANES, LANES);
    else if (rows <= LANES / 4 && columns >= LANES) /* the compiler then drops most shuffles */
        transpose_square(to, block->to_stride, from, block->from_stride, rows, LANES);
    else
        transpose_square(to, block->to_stride, from, block->from_stride, min_i64(rows, LANES),
                         min_i64(columns, LANES));
}

/* It follows the lines of the side with the greater stride, which is the one that may be in memory:
 * prefetchers keep up with only so many lines at once. */
static void transpose(const block_copy *given) {
    const block_copy block = *given;
    const bool down = abs_i64(block.from_stride) > abs_i64(block.to_stride);
    const int64_t lines = down ? block.columns : block.rows;
    const int64_t length = down ? block.rows : block.columns;
    for (int64_t line = 0; line < lines; line += LANES) {
        for (int64_t done = 0; done < length; done += LANES)
            transpose_square_at(&block, down ? done : line, down ? line : done);
    }
}

#endif
