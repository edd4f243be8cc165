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
constexpr int BRICK_LINES = BRICK_DEPTH / LINE_DEPTH;

template <int Rows>
struct coded_tile {
    static constexpr int rows = Rows;
    static constexpr bool is_thin = Rows == THIN_ROWS, is_full = Rows >= FULL_ROWS,
                          is_tall = Rows == TALL_ROWS;
    static constexpr bool may_have_tail = Rows == FULL_ROWS;
    static constexpr int stage_lines = is_tall ? 1 : BRICK_LINES;
    static constexpr int part_rows = is_tall ? TALL_PART_ROWS : Rows;
    /* Full tiles trade registers, which only whole warpgroups can. */
    static constexpr int threads = BRICK_SEATS + (is_full ? WARPGROUP : PRODUCERS * WARP);
    using sums = float[Rows / 2];
};

/* This block's tiles, and its bricks of each. */
template <typename Tile>
class share_queue {
  public:
    DEVICE explicit share_queue(const hopper_coded_arguments &args)
        : args_(args), units_(args.grid, cluster_index(), cluster_count()) {}

    DEVICE bool pop(coded_unit &unit) {
        return units_.pop(Tile::rows, output_width(args_.finish, PANEL_COLUMNS), unit);
    }
    DEVICE int first_brick(const coded_unit &unit) const {
        return share_of(unit) * args_.share + min(share_of(unit), args_.larger_shares);
    }
    DEVICE int bricks(const coded_unit &unit) const {
        return args_.share + (share_of(unit) < args_.larger_shares);
    }
    /* The tails of all splits follow the shares. */
    DEVICE int first_of_tail(const coded_unit &unit) const {
        return args_.b.bricks - (unit.split + 1) * args_.tail;
    }

  private:
    DEVICE int share_of(const coded_unit &unit) const {
        return unit.split * args_.sharers + cluster_rank();
    }

    const hopper_coded_arguments &args_;
    unit_queue<uint32_t> units_;
};

DEVICE stage_ring ring_in(uint32_t memory, const ring_shape &shape) {
    return stage_ring(memory + shape.offset, memory + shape.barriers_offset, shape.stages,
                      shape.stage_bytes, false);
}

/* A consumer's place in the rings. `bricks` moves only if the tile is tall. */
template <typename Tile>
struct coded_rings {
    stage_ring lines, bricks;

    DEVICE const char *brick(const hopper_coded_arguments &args) const {
        return static_cast<const char *>(__cvta_shared_to_generic(
            Tile::is_tall ? bricks.address() : lines.address() + args.bricks.offset));
    }
};

#endif
