/* The bodies in this folder are written once, over an ISA's f32 vocabulary (cpu/vector/real.h) and
 * the compilers' operators on vectors. An ISA includes its own, then this header, and defines:
 *
 *   TILE_VECTORS               the width of every tile: at most PADDED_COLUMNS columns
 *   DIRECT_ROWS                the height of the tallest that decodes in registers: 1, 2 or 4
 *   widen_bytes(p)             LANES unsigned bytes, one in each word
 *   byte_at(x, i)              byte i of each word, alone at its low end
 *   byte_on_top(x, i)          likewise at its high end
 *   e2m1_codes(x)              E2M1_CODES[byte] for each byte
 *   FMA_CYCLES, DECODE_CYCLES  for bids: of one vector, and what decoding one adds to that
 *
 * and for int8 activations:
 *
 *   PAIR_SUMS                  whether codes below 8 bits are summed in two 16-bit halves
 *   SIGNED_BYTES               whether 8-bit codes must come with their top bit flipped
 *   dots, first_dots(start)    integer sums of a vector's columns, and their first value
 *   add_dots(sums, quad, a, index, is_wide)   adds the products with that quad of a's values
 *   whole_sums(sums, is_wide)  as ints; codes are wide if they have 8 bits
 *   DOT_CYCLES, WIDE_DOT_CYCLES   for bids: of add_dots, with its share of what ends a run
 *   rounded(x)                 to the nearest ints, in any rounding mode
 *   store_low_bytes(p, x)      of each word
 *   largest_lane(x), lane_sum(x) */
#ifndef WEFT_CPU_QUANTIZED_VOCABULARY_H
#define WEFT_CPU_QUANTIZED_VOCABULARY_H

#include "cpu/quantized/layout.h"

typedef uint32_t words __attribute__((vector_size(sizeof(vec))));
typedef int32_t ints __attribute__((vector_size(sizeof(vec))));
typedef uint8_t bytes __attribute__((vector_size(sizeof(vec))));

/* E2M1 codes unpack to their doubled values plus a middle, which makes them codes like others. */
enum { E2M1_MIDDLE = 12 };
#define E2M1_CODES 12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0

INLINE words splat_word(uint32_t x) {
    return x - (words){0};
}

INLINE words load_words(const void *p) {
    words x;
    memcpy(&x, p, sizeof x);
    return x;
}

INLINE vec to_floats(words x) {
    return __builtin_convertvector((ints)x, vec);
}

/* Begins the narrow_kernel ISA_NAME_quantized_METHOD. */
#define KERNEL_SYMBOL(method) PASTE(ISA_NAME, _quantized_, method)
#define KERNEL_IDENTITY(method)                                                                    \
    .name = QUOTED(KERNEL_SYMBOL(method)), .isa = QUOTED(ISA_NAME), .takes_quantized = true

#endif
