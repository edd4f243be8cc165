/* The vectors of a wgmma warp's early steps. Loaded after the main loop, they would queue behind a
 * full ring of TMA's loads; so they are loaded before it, spread over the lanes to spare registers.
 */
#ifndef WEFT_CUDA_WGMMA_VECTORS_CUH
#define WEFT_CUDA_WGMMA_VECTORS_CUH

#include "cuda/kernels/line_writer.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

/* Converting them at once would wait for the load. */
DEVICE uint32_t load_bits(const view &tensor, int64_t at) {
    return tensor.type == WEFT_F32 ? reinterpret_cast<const uint32_t *>(tensor.data)[at]
                                   : reinterpret_cast<const uint16_t *>(tensor.data)[at];
}

DEVICE float value_of_bits(uint32_t bits, weft_type type) {
    return type == WEFT_F16 ? __half2float(__ushort_as_half(bits))
                            : __uint_as_float(bits << (type == WEFT_BF16 ? 16 : 0));
}

/* Lane l holds columns l, l + 32 and so on of the tile. */
template <typename Tile>
class column_vector {
    static constexpr int per_patch = Tile::patch_columns / WARP;

  public:
    DEVICE void fetch(const epilogue &finish, int step, const strip &first) {
        if (step == NO_STEP)
            return;
        const view &tensor = finish.steps[step].tensor;
        const int64_t origin = batch_offset(finish.batch, tensor.batch_stride, first.matrix);
        UNROLL
        for (int i = 0; i < Tile::columns / WARP; i++) {
            const int64_t column = min(b_column<Tile>(finish, first.at.x, i * WARP + lane_here()),
                                       b_columns(finish) - 1);
            bits_[i] = load_bits(tensor, origin + column * tensor.column_stride);
        }
    }

    /* Replaces each sum of a patch by function(sum, its column's value). */
    template <int Count, typename Function>
    DEVICE void apply(const epilogue &finish, int step, float (&sums)[2][Count],
                      Function function) const {
        if (step == NO_STEP)
            return;
        const int first_pair = lane_here() % 4 * 2;
        UNROLL
        for (int group = 0; group < per_patch; group++) {
            const float mine = value_of_bits(bits_[group], finish.steps[step].tensor.type);
            UNROLL
            for (int i = 0; i < 8; i++) {
                const float value = __shfl_sync(~0U, mine, first_pair + i / 2 * 8 + i % 2);
                const int at = group * 16 + i / 2 * 4 + i % 2;
                float *upper = &sums[at / Count][at % Count];
                upper[0] = function(upper[0], value);
                upper[2] = function(upper[2], value);
            }
        }
    }

    DEVICE void next_patch() {
        UNROLL
        for (int i = 0; i + per_patch < Tile::columns / WARP; i++)
            bits_[i] = bits_[i + per_patch];
    }

  private:
    uint32_t bits_[Tile::columns / WARP] = {};
};

/* The first 16 lanes hold the warp's rows, and the others those of its second band. */
class row_vector {
  public:
    DEVICE void fetch(const epilogue &finish, int step, const strip &first) {
        if (step == NO_STEP)
            return;
        const view &tensor = finish.steps[step].tensor;
        const int lane = lane_here();
        const int row =
            min(first.at.y + lane % STORE_ROWS + lane / STORE_ROWS * WGMMA_ROWS, first.row_end - 1);
        bits_ = load_bits(tensor, batch_offset(finish.batch, tensor.batch_stride, first.matrix) +
                                      row * tensor.row_stride);
    }

    template <int Count>
    DEVICE void scale(const epilogue &finish, int step, int band, float (&sums)[2][Count]) const {
        const float mine = value_of_bits(bits_, finish.steps[step].tensor.type);
        const int row = band * STORE_ROWS + lane_here() / 4;
        const float factors[] = {__shfl_sync(~0U, mine, row), __shfl_sync(~0U, mine, row + 8)};
        UNROLL
        for (int i = 0; i < 2 * Count; i++)
            sums[i / Count][i % Count] = __fmul_rn(sums[i / Count][i % Count], factors[i / 2 % 2]);
    }

  private:
    uint32_t bits_ = 0;
};

#endif
