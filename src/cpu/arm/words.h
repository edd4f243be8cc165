/* NEON's words for narrow/words.h. One load brings four words of a row of a, and each product
 * names the one that it needs. */
#ifndef WEFT_CPU_ARM_WORDS_H
#define WEFT_CPU_ARM_WORDS_H

#include "cpu/arm/neon.h"

#define WORDS_PER_LOAD 4

#include "cpu/narrow/words.h"

/* What the sums leave of 32 registers holds a line of b, and a vector or two for each row of a. */
INLINE int tile_rows(const word_kind kind) {
    return kind == WIDENED_BYTES ? 4 : 5;
}

/* The shortest tiles are wider, to fill the pipes. */
INLINE int tile_width(const int rows) {
    return rows == 1 ? 8 : 4;
}

/* A part of the bytes is two terms, as s16: the four columns' first ones, then their second. */
INLINE vec load_weights(const word_kind kind, const char *line, const int64_t vector,
                        const int64_t part) {
    if (kind == WIDENED_F16)
        return vec_widen_f16((const uint16_t *)line + part * PANEL_COLUMNS + vector * LANES);
    if (part) /* loading again is cheaper than a register */
        __asm__("" : "+r"(line));
    const vec words = vec_load((const float *)line + vector * LANES);
    if (kind == WIDENED_BF16)
        return part ? vec_high_bf16(words) : vec_low_bf16(words);
    if (kind != WIDENED_BYTES)
        return words;
    const uint8x8_t even = {0, 4, 8, 12, 2, 6, 10, 14};
    return (vec)vmovl_s8(vqtbl1_s8((int8x16_t)words, even + (uint8_t)part));
}

INLINE vec load_terms(const char *words) {
    return vec_load((const float *)words);
}

INLINE vec add_integers(vec x, vec y) {
    return (vec)((vec_words)x + (vec_words)y);
}

#ifdef __ARM_FEATURE_DOTPROD
#define BYTES_BY_LANE(lane)                                                                        \
    vdotq_laneq_s32((int32x4_t)sum, (int8x16_t)weights, (int8x16_t)terms, lane)
#else
#define BYTES_BY_LANE(lane) sum /* no kernel here has that kind */
#endif
#define SHORTS_BY_LANE(lane)                                                                       \
    vmlal_high_laneq_s16(vmlal_laneq_s16((int32x4_t)sum, vget_low_s16((int16x8_t)weights),         \
                                         (int16x8_t)terms, 2 * (lane)),                            \
                         (int16x8_t)weights, (int16x8_t)terms, 2 * (lane) + 1)
/* Lanes must be literals. */
#define LANE_CASE(lane)                                                                            \
    case lane:                                                                                     \
        return kind == BYTE_DOT        ? (vec)BYTES_BY_LANE(lane)                                  \
               : kind == WIDENED_BYTES ? (vec)SHORTS_BY_LANE(lane)                                 \
                                       : vfmaq_laneq_f32(sum, weights, terms, lane)

INLINE vec add_products(const word_kind kind, vec terms, const int lane, vec weights, vec sum) {
    const int16x8_t x = (int16x8_t)terms, y = (int16x8_t)weights;
    switch (lane) {
        LANE_CASE(0);
        LANE_CASE(1);
        LANE_CASE(2);
        LANE_CASE(3);
    default:
        if (kind != WIDENED_BYTES)
            return vec_fma(terms, weights, sum);
        return (vec)vmlal_high_s16(vmlal_s16((int32x4_t)sum, vget_low_s16(x), vget_low_s16(y)), x,
                                   y);
    }
}

#endif
