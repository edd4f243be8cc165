#include "cpu/quantized/layout.h"

#include "core/arithmetic.h"
#include "core/types.h"

/* What each place of a weft_format's `layout` holds. All but HALF_PANELS are in bytes. */
enum { CODE_STRIDE, FACTOR_STRIDE, HALF_PANELS, FACTORS_OFFSET };

/* Four columns of a line or of a quad: a register on any target. */
typedef uint32_t piece __attribute__((vector_size(16)));
enum { PIECE_COLUMNS = sizeof(piece) / sizeof(uint32_t) };
typedef piece line[PANEL_COLUMNS / PIECE_COLUMNS];

static bool is_stepped(const quantization *q) {
    return q->scheme == STEPPED || q->scheme == STEPPED_WITH_MINIMUM;
}

static int64_t record_rows(const quantization *q) {
    return is_stepped(q) ? CODE_DEPTH : q->group;
}

static int64_t record_bytes(const quantization *q) {
    if (is_stepped(q))
        return q->scheme == STEPPED ? sizeof(stepped_record) : sizeof(minimum_record);
    if (q->scheme == E2M1)
        return PANEL_COLUMNS;
    return PANEL_COLUMNS * (type_size(q->scale_type) + (q->scheme == ZERO_POINT));
}

void choose_code_format(weft_format *format) {
    const quantization *q = &format->quantization;
    int64_t *layout = format->layout;
    layout[CODE_STRIDE] = divide_up(q->depth, BAND_ROWS) * q->bits * LINE_BYTES;
    layout[FACTOR_STRIDE] = divide_up(q->depth, record_rows(q)) * record_bytes(q);
    layout[HALF_PANELS] = round_up(half_columns(format), PADDED_COLUMNS) / PANEL_COLUMNS;
    const int64_t panels = layout[HALF_PANELS] * (format->gated ? 2 : 1);
    layout[FACTORS_OFFSET] = panels * layout[CODE_STRIDE];
    const int64_t bytes = layout[FACTORS_OFFSET] + panels * layout[FACTOR_STRIDE];
    format->matrix_elements = round_up(bytes, LINE_BYTES) / (int64_t)sizeof(float);
}

code_panels panels_from(const weft_format *format, const void *matrix, int32_t half,
                        int64_t column) {
    const int64_t *layout = format->layout;
    const int64_t panel = half * layout[HALF_PANELS] + column / PANEL_COLUMNS;
    uint8_t *start = (uint8_t *)matrix;
    return (code_panels){.q = format->quantization,
                         .codes = start + panel * layout[CODE_STRIDE],
                         .factors = start + layout[FACTORS_OFFSET] + panel * layout[FACTOR_STRIDE],
                         .code_stride = layout[CODE_STRIDE],
                         .factor_stride = layout[FACTOR_STRIDE],
                         .record_bytes = record_bytes(&format->quantization)};
}

/* ---- Codes ----------------------------------------------------------------------------------- */

static const uint32_t every_byte = 0x01010101, low_nibbles = 0x0F0F0F0F;

static inline void put_band(line *restrict band, const int bits,
                            const uint32_t (*quads)[CODE_WIDTH], int column) {
    const int upper_bits = bits - 4;
    for (int i = 0; i < COUNT_OF(*band); i++, column += PIECE_COLUMNS) {
        piece upper[2] = {{0}};
        for (int quad = 0; quad < BAND_QUADS; quad += 2) {
            piece first, second;
            memcpy(&first, &quads[quad][column], sizeof first);
            memcpy(&second, &quads[quad + 1][column], sizeof second);
            if (bits == 8) {
                band[quad][i] = first;
                band[quad + 1][i] = second;
            } else if (bits == 4) {
                band[quad / 2][i] = first | second << 4;
            } else {
                band[quad / 2][i] = (first & low_nibbles) | (second & low_nibbles) << 4;
                const piece both = (first >> 4 & low_nibbles) | (second >> 4 & low_nibbles)
                                                                    << upper_bits;
                upper[quad * upper_bits / 8] |= both << quad * upper_bits % 8;
            }
        }
        for (int j = 0; bits < 8 && j < upper_bits; j++)
            band[NIBBLE_LINES + j][i] = upper[j];
    }
}

static void get_band(line *band, int bits, uint32_t (*quads)[CODE_WIDTH], int column) {
    const int upper_bits = bits - 4;
    for (int i = 0; i < COUNT_OF(*band); i++, column += PIECE_COLUMNS) {
        for (int quad = 0; quad < BAND_QUADS; quad++) {
            piece codes =
                bits == 8 ? band[quad][i] : band[quad / 2][i] >> quad % 2 * 4 & low_nibbles;
            if (bits == 5 || bits == 6) {
                const piece upper = band[NIBBLE_LINES + quad * upper_bits / 8][i];
                codes |= (upper >> quad * upper_bits % 8 & every_byte * ((1U << upper_bits) - 1))
                         << 4;
            }
            memcpy(&quads[quad][column], &codes, sizeof codes);
        }
    }
}

/* ---- Factors --------------------------------------------------------------------------------- */

/* For a value that f16 holds exactly. Unlike narrow_to_f16, compilers vectorise it. */
static inline uint16_t exact_f16(uint32_t bits) {
    const uint32_t magnitude = bits & 0x7FFFFFFF, rebias = (127U - 15U) << 23;
    const uint32_t is_normal = -(uint32_t)(magnitude > rebias + 0x7FFFFF);
    const uint32_t normal = (magnitude - (magnitude < 0x7F800000 ? rebias : 2 * rebias)) >> 13;
    const int32_t subnormal = (int32_t)(float_from_bits(magnitude & ~is_normal) * 0x1p24F);
    return (uint16_t)((bits >> 16 & 0x8000) | (normal & is_normal) | (uint32_t)subnormal);
}

static void put_scales(void *restrict to, weft_type type, const float *scales) {
    uint32_t bits[PANEL_COLUMNS];
    memcpy(bits, scales, sizeof bits);
    uint16_t *halves = to;
    if (type == WEFT_F32)
        memcpy(to, bits, sizeof bits);
    for (int i = 0; type == WEFT_F16 && i < PANEL_COLUMNS; i++)
        halves[i] = exact_f16(bits[i]);
    for (int i = 0; type == WEFT_BF16 && i < PANEL_COLUMNS; i++)
        halves[i] = (uint16_t)(bits[i] >> 16);
}

static void get_scales(const void *from, weft_type type, float *scales) {
    const uint16_t *halves = from;
    if (type == WEFT_F32)
        memcpy(scales, from, PANEL_COLUMNS * sizeof *scales);
    else
        for (int i = 0; i < PANEL_COLUMNS; i++)
            scales[i] = type == WEFT_F16 ? widen_f16(halves[i]) : widen_bf16(halves[i]);
}

static void put_minimum_record(minimum_record *restrict record, const code_block *block,
                               int column) {
    put_scales(record->scale, WEFT_F16, &block->scale[0][column]);
    put_scales(record->minimum, WEFT_F16, &block->minimum[column]);
    for (int group = 0; group < MINIMUM_GROUPS; group++) {
        const uint8_t *step = &block->step[2 * group][column];
        const uint8_t *zero = &block->zero[2 * group][column];
        uint8_t *nibbles = record->zero_nibbles[group / 2];
        for (int i = 0; i < PANEL_COLUMNS; i++) {
            record->step[group][i] = (uint8_t)(step[i] | zero[i] >> 4 << 6);
            nibbles[i] = (uint8_t)(group % 2 ? nibbles[i] | zero[i] << 4 : zero[i] & 15);
        }
    }
}

/* The record that begins at this slice of the block. */
static void put_record(uint8_t *record, const quantization *q, const code_block *block, int slice,
                       int column) {
    if (q->scheme == STEPPED_WITH_MINIMUM) {
        put_minimum_record((minimum_record *)record, block, column);
    } else if (q->scheme == STEPPED) {
        stepped_record *stepped = (stepped_record *)record;
        put_scales(stepped->scale, WEFT_F16, &block->scale[0][column]);
        for (int i = 0; i < CODE_SLICES; i++)
            memcpy(stepped->step[i], &block->step[i][column], PANEL_COLUMNS);
    } else if (q->scheme == E2M1) {
        memcpy(record, &block->step[slice][column], PANEL_COLUMNS);
    } else {
        put_scales(record, q->scale_type, &block->scale[slice][column]);
        if (q->scheme == ZERO_POINT)
            memcpy(record + PANEL_COLUMNS * type_size(q->scale_type), &block->zero[slice][column],
                   PANEL_COLUMNS);
    }
}

/* One slice's factors, from the record that covers it. */
static void get_slice(const uint8_t *record, const quantization *q, code_block *block, int slice,
                      int column) {
    uint8_t *step = &block->step[slice][column], *zero = &block->zero[slice][column];
    if (q->scheme != E2M1)
        get_scales(record, is_stepped(q) ? WEFT_F16 : q->scale_type, &block->scale[slice][column]);
    if (q->scheme == STEPPED_WITH_MINIMUM) {
        const minimum_record *own = (const minimum_record *)record;
        const int group = slice / 2;
        get_scales(own->minimum, WEFT_F16, &block->minimum[column]);
        for (int i = 0; i < PANEL_COLUMNS; i++) {
            step[i] = own->step[group][i] & 63;
            zero[i] = (uint8_t)(own->step[group][i] >> 6 << 4 |
                                (own->zero_nibbles[group / 2][i] >> group % 2 * 4 & 15));
        }
    } else if (q->scheme == STEPPED) {
        memcpy(step, ((const stepped_record *)record)->step[slice], PANEL_COLUMNS);
    } else if (q->scheme == E2M1) {
        memcpy(step, record, PANEL_COLUMNS);
    } else if (q->scheme == ZERO_POINT) {
        memcpy(zero, record + PANEL_COLUMNS * type_size(q->scale_type), PANEL_COLUMNS);
    }
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

static int64_t stored_columns(const weft_format *format, const code_block *block) {
    return min_i64(CODE_WIDTH, format->layout[HALF_PANELS] * PANEL_COLUMNS - block->column);
}

static line *first_band(const code_panels *panel, const code_block *block) {
    return (line *)panel->codes + block->row / BAND_ROWS * panel->q.bits;
}

void put_codes(const weft_format *format, const code_block *block, void *matrix) {
    const quantization *q = &format->quantization;
    const int64_t rows = min_i64(CODE_DEPTH, q->depth - block->row), apart = record_rows(q);
    const int64_t columns = stored_columns(format, block);
    const int64_t first_record = divide_up(block->row, apart);
    for (int column = 0; column < columns; column += PANEL_COLUMNS) {
        const code_panels panel = panels_from(format, matrix, block->half, block->column + column);
        line *band = first_band(&panel, block);
        for (int row = 0; row < rows; row += BAND_ROWS, band += q->bits) {
            /* The block below comes next, and its lines arrive while it is being read. */
            for (int i = 0; block->row + (int64_t)2 * CODE_DEPTH <= q->depth && i < q->bits; i++)
                __builtin_prefetch(band[CODE_DEPTH / BAND_ROWS * q->bits + i], 1, 2);
            if (q->bits == 4) /* as a constant, for the commonest width */
                put_band(band, 4, &block->codes[row / QUAD_ROWS], column);
            else
                put_band(band, q->bits, &block->codes[row / QUAD_ROWS], column);
        }
        /* A record belongs to the block with its first row, so no two threads write it. */
        uint8_t *record = panel.factors + first_record * panel.record_bytes;
        for (int64_t row = first_record * apart - block->row; row < rows; row += apart) {
            put_record(record, q, block, (int)(row / CODE_SLICE), column);
            record += panel.record_bytes;
        }
    }
}

void get_codes(const weft_format *format, code_block *block, const void *matrix) {
    const quantization *q = &format->quantization;
    const int64_t rows = min_i64(CODE_DEPTH, q->depth - block->row);
    const int64_t columns = stored_columns(format, block);
    if (rows < CODE_DEPTH || columns < CODE_WIDTH)
        *block = (code_block){.half = block->half, .row = block->row, .column = block->column};
    for (int column = 0; column < columns; column += PANEL_COLUMNS) {
        const code_panels panel = panels_from(format, matrix, block->half, block->column + column);
        line *band = first_band(&panel, block);
        for (int row = 0; row < rows; row += BAND_ROWS, band += q->bits)
            get_band(band, q->bits, &block->codes[row / QUAD_ROWS], column);
        for (int row = 0; row < rows; row += CODE_SLICE)
            get_slice(panel.factors + (block->row + row) / record_rows(q) * panel.record_bytes, q,
                      block, row / CODE_SLICE, column);
    }
}
