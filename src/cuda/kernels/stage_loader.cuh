/* How the inputs of the WMMA and f64 kernels get into shared memory, in the order they are stored.
 */
#ifndef WEFT_CUDA_STAGE_LOADER_CUH
#define WEFT_CUDA_STAGE_LOADER_CUH

#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/scheduler.cuh"
#include "cuda/kernels/unaligned.cuh"

/* One stage of an input in shared memory: Rows of M or N by Depth of K. */
template <typename Element, int Rows, int Depth, bool Transposed>
struct stage_layout {
    static constexpr bool transposed = Transposed;
    static constexpr int rows = Rows, depth = Depth;
    static constexpr int width = Transposed ? Rows : Depth, lines = Transposed ? Depth : Rows;
    /* Spreads the lines that one fragment load reads over all the banks. */
    static constexpr int padding =
        sizeof(Element) == 2 || (sizeof(Element) == 4 && Transposed) ? 8 : 4;
    static constexpr int pitch = width + padding, elements = lines * pitch;

    DEVICE static constexpr int offset(int row, int k) {
        return Transposed ? k * pitch + row : row * pitch + k;
    }
};

/* This thread's share of an input's copies: one vector in each of several lines. */
template <typename Element, typename Layout, int Threads>
class stage_loader {
    static constexpr int size = sizeof(Element), vector = VECTOR_BYTES / size;
    static constexpr int across = Layout::width / vector, line_step = Threads / across;
    static_assert(Threads % across == 0 && Layout::lines % line_step == 0);

  public:
    static constexpr int count = Layout::lines / line_step;

    /* `row_of` maps a row of the tile to one of the input, which has `rows`. */
    template <typename RowOf>
    DEVICE stage_loader(const view &input, const batch_axes &batch, const work_unit &unit,
                        int64_t rows, RowOf row_of)
        : advance_(Layout::depth * (Layout::transposed ? input.column_stride : 1)) {
        const Element *origin = reinterpret_cast<const Element *>(input.data) +
                                batch_offset(batch, input.batch_stride, unit.matrix);
        UNROLL
        for (int i = 0; i < count; i++) {
            if constexpr (Layout::transposed) {
                const int64_t row = row_of(position());
                from_[i] = origin + row + (unit.k_begin + line(i)) * input.column_stride;
                row_bytes_ = clamp_to(rows - row, 2 * vector) * size;
                begins_line_ = row < vector;
            } else {
                const int64_t row = min(row_of(line(i)), rows - 1);
                from_[i] = origin + row * input.row_stride + unit.k_begin + position();
                begins_line_ = unit.k_begin + position() == 0;
            }
        }
    }

    /* Starts the copies of the next stage of an aligned input, of which `left` of K remains. */
    DEVICE void fetch(Element *stage, int left) {
        const bool is_cut = bytes(0, left) > 0 && bytes(0, left) < VECTOR_BYTES;
        if (__builtin_expect(is_cut, false)) {
            UNROLL
            for (int i = 0; i < count; i++) {
                NO_UNROLL
                for (int j = 0; j < vector; j++)
                    slot(stage, i)[j] = j * size < bytes(i, left) ? from_[i][j] : Element{};
            }
        } else {
            UNROLL
            for (int i = 0; i < count; i++)
                copy_vector_async(shared_address(slot(stage, i)), from_[i], bytes(i, left) > 0);
        }
        advance();
    }

    /* Whether this thread's vectors of the next stage are all clear of the ends of their lines. */
    DEVICE bool is_inside(int left) const {
        return !begins_line_ && bytes(count - 1, left) >= 2 * VECTOR_BYTES;
    }

    /* For any alignment, through registers: aims `count` vectors at the next stage. */
    DEVICE void aim(unaligned_vector *vectors, int left, bool inside) {
        UNROLL
        for (int i = 0; i < count; i++) {
            if (inside)
                vectors[i].aim_inside(from_[i]);
            else
                vectors[i].aim(from_[i], begins_line_, bytes(i, left));
        }
        begins_line_ &= Layout::transposed;
        advance();
    }

    DEVICE static void put(const unaligned_vector *vectors, Element *stage) {
        UNROLL
        for (int i = 0; i < count; i++)
            *reinterpret_cast<uint4 *>(slot(stage, i)) = vectors[i].value();
    }

  private:
    DEVICE static int line(int i) {
        return threadIdx.x / across + i * line_step;
    }
    DEVICE static int position() {
        return threadIdx.x % across * vector;
    }
    DEVICE static Element *slot(Element *stage, int i) {
        return stage + line(0) * Layout::pitch + position() + i * line_step * Layout::pitch;
    }

    /* What remains of the input's line from vector i on; nothing, if not positive. */
    DEVICE int bytes(int i, int left) const {
        return !Layout::transposed ? (left - position()) * size : line(i) < left ? row_bytes_ : 0;
    }

    DEVICE void advance() {
        UNROLL
        for (int i = 0; i < count; i++)
            from_[i] += advance_;
    }

    const Element *from_[count];
    int64_t advance_;
    int row_bytes_ = 0;
    bool begins_line_ = false;
};

#endif
