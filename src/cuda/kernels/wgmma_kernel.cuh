/* The Hopper family. Blocks are persistent. In each, two producer threads fetch tiles by TMA into
 * a ring of stages, and run on into the next tile while the consumer warpgroups finish this one.
 *
 * Only the shape of the tile is compiled in. Types and layouts choose among small main loops at run
 * time, so that the far larger epilogue is compiled once for each shape. */
#ifndef WEFT_CUDA_WGMMA_KERNEL_CUH
#define WEFT_CUDA_WGMMA_KERNEL_CUH

#include "cuda/kernels/wgmma_finish.cuh"
#include "cuda/kernels/wgmma_producer.cuh"

/* sums = the product of the next `steps` stages. `issued` runs once the last one is under way. */
template <typename Tile, wgmma_input Input, bool TransposedA, bool TransposedB, typename Action>
DEVICE void multiply_stages(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
                            typename Tile::sums &sums, Action issued) {
    const uint32_t a_start = first_row * LINE_BYTES >> 4,
                   b_start = args.inputs[0].tile_rows * LINE_BYTES >> 4;
    const uint32_t slice_step = slice_bytes(args) >> 4;
    uint32_t previous = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step++) {
        const uint64_t first = ring.descriptor();
        const uint32_t signal = ring.release_signal();
        ring.await_full();
        ring.advance();
        wgmma_begin();
        UNROLL
        for (int slice = 0; slice < Tile::slices; slice++) {
            const uint64_t a = first + slice * slice_step + a_start;
            const uint64_t b = first + slice * slice_step + b_start;
            UNROLL
            for (int k = 0; k < LINE_BYTES / WGMMA_DEPTH_BYTES; k++) {
                UNROLL
                for (int band = 0; band < Tile::bands; band++)
                    wgmma<Input, TransposedA, TransposedB>(
                        sums[band],
                        a + band * (WGMMA_ROWS * LINE_BYTES >> 4) +
                            k * descriptor_step<TransposedA>,
                        b + k * descriptor_step<TransposedB>, step > 0 || slice > 0 || k > 0);
            }
        }
        wgmma_commit();
        wgmma_await<1>();
        ring.release(previous);
        previous = signal;
    }
    issued();
    wgmma_await<0>();
    ring.release(previous);
    UNROLL
    for (int band = 0; band < Tile::bands; band++)
        pin_registers(sums[band]);
}

template <typename Tile, typename Action>
DEVICE void multiply(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
                     typename Tile::sums &sums, Action issued) {
    if (args.input == INPUT_TF32)
        return multiply_stages<Tile, INPUT_TF32, false, false>(args, ring, first_row, steps, sums,
                                                               issued);
    with_flag(args.input == INPUT_BF16, [&](auto is_bf16) {
        with_flag(args.inputs[0].transposed, [&](auto a) {
            with_flag(args.inputs[1].transposed, [&](auto b) {
                multiply_stages<Tile, decltype(is_bf16)::value ? INPUT_BF16 : INPUT_F16,
                                decltype(a)::value, decltype(b)::value>(args, ring, first_row,
                                                                        steps, sums, issued);
            });
        });
    });
}

/* Tensor cores round their sums towards zero, an error that grows with K. So the product of the
 * high parts is summed in short runs, which ordinary additions collect. */
template <typename Tile>
DEVICE void multiply_parts(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
                           typename Tile::sums &totals) {
    constexpr int run_steps = 2;
    multiply_stages<Tile, INPUT_BF16, false, false>(args, ring, first_row,
                                                    (SPLIT_PRODUCTS - 1) * steps, totals, [] {});
    /* An infinity times a low part of zero is NaN. The high parts alone give the right answer. */
    UNROLL
    for (float &total : totals[0])
        total = isfinite(total) ? total : 0;
    typename Tile::sums run = {};
    NO_UNROLL
    for (; steps > 0; steps -= run_steps) {
        multiply_stages<Tile, INPUT_BF16, false, false>(args, ring, first_row,
                                                        min(steps, run_steps), run, [] {});
        UNROLL
        for (int i = 0; i < Tile::columns / 2; i++)
            totals[0][i] += run[0][i];
    }
}

template <typename Tile>
DEVICE void consume(const wgmma_arguments &args, stage_ring ring, int warp, char *buffers) {
    const int group = warp / 4, first_row = Tile::alternates ? 0 : group * WGMMA_ROWS;
    const line_writer writer(args, buffers + warp * STORE_BUFFER_BYTES);
    unit_queue<Tile> queue(args);
    for (int taken = 0; !queue.empty(); taken++) {
        const wgmma_unit unit = queue.pop();
        const int steps = queue.steps(unit);
        if (Tile::alternates && taken % 2 != group) {
            ring.skip(steps);
            continue;
        }
        tile_finisher<Tile> finisher(args, unit, first_row + warp % 4 * STORE_ROWS);
        await_previous_kernel();
        finisher.fetch_bias();
        ring.prepare_to_read();
        if (Tile::alternates && taken > 0)
            await_turn(group);
        typename Tile::sums sums;
        if constexpr (Tile::splits)
            multiply_parts<Tile>(args, ring, first_row, steps, sums);
        else
            multiply<Tile>(args, ring, first_row, steps, sums, [&] {
                if (Tile::alternates && !queue.empty())
                    give_turn(group ^ 1);
            });
        finisher.finish(sums, writer);
    }
    writer.drain();
}

/* Shared memory holds the stages, then the store buffers, then the barriers. */
template <typename Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::consumers == 2 ? 1 : 2)
    wgmma_product(const __grid_constant__ wgmma_arguments args) {
    /* The 168 registers a thread that the block starts with, shared out by need. */
    constexpr int producer_registers = 24, consumer_registers = 240;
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
        if (warp < consumer_warps + PRODUCERS && elect_lane())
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
