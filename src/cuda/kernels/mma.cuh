/* sm_80's mma.sync, and the instructions that feed it. With g = lane / 4 and t = lane % 4, a lane
 * holds sums[i] = C(g + i / 2 * 8, 2 t + i % 2). */
#ifndef WEFT_CUDA_MMA_CUH
#define WEFT_CUDA_MMA_CUH

#include "cuda/kernels/common.cuh"

constexpr int MMA_M = 16, MMA_N = 8, MMA_DEPTH_BYTES = 32;

/* Four matrices of 8 rows by 16 bytes; each lane names one of their 32 rows. */
DEVICE void load_matrices(uint32_t (&words)[4], uint32_t row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row)
                 : "memory");
}

/* Of 8 by 8 halfwords, of which lane 4 g + t holds row g's pair t. */
DEVICE uint32_t transpose_matrix(uint32_t word) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
}

#define MMA(form, kind)                                                                            \
    asm("mma.sync.aligned." form                                                                   \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : kind(sums[0]), kind(sums[1]), kind(sums[2]), kind(sums[3])                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <bool UnsignedA>
DEVICE void mma_integers(int32_t (&sums)[4], const uint32_t (&a)[4], const uint32_t *b) {
    if constexpr (UnsignedA)
        MMA("m16n8k32.row.col.s32.u8.s8.s32", "+r");
    else
        MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

template <bool Bf16>
DEVICE void mma_halfwords(float (&sums)[4], const uint32_t (&a)[4], const uint32_t *b) {
    if constexpr (Bf16)
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    else
        MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
}

/* An e5m2 is the high byte of an f16. An e4m3 is too once it is moved down a bit, though 256 times
 * too small, and its NaN needs that bit set. */
class fp8_widener {
  public:
    DEVICE explicit fp8_widener(weft_type type) : is_e4m3_(type == WEFT_E4M3) {}

    /* The word's even bytes, or its odd ones. */
    DEVICE uint32_t widen(uint32_t word, bool odd) const {
        constexpr uint32_t signs = 0x80008000, sizes = 0x7F007F00, lowest = 0x01000100;
        const uint32_t high = odd ? word : word << 8, size = high & sizes;
        const uint32_t nans = (size + is_e4m3_ * lowest) & signs;
        return (high & signs) | (size | nans) >> is_e4m3_;
    }

    DEVICE float shortfall() const {
        return is_e4m3_ ? 256 : 1;
    }

  private:
    uint32_t is_e4m3_;
};

#if __CUDA_ARCH__ >= 890
/* One instruction in the place of those five. */
class e4m3_converter {
  public:
    DEVICE explicit e4m3_converter(weft_type) {}

    /* The word's low bytes, or its high ones. */
    DEVICE uint32_t widen(uint32_t word, bool high) const {
        uint16_t pairs[2];
        uint32_t halves;
        asm("mov.b32 {%0, %1}, %2;" : "=h"(pairs[0]), "=h"(pairs[1]) : "r"(word));
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pairs[high]));
        return halves;
    }

    DEVICE float shortfall() const {
        return 1;
    }
};
#endif

#endif
