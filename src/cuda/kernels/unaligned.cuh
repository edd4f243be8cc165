/* Reads 16 bytes of a row at any address, and nothing outside the row: as the two aligned
 * vectors around them, or near the row's ends by halfwords or bytes. Beyond the row the result is
 * zero. */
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

    /* Starts all the reads before any is used. */
    template <int Count>
    DEVICE static void read(unaligned_vector (&vectors)[Count], bool by_bytes) {
        bool any_outer = false;
        UNROLL
        for (unaligned_vector &vector : vectors) {
            vector.read_inner();
            any_outer |= !vector.is_inner_ && vector.left_ > 0;
        }
        if (!any_outer)
            return;
        with_flag(by_bytes, [&](auto bytes) {
            UNROLL
            for (unaligned_vector &vector : vectors)
                vector.template read_outer<decltype(bytes)::value>();
        });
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
            low_ = __ldca(low);
            high_ = __ldca(low + (shift() != 0));
        }
    }

    template <bool ByBytes>
    DEVICE void read_outer() {
        uint32_t *const words[] = {&low_.x,  &low_.y,  &low_.z,  &low_.w,
                                   &high_.x, &high_.y, &high_.z, &high_.w};
        UNROLL
        for (int i = 0; i < VECTOR_BYTES / 2; i++) {
            const uint8_t *at = reinterpret_cast<const uint8_t *>(from_) + 2 * i;
            if (is_inner_ || 2 * i >= left_)
                continue;
            if constexpr (ByBytes)
                *words[i] = at[0] | (2 * i + 1 < left_ ? at[1] << 8 : 0);
            else
                asm volatile("ld.global.u16 %0, [%1];" : "=r"(*words[i]) : "l"(at));
        }
    }

    const char *from_;
    int left_;
    bool is_inner_;
    uint4 low_ = {}, high_ = {};
};

#endif
