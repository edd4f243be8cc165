#include "cuda/code_layout.h"

#include "core/arithmetic.h"
#include "core/backend.h"
#include "core/types.h"

enum { SEATS_ACROSS = 4, EVERY_BYTE = 0x01010101, NIBBLES = 0x0F * EVERY_BYTE };

static bool is_stepped(code_scheme scheme) {
    return scheme == STEPPED || scheme == STEPPED_WITH_MINIMUM;
}

/* Makes room at the end of the brick for a value of each column, if it is wanted. */
static int32_t append(code_layout *layout, bool wanted, int64_t bytes_a_column) {
    if (!wanted)
        return 0;
    const int32_t offset = layout->brick_bytes;
    layout->brick_bytes += (int32_t)bytes_a_column * PANEL_COLUMNS;
    return offset;
}

code_layout layout_of_codes(const weft_format *format) {
    const quantization *q = &format->quantization;
    const uint64_t slices = q->group >= q->depth ? 0 : (uint64_t)q->group / CODE_SLICE;
    code_layout layout = {.scheme = q->scheme,
                          .scale_type = is_stepped(q->scheme) ? WEFT_F16 : q->scale_type,
                          .high_bits = q->bits - 4,
                          .record_log2 = __builtin_ctzll(slices | BRICK_SLICES),
                          .brick_bytes = PANEL_COLUMNS * BRICK_DEPTH / 8 * q->bits};
    const int64_t records = BRICK_SLICES >> layout.record_log2;
    const bool has_minima = q->scheme == STEPPED_WITH_MINIMUM;
    if (q->scheme != E2M1)
        layout.scales = append(
            &layout, true, (is_stepped(q->scheme) ? 1 : records) * type_size(layout.scale_type));
    layout.steps = append(&layout, q->scheme == E2M1 || is_stepped(q->scheme), records);
    layout.zeros = append(&layout, q->scheme == ZERO_POINT || has_minima, records);
    layout.minima = append(&layout, has_minima, type_size(WEFT_F16));

    const bool is_wide = layout.scale_type == WEFT_F32;
    layout.scale_pair_bytes = is_wide ? 8 : 4;
    layout.second_scale = is_wide ? 4 : 0;
    layout.scale_picks[0] = is_wide ? 0x3210 : 0x1044;
    layout.scale_picks[1] = is_wide ? 0x3210 : 0x3244;
    layout.zero_picks = q->scheme == ZERO_POINT ? 0x5150 : 0x5454;
    return layout;
}

int64_t bricks_in_panel(const weft_format *format) {
    return divide_up(format->quantization.depth, BRICK_DEPTH);
}

int64_t panel_count(const weft_format *format) {
    return divide_up(format->n, PANEL_COLUMNS);
}

void choose_code_format(weft_format *format) {
    format->matrix_elements = panel_count(format) * bricks_in_panel(format) *
                              (layout_of_codes(format).brick_bytes / type_size(WEFT_F32));
}

/* The part of a matrix that a block covers: half the columns of one or two bricks. */
typedef struct block_place {
    code_layout layout;
    int64_t offset; /* of the first brick */
    int32_t column; /* in the panel */
    int32_t slices;
} block_place;

static block_place place_of(const weft_format *format, const code_block *block) {
    const int64_t column =
        format->gated ? 2 * block->column + block->half * (int64_t)CODE_WIDTH : block->column;
    const int64_t bricks = bricks_in_panel(format), first = block->row / BRICK_DEPTH;
    const code_layout layout = layout_of_codes(format);
    return (block_place){layout, (column / PANEL_COLUMNS * bricks + first) * layout.brick_bytes,
                         (int32_t)(column % PANEL_COLUMNS),
                         (int32_t)min_i64((bricks - first) * BRICK_SLICES, CODE_SLICES)};
}

static int64_t brick_of(const block_place *at, int32_t slice) {
    return at->offset + slice / BRICK_SLICES * (int64_t)at->layout.brick_bytes;
}

/* Where one column's four codes of a slice are: their words in the matrix, and their shifts. */
typedef struct quartet {
    int64_t low_word, high_word;
    int32_t low_shift, high_shift;
} quartet;

static quartet quartet_of(const block_place *at, int32_t slice, int32_t column, int32_t t) {
    const int64_t brick = brick_of(at, slice) / 4, s = slice % BRICK_SLICES;
    const int64_t seat = (at->column + column) / 2 * SEATS_ACROSS + t;
    const int32_t field = high_field(at->layout.high_bits, (int32_t)s, column % 2);
    return (quartet){brick + (s / 4 * BRICK_SEATS + seat) * 4 + s % 4,
                     brick + NIBBLE_BYTES / 4 + field / 8 * (int64_t)BRICK_SEATS + seat,
                     column % 2 * 4, field % 8};
}

/* Between the order of the rows and that of a quartet's bytes, either way. */
static uint32_t swap_middle_bytes(uint32_t word) {
    return (word & 0xFF0000FF) | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00);
}

static void put_quartet(const code_layout *layout, quartet to, uint32_t codes, uint32_t *words) {
    if (layout->high_bits == WHOLE_BYTES) {
        words[to.low_shift ? to.high_word : to.low_word] = codes;
        return;
    }
    words[to.low_word] |= (codes & NIBBLES) << to.low_shift;
    if (layout->high_bits)
        words[to.high_word] |= (codes >> 4 & NIBBLES) << to.high_shift;
}

static uint32_t get_quartet(const code_layout *layout, quartet from, const uint32_t *words) {
    if (layout->high_bits == WHOLE_BYTES)
        return words[from.low_shift ? from.high_word : from.low_word];
    const uint32_t mask = ((1U << layout->high_bits) - 1) * EVERY_BYTE;
    return (words[from.low_word] >> from.low_shift & NIBBLES) |
           (mask ? words[from.high_word] >> from.high_shift & mask : 0) << 4;
}

static void put_slice(const block_place *at, const code_block *block, int32_t slice,
                      uint32_t *words) {
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        for (int32_t t = 0; t < SEATS_ACROSS; t++) {
            const int32_t row = 4 * slice + t / 2, shift = t % 2 * 16;
            const uint32_t codes = swap_middle_bytes((block->codes[row][column] >> shift & 0xFFFF) |
                                                     block->codes[row + 2][column] >> shift << 16);
            put_quartet(&at->layout, quartet_of(at, slice, column, t), codes, words);
        }
    }
}

static void get_slice(const block_place *at, code_block *block, int32_t slice,
                      const uint32_t *words) {
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        for (int32_t t = 0; t < SEATS_ACROSS; t++) {
            const int32_t row = 4 * slice + t / 2, shift = t % 2 * 16;
            const uint32_t codes = swap_middle_bytes(
                get_quartet(&at->layout, quartet_of(at, slice, column, t), words));
            block->codes[row][column] |= (codes & 0xFFFF) << shift;
            block->codes[row + 2][column] |= codes >> 16 << shift;
        }
    }
}

static void put_floats(weft_type type, const float *values, char *to) {
    if (type == WEFT_F32) {
        memcpy(to, values, CODE_WIDTH * sizeof *values);
        return;
    }
    uint16_t halves[CODE_WIDTH];
    for (int32_t i = 0; i < CODE_WIDTH; i++)
        halves[i] = type == WEFT_F16 ? narrow_to_f16(values[i]) : narrow_to_bf16(values[i]);
    memcpy(to, halves, sizeof halves);
}

static void get_floats(weft_type type, float *values, const char *from) {
    if (type == WEFT_F32) {
        memcpy(values, from, CODE_WIDTH * sizeof *values);
        return;
    }
    uint16_t halves[CODE_WIDTH];
    memcpy(halves, from, sizeof halves);
    for (int32_t i = 0; i < CODE_WIDTH; i++)
        values[i] = type == WEFT_F16 ? widen_f16(halves[i]) : widen_bf16(halves[i]);
}

/* Where the block's values for a slice are in the matrix. */
typedef struct record {
    int64_t scales, steps, zeros, minima;
} record;

static record record_of(const block_place *at, int32_t slice) {
    const code_layout *layout = &at->layout;
    const int64_t brick = brick_of(at, slice), size = type_size(layout->scale_type);
    const int64_t index =
        (slice % BRICK_SLICES >> layout->record_log2) * PANEL_COLUMNS + at->column;
    return (record){brick + layout->scales +
                        (is_stepped(layout->scheme) ? at->column : index) * size,
                    brick + layout->steps + index, brick + layout->zeros + index,
                    brick + layout->minima + at->column * size};
}

void put_codes(const weft_format *format, const code_block *block, void *matrix) {
    const block_place at = place_of(format, block);
    const code_layout *layout = &at.layout;
    char *bytes = matrix;
    for (int32_t slice = 0; slice < at.slices; slice++)
        put_slice(&at, block, slice, matrix);
    for (int32_t slice = 0; slice < at.slices; slice += 1 << layout->record_log2) {
        const record to = record_of(&at, slice);
        if (layout->scales)
            put_floats(layout->scale_type, block->scale[slice], bytes + to.scales);
        if (layout->steps)
            memcpy(bytes + to.steps, block->step[slice], CODE_WIDTH);
        if (layout->zeros)
            memcpy(bytes + to.zeros, block->zero[slice], CODE_WIDTH);
        if (layout->minima)
            put_floats(WEFT_F16, block->minimum, bytes + to.minima);
    }
}

void get_codes(const weft_format *format, code_block *block, const void *matrix) {
    const block_place at = place_of(format, block);
    const code_layout *layout = &at.layout;
    const char *bytes = matrix;
    memset(block->codes, 0, sizeof *block - offsetof(code_block, codes));
    const int64_t stored = divide_up(format->quantization.depth - block->row, CODE_SLICE);
    for (int32_t slice = 0; slice < min_i64(stored, CODE_SLICES); slice++) {
        get_slice(&at, block, slice, matrix);
        const record from = record_of(&at, slice);
        if (layout->scales)
            get_floats(layout->scale_type, block->scale[slice], bytes + from.scales);
        if (layout->steps)
            memcpy(block->step[slice], bytes + from.steps, CODE_WIDTH);
        if (layout->zeros)
            memcpy(block->zero[slice], bytes + from.zeros, CODE_WIDTH);
        if (layout->minima)
            get_floats(WEFT_F16, block->minimum, bytes + from.minima);
    }
}
