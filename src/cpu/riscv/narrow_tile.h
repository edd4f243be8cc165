/* RVV's tile for a's lines (narrow/lines.h) by b's panels (narrow/panels.h). A row of sums is a
 * group of two registers: half a panel at 128 bits, and a whole one from 256 on. */
#ifndef WEFT_CPU_RISCV_NARROW_TILE_H
#define WEFT_CPU_RISCV_NARROW_TILE_H

#include "cpu/narrow/lines.h"
#include "cpu/narrow/panels.h"
#include "cpu/narrow/trickle.h"
#include "cpu/riscv/rvv.h"

enum { STRIP_ROWS = 8 };

/* Sums that were cast from one to the other would not stay in registers. */
#ifdef INTEGER_SUMS
typedef vint32m2_t sum_row;
#define SUMS_OF(floats, integers) integers
#else
typedef vec sum_row;
#define SUMS_OF(floats, integers) floats
#endif

/* Adds the products of one of b's lines, from `column` on, and the terms of a that meet it. Those
 * begin at `a` in the first row. The includer defines it. */
INLINE void add_line(int rows, sum_row *const *sums, const char *a, const char *line,
                     int64_t column, size_t lanes);

INLINE void add_floats(const int rows, vec *const *sums, const char *a, vec weights, size_t lanes) {
    UNROLL
    for (int64_t i = 0; i < rows; i++) {
        *sums[i] = __riscv_vfmacc(*sums[i], *(const float *)(a + i * CACHE_LINE), weights, lanes);
    }
}

INLINE void multiply_rows(const weft_type type, const int rows, const strip_product *product) {
    enum { B_LINES = CHUNK / 2 }; /* for each line of a */
    const int64_t a_lines = divide_up(product->block->depth, B_LINES * terms_in_word(type));
    const int64_t a_pitch = product->block->shape->strip * CACHE_LINE;
    const int64_t a_step = type == WEFT_S8 ? WORD : 2 * WORD, columns = product->block->count;
    const size_t lanes = LANES < PANEL_COLUMNS ? PANEL_COLUMNS / 2 : PANEL_COLUMNS;
    const int64_t turns = divide_up(columns, (int64_t)lanes) * a_lines;
    trickle ahead[2] = {start_trickle(product->next_b, turns),
                        start_trickle(product->next_a, turns)};
    for (int64_t column = 0; column < columns; column += (int64_t)lanes) {
        const sum_row zero = SUMS_OF(SPLAT(m2), __riscv_vmv_v_x_i32m2)(0, lanes);
        sum_row s0 = zero, s1 = zero, s2 = zero, s3 = zero, s4 = zero, s5 = zero, s6 = zero,
                s7 = zero;
        sum_row *const sums[STRIP_ROWS] = {&s0, &s1, &s2, &s3, &s4, &s5, &s6, &s7};
        const char *b = product->b.data + column / PANEL_COLUMNS * product->b.stride;
        for (int64_t line = 0; line < a_lines; line++) {
            advance_trickle(&ahead[0]);
            advance_trickle(&ahead[1]);
            const char *a = product->a + line * a_pitch, *end = a + B_LINES * a_step;
            do {
                __asm__("" : "+r"(a), "+r"(b)); /* or the loop is unrolled, and grows eightfold */
                add_line(rows, sums, a, b, column % PANEL_COLUMNS, lanes);
                b += CACHE_LINE;
            } while ((a += a_step) < end);
        }
        UNROLL
        for (int i = 0; i < rows; i++) {
            SUMS_OF(float, int32_t) *to = product->sums;
            to += i * product->sums_stride + column;
            sum_row sum = *sums[i];
            if (product->adds)
                sum = SUMS_OF(__riscv_vfadd, __riscv_vadd)(
                    SUMS_OF(LOAD(m2), __riscv_vle32_v_i32m2)(to, lanes), sum, lanes);
            STORE(to, sum, lanes);
        }
    }
}

/* Not a loop: the sums stay in registers only if the rows are constant from the start. */
INLINE void multiply_as(const weft_type type, const strip_product *product) {
    if (product->rows == 1)
        multiply_rows(type, 1, product);
    else if (product->rows == 2)
        multiply_rows(type, 2, product);
    else if (product->rows == 3)
        multiply_rows(type, 3, product);
    else if (product->rows == 4)
        multiply_rows(type, 4, product);
    else if (product->rows == 5)
        multiply_rows(type, 5, product);
    else if (product->rows == 6)
        multiply_rows(type, 6, product);
    else if (product->rows == 7)
        multiply_rows(type, 7, product);
    else
        multiply_rows(type, STRIP_ROWS, product);
}

/* Widening costs as much as a row, and the engine's rate is that of one register. */
static inline const char *shape_as(weft_type type, const problem *p, const engine *e,
                                   narrow_shape *shape) {
    const char *refusal = dense_type_refusal(p, type, false);
    if (refusal)
        return refusal;
    shape->strip = min_i64(p->m, STRIP_ROWS);
    shape->column_step = PANEL_COLUMNS;
    shape->block_k =
        p->reproducible && type != WEFT_S8 ? REPRODUCIBLE_RUN : slab_depth(type, shape->depth);
    fit_lines(p, type, 2 * type_size(type), shape);
    fit_panels(p, shape);
    shape->term_cycles = (double)(p->m + divide_up(p->m, STRIP_ROWS)) / (double)p->m /
                         (double)min_i64(e->geometry.lanes, PANEL_COLUMNS / 2);
    return NULL;
}

#endif
