/* The block-level part of the kernels whose warps multiply from shared memory on their own: WMMA
 * and the f64 mma.sync.
 *
 * A `Warp` says how a warp multiplies. It has the types `element` and `sum`, the block's `rows`,
 * `depth`, `stages` and `any_alignment`, its own `warp_rows`, `warp_columns` and `part_depth`, and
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

    template <typename A, typename B>
    DEVICE static void fetch(A &a, B &b, element *a_stage, element *b_stage, int left) {
        if constexpr (Warp::any_alignment) {
            if (left == 0)
                return;
            with_flag(__all_sync(~0U, a.is_inside(left) && b.is_inside(left)), [&](auto inside) {
                unaligned_vector vectors[A::count + B::count];
                a.aim(vectors, left, decltype(inside)::value);
                b.aim(vectors + A::count, left, decltype(inside)::value);
                unaligned_vector::read(vectors);
                a.put(vectors, a_stage);
                b.put(vectors + A::count, b_stage);
            });
        } else {
            a.fetch(a_stage, left);
            b.fetch(b_stage, left);
        }
    }

    /* Leaves the unit's sums in shared memory, in the place of the stages. */
    template <typename A, typename B>
    DEVICE static void multiply(const product_arguments &args, const work_unit &unit,
                                char *memory) {
        const epilogue &finish = args.finish;
        stage_loader<element, A, threads> a(args.a, finish.batch, unit, finish.m,
                                            [&](int row) { return unit.row + row; });
        stage_loader<element, B, threads> b(
            args.b, finish.batch, unit, b_columns(finish),
            [&](int row) { return b_column(finish, unit.column, row, TILE_COLUMNS); });
        const int row = warp_index() / warps_across * Warp::warp_rows;
        const int column = warp_index() % warps_across * Warp::warp_columns;
        element *stages = reinterpret_cast<element *>(memory);
        Warp warp;
        using operands = typename Warp::template operands<A, B>;
        run_pipeline<Warp::stages, Warp::depth, Warp::depth / Warp::part_depth, operands>(
            unit.k_count,
            [&](int stage, int64_t left) {
                element *at = stages + stage * stage_elements;
                fetch(a, b, at, at + a_elements, clamp_to(left, 2 * Warp::depth));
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
__global__ void __launch_bounds__(mma_block<Warp>::threads, Warp::any_alignment ? 2 : 1)
    mma_product(const __grid_constant__ product_arguments args) {
    using block = mma_block<Warp>;
    extern __shared__ __align__(LINE_BYTES) char memory[];
    await_previous_kernel();
    for (int64_t index = blockIdx.x; index < args.grid.units; index += gridDim.x) {
        const work_unit unit =
            locate_unit(args.grid, index, Warp::rows, output_width(args.finish, TILE_COLUMNS));
        with_flag(args.a.column_stride != 1, [&](auto a) {
            with_flag(args.b.column_stride != 1, [&](auto b) {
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
                              name##_warp::any_alignment}

#endif
