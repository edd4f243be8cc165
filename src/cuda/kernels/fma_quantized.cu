/* Quantised weights by f32 activations, on the CUDA cores. Each of eight warps decodes 16 columns
 * of every brick. */
#include "cuda/kernels/brick_stages.cuh"
#include "cuda/kernels/decoders.cuh"

namespace {

/* For a few rows. Each seat multiplies the weights that it decodes, so four share out K. */
class thin_tile {
  public:
    using shape = stage_shape<8, 4>;

    DEVICE void multiply(const mma_coded_arguments &args, const work_unit &unit, char *stages) {
        const int rows = clamp_to(unit.row_end - unit.row, shape::rows);
        with_decoder<float, false>(args.b, [&](auto tag) {
            for_each_stage<shape>(args, unit, stages, [&](const char *stage, int64_t) {
                NO_UNROLL
                for (int first = 0; first < BRICK_SLICES; first += RUN)
                    multiply_run<typename decltype(tag)::type>(args.b.layout, stage, first, rows);
            });
        });
    }

    DEVICE void store(float *tile) const {
        UNROLL
        for (int row = 0; row < shape::rows; row++) {
            const float2 totals = {add_seats(sums_[row][0]), add_seats(sums_[row][1])};
            if (threadIdx.x % 4 == 0)
                *reinterpret_cast<float2 *>(tile + row * SUMS_PITCH + threadIdx.x / 2) = totals;
        }
    }

  private:
    static constexpr int RUN = 4;

    template <typename Decoder>
    DEVICE void multiply_run(const code_layout &layout, const char *stage, int first, int rows) {
        fragment<float> weights[RUN];
        decode_run<Decoder, float, RUN>(
            layout, stage + shape::a_bytes, first, threadIdx.x,
            [&](int i, const fragment<float> &slice) { memcpy(weights[i], slice, sizeof slice); });
        const char *a = stage + (first * CODE_SLICE + threadIdx.x % 4 * 2) * shape::size;
        UNROLL
        for (int row = 0; row < shape::rows; row++) {
            multiply_row(weights, a + row * shape::pitch, sums_[row]);
            if (row + 1 == rows)
                return;
        }
    }

    DEVICE static void multiply_row(const fragment<float> (&weights)[RUN], const char *a,
                                    float (&sums)[2]) {
        UNROLL
        for (int i = 0; i < 2 * RUN; i++) {
            const float2 x = *reinterpret_cast<const float2 *>(a + i * 8 * shape::size);
            UNROLL
            for (int column = 0; column < 2; column++) {
                const float2 w = weights[i / 2][i % 2 * 2 + column];
                sums[column] = fmaf(x.y, w.y, fmaf(x.x, w.x, sums[column]));
            }
        }
    }

    DEVICE static float add_seats(float sum) {
        sum += __shfl_xor_sync(~0U, sum, 1);
        return sum + __shfl_xor_sync(~0U, sum, 2);
    }

    float sums_[shape::rows][2] = {};
};

/* Takes K in the published order of `reproducible`. A warp lays each decoded slice out in shared
 * memory, and each lane then multiplies four of its columns by every eighth row of a. */
template <int Rows>
class ordered_tile {
  public:
    using shape = stage_shape<Rows, 4>;

    DEVICE ordered_tile() {
        UNROLL
        for (int i = 0; i < DOWN * 4; i++)
            totals_[i / 4][i % 4] = -0.0F; /* which leaves the first run exactly as it is */
    }

    DEVICE void multiply(const mma_coded_arguments &args, const work_unit &unit, char *stages) {
        float *slice =
            reinterpret_cast<float *>(stages + shape::stages * stage_bytes<shape>(args.b)) +
            threadIdx.x / WARP * CODE_SLICE * DECODED_SLICE_PITCH;
        with_decoder<float, true>(args.b, [&](auto tag) {
            for_each_stage<shape>(args, unit, stages, [&](const char *stage, int64_t k) {
                multiply_brick<typename decltype(tag)::type>(args.b.layout, stage, slice);
                const int64_t done = k + BRICK_DEPTH;
                if (done % REPRODUCIBLE_RUN == 0 || done >= unit.k_count)
                    end_run();
            });
        });
    }

    DEVICE void store(float *tile) const {
        float *first = tile + first_row() * SUMS_PITCH + threadIdx.x / WARP * 16 + first_column();
        UNROLL
        for (int y = 0; y < DOWN; y++)
            *reinterpret_cast<float4 *>(first + y * 8 * SUMS_PITCH) = {
                totals_[y][0], totals_[y][1], totals_[y][2], totals_[y][3]};
    }

  private:
    static constexpr int DOWN = Rows / 8;

    /* Rows and columns take turns at a lane's low bits. Neighbours then share each vector that they
     * read, which halves the cycles that shared memory spends on it. */
    DEVICE static unsigned first_row() {
        return threadIdx.x % WARP / 8 * 2 + threadIdx.x / 2 % 2;
    }

    DEVICE static unsigned first_column() {
        return (threadIdx.x / 4 % 2 * 2 + threadIdx.x % 2) * 4;
    }

    template <typename Decoder>
    DEVICE void multiply_brick(const code_layout &layout, const char *stage, float *slice) {
        NO_UNROLL
        for (int first = 0; first < BRICK_SLICES; first += Decoder::span)
            decode_run<Decoder, float, Decoder::span>(
                layout, stage + shape::a_bytes, first, threadIdx.x,
                [&](int i, const fragment<float> &weights) {
                    __syncwarp();
                    lay_out(weights, slice);
                    __syncwarp();
                    multiply_slice(slice, stage + (first + i) * CODE_SLICE * shape::size);
                });
    }

    DEVICE static void lay_out(const fragment<float> &weights, float *slice) {
        const unsigned lane = lane_index();
        float *first = slice + lane % 4 * 2 * DECODED_SLICE_PITCH + lane / 4 * 2;
        UNROLL
        for (int i = 0; i < 4; i++) {
            const float2 left = weights[i / 2 * 2], right = weights[i / 2 * 2 + 1];
            *reinterpret_cast<float2 *>(first + (i / 2 * 8 + i % 2) * DECODED_SLICE_PITCH) =
                i % 2 ? float2{left.y, right.y} : float2{left.x, right.x};
        }
    }

    DEVICE static void read_four(float (&values)[4], const void *from) {
        const float4 vector = *static_cast<const float4 *>(from);
        memcpy(values, &vector, sizeof vector);
    }

    DEVICE void multiply_slice(const float *slice, const char *a) {
        UNROLL
        for (int k = 0; k < CODE_SLICE; k += 4) {
            float weights[4][4];
            UNROLL
            for (int i = 0; i < 4; i++)
                read_four(weights[i], slice + (k + i) * DECODED_SLICE_PITCH + first_column());
            UNROLL
            for (int y = 0; y < DOWN; y++) {
                float x[4];
                read_four(x, a + (first_row() + y * 8) * shape::pitch + k * shape::size);
                UNROLL
                for (int i = 0; i < 16; i++)
                    sums_[y][i % 4] = fmaf(x[i / 4], weights[i / 4][i % 4], sums_[y][i % 4]);
            }
        }
    }

    DEVICE void end_run() {
        UNROLL
        for (int i = 0; i < DOWN * 4; i++) {
            totals_[i / 4][i % 4] += sums_[i / 4][i % 4];
            sums_[i / 4][i % 4] = 0;
        }
    }

    float sums_[DOWN][4] = {}, totals_[DOWN][4];
};

} // namespace

const tile_kernel fma_quantized_8x128 = staged_kernel<thin_tile>();
const tile_kernel fma_quantized_16x128 = staged_kernel<ordered_tile<16>>();
const tile_kernel fma_quantized_64x128 = staged_kernel<ordered_tile<64>>();
