/* The part of NEON's vocabulary that vector/convert.h lists. */
#ifndef WEFT_CPU_ARM_NEON_CONVERSIONS_H
#define WEFT_CPU_ARM_NEON_CONVERSIONS_H

#include "cpu/vector/bf16_bits.h"

#define HAS_CONVERSIONS

INLINE vec vec_widen_f16(const uint16_t *p) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)));
}
INLINE vec vec_widen_bf16(const uint16_t *p) {
    return (vec)vshll_n_u16(vld1_u16(p), 16);
}
INLINE vec vec_from_s32(const int32_t *p) {
    return vcvtq_f32_s32(vld1q_s32(p));
}

INLINE bool can_narrow_f16(void) {
    enum { ROUNDING_MODE = 3 << 22 };
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return !(control & ROUNDING_MODE);
}
INLINE void vec_narrow_f16(uint16_t *p, vec x) {
    vst1_u16(p, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}
INLINE void vec_narrow_bf16(uint16_t *p, vec x) {
    vst1_u16(p, vmovn_u32((uint32x4_t)rounded_to_bf16(x)));
}
INLINE void vec_narrow_bytes(uint8_t *p, vec x) {
    const uint8x8_t bytes = vqtbl1_u8((uint8x16_t)vcvtnq_s32_f32(x), (uint8x8_t){0, 4, 8, 12});
    memcpy(p, &bytes, LANES);
}

#endif
