/* Quantised weights on Hopper. Two producer threads keep a ring of stages full, one with a and one
 * with bricks. Each of two warpgroups decodes 64 columns of every brick into registers, and
 * multiplies them by the tile's rows of a.
 *
 * Where tiles are too few to fill the GPU, the blocks of a cluster take a part of K each, and add
 * up their sums through each other's shared memory in a fixed order. */
#include "cuda/kernels/cluster.cuh"
#include "cuda/kernels/panels.cuh"
#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/wgmma_registers.cuh"

namespace {

using arguments = wgmma_coded_arguments;
using coded_unit = unit_of_work<uint32_t>;

constexpr int CONSUMER_WARPS = BRICK_SEATS / WARP, LINE_DEPTH = LINE_BYTES / 2;
constexpr int LINE_SLICES = LINE_DEPTH / CODE_SLICE;

/* Residents is the number of blocks that a multiprocessor has the registers for. */
template <int Rows, int Panels, int Residents>
struct coded_tile {
    static constexpr int rows = Rows, panels = Panels, residents = Residents;
    static constexpr bool persists = Residents == 1; /* its blocks may take several tiles */
    /* Registers can be traded only by whole warpgroups. */
    static constexpr bool trades_registers = Panels > 1;
    static constexpr int threads = BRICK_SEATS + (trades_registers ? WARPGROUP : PRODUCERS * WARP);
    static constexpr int rows_a_warp = Rows < 32 ? 1 : 4; /* at a time, in the epilogue */
    using sums = float[Panels][Rows / 2];
};

/* This block's tiles, and its bricks of each. */
template <typename Tile>
class share_queue {
  public:
    DEVICE explicit share_queue(const arguments &args)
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
    const arguments &args_;
    unit_queue<uint32_t> units_;
};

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
        if (!Tile::persists)
            break;
        __syncwarp();
    }
}

/* A line of K at a time. While one warpgroup decodes, the other's products keep the tensor cores
 * busy. If Overlaps, so do its own, at the price of twice the code and the registers. */
template <typename Tile, typename Element, bool Overlaps, typename Decode>
DEVICE void multiply(const arguments &args, stage_ring &ring, int bricks, typename Tile::sums &sums,
                     Decode decode) {
    constexpr int unrolled = Overlaps ? 2 : 1;
    /* ptxas keeps the operands that are in flight between bricks alive in any loop around this. */
    constexpr bool lags = Overlaps && !Tile::persists;
    uint32_t spent = 0;
    UNROLL
    for (auto &panel : sums)
        pin_registers(panel);
    NO_UNROLL
    do {
        const char *brick = static_cast<const char *>(
            __cvta_shared_to_generic(ring.address() + 2 * args.line_bytes));
        ring.await_full();
#pragma unroll unrolled
        for (int line = 0; line < 2; line++) {
            const uint64_t rows = tile_descriptor(ring.address() + line * args.line_bytes);
            fragment<Element> weights[Tile::panels][LINE_SLICES];
            UNROLL
            for (int panel = 0; panel < Tile::panels; panel++) {
                decode(brick + panel * args.b.layout.brick_bytes, line * LINE_SLICES,
                       weights[panel]);
                UNROLL
                for (auto &operand : weights[panel])
                    pin_registers(operand);
                wgmma_begin();
                UNROLL
                for (int slice = 0; slice < LINE_SLICES; slice++)
                    wgmma<Element>(sums[panel], weights[panel][slice],
                                   rows + slice * descriptor_step<false>);
                wgmma_commit();
                if (lags || (Overlaps && !(line == 1 && panel == Tile::panels - 1)))
                    wgmma_await<1>();
                else
                    wgmma_await<0>();
                if (lags && line == 0)
                    ring.release(spent);
            }
        }
        spent = ring.release_signal();
        if (!lags)
            ring.release(spent);
        ring.advance();
    } while (--bricks > 0);
    if (lags) {
        wgmma_await<0>();
        ring.release(spent);
    }
    UNROLL
    for (auto &panel : sums)
        pin_registers(panel);
}

/* The commonest weights get loops of their own. Two panels leave no registers for the others. */
template <typename Tile, typename Element>
DEVICE void multiply(const arguments &args, stage_ring &ring, int bricks,
                     typename Tile::sums &sums) {
    const coded_weights &b = args.b;
    const unsigned seat = thread_here();
    constexpr int span = Tile::panels > 1 ? 2 : LINE_SLICES;
    if (Tile::panels > 1 ||
        (b.decoder <= DECODE_MIXED_NIBBLES && 1 << b.layout.record_log2 >= span))
        with_flag(b.decoder == DECODE_MIXED_NIBBLES, [&](auto mixed) {
            using Decoder = nibble_decoder<Element, span, decltype(mixed)::value>;
            multiply<Tile, Element, true>(args, ring, bricks, sums, [&](auto &&...where) {
                decode_with<Decoder>(b.layout, seat, where...);
            });
        });
    else if constexpr (Tile::panels == 1)
        multiply<Tile, Element, false>(
            args, ring, bricks, sums, [&](auto &&...where) { decode<Element>(b, seat, where...); });
}

/* The cluster's warps share out the rows of a panel, whose sums each block has written. */
template <typename Tile>
DEVICE void finish_panel(const arguments &args, const work_unit &unit, const float *tile,
                         int warp) {
    constexpr int batch = Tile::rows_a_warp;
    const int rows = clamp_to(unit.row_end - unit.row, Tile::rows), sharers = args.sharers;
    NO_UNROLL
    for (int row = (warp * sharers + cluster_rank()) * batch; row < rows;
         row += CONSUMER_WARPS * sharers * batch) {
        const float *mine = tile + row * SUMS_PITCH + 2 * lane_index();
        const auto offset = [](int i) { return i / 2 * SUMS_PITCH + i % 2 * PANEL_COLUMNS / 2; };
        pair<float> totals[2 * batch] = {};
        if (sharers == 1) {
            UNROLL
            for (int i = 0; i < 2 * batch; i++)
                totals[i] = *reinterpret_cast<const pair<float> *>(mine + offset(i));
        }
        _Pragma("unroll 4") for (int block = 0; block < (sharers > 1 ? sharers : 0); block++) {
            const uint32_t theirs = address_in_block(shared_address(mine), block);
            UNROLL
            for (int i = 0; i < 2 * batch; i++) {
                const float2 part = read_from_cluster(theirs + offset(i) * sizeof(float));
                totals[i] = {totals[i].first + part.x, totals[i].second + part.y};
            }
        }
        finish_rows<float, batch>(args.finish, unit, unit.row + row,
                                  [&](int r, int span) { return totals[2 * r + span]; });
    }
}

template <typename Tile>
DEVICE void finish(const arguments &args, const coded_unit &of, typename Tile::sums &sums,
                   float *tile, int warp) {
    work_unit unit = {of.matrix, 0, of.row, of.column, of.row_end, 0, 0};
    NO_UNROLL
    for (int panel = 0; panel < Tile::panels && unit.column < args.finish.n; panel++) {
        sync_first_threads<BRICK_SEATS>(); /* all have read what was in the tile's place */
        write_sums(sums[0], tile, thread_here());
        if (args.sharers > 1)
            cluster_publish();
        else
            sync_first_threads<BRICK_SEATS>();
        finish_panel<Tile>(args, unit, tile, warp);
        if (args.sharers > 1)
            cluster_sync();
        unit.column += output_width(args.finish, PANEL_COLUMNS);
        UNROLL
        for (int i = 0; i < Tile::rows / 2; i++)
            sums[0][i] = sums[Tile::panels - 1][i];
    }
}

template <typename Tile>
DEVICE void consume(const arguments &args, stage_ring ring, float *tile, int warp) {
    share_queue<Tile> queue(args);
    for (coded_unit unit; queue.pop(unit);) {
        typename Tile::sums sums = {};
        ring.prepare_to_read(cluster_rank());
        if (args.is_f16)
            multiply<Tile, half>(args, ring, queue.bricks(), sums);
        else
            multiply<Tile, bf16>(args, ring, queue.bricks(), sums);
        await_previous_kernel();
        finish<Tile>(args, unit, sums, tile, warp);
        if (!Tile::persists)
            break;
    }
}

template <typename Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::residents)
    wgmma_quantized(const __grid_constant__ arguments args) {
    /* The 168 registers a thread that the block starts with, shared out by need. */
    constexpr int producer_registers = 40, consumer_registers = 232;
    extern __shared__ __align__(SWIZZLE_BYTES) char memory[];
    const int warp = warp_index();
    if (warp == CONSUMER_WARPS && elect_lane())
        prefetch_map(args.a_map);
    const stage_ring ring(shared_address(memory), shared_address(memory + args.barriers_offset),
                          args.stages, args.stage_bytes, false);
    ring.initialize(CONSUMER_WARPS);

    if (warp >= CONSUMER_WARPS) {
        if constexpr (Tile::trades_registers)
            shrink_registers<producer_registers>();
        if (warp < CONSUMER_WARPS + PRODUCERS)
            produce<Tile>(args, ring, warp > CONSUMER_WARPS);
    } else {
        if constexpr (Tile::trades_registers)
            grow_registers<consumer_registers>();
        consume<Tile>(args, ring, reinterpret_cast<float *>(memory + args.sums_offset), warp);
    }
}

template <typename Tile>
constexpr tile_kernel kernel_for() {
    return {{(const void *)wgmma_quantized<Tile>, Tile::threads, 0},
            Tile::rows,
            Tile::panels * PANEL_COLUMNS,
            2 * BRICK_DEPTH,
            PANEL_COLUMNS,
            2,
            false,
            false};
}

} // namespace

const tile_kernel wgmma_quantized_16x128 = kernel_for<coded_tile<16, 1, 2>>();
const tile_kernel wgmma_quantized_64x128 = kernel_for<coded_tile<64, 1, 2>>();
const tile_kernel wgmma_quantized_128x128 = kernel_for<coded_tile<128, 1, 1>>();
const tile_kernel wgmma_quantized_128x256 = kernel_for<coded_tile<128, 2, 1>>();
