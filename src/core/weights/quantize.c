/* The quantiser: each weight goes to the nearest value that its group's scale allows. Integer
 * scales cover the whole group, so no weight is clipped and none moves by more than half a scale.
 */
#include "core/arithmetic.h"
#include "core/weights/elements.h"
#include "core/weights/source.h"

#include <math.h>

/* From 2^127 on, a weight could round up to infinity. */
enum { TOP_EXPONENTS = 0x7F000000, LARGEST_E2M1_EXPONENT = 2 };

typedef float slice_of_floats[CODE_SLICE][CODE_WIDTH];

static uint32_t bits_of(float value) {
    return load_word(&value);
}

/* The weights of one stored slice, with zeros for its padding. Returns how many rows are real. */
static int32_t load_slice(const code_strip *strip, int64_t stored_row, slice_of_floats to) {
    const int64_t group = stored_row / strip->q->group, within = stored_row % strip->q->group;
    const int64_t first = group * strip->group + within;
    const int64_t left = min_i64(strip->group - within, strip->k - first);
    const int32_t rows = (int32_t)max_i64(min_i64(left, CODE_SLICE), 0);
    if (rows < CODE_SLICE || strip->columns < CODE_WIDTH)
        memset(to, 0, sizeof(slice_of_floats));
    if (rows == 0)
        return 0;
    const view from = view_from(strip->values, first, strip->first_column);
    if (from.row_stride == 1)
        for (int32_t column = 0; column < strip->columns; column++)
            load_floats(transposed_if(true, view_from(from, 0, column)), rows, &to[0][column],
                        CODE_WIDTH);
    else
        for (int32_t row = 0; row < rows; row++)
            load_floats(view_from(from, row, 0), strip->columns, to[row], 1);
    return rows;
}

static void prefetch_slice(const code_strip *strip, int64_t first) {
    const bool runs_down = strip->values.row_stride == 1;
    if (first + CODE_SLICE > strip->k || !(runs_down || strip->values.column_stride == 1))
        return;
    const view lines =
        transposed_if(runs_down, view_from(strip->values, first, strip->first_column));
    for (int32_t line = 0; line < (runs_down ? strip->columns : CODE_SLICE); line++)
        prefetch_bytes(view_from(lines, line, 0).data,
                       (runs_down ? CODE_SLICE : strip->columns) * type_size(lines.type));
}

/* The range of each column's group, widened to hold zero. False if a weight is too large. */
static bool find_ranges(const code_strip *strip, int64_t first_row, float *low, float *high) {
    const int64_t end = min_i64(first_row + strip->q->group, strip->q->depth);
    uint32_t is_too_large = 0;
    for (int64_t stored_row = first_row; stored_row < end; stored_row += CODE_SLICE) {
        slice_of_floats weights;
        prefetch_slice(strip, stored_row + (int64_t)2 * CODE_SLICE);
        load_slice(strip, stored_row, weights);
        for (int32_t row = 0; row < CODE_SLICE; row++) {
            for (int32_t column = 0; column < CODE_WIDTH; column++) {
                const float x = weights[row][column];
                low[column] = x < low[column] ? x : low[column];
                high[column] = x > high[column] ? x : high[column];
                is_too_large |= (bits_of(x) & TOP_EXPONENTS) == TOP_EXPONENTS;
            }
        }
    }
    return !is_too_large;
}

static float round_scale_up(weft_type type, float scale) {
    const float size = fabsf(scale);
    if (type == WEFT_BF16)
        return float_from_bits((bits_of(size) + 0xFFFF) & 0xFFFF0000);
    const uint16_t nearest = narrow_to_f16(size);
    return widen_f16(nearest + (widen_f16(nearest) < size));
}

/* There is one more code below the middle than above it, so the scale's sign gives that one to the
 * side that reaches further. */
static float centred_scale(weft_type type, float low, float high, float middle) {
    const float further = fmaxf(-low, high), nearer = fminf(-low, high);
    const float size = round_scale_up(type, fmaxf(further / middle, nearer / (middle - 0.5F)));
    return high > -low ? -size : size;
}

static bool choose_factors(const code_strip *strip, int64_t row, code_block *block, int32_t slice) {
    float low[CODE_WIDTH] = {0}, high[CODE_WIDTH] = {0};
    if (!find_ranges(strip, row, low, high))
        return false;
    const weft_type type = strip->q->scale_type;
    const float levels = (float)(1 << strip->q->bits);
    for (int32_t column = 0; column < strip->columns; column++) {
        float *scale = &block->scale[slice][column];
        if (strip->q->scheme == E2M1) {
            const uint32_t exponent = bits_of(fabsf(fmaxf(-low[column], high[column]))) >> 23;
            block->step[slice][column] =
                (uint8_t)max_i64((int64_t)exponent - LARGEST_E2M1_EXPONENT, 0);
        } else if (strip->q->scheme == CENTRED) {
            *scale = centred_scale(type, low[column], high[column], levels / 2);
        } else {
            *scale = round_scale_up(type, high[column] / (levels - 1) - low[column] / (levels - 1));
            block->zero[slice][column] = *scale > 0 ? (uint8_t)(0.5F - low[column] / *scale) : 0;
        }
    }
    return true;
}

/* Counts the midpoints that the magnitude has passed; a tie goes to the even code. */
static uint32_t nearest_e2m1(float x) {
    const float size = fabsf(x);
    const int32_t code = (size > 0.25F) + (size >= 0.75F) + (size > 1.25F) + (size >= 1.75F) +
                         (size > 2.5F) + (size >= 3.5F) + (size > 5);
    return (uint32_t)code | bits_of(x) >> 31 << 3;
}

static void encode_slice(const code_strip *strip, int64_t first_row, code_block *block,
                         int32_t slice) {
    const quantization *q = strip->q;
    const int32_t largest = (1 << q->bits) - 1, columns = strip->columns;
    float unit[CODE_WIDTH], offset[CODE_WIDTH];
    for (int32_t column = 0; column < columns; column++) {
        const float scale = block->scale[slice][column];
        const int32_t zero = q->scheme == CENTRED ? largest / 2 + 1 : block->zero[slice][column];
        unit[column] = q->scheme == E2M1
                           ? float_from_bits((254U - block->step[slice][column]) << 23)
                       : scale != 0 ? scale
                                    : 1;
        offset[column] = (float)zero + 0.5F;
    }
    slice_of_floats weights;
    const int32_t rows = load_slice(strip, first_row, weights);
    uint32_t(*quads)[CODE_WIDTH] = &block->codes[slice * CODE_SLICE / 4];
    memset(quads, 0, CODE_SLICE / 4 * sizeof *quads);
    for (int32_t row = 0; row < rows; row++) {
        const float *x = weights[row];
        uint32_t *to = quads[row / 4];
        for (int32_t column = 0; q->scheme == E2M1 && column < columns; column++)
            to[column] |= nearest_e2m1(x[column] * unit[column]) << row % 4 * 8;
        for (int32_t column = 0, count = q->scheme == E2M1 ? 0 : columns; column < count;
             column++) {
            const int32_t code = (int32_t)(x[column] / unit[column] + offset[column]);
            to[column] |= (uint32_t)(code < largest ? code : largest) << row % 4 * 8;
        }
    }
}

bool quantize_block(const code_strip *strip, code_block *block) {
    const int64_t end = min_i64(block->row + CODE_DEPTH, strip->q->depth);
    int32_t slice = 0;
    for (int64_t row = block->row; row < end; row += CODE_SLICE, slice++) {
        if (row % strip->q->group)
            repeat_factors(block, slice);
        else if (!choose_factors(strip, row, block, slice))
            return false;
        encode_slice(strip, row, block, slice);
    }
    return true;
}
