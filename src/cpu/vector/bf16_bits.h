/* bf16 in the integer arithmetic of the compiler's own vectors, for vocabularies of fixed width. */
#ifndef WEFT_CPU_VECTOR_BF16_BITS_H
#define WEFT_CPU_VECTOR_BF16_BITS_H

typedef uint32_t vec_words __attribute__((vector_size(sizeof(vec))));

INLINE vec vec_low_bf16(vec pairs) {
    return (vec)((vec_words)pairs << 16);
}
INLINE vec vec_high_bf16(vec pairs) {
    return (vec)((vec_words)pairs & 0xFFFF0000U);
}

/* In the low half of each lane. Conversion instructions would flush subnormals. */
INLINE vec_words rounded_to_bf16(vec x) {
    const vec_words bits = (vec_words)x, rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return (vec_words)vec_select(vec_is_nan(x), (vec)(bits | 0x00400000), (vec)rounded) >> 16;
}

#endif
