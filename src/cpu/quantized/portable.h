/* The vocabulary for quantised weights in the compilers' operators alone, without int8. */
#ifndef WEFT_CPU_QUANTIZED_PORTABLE_H
#define WEFT_CPU_QUANTIZED_PORTABLE_H

#include "cpu/quantized/vocabulary.h"

INLINE words widen_bytes(const uint8_t *p) {
    uint8_t narrow __attribute__((vector_size(sizeof(vec) / sizeof(float))));
    memcpy(&narrow, p, sizeof narrow);
    return __builtin_convertvector(narrow, words);
}

INLINE words widen_halves(const uint16_t *p) {
    uint16_t narrow __attribute__((vector_size(sizeof(vec) / 2)));
    memcpy(&narrow, p, sizeof narrow);
    return __builtin_convertvector(narrow, words);
}
INLINE vec vec_widen_bf16(const uint16_t *p) {
    return (vec)(widen_halves(p) << 16);
}
/* As widen_f16 does it. */
INLINE vec vec_widen_f16(const uint16_t *p) {
    const uint32_t rebias = (127U - 15U) << 23;
    const words half = widen_halves(p), magnitude = half & 0x7FFF;
    const words is_normal = (words)((ints)magnitude >= 0x400);
    const words normal = (magnitude << 13) + rebias + ((words)((ints)magnitude >= 0x7C00) & rebias);
    const words subnormal = (words)(to_floats(magnitude) * 0x1p-24F);
    return (vec)((half ^ magnitude) << 16 | (normal & is_normal) | (subnormal & ~is_normal));
}

INLINE words byte_at(words x, const int index) {
    return x >> 8 * index & 0xFF;
}
INLINE words byte_on_top(words x, const int index) {
    return x << 8 * (3 - index) & 0xFF000000;
}

/* The magnitudes are 0, 1, 2, 3, 4, 6, 8 and 12. */
INLINE words e2m1_codes(words nibbles) {
    const bytes index = (bytes)nibbles & 7, is_negative = (bytes)((bytes)nibbles != index);
    const bytes magnitude = index + ((index - 4) & (bytes)(index > 4)) + ((bytes)(index == 7) & 2);
    return (words)((magnitude ^ is_negative) - is_negative + (uint8_t)E2M1_MIDDLE);
}

#endif
