/* The part of AVX-512's vocabulary that vector/convert.h lists. */
#ifndef WEFT_CPU_X86_AVX512_CONVERSIONS_H
#define WEFT_CPU_X86_AVX512_CONVERSIONS_H

#include "cpu/vector/bf16_bits.h"

#define HAS_CONVERSIONS

INLINE vec vec_widen_f16(const uint16_t *p) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)p));
}
INLINE vec vec_widen_bf16(const uint16_t *p) {
    return vec_low_bf16((vec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)p)));
}
INLINE vec vec_from_s32(const int32_t *p) {
    return _mm512_cvtepi32_ps(_mm512_loadu_si512(p));
}

INLINE bool can_narrow_f16(void) {
    return true;
}
INLINE void vec_narrow_f16(uint16_t *p, vec x) {
    _mm256_storeu_si256((void *)p, _mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_NINT));
}
INLINE void vec_narrow_bf16(uint16_t *p, vec x) {
    _mm256_storeu_si256((void *)p, _mm512_cvtepi32_epi16((__m512i)rounded_to_bf16(x)));
}
INLINE void vec_narrow_bytes(uint8_t *p, vec x) {
    const __m512i whole = _mm512_cvt_roundps_epi32(x, _MM_FROUND_NINT | _MM_FROUND_NO_EXC);
    _mm_storeu_si128((void *)p, _mm512_cvtepi32_epi8(whole));
}

#endif
