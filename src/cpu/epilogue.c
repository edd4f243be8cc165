#include "cpu/epilogue.h"

#include "core/arithmetic.h"
#include "cpu/complex.h"
#include "cpu/copy.h"

/* Each op makes its own pass over a chunk, which stays in L1 with its operand. */
enum { CHUNK_BYTES = 4096, CHUNK_LINES = 16 };

typedef struct chunk_buffer {
    _Alignas(CACHE_LINE) char bytes[CHUNK_BYTES];
} chunk_buffer;

/* Passes run along the output's lines, so that its stores and most operands are contiguous. If
 * those lines are its columns, every view is turned. */
typedef struct chunk {
    const engine *e;
    const problem *p;
    bool turned;
    int64_t batch, row, column; /* in the output */
    int64_t lines, length;
} chunk;

static view operand_view(const chunk *part, const operand *x, int64_t column_shift) {
    const view whole = matrix_view(x, &part->p->batch, part->batch);
    return transposed_if(part->turned, view_from(whole, part->row, part->column + column_shift));
}

static view with_plain_rows(const chunk *part, view v, chunk_buffer *buffer) {
    const weft_type type = part->e->routines->type;
    if (has_plain_rows(v, type, part->length))
        return v;
    const bool one_line = v.row_stride == 0;
    const view plain = {buffer->bytes, type, one_line ? 0 : part->length, 1};
    copy_block(part->e, plain, v, one_line ? 1 : part->lines, part->length);
    return plain;
}

static void apply(const chunk *part, weft_op_kind kind, const double value[2], view x,
                  const view *y) {
    block_pass pass = {.kind = kind,
                       .value = {value[0], value[1]},
                       .rows = part->lines,
                       .columns = part->length,
                       .x = x.data,
                       .x_stride = x.row_stride};
    chunk_buffer buffer;
    if (y) {
        pass.y_is_column = y->column_stride == 0 && y->type == x.type;
        const view plain = pass.y_is_column ? *y : with_plain_rows(part, *y, &buffer);
        pass.y = plain.data;
        pass.y_stride = plain.row_stride;
    }
    part->e->routines->apply(&pass);
}

static void apply_alpha_and_beta(const chunk *part, view x) {
    const problem *p = part->p;
    if (p->alpha != 1)
        apply(part, WEFT_OP_SCALE, (double[2]){p->alpha}, x, NULL);
    if (p->beta != 0) {
        const view old = operand_view(part, &p->c, 0);
        apply(part, WEFT_OP_ADD_OUTPUT, (double[2]){p->beta}, x, &old);
    }
}

static void apply_steps(const chunk *part, int32_t first, int32_t end, view x,
                        int64_t column_shift) {
    for (const epilogue_step *step = part->p->steps + first; step < part->p->steps + end; step++) {
        if (step_has_tensor(step->kind)) {
            const view y = operand_view(part, &step->tensor, column_shift);
            apply(part, step->kind, step->value, x, &y);
        } else {
            apply(part, step->kind, step->value, x, NULL);
        }
    }
}

static void finish_chunk(const chunk *part, const view halves[2], bool scaled) {
    const problem *p = part->p;
    const bool gated = p->gate != NO_GATE;
    chunk_buffer buffers[2];
    view x[2];
    for (int half = 0; half <= gated; half++) {
        x[half] = with_plain_rows(part, halves[half], &buffers[half]);
        if (!scaled)
            apply_alpha_and_beta(part, x[half]);
        apply_steps(part, 0, gated ? p->gate : p->step_count, x[half], half * (p->n / 2));
    }
    if (gated) {
        const epilogue_step *gate = &p->steps[p->gate];
        apply(part, gate->activation, gate->value, x[0], NULL);
        apply(part, WEFT_OP_MUL, gate->value, x[0], &x[1]);
        apply_steps(part, p->gate + 1, p->step_count, x[0], 0);
    }
    const view output = operand_view(part, &p->c, 0);
    if (output.data != x[0].data)
        copy_block(part->e, output, x[0], part->lines, part->length);
}

static void finish_in_order(const engine *e, const problem *p, region where,
                            const finished_sums *sums) {
    if (is_complex(p->c.type)) {
        finish_complex(p, where, sums->halves[0]);
        return;
    }
    const view output =
        view_from(matrix_view(&p->c, &p->batch, where.batch), where.row, where.column);
    const bool in_place = output.data == sums->halves[0].data;
    const bool goes_by_f32 = p->accumulator == WEFT_S32 && type_size(output.type) < 4;
    if (p->step_count == 0 && !goes_by_f32 && (sums->scaled || (p->alpha == 1 && p->beta == 0))) {
        if (!in_place)
            copy_block(e, output, sums->halves[0], where.rows, where.columns);
        return;
    }

    const bool turned = where.columns == 1 || (where.rows > 1 && abs_i64(output.row_stride) <
                                                                     abs_i64(output.column_stride));
    const int64_t lines = turned ? where.columns : where.rows;
    const int64_t length = turned ? where.rows : where.columns;
    /* Sums that lie across the lines are transposed, which takes whole squares of them. */
    const int64_t capacity = CHUNK_BYTES / e->element_size;
    const bool across = transposed_if(turned, sums->halves[0]).column_stride != 1;
    const int64_t longest =
        across ? round_down(capacity / min_i64(lines, CHUNK_LINES), CHUNK_LINES) : capacity;
    const int64_t chunk_length = min_i64(length, longest), chunk_lines = capacity / chunk_length;

    chunk part = {.e = e, .p = p, .turned = turned, .batch = where.batch};
    for (int64_t line = 0; line < lines; line += chunk_lines) {
        for (int64_t start = 0; start < length; start += chunk_length) {
            part.row = where.row + (turned ? start : line);
            part.column = where.column + (turned ? line : start);
            part.lines = min_i64(chunk_lines, lines - line);
            part.length = min_i64(chunk_length, length - start);
            view halves[2];
            for (int half = 0; half <= (p->gate != NO_GATE); half++)
                halves[half] = view_from(transposed_if(turned, sums->halves[half]), line, start);
            finish_chunk(&part, halves, sums->scaled);
        }
    }
}

void finish_region(const engine *e, const problem *p, region where, const finished_sums *sums) {
    if (!is_scattered(p)) {
        finish_in_order(e, p, where, sums);
        return;
    }
    finished_sums of_row = *sums;
    for (int64_t row = 0; row < where.rows; row++) {
        for (int half = 0; half <= (p->gate != NO_GATE); half++)
            of_row.halves[half] = view_from(sums->halves[half], row, 0);
        const int64_t target = p->groups.c_rows[where.row + row];
        finish_in_order(e, p, (region){where.batch, target, where.column, 1, where.columns},
                        &of_row);
    }
}
