/* f16 and bf16 products with few rows, which take as long as reading b does. A copy would triple
 * that, so they read it in place at any alignment, straight into the operands of mma.sync. b is the
 * instruction's first operand, and so a's rows come in groups of only 8. */
#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/mma.cuh"
#include "cuda/kernels/strip_reader.cuh"

namespace {

/* One strip of K, for two groups of b's columns and one of a's rows. Lane 4 g + t gets the sums of
 * both groups' column g, for rows 2 t and 2 t + 1. */
template <bool Bf16>
DEVICE void multiply_strip(float (&sums)[4], const uint32_t *b_first, const uint32_t *b_second,
                           const uint32_t *a) {
    UNROLL
    for (int i = 0; i < 4; i += 2)
        mma_halfwords<Bf16>(sums, {b_first[i], b_second[i], b_first[i + 1], b_second[i + 1]},
                            a + i);
}

/* The rows of one input from `row` on, up to `row_end`. */
class strip_source {
  public:
    DEVICE strip_source(const product_arguments &args, const direct_input &input,
                        const work_unit &unit, int64_t row, int64_t row_end)
        : input_(input), k_(args.grid.k), rows_(clamp_to(row_end - row, STRIP_LENGTH)),
          is_clear_(is_clear_of_ends(row, input.rows)),
          start_(reinterpret_cast<const uint16_t *>(input.view.data) +
                 batch_offset(args.finish.batch, input.view.batch_stride, unit.matrix) +
                 row * input.view.row_stride) {}

    template <int Count>
    DEVICE void read(strip_reader<Count> &strip, int64_t k, bool is_known_clear = false) const {
        strip.read(start_ + k, input_.view.row_stride, rows_, clamp_to(k_ - k, STRIP_LENGTH),
                   is_known_clear || rows_ == 0 || is_clear_of_ends(k, k_));
    }

    /* What lies beyond a line of a dense matrix is the next line, and reaches no output. */
    DEVICE void read_transposed(strip_reader<4> &strip, int64_t k) const {
        const int lines = clamp_to(k_ - k, STRIP_LENGTH + 1);
        const bool has_neighbours =
            input_.dense && input_.rows >= 2 * STRIP_LENGTH && k > 0 && lines > STRIP_LENGTH;
        strip.read(start_ + k * input_.view.column_stride, input_.view.column_stride,
                   rows_ ? lines : 0, rows_,
                   rows_ == 0 || has_neighbours || (is_clear_ && lines >= STRIP_LENGTH));
    }

  private:
    const direct_input &input_;
    int64_t k_;
    int rows_;
    bool is_clear_;
    const uint16_t *start_;
};

/* ---- Up to 8 rows ---------------------------------------------------------------------------- */

/* The tile is so narrow that few columns fill the GPU with no second kernel: its warps split K. */
constexpr int DOT_WARPS = 16, DOT_COLUMNS = 2 * LINE_GROUP, DOT_STRIPS = 3;
constexpr int DOT_STRIDE = DOT_WARPS * STRIP_LENGTH;

/* The sources are two groups of b's columns, and then a. */
using dot_strips = strip_reader<1>[DOT_STRIPS][3];

/* Clear says that all the strips exist and are far from the ends of K, which halves the
 * instructions. */
template <bool Clear>
DEVICE void add_strips(const strip_source (&sources)[3], dot_strips &strips, int64_t k,
                       int64_t k_end, weft_type type, float (&sums)[4]) {
    UNROLL
    for (int i = 0; i < 3 * DOT_STRIPS; i++)
        if (Clear || k + i / 3 * DOT_STRIDE < k_end)
            sources[i % 3].read(strips[i / 3][i % 3], k + i / 3 * DOT_STRIDE, Clear);
    UNROLL
    for (int i = 0; i < DOT_STRIPS && (Clear || k + i * DOT_STRIDE < k_end); i++) {
        uint32_t vectors[3][1][4];
        UNROLL
        for (int j = 0; j < 3; j++)
            strips[i][j].take(vectors[j]);
        with_flag(type == WEFT_BF16, [&](auto is_bf16) {
            multiply_strip<decltype(is_bf16)::value>(sums, vectors[0][0], vectors[1][0],
                                                     vectors[2][0]);
        });
    }
}

__global__ void __launch_bounds__(DOT_WARPS *WARP, 1)
    dot_product(const __grid_constant__ product_arguments args) {
    __shared__ float shares[DOT_WARPS][LINE_GROUP][DOT_COLUMNS];
    const epilogue &finish = args.finish;
    const int warp = warp_index(), g = lane_index() / 4, t = lane_index() % 4;
    admit_next_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(LINE_GROUP, output_width(finish, DOT_COLUMNS), unit);) {
        const strip_source sources[] = {{args, args.b, unit, unit.column, args.b.rows},
                                        {args, args.b, unit,
                                         b_column(finish, unit.column, LINE_GROUP, DOT_COLUMNS),
                                         args.b.rows},
                                        {args, args.a, unit, unit.row, unit.row_end}};
        const int64_t k_end = unit.k_begin + unit.k_count;
        dot_strips strips;
        float sums[4] = {};
        await_previous_kernel();
        NO_UNROLL
        for (int64_t k = unit.k_begin + warp * STRIP_LENGTH; k < k_end;
             k += DOT_STRIPS * DOT_STRIDE) {
            const int64_t last = k + (DOT_STRIPS - 1) * DOT_STRIDE;
            with_flag(k > 0 && last < k_end && is_clear_of_ends(last, args.grid.k),
                      [&](auto clear) {
                          add_strips<decltype(clear)::value>(sources, strips, k, k_end,
                                                             args.a.view.type, sums);
                      });
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            shares[warp][2 * t + i % 2][i / 2 * LINE_GROUP + g] = sums[i];
        __syncthreads();
        if (warp == 0) {
            patch<float, 1, 1, 1, 0> totals = {};
            UNROLL
            for (int i = 0; i < 4 * DOT_WARPS; i++)
                totals.values[i / 2 % 2][i % 2] +=
                    shares[i / 4][g][i / 2 % 2 * LINE_GROUP + 2 * t + i % 2];
            totals.place(finish, unit, unit.row + g, unit.column + 2 * t, LINE_GROUP);
            totals.finish_and_store(finish, unit.split);
        }
        __syncthreads();
    }
}

/* ---- Up to 64 rows --------------------------------------------------------------------------- */

/* A step is four strips deep. Four warps lie side by side, and two such teams take two strips each.
 * a goes through shared memory, so that it is shifted only once. */
constexpr int THIN_WARPS = 8, THIN_ROWS = 64, GROUPS = THIN_ROWS / LINE_GROUP;
constexpr int STRIPS = 4, THIN_DEPTH = STRIPS * STRIP_LENGTH, SUM_PITCH = TILE_COLUMNS + 4;

union thin_memory {
    uint4 a[2][STRIPS][GROUPS][WARP];
    float sums[THIN_ROWS][SUM_PITCH];
};

/* Of a row's vector in a group. Neither the rows nor the vectors of two rows then share banks. */
DEVICE int slot_of(int row, int vector) {
    return vector * LINE_GROUP + (row ^ 2 * vector);
}

/* Transposed, a strip of b is 32 of K by the warp's columns, and is turned in registers. */
template <bool Transposed>
class thin_warp {
  public:
    DEVICE static void turn(uint32_t (&b)[4][4]) {
        if constexpr (Transposed) {
            uint32_t turned[4][4];
            UNROLL
            for (int i = 0; i < 16; i++)
                turned[i % 4][i / 4] = transpose_matrix(b[i / 4][i % 4]);
            memcpy(b, turned, sizeof turned);
        }
    }

    template <bool Bf16>
    DEVICE void multiply(const uint32_t (&b)[4][4], const uint4 (&a)[GROUPS][WARP], int rows) {
        const int lane = lane_index();
        UNROLL
        for (int group = 0; group < GROUPS && group * LINE_GROUP < rows; group++) {
            uint32_t words[4];
            if constexpr (Transposed)
                load_matrices(words, shared_address(&a[group][slot_of(lane % 8, lane / 8)]));
            else
                *reinterpret_cast<uint4 *>(words) = a[group][slot_of(lane / 4, lane % 4)];
            multiply_strip<Bf16>(sums_[group][0], b[0], b[1], words);
            multiply_strip<Bf16>(sums_[group][1], b[2], b[3], words);
        }
    }

    /* Calls `action` with each sum and its place, of which `corner` is the warp's first. */
    template <typename Action>
    DEVICE void for_each_sum(float *corner, int rows, Action action) const {
        const int g = lane_index() / 4, t = lane_index() % 4;
        UNROLL
        for (int group = 0; group < GROUPS && group * LINE_GROUP < rows; group++) {
            UNROLL
            for (int i = 0; i < 8; i++) {
                const int column = Transposed ? g / 2 * 8 + i / 2 * 2 + g % 2 : i / 2 * 8 + g;
                action(corner[(group * LINE_GROUP + 2 * t + i % 2) * SUM_PITCH + column],
                       sums_[group][i / 4][i % 4]);
            }
        }
    }

  private:
    float sums_[GROUPS][2][4] = {};
};

/* Leaves the unit's sums in shared memory. Each step's loads fly during the step before. */
template <bool Transposed>
DEVICE void multiply_thin(const product_arguments &args, const work_unit &unit,
                          thin_memory &memory) {
    const int place = warp_index() % 4, team = warp_index() / 4;
    const int rows = clamp_to(unit.row_end - unit.row, THIN_ROWS);
    const strip_source a(args, args.a, unit, unit.row + team * 4 * LINE_GROUP, unit.row_end);
    const strip_source b(args, args.b, unit,
                         b_column(args.finish, unit.column, place * STRIP_LENGTH, TILE_COLUMNS),
                         args.b.rows);
    strip_reader<4> a_strip, b_strips[2];
    uint32_t b_vectors[2][4][4];
    thin_warp<Transposed> warp;
    await_previous_kernel();
    NO_UNROLL
    for (int64_t done = -THIN_DEPTH; done < unit.k_count; done += THIN_DEPTH) {
        auto &stage = memory.a[done / THIN_DEPTH & 1];
        if (done >= 0) {
            uint32_t a_vectors[4][4];
            a_strip.take(a_vectors);
            UNROLL
            for (int i = 0; i < 4; i++)
                stage[place][team * 4 + i][slot_of(lane_index() / 4, lane_index() % 4)] = {
                    a_vectors[i][0], a_vectors[i][1], a_vectors[i][2], a_vectors[i][3]};
            UNROLL
            for (int i = 0; i < 2; i++)
                b_strips[i].take(b_vectors[i]);
        }
        if (done + THIN_DEPTH < unit.k_count) {
            const int64_t k = unit.k_begin + done + THIN_DEPTH;
            UNROLL
            for (int i = 0; i < 2; i++) {
                if constexpr (Transposed)
                    b.read_transposed(b_strips[i], k + (2 * team + i) * STRIP_LENGTH);
                else
                    b.read(b_strips[i], k + (2 * team + i) * STRIP_LENGTH);
            }
            a.read(a_strip, k + place * STRIP_LENGTH);
        }
        if (done < 0)
            continue;
        __syncthreads();
        UNROLL
        for (int i = 0; i < 2; i++) {
            warp.turn(b_vectors[i]);
            with_flag(args.a.view.type == WEFT_BF16, [&](auto is_bf16) {
                warp.template multiply<decltype(is_bf16)::value>(b_vectors[i], stage[2 * team + i],
                                                                 rows);
            });
        }
    }
    float *corner = &memory.sums[0][place * STRIP_LENGTH];
    __syncthreads();
    if (team == 0)
        warp.for_each_sum(corner, rows, [](float &total, float sum) { total = sum; });
    __syncthreads();
    if (team == 1)
        warp.for_each_sum(corner, rows, [](float &total, float sum) { total += sum; });
}

__global__ void __launch_bounds__(THIN_WARPS *WARP, 1)
    thin_product(const __grid_constant__ product_arguments args) {
    __shared__ thin_memory memory;
    admit_next_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(THIN_ROWS, output_width(args.finish, TILE_COLUMNS), unit);) {
        with_flag(args.b.transposed, [&](auto transposed) {
            multiply_thin<decltype(transposed)::value>(args, unit, memory);
        });
        finish_tile(args.finish, unit, memory.sums[0], THIN_ROWS, SUM_PITCH);
    }
}

} // namespace

const tile_kernel mma_thin_8x16 = {{(const void *)dot_product, DOT_WARPS *WARP, 0},
                                   LINE_GROUP,
                                   DOT_COLUMNS,
                                   2 * STRIP_LENGTH,
                                   DOT_COLUMNS,
                                   0,
                                   false,
                                   true};
const tile_kernel mma_thin_64x128 = {{(const void *)thin_product, THIN_WARPS *WARP, 0},
                                     THIN_ROWS,
                                     TILE_COLUMNS,
                                     2 * THIN_DEPTH,
                                     TILE_COLUMNS,
                                     0,
                                     false,
                                     true};
