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

/* Sums of fp8 keep only about 14 bits in the tensor cores. So each slice is summed on its own, and
 * that run is then scaled and added in f32. */
template <typename Tile, wgmma_input Input>
class fp8_run {
    static constexpr int count = Tile::columns / 2;

  public:
    /* Waits for the slice, of the ring's current stage, to arrive. */
    DEVICE void prepare(const wgmma_arguments &args, stage_ring &ring, int slice) {
        first_ = ring.descriptor() + slice * (slice_bytes(args) >> 4);
        signal_ = slice == Tile::slices - 1 ? ring.release_signal() : 0;
        if (slice == 0)
            ring.await_full();
        if (slice == Tile::slices - 1)
            ring.advance();
    }

    DEVICE void start(const wgmma_arguments &args, int first_row) {
        const uint64_t a = first_ + (first_row * LINE_BYTES >> 4);
        const uint64_t b = first_ + (args.inputs[0].tile_rows * LINE_BYTES >> 4);
        wgmma_begin();
        UNROLL
        for (int k = 0; k < LINE_BYTES / WGMMA_DEPTH_BYTES; k++)
            wgmma<Input, false, false>(sums_, a + k * descriptor_step<false>,
                                       b + k * descriptor_step<false>, k > 0);
        wgmma_commit();
    }

    /* `Later` runs have been started since this one. */
    template <int Later, typename Scales>
    DEVICE void add_to(typename Tile::sums &totals, Scales &scales) {
        scales.take_next();
        wgmma_await<Later>();
        stage_ring::release(signal_);
        pin_registers(sums_);
        UNROLL
        for (int i = 0; i < count; i++)
            totals[0][i] = scales.add(totals[0][i], sums_[i], i);
    }

  private:
    float sums_[count] = {};
    uint64_t first_;
    uint32_t signal_;
};

/* Within a chain, one run is added while the next is multiplied; ptxas lets none stay in flight
 * into a loop's next turn. With a short K two consumers take turns, which hides each one's epilogue
 * behind the other's chain. With a long one that would only hold up the ring. */
template <typename Tile, wgmma_input Input, typename Scales>
DEVICE void multiply_and_promote(const wgmma_arguments &args, stage_ring &ring,
                                 const wgmma_unit &unit, int first_row, int steps,
                                 typename Tile::sums &totals) {
    const bool takes_turns =
        Tile::consumers == 2 && steps <= 2 * CHAINED_RUNS && unit.row + WGMMA_ROWS < unit.row_end;
    const int group = first_row / WGMMA_ROWS;
    Scales scales(args, unit, first_row);
    fp8_run<Tile, Input> runs[2];
    int left = steps * Tile::slices;
    NO_UNROLL
    for (; left >= CHAINED_RUNS; left -= CHAINED_RUNS) {
        UNROLL
        for (int i = 0; i < CHAINED_RUNS; i++) {
            runs[i % 2].prepare(args, ring, i % Tile::slices);
            if (takes_turns && i == 0)
                await_turn(group);
            runs[i % 2].start(args, first_row);
            if (takes_turns && i == CHAINED_RUNS - 1)
                give_turn(group ^ 1);
            if (i == 1)
                scales.begin_chain();
            if (i > 0)
                runs[1 - i % 2].template add_to<1>(totals, scales);
        }
        runs[1].template add_to<0>(totals, scales);
    }
    scales.begin_chain();
    NO_UNROLL
    for (int i = 0; i < left; i++) {
        runs[0].prepare(args, ring, i % Tile::slices);
        runs[0].start(args, first_row);
        runs[0].template add_to<0>(totals, scales);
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
template <typename Tile, typename Action>
DEVICE void multiply_bytes(const wgmma_arguments &args, stage_ring &ring, const wgmma_unit &unit,
                           int first_row, int steps, typename Tile::sums &sums, Action issued) {
    constexpr int count = Tile::columns / 2;
    if (args.input <= INPUT_U8_S8) {
        int32_t integers[Tile::bands][count] = {};
        with_input<INPUT_S8_S8, INPUT_U8_S8>(args.input, [&](auto input) {
            multiply_stages<Tile, decltype(input)::value, false, false>(args, ring, first_row,
                                                                        steps, integers, issued);
        });
        UNROLL
        for (int i = 0; i < Tile::bands * count; i++)
            sums[i / count][i % count] = __int_as_float(integers[i / count][i % count]);
    } else if (Tile::alternates || !args.promotes) {
        with_input<INPUT_E4M3_E4M3, INPUT_E5M2_E5M2>(args.input, [&](auto input) {
            multiply_stages<Tile, decltype(input)::value, false, false>(args, ring, first_row,
                                                                        steps, sums, issued);
        });
    } else if constexpr (!Tile::alternates) {
        with_input<INPUT_E4M3_E4M3, INPUT_E5M2_E5M2>(args.input, [&](auto input) {
            with_flag(args.scales.present, [&](auto scaled) {
                using scales =
                    std::conditional_t<decltype(scaled)::value, scale_reader<Tile>, no_scales>;
                multiply_and_promote<Tile, decltype(input)::value, scales>(args, ring, unit,
                                                                           first_row, steps, sums);
            });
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
