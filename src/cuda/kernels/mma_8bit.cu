/* 8-bit products for every GPU from sm_80 on, by mma.sync. b's columns reach shared memory in the
 * interleaved reorder, as packed weights hold them. Each thread then has eight adjacent outputs in
 * a row, which it finishes in registers and stores as one vector. */
#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/mma.cuh"
#include "cuda/kernels/stage_loader.cuh"

namespace {

/* Four warps, two by two. Each has one block of the reorder in both halves of the tile. */
constexpr int THREADS = 4 * WARP, DEPTH = 64, STAGES = 4, HALF = TILE_COLUMNS / 2;
constexpr int PER_BLOCK = INTERLEAVE / MMA_N, ACROSS = 2 * PER_BLOCK;

template <int Rows>
using layout = stage_layout<uint8_t, Rows, DEPTH, false>;
constexpr int PITCH = layout<TILE_COLUMNS>::pitch;

/* One instruction's depth of a warp's tile, which is Down instructions high. */
template <int Down>
struct fragments {
    uint32_t a[Down][4], b[ACROSS / 2][4];

    /* From the warp's first row and column. */
    DEVICE void load(uint32_t a_tile, uint32_t b_tile) {
        const int lane = lane_index();
        UNROLL
        for (int y = 0; y < Down; y++)
            load_matrices(a[y],
                          a_tile + (y * MMA_M + lane % 16) * PITCH + lane / 16 * VECTOR_BYTES);
        UNROLL
        for (int x = 0; x < ACROSS; x += 2) {
            const int column =
                x / PER_BLOCK * HALF + (x % PER_BLOCK + lane / 16) * MMA_N + lane % 8;
            load_matrices(b[x / 2], b_tile + column * PITCH + lane / 8 % 2 * VECTOR_BYTES);
        }
    }

    DEVICE const uint32_t *b_part(int x) const {
        return &b[x / 2][x % 2 * 2];
    }
};

/* The first of this thread's rows and columns in a tile. */
template <int Down>
DEVICE int2 thread_corner() {
    return {warp_index() % 2 * INTERLEAVE + lane_index() % 4 * (INTERLEAVE / 4),
            warp_index() / 2 * Down * MMA_M + lane_index() / 4};
}

template <bool UnsignedA>
struct integer_warp {
    static constexpr int down = 4;
    int32_t sums[down][ACROSS][4] = {};

    DEVICE integer_warp(const product_arguments &, const work_unit &) {}

    DEVICE void multiply(const fragments<down> &part) {
        UNROLL
        for (int i = 0; i < down * ACROSS; i++)
            mma_integers<UnsignedA>(sums[i / ACROSS][i % ACROSS], part.a[i / ACROSS],
                                    part.b_part(i % ACROSS));
    }

    DEVICE void end_step() {}

    DEVICE float total(int y, int x, int i) const {
        return __int_as_float(sums[y][x][i]);
    }
};

/* Widens to f16, which holds both kinds of fp8, and adds up runs of SCALE_BLOCK in f32. */
template <typename Widener>
class fp8_warp {
  public:
    static constexpr int down = 2;

    DEVICE fp8_warp(const product_arguments &args, const work_unit &unit)
        : args_(args), unit_(unit), a_(args.a.view.type), b_(args.b.view.type) {}

    DEVICE void multiply(const fragments<down> &part) {
        UNROLL
        for (int half = 0; half < 2; half++) {
            uint32_t a[down][4];
            UNROLL
            for (int i = 0; i < 4 * down; i++)
                a[i / 4][i % 4] = a_.widen(part.a[i / 4][2 * half + i % 2], i / 2 % 2);
            UNROLL
            for (int x = 0; x < ACROSS; x++) {
                const uint32_t word = part.b_part(x)[half],
                               b[] = {b_.widen(word, 0), b_.widen(word, 1)};
                UNROLL
                for (int y = 0; y < down; y++)
                    mma_halfwords<false>(run_[y][x], a[y], b);
            }
        }
    }

    DEVICE void end_step() {
        done_ += DEPTH;
        if (done_ % SCALE_BLOCK && done_ < unit_.k_count)
            return;
        const float shortfall = a_.shortfall() * b_.shortfall();
        if (!args_.scales.present)
            return add_run(
                [&](float total, float run, int, int) { return fmaf(shortfall, run, total); });
        float of_rows[2 * down], of_columns[2 * ACROSS];
        read_scales(of_rows, of_columns);
        add_run([&](float total, float run, int row, int column) {
            return fmaf(of_rows[row] * of_columns[column], shortfall * run, total);
        });
    }

    DEVICE float total(int y, int x, int i) const {
        return totals_[y][x][i];
    }

  private:
    template <typename Add>
    DEVICE void add_run(Add add) {
        UNROLL
        for (int i = 0; i < down * ACROSS * 4; i++) {
            const int y = i / 4 / ACROSS, x = i / 4 % ACROSS;
            float &total = totals_[y][x][i % 4], &run = run_[y][x][i % 4];
            total = add(total, run, 2 * y + i / 2 % 2, 2 * x + i % 2);
            run = 0;
        }
    }

    DEVICE void read_scales(float (&of_rows)[2 * down], float (&of_columns)[2 * ACROSS]) const {
        const epilogue &finish = args_.finish;
        const view &a = args_.scales.a, &b = args_.scales.b;
        const auto start = [&](const view &side) {
            return reinterpret_cast<const float *>(side.data) +
                   batch_offset(finish.batch, side.batch_stride, unit_.matrix) +
                   (unit_.k_begin + done_ - 1) / SCALE_BLOCK * side.column_stride;
        };
        const float *a_start = start(a), *b_start = start(b);
        const int2 corner = thread_corner<down>();
        UNROLL
        for (int i = 0; i < 2 * down; i++)
            of_rows[i] = a_start[row_in_a(finish.routes,
                                          min(unit_.row + corner.y + 8 * i, unit_.row_end - 1)) *
                                 a.row_stride];
        /* Adjacent columns meet two blocks at most, and only in the second half of a gate. */
        UNROLL
        for (int half = 0; half < 2; half++) {
            const int64_t first =
                b_column(finish, unit_.column, half * HALF + corner.x, TILE_COLUMNS);
            const auto scale_of = [&](int64_t column) {
                return b_start[min(column, args_.b.rows - 1) / SCALE_BLOCK * b.row_stride];
            };
            const float early = scale_of(first), late = scale_of(first + ACROSS - 1);
            UNROLL
            for (int i = 0; i < ACROSS; i++)
                of_columns[half * ACROSS + i] =
                    first % SCALE_BLOCK + i < SCALE_BLOCK ? early : late;
        }
    }

    const product_arguments &args_;
    const work_unit &unit_;
    Widener a_, b_;
    int64_t done_ = 0;
    float run_[down][ACROSS][4] = {}, totals_[down][ACROSS][4] = {};
};

template <int Down>
using warp_totals = float[Down][2][4 * PER_BLOCK];

template <typename Warp>
DEVICE void multiply(const product_arguments &args, const work_unit &unit, uint8_t *stages,
                     warp_totals<Warp::down> &totals) {
    constexpr int rows = 2 * Warp::down * MMA_M, b_offset = rows * PITCH;
    constexpr int stage_bytes = b_offset + TILE_COLUMNS * PITCH;
    const epilogue &finish = args.finish;
    stage_loader<layout<rows>, THREADS> a(args.a, finish.batch, unit, [&](int row) {
        return gathered_row(args.a, finish.routes, unit.row + row);
    });
    stage_loader<layout<TILE_COLUMNS>, THREADS> b(args.b, finish.batch, unit, [&](int place) {
        const int index = weft_restored_column(place, INTERLEAVE);
        return packed_row(min(b_column(finish, unit.column, index, TILE_COLUMNS), args.b.rows - 1),
                          args.b.reordered_by);
    });
    const uint32_t a_tile = shared_address(stages) + warp_index() / 2 * rows / 2 * PITCH;
    const uint32_t b_tile =
        shared_address(stages) + b_offset + warp_index() % 2 * INTERLEAVE * PITCH;
    Warp warp(args, unit);
    run_pipeline<STAGES, DEPTH, DEPTH / MMA_DEPTH_BYTES, fragments<Warp::down>>(
        unit.k_count,
        [&](int stage, int64_t left) {
            uint8_t *at = stages + stage * stage_bytes;
            const int depth = clamp_to(left, 2 * DEPTH);
            a.fetch_elements(at, depth);
            b.fetch_elements(at + b_offset, depth);
            a.fetch(at, depth);
            b.fetch(at + b_offset, depth);
        },

        [&](fragments<Warp::down> &to, int stage, int part) {
            const int at = stage * stage_bytes + part * MMA_DEPTH_BYTES;
            to.load(a_tile + at, b_tile + at);
        },
        [&](const fragments<Warp::down> &from) { warp.multiply(from); }, [&] { warp.end_step(); });
    UNROLL
    for (int i = 0; i < Warp::down * ACROSS * 4; i++) {
        const int y = i / 4 / ACROSS, x = i / 4 % ACROSS;
        totals[y][x / PER_BLOCK][x % PER_BLOCK * 4 + i % 4] = warp.total(y, x, i % 4);
    }
}

/* Registers cannot be indexed, so each row of instructions moves into the place of the first. */
template <bool Integers, int Down>
DEVICE void finish_warp(const epilogue &finish, const work_unit &unit, warp_totals<Down> &totals) {
    const int2 corner = thread_corner<Down>();
    NO_UNROLL
    for (int y = 0; y < Down; y++) {
        patch<float, 2, 8, PER_BLOCK, 2, Integers> sums;
        sums.place(finish, unit, unit.row + corner.y + y * MMA_M, unit.column + corner.x, HALF);
        if (sums.row >= unit.row_end)
            return;
        UNROLL
        for (int i = 0; i < 2 * sums.count; i++) {
            sums.values[i % 2][i / 2] = totals[0][i % 2][i / 2];
            UNROLL
            for (int below = 1; below < Down; below++)
                totals[below - 1][i % 2][i / 2] = totals[below][i % 2][i / 2];
        }
        sums.finish_and_store(finish, unit.split);
    }
}

template <bool Integers>
constexpr int down_of = Integers ? integer_warp<false>::down : fp8_warp<fp8_widener>::down;

template <bool Integers>
__global__ void __launch_bounds__(THREADS, 2)
    mma_8bit_product(const __grid_constant__ product_arguments args) {
    constexpr int down = down_of<Integers>;
    extern __shared__ __align__(LINE_BYTES) uint8_t stages[];
    admit_next_kernel();
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit;
         queue.pop(2 * down * MMA_M, output_width(args.finish, TILE_COLUMNS), unit);) {
        warp_totals<down> totals;
        if constexpr (Integers)
            with_flag(args.a.view.type == WEFT_U8, [&](auto is_unsigned) {
                multiply<integer_warp<decltype(is_unsigned)::value>>(args, unit, stages, totals);
            });
#if __CUDA_ARCH__ >= 890
        else if (args.a.view.type == WEFT_E4M3 && args.b.view.type == WEFT_E4M3)
            multiply<fp8_warp<e4m3_converter>>(args, unit, stages, totals);
#endif
        else
            multiply<fp8_warp<fp8_widener>>(args, unit, stages, totals);
        finish_warp<Integers, down>(args.finish, unit, totals);
    }
}

/* K is split only where a block of scales begins. */
template <bool Integers>
constexpr tile_kernel describe() noexcept {
    constexpr int rows = 2 * down_of<Integers> * MMA_M;
    return {
        {(const void *)mma_8bit_product<Integers>, THREADS, STAGES * (rows + TILE_COLUMNS) * PITCH},
        rows,
        TILE_COLUMNS,
        SCALE_BLOCK,
        TILE_COLUMNS,
        0,
        false,
        false};
}

} // namespace

const tile_kernel mma_int8 = describe<true>(), mma_fp8 = describe<false>();
