/* The quantiser: each weight goes to the nearest value that its group's scale allows. Integer
 * scales cover the whole group, so no weight is clipped and none moves by more than half a scale.
 */
#include "core/arithmetic.h"
#include "core/weights/elements.h"
#include "core/weights/source.h"

#include <math.h>

/* From here on, a weight could round up to infinity. */
static const float TOO_LARGE = 0x1p127F;
enum { LARGEST_E2M1_EXPONENT = 2 };

typedef float slice_of_floats[CODE_SLICE][CODE_WIDTH];

typedef struct loaded_slice {
    alignas(64) slice_of_floats weights; /* zeros where it is padding */
    int64_t stored_row;
    int32_t rows; /* that are not */
} loaded_slice;

/* A group is read for its range and then for its codes. One of the default size is converted and
 * transposed only once. */
enum { KEPT_SLICES = 128 / CODE_SLICE };

static uint32_t bits_of(float value) {
    return load_word(&value);
}

/* Returns how many rows are not padding. */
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

static const loaded_slice *find_slice(const code_strip *strip, int64_t stored_row,
                                      loaded_slice *kept) {
    loaded_slice *slice = &kept[stored_row / CODE_SLICE % KEPT_SLICES];
    if (slice->stored_row != stored_row) {
        slice->rows = load_slice(strip, stored_row, slice->weights);
        slice->stored_row = stored_row;
    }
    return slice;
}

/* Returns whether it met a NaN. */
static bool widen_ranges(const slice_of_floats weights, float *restrict low, float *restrict high) {
    int32_t nans = 0;
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        float least = low[column], most = high[column];
#pragma GCC unroll 8
        for (int32_t row = 0; row < CODE_SLICE; row += 2) {
            const float x = weights[row][column], y = weights[row + 1][column];
            const float lesser = x < y ? x : y, greater = y > x ? y : x;
            least = least < lesser ? least : lesser;
            most = most > greater ? most : greater;
            nans += isunordered(x, y);
        }
        low[column] = least, high[column] = most;
    }
    return nans;
}

/* The range of each column's group, widened to hold zero. False if a weight is too large. */
static bool find_ranges(const code_strip *strip, int64_t first_row, loaded_slice *kept, float *low,
                        float *high) {
    const int64_t end = min_i64(first_row + strip->q->group, strip->q->depth);
    for (int64_t stored_row = first_row; stored_row < end; stored_row += CODE_SLICE)
        if (widen_ranges(find_slice(strip, stored_row, kept)->weights, low, high))
            return false;
    int32_t too_large = 0;
    for (int32_t column = 0; column < CODE_WIDTH; column++)
        too_large += (low[column] <= -TOO_LARGE) | (high[column] >= TOO_LARGE);
    return !too_large;
}

/* Unlike fmaxf, which has NaN to consider, this is one instruction. */
static float larger(float x, float y) {
    return x > y ? x : y;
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
    const float further = larger(-low, high), nearer = -larger(low, -high);
    const float size = round_scale_up(type, larger(further / middle, nearer / (middle - 0.5F)));
    return high > -low ? -size : size;
}

static bool choose_factors(const code_strip *strip, int64_t row, loaded_slice *kept,
                           code_block *block, int32_t slice) {
    float low[CODE_WIDTH] = {0}, high[CODE_WIDTH] = {0};
    if (!find_ranges(strip, row, kept, low, high))
        return false;
    const weft_type type = strip->q->scale_type;
    const float levels = (float)(1 << strip->q->bits);
    for (int32_t column = 0; column < strip->columns; column++) {
        float *scale = &block->scale[slice][column];
        if (strip->q->scheme == E2M1) {
            const uint32_t exponent = bits_of(fabsf(larger(-low[column], high[column]))) >> 23;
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

/* How a group's weights become codes. Columns of padding get the code 0. */
typedef struct coding {
    float unit[CODE_WIDTH], offset[CODE_WIDTH];
} coding;

static void find_coding(const code_strip *strip, const code_block *block, int32_t slice,
                        coding *to) {
    const quantization *q = strip->q;
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        const float scale = block->scale[slice][column];
        const int32_t zero = q->scheme == CENTRED ? 1 << (q->bits - 1) : block->zero[slice][column];
        to->unit[column] = q->scheme == E2M1
                               ? float_from_bits((254U - block->step[slice][column]) << 23)
                           : scale != 0 ? scale
                                        : 1;
        to->offset[column] = column < strip->columns ? (float)zero + 0.5F : 0;
    }
}

/* Four rows at a time. `mask` keeps the bytes of those that are not padding. */
static void encode_e2m1(const float (*x)[CODE_WIDTH], const coding *how, uint32_t mask,
                        uint32_t *restrict quad) {
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        uint32_t word = 0;
#pragma GCC unroll 4
        for (int32_t row = 0; row < 4; row++)
            word |= nearest_e2m1(x[row][column] * how->unit[column]) << 8 * row;
        quad[column] = word & mask;
    }
}

static void encode_integers(const float (*x)[CODE_WIDTH], const coding *how, int32_t largest,
                            uint32_t mask, uint32_t *restrict quad) {
    for (int32_t column = 0; column < CODE_WIDTH; column++) {
        uint32_t word = 0;
#pragma GCC unroll 4
        for (int32_t row = 0; row < 4; row++) {
            const int32_t code =
                (int32_t)(x[row][column] / how->unit[column] + how->offset[column]);
            word |= (uint32_t)(code < largest ? code : largest) << 8 * row;
        }
        quad[column] = word & mask;
    }
}

static void encode_slice(const quantization *q, const loaded_slice *from, const coding *how,
                         uint32_t (*quads)[CODE_WIDTH]) {
    for (int32_t row = 0; row < CODE_SLICE; row += 4) {
        const int64_t real_rows = min_i64(max_i64(from->rows - row, 0), 4);
        const uint32_t mask = (uint32_t)((UINT64_C(1) << 8 * real_rows) - 1);
        if (q->scheme == E2M1)
            encode_e2m1(&from->weights[row], how, mask, quads[row / 4]);
        else
            encode_integers(&from->weights[row], how, (1 << q->bits) - 1, mask, quads[row / 4]);
    }
}

bool quantize_block(const code_strip *strip, code_block *block) {
    loaded_slice kept[KEPT_SLICES];
    for (int32_t i = 0; i < KEPT_SLICES; i++)
        kept[i].stored_row = -1;
    coding how;
    const int64_t end = min_i64(block->row + CODE_DEPTH, strip->q->depth);
    int32_t slice = 0;
    for (int64_t row = block->row; row < end; row += CODE_SLICE, slice++) {
        const bool starts_group = row % strip->q->group == 0;
        if (!starts_group)
            repeat_factors(block, slice);
        else if (!choose_factors(strip, row, kept, block, slice))
            return false;
        if (starts_group || slice == 0)
            find_coding(strip, block, slice, &how);
        prefetch_slice(strip, row + strip->q->group);
        encode_slice(strip->q, find_slice(strip, row, kept), &how,
                     &block->codes[slice * CODE_SLICE / 4]);
    }
    return true;
}
