/* The block-level part of the kernels that multiply quantised weights without TMA.
 *
 * A `Tile` has a `shape`, and is made with its sums cleared. It can `multiply` one stage, and
 * `store` its sums in shared memory as rows of SUMS_PITCH. */
#ifndef WEFT_CUDA_BRICK_STAGES_CUH
#define WEFT_CUDA_BRICK_STAGES_CUH

#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/panels.cuh"

/* A stage holds rows of a, padded to spread them over the banks, and then a brick. */
template <int Rows, int Size>
struct stage_shape {
    static constexpr int rows = Rows, size = Size;
    static constexpr int pitch = BRICK_DEPTH * Size + VECTOR_BYTES, a_bytes = Rows * pitch;
    static constexpr int stages = MMA_CODE_STAGES(a_bytes);
};

/* Brings a unit's bricks, and its rows of a. Rows beyond the unit's are left as they are. */
template <typename Shape>
class stage_filler {
    static constexpr int across = BRICK_DEPTH * Shape::size / VECTOR_BYTES;
    static constexpr int row_step = BRICK_SEATS / across, count = Shape::rows / row_step;
    using element_bits = std::conditional_t<Shape::size == 2, uint16_t, uint32_t>;

  public:
    DEVICE stage_filler(const mma_coded_arguments &args, const work_unit &unit)
        : args_(args), matrix_(matrix_of(args.b, args.finish.batch, unit.matrix)),
          bricks_(brick_in(args.b, matrix_, panel_of(args.finish, unit.column), 0)) {
        const view &a = args.a.view;
        const int64_t origin = batch_offset(args.finish.batch, a.batch_stride, unit.matrix);
        UNROLL
        for (int i = 0; i < count; i++) {
            const int64_t row = unit.row + threadIdx.x / across + i * row_step;
            rows_[i] = row >= unit.row_end
                           ? nullptr
                           : reinterpret_cast<const element_bits *>(a.data) + origin +
                                 gathered_row(args.a, args.finish.routes, row) * a.row_stride;
        }
    }

    DEVICE void fill(char *stage, int64_t k) const {
        constexpr int elements = VECTOR_BYTES / Shape::size;
        const int bytes = args_.b.layout.brick_bytes;
        const char *brick = bricks_ + k / BRICK_DEPTH * bytes;
        NO_UNROLL
        for (int at = threadIdx.x * VECTOR_BYTES; at < bytes; at += BRICK_SEATS * VECTOR_BYTES)
            copy_vector_async(shared_address(stage + Shape::a_bytes + at), brick + at, true);

        char *to =
            stage + threadIdx.x / across * Shape::pitch + threadIdx.x % across * VECTOR_BYTES;
        k += threadIdx.x % across * elements;
        const int inside = clamp_to(args_.grid.k - k, elements);
        if (args_.a.by_elements || inside % elements) {
            NO_UNROLL
            for (int i = 0; i < elements; i++)
                copy_column(to + i * Shape::size, i < inside ? column_of(k + i) : -1);
            return;
        }
        UNROLL
        for (int i = 0; i < count; i++)
            if (rows_[i])
                copy_vector_async(shared_address(to + i * row_step * Shape::pitch),
                                  rows_[i] + (inside ? k : 0), inside);
    }

  private:
    DEVICE int64_t column_of(int64_t k) const {
        const int64_t order = args_.b.order_offset;
        return order ? reinterpret_cast<const int32_t *>(matrix_ + order)[k] : k;
    }

    DEVICE void copy_column(char *to, int64_t column) const {
        UNROLL
        for (int i = 0; i < count; i++)
            *reinterpret_cast<element_bits *>(to + i * row_step * Shape::pitch) =
                rows_[i] && column >= 0 ? rows_[i][column * args_.a.view.column_stride] : 0;
    }

    const mma_coded_arguments &args_;
    const char *matrix_, *bricks_;
    const element_bits *rows_[count];
};

/* The loop begins early, by as many steps as it takes to fill the stages. What follows those in
 * shared memory is the tile's own. */
template <typename Tile>
DEVICE void multiply_stages(const mma_coded_arguments &args, const work_unit &unit, char *stages,
                            Tile &tile) {
    using shape = typename Tile::shape;
    constexpr int ahead = (shape::stages - 1) * BRICK_DEPTH;
    const int stage_bytes = shape::a_bytes + args.b.layout.brick_bytes;
    const stage_filler<shape> filler(args, unit);
    int stage = 0;
    NO_UNROLL
    for (int64_t k = -ahead; k < unit.k_count; k += BRICK_DEPTH) {
        await_copies<shape::stages - 2>();
        __syncthreads(); /* the next stage has arrived, and all have read the spent one */
        if (k + ahead < unit.k_count)
            filler.fill(stages + stage * stage_bytes, unit.k_begin + k + ahead);
        commit_copies();
        stage = stage == shape::stages - 1 ? 0 : stage + 1;
        if (k >= 0)
            tile.multiply(args, unit, k, stages + stage * stage_bytes,
                          stages + shape::stages * stage_bytes);
    }
    __syncthreads();
}

template <typename Tile>
__global__ void __launch_bounds__(BRICK_SEATS, 2)
    staged_product(const __grid_constant__ mma_coded_arguments args) {
    constexpr int rows = Tile::shape::rows;
    extern __shared__ __align__(LINE_BYTES) char memory[];
    float *sums = reinterpret_cast<float *>(memory);
    admit_next_kernel();
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(rows, output_width(args.finish, PANEL_COLUMNS), unit);) {
        Tile tile;
        multiply_stages(args, unit, memory, tile);
        tile.store(sums);
        finish_tile(args.finish, unit, sums, rows, SUMS_PITCH);
    }
}

template <typename Tile>
constexpr tile_kernel staged_kernel() {
    return {{(const void *)staged_product<Tile>, BRICK_SEATS, 0},
            Tile::shape::rows,
            PANEL_COLUMNS,
            Tile::shape::size * BRICK_DEPTH,
            PANEL_COLUMNS,
            0,
            false,
            false};
}

#endif
