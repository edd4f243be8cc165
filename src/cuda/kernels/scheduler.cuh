/* The tile scheduler of every family: from a unit's number to its place in the product. */
#ifndef WEFT_CUDA_SCHEDULER_CUH
#define WEFT_CUDA_SCHEDULER_CUH

#include "cuda/kernels/common.cuh"

/* Index is int64_t, or uint32_t where all sizes fit: a short kernel notices the difference. */
template <typename Index>
struct unit_of_work {
    Index matrix, split; /* a group counts as a matrix */
    Index row, column;   /* of the output */
    Index row_end;       /* of the matrix or the group */
    Index k_begin, k_count;
};

using work_unit = unit_of_work<int64_t>;

/* Every `stride`-th unit from `first` on. A whole warp keeps a queue, and its lanes call together.
 * With groups it reads their sizes, and so first awaits the previous kernel. */
template <typename Index>
class unit_queue {
  public:
    DEVICE unit_queue(const tile_grid &grid, Index first, Index stride)
        : grid_(grid), index_(first), stride_(stride) {
        if (grid.group_sizes)
            await_previous_kernel();
    }

    /* Returns false once none is left. `rows` and `columns` are the output that one unit covers. */
    DEVICE bool pop(int rows, int columns, unit_of_work<Index> &unit) {
        if (grid_.group_sizes ? !locate_in_groups(rows, unit) : !locate_in_batch(rows, unit))
            return false;
        unit.column *= columns;
        index_ += stride_;
        return true;
    }

  private:
    DEVICE static Index narrow(int64_t value) {
        return static_cast<Index>(value);
    }

    /* Every other band runs backwards, and so begins with the part of b that is still in L2. */
    DEVICE Index to_and_fro(Index band, Index column) const {
        return band % 2 ? narrow(grid_.tile_columns) - 1 - column : column;
    }

    DEVICE bool locate_in_batch(int rows, unit_of_work<Index> &unit) const {
        if (index_ >= narrow(grid_.units))
            return false;
        unit.matrix = index_;
        Index band = take_remainder(unit.matrix, grid_.tiles);
        unit.split = take_remainder(unit.matrix, grid_.splits);
        Index column = take_remainder(band, grid_.band_tiles);
        const Index row_in_band = take_remainder(
            column, band == narrow(grid_.last_band) ? grid_.last_band_height : grid_.band_height);
        unit.row = (band * narrow(grid_.band_height.value) + row_in_band) * rows;
        unit.column = to_and_fro(band, column);
        unit.row_end = narrow(grid_.m);
        unit.k_begin = unit.split * narrow(grid_.k_per_split);
        unit.k_count = min(narrow(grid_.k_per_split), narrow(grid_.k) - unit.k_begin);
        return true;
    }

    /* The sum over this lane and those below it, held to `limit`. */
    DEVICE static Index running_sum(Index value, Index limit) {
        UNROLL
        for (int distance = 1; distance < WARP; distance *= 2) {
            const Index below = __shfl_up_sync(~0U, value, distance);
            value = min(value + (lane_index() >= distance ? below : 0), limit);
        }
        return value;
    }

    /* Each lane takes one group. Once the index passes all of theirs, it drops their units. */
    DEVICE bool locate_in_groups(uint32_t rows, unit_of_work<Index> &unit) {
        const Index m = narrow(grid_.m), across = narrow(grid_.tile_columns);
        NO_UNROLL
        for (; first_group_ < static_cast<uint32_t>(grid_.groups); first_group_ += WARP) {
            const uint32_t group = first_group_ + lane_here();
            const int32_t given = group < grid_.groups ? max(grid_.group_sizes[group], 0) : 0;
            const Index end = first_row_ + running_sum(min(narrow(given), m), m - first_row_);
            const Index before = __shfl_up_sync(~0U, end, 1);
            const Index begin = lane_index() ? before : first_row_;
            const Index down = (static_cast<uint32_t>(end - begin) + rows - 1) / rows;
            const Index units = running_sum(down, m) * across;
            const int lane = __ffs(__ballot_sync(~0U, index_ < units)) - 1;
            if (lane >= 0) {
                const auto from_lane = [&](Index value) { return __shfl_sync(~0U, value, lane); };
                place_in_group(index_ - from_lane(units - down * across), from_lane(down), unit);
                unit.matrix = first_group_ + lane;
                unit.row = from_lane(begin) + unit.row * rows;
                unit.row_end = from_lane(end);
                return true;
            }
            index_ -= __shfl_sync(~0U, units, WARP - 1);
            first_row_ = __shfl_sync(~0U, end, WARP - 1);
        }
        return false;
    }

    /* In bands, like a matrix that is `down` tiles high. */
    DEVICE void place_in_group(Index band, Index down, unit_of_work<Index> &unit) const {
        const Index in_band = take_remainder(band, grid_.band_tiles);
        const Index top = band * narrow(grid_.band_height.value);
        const Index height = min(down - top, narrow(grid_.band_height.value));
        unit.row = top + in_band % height;
        unit.column = to_and_fro(band, in_band / height);
        unit.split = unit.k_begin = 0;
        unit.k_count = narrow(grid_.k);
    }

    const tile_grid &grid_;
    Index index_, stride_;
    uint32_t first_group_ = 0;
    Index first_row_ = 0;
};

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
