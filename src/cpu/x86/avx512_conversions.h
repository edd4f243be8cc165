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
/* rounded_to_bf16 in two thirds of the operations, which beside AMX are a visible cost. */
INLINE void vec_narrow_bf16(uint16_t *p, vec x) {
    typedef uint16_t halves __attribute__((vector_size(sizeof(vec))));
    const halves upper = {1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
    const __m512i bits = (__m512i)x;
    const __mmask16 is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
    __m512i rounded = _mm512_add_epi32(bits, _mm512_set1_epi32(0x7FFF));
    rounded = _mm512_mask_add_epi32(rounded, is_odd, bits, _mm512_set1_epi32(0x8000));
    rounded = _mm512_mask_or_epi32(rounded, vec_is_nan(x), bits, _mm512_set1_epi32(0x00400000));
    _mm256_storeu_si256((void *)p,
                        _mm512_castsi512_si256(_mm512_permutexvar_epi16((__m512i)upper, rounded)));
}
INLINE void vec_narrow_bytes(uint8_t *p, vec x) {
    const __m512i whole = _mm512_cvt_roundps_epi32(x, _MM_FROUND_NINT | _MM_FROUND_NO_EXC);
    _mm_storeu_si128((void *)p, _mm512_cvtepi32_epi8(whole));
}

#endif
