/* How the inputs of the WMMA and mma.sync kernels get into shared memory, in the order they are
 * stored. */
#ifndef WEFT_CUDA_STAGE_LOADER_CUH
#define WEFT_CUDA_STAGE_LOADER_CUH

#include "cuda/kernels/async_copy.cuh"
#include "cuda/kernels/scheduler.cuh"

/* One stage of an input in shared memory: Rows of M or N by Depth of K. */
template <typename Element, int Rows, int Depth, bool Transposed>
struct stage_layout {
    using element = Element;
    static constexpr bool transposed = Transposed;
    static constexpr int rows = Rows, depth = Depth;
    static constexpr int width = Transposed ? Rows : Depth, lines = Transposed ? Depth : Rows;
    /* Spreads the lines that one fragment load reads over all the banks. */
    static constexpr int padding = sizeof(Element) <= 2 ? VECTOR_BYTES / sizeof(Element)
                                   : sizeof(Element) == 4 && Transposed ? 8
                                                                        : 4;
    static constexpr int pitch = width + padding, elements = lines * pitch;

    DEVICE static constexpr int offset(int row, int k) {
        return Transposed ? k * pitch + row : row * pitch + k;
    }
};

/* This thread's share of an input's copies: one vector in each of several lines. Wherever a stage
 * is named, `left` of K remains from it on. */
template <typename Layout, int Threads>
class stage_loader {
    using element = typename Layout::element;
    static constexpr int size = sizeof(element), vector = VECTOR_BYTES / size;
    static constexpr int across = Layout::width / vector, line_step = Threads / across;
    static constexpr int count = Layout::lines / line_step;
    static_assert(Threads % across == 0 && Layout::lines % line_step == 0);

  public:
    /* `row_of` maps a row of the tile to one of the input, which must exist unless it is
     * transposed. */
    template <typename RowOf>
    DEVICE stage_loader(const direct_input &input, const batch_axes &batch, const work_unit &unit,
                        RowOf row_of)
        : input_(input) {
        const view &v = input.view;
        const element *origin = reinterpret_cast<const element *>(v.data) +
                                batch_offset(batch, v.batch_stride, unit.matrix);
        UNROLL
        for (int i = 0; i < count; i++) {
            const int64_t row = row_of(Layout::transposed ? position() : line(i));
            const int64_t k = unit.k_begin + (Layout::transposed ? line(i) : position());
            from_[i] = origin + row * v.row_stride + k * v.column_stride;
            row_bytes_ = clamp_to(input.rows - row, vector) * size;
        }
    }

    /* Comes before `fetch`, and copies what that cannot: the ends of lines, and unfit inputs. */
    DEVICE void fetch_elements(element *stage, int left) const {
        if (is_double<element> || __builtin_expect(!needs_elements(left), true))
            return;
        const int64_t stride = Layout::transposed ? 1 : input_.view.column_stride;
        UNROLL
        for (int i = 0; i < count; i++) {
            NO_UNROLL
            for (int j = 0; j < vector; j++)
                slot(stage, i)[j] = j * size < bytes(i, left) ? from_[i][j * stride] : element{};
        }
    }

    DEVICE void fetch(element *stage, int left) {
        UNROLL
        for (int i = 0; i < count; i++) {
            copy_vector_async(shared_address(slot(stage, i)), from_[i], bytes(i, left) > 0,
                              is_double<element> ? bytes(i, left) != size : !needs_elements(left));
            if constexpr (is_double<element>) /* whose loop notices even a branch not taken */
                copy_half_vector_async(shared_address(slot(stage, i)), from_[i],
                                       bytes(i, left) == size);
            from_[i] += Layout::depth * input_.view.column_stride;
        }
    }

  private:
    DEVICE static int line(int i) {
        return threadIdx.x / across + i * line_step;
    }
    DEVICE static int position() {
        return threadIdx.x % across * vector;
    }
    DEVICE static element *slot(element *stage, int i) {
        return stage + line(0) * Layout::pitch + position() + i * line_step * Layout::pitch;
    }

    /* What remains of the input's line from vector i on; nothing, if not positive. */
    DEVICE int bytes(int i, int left) const {
        return !Layout::transposed ? (left - position()) * size : line(i) < left ? row_bytes_ : 0;
    }

    DEVICE bool needs_elements(int left) const {
        return input_.by_elements | (bytes(0, left) > 0 & bytes(0, left) < VECTOR_BYTES);
    }

    const direct_input &input_;
    const element *from_[count];
    int row_bytes_;
};

#endif
