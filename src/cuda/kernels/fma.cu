/* The CUDA-core family. It takes any types, strides and addresses without a copy, and sums in the
 * published order of `reproducible` unless K is split. */
#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/sharers.cuh"

namespace {

/* Threads form 8 rows of 16. Each holds its sums in groups of 4 by 4, a vector load's worth. */
constexpr int THREADS = 128, THREADS_ACROSS = 16, THREADS_DOWN = THREADS / THREADS_ACROSS;
constexpr int GROUP = 4, DEPTH = 8, STAGES = 4;

/* Stages keep K outermost. The padding spreads a transposing copy over all the banks. */
template <int Rows>
constexpr int stage_pitch = Rows + 4;

template <typename T>
DEVICE const T *kept_pointer(const T *shared) {
    return static_cast<const T *>(__cvta_shared_to_generic(kept(shared_address(shared))));
}

/* This thread's share of an input's copies: one K, in every sixteenth row. */
template <typename T, int Rows>
class element_loader {
    static constexpr int row_step = THREADS / DEPTH, count = Rows / row_step;

  public:
    /* `row_of` maps a row of the tile to one of the input. */
    template <typename RowOf>
    DEVICE element_loader(T *first_stage, const view &input, const batch_axes &batch,
                          const work_unit &unit, RowOf row_of)
        : type_(input.type) {
        /* Neighbouring threads go along the smaller stride. */
        const bool along_k = llabs(input.column_stride) <= llabs(input.row_stride);
        const int row = along_k ? threadIdx.x / DEPTH : threadIdx.x % row_step;
        k_ = along_k ? threadIdx.x % DEPTH : threadIdx.x / row_step;
        to_ = kept(shared_address(first_stage + k_ * stage_pitch<Rows> + row));
        const int size = element_bytes(type_);
        advance_ = DEPTH * input.column_stride * size;
        const int64_t origin = batch_offset(batch, input.batch_stride, unit.matrix) +
                               (unit.k_begin + k_) * input.column_stride;
        UNROLL
        for (int i = 0; i < count; i++)
            from_[i] = input.data + (origin + row_of(row + i * row_step) * input.row_stride) * size;
    }

    /* Starts the copies of a whole stage whose elements are of type T. */
    DEVICE void copy(int stage_offset) const {
        UNROLL
        for (int i = 0; i < count; i++)
            copy_element_async<T>(to_ + (stage_offset + i * row_step) * sizeof(T), from_[i]);
    }

    /* For any type, and a stage of which only `depth` is left; the rest becomes `padding`. */
    DEVICE void convert_and_copy(int stage_offset, int depth, T padding) const {
        T *to = static_cast<T *>(__cvta_shared_to_generic(to_)) + stage_offset;
        with_type<T>(type_, [&](auto element) {
            using Element = decltype(element);
            T values[count];
            UNROLL
            for (int i = 0; i < count; i++)
                values[i] = k_ < depth
                                ? convert<T>(__ldca(reinterpret_cast<const Element *>(from_[i])))
                                : padding;
            UNROLL
            for (int i = 0; i < count; i++)
                to[i * row_step] = values[i];
        });
    }

    DEVICE void advance() {
        UNROLL
        for (int i = 0; i < count; i++)
            from_[i] += advance_;
    }

  private:
    const char *from_[count];
    int64_t advance_;
    uint32_t to_;
    int k_;
    weft_type type_;
};

template <typename T>
struct alignas(VECTOR_BYTES) group {
    T at[GROUP];
};

/* One thread's sums over the current run of K. */
template <typename T, int Rows>
class thread_tile {
    static constexpr int down = Rows / THREADS_DOWN / GROUP;
    static constexpr int across = TILE_COLUMNS / THREADS_ACROSS / GROUP;

  public:
    /* One K of a and b. */
    struct operands {
        group<T> a[down], b[across];

        /* From this thread's first row and column. */
        DEVICE void load(const T *a_line, const T *b_line) {
            UNROLL
            for (int y = 0; y < down; y++)
                a[y] = *reinterpret_cast<const group<T> *>(a_line + y * THREADS_DOWN * GROUP);
            UNROLL
            for (int x = 0; x < across; x++)
                b[x] = *reinterpret_cast<const group<T> *>(b_line + x * THREADS_ACROSS * GROUP);
        }
    };

    DEVICE void multiply(const operands &from) {
        UNROLL
        for (int i = 0; i < down * GROUP; i++) {
            UNROLL
            for (int step = 0; step < across * GROUP; step++) {
                /* To and fro, so that each FMA reuses an operand of the one before. */
                const int j = i % 2 ? across * GROUP - 1 - step : step;
                sums_[i][j] = fma(from.a[i / GROUP].at[i % GROUP], from.b[j / GROUP].at[j % GROUP],
                                  sums_[i][j]);
            }
        }
    }

    /* Adds the run to the totals and begins the next. */
    DEVICE void end_run(T *totals) {
        for_each_group(totals, [&](group<T> &total, T *sums) {
            group<T> updated = total;
            UNROLL
            for (int j = 0; j < GROUP; j++) {
                updated.at[j] += sums[j];
                sums[j] = 0;
            }
            total = updated;
        });
    }

    /* To minus zero, the one value that leaves the first run exactly as it is. */
    DEVICE void clear_totals(T *totals) {
        for_each_group(totals, [](group<T> &total, T *) {
            total = {{-T{0}, -T{0}, -T{0}, -T{0}}};
        });
    }

    /* A warp is 4 threads by 8, so that each of its loads reads at most 128 bytes of f32. */
    DEVICE static int row(int y) {
        return (y * THREADS_DOWN + threadIdx.x / 64 * 4 + threadIdx.x / 16 % 2 * 2 +
                threadIdx.x % 2) *
               GROUP;
    }
    DEVICE static int column(int x) {
        return (x * THREADS_ACROSS + threadIdx.x / WARP % 2 * 8 + threadIdx.x / 2 % 8) * GROUP;
    }

  private:
    template <typename Action>
    DEVICE void for_each_group(T *totals, Action action) {
        UNROLL
        for (int i = 0; i < down * GROUP; i++) {
            UNROLL
            for (int x = 0; x < across; x++)
                action(*reinterpret_cast<group<T> *>(
                           totals + (row(i / GROUP) + i % GROUP) * TILE_COLUMNS + column(x)),
                       &sums_[i][x * GROUP]);
        }
    }

    T sums_[down * GROUP][across * GROUP] = {};
};

template <int Rows>
constexpr int stage_elements = DEPTH *(stage_pitch<Rows> + stage_pitch<TILE_COLUMNS>);

template <typename T, int Rows>
__global__ void __launch_bounds__(THREADS, 2)
    fma_product(const __grid_constant__ product_arguments args) {
    constexpr int b_offset = DEPTH * stage_pitch<Rows>, run_steps = REPRODUCIBLE_RUN / DEPTH;
    extern __shared__ __align__(LINE_BYTES) char memory[];
    T *stages = reinterpret_cast<T *>(memory), *totals = stages + STAGES * stage_elements<Rows>;
    const epilogue &finish = args.finish;
    constexpr weft_type type = is_double<T> ? WEFT_F64 : WEFT_F32;
    const bool same_types = args.a.view.type == type && args.b.view.type == type;
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x / sharer_count(), gridDim.x / sharer_count());
    for (work_unit unit; queue.pop(Rows, output_width(finish, TILE_COLUMNS), unit);) {
        take_share(args.grid, unit);
        element_loader<T, Rows> a(stages, args.a.view, finish.batch, unit, [&](int row) {
            return gathered_row(args.a, finish.routes, unit.row + row);
        });
        element_loader<T, TILE_COLUMNS> b(
            stages + b_offset, args.b.view, finish.batch, unit, [&](int row) {
                return min(b_column(finish, unit.column, row, TILE_COLUMNS), args.b.rows - 1);
            });
        using operands = typename thread_tile<T, Rows>::operands;
        thread_tile<T, Rows> sums;
        sums.clear_totals(totals);
        const T *a_start = kept_pointer(stages + sums.row(0));
        const T *b_start = kept_pointer(stages + b_offset + sums.column(0));
        int steps_in_run = 0;
        run_pipeline<STAGES, DEPTH, DEPTH, operands>(
            unit.k_count,
            [&](int stage, int64_t left) {
                const int at = stage * stage_elements<Rows>;
                if (left >= DEPTH && same_types) {
                    a.copy(at);
                    b.copy(at);
                } else if (left >
                           0) { /* The padding's product is minus zero, which changes no sum. */
                    a.convert_and_copy(at, clamp_to(left, DEPTH), -T{0});
                    b.convert_and_copy(at, clamp_to(left, DEPTH), T{0});
                }
                a.advance();
                b.advance();
            },

            [&](operands &to, int stage, int k) {
                const int at = stage * stage_elements<Rows>;
                to.load(a_start + at + k * stage_pitch<Rows>,
                        b_start + at + k * stage_pitch<TILE_COLUMNS>);
            },
            [&](const operands &from) { sums.multiply(from); },
            [&] {
                if (++steps_in_run == run_steps) {
                    sums.end_run(totals);
                    steps_in_run = 0;
                }
            });
        if (steps_in_run > 0 || unit.k_count == 0)
            sums.end_run(totals);
        const T *own_rows = add_up_tiles<Rows, TILE_COLUMNS>(totals, unit);
        finish_tile(finish, unit, own_rows, Rows, TILE_COLUMNS);
    }
}

} // namespace

#define FMA_KERNEL(name, T, rows)                                                                  \
    const tile_kernel name = {{(const void *)fma_product<T, rows>, THREADS,                        \
                               (STAGES * stage_elements<rows> + (rows)*TILE_COLUMNS) * sizeof(T)}, \
                              rows,                                                                \
                              TILE_COLUMNS,                                                        \
                              DEPTH * sizeof(T),                                                   \
                              TILE_COLUMNS,                                                        \
                              0,                                                                   \
                              false,                                                               \
                              true}

FMA_KERNEL(fma_f32_128x128, float, 128);
FMA_KERNEL(fma_f32_32x128, float, 32);
FMA_KERNEL(fma_f64_32x128, double, 32);
