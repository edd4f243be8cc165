/* A strided matrix in host memory, without its size. */
#ifndef WEFT_CORE_VIEW_H
#define WEFT_CORE_VIEW_H

#include "core/problem.h"
#include "core/types.h"

typedef struct view {
    char *data;
    weft_type type;
    int64_t row_stride, column_stride; /* in elements */
} view;

static inline view matrix_view(const operand *x, const batch_shape *batch, int64_t index) {
    return (view){(char *)x->data + matrix_offset(x, batch, index) * type_size(x->type), x->type,
                  x->row_stride, x->column_stride};
}

static inline view view_from(view v, int64_t row, int64_t column) {
    v.data += (row * v.row_stride + column * v.column_stride) * type_size(v.type);
    return v;
}

static inline view transposed_if(bool condition, view v) {
    return condition ? (view){v.data, v.type, v.column_stride, v.row_stride} : v;
}

/* Whether vector loads can read its rows as they are. */
static inline bool has_plain_rows(view v, weft_type type, int64_t columns) {
    return v.type == type && (v.column_stride == 1 || columns <= 1);
}

#endif
