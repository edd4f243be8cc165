/* GGUF's blocks as code blocks. Each column's blocks follow each other along K. */
#include "core/arithmetic.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

/* Where one GGUF block goes: a column, and its first quad of rows and first slice. */
typedef struct place {
    code_block *block;
    int32_t column, quad, slice;
} place;

enum { LOW_BITS = 0x01010101 };

static uint32_t *quad_at(place to, int32_t quad) {
    return &to.block->codes[to.quad + quad][to.column];
}

static float load_f16(const uint8_t *bytes) {
    return widen_f16((uint16_t)(bytes[0] | bytes[1] << 8));
}

static void set_scales(place to, int32_t slices, float scale) {
    for (int32_t slice = to.slice; slice < to.slice + slices; slice++)
        to.block->scale[slice][to.column] = scale;
}

/* Low nibbles are the first `quads` quads of rows, and high ones the next so many. */
static inline void split_nibbles(place to, int32_t first, const uint8_t *bytes,
                                 const int32_t quads) {
    for (int32_t quad = 0; quad < quads; quad++, bytes += 4) {
        const uint32_t word = load_word(bytes);
        *quad_at(to, first + quad) = word & LOW_NIBBLES;
        *quad_at(to, first + quads + quad) = word >> 4 & LOW_NIBBLES;
    }
}

/* A scale, and 16 bytes of codes. */
static void read_q4_0(place to, const uint8_t *bytes) {
    set_scales(to, 2, load_f16(bytes));
    split_nibbles(to, 0, bytes + 2, 4);
}

/* A scale, each row's fifth bit, and 16 bytes of codes. */
static void read_q5_0(place to, const uint8_t *bytes) {
    enum { BIT_TO_EACH_BYTE = 0x00204081 };
    set_scales(to, 2, load_f16(bytes));
    split_nibbles(to, 0, bytes + 6, 4);
    const uint32_t fifth_bits = load_word(bytes + 2);
    for (int32_t quad = 0; quad < 8; quad++)
        *quad_at(to, quad) |= ((fifth_bits >> 4 * quad & 15) * BIT_TO_EACH_BYTE & LOW_BITS) << 4;
}

/* A scale, and 32 signed codes. */
static void read_q8_0(place to, const uint8_t *bytes) {
    set_scales(to, 2, load_f16(bytes));
    bytes += 2;
    for (int32_t quad = 0; quad < 8; quad++, bytes += 4)
        *quad_at(to, quad) = load_word(bytes) ^ 0x80808080;
}

/* An exponent, and 16 bytes of codes. */
static void read_mxfp4(place to, const uint8_t *bytes) {
    to.block->step[to.slice][to.column] = to.block->step[to.slice + 1][to.column] = bytes[0];
    split_nibbles(to, 0, bytes + 1, 4);
}

/* How Q4_K and Q5_K begin: a scale, a minimum, and 12 bytes with a 6-bit multiple of each for the
 * eight groups. The first four groups' fill the low bits of two words. The others' have their low
 * nibbles in the third word, and their top bits above the first four's. */
static void read_steps_and_minima(place to, const uint8_t *bytes) {
    set_scales(to, CODE_SLICES, load_f16(bytes));
    to.block->minimum[to.column] = load_f16(bytes + 2);
    const uint32_t steps = load_word(bytes + 4), minima = load_word(bytes + 8);
    const uint32_t nibbles = load_word(bytes + 12), six_bits = 63 * LOW_BITS, top = 48 * LOW_BITS;
    const uint64_t all_steps =
        (steps & six_bits) | (uint64_t)((nibbles & LOW_NIBBLES) | (steps >> 2 & top)) << 32;
    const uint64_t all_minima =
        (minima & six_bits) | (uint64_t)((nibbles >> 4 & LOW_NIBBLES) | (minima >> 2 & top)) << 32;
    for (int32_t slice = 0; slice < CODE_SLICES; slice++) {
        to.block->step[slice][to.column] = (uint8_t)(all_steps >> slice / 2 * 8);
        to.block->zero[slice][to.column] = (uint8_t)(all_minima >> slice / 2 * 8);
    }
}

/* Each 32 bytes of codes hold two groups. */
static void read_group_pairs(place to, const uint8_t *bytes) {
    for (int32_t pair = 0; pair < 4; pair++, bytes += 32)
        split_nibbles(to, 16 * pair, bytes, 8);
}

static void read_q4_k(place to, const uint8_t *bytes) {
    read_steps_and_minima(to, bytes);
    read_group_pairs(to, bytes + 16);
}

/* Before the codes, bit g of byte i is the fifth bit of row i in group g. */
static void read_q5_k(place to, const uint8_t *bytes) {
    read_steps_and_minima(to, bytes);
    read_group_pairs(to, bytes + 48);
    bytes += 16;
    for (int32_t quad = 0; quad < 8; quad++, bytes += 4)
        for (int32_t group = 0; group < 8; group++)
            *quad_at(to, 8 * group + quad) |= (load_word(bytes) >> group & LOW_BITS) << 4;
}

/* For two runs of 128 rows, the low nibbles and then the top two bits; 16 steps; a scale. */
static void read_q6_k(place to, const uint8_t *bytes) {
    const uint8_t *nibbles = bytes, *tops = bytes + 128;
    for (int32_t first = 0; first < 64; first += 32, nibbles += 64) {
        split_nibbles(to, first, nibbles, 16);
        for (int32_t quad = 0; quad < 8; quad++, tops += 4)
            for (int32_t quarter = 0; quarter < 4; quarter++)
                *quad_at(to, first + 8 * quarter + quad) |=
                    (load_word(tops) >> 2 * quarter & 3 * LOW_BITS) << 4;
    }
    for (int32_t slice = 0; slice < CODE_SLICES; slice++)
        to.block->step[slice][to.column] = bytes[192 + slice];
    set_scales(to, CODE_SLICES, load_f16(bytes + 208));
}

static void read_one(weft_encoding encoding, place to, const uint8_t *bytes) {
    switch (encoding) {
    case WEFT_ENCODING_GGUF_Q4_0:
        read_q4_0(to, bytes);
        break;
    case WEFT_ENCODING_GGUF_Q5_0:
        read_q5_0(to, bytes);
        break;
    case WEFT_ENCODING_GGUF_Q8_0:
        read_q8_0(to, bytes);
        break;
    case WEFT_ENCODING_GGUF_Q4_K:
        read_q4_k(to, bytes);
        break;
    case WEFT_ENCODING_GGUF_Q5_K:
        read_q5_k(to, bytes);
        break;
    case WEFT_ENCODING_GGUF_Q6_K:
        read_q6_k(to, bytes);
        break;
    default:
        read_mxfp4(to, bytes);
    }
}

bool read_gguf_block(const code_strip *strip, code_block *block) {
    enum { LINE = 64 };
    const encoding_traits *traits = traits_of(strip->encoding);
    const int32_t rows = (int32_t)min_i64(CODE_DEPTH, strip->k - block->row);
    const int64_t first_byte = block->row / traits->block_weights * traits->block_bytes;
    const int64_t length = (int64_t)rows / traits->block_weights * traits->block_bytes;
    const bool has_next = block->row + (int64_t)2 * CODE_DEPTH <= strip->k;
    for (int32_t column = 0; column < strip->columns; column++) {
        const uint8_t *bytes =
            (const uint8_t *)view_from(strip->values, strip->first_column + column, first_byte)
                .data;
        /* A strip has more streams than prefetchers follow. */
        for (int64_t next = length; has_next && next < 2 * length; next += LINE)
            __builtin_prefetch(bytes + next, 0, 2);
        for (int32_t row = 0; row < rows;
             row += traits->block_weights, bytes += traits->block_bytes)
            read_one(strip->encoding, (place){block, column, row / 4, row / CODE_SLICE}, bytes);
    }
    return true;
}
