/* The Hopper family. Blocks are persistent. In each, one producer thread fetches tiles by TMA into
 * a ring of stages, and runs on into the next tile while the consumer warpgroups finish this one.
 *
 * Only the shape of the tile is compiled in. Types and layouts choose among small main loops at run
 * time, so that the far larger epilogue is compiled once for each shape. */
#ifndef WEFT_CUDA_WGMMA_KERNEL_CUH
#define WEFT_CUDA_WGMMA_KERNEL_CUH

#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/line_writer.cuh"
#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/wgmma.cuh"

enum class teamwork {
    together,    /* each consumer takes 64 of the tile's rows */
    turns,       /* each of two consumers takes every other tile */
    split_parts, /* together, over the products of f32's bf16 parts */
};

/* A stage holds `Slices` slices, each one line of K deep. Small tiles take several, since one would
 * be multiplied in less time than its barriers take. */
template <int Rows, int Columns, int Slices, teamwork Teamwork = teamwork::together>
struct tile_shape {
    static constexpr int rows = Rows, columns = Columns, slices = Slices;
    static constexpr bool alternates = Teamwork == teamwork::turns;
    static constexpr bool splits = Teamwork == teamwork::split_parts;
    static constexpr int consumers = alternates ? 2 : Rows / WGMMA_ROWS;
    static constexpr int bands = alternates ? Rows / WGMMA_ROWS : 1; /* of 64 rows, a consumer */
    /* Registers can be traded only by whole warpgroups; a lone consumer needs no trade. */
    static constexpr int threads = consumers == 2 ? 3 * WARPGROUP : WARPGROUP + WARP;
    using sums = float[bands][Columns / 2];
};

DEVICE int slice_depth(const wgmma_arguments &args) {
    return args.input == INPUT_TF32 ? LINE_BYTES / 4 : LINE_BYTES / 2;
}

/* The units of this block, in order. The two blocks of a cluster take the halves of a double tile.
 */
template <typename Tile>
class unit_queue {
  public:
    DEVICE explicit unit_queue(const wgmma_arguments &args)
        : args_(args), index_(blockIdx.x >> (args.shared != SHARE_NONE)),
          stride_(gridDim.x >> (args.shared != SHARE_NONE)) {}

    DEVICE bool empty() const {
        return index_ >= args_.grid.units;
    }

    DEVICE work_unit pop() {
        const int width = output_width(args_.finish, Tile::columns), rank = blockIdx.x % 2;
        const bool stacked = args_.shared == SHARE_B, abreast = args_.shared == SHARE_A;
        work_unit unit = locate_unit(args_.grid, index_, Tile::rows << stacked, width << abreast);
        unit.row += stacked ? rank * Tile::rows : 0;
        unit.column += abreast ? rank * width : 0;
        index_ += stride_;
        return unit;
    }

    DEVICE int steps(const work_unit &unit) const {
        const int slices = (unit.k_count - 1 >> (args_.input == INPUT_TF32 ? 5 : 6)) + 1;
        return (slices + Tile::slices - 1) / Tile::slices;
    }

  private:
    const wgmma_arguments &args_;
    uint32_t index_, stride_;
};

/* ---- The producer ---------------------------------------------------------------------------- */

/* The boxes of one input's tile that this block fetches. All but K is worked out beforehand, since
 * one thread must keep up with the whole multiprocessor. */
template <int Rows>
class tile_source {
    static constexpr int most_boxes = Rows > 128 ? Rows / 64 : 2;

  public:
    /* `row_of` maps a row of the tile to one of the input. */
    template <typename RowOf>
    DEVICE tile_source(const CUtensorMap &map, const tma_input &input, bool shared,
                       const batch_axes &batch, int64_t matrix, RowOf row_of)
        : map_(map), input_(input), shared_(shared),
          plane_(batch_offset(batch, input.batch_stride, matrix)) {
        const int first = shared ? blockIdx.x % 2 : 0;
        count_ = (input.boxes - first + shared) >> shared;
        UNROLL
        for (int i = 0; i < most_boxes; i++) {
            const int row = (first + (i << shared)) * input.box_rows;
            offsets_[i] = row * LINE_BYTES;
            rows_[i] = row_of(row);
        }
    }

    DEVICE void load(uint32_t to, int k, int part, uint32_t barrier) const {
        for_each_box(k, part, [&](int offset, int3 at) {
            if (shared_)
                tma_load_both(to + offset, map_, at, barrier);
            else
                tma_load(to + offset, map_, at, barrier);
        });
    }

    DEVICE void prefetch(int k) const {
        for_each_box(k, 0, [&](int, int3 at) { tma_prefetch(map_, at); });
    }

  private:
    template <typename Action>
    DEVICE void for_each_box(int k, int part, Action action) const {
        const int z = plane_ + part * input_.plane_stride;
        UNROLL
        for (int i = 0; i < most_boxes; i++) {
            if (i == count_)
                break;
            action(offsets_[i], input_.transposed ? int3{rows_[i], k, z} : int3{k, rows_[i], z});
        }
    }

    const CUtensorMap &map_;
    const tma_input &input_;
    bool shared_;
    int plane_, count_;
    int offsets_[most_boxes], rows_[most_boxes];
};

template <typename Tile>
DEVICE tile_source<Tile::rows> a_source(const wgmma_arguments &args, const work_unit &unit) {
    return {args.a_map,        args.a,      args.shared == SHARE_A,
            args.finish.batch, unit.matrix, [&](int row) { return unit.row + row; }};
}

template <typename Tile>
DEVICE tile_source<Tile::columns> b_source(const wgmma_arguments &args, const work_unit &unit) {
    return {
        args.b_map, args.b, args.shared == SHARE_B, args.finish.batch, unit.matrix, [&](int row) {
            return b_column(args.finish, unit.column, row, Tile::columns);
        }};
}

/* L2 is coherent, so this is safe even while an earlier kernel may still write b. */
template <typename Tile>
DEVICE void prefetch_weights(const wgmma_arguments &args) {
    unit_queue<Tile> queue(args);
    const work_unit unit = queue.pop();
    const auto b = b_source<Tile>(args, unit);
    const int slices = min(args.prefetch_steps, queue.steps(unit)) * Tile::slices;
    NO_UNROLL
    for (int slice = 0; slice < slices; slice++)
        b.prefetch(unit.k_begin + slice * slice_depth(args));
}

template <typename Tile>
DEVICE void produce(const wgmma_arguments &args, stage_ring ring) {
    /* One hexadecimal digit a product, from the right: the smallest first, and high by high last.
     */
    constexpr int a_parts = Tile::splits ? 0x001102 : 0, b_parts = Tile::splits ? 0x010120 : 0;
    prefetch_map(args.a_map);
    prefetch_map(args.b_map);
    prefetch_weights<Tile>(args);
    await_previous_kernel();
    admit_next_kernel();
    for (unit_queue<Tile> queue(args); !queue.empty();) {
        const work_unit unit = queue.pop();
        const auto a = a_source<Tile>(args, unit);
        const auto b = b_source<Tile>(args, unit);
        NO_UNROLL
        for (int product = 0; product < (Tile::splits ? SPLIT_PRODUCTS : 1); product++) {
            int k = unit.k_begin;
            NO_UNROLL
            for (int step = queue.steps(unit); step > 0; step--, ring.advance()) {
                const uint32_t barrier = ring.begin_filling();
                uint32_t to = ring.address();
                UNROLL
                for (int slice = 0; slice < Tile::slices; slice++) {
                    b.load(to + args.a_bytes, k, b_parts >> 4 * product & 0xF, barrier);
                    a.load(to, k, a_parts >> 4 * product & 0xF, barrier);
                    to += args.a_bytes + Tile::columns * LINE_BYTES;
                    k += slice_depth(args);
                }
            }
        }
    }
    ring.close();
}

/* ---- The consumers --------------------------------------------------------------------------- */

/* sums = the product of the next `steps` stages. `issued` runs once the last one is under way. */
template <typename Tile, wgmma_input Input, bool TransposedA, bool TransposedB, typename Action>
DEVICE void multiply_stages(const wgmma_arguments &args, stage_ring &ring, int first_row, int steps,
                            typename Tile::sums &sums, Action issued) {
    const uint32_t a_start = first_row * LINE_BYTES >> 4, b_start = args.a_bytes >> 4;
    const uint32_t slice_step = b_start + (Tile::columns * LINE_BYTES >> 4);
    int previous = 0;
    NO_UNROLL
    for (int step = 0; step < steps; step++) {
        ring.await_full();
        wgmma_begin();
        UNROLL
        for (int slice = 0; slice < Tile::slices; slice++) {
            const uint64_t start = ring.descriptor() + slice * slice_step;
            const uint64_t a = start + a_start, b = start + b_start;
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
        if (step > 0)
            ring.release(previous);
        previous = ring.stage();
        ring.advance();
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
        with_flag(args.a.transposed, [&](auto a) {
            with_flag(args.b.transposed, [&](auto b) {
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

using span_patch = patch<float, 2, 8, SPAN_COLUMNS / 8, 8>;

/* Volatile, or the compiler would hoist the products of all patches out of their loop and spill. */
DEVICE float scale_in_place(float alpha, float sum) {
    float product;
    asm volatile("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(alpha), "f"(sum));
    return product;
}

/* Moves patch number `index` of the sums into `values`, times alpha. Registers cannot be indexed,
 * so this is a search over all patches, each with constant indices. */
template <typename Tile, bool Gated, int Begin, int End>
DEVICE void take_patch(const typename Tile::sums &sums, int index, float alpha,
                       float (&values)[2][SPAN_VALUES]) {
    if constexpr (End - Begin > 1) {
        if (index < (Begin + End) / 2)
            take_patch<Tile, Gated, Begin, (Begin + End) / 2>(sums, index, alpha, values);
        else
            take_patch<Tile, Gated, (Begin + End) / 2, End>(sums, index, alpha, values);
    } else {
        constexpr int spans = Tile::columns / SPAN_COLUMNS, patches = (spans + 1) / 2;
        constexpr int first = Begin % patches * (Gated ? 1 : 2);
        constexpr int second = spans == 1 ? first : first + (Gated ? patches : 1);
        UNROLL
        for (int i = 0; i < SPAN_VALUES; i++) {
            values[0][i] = scale_in_place(alpha, sums[Begin / patches][first * SPAN_VALUES + i]);
            values[1][i] = scale_in_place(alpha, sums[Begin / patches][second * SPAN_VALUES + i]);
        }
    }
}

template <typename Tile>
DEVICE void finish_sums(const wgmma_arguments &args, const work_unit &unit, int first_row,
                        const typename Tile::sums &sums, line_writer &writer) {
    constexpr int patches = (Tile::columns / SPAN_COLUMNS + 1) / 2, all = Tile::bands * patches;
    const epilogue &finish = args.finish;
    const int64_t origin = batch_offset(finish.batch, finish.c.batch_stride, unit.matrix) +
                           unit.split * finish.split_stride;
    int64_t plane = origin;
    take_remainder(plane, args.c_matrix_stride);
    NO_UNROLL
    for (int index = 0; index < all; index++) {
        const int across = index % patches;
        const int row = unit.row + first_row + index / patches * WGMMA_ROWS;
        if (row >= finish.m)
            break;
        if (across == 0)
            writer.seek(origin, plane, row, unit.column);
        span_patch part;
        part.matrix = unit.matrix;
        part.row = row + lane_index() / 4;
        part.column[0] =
            unit.column + across * output_width(finish, 2 * SPAN_COLUMNS) + lane_index() % 4 * 2;
        part.column[1] = part.column[0] + (finish.gated ? 0 : SPAN_COLUMNS);
        part.has_second = Tile::columns > SPAN_COLUMNS;
        if (finish.gated)
            take_patch<Tile, true, 0, all>(sums, index, finish.alpha.f32, part.values);
        else
            take_patch<Tile, false, 0, all>(sums, index, finish.alpha.f32, part.values);
        part.run_chain(finish);
        writer.append(part.values, part.has_second, across == patches - 1);
    }
}

template <typename Tile>
DEVICE void consume(const wgmma_arguments &args, stage_ring ring, int warp, char *buffers) {
    const int group = warp / 4, first_row = Tile::alternates ? 0 : group * WGMMA_ROWS;
    line_writer writer(args, buffers + warp * args.store_buffers * STORE_BUFFER_BYTES);
    if (args.stores_by_tma && warp == 0 && elect_lane())
        prefetch_map(args.c_map);
    await_previous_kernel();
    unit_queue<Tile> queue(args);
    for (int taken = 0; !queue.empty(); taken++) {
        const work_unit unit = queue.pop();
        const int steps = queue.steps(unit);
        if (Tile::alternates && taken % 2 != group) {
            ring.skip(steps);
            continue;
        }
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
        finish_sums<Tile>(args, unit, first_row + warp % 4 * STORE_ROWS, sums, writer);
    }
    writer.drain();
}

/* ---- The kernel ------------------------------------------------------------------------------ */

/* Shared memory holds the stages, then the store buffers, then the barriers. */
template <typename Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::consumers == 2 ? 1 : 2)
    wgmma_product(const __grid_constant__ wgmma_arguments args) {
    /* The 168 registers a thread that the block starts with, shared out by need. */
    constexpr int producer_registers = 40, consumer_registers = 232;
    constexpr int consumer_warps = 4 * Tile::consumers;
    extern __shared__ __align__(SWIZZLE_BYTES) char memory[];
    const int stage_bytes = Tile::slices * (args.a_bytes + Tile::columns * LINE_BYTES);
    char *buffers = memory + args.stages * stage_bytes;
    const char *barriers = buffers + consumer_warps * args.store_buffers * STORE_BUFFER_BYTES;
    const stage_ring ring(shared_address(memory), shared_address(barriers), args.stages,
                          stage_bytes, args.shared != SHARE_NONE);
    ring.initialize(Tile::alternates ? 4 : consumer_warps);

    const int warp = warp_index();
    if (warp >= consumer_warps) {
        if constexpr (Tile::consumers == 2)
            shrink_registers<producer_registers>();
        if (warp == consumer_warps && elect_lane())
            produce<Tile>(args, ring);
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
        name##_shape::consumers,                                                                   \
        name##_shape::alternates}

#endif
