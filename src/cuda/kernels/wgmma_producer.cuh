/* The producers of a wgmma block: one thread for a and one for b keep the ring of stages full.
 *
 * A small tile is multiplied in little more than a hundred cycles a slice, and a branch costs a
 * lone thread dozens. So every choice is made outside the loop, which is compiled for each. */
#ifndef WEFT_CUDA_WGMMA_PRODUCER_CUH
#define WEFT_CUDA_WGMMA_PRODUCER_CUH

#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

/* The boxes of one input's tile that this block fetches: all, or every other one if it is shared.
 *
 * TMA takes several times longer to zero a row beyond the matrix than to fetch a real one. Such
 * rows reach no output, so boxes beyond the edge are left out and the one across it is cut short.
 */
template <typename Tile>
class tile_source {
    static constexpr int most_boxes = Tile::columns > 128 ? 4 : 2;

    struct box {
        const CUtensorMap *map; /* null if there is nothing to fetch */
        int offset;
        int2 start;
    };

  public:
    DEVICE tile_source(const wgmma_arguments &args, bool is_b, const wgmma_unit &unit)
        : args_(args), input_(args.inputs[is_b]),
          plane_(batch_offset(args.finish.batch, input_.batch_stride, unit.matrix)),
          step_(input_.transposed ? int2{0, slice_depth(args)} : int2{slice_depth(args), 0}) {
        /* The halves of a gate keep their places in a narrowed tile. */
        const bool has_gap = Tile::consumers == 1 && is_b && args.finish.gated;
        const int spacing = has_gap ? Tile::columns / 2 : input_.box_rows;
        UNROLL
        for (int i = 0; i < most_boxes; i++) {
            const int in_tile = (i ^ (input_.shared & blockIdx.x)) * spacing;
            const int row =
                is_b ? b_column<Tile>(args.finish, unit.column, in_tile) : unit.row + in_tile;
            const int left = in_tile < input_.tile_rows ? input_.rows - row : 0;
            const bool is_edge = left == input_.edge_rows;
            const bool is_mine = left > 0 && !(input_.shared && i % 2);
            bytes_ +=
                left <= 0 ? 0 : (is_edge ? left : input_.box_rows) * Tile::slices * LINE_BYTES;
            boxes_[i] = {is_mine ? &args.maps[is_b][is_edge] : nullptr,
                         ((is_b ? args.inputs[0].tile_rows : 0) + in_tile) * LINE_BYTES,
                         input_.transposed ? make_int2(row, unit.k_begin)
                                           : make_int2(unit.k_begin, row)};
            only_first_ &= is_mine == (i == 0);
        }
    }

    /* `part` is one of a split input's planes. */
    DEVICE void fill(stage_ring &ring, int steps, int part) const {
        with_flag(input_.shared, [&](auto shared) {
            with_flag(input_.read_once, [&](auto once) {
                with_flag(only_first_, [&](auto single) {
                    fill<decltype(shared)::value, decltype(once)::value, decltype(single)::value>(
                        ring, steps, plane_ + part * input_.plane_stride);
                });
            });
        });
    }

    /* Starts the first steps on their way into L2, so that memory stays busy while one kernel hands
     * over to the next. L2 is coherent, so this is safe even if the earlier one is still writing.
     */
    DEVICE void prefetch(int steps) const {
        NO_UNROLL
        for (int slice = 0; slice < min(steps, input_.prefetch_steps) * Tile::slices; slice++) {
            UNROLL
            for (const box &b : boxes_)
                if (b.map)
                    tma_prefetch(
                        *b.map, {b.start.x + slice * step_.x, b.start.y + slice * step_.y, plane_});
        }
    }

  private:
    template <bool Shared, bool Once, bool Single>
    DEVICE void fill(stage_ring &ring, int steps, int plane) const {
        int2 moved = {0, 0};
        NO_UNROLL
        for (; steps > 0; steps--, ring.advance()) {
            const uint32_t barrier = ring.begin_filling(bytes_);
            UNROLL
            for (int slice = 0; slice < Tile::slices; slice++) {
                const uint32_t to = ring.address() + slice * slice_bytes(args_);
                UNROLL
                for (int i = 0; i < (Single ? 1 : most_boxes); i += Shared ? 2 : 1) {
                    const box &b = boxes_[i];
                    if (Single || b.map)
                        tma_load<Shared, Once>(to + b.offset, *b.map,
                                               {b.start.x + moved.x, b.start.y + moved.y, plane},
                                               barrier);
                }
                moved = {moved.x + step_.x, moved.y + step_.y};
            }
        }
    }

    const wgmma_arguments &args_;
    const tma_input &input_;
    int plane_;
    int2 step_;
    int bytes_ = 0; /* of a stage, the other block's boxes included */
    bool only_first_ = true;
    box boxes_[most_boxes];
};

/* The whole warp follows the queue, and one lane fetches. */
template <typename Tile>
DEVICE void produce(const wgmma_arguments &args, stage_ring ring, bool is_b) {
    /* One hexadecimal digit a product, from the right: the smallest first, and high by high last.
     */
    const int parts = !Tile::splits ? 0 : is_b ? 0x010120 : 0x001102;
    constexpr int products = Tile::splits ? SPLIT_PRODUCTS : 1;
    tile_queue<Tile> queue(args);
    wgmma_unit unit;
    for (bool first = true; queue.pop(unit); first = false) {
        const int steps = queue.steps(unit);
        if (elect_lane()) {
            const tile_source<Tile> source(args, is_b, unit);
            if (first) {
                source.prefetch(steps);
                await_previous_kernel();
                admit_next_kernel();
            }
            stage_ring ahead = ring;
            NO_UNROLL
            for (int product = 0; product < products; product++)
                source.fill(ahead, steps, parts >> 4 * product & 0xF);
        }
        __syncwarp();
        ring.skip(products * steps);
    }
    if (elect_lane())
        ring.close();
}

#endif
