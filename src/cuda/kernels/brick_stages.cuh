/* The block-level part of the kernels that multiply quantised weights without TMA.
 *
 * A `Tile` has a `shape`, and is made with its sums cleared. It can `multiply` a unit, by way of
 * for_each_stage, and `store` its sums in shared memory as rows of SUMS_PITCH. */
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

/* Brings a unit's bricks in turn, and its rows of a. Rows beyond the unit's are left as they are.
 */
template <typename Shape>
class stage_filler {
    static constexpr int elements = VECTOR_BYTES / Shape::size, across = BRICK_DEPTH / elements;
    static constexpr int row_step = BRICK_SEATS / across, count = Shape::rows / row_step;
    static constexpr int sweep_bytes = BRICK_SEATS * VECTOR_BYTES;
    using element_bits = std::conditional_t<Shape::size == 2, uint16_t, uint32_t>;

  public:
    DEVICE stage_filler(const mma_coded_arguments &args, const work_unit &unit)
        : args_(args), unit_(unit),
          brick_(brick_in(args.b, matrix(), panel_of(args.finish, unit.column),
                          unit.k_begin / BRICK_DEPTH) +
                 threadIdx.x * VECTOR_BYTES),
          rows_left_(clamp_to(unit.row_end - unit.row, Shape::rows) - first_row()) {
        UNROLL
        for (int i = 0; i < count; i++)
            from_[i] =
                i * row_step < rows_left_ ? row_start(i) + unit.k_begin + position() : nullptr;
    }

    /* `k` counts from the unit's first. */
    DEVICE void fill(char *stage, int64_t k) {
        fill_brick(shared_address(stage) + Shape::a_bytes + threadIdx.x * VECTOR_BYTES);
        char *to = stage + first_row() * Shape::pitch + position() * Shape::size;
        const int left = clamp_to(unit_.k_count - k, BRICK_DEPTH) - position();
        const bool by_elements = args_.a.by_elements | (left > 0 & left < elements);
        if (__builtin_expect(by_elements, false))
            fill_elements(to, unit_.k_begin + k + position(), left);
        UNROLL
        for (int i = 0; i < count; i++) {
            copy_vector_async(shared_address(to) + i * row_step * Shape::pitch, from_[i], left > 0,
                              !by_elements & (i * row_step < rows_left_));
            from_[i] += BRICK_DEPTH;
        }
    }

  private:
    DEVICE static int first_row() {
        return threadIdx.x / across;
    }

    DEVICE static int position() {
        return threadIdx.x % across * elements;
    }

    DEVICE const char *matrix() const {
        return matrix_of(args_.b, args_.finish.batch, unit_.matrix);
    }

    DEVICE const element_bits *row_start(int i) const {
        const view &a = args_.a.view;
        const int64_t row = unit_.row + first_row() + i * row_step;
        return reinterpret_cast<const element_bits *>(a.data) +
               batch_offset(args_.finish.batch, a.batch_stride, unit_.matrix) +
               gathered_row(args_.a, args_.finish.routes, row) * a.row_stride;
    }

    /* Bricks of 4-bit codes end within the sweeps that go without a loop. */
    DEVICE void fill_brick(uint32_t to) {
        constexpr int unrolled = NIBBLE_BYTES + sweep_bytes;
        const int bytes = args_.b.layout.brick_bytes, left = bytes - threadIdx.x * VECTOR_BYTES;
        UNROLL
        for (int at = 0; at < unrolled; at += sweep_bytes)
            copy_vector_async(to + at, brick_ + at, true, at < NIBBLE_BYTES || at < left);
        NO_UNROLL
        for (int at = unrolled; at < bytes; at += sweep_bytes)
            copy_vector_async(to + at, brick_ + at, true, at < left);
        brick_ += bytes;
    }

    DEVICE void fill_elements(char *to, int64_t k, int left) const {
        const int64_t order_offset = args_.b.order_offset;
        const int32_t *order = reinterpret_cast<const int32_t *>(matrix() + order_offset);
        NO_UNROLL
        for (int i = 0; i * row_step < rows_left_; i++) {
            const element_bits *row = row_start(i);
            element_bits *slot = reinterpret_cast<element_bits *>(to + i * row_step * Shape::pitch);
            NO_UNROLL
            for (int j = 0; j < elements; j++) {
                const int64_t column = j >= left ? -1 : order_offset ? order[k + j] : k + j;
                slot[j] = column >= 0 ? row[column * args_.a.view.column_stride] : 0;
            }
        }
    }

    const mma_coded_arguments &args_;
    const work_unit &unit_;
    const char *brick_;
    const element_bits *from_[count];
    int rows_left_; /* from this thread's first on */
};

template <typename Shape>
DEVICE int stage_bytes(const coded_weights &b) {
    return Shape::a_bytes + b.layout.brick_bytes;
}

/* Calls `use(stage, k)` for each of the unit's bricks. The loop begins early, by as many steps as
 * it takes to fill the stages. They are free on return. */
template <typename Shape, typename Use>
DEVICE void for_each_stage(const mma_coded_arguments &args, const work_unit &unit, char *stages,
                           Use use) {
    constexpr int ahead = (Shape::stages - 1) * BRICK_DEPTH;
    stage_filler<Shape> filler(args, unit);
    int stage = 0;
    NO_UNROLL
    for (int64_t k = -ahead; k < unit.k_count; k += BRICK_DEPTH) {
        await_copies<Shape::stages - 2>();
        __syncthreads(); /* the next stage has arrived, and all have read the spent one */
        if (k + ahead < unit.k_count)
            filler.fill(stages + stage * stage_bytes<Shape>(args.b), k + ahead);
        commit_copies();
        stage = stage == Shape::stages - 1 ? 0 : stage + 1;
        if (k >= 0)
            use(stages + stage * stage_bytes<Shape>(args.b), k);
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
        tile.multiply(args, unit, memory);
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
