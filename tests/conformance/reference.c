#include "reference.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "estimate.h"
#include "support/number.h"
#include "support/random.h"

enum { PUBLISHED_RUN = 256 };

/* The rows of a or the columns of b, with equal ones found so that each sum is formed once. */
typedef struct vectors {
    int64_t *kind; /* of each vector, batch by batch */
    int64_t kind_count;
    double *values; /* k for each kind */
} vectors;

typedef struct reference {
    const trial *trial;
    rounding rounding;
    int64_t k;             /* zero if a and b do not count */
    bool published_order;  /* the sum's bits are prescribed */
    double relative_error; /* of a sum, against the sum of its terms' magnitudes */
    int32_t gate;
    vectors rows, columns;
    estimate *sums; /* by kind of row and kind of column; NULL if too few would recur */
} reference;

static vectors find_vectors(const array *x, bool by_column, int64_t k, int64_t count) {
    vectors found = {.kind = host_allocate(count, sizeof(int64_t)),
                     .values = host_allocate(count * k, sizeof(double))};
    const int64_t slot_count = 2 * count + 1, width = x->size[COLUMN];
    int64_t *slots = host_allocate(slot_count, sizeof(int64_t)); /* a kind plus one */
    for (int64_t i = 0; i < count; i++) {
        double *vector = found.values + found.kind_count * k;
        const int64_t start = by_column ? i / width * width * k + i % width : i * k;
        uint64_t hash = 0;
        for (int64_t p = 0; p < k; p++) {
            vector[p] = x->values[start + (by_column ? p * width : p)];
            hash += mix(bits_of(vector[p]), p);
        }
        int64_t slot = (int64_t)(hash % (uint64_t)slot_count);
        while (slots[slot] &&
               memcmp(found.values + (slots[slot] - 1) * k, vector, k * sizeof(double)) != 0)
            slot = (slot + 1) % slot_count;
        if (!slots[slot])
            slots[slot] = ++found.kind_count;
        found.kind[i] = slots[slot] - 1;
    }
    free(slots);
    return found;
}

static double sum_in_published_order(weft_type type, const double *x, const double *y, int64_t k) {
    double total = 0;
    for (int64_t start = 0; start < k; start += PUBLISHED_RUN) {
        double run = 0;
        for (int64_t p = start; p < k && p < start + PUBLISHED_RUN; p++)
            run = type == WEFT_F64 ? fma(x[p], y[p], run)
                                   : fmaf((float)x[p], (float)y[p], (float)run);
        total = type == WEFT_F64 ? total + run : (float)total + (float)run;
    }
    return total;
}

/* Carries the rounding error of every product and addition: as good as twice f64's precision. */
static double compensated_sum(const double *x, const double *y, int64_t k) {
    double sum = 0, lost = 0;
    for (int64_t p = 0; p < k; p++) {
        const double product = x[p] * y[p], next = sum + product, added = next - sum;
        lost += fma(x[p], y[p], -product) + (sum - (next - added)) + (product - added);
        sum = next;
    }
    return sum + lost;
}

static estimate estimate_sum(const reference *r, const double *x, const double *y) {
    const bool real = r->trial->contents == REALS;
    if (real && r->published_order)
        return (estimate){sum_in_published_order(r->rounding.type, x, y, r->k), 0};
    double sum = 0, magnitude = 0;
    for (int64_t p = 0; p < r->k; p++) {
        sum += x[p] * y[p];
        magnitude += fabs(x[p] * y[p]);
    }
    if (is_8_bit(r->trial->a.type)) {
        const int32_t wrapped = (int32_t)(uint32_t)(int64_t)sum;
        return (estimate){r->trial->c.type == WEFT_S32 ? (double)wrapped : (float)wrapped, 0};
    }
    if (real && r->rounding.type == WEFT_F64)
        sum = compensated_sum(x, y, r->k);
    return (estimate){sum, real ? r->relative_error * magnitude : 0};
}

static estimate sum_at(const reference *r, int64_t row, int64_t column) {
    const int64_t i = r->rows.kind[row], j = r->columns.kind[column];
    if (r->sums)
        return r->sums[i * r->columns.kind_count + j];
    return estimate_sum(r, r->rows.values + i * r->k, r->columns.values + j * r->k);
}

static double relative_error_of_sums(const trial *t, const target *device, const rounding *r) {
    const double unit = r->type == WEFT_F64 ? 0x1p-53 : r->unit;
    /* Tensor cores truncate, both when they align the terms and when they add them. */
    const double roundings = (double)(t->k + 2) * (device->is_cpu ? 1 : 4);
    double error = roundings * unit / (1 - roundings * unit);
    if (r->type == WEFT_F32 && t->precision == WEFT_PRECISION_TF32)
        error += 0x1p-10 * ((t->a.type == WEFT_F32) + (t->b.type == WEFT_F32)) + 0x1p-20;
    if (r->type == WEFT_F32 && t->precision == WEFT_PRECISION_SPLIT)
        error += 32 * unit;
    return error;
}

static int64_t matrix_count(const array *x) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < BATCH_AXES; axis++)
        count *= x->size[axis];
    return count;
}

static reference reference_create(const trial *t, const target *device) {
    const weft_type type = trial_accumulator(t);
    reference r = {.trial = t,
                   .rounding = rounding_of(type),
                   .k = t->a.values ? t->k : 0,
                   .published_order = t->reproducible && t->a.type == type && t->b.type == type &&
                                      t->precision == WEFT_PRECISION_FULL,
                   .gate = trial_gate(t)};
    r.relative_error = relative_error_of_sums(t, device, &r.rounding);
    r.rows = find_vectors(&t->a, false, r.k, matrix_count(&t->a) * t->m);
    r.columns = find_vectors(&t->b, true, r.k, matrix_count(&t->b) * t->b.size[COLUMN]);

    const int64_t width = r.columns.kind_count, pairs = r.rows.kind_count * width;
    if (pairs < t->c.count * (r.gate < 0 ? 1 : 2)) {
        r.sums = host_allocate(pairs, sizeof(estimate));
        for (int64_t i = 0; i < pairs; i++)
            r.sums[i] = estimate_sum(&r, r.rows.values + i / width * r.k,
                                     r.columns.values + i % width * r.k);
    }
    return r;
}

static void reference_free(reference *r) {
    free(r->rows.kind);
    free(r->rows.values);
    free(r->columns.kind);
    free(r->columns.values);
    free(r->sums);
}

/* Where one line of the output finds its inputs. */
typedef struct line_inputs {
    int64_t row, first_column;            /* among the reference's vectors */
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

static void find_inputs(const trial *t, int64_t line, line_inputs *in) {
    in->row = matrix_for_line(t, &t->a, line) * t->m + line % t->m;
    in->first_column = matrix_for_line(t, &t->b, line) * t->b.size[COLUMN];
    for (int32_t i = 0; i < t->step_count; i++) {
        const array *x = has_own_operand(&t->steps[i]) ? &t->steps[i].operand : &t->c;
        int64_t stride[AXES];
        value_strides(x, 0, stride);
        in->operands[i] = x->values ? x->values + line_start(t->c.size, stride, line) : NULL;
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
        if (op->kind == WEFT_OP_ADD_OUTPUT && r->trial->contents == REALS)
            operand.error = (double)r->k / 64 * r->rounding.unit * fabs(operand.value);
        x = estimate_op(&r->rounding, op, x, operand);
    }
    return x;
}

static estimate expected_at(const reference *r, const line_inputs *in, int64_t column) {
    const trial *t = r->trial;
    estimate x = sum_at(r, in->row, in->first_column + column);
    if (r->gate >= 0) {
        estimate second = sum_at(r, in->row, in->first_column + t->n + column);
        second = apply_steps(r, in, t->n + column, second, 0, r->gate);
        x = apply_steps(r, in, column, x, 0, r->gate);
        x = estimate_op(&r->rounding, &t->steps[r->gate].op, x, second);
    }
    return apply_steps(r, in, column, x, r->gate + 1, t->step_count);
}

static outcome compare(const reference *r) {
    const trial *t = r->trial;
    int64_t wrong = 0, first = 0, last = 0;
    estimate first_expected = {0, 0};
    line_inputs in = {0};
    for (int64_t i = 0, line = 0; i < t->c.count; line++) {
        find_inputs(t, line, &in);
        for (int64_t column = 0; column < t->n; column++, i++) {
            const estimate expected = expected_at(r, &in, column);
            if (estimate_allows(expected, t->c.type, t->result[i]))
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
    return failure(
        "%" PRId64 " of %" PRId64 " outputs are wrong; matrix %" PRId64 ", row %" PRId64
        ", column %" PRId64 " is %.17g, not %.17g within %.2g; the last is in row %" PRId64
        ", column %" PRId64,
        wrong, t->c.count, first / t->n / t->m, first / t->n % t->m, first % t->n, t->result[first],
        first_expected.value, first_expected.error, last / t->n % t->m, last % t->n);
}

outcome trial_check(trial *t, const subject *s) {
    outcome result = trial_run(t, s);
    if (result != PASSED || t->c.count == 0)
        return result;
    reference r = reference_create(t, s->device);
    result = compare(&r);
    reference_free(&r);
    if (result == FAILED && !s->verbose)
        trial_print(t);
    return result;
}
