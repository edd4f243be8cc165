/* Quantised weights on Hopper. Two producer threads keep a ring of stages full, one with a and one
 * with bricks. Each consumer warp decodes 16 columns of a brick into registers, and multiplies them
 * by the tile's rows of a.
 *
 * Where tiles are too few to fill the GPU, the blocks of a cluster take a part of K each, and add
 * up their sums through each other's shared memory in a fixed order. */
#include "cuda/kernels/coded_finish.cuh"
#include "cuda/kernels/coded_loops.cuh"

namespace {

using arguments = hopper_coded_arguments;

/* Packed weights never change, so the ring fills with them while the previous kernel still runs. */
template <typename Tile, bool Once>
DEVICE void fetch_bricks(const arguments &args, stage_ring ring, const coded_unit &unit, int first,
                         int count) {
    const coded_weights &b = args.b;
    const uint32_t panel = panel_of(args.finish, unit.column), bytes = b.layout.brick_bytes;
    const int panels = Tile::panels > 1 && panel + 1 < b.panels ? 2 : 1;
    const char *from = brick_in(b, matrix_of(b, args.finish.batch, unit.matrix), panel, first);
    NO_UNROLL
    for (int i = 0; i < count; i++, from += bytes, ring.advance()) {
        const uint32_t barrier = ring.begin_filling(panels * bytes);
        const uint32_t to = ring.address() + 2 * args.line_bytes;
        bulk_load<Once>(to, from, bytes, barrier);
        if (panels > 1)
            bulk_load<Once>(to + bytes, from + b.bricks * bytes, bytes, barrier);
    }
}

DEVICE void fetch_rows(const arguments &args, stage_ring ring, const coded_unit &unit, int first,
                       int count) {
    int3 at = make_int3(first * BRICK_DEPTH, unit.row,
                        batch_offset(args.finish.batch, args.a_batch_stride, unit.matrix));
    await_previous_kernel();
    admit_next_kernel();
    NO_UNROLL
    for (; count > 0; count--, ring.advance()) {
        const uint32_t barrier = ring.begin_filling(2 * args.box_bytes);
        UNROLL
        for (int line = 0; line < 2; line++, at.x += LINE_DEPTH)
            tma_load<false, false>(ring.address() + line * args.line_bytes, args.a_map, at,
                                   barrier);
    }
}

/* The whole warp follows the queue, and one lane fetches. */
template <typename Tile>
DEVICE void produce(const arguments &args, stage_ring ring, bool is_b) {
    share_queue<Tile> queue(args);
    for (coded_unit unit; queue.pop(unit); ring.skip(queue.bricks())) {
        if (elect_lane()) {
            if (is_b)
                with_flag(args.read_once, [&](auto once) {
                    fetch_bricks<Tile, decltype(once)::value>(args, ring, unit, queue.first_brick(),
                                                              queue.bricks());
                });
            else
                fetch_rows(args, ring, unit, queue.first_brick(), queue.bricks());
        }
        if (!Tile::is_full)
            break;
        __syncwarp();
    }
}

template <typename Tile>
DEVICE void consume(const arguments &args, stage_ring ring, float *tile, int warp) {
    share_queue<Tile> queue(args);
    for (coded_unit unit; queue.pop(unit);) {
        const int bricks = queue.bricks(), rows = unit.row_end - unit.row;
        typename Tile::sums sums = {};
        ring.prepare_to_read(cluster_rank());
        if (args.is_f16)
            multiply<Tile, half>(args, ring, bricks, rows, sums);
        else
            multiply<Tile, bf16>(args, ring, bricks, rows, sums);
        await_previous_kernel();
        finish<Tile>(args, unit, sums, tile, warp);
        if (!Tile::is_full)
            break; /* without a loop, far fewer registers are live */
    }
    if constexpr (Tile::is_full)
        tma_await_reads();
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
    const stage_ring ring(shared_address(memory), shared_address(memory + args.barriers_offset),
                          args.stages, args.stage_bytes, false);
    ring.initialize(CONSUMER_WARPS);

    if (warp >= CONSUMER_WARPS) {
        if constexpr (Tile::is_full)
            shrink_registers<producer_registers>();
        if (warp < CONSUMER_WARPS + PRODUCERS)
            produce<Tile>(args, ring, warp > CONSUMER_WARPS);
    } else {
        if constexpr (Tile::is_full)
            grow_registers<consumer_registers>();
        consume<Tile>(args, ring, reinterpret_cast<float *>(memory + args.sums_offset), warp);
    }
}

template <typename Tile>
constexpr tile_kernel kernel_for() {
    return {{(const void *)hopper_quantized<Tile>, Tile::threads, 0},
            Tile::rows,
            Tile::panels * PANEL_COLUMNS,
            2 * BRICK_DEPTH,
            PANEL_COLUMNS,
            BRICK_SEATS / WARPGROUP,
            false,
            false};
}

} // namespace

const tile_kernel mma_tma_quantized_16x128 = kernel_for<coded_tile<THIN_ROWS, 1>>();
const tile_kernel wgmma_quantized_64x128 = kernel_for<coded_tile<64, 1>>();
const tile_kernel wgmma_quantized_128x128 = kernel_for<coded_tile<FULL_ROWS, 1>>();
const tile_kernel wgmma_quantized_128x256 = kernel_for<coded_tile<FULL_ROWS, 2>>();
