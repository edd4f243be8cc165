#include "reference.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "groups.h"
#include "sums.h"
#include "support/number.h"

typedef struct reference {
    const trial *trial;
    sums sums;
    int32_t gate;
    row_source *sources; /* NULL unless there are groups */
} reference;

/* Where one line of the output finds its inputs. */
typedef struct line_inputs {
    int64_t row, first_column;            /* of the sums */
    const double *operands[WEFT_MAX_OPS]; /* NULL for a step that reads none */
    int64_t operand_stride[WEFT_MAX_OPS];
} line_inputs;

/* The matrix of x that broadcasting pairs with a line of the output. */
static int64_t matrix_for_line(const trial *t, const array *x, int64_t line) {
    int64_t stride[AXES] = {0}, next = 1;
    for (int32_t axis = BATCH_AXES - 1; axis >= 0; axis--) {
        stride[axis] = x->size[axis] == 1 ? 0 : next;
        next *= x->size[axis];
    }
    return line_start(t->c.size, stride, line);
}

static void find_inputs(const reference *r, int64_t line, line_inputs *in) {
    const trial *t = r->trial;
    const int64_t group = r->sources ? r->sources[line].group : 0;
    in->row =
        r->sources ? r->sources[line].a_row : matrix_for_line(t, &t->a, line) * t->m + line % t->m;
    in->first_column = (group + matrix_for_line(t, &t->b, line)) * t->b.size[COLUMN];
    for (int32_t i = 0; i < t->step_count; i++) {
        const array *x = has_own_operand(&t->steps[i]) ? &t->steps[i].operand : &t->c;
        int64_t stride[AXES];
        value_strides(x, 0, stride);
        const int64_t start = line_start(t->c.size, stride, line) + group * stride[GROUP_AXIS];
        in->operands[i] = x->values ? x->values + start : NULL;
        in->operand_stride[i] = stride[COLUMN];
    }
}

static estimate apply_steps(const reference *r, const line_inputs *in, int64_t column, estimate x,
                            int32_t first, int32_t end) {
    for (int32_t i = first; i < end; i++) {
        const weft_op *op = &r->trial->steps[i].op;
        estimate operand = {0, 0};
        if ((takes_tensor(op->kind) || op->kind == WEFT_OP_ADD_OUTPUT) && in->operands[i])
            operand.value = in->operands[i][column * in->operand_stride[i]];
        /* Blocks of K may be added to the old output one by one, and each addition rounds. */
        if (op->kind == WEFT_OP_ADD_OUTPUT && (r->trial->contents == REALS || x.error > 0) &&
            !is_int8(r->trial->a.type))
            operand.error = (double)r->sums.k / 64 * r->sums.rounding.unit * fabs(operand.value);
        x = estimate_op(&r->sums.rounding, op, x, operand);
    }
    return x;
}

static estimate expected_at(const reference *r, const line_inputs *in, int64_t column) {
    const trial *t = r->trial;
    estimate x = sum_at(&r->sums, in->row, in->first_column + column);
    if (r->gate >= 0) {
        estimate second = sum_at(&r->sums, in->row, in->first_column + t->n + column);
        second = apply_steps(r, in, t->n + column, second, 0, r->gate);
        x = apply_steps(r, in, column, x, 0, r->gate);
        x = estimate_op(&r->sums.rounding, &t->steps[r->gate].op, x, second);
    }
    return apply_steps(r, in, column, x, r->gate + 1, t->step_count);
}

/* An infinite activation may meet a code and its zero point apart, or spoil its block's scale. */
static bool may_be_nan(const reference *r, const line_inputs *in, int64_t column) {
    const int64_t first = in->first_column + column, second = r->gate < 0 ? 0 : r->trial->n;
    return r->trial->weights.encoding && (isinf(sum_at(&r->sums, in->row, first).value) ||
                                          isinf(sum_at(&r->sums, in->row, first + second).value));
}

static outcome compare(const reference *r) {
    const trial *t = r->trial;
    int64_t wrong = 0, first = 0, last = 0;
    estimate first_expected = {0, 0};
    line_inputs in = {0};
    for (int64_t line = 0; line * t->n < t->c.count; line++) {
        if (r->sources && r->sources[line].group == UNREACHED)
            continue; /* trial_run has seen that it is as it was */
        find_inputs(r, line, &in);
        for (int64_t column = 0, i = line * t->n; column < t->n; column++, i++) {
            const estimate expected = expected_at(r, &in, column);
            if (estimate_allows(expected, t->c.type, t->result[i]) ||
                (isnan(t->result[i]) && may_be_nan(r, &in, column)))
                continue;
            if (wrong++ == 0) {
                first = i;
                first_expected = expected;
            }
            last = i;
        }
    }
    if (!wrong)
        return PASSED;
    const int64_t rows = t->c.size[ROW];
    return failure(
        "%" PRId64 " of %" PRId64 " outputs are wrong; matrix %" PRId64 ", row %" PRId64
        ", column %" PRId64 " is %.17g, not %.17g within %.2g; the last is in row %" PRId64
        ", column %" PRId64,
        wrong, t->c.count, first / t->n / rows, first / t->n % rows, first % t->n, t->result[first],
        first_expected.value, first_expected.error, last / t->n % rows, last % t->n);
}

outcome trial_check(trial *t, const subject *s) {
    outcome result = trial_run(t, s);
    if (result != PASSED || t->c.count == 0)
        return result;
    reference r = {t, sums_create(t, s->device), trial_gate(t), find_row_sources(t)};
    result = compare(&r);
    sums_free(&r.sums);
    free(r.sources);
    if (result == FAILED && !s->verbose)
        trial_print(t);
    return result;
}
