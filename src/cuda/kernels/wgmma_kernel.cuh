/* The Hopper family. Blocks are persistent. In each, two producer threads fetch tiles by TMA into
 * a ring of stages, and run on into the next tile while the consumer warpgroups finish this one.
 *
 * Only the shape of the tile is compiled in. Types and layouts choose among small main loops at run
 * time, so that the far larger epilogue is compiled once for each shape. */
#ifndef WEFT_CUDA_WGMMA_KERNEL_CUH
#define WEFT_CUDA_WGMMA_KERNEL_CUH

#include "cuda/kernels/wgmma_finish.cuh"
#include "cuda/kernels/wgmma_loops.cuh"
#include "cuda/kernels/wgmma_producer.cuh"

template <typename Tile>
DEVICE void consume(const wgmma_arguments &args, stage_ring ring, int warp, char *buffers) {
    const int group = warp / 4, first_row = Tile::alternates ? 0 : group * WGMMA_ROWS;
    const line_writer<Tile::has_bytes> writer(args, buffers + warp * STORE_BUFFER_BYTES);
    tile_queue<Tile> queue(args);
    /* The first consumer has the first turn, and whoever is given the last must take it. */
    const bool has_turns = Tile::alternates || (Tile::has_bytes && Tile::consumers == 2);
    if (has_turns && group == 1)
        give_turn(0);
    int taken = 0;
    for (wgmma_unit unit; queue.pop(unit); taken++) {
        const int steps = queue.steps(unit);
        if (Tile::alternates && taken % 2 != group) {
            ring.skip(steps);
            continue;
        }
        tile_finisher<Tile> finisher(args, unit, first_row + warp % 4 * STORE_ROWS);
        await_previous_kernel();
        ring.prepare_to_read();
        if (!Tile::alternates && !Tile::splits && unit.row + first_row >= unit.row_end) {
            pass_stages(ring, steps);
            continue;
        }
        finisher.fetch_vectors();
        if (Tile::alternates)
            await_turn(group);
        /* Left undefined, sums hold their registers all the time. The epilogue needs a patch of
         * those, and integer sums need all. */
        typename Tile::sums sums;
        UNROLL
        for (int i = 0;
             i < (Tile::has_bytes ? Tile::bands * Tile::columns : Tile::patch_columns) / 2; i++)
            sums[i / (Tile::columns / 2)][i % (Tile::columns / 2)] = 0;
        const auto issued = [&] {
            if (Tile::alternates)
                give_turn(group ^ 1);
        };
        if constexpr (Tile::splits)
            multiply_parts<Tile>(args, ring, first_row, steps, sums);
        else if constexpr (Tile::has_bytes)
            multiply_bytes<Tile>(args, ring, unit, first_row, steps, sums, issued);
        else
            multiply_wide<Tile>(args, ring, first_row, steps, sums, issued);
        finisher.finish(sums, writer);
    }
    if (has_turns && group == (Tile::alternates ? taken % 2 : 0))
        await_turn(group);
    writer.drain();
}

/* Shared memory holds the stages, then the store buffers, then the barriers. */
template <typename Tile>
__global__ void
__launch_bounds__(Tile::threads,
                  Tile::consumers == 2 || (Tile::has_bytes && Tile::columns > 64) ? 1 : 2)
    wgmma_product(const __grid_constant__ wgmma_arguments args) {
    /* The 168 registers a thread that the block starts with, shared out by need. */
    constexpr int producer_registers = 40, consumer_registers = 232;
    constexpr int consumer_warps = 4 * Tile::consumers;
    extern __shared__ __align__(SWIZZLE_BYTES) char memory[];
    const int warp = warp_index();
    if (warp == consumer_warps && elect_lane()) {
        prefetch_map(args.maps[1][args.inputs[1].rows == args.inputs[1].edge_rows]);
        prefetch_map(args.maps[0][args.inputs[0].rows == args.inputs[0].edge_rows]);
        if (args.stores_by_tma)
            prefetch_map(args.c_map);
    }
    const int stage_bytes = Tile::slices * slice_bytes(args);
    char *buffers = memory + args.stages * stage_bytes;
    const char *barriers = buffers + consumer_warps * STORE_BUFFER_BYTES;
    const stage_ring ring(shared_address(memory), shared_address(barriers), args.stages,
                          stage_bytes, args.shared != SHARE_NONE);
    ring.initialize(Tile::alternates ? 4 : consumer_warps);

    if (warp >= consumer_warps) {
        if constexpr (Tile::consumers == 2)
            shrink_registers<producer_registers>();
        if (warp < consumer_warps + PRODUCERS)
            produce<Tile>(args, ring, warp == consumer_warps);
    } else {
        if constexpr (Tile::consumers == 2)
            grow_registers<consumer_registers>();
        consume<Tile>(args, ring, warp, buffers);
    }
}

#define WGMMA_KERNEL(name, ...)                                                                    \
    using name##_shape = tile_shape<__VA_ARGS__>;                                                  \
    const tile_kernel name = {                                                                     \
        {(const void *)wgmma_product<name##_shape>, name##_shape::threads, 0},                     \
        name##_shape::rows,                                                                        \
        name##_shape::columns,                                                                     \
        name##_shape::slices * LINE_BYTES,                                                         \
        name##_shape::patch_columns,                                                               \
        name##_shape::consumers,                                                                   \
        name##_shape::alternates,                                                                  \
        false}

#endif
