/* Code blocks from separate tensors of codes, scales and zero points: weft's plain encodings, GPTQ
 * and AWQ. */
#include "core/arithmetic.h"
#include "core/weights/elements.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

#define INLINE static inline __attribute__((always_inline))

/* Four stored rows. One that is padding repeats row 0 and is then masked out. */
typedef struct quad {
    int64_t rows[4];
    uint32_t mask;
} quad;

static quad locate_quad(const code_strip *strip, int64_t first) {
    quad found = {{0}, 0};
    for (int32_t i = 0; i < 4 && first + i < strip->q->depth; i++) {
        const int64_t row = strip->order ? strip->order[first + i] : first + i;
        found.rows[i] = max_i64(row, 0);
        found.mask |= row < 0 ? 0 : 0xFFU << 8 * i;
    }
    return found;
}

/* Bytes or words that each hold one or more rows of a column. */
INLINE void gather_rows(const code_strip *strip, const quad *from, uint32_t *restrict to,
                        const bool are_words, const int64_t stride) {
    const int32_t bits = strip->q->bits, rows_in_one = (are_words ? 32 : 8) / bits;
    const uint32_t mask = (1U << bits) - 1;
    const char *line[4];
    int32_t shift[4];
    for (int32_t i = 0; i < 4; i++) {
        line[i] = view_from(strip->values, from->rows[i] / rows_in_one, strip->first_column).data;
        shift[i] = (int32_t)(from->rows[i] % rows_in_one) * bits;
    }
    for (int64_t column = 0, columns = strip->columns; column < columns; column++) {
        uint32_t word = 0;
        for (int32_t i = 0; i < 4; i++) {
            const uint32_t element = are_words ? ((const uint32_t *)line[i])[column * stride]
                                               : ((const uint8_t *)line[i])[column * stride];
            word |= (element >> shift[i] & mask) << 8 * i;
        }
        to[column] = word;
    }
}

/* Where a column lies in one of AWQ's words. */
static int32_t awq_nibble(int64_t column) {
    return (int32_t)(column % 8 / 2 + column % 2 * 4);
}

/* Transposes the bytes of four rows' words, which leaves two columns in each. */
static void gather_awq_rows(const code_strip *strip, const quad *from, uint32_t *to) {
    const int64_t first_word = strip->first_column / 8, skipped = strip->first_column % 8;
    const uint32_t *line[4];
    for (int32_t i = 0; i < 4; i++)
        line[i] = (const uint32_t *)view_from(strip->values, from->rows[i], first_word).data;
    uint32_t columns[CODE_WIDTH + 8];
    for (int64_t word = 0; 8 * word < skipped + strip->columns; word++) {
        const int64_t at = word * strip->values.column_stride;
        const uint64_t even = line[0][at] | (uint64_t)line[2][at] << 32;
        const uint64_t odd = line[1][at] | (uint64_t)line[3][at] << 32, low = 0x00FF00FF00FF00FF;
        const uint64_t pairs[2] = {(even & low) | (odd & low) << 8,
                                   (even >> 8 & low) | (odd & ~low)};
        uint32_t bytes[4];
        for (int32_t byte = 0; byte < 4; byte++) {
            const uint64_t both = pairs[byte % 2] >> byte / 2 * 16;
            bytes[byte] = (uint32_t)((both & 0xFFFF) | (both >> 16 & 0xFFFF0000));
        }
        for (int32_t column = 0; column < 8; column++) {
            const int32_t nibble = awq_nibble(column);
            columns[8 * word + column] = bytes[nibble / 2] >> nibble % 2 * 4 & LOW_NIBBLES;
        }
    }
    memcpy(to, columns + skipped, (size_t)strip->columns * sizeof *to);
}

/* Signed codes become unsigned ones when their top bit is flipped. */
static uint32_t sign_flip(const code_strip *strip) {
    return strip->values.type == WEFT_S8 ? 1U << (strip->q->bits - 1) : 0;
}

static void read_quad(const code_strip *strip, int64_t first, uint32_t *to) {
    const quad from = locate_quad(strip, first);
    const bool are_words = strip->values.type == WEFT_S32;
    if (strip->encoding == WEFT_ENCODING_AWQ)
        gather_awq_rows(strip, &from, to);
    else if (strip->values.column_stride != 1)
        gather_rows(strip, &from, to, are_words, strip->values.column_stride);
    else if (are_words)
        gather_rows(strip, &from, to, true, 1);
    else
        gather_rows(strip, &from, to, false, 1);
    const uint32_t flip = sign_flip(strip) * 0x01010101;
    for (int32_t column = 0, columns = strip->columns; column < columns; column++)
        to[column] = (to[column] ^ flip) & from.mask;
}

/* A whole block of bytes that run along K, as a linear layer's do. */
static void read_columns(const code_strip *strip, code_block *block) {
    const uint32_t flip = sign_flip(strip) * 0x01010101;
    const int32_t bits = strip->q->bits;
    for (int32_t column = 0; column < strip->columns; column++) {
        const uint8_t *bytes = (const uint8_t *)view_from(strip->values, block->row * bits / 8,
                                                          strip->first_column + column)
                                   .data;
        for (int32_t first = 0; first < CODE_DEPTH / 4; first++, bytes += bits / 2) {
            const uint32_t pairs = bytes[0] | (uint32_t)bytes[1] << 16;
            const uint32_t word = bits == 8 ? load_word(bytes) : (pairs | pairs << 4) & LOW_NIBBLES;
            block->codes[first][column] = word ^ flip;
        }
    }
}

static uint8_t read_zero(const code_strip *strip, int64_t group, int64_t column) {
    if (traits_of(strip->encoding)->family == PLAIN_CODES)
        return (uint8_t)(integer_at(view_from(strip->zero_points, group, column)) +
                         (int32_t)sign_flip(strip));
    const uint32_t word = load_word(view_from(strip->zero_points, group, column / 8).data);
    const int64_t nibble = strip->encoding == WEFT_ENCODING_AWQ ? awq_nibble(column) : column % 8;
    /* Version 1 wraps a zero point of 0 round to 15. */
    return ((word >> 4 * nibble) + (strip->encoding == WEFT_ENCODING_GPTQ_V1)) & 15;
}

static void read_factors(const code_strip *strip, int64_t group, code_block *block, int32_t slice) {
    const view scales = view_from(strip->scales, group, strip->first_column);
    if (strip->q->scheme == E2M1)
        for (int32_t column = 0; column < strip->columns; column++)
            block->step[slice][column] = (uint8_t)integer_at(view_from(scales, 0, column));
    else
        load_floats(scales, strip->columns, block->scale[slice], 1);
    for (int32_t column = 0; strip->zero_points.type && column < strip->columns; column++)
        block->zero[slice][column] = read_zero(strip, group, strip->first_column + column);
}

bool read_tensor_block(const code_strip *strip, code_block *block) {
    const int64_t rows = min_i64(CODE_DEPTH, strip->q->depth - block->row);
    const int32_t slices = (int32_t)divide_up(rows, CODE_SLICE);
    if (type_size(strip->values.type) == 1 && strip->values.row_stride == 1 && !strip->order &&
        rows == CODE_DEPTH)
        read_columns(strip, block);
    else
        for (int32_t row = 0; row < slices * CODE_SLICE; row += 4)
            read_quad(strip, block->row + row, block->codes[row / 4]);

    for (int32_t slice = 0; slice < slices; slice++) {
        const int64_t row = block->row + (int64_t)slice * CODE_SLICE;
        if (row % strip->q->group == 0)
            read_factors(strip, row / strip->q->group, block, slice);
        else
            repeat_factors(block, slice);
    }
    return true;
}
