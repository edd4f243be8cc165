/* GGUF's blocks as code blocks. A column's blocks follow each other along K. One block of every
 * column is read at a time, as rows of words, so that the bit fields come apart in vectors. */
#include "core/arithmetic.h"
#include "core/weights/elements.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

typedef uint32_t row_of_words[CODE_WIDTH];

/* GGUF blocks side by side, and where in the code block they go. */
typedef struct blocks {
    const uint8_t *bytes;
    int64_t stride, columns;
    code_block *to;
    row_of_words *quads;
    int32_t slice;
} blocks;

enum { LOW_BITS = 0x01010101 };

static inline void gather(const blocks *b, int32_t offset, const int32_t count,
                          row_of_words *restrict words) {
    const uint8_t *bytes = b->bytes + offset;
    for (int64_t column = 0; column < b->columns; column++, bytes += b->stride)
        for (int64_t word = 0; word < count; word++)
            words[word][column] = load_word(bytes + 4 * word);
}

static void read_f16(const blocks *b, int32_t offset, float *restrict to) {
    uint16_t halves[CODE_WIDTH];
    for (int64_t column = 0; column < b->columns; column++)
        memcpy(&halves[column], b->bytes + offset + column * b->stride, sizeof *halves);
    for (int64_t column = 0; column < b->columns; column++)
        to[column] = widen_f16(halves[column]);
}

static void read_scales(const blocks *b, int32_t offset, int32_t slices) {
    float(*scales)[CODE_WIDTH] = &b->to->scale[b->slice];
    read_f16(b, offset, scales[0]);
    for (int32_t slice = 1; slice < slices; slice++)
        memcpy(scales[slice], scales[0], sizeof *scales);
}

/* The low nibbles of `count` words are so many quads of rows, and the high ones the next so many.
 */
static inline void read_nibbles(const blocks *b, int32_t offset, int32_t first,
                                const int32_t count) {
    gather(b, offset, count, b->quads + first);
    for (int32_t quad = first; quad < first + count; quad++) {
        uint32_t *restrict low = b->quads[quad], *restrict high = b->quads[quad + count];
        for (int32_t column = 0; column < CODE_WIDTH; column++) {
            high[column] = low[column] >> 4 & LOW_NIBBLES;
            low[column] &= LOW_NIBBLES;
        }
    }
}

/* Puts a field from each byte of the words above the codes' nibbles. */
static void add_top_bits(const blocks *b, int32_t quad, const uint32_t *restrict words,
                         int32_t shift, uint32_t mask) {
    uint32_t *restrict codes = b->quads[quad];
    for (int64_t column = 0, columns = b->columns; column < columns; column++)
        codes[column] |= (words[column] >> shift & mask * LOW_BITS) << 4;
}

/* A scale, and 16 bytes of codes. */
static void read_q4_0(const blocks *b) {
    read_scales(b, 0, 2);
    read_nibbles(b, 2, 0, 4);
}

/* A scale, each row's fifth bit, and 16 bytes of codes. */
static void read_q5_0(const blocks *b) {
    read_scales(b, 0, 2);
    read_nibbles(b, 6, 0, 4);
    row_of_words fifth_bits, spread;
    gather(b, 2, 1, &fifth_bits);
    for (int32_t quad = 0; quad < 8; quad++) {
        for (int64_t column = 0; column < b->columns; column++) {
            const uint32_t four = fifth_bits[column] >> 4 * quad & 15, pairs = four | four << 14;
            spread[column] = pairs | pairs << 7;
        }
        add_top_bits(b, quad, spread, 0, 1);
    }
}

/* A scale, and 32 signed codes. */
static void read_q8_0(const blocks *b) {
    read_scales(b, 0, 2);
    gather(b, 2, 8, b->quads);
    for (int32_t quad = 0; quad < 8; quad++)
        for (int64_t column = 0, columns = b->columns; column < columns; column++)
            b->quads[quad][column] ^= 0x80808080;
}

/* An exponent, and 16 bytes of codes. */
static void read_mxfp4(const blocks *b) {
    for (int64_t column = 0; column < b->columns; column++)
        b->to->step[b->slice][column] = b->bytes[column * b->stride];
    repeat_factors(b->to, b->slice + 1);
    read_nibbles(b, 1, 0, 4);
}

/* Eight 6-bit numbers. The first four fill the low bits of a word's bytes. The others have their
 * top bits above those, and their low nibbles in a word that two such sets share. */
static void read_six_bit_factors(int64_t columns, const uint32_t *own, const uint32_t *shared,
                                 int32_t shared_shift, uint8_t (*restrict to)[CODE_WIDTH]) {
    for (int32_t slice = 0; slice < CODE_SLICES / 2; slice++) {
        const int32_t shift = slice / 2 * 8;
        for (int64_t column = 0; column < columns; column++) {
            to[slice][column] = own[column] >> shift & 63;
            to[slice + CODE_SLICES / 2][column] =
                (shared[column] >> (shift + shared_shift) & 15) | (own[column] >> (shift + 2) & 48);
        }
    }
}

/* A scale, a minimum, each group's multiples of them, and from `codes` on two groups in each 32
 * bytes. */
static void read_with_minimum(const blocks *b, int32_t codes) {
    read_scales(b, 0, CODE_SLICES);
    read_f16(b, 2, b->to->minimum);
    row_of_words factors[3];
    gather(b, 4, 3, factors);
    read_six_bit_factors(b->columns, factors[0], factors[2], 0, b->to->step);
    read_six_bit_factors(b->columns, factors[1], factors[2], 4, b->to->zero);
    for (int32_t pair = 0; pair < 4; pair++)
        read_nibbles(b, codes + 32 * pair, 16 * pair, 8);
}

static void read_q4_k(const blocks *b) {
    read_with_minimum(b, 16);
}

/* Before the codes, bit g of byte i is the fifth bit of row i in group g. */
static void read_q5_k(const blocks *b) {
    read_with_minimum(b, 48);
    row_of_words fifth_bits[8];
    gather(b, 16, 8, fifth_bits);
    for (int32_t quad = 0; quad < 64; quad++)
        add_top_bits(b, quad, fifth_bits[quad % 8], quad / 8, 1);
}

/* For two runs of 128 rows, the low nibbles and then the top two bits; 16 steps; a scale. */
static void read_q6_k(const blocks *b) {
    row_of_words words[8];
    for (int32_t run = 0; run < 2; run++) {
        read_nibbles(b, 64 * run, 32 * run, 16);
        gather(b, 128 + 32 * run, 8, words);
        for (int32_t quad = 0; quad < 32; quad++)
            add_top_bits(b, 32 * run + quad, words[quad % 8], quad / 8 * 2, 3);
    }
    gather(b, 192, 4, words);
    for (int32_t slice = 0; slice < CODE_SLICES; slice++)
        for (int64_t column = 0, columns = b->columns; column < columns; column++)
            b->to->step[slice][column] = (uint8_t)(words[slice / 4][column] >> slice % 4 * 8);
    read_scales(b, 208, CODE_SLICES);
}

bool read_gguf_block(const code_strip *strip, code_block *block) {
    static void (*const readers[])(const blocks *) = {
        [WEFT_ENCODING_GGUF_Q4_0] = read_q4_0,  [WEFT_ENCODING_GGUF_Q5_0] = read_q5_0,
        [WEFT_ENCODING_GGUF_Q8_0] = read_q8_0,  [WEFT_ENCODING_GGUF_Q4_K] = read_q4_k,
        [WEFT_ENCODING_GGUF_Q5_K] = read_q5_k,  [WEFT_ENCODING_GGUF_Q6_K] = read_q6_k,
        [WEFT_ENCODING_GGUF_MXFP4] = read_mxfp4};
    const encoding_traits *traits = traits_of(strip->encoding);
    const int64_t rows = min_i64(CODE_DEPTH, strip->k - block->row);
    const int64_t length = (int64_t)CODE_DEPTH / traits->block_weights * traits->block_bytes;
    const view first =
        view_from(strip->values, strip->first_column, block->row / CODE_DEPTH * length);
    if (block->row + (int64_t)2 * CODE_DEPTH <= strip->k)
        for (int32_t column = 0; column < strip->columns; column++)
            prefetch_bytes(view_from(first, column, length).data, length);

    blocks b = {(const uint8_t *)first.data, first.row_stride, strip->columns, block, NULL, 0};
    for (int32_t row = 0; row < rows;
         row += traits->block_weights, b.bytes += traits->block_bytes) {
        b.quads = &block->codes[row / 4];
        b.slice = row / CODE_SLICE;
        readers[strip->encoding](&b);
    }
    return true;
}
