/* What the kernels for quantised weights share: finding a panel, and laying out its sums. */
#ifndef WEFT_CUDA_PANELS_CUH
#define WEFT_CUDA_PANELS_CUH

#include "cuda/kernels/epilogue.cuh"
#include "cuda/quantized_arguments.h"

static_assert(PANEL_COLUMNS == TILE_COLUMNS);

/* The panel that holds a column of the output. */
template <typename Index>
DEVICE Index panel_of(const epilogue &finish, Index column) {
    return (column << finish.gated) / PANEL_COLUMNS;
}

template <typename Index>
DEVICE const char *matrix_of(const coded_weights &b, const batch_axes &batch, Index matrix) {
    return b.data + batch_offset(batch, b.batch_stride, matrix);
}

DEVICE const char *brick_in(const coded_weights &b, const char *matrix, int64_t panel,
                            int64_t brick) {
    return matrix + (panel * b.bricks + brick) * b.layout.brick_bytes;
}

/* The instructions form the transpose of the product: sum i of a seat is that of its column
 * i / 2 % 2 and of row i / 4 * 8 + 2t + i % 2. This turns them back into a row-major tile. */
template <int Count>
DEVICE void write_sums(const float *sums, float *tile, unsigned seat) {
    float *first = tile + seat % 4 * 2 * SUMS_PITCH + seat / 4 * 2;
    UNROLL
    for (int i = 0; i < Count / 2; i++)
        *reinterpret_cast<float2 *>(first + (i / 2 * 8 + i % 2) * SUMS_PITCH) = {
            sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + i % 2 + 2]};
}

#endif
