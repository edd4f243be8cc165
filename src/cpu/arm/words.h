/* What narrow/words.h asks of NEON. One load brings four words of a row of a, and each product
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

/* The four columns' first terms, and then their second. */
INLINE vec byte_part(vec words, const int64_t part) {
    const uint8x8_t even = {0, 4, 8, 12, 2, 6, 10, 14};
    return (vec)vmovl_s8(vqtbl1_s8((int8x16_t)words, even + (uint8_t)part));
}

INLINE vec load_terms(const char *words) {
    return vec_load((const float *)words);
}

/* Given intrinsics, GCC moves the sums between registers, and then spills. Lanes of 16 bits can be
 * named only in the first 16 registers. */
INLINE vec add_products(const word_kind kind, vec terms, const int lane, vec weights, vec sum) {
    if (lane == EVERY_LANE && kind == WIDENED_BYTES)
        __asm__("smlal %0.4s, %1.4h, %2.4h; smlal2 %0.4s, %1.8h, %2.8h"
                : "+&w"(sum)
                : "w"(weights), "w"(terms));
    else if (lane == EVERY_LANE)
        sum = vec_fma(terms, weights, sum);
/* Lanes must be literals. */
#define BY_LANE(number)                                                                            \
    if (lane == (number) && kind == BYTE_DOT)                                                      \
        __asm__("sdot %0.4s, %1.16b, %2.4b[" #number "]" : "+w"(sum) : "w"(weights), "w"(terms));  \
    else if (lane == (number) && kind == WIDENED_BYTES)                                            \
        __asm__("smlal %0.4s, %1.4h, %2.h[%3]; smlal2 %0.4s, %1.8h, %2.h[%4]"                      \
                : "+&w"(sum)                                                                       \
                : "w"(weights), "x"(terms), "i"(2 * (number)), "i"(2 * (number) + 1));             \
    else if (lane == (number))                                                                     \
    __asm__("fmla %0.4s, %1.4s, %2.s[" #number "]" : "+w"(sum) : "w"(weights), "w"(terms))
    BY_LANE(0);
    BY_LANE(1);
    BY_LANE(2);
    BY_LANE(3);
    return sum;
}

#endif
