/* The shapes of the wgmma family's tiles, and the order in which a block takes them. */
#ifndef WEFT_CUDA_WGMMA_TILE_CUH
#define WEFT_CUDA_WGMMA_TILE_CUH

#include "cuda/kernels/scheduler.cuh"
#include "cuda/kernels/wgmma.cuh"

using wgmma_unit = unit_of_work<uint32_t>;

enum class inputs {
    wide,        /* f16, bf16 and tf32 */
    bytes,       /* int8 and fp8 */
    split_parts, /* the products of f32's bf16 parts */
};

enum class teamwork {
    together, /* each consumer takes 64 of the tile's rows */
    turns,    /* each of two consumers takes every other tile */
};

/* A stage holds `Slices` slices, each one line of K deep. Small tiles take several, since one would
 * be multiplied in less time than its barriers take. */
template <int Rows, int Columns, int Slices, inputs Inputs = inputs::wide,
          teamwork Teamwork = teamwork::together>
struct tile_shape {
    static constexpr int rows = Rows, columns = Columns, slices = Slices;
    static constexpr bool alternates = Teamwork == teamwork::turns;
    static constexpr bool splits = Inputs == inputs::split_parts,
                          has_bytes = Inputs == inputs::bytes;
    static constexpr int consumers = alternates ? 2 : Rows / WGMMA_ROWS;
    static constexpr int bands = alternates ? Rows / WGMMA_ROWS : 1; /* of 64 rows, a consumer */
    /* Registers can be traded only by whole warpgroups; a lone consumer needs no trade. */
    static constexpr int threads = consumers == 2 ? 3 * WARPGROUP : WARPGROUP + 2 * WARP;
    /* The epilogue takes this many columns at a time, and each such patch holds a whole gate. */
    static constexpr int patch_columns = Columns == 256 ? 128 : Columns;
    using sums = float[bands][Columns / 2];
};

DEVICE int slice_depth(const wgmma_arguments &args) {
    return 1 << args.depth_log2;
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
class tile_queue {
  public:
    DEVICE explicit tile_queue(const wgmma_arguments &args)
        : args_(args), units_(args.grid, blockIdx.x >> (args.shared != SHARE_NONE),
                              gridDim.x >> (args.shared != SHARE_NONE)) {}

    DEVICE bool pop(wgmma_unit &unit) {
        const int width = output_width(args_.finish, args_.columns), rank = blockIdx.x % 2;
        const bool stacked = args_.shared == SHARE_B, abreast = args_.shared == SHARE_A;
        if (!units_.pop(Tile::rows << stacked, width << abreast, unit))
            return false;
        unit.row += stacked ? rank * Tile::rows : 0;
        unit.column += abreast ? rank * width : 0;
        return true;
    }

    DEVICE int steps(const wgmma_unit &unit) const {
        return ((unit.k_count - 1) >> args_.depth_log2) / Tile::slices + 1;
    }

  private:
    const wgmma_arguments &args_;
    unit_queue<uint32_t> units_;
};

#endif
