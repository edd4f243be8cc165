/* The block-level part of the kernels whose warps multiply from shared memory on their own: WMMA
 * and the f64 mma.sync. Inputs arrive by cp.async, in whichever order they are stored.
 *
 * A `Warp` says how a warp multiplies. It has the types `element` and `sum`, the block's `rows`,
 * `depth` and `stages`, its own `warp_rows`, `warp_columns` and `part_depth`, and `operands` that
 * can `load` one part. It is made with its sums cleared, and can `multiply` and `store`. */
#ifndef WEFT_CUDA_MMA_KERNEL_CUH
#define WEFT_CUDA_MMA_KERNEL_CUH

#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/epilogue.cuh"

#include <algorithm>

/* One stage of an input in shared memory: Rows of M or N by Depth of K. */
template <typename Element, int Rows, int Depth, bool Transposed>
struct stage_layout {
    static constexpr bool transposed = Transposed;
    static constexpr int rows = Rows, depth = Depth;
    static constexpr int width = Transposed ? Rows : Depth, lines = Transposed ? Depth : Rows;
    /* Spreads the lines that one fragment load reads over all the banks. */
    static constexpr int padding =
        sizeof(Element) == 2 || (sizeof(Element) == 4 && Transposed) ? 8 : 4;
    static constexpr int pitch = width + padding, elements = lines * pitch;

    DEVICE static constexpr int offset(int row, int k) {
        return Transposed ? k * pitch + row : row * pitch + k;
    }
};

/* This thread's share of an input's copies: one vector in each of several lines. */
template <typename Element, typename Layout, int Threads>
class stage_loader {
    static constexpr int vector = VECTOR_BYTES / sizeof(Element), across = Layout::width / vector;
    static constexpr int line_step = Threads / across, count = Layout::lines / line_step;
    static_assert(Threads % across == 0 && Layout::lines % line_step == 0);

  public:
    /* `row_of` maps a row of the tile to one of the input, which has `rows`. */
    template <typename RowOf>
    DEVICE stage_loader(const view &input, const batch_axes &batch, const work_unit &unit,
                        int64_t rows, RowOf row_of)
        : advance_(Layout::depth * (Layout::transposed ? input.column_stride : 1)) {
        const Element *origin = reinterpret_cast<const Element *>(input.data) +
                                batch_offset(batch, input.batch_stride, unit.matrix);
        UNROLL
        for (int i = 0; i < count; i++) {
            if constexpr (Layout::transposed) {
                const int64_t row = row_of(position());
                row_bytes_ = clamp_to(rows - row, vector) * sizeof(Element);
                from_[i] = origin + row + (unit.k_begin + line(i)) * input.column_stride;
            } else {
                const int64_t row = min(row_of(line(i)), rows - 1);
                from_[i] = origin + row * input.row_stride + unit.k_begin + position();
            }
        }
    }

    /* Fetches the next stage, of which `depth` lies inside the input. */
    DEVICE void fetch(Element *stage, int depth) {
        const uint32_t to = shared_address(stage + line(0) * Layout::pitch + position());
        UNROLL
        for (int i = 0; i < count; i++) {
            const int bytes = Layout::transposed
                                  ? (line(i) < depth ? row_bytes_ : 0)
                                  : max(min(depth - position(), vector), 0) * sizeof(Element);
            copy_vector_async(to + i * line_step * Layout::pitch * sizeof(Element), from_[i],
                              bytes);
            from_[i] += advance_;
        }
    }

  private:
    DEVICE static int line(int i) {
        return threadIdx.x / across + i * line_step;
    }
    DEVICE static int position() {
        return threadIdx.x % across * vector;
    }

    const Element *from_[count];
    int64_t advance_;
    int row_bytes_ = 0;
};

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
                const int depth = clamp_to(left, Warp::depth);
                a.fetch(stages + stage * stage_elements, depth);
                b.fetch(stages + stage * stage_elements + a_elements, depth);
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
__global__ void __launch_bounds__(mma_block<Warp>::threads)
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
                              false}

#endif
