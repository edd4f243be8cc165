#include "cpu/narrow/zero_points.h"

#include "cpu/narrow/panels.h"
#include "cpu/narrow/row_sums.h"

static bool has_zero_points(const problem *p, const operand *side) {
    return p->scaling.kind == ZERO_POINTS && side->type;
}

static uint32_t zero_point(view points, int64_t row, int64_t column) {
    const void *at = view_from(points, row, column).data;
    return (uint32_t)(points.type == WEFT_S32  ? *(const int32_t *)at
                      : points.type == WEFT_S8 ? *(const int8_t *)at
                                               : *(const uint8_t *)at);
}

void gather_column_terms(const input_block *block, int64_t batch, column_terms terms) {
    const problem *p = block->p;
    const size_t bytes = (size_t)block->count * sizeof(uint32_t);
    if (block->k == 0) {
        memset(terms.sums, 0, bytes);
        memset(terms.zero_points, 0, bytes);
        if (p->b_format)
            memcpy(terms.sums,
                   packed_column_sums(p->b_format, block->b.data, block->half) + block->first,
                   bytes);
    }
    if (block->k == 0 && has_zero_points(p, &p->scaling.b)) {
        const view points = matrix_view(&p->scaling.b, &p->batch, batch);
        const int64_t first = block->half * (p->n / 2) + block->first;
        for (int64_t column = 0; column < block->count; column++)
            terms.zero_points[column] = zero_point(points, 0, first + column);
    }
    if (!p->b_format && (block->shape->a_bias || has_zero_points(p, &p->scaling.a)))
        add_row_sums(terms.sums, transposed_if(true, unpacked_block(block)), block->count,
                     block->depth);
}

static void subtract_multiple(uint32_t *restrict sums, const uint32_t *restrict terms,
                              uint32_t factor, int64_t count) {
    if (factor == 128) /* a kernel's own bias, and multiplying is slow in x86's base ISA */
        for (int64_t i = 0; i < count; i++)
            sums[i] -= 128 * terms[i];
    else if (factor)
        for (int64_t i = 0; i < count; i++)
            sums[i] -= factor * terms[i];
}

void correct_sums(const input_block *block, int64_t batch, column_terms terms, int64_t row,
                  int64_t rows, view sums) {
    const problem *p = block->p;
    const bool by_row = has_zero_points(p, &p->scaling.a);
    const bool by_column = has_zero_points(p, &p->scaling.b);
    const view points = by_row ? matrix_view(&p->scaling.a, &p->batch, batch) : (view){0};
    uint32_t row_sums[MOST_STRIP_ROWS] = {0};
    if (by_column)
        add_row_sums(row_sums, view_from(block->a, row, 0), rows, p->k);
    for (int64_t i = 0; i < rows; i++) {
        uint32_t *line = (uint32_t *)view_from(sums, i, 0).data;
        const uint32_t x = by_row ? zero_point(points, row + i, 0) : 0;
        subtract_multiple(line, terms.sums, x + (uint32_t)block->shape->a_bias, block->count);
        if (by_column)
            subtract_multiple(line, terms.zero_points, row_sums[i] - (uint32_t)p->k * x,
                              block->count);
    }
}
