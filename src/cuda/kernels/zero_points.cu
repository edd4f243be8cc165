/* Runs before an integer product with zero points: a warp works out the terms of one row. */
#include "cuda/kernels/integers.cuh"

namespace {

DEVICE uint32_t add_bytes(uint32_t sum, uint32_t word, bool is_signed) {
    constexpr int ones = 0x01010101;
    return is_signed ? __dp4a(static_cast<int>(word), ones, static_cast<int>(sum))
                     : __dp4a(word, uint32_t{ones}, sum);
}

DEVICE uint32_t sum_of_row(const view &input, const char *row, int64_t k) {
    const bool aligned =
        input.column_stride == 1 && reinterpret_cast<uintptr_t>(row) % VECTOR_BYTES == 0;
    const int64_t vectors = aligned ? k / VECTOR_BYTES : 0;
    uint32_t sum = 0;
    _Pragma("unroll 4") for (int64_t i = lane_index(); i < vectors; i += WARP) {
        const uint4 v = reinterpret_cast<const uint4 *>(row)[i];
        const uint32_t words[] = {v.x, v.y, v.z, v.w};
        UNROLL
        for (const uint32_t word : words)
            sum = add_bytes(sum, word, input.type == WEFT_S8);
    }
    NO_UNROLL
    for (int64_t i = vectors * VECTOR_BYTES + lane_index(); i < k; i += WARP)
        sum += integer_at(row, input.type, i * input.column_stride);
    return __reduce_add_sync(~0U, sum);
}

__global__ void __launch_bounds__(ZERO_WARPS *WARP)
    sum_terms(const __grid_constant__ zero_arguments args) {
    admit_next_kernel();
    await_previous_kernel();
    const int64_t a_lines = args.jobs[0].lines, lines = a_lines + args.jobs[1].lines;
    for (int64_t index = int64_t{blockIdx.x} * ZERO_WARPS + warp_index(); index < lines;
         index += int64_t{gridDim.x} * ZERO_WARPS) {
        const bool is_b = index >= a_lines;
        const zero_job &job = args.jobs[is_b];
        const int64_t line = is_b ? index - a_lines : index;
        int64_t matrix = line;
        const int64_t row = take_remainder(matrix, job.rows);
        const char *start = start_of_line(job.input, args.routes, job.batch, matrix, row);
        const uint32_t sum = sum_of_row(job.input.view, start, job.needs_sums ? args.k : 0);
        const uint32_t zero = zero_point_of(job.zero_points, job.batch, matrix,
                                            row_in_a(is_b ? row_routes{} : args.routes, row));
        if (lane_index() == 0)
            reinterpret_cast<uint2 *>(job.terms)[line] =
                is_b ? uint2{sum, zero} : uint2{zero, sum - static_cast<uint32_t>(args.k) * zero};
    }
}

} // namespace

const entry_point sum_zero_terms = {(const void *)sum_terms, ZERO_WARPS *WARP, 0};
