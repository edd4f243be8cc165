/* Quantised weights on sm_80's tensor cores. Each of eight warps decodes 16 columns of every brick
 * into registers. It takes all of K in order, so that its bits are those of the wgmma kernels. */
#include "cuda/kernels/brick_stages.cuh"
#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/mma.cuh"

namespace {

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
        write_sums<Rows / 2>(sums_[0], tile, threadIdx.x);
    }

  private:
    template <typename Element>
    DEVICE void multiply_as(const mma_coded_arguments &args, const work_unit &unit, char *stages) {
        with_decoder<Element, false>(args.b, [&](auto tag) {
            for_each_stage<shape>(args, unit, stages, [&](const char *stage, int64_t) {
                decode_run<typename decltype(tag)::type, Element, BRICK_SLICES>(
                    args.b.layout, stage + shape::a_bytes, 0, threadIdx.x,
                    [&](int i, const fragment<Element> &weights) {
                        multiply_slice<Element>(weights, stage + i * CODE_SLICE * shape::size);
                    });
            });
        });
    }

    template <typename Element>
    DEVICE void multiply_slice(const fragment<Element> &weights, const char *a) {
        const unsigned lane = lane_index();
        const uint32_t first = shared_address(a) + (lane / 16 * 8 + lane % 8) * shape::pitch +
                               lane / 8 % 2 * VECTOR_BYTES;
        UNROLL
        for (int row = 0; row < Rows; row += 16) {
            uint32_t words[4];
            load_matrices(words, first + row * shape::pitch);
            UNROLL
            for (int i = 0; i < 2; i++)
                mma_halfwords<std::is_same_v<Element, bf16>>(sums_[row / 8 + i], weights,
                                                             words + 2 * i);
        }
    }

    float sums_[Rows / 8][4] = {};
};

} // namespace

const tile_kernel mma_quantized_16x128 = staged_kernel<mma_tile<16>>();
const tile_kernel mma_quantized_64x128 = staged_kernel<mma_tile<64>>();
