/* How a wgmma warp stores: it gathers its 16 rows of output, two 128-byte lines at a time, in a
 * swizzled buffer in shared memory, and sends them off whole. Each warp has its own buffer, so none
 * waits for another. */
#ifndef WEFT_CUDA_LINE_WRITER_CUH
#define WEFT_CUDA_LINE_WRITER_CUH

#include "cuda/kernels/hopper.cuh"
#include "cuda/kernels/routes.cuh"

/* Where a strip of STORE_ROWS rows goes. */
struct strip {
    uint32_t matrix, split;
    int3 at; /* column, row, and the matrix as c's tensor map counts them */
    int columns, row_end;
};

/* Integers says whether the output can be s8, u8 or s32. */
template <bool Integers>
class line_writer {
    static constexpr int BOX_BYTES = STORE_ROWS * LINE_BYTES,
                         BOXES = STORE_BUFFER_BYTES / BOX_BYTES;

  public:
    DEVICE line_writer(const wgmma_arguments &args, char *buffer) : args_(args), buffer_(buffer) {}

    /* The two spans of `values` lie side by side, in the order of wgmma's accumulators. */
    template <int Count>
    DEVICE void write(const float (&values)[2][Count], const strip &to) const {
        const weft_type type = args_.finish.c.type;
        const int size_log2 = Integers ? element_bytes(type) / 2 : type == WEFT_F32 ? 2 : 1;
        const int burst_columns = BOXES * LINE_BYTES >> size_log2;
        const int inside = min(to.columns, static_cast<int>(args_.finish.n) - to.at.x);
        NO_UNROLL
        for (int done = 0; done < inside; done += burst_columns) {
            drain();
            __syncwarp();
            with_output_type<float, Integers>(
                type, [&](auto element) { gather<decltype(element)>(values, done); });
            flush(to, done, min(inside - done, burst_columns) << size_log2, size_log2);
        }
    }

    /* Returns once TMA has read the buffer, which must outlive that. */
    DEVICE void drain() const {
        if (elect_lane())
            tma_await_reads();
    }

  private:
    DEVICE char *address(unsigned row, unsigned byte) const {
        return buffer_ + byte / LINE_BYTES * BOX_BYTES + row * LINE_BYTES +
               (byte % LINE_BYTES ^ row % 8 * VECTOR_BYTES);
    }

    /* Fills the buffer with the columns from `first` on, in blocks of 16 by 16. */
    template <typename Element, int Count>
    DEVICE void gather(const float (&values)[2][Count], int first) const {
        constexpr int blocks = 2 * Count / 8, burst = BOXES * LINE_BYTES / sizeof(Element) / 16;
        const unsigned lane = lane_here();
        UNROLL
        for (int start = 0; start < blocks; start += burst) {
            if (blocks > burst && first != start * 16)
                continue;
            UNROLL
            for (int block = start; block < start + burst && block < blocks; block++)
                gather_block<Element>(&values[block * 8 / Count][block * 8 % Count], block - start,
                                      lane);
        }
    }

    template <typename Element>
    DEVICE void gather_block(const float *values, int block, unsigned lane) const {
        const unsigned byte = block * 16 * sizeof(Element);
        if constexpr (sizeof(Element) == 2) {
            uint32_t words[4];
            UNROLL
            for (int i = 0; i < 4; i++)
                words[i] = pack_pair<Element>(values[2 * i], values[2 * i + 1]);
            store_matrices(shared_address(address(lane % 16, byte + lane / 16 * VECTOR_BYTES)),
                           words);
        } else {
            UNROLL
            for (int i = 0; i < 4; i++)
                *reinterpret_cast<pair<Element> *>(address(
                    lane / 4 + i % 2 * 8, byte + (i / 2 * 8 + lane % 4 * 2) * sizeof(Element))) = {
                    convert<Element>(values[2 * i]), convert<Element>(values[2 * i + 1])};
        }
    }

    /* Sends `bytes` of each row to the columns from `first` on. */
    DEVICE void flush(const strip &to, int first, int bytes, int size_log2) const {
        const epilogue &finish = args_.finish;
        const int column = to.at.x + first;
        /* TMA writes whole boxes, and stops at the matrix's edge only to the nearest 16 bytes. */
        const bool at_edge = column + (bytes >> size_log2) == static_cast<int>(finish.n);
        const bool spares_groups =
            to.at.y + STORE_ROWS <= to.row_end || to.row_end == static_cast<int>(finish.m);
        if (args_.stores_by_tma && spares_groups &&
            (bytes & ((at_edge ? VECTOR_BYTES : LINE_BYTES) - 1)) == 0) {
            publish_shared_writes();
            __syncwarp();
            if (elect_lane()) {
                UNROLL
                for (int box = 0; box < BOXES; box++)
                    if (box == 0 || box * LINE_BYTES < bytes)
                        tma_store(args_.c_map,
                                  {column + (box * LINE_BYTES >> size_log2), to.at.y, to.at.z},
                                  shared_address(buffer_ + box * BOX_BYTES));
                tma_commit();
            }
            return;
        }
        __syncwarp();
        const view &c = finish.c;
        const int size = 1 << size_log2;
        const int64_t origin =
            batch_offset(finish.batch, c.batch_stride, to.matrix) + to.split * finish.split_stride;
        char *start = c.data + (origin + column * c.column_stride) * size;
        const int c_row = row_in_c(finish, to.at.y + lane_here() % STORE_ROWS, to.row_end);
        if (c.column_stride == 1)
            copy_rows(start, c.row_stride * size, c_row, to.row_end - to.at.y, bytes);
        else if (c_row != SKIPPED)
            copy_elements(start + c_row * c.row_stride * size, bytes >> size_log2, size);
    }

    /* Rows at any alignment: 16 lanes store a row's aligned vectors, and then its two ragged ends.
     * Lane r knows where row r goes. */
    DEVICE void copy_rows(char *to, int64_t pitch, int c_rows, int rows, int bytes) const {
        using grain = std::conditional_t<Integers, uint8_t, uint16_t>;
        constexpr int row_bytes = BOXES * LINE_BYTES, grains = VECTOR_BYTES / sizeof(grain);
        const int piece = lane_here() % 16;
        _Pragma("unroll 2") for (int first = 0; first < min(rows, STORE_ROWS); first += 2) {
            const int row = first + lane_here() / 16, c_row = __shfl_sync(~0U, c_rows, row);
            const int length = c_row == SKIPPED ? 0 : bytes;
            char *line = to + c_row * pitch;
            const int head = -reinterpret_cast<uintptr_t>(line) % VECTOR_BYTES;
            const int body = head + piece * VECTOR_BYTES;
            const int tail = head + (max(bytes - head, 0) & -VECTOR_BYTES);
            const uint4 vector =
                shifted_vector(read<uint4>(row, piece * VECTOR_BYTES),
                               read<uint4>(row, (piece + 1) % 16 * VECTOR_BYTES), head);
            if (body + VECTOR_BYTES <= length)
                *reinterpret_cast<uint4 *>(line + body) = vector;
            UNROLL
            for (int turn = 0; turn < 2 * grains / 16; turn++) {
                const int index = turn * 16 + piece;
                const int ragged = (index < grains ? 0 : tail) + index % grains * sizeof(grain);
                const grain end = read<grain>(row, ragged & (row_bytes - 1));
                if (ragged < length && (index >= grains || ragged < head))
                    *reinterpret_cast<grain *>(line + ragged) = end;
            }
        }
    }

    DEVICE void copy_elements(char *to, int columns, int size) const {
        const int row = lane_here() % STORE_ROWS;
        NO_UNROLL
        for (int x = lane_here() / STORE_ROWS; x < columns; x += WARP / STORE_ROWS) {
            char *element = to + x * args_.finish.c.column_stride * size;
            if (size == 4)
                *reinterpret_cast<uint32_t *>(element) = read<uint32_t>(row, x * size);
            else if (!Integers || size == 2)
                *reinterpret_cast<uint16_t *>(element) = read<uint16_t>(row, x * size);
            else
                *element = read<char>(row, x);
        }
    }

    template <typename T>
    DEVICE T read(int row, int byte) const {
        return *reinterpret_cast<const T *>(address(row, byte));
    }

    const wgmma_arguments &args_;
    char *buffer_;
};

#endif
