/* Copies that make an operand fit for tensor cores: aligned, gathered, of their type, or split into
 * parts. They read nothing but the operand's elements, and may write anything into the padding. */
#include "cuda/kernels/routes.cuh"
#include "cuda/kernels/unaligned.cuh"

namespace {

/* Where a piece lies: `across` and `down` count pieces. */
struct place {
    int64_t across, down, matrix;
};

DEVICE place locate_piece(const copy_job &job, int64_t index) {
    const int64_t across = take_remainder(index, job.across);
    const int64_t down = take_remainder(index, job.down);
    return {across, down, index};
}

DEVICE int64_t row_offset(const copy_job &job, int64_t matrix, int64_t row) {
    return matrix * job.matrix_stride +
           (job.reorders ? weft_reordered_column(row, INTERLEAVE) : row) * job.pitch;
}

DEVICE void copy_vectors(const copy_job &job, int64_t block) {
    const int size = element_bytes(job.type);
    unaligned_vector vectors[COPY_VECTORS];
    char *to[COPY_VECTORS];
    UNROLL
    for (int i = 0; i < COPY_VECTORS; i++) {
        const int64_t index = (block * COPY_VECTORS + i) * COPY_THREADS + threadIdx.x;
        const place at = locate_piece(job, index);
        const int64_t start = at.across * VECTOR_BYTES;
        const int64_t row = batch_offset(job.batch, job.from.batch_stride, at.matrix) +
                            row_in_a(job.routes, at.down) * job.from.row_stride;
        vectors[i].aim(job.from.data + row * size + start, start == 0,
                       index < job.pieces ? job.columns * size - start : 0);
        to[i] = job.to + row_offset(job, at.matrix, at.down) * size + start;
    }
    await_previous_kernel();
    unaligned_vector::read(vectors, size == 1);
    UNROLL
    for (int i = 0; i < COPY_VECTORS; i++)
        if (vectors[i].is_inside())
            *reinterpret_cast<uint4 *>(to[i]) = vectors[i].value();
}

/* Takes the leading bf16 part off `rest`. Where rounding would overflow, it cuts instead. */
DEVICE bf16 take_part(float &rest) {
    bf16 part = __float2bfloat16_rn(rest);
    if (__hisinf(part))
        part = __float2bfloat16_rz(rest);
    rest -= __bfloat162float(part);
    return part;
}

/* Bytes are never converted, so all their types pass as u8. */
template <typename T, typename Action>
DEVICE void with_copied_type(weft_type type, Action action) {
    if (!is_double<T> && element_bytes(type) == 1)
        action(uint8_t());
    else
        with_type<T>(type, action);
}

template <typename T>
DEVICE void write_pair(const copy_job &job, int64_t offset, T first, T second) {
    if (!is_double<T> && job.plane_stride) {
        float rests[2] = {static_cast<float>(first), static_cast<float>(second)};
        UNROLL
        for (int plane = 0; plane < SPLIT_PLANES; plane++)
            reinterpret_cast<pair<bf16> *>(job.to)[(offset + plane * job.plane_stride) / 2] = {
                take_part(rests[0]), take_part(rests[1])};
        return;
    }
    with_copied_type<T>(job.type, [&](auto element) {
        using Element = decltype(element);
        reinterpret_cast<pair<Element> *>(job.to)[offset / 2] = {convert<Element>(first),
                                                                 convert<Element>(second)};
    });
}

/* Through shared memory, so that reads can follow the source's smaller stride. */
template <typename T>
DEVICE void copy_tile(const copy_job &job, int64_t block) {
    constexpr int lines = COPY_THREADS / COPY_TILE, count = COPY_TILE / lines;
    __shared__ T tile[COPY_TILE][COPY_TILE + 1];
    const view &from = job.from;
    const place at = locate_piece(job, block);
    const int64_t top = at.down * COPY_TILE, left = at.across * COPY_TILE;
    const int rows = clamp_to(job.rows - top, COPY_TILE);
    const int columns = clamp_to(job.columns - left, COPY_TILE);

    const bool along_rows =
        job.routes.a_rows || llabs(from.column_stride) <= llabs(from.row_stride);
    const int inner = threadIdx.x % COPY_TILE, outer = threadIdx.x / COPY_TILE;
    const int y = along_rows ? outer : inner, x = along_rows ? inner : outer;
    const int64_t step = lines * (along_rows ? from.row_stride : from.column_stride);
    const int limit = inner < (along_rows ? columns : rows) ? (along_rows ? rows : columns) : 0;
    await_previous_kernel();
    with_copied_type<T>(from.type, [&](auto element) {
        const auto *source = reinterpret_cast<const decltype(element) *>(from.data) +
                             batch_offset(job.batch, from.batch_stride, at.matrix) +
                             (top + y) * from.row_stride + (left + x) * from.column_stride;
        T values[count];
        if (job.routes.a_rows) {
            NO_UNROLL
            for (int row = y; row < limit; row += lines)
                tile[row][x] = convert<T>(
                    source[(row_in_a(job.routes, top + row) - top - y) * from.row_stride]);
            return;
        }
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = outer + i * lines < limit ? convert<T>(__ldca(source + i * step)) : T{0};
        UNROLL
        for (int i = 0; i < count; i++)
            (&tile[y][x])[i * lines * (along_rows ? COPY_TILE + 1 : 1)] = values[i];
    });
    __syncthreads();
    const int column = 2 * lane_index();
    for (int row = threadIdx.x / WARP; row < rows && column < columns; row += COPY_THREADS / WARP)
        write_pair(job, row_offset(job, at.matrix, top + row) + left + column, tile[row][column],
                   tile[row][column + 1]);
    __syncthreads();
}

/* T is wide enough for every type of both jobs. */
template <typename T>
__global__ void __launch_bounds__(COPY_THREADS, 4)
    copy(const __grid_constant__ copy_arguments args) {
    admit_next_kernel();
    if (args.jobs[0].routes.a_rows)
        await_previous_kernel();
    const int64_t first_blocks = args.jobs[0].blocks, blocks = first_blocks + args.jobs[1].blocks;
    for (int64_t index = blockIdx.x; index < blocks; index += gridDim.x) {
        const copy_job &job = args.jobs[index >= first_blocks];
        const int64_t block = index >= first_blocks ? index - first_blocks : index;
        if (job.by_vectors)
            copy_vectors(job, block);
        else
            copy_tile<T>(job, block);
    }
}

} // namespace

const entry_point copy_f32 = {(const void *)copy<float>, COPY_THREADS, 0};
const entry_point copy_f64 = {(const void *)copy<double>, COPY_THREADS, 0};
