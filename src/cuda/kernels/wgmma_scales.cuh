/* How an fp8 wgmma warp adds a run to its totals: with block scales, or without. */
#ifndef WEFT_CUDA_WGMMA_SCALES_CUH
#define WEFT_CUDA_WGMMA_SCALES_CUH

#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

static_assert(int{SCALE_BLOCK} == LINE_BYTES, "a block is one slice deep");

/* With two, products were 2% slower. */
constexpr int CHAINED_RUNS = 4;

struct no_scales {
    DEVICE no_scales(const wgmma_arguments &, const wgmma_unit &, int) {}
    DEVICE void begin_chain() {}
    DEVICE void take_next() {}
    DEVICE float add(float total, float sum, int) const {
        return total + sum;
    }
};

/* Each lane follows one scale along K, a chain ahead: the first 16 those of the warp's rows, and
 * the others those of the tile's halves, neither of which straddles two blocks of b. */
template <typename Tile>
class scale_reader {
    static constexpr int span = Tile::columns / 2;

  public:
    DEVICE scale_reader(const wgmma_arguments &args, const wgmma_unit &unit, int first_row) {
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
        left_ = (unit.k_count - 1) / SCALE_BLOCK + 1;
        load();
    }

    DEVICE void begin_chain() {
        UNROLL
        for (int i = 0; i < CHAINED_RUNS; i++)
            current_[i] = next_[i];
        load();
    }

    DEVICE void take_next() {
        const float upper = __shfl_sync(~0U, current_[0], lane_index() / 4);
        const float lower = __shfl_sync(~0U, current_[0], lane_index() / 4 + 8);
        UNROLL
        for (int half = 0; half < 2; half++) {
            const float of_b = __shfl_sync(~0U, current_[0], STORE_ROWS + half);
            factors_[half][0] = upper * of_b;
            factors_[half][1] = lower * of_b;
        }
        UNROLL
        for (int i = 1; i < CHAINED_RUNS; i++)
            current_[i - 1] = current_[i];
    }

    /* `index` counts this thread's accumulators. */
    DEVICE float add(float total, float sum, int index) const {
        return fmaf(factors_[index / (span / 2)][index / 2 % 2], sum, total);
    }

  private:
    DEVICE void load() {
        UNROLL
        for (int i = 0; i < CHAINED_RUNS; i++, from_ += stride_)
            next_[i] = i < left_ ? *from_ : 1;
        left_ -= CHAINED_RUNS;
    }

    const float *from_;
    int64_t stride_;
    int left_;
    float current_[CHAINED_RUNS], next_[CHAINED_RUNS], factors_[2][2];
};

#endif
