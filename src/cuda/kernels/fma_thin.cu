/* f32 with few rows, which is bound by reading b. A block takes all of K for a narrow strip of b,
 * so one launch fills the GPU. Each thread sums every 32nd term of one column. */
#include "cuda/kernels/epilogue.cuh"

namespace {

constexpr int ROWS = 4, COLUMNS = WARP, THREADS = COLUMNS * WARP;
constexpr int IN_FLIGHT = 16; /* loads of b a thread, which is enough to keep memory busy */

DEVICE const float *element_at(const view &input, const epilogue &finish, int64_t matrix,
                               int64_t row, int64_t k) {
    return reinterpret_cast<const float *>(input.data) + row * input.row_stride +
           k * input.column_stride + batch_offset(finish.batch, input.batch_stride, matrix);
}

template <int Rows>
DEVICE void sum_terms(const product_arguments &args, const work_unit &unit, int column, int first,
                      float (&sums)[ROWS]) {
    const epilogue &finish = args.finish;
    const int64_t k = unit.k_begin + first;
    const float *a[Rows];
    UNROLL
    for (int r = 0; r < Rows; r++)
        a[r] = element_at(args.a.view, finish, unit.matrix,
                          gathered_row(args.a, finish.routes, unit.row + r), k);
    const float *b =
        element_at(args.b.view, finish, unit.matrix,
                   min(b_column(finish, unit.column, column, COLUMNS), args.b.rows - 1), k);
    const auto add = [&](auto batch) {
        constexpr int count = decltype(batch)::value;
        float weights[count];
        UNROLL
        for (int i = 0; i < count; i++, b += WARP * args.b.view.column_stride)
            weights[i] = __ldca(b);
        UNROLL
        for (int i = 0; i < count * Rows; i++) {
            sums[i % Rows] = fmaf(__ldca(a[i % Rows]), weights[i / Rows], sums[i % Rows]);
            a[i % Rows] += WARP * args.a.view.column_stride;
        }
    };
    int64_t left = (unit.k_count - first + WARP - 1) / WARP;
    NO_UNROLL
    for (; left >= IN_FLIGHT; left -= IN_FLIGHT)
        add(std::integral_constant<int, IN_FLIGHT>());
    _Pragma("unroll 4") for (; left > 0; left--) add(std::integral_constant<int, 1>());
}

__global__ void __launch_bounds__(THREADS, 1)
    thin_product(const __grid_constant__ product_arguments args) {
    __shared__ float parts[ROWS][COLUMNS][WARP + 1], totals[ROWS][COLUMNS];
    const epilogue &finish = args.finish;
    const int warp = warp_index(), lane = lane_index();
    /* The lanes lie along b's contiguous axis. */
    const bool along_k = args.b.view.column_stride == 1;
    const int column = along_k ? warp : lane, first = along_k ? lane : warp;
    admit_next_kernel();
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(ROWS, output_width(finish, COLUMNS), unit);) {
        float sums[ROWS] = {};
        if (unit.row_end - unit.row == 1)
            sum_terms<1>(args, unit, column, first, sums);
        else
            sum_terms<ROWS>(args, unit, column, first, sums);
        UNROLL
        for (int r = 0; r < ROWS; r++)
            parts[r][column][first] = sums[r];
        __syncthreads();
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            float total = parts[r][warp][lane];
            UNROLL
            for (int distance = 1; distance < WARP; distance *= 2)
                total += __shfl_xor_sync(~0U, total, distance);
            if (lane == 0)
                totals[r][warp] = total;
        }
        __syncthreads();
        if (warp > 0)
            continue;
        constexpr int span = COLUMNS / 2, across = span / 2;
        const int row = lane / across, at = lane % across * 2;
        patch<float, 1, 1, 1, 0> result;
        UNROLL
        for (int i = 0; i < 4; i++)
            result.values[i / 2][i % 2] = totals[row][i / 2 * span + at + i % 2];
        result.place(finish, unit, unit.row + row, unit.column + at, span);
        result.finish_and_store(finish, unit.split);
    }
}

} // namespace

const tile_kernel fma_f32_4x32 = {{(const void *)thin_product, THREADS, 0},
                                  ROWS,
                                  COLUMNS,
                                  IN_FLIGHT *WARP * sizeof(float),
                                  COLUMNS,
                                  0,
                                  false,
                                  false};
