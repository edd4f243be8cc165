/* The tiles of Hopper's kernels for quantised weights, and a block's share of them. */
#ifndef WEFT_CUDA_CODED_TILE_CUH
#define WEFT_CUDA_CODED_TILE_CUH

#include "cuda/kernels/cluster.cuh"
#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/scheduler.cuh"
#include "cuda/quantized_arguments.h"

using coded_unit = unit_of_work<uint32_t>;

constexpr int CONSUMER_WARPS = BRICK_SEATS / WARP;
constexpr int LINE_DEPTH = LINE_BYTES / 2, LINE_SLICES = LINE_DEPTH / CODE_SLICE;

template <int Rows, int Panels>
struct coded_tile {
    static constexpr int rows = Rows, panels = Panels;
    static constexpr bool is_thin = Rows == THIN_ROWS;
    /* Such a block has a multiprocessor to itself, and may take several tiles. */
    static constexpr bool is_full = Rows == FULL_ROWS;
    /* Full tiles trade registers, which only whole warpgroups can. */
    static constexpr int threads = BRICK_SEATS + (is_full ? WARPGROUP : PRODUCERS * WARP);
    using sums = float[Panels][Rows / 2];
};

/* This block's tiles, and its bricks of each. */
template <typename Tile>
class share_queue {
  public:
    DEVICE explicit share_queue(const hopper_coded_arguments &args)
        : args_(args), units_(args.grid, cluster_index(), cluster_count()) {}

    DEVICE bool pop(coded_unit &unit) {
        return units_.pop(Tile::rows, output_width(args_.finish, Tile::panels * PANEL_COLUMNS),
                          unit);
    }
    DEVICE int first_brick() const {
        return cluster_rank() * args_.share + min(cluster_rank(), args_.larger_shares);
    }
    DEVICE int bricks() const {
        return args_.share + (cluster_rank() < args_.larger_shares);
    }

  private:
    const hopper_coded_arguments &args_;
    unit_queue<uint32_t> units_;
};

/* Those of the current stage. */
DEVICE const char *bricks_of(const hopper_coded_arguments &args, const stage_ring &ring) {
    return static_cast<const char *>(
        __cvta_shared_to_generic(ring.address() + 2 * args.line_bytes));
}

#endif
