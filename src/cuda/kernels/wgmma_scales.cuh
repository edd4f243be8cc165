/* The block scales of an fp8 wgmma warp. Each lane follows one scale along K, four blocks ahead:
 * the first 16 those of the warp's rows, and the others those of the tile's halves, neither of
 * which straddles two blocks of b. Without scales, all are 1. */
#ifndef WEFT_CUDA_WGMMA_SCALES_CUH
#define WEFT_CUDA_WGMMA_SCALES_CUH

#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/wgmma_tile.cuh"

static_assert(int{SCALE_BLOCK} == LINE_BYTES, "a block is one slice deep");

/* For each half of the tile, and each of this thread's two rows. */
struct scale_factors {
    float of[2][2];
};

template <typename Tile>
class scale_reader {
    static constexpr int span = Tile::columns / 2, AHEAD = 4;

  public:
    DEVICE scale_reader(const wgmma_arguments &args, const wgmma_unit &unit, int first_row)
        : present_(args.scales.present) {
        if (!present_)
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
        left_ = (unit.k_count - 1) / SCALE_BLOCK + 1;
        load();
    }

    /* Comes before each pair of blocks. Moving a value waits for its load, so they move by fours.
     */
    DEVICE void advance() {
        if (!present_)
            return;
        is_halfway_ = !is_halfway_;
        if (is_halfway_) {
            current_[0] = current_[2];
            current_[1] = current_[3];
            return;
        }
        UNROLL
        for (int i = 0; i < AHEAD; i++)
            current_[i] = next_[i];
        load();
    }

    DEVICE scale_factors factors(int block) const {
        if (!present_)
            return {{{1, 1}, {1, 1}}};
        const float mine = current_[block];
        const float upper = __shfl_sync(~0U, mine, lane_index() / 4);
        const float lower = __shfl_sync(~0U, mine, lane_index() / 4 + 8);
        const float first = __shfl_sync(~0U, mine, STORE_ROWS);
        const float second = __shfl_sync(~0U, mine, STORE_ROWS + 1);
        return {{{upper * first, lower * first}, {upper * second, lower * second}}};
    }

  private:
    DEVICE void load() {
        UNROLL
        for (int i = 0; i < AHEAD; i++, from_ += stride_)
            next_[i] = i < left_ ? *from_ : 1;
        left_ -= AHEAD;
    }

    bool present_, is_halfway_ = true;
    const float *from_ = nullptr;
    int64_t stride_ = 0;
    int left_ = 0;
    float current_[AHEAD] = {}, next_[AHEAD] = {};
};

#endif
