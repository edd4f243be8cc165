/* Faults that users of other libraries have reported, each with its right value spelled out. Those
 * about processes, stacks and allocation are in tests/contract. */
#include <inttypes.h>

#include "checks.h"
#include "reference.h"
#include "support/number.h"

static void set_all(array *x, double value) {
    for (int64_t i = 0; i < x->count; i++)
        x->values[i] = value;
}

/* Lays out and fills a trial if the subject takes it, with b in either order. */
static bool admit(trial *t, const subject *s) {
    for (int32_t order = 0; order < 2; order++) {
        t->b.storage.transposed = order;
        trial_lay_out(t);
        if (trial_is_accepted(t, s)) {
            trial_fill(t);
            return true;
        }
    }
    return false;
}

/* Checks the trial against the reference and, from element `first` on, against `value`. */
static outcome expect_from(trial *t, const subject *s, int64_t first, double value) {
    outcome result = trial_check(t, s);
    for (int64_t i = first; result == PASSED && i < t->c.count; i++)
        if (t->result[i] != value)
            result = failure("output %" PRId64 " is %.9g, not %.9g", i, t->result[i], value);
    trial_free(t);
    return result;
}

static outcome expect(trial *t, const subject *s, double value) {
    return admit(t, s) ? expect_from(t, s, 0, value) : REFUSED;
}

static outcome expect_reference(trial *t, const subject *s) {
    return expect_from(t, s, t->c.count, 0);
}

static void add_bias(trial *t) {
    trial_add_step(t, weft_add(NULL))->operand.hidden = BATCH_BITS | ROW_BIT;
}

/* Each case starts from a plain trial of its shape. Outputs begin as NaN unless they are read, and
 * on the CPU every operand ends at a guard page. */

static outcome sums_of_ones(trial *t, const subject *s) {
    return expect(t, s, (double)t->k);
}

static outcome only_the_old_output(trial *t, const subject *s) {
    if (t->k)
        trial_add_step(t, weft_scale(0));
    trial_add_step(t, weft_add_output(2));
    if (!admit(t, s))
        return REFUSED;
    set_all(&t->c, 3);
    return expect_from(t, s, 0, 6);
}

static outcome nan_in_the_next_row(trial *t, const subject *s) {
    if (!admit(t, s))
        return REFUSED;
    for (int64_t p = 0; p < t->k; p++)
        t->a.values[t->k + p] = NAN;
    return expect_from(t, s, 2 * t->n, 33);
}

static outcome times_identity(trial *t, const subject *s) {
    if (!admit(t, s))
        return REFUSED;
    for (int64_t i = 0; i < t->a.count; i++)
        t->a.values[i] = (double)((i + 2) % t->a.count + 1); /* 3 4 1 2, if there are four */
    for (int64_t i = 0; i < t->b.count; i++)
        t->b.values[i] = i / t->n == i % t->n;
    return expect_reference(t, s);
}

static outcome reversed_rows(trial *t, const subject *s) {
    t->a.storage.reversed = ROW_BIT;
    return times_identity(t, s);
}

static outcome each_pointer_misaligned(trial *t, const subject *s) {
    add_bias(t);
    outcome result = PASSED;
    for (int32_t i = 0; i < 4 && result == PASSED; i++) {
        array *const arrays[] = {&t->a, &t->b, &t->c, &t->steps[0].operand};
        for (int32_t j = 0; j < COUNT_OF(arrays); j++)
            arrays[j]->storage = (storage){.lead = i == j, .tail = 8};
        result = expect(t, s, 9);
    }
    return result;
}

static outcome padded_output(trial *t, const subject *s) {
    t->b.storage.pitch_multiple = 8;
    t->c.storage = (storage){.pitch_multiple = 512, .tail = 42};
    return sums_of_ones(t, s);
}

static outcome long_sum_into_narrow_output(trial *t, const subject *s) {
    t->c.type = WEFT_BF16;
    trial_add_step(t, weft_add_output(1));
    trial_add_step(t, weft_relu());
    if (!admit(t, s))
        return REFUSED;
    set_all(&t->a, 0x1p-10);
    return expect_from(t, s, 0, 20.5);
}

static outcome sum_beyond_f16(trial *t, const subject *s) {
    t->c.type = WEFT_F32;
    if (!admit(t, s))
        return REFUSED;
    set_all(&t->a, 256);
    set_all(&t->b, 256);
    return expect_from(t, s, 0, 4194304);
}

static outcome small_terms_after_a_large_one(trial *t, const subject *s) {
    t->c.type = WEFT_F32;
    if (!admit(t, s))
        return REFUSED;
    for (int64_t p = 0; p < 128; p++)
        t->a.values[p] = t->b.values[p] = p == 0 ? 256 : 0;
    return expect_from(t, s, 0, 69504);
}

static outcome rows_times_columns(trial *t, const subject *s) {
    if (!admit(t, s))
        return REFUSED;
    for (int64_t i = 0; i < t->m; i++)
        for (int64_t p = 0; p < t->k; p++)
            t->a.values[i * t->k + p] = t->b.values[p * t->n + i] = (double)i;
    return expect_from(t, s, t->c.count - 1, 64 * 32 * 32);
}

static outcome very_tall(trial *t, const subject *s) {
    add_bias(t);
    return expect(t, s, 11);
}

static outcome very_many(trial *t, const subject *s) {
    t->batch[BATCH_AXES - 1] = 70000;
    t->a.hidden = t->b.hidden = t->c.hidden = BATCH_BITS >> 1;
    return sums_of_ones(t, s);
}

/* A22 -= A21 * A12, all within one 4x4 matrix of ones. */
static outcome blocks_of_one_matrix(trial *t, const subject *s) {
    array *whole = &t->c;
    trial_lay_out(t);
    whole->values = host_allocate(whole->count, sizeof(double));
    set_all(whole, 1);
    array_upload(whole, s->device);

    weft_tensor blocks[3];
    for (int32_t i = 0; i < 3; i++) {
        blocks[i] = whole->view;
        blocks[i].shape[0] = blocks[i].shape[1] = 2;
        blocks[i].offset = (const int64_t[]){8, 2, 10}[i];
    }
    const weft_op ops[] = {weft_scale(-1), weft_add_output(1)};
    const weft_options options = {.size = sizeof options,
                                  .ops = ops,
                                  .op_count = COUNT_OF(ops),
                                  .precision = t->precision,
                                  .device = s->device->handle,
                                  .kernel = s->kernel};
    const weft_status status = weft_matmul(&blocks[0], &blocks[1], &blocks[2], &options);
    outcome result = !status                                   ? PASSED
                     : status == WEFT_UNSUPPORTED && s->kernel ? REFUSED
                                                               : failure("%s", weft_last_error());
    array_download(whole, whole->values);
    for (int64_t i = 0; result == PASSED && i < whole->count; i++)
        if (whole->values[i] != (i / 4 >= 2 && i % 4 >= 2 ? -1 : 1))
            result = failure("element %" PRId64 " of the matrix is %g", i, whole->values[i]);
    trial_free(t);
    return result;
}

static const struct {
    outcome (*run)(trial *t, const subject *s);
    int64_t m, n, k;
    bool is_grid_limit; /* large, and hard only for a GPU */
    bool overflows_f16;
} cases[] = {
    {sums_of_ones, .m = 17, 17, 1},
    {only_the_old_output, .m = 2, 2, 2},
    {only_the_old_output, .m = 2, 2, 0},
    {sums_of_ones, .m = 1, 16, 9},
    {nan_in_the_next_row, .m = 32, 32, 33},
    {reversed_rows, .m = 2, 2, 2},
    {each_pointer_misaligned, .m = 8, 8, 8},
    {padded_output, .m = 130, 470, 16},
    {long_sum_into_narrow_output, .m = 4, 4, 20000},
    {blocks_of_one_matrix, .m = 4, 4, 4},
    {sum_beyond_f16, .m = 1, 1, 64},
    {small_terms_after_a_large_one, .m = 1, 1, 4096},
    {times_identity, .m = 7, 13, 13},
    {rows_times_columns, .m = 33, 33, 64, .overflows_f16 = true},
    {sums_of_ones, .m = 32, 32, 32},
    {very_tall, .m = 655360, 10, 10, .is_grid_limit = true},
    {very_many, .m = 2, 2, 2, .is_grid_limit = true},
};

const int32_t hard_case_count = COUNT_OF(cases);

/* Runs the case in every type that the subject takes, whichever it was first reported in. */
outcome check_hard_case(const generator *g, rng *r, int32_t index) {
    (void)r;
    const subject *s = &g->subject;
    if (cases[index].is_grid_limit && (g->scale < 1 || (s->device->is_cpu && s->kernel)))
        return REFUSED;
    outcome overall = REFUSED;
    for (int32_t i = 0; i < g->type_count && g->types[i].a == g->types[i].b; i++) {
        trial t = plain_trial(g->types[i].a, cases[index].m, cases[index].n, cases[index].k);
        t.precision = g->types[i].precision;
        if (cases[index].overflows_f16 && t.c.type == WEFT_F16)
            t.c.type = WEFT_F32;
        const outcome result = cases[index].run(&t, s);
        if (result == FAILED || (result == PASSED && cases[index].is_grid_limit))
            return result;
        if (result == PASSED)
            overall = PASSED;
    }
    return overall;
}
