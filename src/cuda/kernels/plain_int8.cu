/* Integers on the CUDA cores, one product at a time. It subtracts zero points as it goes, so it
 * serves where rows are so many and so short that their terms would outgrow the operands. */
#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/integers.cuh"

namespace {

constexpr int ROWS = 8; /* a warp each */

/* One row of a or column of b, less its zero point. */
class centred_line {
  public:
    DEVICE centred_line(const direct_input &input, const view &zeros, const epilogue &finish,
                        int64_t matrix, int64_t line)
        : view_(input.view), zero_(zero_point_of(zeros, finish.batch, matrix,
                                                 gathered_row(input, finish.routes, line))),
          start_(start_of_line(input, finish.routes, finish.batch, matrix, line)) {}

    DEVICE uint32_t operator[](int64_t k) const {
        return integer_at(start_, view_.type, k * view_.column_stride) - zero_;
    }

  private:
    const view &view_;
    uint32_t zero_;
    const char *start_;
};

__global__ void __launch_bounds__(ROWS *WARP)
    plain_product(const __grid_constant__ product_arguments args) {
    const epilogue &finish = args.finish;
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(ROWS, output_width(finish, TILE_COLUMNS), unit);) {
        const int64_t row = unit.row + warp_index();
        if (row >= unit.row_end)
            continue;
        const centred_line a(args.a, args.scales.a, finish, unit.matrix, row);
        const auto sum = [&](int index) {
            const centred_line b(args.b, args.scales.b, finish, unit.matrix,
                                 b_column(finish, unit.column, index, TILE_COLUMNS));
            uint32_t total = 0;
            NO_UNROLL
            for (int64_t k = unit.k_begin; k < unit.k_begin + unit.k_count; k++)
                total += a[k] * b[k];
            return __uint_as_float(total);
        };
        finish_rows<float, 1, true>(finish, unit, row, [&](int, int span) {
            const int index = 2 * (span * WARP + lane_index());
            return pair<float>{sum(index), sum(index + 1)};
        });
    }
}

} // namespace

const tile_kernel plain_int8 = {{(const void *)plain_product, ROWS *WARP, 0},
                                ROWS,
                                TILE_COLUMNS,
                                VECTOR_BYTES,
                                TILE_COLUMNS,
                                0,
                                false,
                                false};
