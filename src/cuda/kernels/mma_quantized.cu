/* Quantised weights without wgmma. Each of eight warps decodes 16 columns of every brick into
 * registers, and multiplies them by the tile's rows of a: with mma.sync if those have 16 bits, and
 * on the CUDA cores, in the published order of `reproducible`, if they are f32. */
#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/mma.cuh"
#include "cuda/kernels/panels.cuh"

namespace {

using arguments = mma_coded_arguments;

/* A stage holds rows of a, padded to spread them over the banks, and then a brick. */
template <int Rows, int Size>
struct stage_shape {
    static constexpr int rows = Rows, size = Size;
    static constexpr int pitch = BRICK_DEPTH * Size + VECTOR_BYTES, a_bytes = Rows * pitch;
};

/* Brings a unit's bricks, and its rows of a. Rows beyond the unit's are left as they are. */
template <typename Shape>
class stage_filler {
    static constexpr int across = BRICK_DEPTH * Shape::size / VECTOR_BYTES;
    static constexpr int row_step = BRICK_SEATS / across, count = Shape::rows / row_step;
    using element_bits = std::conditional_t<Shape::size == 2, uint16_t, uint32_t>;

  public:
    DEVICE stage_filler(const arguments &args, const work_unit &unit)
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

    const arguments &args_;
    const char *matrix_, *bricks_;
    const element_bits *rows_[count];
};

template <typename Shape, typename Element>
DEVICE void multiply_slice(const fragment<Element> &weights, const char *a,
                           float (&sums)[Shape::rows / 8][4]) {
    const unsigned lane = lane_index();
    const uint32_t first =
        shared_address(a) + (lane / 16 * 8 + lane % 8) * Shape::pitch + lane / 8 % 2 * VECTOR_BYTES;
    UNROLL
    for (int row = 0; row < Shape::rows; row += 16) {
        uint32_t words[4];
        load_matrices(words, first + row * Shape::pitch);
        UNROLL
        for (int i = 0; i < 2; i++) {
            mma_halfwords<std::is_same_v<Element, bf16>>(sums[row / 8 + i], weights, words + 2 * i);
        }
    }
}

/* Each sum must take K in order, so the four seats of a pair of columns pass their weights round.
 */
template <typename Shape>
DEVICE void multiply_slice_in_order(const fragment<float> &weights, const char *a,
                                    float (&sums)[Shape::rows / 8][4]) {
    const char *first = a + lane_index() % 4 * 2 * Shape::pitch;
    UNROLL
    for (int k = 0; k < CODE_SLICE; k += 4) {
        float columns[2][4];
        UNROLL
        for (int i = 0; i < 8; i++) {
            const float2 &rows = weights[k / 8 * 2 + i / 4];
            columns[i / 4][i % 4] =
                __shfl_sync(~0U, i % 2 ? rows.y : rows.x, (k + i % 4) % 8 / 2, 4);
        }
        UNROLL
        for (int r = 0; r < Shape::rows / 4; r++) {
            const float4 x = *reinterpret_cast<const float4 *>(
                first + (r / 2 * 8 + r % 2) * Shape::pitch + k * sizeof(float));
            UNROLL
            for (int c = 0; c < 2; c++) {
                const float *w = columns[c];
                float &sum = sums[r / 2][2 * c + r % 2];
                sum = fmaf(x.w, w[3], fmaf(x.z, w[2], fmaf(x.y, w[1], fmaf(x.x, w[0], sum))));
            }
        }
    }
}

template <typename Shape, typename Element>
DEVICE void multiply_brick(const coded_weights &b, const char *stage,
                           float (&sums)[Shape::rows / 8][4]) {
    constexpr int count = Shape::size == 4 ? 1 : 2;
    with_decoder<Element, true>(b, [&](auto tag) {
        NO_UNROLL
        for (int first = 0; first < BRICK_SLICES; first += count)
            decode_run<typename decltype(tag)::type, Element, count>(
                b.layout, stage + Shape::a_bytes, first, threadIdx.x,
                [&](int i, const auto &weights) {
                    const char *a = stage + (first + i) * CODE_SLICE * Shape::size;
                    if constexpr (Shape::size == 4)
                        multiply_slice_in_order<Shape>(weights, a, sums);
                    else
                        multiply_slice<Shape, Element>(weights, a, sums);
                });
    });
}

/* The loop begins early, by as many steps as it takes to fill the stages. */
template <typename Shape>
DEVICE void multiply(const arguments &args, const work_unit &unit, char *stages,
                     float (&totals)[Shape::rows / 2]) {
    constexpr int ahead = (MMA_CODE_STAGES - 1) * BRICK_DEPTH;
    const int stage_bytes = Shape::a_bytes + args.b.layout.brick_bytes;
    const stage_filler<Shape> filler(args, unit);
    float sums[Shape::rows / 8][4] = {};
    int stage = 0;
    NO_UNROLL
    for (int64_t k = -ahead; k < unit.k_count; k += BRICK_DEPTH) {
        await_copies<MMA_CODE_STAGES - 2>();
        __syncthreads(); /* the next stage has arrived, and all have read the spent one */
        if (k + ahead < unit.k_count)
            filler.fill(stages + stage * stage_bytes, unit.k_begin + k + ahead);
        commit_copies();
        stage = stage == MMA_CODE_STAGES - 1 ? 0 : stage + 1;
        if (k < 0)
            continue;
        if constexpr (Shape::size == 4)
            multiply_brick<Shape, float>(args.b, stages + stage * stage_bytes, sums);
        else if (args.a.view.type == WEFT_F16)
            multiply_brick<Shape, half>(args.b, stages + stage * stage_bytes, sums);
        else
            multiply_brick<Shape, bf16>(args.b, stages + stage * stage_bytes, sums);
        const int64_t done = k + BRICK_DEPTH;
        if (Shape::size == 4 && (done % REPRODUCIBLE_RUN == 0 || done >= unit.k_count)) {
            UNROLL
            for (int i = 0; i < Shape::rows / 2; i++) {
                totals[i] += sums[i / 4][i % 4];
                sums[i / 4][i % 4] = 0;
            }
        }
    }
    if constexpr (Shape::size == 2)
        memcpy(totals, sums, sizeof sums);
    __syncthreads();
}

template <typename Shape>
__global__ void __launch_bounds__(BRICK_SEATS, 2)
    mma_quantized(const __grid_constant__ arguments args) {
    extern __shared__ __align__(LINE_BYTES) char memory[];
    float *tile = reinterpret_cast<float *>(memory);
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(Shape::rows, output_width(args.finish, PANEL_COLUMNS), unit);) {
        float totals[Shape::rows / 2];
        UNROLL
        for (float &total : totals)
            total = -0.0F; /* which leaves the first run exactly as it is */
        multiply<Shape>(args, unit, memory, totals);
        write_sums<Shape::rows / 2>(totals, tile, threadIdx.x);
        finish_tile(args.finish, unit, tile, Shape::rows, SUMS_PITCH);
    }
}

template <int Rows, int Size>
constexpr tile_kernel kernel_for() {
    return {{(const void *)mma_quantized<stage_shape<Rows, Size>>, BRICK_SEATS, 0},
            Rows,
            PANEL_COLUMNS,
            Size * BRICK_DEPTH,
            PANEL_COLUMNS,
            0,
            false,
            false};
}

} // namespace

const tile_kernel mma_quantized_16x128 = kernel_for<16, 2>();
const tile_kernel mma_quantized_64x128 = kernel_for<64, 2>();
const tile_kernel fma_quantized_16x128 = kernel_for<16, 4>();
