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

/* GPTQ's words, which each hold eight rows of a column. */
INLINE void gather_words(const code_strip *strip, const quad *from, uint32_t *restrict to,
                         const int64_t stride) {
    const uint32_t *line[4];
    int32_t shift[4];
    for (int32_t i = 0; i < 4; i++) {
        line[i] =
            (const uint32_t *)view_from(strip->values, from->rows[i] / 8, strip->first_column).data;
        shift[i] = (int32_t)(from->rows[i] % 8) * 4;
    }
    for (int64_t column = 0, columns = strip->columns; column < columns; column++) {
        uint32_t word = 0;
        for (int32_t i = 0; i < 4; i++)
            word |= (line[i][column * stride] >> shift[i] & 15) << 8 * i;
        to[column] = word;
    }
}

/* Byte j of each of four lines, as word j. */
INLINE void interleave(const uint8_t *const line[4], int64_t count, const int64_t stride,
                       uint32_t *words) {
    uint8_t *restrict to = (uint8_t *)words;
    const uint8_t *first = line[0], *second = line[1], *third = line[2], *fourth = line[3];
    for (int64_t j = 0; j < count; j++) {
        to[4 * j] = first[j * stride];
        to[4 * j + 1] = second[j * stride];
        to[4 * j + 2] = third[j * stride];
        to[4 * j + 3] = fourth[j * stride];
    }
}

/* Bytes that each hold one or two rows of a column. */
INLINE void gather_bytes(const code_strip *strip, const quad *from, uint32_t *to,
                         const int64_t stride) {
    const int32_t are_pairs = strip->q->bits == 4;
    const uint8_t *line[4];
    uint32_t odd = 0;
    for (int32_t i = 0; i < 4; i++) {
        line[i] = (const uint8_t *)view_from(strip->values, from->rows[i] >> are_pairs,
                                             strip->first_column)
                      .data;
        odd |= from->rows[i] % 2 ? 0xFFU << 8 * i : 0;
    }
    interleave(line, strip->columns, stride, to);
    for (int64_t column = 0, count = are_pairs ? strip->columns : 0; column < count; column++)
        to[column] = ((to[column] & ~odd) | (to[column] >> 4 & odd)) & LOW_NIBBLES;
}

/* Where a column lies in one of AWQ's words. */
static int32_t awq_nibble(int64_t column) {
    return (int32_t)(column % 8 / 2 + column % 2 * 4);
}

/* AWQ's words, which each hold eight columns of a row. */
static void gather_awq(const code_strip *strip, const quad *from, uint32_t *to) {
    enum { MOST_WORDS = CODE_WIDTH / 8 + 1 };
    const int64_t skipped = strip->first_column % 8, count = divide_up(skipped + strip->columns, 8);
    uint32_t copies[4][MOST_WORDS], bytes[4 * MOST_WORDS], columns[8 * MOST_WORDS];
    const uint8_t *line[4];
    for (int32_t i = 0; i < 4; i++) {
        const view row = view_from(strip->values, from->rows[i], strip->first_column / 8);
        for (int64_t word = 0; row.column_stride != 1 && word < count; word++)
            copies[i][word] = ((const uint32_t *)row.data)[word * row.column_stride];
        line[i] = row.column_stride == 1 ? (const uint8_t *)row.data : (const uint8_t *)copies[i];
    }
    interleave(line, 4 * count, 1, bytes);
    for (int64_t word = 0; word < count; word++) {
        for (int32_t column = 0; column < 8; column++) {
            const int32_t nibble = awq_nibble(column);
            columns[8 * word + column] =
                bytes[4 * word + nibble / 2] >> nibble % 2 * 4 & LOW_NIBBLES;
        }
    }
    memcpy(to, columns + skipped, (size_t)strip->columns * sizeof *to);
}

/* Signed codes become unsigned ones when their top bit is flipped. */
static uint32_t sign_flip(const code_strip *strip) {
    return strip->values.type == WEFT_S8 ? 1U << (strip->q->bits - 1) : 0;
}

static void prefetch_quad(const code_strip *strip, int64_t first) {
    const int32_t rows_in_one = traits_of(strip->encoding)->block_weights;
    const int32_t row_shift = __builtin_ctz((unsigned)rows_in_one);
    const int32_t column_shift = strip->encoding == WEFT_ENCODING_AWQ ? 3 : 0;
    const view start = view_from(strip->values, 0, strip->first_column >> column_shift);
    const int64_t bytes = (((strip->columns - 1) >> column_shift) + 1) * type_size(start.type);
    for (int64_t row = first; row < min_i64(first + 4, strip->q->depth); row++)
        if (strip->order ? strip->order[row] >= 0 : (row & (rows_in_one - 1)) == 0)
            prefetch_bytes(
                view_from(start, (strip->order ? strip->order[row] : row) >> row_shift, 0).data,
                bytes);
}

static void read_quad(const code_strip *strip, int64_t first, uint32_t *to) {
    enum { ROWS_AHEAD = 64 };
    if (strip->values.column_stride == 1)
        prefetch_quad(strip, first + ROWS_AHEAD);
    const quad from = locate_quad(strip, first);
    const bool is_gptq = traits_of(strip->encoding)->family == GPTQ_WORDS;
    const int64_t stride = strip->values.column_stride;
    if (strip->encoding == WEFT_ENCODING_AWQ)
        gather_awq(strip, &from, to);
    else if (stride == 1) /* a constant, so that the loops become vector ones */
        is_gptq ? gather_words(strip, &from, to, 1) : gather_bytes(strip, &from, to, 1);
    else
        is_gptq ? gather_words(strip, &from, to, stride) : gather_bytes(strip, &from, to, stride);
    const uint32_t flip = sign_flip(strip) * 0x01010101;
    for (int32_t column = 0, columns = strip->columns; column < columns; column++)
        to[column] = (to[column] ^ flip) & from.mask;
}

static uint32_t spread_nibbles(uint32_t four) {
    const uint32_t pairs = (four | four << 8) & 0x00FF00FF;
    return (pairs | pairs << 4) & LOW_NIBBLES;
}

/* A whole block of bytes that run along K, as a linear layer's do. */
static void read_columns(const code_strip *strip, code_block *block) {
    const uint32_t flip = sign_flip(strip) * 0x01010101;
    const int64_t length = CODE_DEPTH * strip->q->bits / 8, quad_step = strip->q->bits == 4 ? 2 : 1;
    const view first =
        view_from(strip->values, block->row / CODE_DEPTH * length, strip->first_column);
    for (int32_t column = 0; column < strip->columns; column++) {
        const char *bytes = view_from(first, 0, column).data;
        if (block->row + (int64_t)2 * CODE_DEPTH <= strip->k)
            prefetch_bytes(bytes + length, length);
        for (int64_t word = 0; word < length / 4; word++)
            block->codes[word * quad_step][column] =
                load_word(bytes + 4 * word) ^ (quad_step == 1 ? flip : flip * 0x11);
    }
    for (int32_t pair = 0; quad_step == 2 && pair < CODE_DEPTH / 4; pair += 2) {
        for (int32_t column = 0; column < CODE_WIDTH; column++) {
            const uint32_t word = block->codes[pair][column];
            block->codes[pair][column] = spread_nibbles(word & 0xFFFF);
            block->codes[pair + 1][column] = spread_nibbles(word >> 16);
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
