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

/* This thread's share of an input's stages: one vector in each of several lines. Wherever a stage
 * is named, `left` of K remains from it on. */
template <typename Layout, int Threads>
class stage_share {
  protected:
    using element = typename Layout::element;
    static constexpr int size = sizeof(element), vector = VECTOR_BYTES / size;
    static constexpr int across = Layout::width / vector, line_step = Threads / across;
    static constexpr int count = Layout::lines / line_step;
    static_assert(Threads % across == 0 && Layout::lines % line_step == 0);

  public:
    /* `row_of` maps a row of the tile to one of the input. Unless it is transposed, that must
     * exist. */
    template <typename RowOf>
    DEVICE stage_share(const direct_input &input, const batch_axes &batch, const work_unit &unit,
                       RowOf row_of)
        : input_(input) {
        const view &v = input.view;
        origin_ = reinterpret_cast<const element *>(v.data) +
                  batch_offset(batch, v.batch_stride, unit.matrix);
        UNROLL
        for (int i = 0; i < count; i++) {
            const int64_t row = row_of(Layout::transposed ? position() : line(i));
            const int64_t k = unit.k_begin + (Layout::transposed ? line(i) : position());
            from_[i] = origin_ + row * v.row_stride + k * v.column_stride;
            begins_line_ = (Layout::transposed ? row : k) == 0;
            row_bytes_ = (clamp_to(input.rows - row + vector, 3 * vector) - vector) * size;
        }
    }

  protected:
    DEVICE static int line(int i) {
        return threadIdx.x / across + i * line_step;
    }
    DEVICE static int position() {
        return threadIdx.x % across * vector;
    }
    DEVICE static element *slot(element *stage, int i) {
        return stage + line(0) * Layout::pitch + position() + i * line_step * Layout::pitch;
    }

    /* What remains of the input's line from vector i on, which is negative beyond its end. */
    DEVICE int bytes(int i, int left) const {
        return !Layout::transposed ? (left - position()) * size
               : line(i) < left    ? row_bytes_
                                   : -VECTOR_BYTES;
    }

    DEVICE void advance() {
        UNROLL
        for (int i = 0; i < count; i++)
            from_[i] += Layout::depth * input_.view.column_stride;
    }

    const direct_input &input_;
    const element *origin_, *from_[count];
    int row_bytes_;
    bool begins_line_;
};

/* For inputs of aligned vectors. The end of a line, and any other input, goes element by element.
 */
template <typename Layout, int Threads>
class stage_loader : public stage_share<Layout, Threads> {
    using share = stage_share<Layout, Threads>;
    using element = typename share::element;

  public:
    using share::share;

    /* Comes before `fetch`, and copies what that cannot. */
    DEVICE void fetch_elements(element *stage, int left) const {
        if (__builtin_expect(!needs_elements(left), true))
            return;
        const int64_t stride = Layout::transposed ? 1 : this->input_.view.column_stride;
        UNROLL
        for (int i = 0; i < share::count; i++) {
            NO_UNROLL
            for (int j = 0; j < share::vector; j++)
                share::slot(stage, i)[j] =
                    j * share::size < this->bytes(i, left) ? this->from_[i][j * stride] : element{};
        }
    }

    DEVICE void fetch(element *stage, int left) {
        UNROLL
        for (int i = 0; i < share::count; i++)
            copy_vector_async(shared_address(share::slot(stage, i)), this->from_[i],
                              this->bytes(i, left) > 0, !needs_elements(left));
        this->advance();
    }

    DEVICE void settle(element *, int) const {}

  private:
    DEVICE bool needs_elements(int left) const {
        const int bytes = this->bytes(0, left);
        return this->input_.by_elements | (bytes > 0 & bytes < VECTOR_BYTES);
    }
};

#endif
