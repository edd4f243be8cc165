/* The tile scheduler of every family: from a unit's number to its place in the product. */
#ifndef WEFT_CUDA_SCHEDULER_CUH
#define WEFT_CUDA_SCHEDULER_CUH

#include "cuda/kernels/common.cuh"

/* Index is int64_t, or uint32_t where all sizes fit: a short kernel notices the difference. */
template <typename Index>
struct unit_of_work {
    Index matrix, split;
    Index row, column; /* of the output */
    Index k_begin, k_count;
};

using work_unit = unit_of_work<int64_t>;

/* `rows` and `columns` are the output that one unit covers. */
template <typename Index>
DEVICE unit_of_work<Index> locate_unit(const tile_grid &grid, Index index, int rows, int columns) {
    const auto narrow = [](int64_t value) { return static_cast<Index>(value); };
    Index band = take_remainder(index, grid.tiles);
    const Index split = take_remainder(index, grid.splits);
    Index column = take_remainder(band, grid.band_tiles);
    const Index row_in_band = take_remainder(
        column, band == narrow(grid.last_band) ? grid.last_band_height : grid.band_height);
    /* Every other band runs backwards, and so begins with the part of b that is still in L2. */
    if (band % 2)
        column = narrow(grid.tile_columns) - 1 - column;
    const Index row = band * narrow(grid.band_height.value) + row_in_band;
    const Index depth = narrow(grid.k_per_split), k_begin = split * depth;
    return {
        index, split, row * rows, column * columns, k_begin, min(depth, narrow(grid.k) - k_begin)};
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
