/* The part of AVX2's vocabulary that vector/convert.h lists. */
#ifndef WEFT_CPU_X86_AVX2_CONVERSIONS_H
#define WEFT_CPU_X86_AVX2_CONVERSIONS_H

#include "cpu/vector/bf16_bits.h"

#define HAS_CONVERSIONS

INLINE vec vec_widen_f16(const uint16_t *p) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)p));
}
INLINE vec vec_widen_bf16(const uint16_t *p) {
    return vec_low_bf16((vec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)p)));
}
INLINE vec vec_from_s32(const int32_t *p) {
    return _mm256_cvtepi32_ps(_mm256_loadu_si256((const void *)p));
}

INLINE __m128i pack_words(__m256i x) {
    return _mm_packus_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
}
INLINE bool can_narrow_f16(void) {
    return true;
}
INLINE void vec_narrow_f16(uint16_t *p, vec x) {
    _mm_storeu_si128((void *)p, _mm256_cvtps_ph(x, _MM_FROUND_NINT));
}
INLINE void vec_narrow_bf16(uint16_t *p, vec x) {
    _mm_storeu_si128((void *)p, pack_words((__m256i)rounded_to_bf16(x)));
}
INLINE void vec_narrow_bytes(uint8_t *p, vec x) {
    const vec_words whole = (vec_words)_mm256_cvttps_epi32(_mm256_round_ps(x, _MM_FROUND_NINT));
    const __m128i shorts = pack_words((__m256i)(whole & 0xFF));
    _mm_storel_epi64((void *)p, _mm_packus_epi16(shorts, shorts));
}

#endif
