/* Code blocks from separate tensors of codes, scales and zero points: weft's plain encodings, GPTQ
 * and AWQ. */
#include "core/arithmetic.h"
#include "core/macros.h"
#include "core/weights/elements.h"
#include "core/weights/encodings.h"
#include "core/weights/source.h"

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

/* A quad from `count` of AWQ's words of each row. A word holds eight columns. */
INLINE void split_awq_words(const uint8_t *const line[4], const int64_t count,
                            uint32_t *restrict to) {
    uint32_t bytes[CODE_WIDTH / 2 + 4] = {0};
    interleave(line, 4 * count, 1, bytes);
    for (int64_t word = 0; word < count; word++) {
        for (int32_t column = 0; column < 8; column++) {
            const int32_t nibble = awq_nibble(column);
            to[8 * word + column] = bytes[4 * word + nibble / 2] >> nibble % 2 * 4 & LOW_NIBBLES;
        }
    }
}

static void gather_awq(const code_strip *strip, const quad *from, uint32_t *to) {
    enum { MOST_WORDS = CODE_WIDTH / 8 + 1 };
    const int64_t skipped = strip->first_column % 8, count = divide_up(skipped + strip->columns, 8);
    uint32_t copies[4][MOST_WORDS] = {{0}}, columns[8 * MOST_WORDS];
    const uint8_t *line[4];
    for (int32_t i = 0; i < 4; i++) {
        const view row = view_from(strip->values, from->rows[i], strip->first_column / 8);
        for (int64_t word = 0; word < count; word++)
            copies[i][word] = ((const uint32_t *)row.data)[word * row.column_stride];
        line[i] = (const uint8_t *)copies[i];
    }
    split_awq_words(line, MOST_WORDS, columns);
    memcpy(to, columns + skipped, (size_t)strip->columns * sizeof *to);
}

/* A whole block. Its rows are half a cache line each and far apart, so they are all copied first,
 * in a loop short enough to have many misses in flight. */
static void read_awq_rows(const code_strip *strip, code_block *block) {
    uint8_t rows[CODE_DEPTH][CODE_WIDTH / 2];
    const view first = view_from(strip->values, block->row, strip->first_column / 8);
    for (int64_t row = 0; row < CODE_DEPTH; row++)
        memcpy(rows[row], (const uint32_t *)first.data + row * first.row_stride, sizeof *rows);
    for (int32_t row = 0; row < CODE_DEPTH; row += 4) {
        const uint8_t *const line[4] = {rows[row], rows[row + 1], rows[row + 2], rows[row + 3]};
        split_awq_words(line, CODE_WIDTH / 8, block->codes[row / 4]);
    }
}

static bool has_whole_awq_rows(const code_strip *strip) {
    return strip->encoding == WEFT_ENCODING_AWQ && !strip->order &&
           strip->values.column_stride == 1 && strip->columns == CODE_WIDTH &&
           strip->first_column % 8 == 0;
}

/* Signed codes become unsigned ones when their top bit is flipped. */
static uint32_t sign_flip(const code_strip *strip) {
    return strip->values.type == WEFT_S8 ? 1U << (strip->q->bits - 1) : 0;
}

static void prefetch_quad(const code_strip *strip, int64_t first) {
    const int32_t rows_in_one = traits_of(strip->encoding)->block_weights;
    const int32_t shift = __builtin_ctz((unsigned)rows_in_one);
    for (int64_t stored = first; stored < min_i64(first + 4, strip->q->depth); stored++) {
        const int64_t row = strip->order ? strip->order[stored] : stored;
        if (strip->order ? row >= 0 : (row & (rows_in_one - 1)) == 0)
            prefetch_bytes(view_from(strip->values, row >> shift, strip->first_column).data,
                           strip->columns * type_size(strip->values.type));
    }
}

static void read_quad(const code_strip *strip, int64_t first, uint32_t *to) {
    enum { ROWS_AHEAD = 64 };
    if (strip->values.column_stride == 1 && strip->encoding != WEFT_ENCODING_AWQ)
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
    for (int32_t column = 0, count = flip || ~from.mask ? strip->columns : 0; column < count;
         column++)
        to[column] = (to[column] ^ flip) & from.mask;
}

static uint32_t spread_nibbles(uint32_t four) {
    const uint32_t pairs = (four | four << 8) & 0x00FF00FF;
    return (pairs | pairs << 4) & LOW_NIBBLES;
}

/* A whole block whose columns are made of words along K: GPTQ's, or the bytes of a linear layer.
 * The words are copied as they are, and those of nibbles are then spread over two quads. */
static void read_words(const code_strip *strip, code_block *block) {
    const bool are_nibbles = strip->q->bits == 4, are_bytes = strip->values.type != WEFT_S32;
    const int64_t words = CODE_DEPTH * strip->q->bits / 32, length = are_bytes ? 4 * words : words;
    const view first =
        view_from(strip->values, block->row / CODE_DEPTH * length, strip->first_column);
    const bool has_next = block->row + (int64_t)2 * CODE_DEPTH <= strip->k;
    for (int32_t column = 0; are_bytes && column < strip->columns; column++) {
        const char *bytes = view_from(first, 0, column).data;
        if (has_next)
            prefetch_bytes(bytes + length, length);
        for (int64_t word = 0; word < words; word++)
            block->codes[word << are_nibbles][column] = load_word(bytes + 4 * word);
    }
    for (int64_t word = 0; !are_bytes && word < words; word++)
        memcpy(block->codes[2 * word], view_from(first, word, 0).data, (size_t)strip->columns * 4);

    const uint32_t flip = sign_flip(strip) * (are_nibbles ? 0x11111111 : 0x01010101);
    for (int64_t word = 0; word < words; word++) {
        if (has_next && !are_bytes)
            prefetch_bytes(view_from(first, words + word, 0).data, (int64_t)strip->columns * 4);
        uint32_t *low = block->codes[word << are_nibbles], *high = low + CODE_WIDTH;
        for (int32_t column = 0, count = are_nibbles ? 0 : strip->columns; column < count; column++)
            low[column] ^= flip;
        for (int32_t column = 0, count = are_nibbles ? strip->columns : 0; column < count;
             column++) {
            high[column] = spread_nibbles((low[column] ^ flip) >> 16);
            low[column] = spread_nibbles((low[column] ^ flip) & 0xFFFF);
        }
    }
}

static bool has_words_along_k(const code_strip *strip) {
    const encoding_family family = traits_of(strip->encoding)->family;
    return !strip->order &&
           (family == GPTQ_WORDS ? strip->values.column_stride == 1
                                 : family == PLAIN_CODES && strip->values.row_stride == 1);
}

static void read_zeros(const code_strip *strip, int64_t group, uint8_t *restrict to) {
    const view row = view_from(strip->zero_points, group, 0);
    const int64_t first = strip->first_column, count = strip->columns;
    if (traits_of(strip->encoding)->family == PLAIN_CODES) {
        const int32_t middle = (int32_t)sign_flip(strip);
        for (int64_t column = 0; column < count; column++)
            to[column] = (uint8_t)(integer_at(view_from(row, 0, first + column)) + middle);
        return;
    }
    const bool is_awq = strip->encoding == WEFT_ENCODING_AWQ;
    /* Version 1 wraps a zero point of 0 round to 15. */
    const uint32_t missing = strip->encoding == WEFT_ENCODING_GPTQ_V1;
    uint8_t zeros[CODE_WIDTH + 8];
    for (int64_t word = 0; 8 * word < first % 8 + count; word++) {
        const uint32_t nibbles =
            ((const uint32_t *)row.data)[(first / 8 + word) * row.column_stride];
        for (int32_t i = 0; i < 8; i++)
            zeros[8 * word + i] = ((nibbles >> 4 * (is_awq ? awq_nibble(i) : i)) + missing) & 15;
    }
    memcpy(to, zeros + first % 8, (size_t)count);
}

static void read_factors(const code_strip *strip, int64_t group, code_block *block, int32_t slice) {
    const view scales = view_from(strip->scales, group, strip->first_column);
    if (strip->q->scheme == E2M1)
        for (int32_t column = 0; column < strip->columns; column++)
            block->step[slice][column] = (uint8_t)integer_at(view_from(scales, 0, column));
    else
        load_floats(scales, strip->columns, block->scale[slice], 1);
    if (strip->zero_points.type)
        read_zeros(strip, group, block->zero[slice]);
}

bool read_tensor_block(const code_strip *strip, code_block *block) {
    const int64_t rows = min_i64(CODE_DEPTH, strip->q->depth - block->row);
    const int32_t slices = (int32_t)divide_up(rows, CODE_SLICE);
    if (rows == CODE_DEPTH && has_words_along_k(strip))
        read_words(strip, block);
    else if (rows == CODE_DEPTH && has_whole_awq_rows(strip))
        read_awq_rows(strip, block);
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
