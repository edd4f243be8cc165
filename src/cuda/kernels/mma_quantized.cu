/* Quantised weights on sm_80's tensor cores. A warp decodes 32 columns of the upper or lower half
 * of every brick into registers. With all of K for 16 columns it would read twice as much of a, and
 * wait for shared memory. */
#include "cuda/kernels/brick_stages.cuh"
#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/mma.cuh"

namespace {

constexpr int HALF_SEATS = BRICK_SEATS / 2, HALF_SLICES = BRICK_SLICES / 2;

template <int Rows>
class mma_tile {
  public:
    using shape = stage_shape<Rows, 2>;

    DEVICE void multiply(const mma_coded_arguments &args, const work_unit &unit, char *stages) {
        if (args.a.view.type == WEFT_F16)
            multiply_as<half>(args, unit, stages);
        else
            multiply_as<bf16>(args, unit, stages);
    }

    DEVICE void store(float *tile) const {
        if (!is_lower()) {
            UNROLL
            for (int side = 0; side < 2; side++)
                write_sums<Rows / 2>(sums_[side][0], tile, seat(side));
        }
        __syncthreads();
        if (is_lower()) {
            UNROLL
            for (int side = 0; side < 2; side++)
                write_sums<Rows / 2, true>(sums_[side][0], tile, seat(side));
        }
    }

  private:
    DEVICE static bool is_lower() {
        return threadIdx.x >= HALF_SEATS;
    }

    DEVICE static unsigned seat(int side) {
        return (threadIdx.x % HALF_SEATS / WARP * 2 + side) * WARP + lane_index();
    }

    template <typename Element>
    DEVICE void multiply_as(const mma_coded_arguments &args, const work_unit &unit, char *stages) {
        with_decoder<Element, false>(args.b, [&](auto tag) {
            using decoder = typename decltype(tag)::type;
            for_each_stage<shape>(args, unit, stages, [&](const char *stage, int64_t) {
                multiply_half<decoder, Element>(args.b.layout, stage);
            });
        });
    }

    template <typename Decoder, typename Element>
    DEVICE void multiply_half(const code_layout &layout, const char *stage) {
        const char *brick = stage + shape::a_bytes;
        const unsigned first = is_lower() * HALF_SLICES;
        Decoder decoders[] = {{layout, brick, first, seat(0)}, {layout, brick, first, seat(1)}};
        uint32_t nibbles[2][HALF_SLICES];
        decoders[0].read_nibbles(nibbles[0]);
        decoders[1].read_nibbles(nibbles[1]);
        UNROLL
        for (int i = 0; i < HALF_SLICES; i++) {
            fragment<Element> weights[2];
            UNROLL
            for (int side = 0; side < 2; side++) {
                if (i % Decoder::span == 0)
                    decoders[side].read_record(i);
                decoders[side].decode(i, nibbles[side][i], weights[side]);
            }
            multiply_slice<Element>(weights, stage + (first + i) * CODE_SLICE * shape::size);
        }
    }

    template <typename Element>
    DEVICE void multiply_slice(const fragment<Element> (&weights)[2], const char *a) {
        const unsigned lane = lane_index();
        const uint32_t first = shared_address(a) + (lane / 16 * 8 + lane % 8) * shape::pitch +
                               lane / 8 % 2 * VECTOR_BYTES;
        UNROLL
        for (int row = 0; row < Rows; row += 16) {
            uint32_t words[4];
            load_matrices(words, first + row * shape::pitch);
            UNROLL
            for (int i = 0; i < 4; i++)
                mma_halfwords<std::is_same_v<Element, bf16>>(sums_[i / 2][row / 8 + i % 2],
                                                             weights[i / 2], words + i % 2 * 2);
        }
    }

    float sums_[2][Rows / 8][4] = {};
};

} // namespace

const tile_kernel mma_quantized_16x128 = staged_kernel<mma_tile<16>>();
const tile_kernel mma_quantized_64x128 = staged_kernel<mma_tile<64>>();
