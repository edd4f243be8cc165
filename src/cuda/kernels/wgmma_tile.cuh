/* The shapes of the wgmma family's tiles, and the order in which a block takes them. */
#ifndef WEFT_CUDA_WGMMA_TILE_CUH
#define WEFT_CUDA_WGMMA_TILE_CUH

#include "cuda/kernels/scheduler.cuh"
#include "cuda/kernels/wgmma.cuh"

using wgmma_unit = unit_of_work<uint32_t>;

enum class teamwork {
    together,    /* each consumer takes 64 of the tile's rows */
    turns,       /* each of two consumers takes every other tile */
    split_parts, /* together, over the products of f32's bf16 parts */
};

/* A stage holds `Slices` slices, each one line of K deep. Small tiles take several, since one would
 * be multiplied in less time than its barriers take. */
template <int Rows, int Columns, int Slices, teamwork Teamwork = teamwork::together>
struct tile_shape {
    static constexpr int rows = Rows, columns = Columns, slices = Slices;
    static constexpr bool alternates = Teamwork == teamwork::turns;
    static constexpr bool splits = Teamwork == teamwork::split_parts;
    static constexpr int consumers = alternates ? 2 : Rows / WGMMA_ROWS;
    static constexpr int bands = alternates ? Rows / WGMMA_ROWS : 1; /* of 64 rows, a consumer */
    /* Registers can be traded only by whole warpgroups; a lone consumer needs no trade. */
    static constexpr int threads = consumers == 2 ? 3 * WARPGROUP : WARPGROUP + 2 * WARP;
    /* The epilogue takes this many columns at a time, and each such patch holds a whole gate. */
    static constexpr int patch_columns = Columns == 256 ? 128 : Columns;
    using sums = float[bands][Columns / 2];
};

DEVICE int slice_depth(const wgmma_arguments &args) {
    return args.input == INPUT_TF32 ? LINE_BYTES / 4 : LINE_BYTES / 2;
}

DEVICE int slice_bytes(const wgmma_arguments &args) {
    return (args.inputs[0].tile_rows + args.inputs[1].tile_rows) * LINE_BYTES;
}

/* The column of b behind column `index` of the tile whose output begins at `first`. */
template <typename Tile>
DEVICE int64_t b_column(const epilogue &finish, int64_t first, int index) {
    constexpr int width = Tile::patch_columns;
    return b_column(finish, first + index / width * output_width(finish, width), index % width,
                    width);
}

/* The units of this block, in order. The two blocks of a cluster take the halves of a double tile.
 */
template <typename Tile>
class unit_queue {
  public:
    DEVICE explicit unit_queue(const wgmma_arguments &args)
        : args_(args), index_(blockIdx.x >> (args.shared != SHARE_NONE)),
          stride_(gridDim.x >> (args.shared != SHARE_NONE)) {}

    DEVICE bool empty() const {
        return index_ >= static_cast<uint32_t>(args_.grid.units);
    }

    DEVICE wgmma_unit pop() {
        const int width = output_width(args_.finish, args_.columns), rank = blockIdx.x % 2;
        const bool stacked = args_.shared == SHARE_B, abreast = args_.shared == SHARE_A;
        wgmma_unit unit = locate_unit(args_.grid, index_, Tile::rows << stacked, width << abreast);
        unit.row += stacked ? rank * Tile::rows : 0;
        unit.column += abreast ? rank * width : 0;
        index_ += stride_;
        return unit;
    }

    DEVICE int steps(const wgmma_unit &unit) const {
        const uint32_t last = unit.k_count - 1;
        return (args_.input == INPUT_TF32 ? last / (LINE_BYTES / 4) : last / (LINE_BYTES / 2)) /
                   Tile::slices +
               1;
    }

  private:
    const wgmma_arguments &args_;
    uint32_t index_, stride_;
};

#endif
