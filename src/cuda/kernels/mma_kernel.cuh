/* The block-level part of the kernels whose warps multiply from shared memory on their own: WMMA
 * and the f64 mma.sync.
 *
 * A `Warp` says how a warp multiplies. It has the types `element` and `sum`, the block's `rows`,
 * `depth` and `stages`, its own `warp_rows`, `warp_columns` and `part_depth`, and
 * `operands` that can `load` one part. It is made with its sums cleared, and can `multiply` and
 * `store`. */
#ifndef WEFT_CUDA_MMA_KERNEL_CUH
#define WEFT_CUDA_MMA_KERNEL_CUH

#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/stage_loader.cuh"

#include <algorithm>

template <typename Warp>
struct mma_block {
    using element = typename Warp::element;
    using sum = typename Warp::sum;
    template <int Rows, bool Transposed>
    using layout = stage_layout<element, Rows, Warp::depth, Transposed>;

    static constexpr int warps_across = TILE_COLUMNS / Warp::warp_columns;
    static constexpr int threads = Warp::rows / Warp::warp_rows * warps_across * WARP;
    static constexpr int a_elements =
        std::max(layout<Warp::rows, false>::elements, layout<Warp::rows, true>::elements);
    static constexpr int stage_elements =
        a_elements +
        std::max(layout<TILE_COLUMNS, false>::elements, layout<TILE_COLUMNS, true>::elements);
    static constexpr int sum_pitch = TILE_COLUMNS + 8; /* eight rows' pairs then miss each other */
    static constexpr int shared_bytes = std::max(Warp::stages * stage_elements * sizeof(element),
                                                 Warp::rows *sum_pitch * sizeof(sum));

    /* Leaves the unit's sums in shared memory, in the place of the stages. */
    template <typename A, typename B>
    DEVICE static void multiply(const product_arguments &args, const work_unit &unit,
                                char *memory) {
        const epilogue &finish = args.finish;
        stage_loader<A, threads> a(args.a, finish.batch, unit, [&](int row) {
            return A::transposed ? unit.row + row
                                 : gathered_row(args.a, finish.routes, unit.row + row);
        });
        stage_loader<B, threads> b(args.b, finish.batch, unit, [&](int row) {
            const int64_t column = b_column(finish, unit.column, row, TILE_COLUMNS);
            return B::transposed ? column : min(column, args.b.rows - 1);
        });
        const int row = warp_index() / warps_across * Warp::warp_rows;
        const int column = warp_index() % warps_across * Warp::warp_columns;
        element *stages = reinterpret_cast<element *>(memory);
        Warp warp;
        using operands = typename Warp::template operands<A, B>;
        await_previous_kernel();
        run_pipeline<Warp::stages, Warp::depth, Warp::depth / Warp::part_depth, operands>(
            unit.k_count,
            [&](int stage, int64_t left) {
                element *at = stages + stage * stage_elements;
                const int depth = clamp_to(left, 2 * Warp::depth);
                a.fetch_elements(at, depth);
                b.fetch_elements(at + a_elements, depth);
                a.fetch(at, depth);
                b.fetch(at + a_elements, depth);
            },
            [&](operands &to, int stage, int part) {
                const element *at = stages + stage * stage_elements;
                to.load(at + A::offset(row, 0), at + a_elements + B::offset(column, 0), part);
            },
            [&](const operands &from) { warp.multiply(from); }, [] {});
        warp.store(reinterpret_cast<sum *>(memory) + row * sum_pitch + column, sum_pitch);
    }
};

template <typename Warp>
__global__ void __launch_bounds__(mma_block<Warp>::threads, 1)
    mma_product(const __grid_constant__ product_arguments args) {
    using block = mma_block<Warp>;
    extern __shared__ __align__(LINE_BYTES) char memory[];
    admit_next_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(Warp::rows, output_width(args.finish, TILE_COLUMNS), unit);) {
        with_flag(args.a.transposed, [&](auto a) {
            with_flag(args.b.transposed, [&](auto b) {
                block::template multiply<
                    typename block::template layout<Warp::rows, decltype(a)::value>,
                    typename block::template layout<TILE_COLUMNS, decltype(b)::value>>(args, unit,
                                                                                       memory);
            });
        });
        finish_tile(args.finish, unit, reinterpret_cast<typename Warp::sum *>(memory), Warp::rows,
                    block::sum_pitch);
    }
}

#define MMA_KERNEL(name, ...)                                                                      \
    using name##_warp = __VA_ARGS__;                                                               \
    const tile_kernel name = {{(const void *)mma_product<name##_warp>,                             \
                               mma_block<name##_warp>::threads,                                    \
                               mma_block<name##_warp>::shared_bytes},                              \
                              name##_warp::rows,                                                   \
                              TILE_COLUMNS,                                                        \
                              name##_warp::depth * sizeof(name##_warp::element),                   \
                              TILE_COLUMNS,                                                        \
                              0,                                                                   \
                              false,                                                               \
                              false}

#endif
