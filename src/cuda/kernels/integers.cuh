/* Reads an integer input and its zero points, an element at a time. */
#ifndef WEFT_CUDA_INTEGERS_CUH
#define WEFT_CUDA_INTEGERS_CUH

#include "cuda/kernels/routes.cuh"

DEVICE uint32_t integer_at(const char *data, weft_type type, int64_t offset) {
    return type == WEFT_S32  ? reinterpret_cast<const uint32_t *>(data)[offset]
           : type == WEFT_S8 ? reinterpret_cast<const int8_t *>(data)[offset]
                             : reinterpret_cast<const uint8_t *>(data)[offset];
}

/* Of a row of a, or of a column of b. */
DEVICE const char *start_of_line(const direct_input &input, const row_routes &routes,
                                 const batch_axes &batch, int64_t matrix, int64_t line) {
    const int64_t stored = packed_row(gathered_row(input, routes, line), input.reordered_by);
    return input.view.data + batch_offset(batch, input.view.batch_stride, matrix) +
           stored * input.view.row_stride;
}

DEVICE uint32_t zero_point_of(const view &zeros, const batch_axes &batch, int64_t matrix,
                              int64_t line) {
    const int64_t at = batch_offset(batch, zeros.batch_stride, matrix) + line * zeros.row_stride;
    return zeros.type ? integer_at(zeros.data, zeros.type, at) : 0;
}

#endif
