/* The block scales of an fp8 wgmma warp. Accumulators leave few registers, so each lane follows one
 * scale along K, a block ahead: the first 16 those of the warp's rows, and the others those of the
 * halves of its patches, none of which straddles two blocks of b. Without scales, all are 1. */
#ifndef WEFT_CUDA_WGMMA_SCALES_CUH
#define WEFT_CUDA_WGMMA_SCALES_CUH

#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

static_assert(int{SCALE_BLOCK} == LINE_BYTES, "a block is one slice deep");

template <typename Tile>
class scale_reader {
    static constexpr int span = Tile::patch_columns / 2;

  public:
    DEVICE scale_reader(const wgmma_arguments &args, const wgmma_unit &unit, int first_row) {
        if (!args.scales.present)
            return;
        const epilogue &finish = args.finish;
        const uint32_t lane = lane_here();
        const bool of_a = lane < STORE_ROWS;
        const uint32_t row = unit.row + first_row + warp_index() % 4 * STORE_ROWS + lane;
        const int64_t column = b_column<Tile>(finish, unit.column, lane * span % Tile::columns);
        const int64_t line = of_a ? row_in_a(finish.routes, min(row, unit.row_end - 1))
                                  : min(column, b_columns(finish) - 1) / SCALE_BLOCK;
        const view &side = of_a ? args.scales.a : args.scales.b;
        stride_ = side.column_stride;
        from_ = reinterpret_cast<const float *>(side.data) +
                batch_offset(finish.batch, side.batch_stride, unit.matrix) +
                line * side.row_stride + unit.k_begin / SCALE_BLOCK * stride_;
        left_ = (unit.k_count - 1) / SCALE_BLOCK;
        next_ = *from_;
    }

    /* Comes before each block. */
    DEVICE void advance() {
        current_ = next_;
        from_ += stride_;
        next_ = left_-- > 0 ? *from_ : 1;
    }

    /* For each half of a patch, and each of this thread's two rows. */
    DEVICE void factors(int patch, float (&result)[2][2]) const {
        const float upper = __shfl_sync(~0U, current_, lane_index() / 4);
        const float lower = __shfl_sync(~0U, current_, lane_index() / 4 + 8);
        UNROLL
        for (int half = 0; half < 2; half++) {
            const float of_b = __shfl_sync(~0U, current_, STORE_ROWS + 2 * patch + half);
            result[half][0] = upper * of_b;
            result[half][1] = lower * of_b;
        }
    }

  private:
    const float *from_ = nullptr;
    int64_t stride_ = 0;
    int left_ = 0;
    float current_ = 1, next_ = 1;
};

#endif
