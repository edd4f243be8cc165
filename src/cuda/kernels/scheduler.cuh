/* The tile scheduler of every family: from a unit's number to its place in the product. */
#ifndef WEFT_CUDA_SCHEDULER_CUH
#define WEFT_CUDA_SCHEDULER_CUH

#include "cuda/kernels/common.cuh"

struct work_unit {
    int64_t matrix, split;
    int64_t row, column; /* of the output */
    int64_t k_begin, k_count;
};

/* `rows` and `columns` are the output that one unit covers. */
DEVICE work_unit locate_unit(const tile_grid &grid, int64_t index, int rows, int columns) {
    int64_t band = take_remainder(index, grid.tiles);
    const int64_t split = take_remainder(index, grid.splits);
    int64_t column = take_remainder(band, grid.band_tiles);
    const int64_t row_in_band =
        take_remainder(column, band == grid.last_band ? grid.last_band_height : grid.band_height);
    /* Every other band runs backwards, and so begins with the part of b that is still in L2. */
    if (band % 2)
        column = grid.tile_columns - 1 - column;
    const int64_t row = band * grid.band_height.value + row_in_band;
    const int64_t k_begin = split * grid.k_per_split;
    return {index,      split,
            row * rows, column * columns,
            k_begin,    min(grid.k_per_split, grid.k - k_begin)};
}

/* A gated tile takes half its sums from each half of b, and so yields half as many columns. */
DEVICE int output_width(const epilogue &finish, int tile_columns) {
    return finish.gated ? tile_columns / 2 : tile_columns;
}

/* The column of b behind column `index` of the tile whose output begins at `first`. */
DEVICE int64_t b_column(const epilogue &finish, int64_t first, int index, int tile_columns) {
    const bool second_half = finish.gated && index >= tile_columns / 2;
    return first + (second_half ? finish.n + index - tile_columns / 2 : index);
}

DEVICE int64_t b_columns(const epilogue &finish) {
    return finish.gated ? 2 * finish.n : finish.n;
}

#endif
