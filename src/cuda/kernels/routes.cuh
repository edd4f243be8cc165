/* Where a product's rows lie in a and in c, when a grouped one gathers or scatters them. */
#ifndef WEFT_CUDA_ROUTES_CUH
#define WEFT_CUDA_ROUTES_CUH

#include "cuda/kernels/common.cuh"

constexpr int64_t SKIPPED = -1;

DEVICE bool lies_below(int64_t index, int64_t height) {
    return static_cast<uint64_t>(index) < static_cast<uint64_t>(height);
}

/* For a row that is skipped, one that is safe to read. */
DEVICE int64_t row_in_a(const row_routes &routes, int64_t row) {
    if (!routes.a_rows)
        return row;
    const int32_t index = routes.a_rows[row];
    return lies_below(index, routes.a_height) ? index : 0;
}

/* Or SKIPPED. */
DEVICE int64_t row_in_c(const epilogue &finish, int64_t row, int64_t row_end) {
    const row_routes &routes = finish.routes;
    if (row >= row_end)
        return SKIPPED;
    if (!finish.routed)
        return row;
    const int64_t from = routes.a_rows ? routes.a_rows[row] : row;
    const int64_t to = routes.c_rows ? routes.c_rows[row] : row;
    return lies_below(from, routes.a_height) && lies_below(to, routes.c_height) ? to : SKIPPED;
}

/* Rows beyond the input repeat its last. */
DEVICE int64_t gathered_row(const direct_input &input, const row_routes &routes, int64_t row) {
    row = min(row, input.rows - 1);
    return input.gathered ? row_in_a(routes, row) : row;
}

#endif
