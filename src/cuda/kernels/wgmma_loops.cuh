/* The main loops of a wgmma consumer, which multiplies 64 rows from `first_row` on. */
#ifndef WEFT_CUDA_WGMMA_LOOPS_CUH
#define WEFT_CUDA_WGMMA_LOOPS_CUH

#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/wgmma_scales.cuh"

/* sums = the product of the next `steps` stages. `issued` runs once the last one is under way. */
template <typename Tile, wgmma_input Input, bool TransposedA, bool TransposedB, typename Sum,
          typename Action>
DEVICE void multiply_stages(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
                            Sum (&sums)[Tile::bands][Tile::columns / 2], Action issued) {
    const uint32_t a_start = first_row * LINE_BYTES >> 4,
                   b_start = args.inputs[0].tile_rows * LINE_BYTES >> 4;
    const uint32_t slice_step = slice_bytes(args) >> 4;
    uint32_t previous = 0;
    __builtin_assume(steps > 0);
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
DEVICE void multiply_wide(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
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

/* Sums of fp8 keep only about 14 bits in the tensor cores. So each line of K is summed on its own,
 * a patch at a time, and then scaled and added in f32 while the other consumer multiplies. */
template <typename Tile, wgmma_input Input>
DEVICE void multiply_and_promote(const wgmma_arguments &args, stage_ring &ring, int first_row,
                                 int steps, scale_reader<Tile> scales,
                                 typename Tile::sums &totals) {
    constexpr int count = Tile::patch_columns / 2, patches = Tile::columns / Tile::patch_columns;
    const uint32_t a_start = first_row * LINE_BYTES >> 4,
                   b_start = args.inputs[0].tile_rows * LINE_BYTES >> 4;
    const uint32_t slice_step = slice_bytes(args) >> 4;
    float run[count] = {};
    __builtin_assume(steps > 0);
    NO_UNROLL
    for (; steps > 0; steps--) {
        const uint64_t first = ring.descriptor();
        const uint32_t signal = ring.release_signal();
        ring.await_full();
        ring.advance();
        UNROLL
        for (int i = 0; i < Tile::slices * patches; i++) {
            const int patch = i % patches;
            const uint64_t slice = first + i / patches * slice_step;
            const uint64_t b = slice + b_start + patch * (Tile::patch_columns * LINE_BYTES >> 4);
            wgmma_begin();
            UNROLL
            for (int k = 0; k < LINE_BYTES / WGMMA_DEPTH_BYTES; k++)
                wgmma<Input, false, false>(run, slice + a_start + k * descriptor_step<false>,
                                           b + k * descriptor_step<false>, k > 0);
            wgmma_commit();
            if (patch == 0)
                scales.advance();
            float factors[2][2];
            scales.factors(patch, factors);
            wgmma_await<0>();
            if (i == Tile::slices * patches - 1)
                ring.release(signal);
            pin_registers(run);
            UNROLL
            for (int j = 0; j < count; j++) {
                float &total = totals[0][patch * count + j];
                total = fmaf(factors[j / (count / 2)][j / 2 % 2], run[j], total);
            }
        }
    }
}

/* Calls `action` with a constant for `input`, which lies from First to Last. */
template <wgmma_input First, wgmma_input Last, typename Action>
DEVICE void with_input(wgmma_input input, Action action) {
    if (First == Last || input == First)
        action(std::integral_constant<wgmma_input, First>());
    else if constexpr (First != Last)
        with_input<static_cast<wgmma_input>(First + 1), Last>(input, action);
}

/* The sums start as zeros. Integer ones come back as their bits. */
template <typename Tile>
DEVICE void multiply_bytes(const wgmma_arguments &args, stage_ring &ring, const wgmma_unit &unit,
                           int first_row, int steps, typename Tile::sums &sums) {
    if (args.input <= INPUT_U8_S8) {
        int32_t integers[1][Tile::columns / 2] = {};
        with_input<INPUT_S8_S8, INPUT_U8_S8>(args.input, [&](auto input) {
            multiply_stages<Tile, decltype(input)::value, false, false>(args, ring, first_row,
                                                                        steps, integers, [] {});
        });
        UNROLL
        for (int i = 0; i < Tile::columns / 2; i++)
            sums[0][i] = __int_as_float(integers[0][i]);
    } else if (args.promotes) {
        const scale_reader<Tile> scales(args, unit, first_row);
        with_input<INPUT_E4M3_E4M3, INPUT_E5M2_E5M2>(args.input, [&](auto input) {
            multiply_and_promote<Tile, decltype(input)::value>(args, ring, first_row, steps, scales,
                                                               sums);
        });
    } else {
        with_input<INPUT_E4M3_E4M3, INPUT_E5M2_E5M2>(args.input, [&](auto input) {
            multiply_stages<Tile, decltype(input)::value, false, false>(args, ring, first_row,
                                                                        steps, sums, [] {});
        });
    }
}

/* For a consumer whose rows all lie beyond the matrix or the group. */
DEVICE void pass_stages(stage_ring &ring, int steps) {
    NO_UNROLL
    for (; steps > 0; steps--, ring.advance()) {
        ring.await_full();
        __syncwarp();
        ring.release(ring.release_signal());
    }
}

#endif
