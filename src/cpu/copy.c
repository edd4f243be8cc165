#include "cpu/copy.h"

#include "core/arithmetic.h"
#include "core/half.h"

#define INLINE static inline __attribute__((always_inline))

INLINE double load_element(const weft_type type, const void *data, int64_t index) {
    switch (type) {
    case WEFT_F64:
        return ((const double *)data)[index];
    case WEFT_F32:
        return ((const float *)data)[index];
    case WEFT_F16:
        return widen_f16(((const uint16_t *)data)[index]);
    default:
        return widen_bf16(((const uint16_t *)data)[index]);
    }
}

INLINE void store_element(const weft_type type, void *data, int64_t index, double value) {
    if (type == WEFT_F64)
        ((double *)data)[index] = value;
    else if (type == WEFT_F32)
        ((float *)data)[index] = (float)value;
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

static void convert(view to, view from, int64_t rows, int64_t columns) {
    if (to.type == WEFT_F32)
        convert_to(WEFT_F32, to, from, rows, columns);
    else if (to.type == WEFT_F64)
        convert_to(WEFT_F64, to, from, rows, columns);
    else if (to.type == WEFT_F16)
        convert_to(WEFT_F16, to, from, rows, columns);
    else
        convert_to(WEFT_BF16, to, from, rows, columns);
}

/* Whether to walk a view along its rows: the way in which its elements lie closer. */
static bool runs_along_rows(view v, int64_t rows, int64_t columns) {
    return rows == 1 || (columns > 1 && abs_i64(v.column_stride) <= abs_i64(v.row_stride));
}

void copy_block(const engine *e, view to, view from, int64_t rows, int64_t columns) {
    const weft_type type = e->routines->type;
    const bool turn = !runs_along_rows(to, rows, columns);
    to = transposed_if(turn, to);
    from = transposed_if(turn, from);
    block_copy block = {turn ? columns : rows, turn ? rows : columns, to.data, from.data,
                        to.row_stride,         from.row_stride};
    const bool plain_target = has_plain_rows(to, type, block.columns);
    if (plain_target && has_plain_rows(from, type, block.columns)) {
        e->routines->copy(&block);
    } else if (plain_target && block.rows > 1 && from.type == type && from.row_stride == 1) {
        block.from_stride = from.column_stride;
        e->routines->transpose(&block);
    } else if (from.row_stride == 1 && block.rows > block.columns) {
        convert(transposed_if(true, to), transposed_if(true, from), block.columns, block.rows);
    } else {
        convert(to, from, block.rows, block.columns);
    }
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
    for (int64_t column = 0; column < columns; column += panel) {
        copy_block(e, to, view_from(from, 0, column), rows, min_i64(panel, columns - column));
        to.data += panel_stride * type_size(to.type);
    }
}
