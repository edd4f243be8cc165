#include "cpu/copy.h"

#include "core/arithmetic.h"
#include "core/half.h"
#include "core/macros.h"

#include <math.h>

/* With its exponent moved to an f16's place, an e4m3 is 256 times too small, subnormals included.
 */
INLINE float widen_e4m3(uint8_t bits) {
    const uint32_t magnitude = bits & 0x7FU, nan = magnitude == 0x7F ? 0x7E00 : 0;
    return 256 * widen_f16((uint16_t)((bits & 0x80U) << 8 | magnitude << 7 | nan));
}

INLINE double load_element(const weft_type type, const void *data, int64_t index) {
    switch (type) {
    case WEFT_F64:
        return ((const double *)data)[index];
    case WEFT_F32:
        return ((const float *)data)[index];
    case WEFT_F16:
        return widen_f16(((const uint16_t *)data)[index]);
    case WEFT_S32:
        return ((const int32_t *)data)[index];
    case WEFT_S8:
        return ((const int8_t *)data)[index];
    case WEFT_U8:
        return ((const uint8_t *)data)[index];
    case WEFT_E4M3:
        return widen_e4m3(((const uint8_t *)data)[index]);
    case WEFT_E5M2:
        return widen_f16((uint16_t)(((const uint8_t *)data)[index] << 8));
    default:
        return widen_bf16(((const uint16_t *)data)[index]);
    }
}

/* To the nearest even in any rounding mode, held between `least` and 255 more. NaN becomes 0. */
static uint8_t narrow_to_byte(double value, int32_t least) {
    if (isnan(value))
        return 0;
    const double held = value < least ? least : value > least + 255 ? least + 255 : value;
    const int32_t whole = (int32_t)held;
    const double rest = fabs(held - whole);
    const int32_t away = rest > 0.5 || (rest == 0.5 && whole % 2);
    return (uint8_t)(held < 0 ? whole - away : whole + away);
}

INLINE void store_element(const weft_type type, void *data, int64_t index, double value) {
    if (type == WEFT_F64)
        ((double *)data)[index] = value;
    else if (type == WEFT_F32)
        ((float *)data)[index] = (float)value;
    else if (type == WEFT_S8 || type == WEFT_U8)
        ((uint8_t *)data)[index] = narrow_to_byte(value, type == WEFT_S8 ? INT8_MIN : 0);
    else
        ((uint16_t *)data)[index] = type == WEFT_F16 ? narrow_to_f16(value) : narrow_to_bf16(value);
}

INLINE void convert_row(const weft_type to_type, const weft_type from_type, char *restrict to,
                        int64_t to_step, const char *restrict from, int64_t from_step,
                        int64_t count) {
    const int64_t size = type_size(to_type);
    for (int64_t i = 0; i < count; i++) {
        if (to_type == from_type)
            memcpy(to + i * to_step * size, from + i * from_step * size, (size_t)size);
        else
            store_element(to_type, to, i * to_step, load_element(from_type, from, i * from_step));
    }
}

/* The types are constants here, and so are unit strides, so the compiler can vectorise. */
INLINE void convert_rows(const weft_type to_type, const weft_type from_type, view to, view from,
                         int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++) {
        char *to_row = to.data + row * to.row_stride * type_size(to_type);
        const char *from_row = from.data + row * from.row_stride * type_size(from_type);
        if (to.column_stride == 1 && from.column_stride == 1)
            convert_row(to_type, from_type, to_row, 1, from_row, 1, columns);
        else
            convert_row(to_type, from_type, to_row, to.column_stride, from_row, from.column_stride,
                        columns);
    }
}

INLINE void convert_to(const weft_type to_type, view to, view from, int64_t rows, int64_t columns) {
    if (from.type == WEFT_F32)
        convert_rows(to_type, WEFT_F32, to, from, rows, columns);
    else if (from.type == WEFT_F64)
        convert_rows(to_type, WEFT_F64, to, from, rows, columns);
    else if (from.type == WEFT_F16)
        convert_rows(to_type, WEFT_F16, to, from, rows, columns);
    else
        convert_rows(to_type, WEFT_BF16, to, from, rows, columns);
}

/* Integers and fp8 meet only f32 and their own type. */
static void convert_integers_or_fp8(view to, view from, int64_t rows, int64_t columns) {
    if (to.type == from.type)
        convert_rows(WEFT_U8, WEFT_U8, to, from, rows, columns);
    else if (from.type == WEFT_S32)
        convert_rows(WEFT_F32, WEFT_S32, to, from, rows, columns);
    else if (from.type == WEFT_S8)
        convert_rows(WEFT_F32, WEFT_S8, to, from, rows, columns);
    else if (from.type == WEFT_U8)
        convert_rows(WEFT_F32, WEFT_U8, to, from, rows, columns);
    else if (from.type == WEFT_E4M3)
        convert_rows(WEFT_F32, WEFT_E4M3, to, from, rows, columns);
    else if (from.type == WEFT_E5M2)
        convert_rows(WEFT_F32, WEFT_E5M2, to, from, rows, columns);
    else if (to.type == WEFT_S8)
        convert_rows(WEFT_S8, WEFT_F32, to, from, rows, columns);
    else
        convert_rows(WEFT_U8, WEFT_F32, to, from, rows, columns);
}

static void convert_elements(view to, view from, int64_t rows, int64_t columns) {
    if (is_integer(to.type) || is_integer(from.type) || is_fp8(from.type))
        convert_integers_or_fp8(to, from, rows, columns);
    else if (to.type == WEFT_F32)
        convert_to(WEFT_F32, to, from, rows, columns);
    else if (to.type == WEFT_F64)
        convert_to(WEFT_F64, to, from, rows, columns);
    else if (to.type == WEFT_F16)
        convert_to(WEFT_F16, to, from, rows, columns);
    else
        convert_to(WEFT_BF16, to, from, rows, columns);
}

static void convert(const engine *e, view to, view from, int64_t rows, int64_t columns) {
    const block_copy block = {rows, columns, to.data, from.data, to.row_stride, from.row_stride};
    const bool by_vectors =
        e->routines->convert && to.column_stride == 1 && from.column_stride == 1;
    if (!by_vectors || !e->routines->convert(to.type, from.type, &block))
        convert_elements(to, from, rows, columns);
}

static void transpose(const engine *e, view to, view from, int64_t rows, int64_t columns) {
    e->routines->transpose(
        &(block_copy){rows, columns, to.data, from.data, to.row_stride, from.column_stride});
}

/* From contiguous columns to contiguous rows, where just one side is f32. The other passes through
 * a piece of f32 that has a few of its lines, each some cache lines long. */
static void convert_and_transpose(const engine *e, view to, view from, int64_t rows,
                                  int64_t columns) {
    enum { LINES = 16, LENGTH = 64 };
    _Alignas(CACHE_LINE) float piece[LINES * LENGTH];
    const view lines = {(char *)piece, WEFT_F32, LENGTH, 1};
    const bool widens = to.type == WEFT_F32;
    const int64_t line_count = widens ? columns : rows, length = widens ? rows : columns;
    for (int64_t line = 0; line < line_count; line += LINES) {
        for (int64_t start = 0; start < length; start += LENGTH) {
            const int64_t across = min_i64(LINES, line_count - line);
            const int64_t along = min_i64(LENGTH, length - start);
            if (widens) {
                convert(e, lines, transposed_if(true, view_from(from, start, line)), across, along);
                transpose(e, view_from(to, start, line), transposed_if(true, lines), along, across);
            } else {
                transpose(e, lines, view_from(from, line, start), across, along);
                convert(e, view_from(to, line, start), lines, across, along);
            }
        }
    }
}

/* Whether to walk a view along its rows: the way in which its elements lie closer. */
static bool runs_along_rows(view v, int64_t rows, int64_t columns) {
    return rows == 1 || (columns > 1 && abs_i64(v.column_stride) <= abs_i64(v.row_stride));
}

void copy_block(const engine *e, view to, view from, int64_t rows, int64_t columns) {
    enum { WORTH_TRANSPOSING = 4 };
    const weft_type type = e->routines->type;
    if (to.type == WEFT_S32) /* moving f32 changes no bit */
        to.type = from.type = WEFT_F32;
    const bool turn = !runs_along_rows(to, rows, columns);
    to = transposed_if(turn, to);
    from = transposed_if(turn, from);
    const block_copy block = {turn ? columns : rows, turn ? rows : columns, to.data, from.data,
                              to.row_stride,         from.row_stride};
    const bool plain_target = has_plain_rows(to, type, block.columns);
    const bool crosses = from.row_stride == 1 && block.rows > 1;
    if (plain_target && has_plain_rows(from, type, block.columns))
        e->routines->copy(&block);
    else if (crosses && plain_target && from.type == type)
        transpose(e, to, from, block.rows, block.columns);
    else if (crosses && e->routines->convert && (to.type == type || from.type == type) &&
             to.column_stride == 1 && min_i64(rows, columns) >= WORTH_TRANSPOSING)
        convert_and_transpose(e, to, from, block.rows, block.columns);
    else if (crosses && block.rows > block.columns)
        convert(e, transposed_if(true, to), transposed_if(true, from), block.columns, block.rows);
    else
        convert(e, to, from, block.rows, block.columns);
}

void copy_block_to_panels(const engine *e, view to, int64_t panel_stride, view from, int64_t rows,
                          int64_t columns) {
    const int64_t panel = to.row_stride;
    if (panel == e->panel && to.type == e->routines->type &&
        has_plain_rows(from, to.type, columns)) {
        e->routines->copy_to_panels(
            &(block_copy){rows, columns, to.data, from.data, panel_stride, from.row_stride});
        return;
    }
    /* Rows that are contiguous are read a few at a time, each in order. */
    const int64_t at_once = from.column_stride == 1 && columns > panel ? 16 : rows;
    for (int64_t row = 0; row < rows; row += at_once) {
        view part = view_from(to, row, 0);
        for (int64_t column = 0; column < columns; column += panel) {
            copy_block(e, part, view_from(from, row, column), min_i64(at_once, rows - row),
                       min_i64(panel, columns - column));
            part.data += panel_stride * type_size(to.type);
        }
    }
}
