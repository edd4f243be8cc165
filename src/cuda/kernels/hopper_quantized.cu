/* Quantised weights on Hopper. Two producer threads keep a ring of stages full, one with a and one
 * with bricks. Each consumer warp decodes 16 columns of a brick into registers, and multiplies them
 * by the tile's rows of a.
 *
 * Where tiles are too few to fill the GPU, the blocks of a cluster take a share of K each. */
#include "cuda/kernels/coded_finish.cuh"
#include "cuda/kernels/coded_loops.cuh"

namespace {

using arguments = hopper_coded_arguments;

/* Packed weights never change, so the ring fills with them while the previous kernel still runs. */
template <bool Once>
DEVICE void fetch_bricks(const arguments &args, stage_ring ring, const coded_unit &unit, int first,
                         int count) {
    const coded_weights &b = args.b;
    const uint32_t panel = panel_of(args.finish, unit.column), bytes = b.layout.brick_bytes;
    const char *from = brick_in(b, matrix_of(b, args.finish.batch, unit.matrix), panel, first);
    NO_UNROLL
    for (; count > 0; count--, from += bytes, ring.advance())
        bulk_load<Once>(ring.address(), from, bytes, ring.begin_filling(bytes));
}

/* Blocks on multiprocessors that the previous kernel left idle start early. They send the first
 * brick of each later block on its way into L2. */
DEVICE void prefetch_bricks(const arguments &args, const coded_unit &unit, int first) {
    const coded_weights &b = args.b;
    NO_UNROLL
    for (int panel = panel_of(args.finish, unit.column) + args.early_panels; panel < b.panels;
         panel += args.early_panels)
        bulk_prefetch(brick_in(b, b.data, panel, first), b.layout.brick_bytes);
}

DEVICE int3 place_in_a(const arguments &args, const coded_unit &unit, int brick) {
    return make_int3(brick * BRICK_DEPTH, unit.row,
                     batch_offset(args.finish.batch, args.a_batch_stride, unit.matrix));
}

/* The blocks of a row of tiles want each line at about the same time, and would all wait for
 * memory. So they share out the lines and start them on their way into L2, which is coherent. */
DEVICE void prefetch_lines(const arguments &args, const coded_unit &unit, int first, int bricks) {
    const int3 at = place_in_a(args, unit, first);
    NO_UNROLL
    for (int line = panel_of(args.finish, unit.column); line < bricks * BRICK_LINES;
         line += args.b.panels)
        tma_prefetch(args.a_map, {at.x + line * LINE_DEPTH, at.y, at.z});
}

template <typename Tile>
DEVICE void prefetch(const arguments &args, const share_queue<Tile> &queue, const coded_unit &unit,
                     bool is_b) {
    if (is_b && cluster_index() < args.early_panels)
        prefetch_bricks(args, unit, queue.first_brick(unit));
    if (is_b || !args.prefetches_lines)
        return;
    prefetch_lines(args, unit, queue.first_brick(unit), queue.bricks(unit));
    if (args.tail)
        prefetch_lines(args, unit, queue.first_of_tail(unit), args.tail);
}

template <typename Tile>
DEVICE void fetch_lines(const arguments &args, stage_ring ring, const coded_unit &unit, int first,
                        int stages) {
    int3 at = place_in_a(args, unit, first);
    await_previous_kernel();
    admit_next_kernel();
    NO_UNROLL
    for (; stages > 0; stages--, ring.advance()) {
        const uint32_t barrier = ring.begin_filling(Tile::stage_lines * args.box_bytes);
        UNROLL
        for (int line = 0; line < Tile::stage_lines; line++, at.x += LINE_DEPTH)
            tma_load<false, false>(ring.address() + line * args.line_bytes, args.a_map, at,
                                   barrier);
    }
}

/* The whole warp follows the queue, and one lane fetches. */
template <typename Tile>
DEVICE void produce(const arguments &args, uint32_t memory, bool is_b) {
    stage_ring ring = ring_in(memory, is_b ? args.bricks : args.lines);
    share_queue<Tile> queue(args);
    const auto fetch = [&](const coded_unit &unit, int first, int bricks) {
        const int stages = bricks * (is_b ? 1 : BRICK_LINES / Tile::stage_lines);
        if (elect_lane()) {
            if (is_b)
                with_flag(args.read_once, [&](auto once) {
                    fetch_bricks<decltype(once)::value>(args, ring, unit, first, stages);
                });
            else
                fetch_lines<Tile>(args, ring, unit, first, stages);
        }
        if (Tile::is_full) {
            __syncwarp();
            ring.skip(stages);
        }
    };
    for (coded_unit unit; queue.pop(unit);) {
        if (Tile::is_full && elect_lane())
            prefetch(args, queue, unit, is_b);
        fetch(unit, queue.first_brick(unit), queue.bricks(unit));
        if (Tile::may_have_tail && args.tail)
            fetch(unit, queue.first_of_tail(unit), args.tail);
        if (!Tile::is_full)
            break;
    }
}

template <typename Tile>
DEVICE void consume(const arguments &args, coded_rings<Tile> rings, char *memory, int warp) {
    share_queue<Tile> queue(args);
    for (coded_unit unit; queue.pop(unit);) {
        const int tail = Tile::may_have_tail && owns_half(warp) ? args.tail : 0;
        const int bricks = queue.bricks(unit) + tail, rows = unit.row_end - unit.row;
        typename Tile::sums sums = {};
        rings.lines.prepare_to_read(cluster_rank());
        if (Tile::is_tall)
            rings.bricks.prepare_to_read(cluster_rank());
        if (args.is_f16)
            multiply<Tile, half>(args, rings, bricks, rows, sums);
        else
            multiply<Tile, bf16>(args, rings, bricks, rows, sums);
        await_previous_kernel();
        finish<Tile>(args, unit, sums, memory, warp);
        if (!Tile::is_full)
            break; /* without a loop, far fewer registers are live */
        /* There is nothing to commit. But only such an instruction, which needs the whole warp,
         * makes ptxas keep the ring in uniform registers; the main loops are otherwise a fifth
         * longer. */
        tma_commit();
    }
}

template <typename Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::is_full ? 1 : 2)
    hopper_quantized(const __grid_constant__ arguments args) {
    /* The 168 registers a thread that a full tile's block starts with, shared out by need. */
    constexpr int producer_registers = 40, consumer_registers = 232;
    extern __shared__ __align__(SWIZZLE_BYTES) char memory[];
    const int warp = warp_index();
    if (warp == CONSUMER_WARPS && elect_lane())
        prefetch_map(args.a_map);
    const uint32_t start = shared_address(memory);
    const coded_rings<Tile> rings = {ring_in(start, args.lines), ring_in(start, args.bricks)};
    if (threadIdx.x == WARP && args.sharers > 1)
        expect_shares(args, start);
    rings.lines.initialize(CONSUMER_WARPS, Tile::is_tall ? 1 : PRODUCERS);
    if (Tile::is_tall)
        rings.bricks.initialize(CONSUMER_WARPS, 1);
    if (Tile::may_have_tail && args.tail)
        cluster_arrive();

    if (warp >= CONSUMER_WARPS) {
        if constexpr (Tile::is_full)
            shrink_registers<producer_registers>();
        if (warp < CONSUMER_WARPS + PRODUCERS)
            produce<Tile>(args, start, warp > CONSUMER_WARPS);
        if (Tile::may_have_tail && args.tail)
            cluster_wait();
    } else {
        if constexpr (Tile::is_full)
            grow_registers<consumer_registers>();
        consume<Tile>(args, rings, memory, warp);
    }
}

template <typename Tile>
constexpr tile_kernel kernel_for() {
    return {{(const void *)hopper_quantized<Tile>, Tile::threads, 0},
            Tile::rows,
            PANEL_COLUMNS,
            2 * BRICK_DEPTH,
            PANEL_COLUMNS,
            BRICK_SEATS / WARPGROUP,
            false,
            false};
}

} // namespace

const tile_kernel mma_tma_quantized_16x128 = kernel_for<coded_tile<THIN_ROWS>>();
const tile_kernel wgmma_quantized_64x128 = kernel_for<coded_tile<64>>();
const tile_kernel wgmma_quantized_128x128 = kernel_for<coded_tile<FULL_ROWS>>();
const tile_kernel wgmma_quantized_256x128 = kernel_for<coded_tile<TALL_ROWS>>();
