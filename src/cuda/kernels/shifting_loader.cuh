/* Loads 16-bit lines at any alignment, with as many bytes in flight as aligned ones have. The
 * aligned vectors around a line are copied as they are, the last into its padding, and once they
 * have arrived the line is shifted into place. */
#ifndef WEFT_CUDA_SHIFTING_LOADER_CUH
#define WEFT_CUDA_SHIFTING_LOADER_CUH

#include "cuda/kernels/stage_loader.cuh"

/* Copies the part of a vector from byte `begin` to byte `end`, which is all that may be read. */
static __device__ __noinline__ void copy_cut_vector(uint32_t to, const uint16_t *from, int begin,
                                                    int end) {
    constexpr int count = VECTOR_BYTES / sizeof(uint16_t);
    struct alignas(VECTOR_BYTES) {
        uint16_t at[count];
    } vector;
    UNROLL
    for (int i = 0; i < count; i++)
        vector.at[i] = 2 * i >= begin && 2 * i < end ? from[i] : 0;
    *static_cast<decltype(vector) *>(__cvta_shared_to_generic(to)) = vector;
}

template <typename Layout, int Threads>
class shifting_loader : public stage_share<Layout, Threads> {
    using share = stage_share<Layout, Threads>;
    using element = typename share::element;
    static constexpr int count = share::count;
    static_assert(sizeof(element) == 2 && share::across <= WARP);

  public:
    template <typename RowOf>
    DEVICE shifting_loader(const direct_input &input, const batch_axes &batch,
                           const work_unit &unit, RowOf row_of, int64_t k)
        : share(input, batch, unit, row_of), dense_bytes_(input.dense * input.rows * k * 2) {}

    DEVICE void fetch(element *stage, int left) {
        const bool ends_line = share::position() + share::vector == Layout::width;
        if (!this->begins_line_ && this->bytes(count - 1, left) >= 2 * VECTOR_BYTES) {
            UNROLL
            for (int i = 0; i < count; i++) {
                const uint32_t to = shared_address(share::slot(stage, i));
                copy_vector_async(to, aligned(i), true);
                copy_vector_async(to + VECTOR_BYTES, aligned(i) + VECTOR_BYTES, true, ends_line);
            }
        } else if (left > 0) {
            UNROLL
            for (int i = 0; i < count; i++) {
                NO_UNROLL
                for (int byte = 0; byte <= (ends_line && shift(i)) * VECTOR_BYTES;
                     byte += VECTOR_BYTES)
                    fetch_near_end(shared_address(share::slot(stage, i)) + byte, aligned(i) + byte,
                                   this->begins_line_ ? shift(i) - byte : 0,
                                   this->bytes(i, left) + shift(i) - byte);
            }
        }
        this->begins_line_ &= Layout::transposed;
        this->advance();
    }

    /* Each line belongs to one warp. */
    DEVICE void settle(element *stage, int left) const {
        if (left == 0)
            return;
        uint4 vectors[count];
        __syncwarp();
        UNROLL
        for (int i = 0; i < count; i++) {
            const uint4 *at = reinterpret_cast<const uint4 *>(share::slot(stage, i));
            vectors[i] = shifted_vector(at[0], at[1], shift(i));
        }
        if (left < Layout::depth) {
            UNROLL
            for (int i = 0; i < count; i++)
                clear_from(vectors[i], this->bytes(i, left));
        }
        __syncwarp();
        UNROLL
        for (int i = 0; i < count; i++)
            *reinterpret_cast<uint4 *>(share::slot(stage, i)) = vectors[i];
    }

  private:
    /* The same in every stage. */
    DEVICE int shift(int i) const {
        return reinterpret_cast<uintptr_t>(this->from_[i]) % VECTOR_BYTES;
    }
    DEVICE const char *aligned(int i) const {
        return reinterpret_cast<const char *>(this->from_[i]) - shift(i);
    }

    /* The line has the vector's bytes from `begin` to `end`. In a dense matrix the rest belong to
     * the lines beside it, and may be read too. */
    DEVICE void fetch_near_end(uint32_t to, const char *from, int begin, int end) const {
        if (end <= 0)
            return;
        const int64_t offset = from - reinterpret_cast<const char *>(this->origin_);
        if ((begin <= 0 && end >= VECTOR_BYTES) ||
            (offset >= 0 && offset + VECTOR_BYTES <= dense_bytes_))
            copy_vector_async(to, from, true);
        else
            copy_cut_vector(to, reinterpret_cast<const uint16_t *>(from), begin, end);
    }

    DEVICE static void clear_from(uint4 &vector, int byte) {
        uint32_t *const words[] = {&vector.x, &vector.y, &vector.z, &vector.w};
        UNROLL
        for (int i = 0; i < 4; i++)
            *words[i] &= byte >= 4 * i + 4 ? ~0U : byte > 4 * i ? 0xFFFFU : 0;
    }

    int64_t dense_bytes_;
};

#endif
