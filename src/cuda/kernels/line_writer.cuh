/* How a wgmma warp stores: it gathers 16 rows by 128 bytes of output in a swizzled buffer in shared
 * memory, and sends them off whole. Warps have buffers of their own and never wait for each other.
 */
#ifndef WEFT_CUDA_LINE_WRITER_CUH
#define WEFT_CUDA_LINE_WRITER_CUH

#include "cuda/kernels/hopper.cuh"

/* A span of a patch covers this many columns. */
constexpr int SPAN_COLUMNS = 32, SPAN_VALUES = STORE_ROWS * SPAN_COLUMNS / WARP;

class line_writer {
  public:
    DEVICE line_writer(const wgmma_arguments &args, char *buffers)
        : args_(args), buffers_(buffers) {}

    /* Begins a strip of STORE_ROWS rows, in the matrix `origin` elements into c. */
    DEVICE void seek(int64_t origin, int plane, int row, int column) {
        origin_ = origin;
        at_ = {column, row, plane};
    }

    /* Appends one span, or two, to the strip. */
    DEVICE void append(const float (&spans)[2][SPAN_VALUES], bool both, bool last) {
        const weft_type type = args_.finish.c.type;
        NO_UNROLL
        for (int second = 0; second <= (both && type == WEFT_F32); second++) {
            if (filled_ == 0)
                acquire();
            if (type == WEFT_BF16)
                write_narrow<bf16>(spans, both);
            else if (type == WEFT_F16)
                write_narrow<half>(spans, both);
            else if (second)
                write_wide(spans[1]);
            else
                write_wide(spans[0]);
            if (filled_ == LINE_BYTES || last)
                flush(type == WEFT_F32 ? 2 : 1);
        }
    }

    /* Shared memory must outlive the stores that read it. */
    DEVICE void drain() const {
        if (elect_lane())
            tma_await_reads<0>();
    }

  private:
    DEVICE char *address(int row, int byte) const {
        return buffers_ + current_ * STORE_BUFFER_BYTES + row * LINE_BYTES +
               (byte ^ row % 8 * VECTOR_BYTES);
    }

    DEVICE void acquire() const {
        if (elect_lane()) {
            if (args_.store_buffers == 2)
                tma_await_reads<1>();
            else
                tma_await_reads<3>();
        }
        __syncwarp();
    }

    template <typename Element>
    DEVICE void write_narrow(const float (&spans)[2][SPAN_VALUES], bool both) {
        write_narrow<Element>(spans[0]);
        if (both)
            write_narrow<Element>(spans[1]);
    }

    template <typename Element>
    DEVICE void write_narrow(const float (&values)[SPAN_VALUES]) {
        uint32_t words[SPAN_VALUES / 2];
        UNROLL
        for (int i = 0; i < SPAN_VALUES / 2; i++) {
            const float2 two = {values[2 * i], values[2 * i + 1]};
            if constexpr (std::is_same_v<Element, half>)
                reinterpret_cast<half2 &>(words[i]) = __float22half2_rn(two);
            else
                reinterpret_cast<__nv_bfloat162 &>(words[i]) = __float22bfloat162_rn(two);
        }
        const int row = lane_index() % STORE_ROWS, vector = lane_index() / STORE_ROWS;
        UNROLL
        for (int i = 0; i < 2; i++)
            store_matrices(shared_address(address(row, filled_ + (2 * i + vector) * VECTOR_BYTES)),
                           words + 4 * i);
        filled_ += SPAN_COLUMNS * sizeof(Element);
    }

    DEVICE void write_wide(const float (&values)[SPAN_VALUES]) {
        UNROLL
        for (int i = 0; i < SPAN_VALUES / 2; i++) {
            const int row = lane_index() / 4 + i % 2 * 8, column = i / 2 * 8 + lane_index() % 4 * 2;
            *reinterpret_cast<float2 *>(address(row, column * 4)) = {values[2 * i],
                                                                     values[2 * i + 1]};
        }
        filled_ = LINE_BYTES;
    }

    DEVICE void flush(int size_log2) {
        const epilogue &finish = args_.finish;
        const int columns = min(filled_ >> size_log2, static_cast<int>(finish.n) - at_.x);
        const int bytes = columns << size_log2;
        /* TMA stops at the matrix's edge only to the nearest 16 bytes, and would write beyond. */
        const bool by_tma =
            args_.stores_by_tma && filled_ == LINE_BYTES && bytes % VECTOR_BYTES == 0;
        if (by_tma)
            publish_shared_writes();
        __syncwarp();
        if (!by_tma && columns > 0) {
            const view &c = finish.c;
            const int rows = min(static_cast<int>(finish.m) - at_.y, STORE_ROWS);
            char *to = c.data + (origin_ + at_.y * c.row_stride + at_.x * c.column_stride) *
                                    (1 << size_log2);
            if (c.column_stride == 1)
                copy_rows(to, c.row_stride * (1 << size_log2), rows, bytes);
            else
                copy_elements(to, rows, columns, 1 << size_log2);
        }
        if (elect_lane()) {
            if (by_tma && columns > 0)
                tma_store(args_.c_map, at_, shared_address(address(0, 0)));
            tma_commit(); /* also when empty, since `acquire` counts groups */
        }
        at_.x += filled_ >> size_log2;
        filled_ = 0;
        current_ = (current_ + 1) & (args_.store_buffers - 1);
    }

    /* Rows at any alignment: eight lanes store a row's aligned vectors, and its two ragged ends. */
    DEVICE void copy_rows(char *to, int64_t pitch, int rows, int bytes) const {
        const int piece = lane_index() % 8;
        UNROLL
        for (int i = 0; i < STORE_ROWS / 4; i++) {
            const int row = 4 * i + lane_index() / 8;
            const int end = row < rows ? bytes : 0;
            char *line = to + row * pitch;
            const int head = -reinterpret_cast<uintptr_t>(line) % VECTOR_BYTES;
            const int body = head + piece * VECTOR_BYTES;
            const int tail = head + (max(end - head, 0) & -VECTOR_BYTES) + 2 * piece;
            const uint4 vector =
                shifted_vector(read<uint4>(row, piece * VECTOR_BYTES),
                               read<uint4>(row, (piece + 1) % 8 * VECTOR_BYTES), head);
            const uint16_t first = read<uint16_t>(row, 2 * piece);
            const uint16_t last = read<uint16_t>(row, tail % LINE_BYTES);
            if (body + VECTOR_BYTES <= end)
                *reinterpret_cast<uint4 *>(line + body) = vector;
            if (2 * piece < min(head, end))
                *reinterpret_cast<uint16_t *>(line + 2 * piece) = first;
            if (tail < end)
                *reinterpret_cast<uint16_t *>(line + tail) = last;
        }
    }

    DEVICE void copy_elements(char *to, int rows, int columns, int size) const {
        const view &c = args_.finish.c;
        const int row = lane_index() % STORE_ROWS;
        NO_UNROLL
        for (int x = lane_index() / STORE_ROWS; row < rows && x < columns; x += WARP / STORE_ROWS) {
            char *element = to + (row * c.row_stride + x * c.column_stride) * size;
            if (size == 4)
                *reinterpret_cast<uint32_t *>(element) = read<uint32_t>(row, x * size);
            else
                *reinterpret_cast<uint16_t *>(element) = read<uint16_t>(row, x * size);
        }
    }

    template <typename T>
    DEVICE T read(int row, int byte) const {
        return *reinterpret_cast<const T *>(address(row, byte));
    }

    const wgmma_arguments &args_;
    char *buffers_;
    int64_t origin_ = 0;
    int3 at_ = {};
    int current_ = 0, filled_ = 0;
};

#endif
