/* The copy of a that reordered weights need: its columns in the order of their stored rows. */
#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/scheduler.cuh"
#include "cuda/quantized_arguments.h"

namespace {

constexpr int REORDER_ROWS = 4, REORDER_THREADS = 256;

template <typename Bits>
DEVICE void reorder_unit(const reorder_arguments &args, const work_unit &unit) {
    const view &from = args.from.view, &to = args.to;
    const auto start = [&](const view &v) {
        return reinterpret_cast<Bits *>(v.data) +
               batch_offset(args.batch, v.batch_stride, unit.matrix);
    };
    const int64_t k = unit.column + threadIdx.x;
    if (k >= args.grid.k)
        return;
    const char *matrix = args.b.data + batch_offset(args.batch, args.b.batch_stride, unit.matrix);
    const int64_t column = reinterpret_cast<const int32_t *>(matrix + args.b.order_offset)[k];
    const Bits *source = start(from) + column * from.column_stride;
    Bits *destination = start(to) + unit.row * to.row_stride + k;
    Bits values[REORDER_ROWS];
    UNROLL
    for (int i = 0; i < REORDER_ROWS; i++) {
        const int64_t row = gathered_row(args.from, args.routes, unit.row + i);
        values[i] = column < 0 ? 0 : source[row * from.row_stride];
    }
    UNROLL
    for (int i = 0; i < REORDER_ROWS; i++)
        if (unit.row + i < unit.row_end)
            destination[i * to.row_stride] = values[i];
}

__global__ void __launch_bounds__(REORDER_THREADS)
    reorder(const __grid_constant__ reorder_arguments args) {
    admit_next_kernel();
    await_previous_kernel();
    unit_queue<int64_t> queue(args.grid, blockIdx.x, gridDim.x);
    for (work_unit unit; queue.pop(REORDER_ROWS, REORDER_THREADS, unit);) {
        if (args.to.type == WEFT_F32)
            reorder_unit<uint32_t>(args, unit);
        else
            reorder_unit<uint16_t>(args, unit);
    }
}

} // namespace

const tile_kernel reorder_columns = {{(const void *)reorder, REORDER_THREADS, 0},
                                     REORDER_ROWS,
                                     REORDER_THREADS,
                                     0,
                                     0,
                                     0,
                                     false,
                                     true};
