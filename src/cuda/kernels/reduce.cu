/* The second kernel of a product whose K is split. The order of its additions is fixed by the
 * schedule alone, and no block waits for another. */
#include "cuda/kernels/epilogue.cuh"

static_assert(REDUCE_COLUMNS == TILE_COLUMNS);

DEVICE double add(const epilogue &, double x, double y) {
    return x + y;
}

DEVICE float add(const epilogue &finish, float x, float y) {
    return finish.integer_sums ? __uint_as_float(__float_as_uint(x) + __float_as_uint(y)) : x + y;
}

/* Each of a piece's warps sums every warps_per_piece-th split, and the first adds those up. */
template <typename T>
__global__ void __launch_bounds__(REDUCE_WARPS *WARP)
    reduce(const __grid_constant__ reduce_arguments args) {
    __shared__ pair<T> shares[REDUCE_WARPS][2][WARP];
    const epilogue &finish = args.finish;
    const int warp = warp_index(), lane = lane_index(), sharers = args.warps_per_piece;
    const int share = warp % sharers;
    int64_t index = (int64_t{blockIdx.x} * REDUCE_WARPS + warp) >> (__ffs(sharers) - 1);
    const bool active = index < args.pieces;
    work_unit unit = {};
    unit.column = take_remainder(index, args.pieces_per_row) * output_width(finish, TILE_COLUMNS);
    unit.row = take_remainder(index, args.rows);
    unit.matrix = index;
    unit.row_end = finish.m;

    /* Pairs beyond the row, which are never stored, repeat its last one. */
    const int64_t split_stride = finish.m * args.pitch, last = b_columns(finish) - 1;
    const T *row = reinterpret_cast<const T *>(args.partials) +
                   unit.matrix * args.splits * split_stride + unit.row * args.pitch;
    const T *from[2][2];
    UNROLL
    for (int i = 0; i < 4; i++)
        from[i / 2][i % 2] = row + min(b_column(finish, unit.column,
                                                i / 2 * 2 * WARP + 2 * lane + i % 2, TILE_COLUMNS),
                                       last);

    admit_next_kernel();
    await_previous_kernel();
    T sums[2][2] = {};
    _Pragma("unroll 8") for (int split = share; split < (active ? args.splits : 0);
                             split += sharers) {
        UNROLL
        for (int i = 0; i < 4; i++)
            sums[i / 2][i % 2] =
                add(finish, sums[i / 2][i % 2], from[i / 2][i % 2][split * split_stride]);
    }
    shares[warp][0][lane] = {sums[0][0], sums[0][1]};
    shares[warp][1][lane] = {sums[1][0], sums[1][1]};
    __syncthreads();
    if (active && share == 0)
        finish_rows<T, 1, !is_double<T>>(finish, unit, unit.row, [&](int, int span) {
            pair<T> total = {sums[span][0], sums[span][1]};
            for (int other = 1; other < sharers; other++) {
                const pair<T> more = shares[warp + other][span][lane];
                total = {add(finish, total.first, more.first),
                         add(finish, total.second, more.second)};
            }
            return total;
        });
}

const entry_point reduce_f32 = {(const void *)reduce<float>, REDUCE_WARPS *WARP, 0};
const entry_point reduce_f64 = {(const void *)reduce<double>, REDUCE_WARPS *WARP, 0};
