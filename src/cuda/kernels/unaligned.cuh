/* Reads 16 bytes of a row at any even address, and nothing outside the row: as the two aligned
 * vectors around them, or near the row's ends by halfwords. Beyond the row the result is zero. */
#ifndef WEFT_CUDA_UNALIGNED_CUH
#define WEFT_CUDA_UNALIGNED_CUH

#include "cuda/kernels/common.cuh"

class unaligned_vector {
  public:
    /* `left` bytes of the row remain, which may be none. */
    DEVICE void aim(const void *from, bool begins_row, int64_t left) {
        from_ = static_cast<const char *>(from);
        left_ = clamp_to(left, 2 * VECTOR_BYTES);
        is_inner_ =
            shift() ? !begins_row && left_ + shift() >= 2 * VECTOR_BYTES : left_ >= VECTOR_BYTES;
    }

    /* For a vector that is at least one more from both ends of its row. */
    DEVICE void aim_inside(const void *from) {
        from_ = static_cast<const char *>(from);
        left_ = 2 * VECTOR_BYTES;
        is_inner_ = true;
    }

    /* Starts all the reads before any is used. */
    template <int Count>
    DEVICE static void read(unaligned_vector (&vectors)[Count]) {
        bool any_outer = false;
        UNROLL
        for (unaligned_vector &vector : vectors) {
            vector.read_inner();
            any_outer |= !vector.is_inner_ && vector.left_ > 0;
        }
        if (!any_outer)
            return;
        UNROLL
        for (unaligned_vector &vector : vectors)
            vector.read_outer();
    }

    DEVICE bool is_inside() const {
        return left_ > 0;
    }

    DEVICE uint4 value() const {
        const uint4 joined = {low_.x | low_.y << 16, low_.z | low_.w << 16, high_.x | high_.y << 16,
                              high_.z | high_.w << 16};
        return is_inner_ ? shifted_vector(low_, high_, shift()) : joined;
    }

  private:
    DEVICE uint32_t shift() const {
        return reinterpret_cast<uintptr_t>(from_) % VECTOR_BYTES;
    }

    DEVICE void read_inner() {
        const uint4 *low = reinterpret_cast<const uint4 *>(from_ - shift());
        if (is_inner_) {
            low_ = __ldg(low);
            high_ = __ldg(low + (shift() != 0));
        }
    }

    DEVICE void read_outer() {
        uint32_t *const words[] = {&low_.x,  &low_.y,  &low_.z,  &low_.w,
                                   &high_.x, &high_.y, &high_.z, &high_.w};
        UNROLL
        for (int i = 0; i < VECTOR_BYTES / 2; i++)
            if (!is_inner_ && 2 * i < left_)
                asm volatile("ld.global.nc.u16 %0, [%1];" : "=r"(*words[i]) : "l"(from_ + 2 * i));
    }

    const char *from_;
    int left_;
    bool is_inner_;
    uint4 low_ = {}, high_ = {};
};

#endif
