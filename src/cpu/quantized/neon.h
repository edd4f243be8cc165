/* The vocabulary for quantised weights on NEON. */
#ifndef WEFT_CPU_QUANTIZED_NEON_H
#define WEFT_CPU_QUANTIZED_NEON_H

#include "cpu/arm/neon.h"

#include "cpu/quantized/vocabulary.h"

#define FMA_CYCLES 0.5
#define DECODE_CYCLES 1.3
enum { TILE_VECTORS = 4, DIRECT_ROWS = 2 }; /* four rows would spill */

INLINE words widen_bytes(const uint8_t *p) {
    uint32_t four;
    memcpy(&four, p, sizeof four);
    const words selectors = {0xFFFFFF00, 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03};
    return (words)vqtbl1q_u8((uint8x16_t)vdupq_n_u32(four), (uint8x16_t)selectors);
}

INLINE words move_byte(words x, const int from, const int to) {
    const words selectors = ~(~((words){0, 4, 8, 12} + (uint32_t)from) << 24 >> 8 * (3 - to));
    return (words)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)selectors);
}
INLINE words byte_at(words x, const int index) {
    return index == 3 ? x >> 24 : move_byte(x, index, 0);
}
INLINE words byte_on_top(words x, const int index) {
    return index == 0 ? x << 24 : move_byte(x, index, 3);
}

INLINE words e2m1_codes(words nibbles) {
    return (words)vqtbl1q_u8((uint8x16_t){E2M1_CODES}, (uint8x16_t)nibbles);
}

#ifdef __ARM_FEATURE_DOTPROD

enum { PAIR_SUMS = false, SIGNED_BYTES = true };
#define DOT_CYCLES 0.7
#define WIDE_DOT_CYCLES DOT_CYCLES

typedef ints dots;

INLINE dots first_dots(uint32_t start) {
    return (dots)splat_word(start);
}

/* One load of a serves a slice's four quads. Lanes must be literals. */
INLINE dots add_dots(dots sums, words quad, const int8_t *a, const int index, const bool is_wide) {
    (void)is_wide;
    const int8x16_t codes = (int8x16_t)quad, values = vld1q_s8(a + index / 4 * CODE_SLICE);
    switch (index % 4) {
    case 0:
        return (ints)vdotq_laneq_s32((int32x4_t)sums, codes, values, 0);
    case 1:
        return (ints)vdotq_laneq_s32((int32x4_t)sums, codes, values, 1);
    case 2:
        return (ints)vdotq_laneq_s32((int32x4_t)sums, codes, values, 2);
    default:
        return (ints)vdotq_laneq_s32((int32x4_t)sums, codes, values, 3);
    }
}
INLINE ints whole_sums(dots sums, const bool is_wide) {
    (void)is_wide;
    return sums;
}

INLINE ints rounded(vec x) {
    return (ints)vcvtnq_s32_f32(x);
}
INLINE void store_low_bytes(int8_t *p, words x) {
    const uint32_t four = ((words)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t){0, 4, 8, 12}))[0];
    memcpy(p, &four, sizeof four);
}
INLINE int32_t largest_lane(ints x) {
    return vmaxvq_s32((int32x4_t)x);
}
INLINE uint32_t lane_sum(words x) {
    return vaddvq_u32((uint32x4_t)x);
}

#endif

#endif
