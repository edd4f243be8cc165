/* Faults that users of other libraries have reported, each with its right value spelled out. Those
 * about processes, stacks and allocation are in tests/contract. */
#include <inttypes.h>

#include "checks.h"
#include "encoding.h"
#include "groups.h"
#include "reference.h"
#include "support/number.h"
#include "weights.h"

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

/* Outputs of one value, up to the element `end`. */
typedef struct run {
    int64_t end;
    double value;
} run;

/* Checks the trial against the reference and, unless it trades accuracy for speed, against runs
 * that reach from element `first` to the last. */
static outcome expect_runs(trial *t, const subject *s, int64_t first, const run *runs,
                           int32_t count) {
    const bool lossy =
        t->precision == WEFT_PRECISION_INT8 || t->precision == WEFT_PRECISION_FAST_FP8;
    outcome result = trial_check(t, s);
    for (int64_t i = first; !lossy && count > 0; runs++, count--)
        for (; result == PASSED && i < runs->end; i++)
            if (t->result[i] != runs->value)
                result =
                    failure("output %" PRId64 " is %.9g, not %.9g", i, t->result[i], runs->value);
    trial_free(t);
    return result;
}

static outcome expect_from(trial *t, const subject *s, int64_t first, double value) {
    return expect_runs(t, s, first, &(run){t->c.count, value}, 1);
}

static outcome expect(trial *t, const subject *s, double value) {
    return admit(t, s) ? expect_from(t, s, 0, value) : REFUSED;
}

static outcome expect_reference(trial *t, const subject *s) {
    return expect_from(t, s, t->c.count, 0);
}

static void add_bias(trial *t) {
    if (t->c.type == WEFT_S32)
        t->c.type = WEFT_F32;
    trial_add_step(t, weft_add(NULL))->operand.hidden = BATCH_BITS | ROW_BIT;
}

/* Each case starts from a plain trial of its shape. Outputs begin as NaN unless they are read, and
 * on the CPU every operand ends at a guard page. */

static outcome sums_of_ones(trial *t, const subject *s) {
    return expect(t, s, (double)t->k);
}

static outcome only_the_old_output(trial *t, const subject *s) {
    if (t->c.type == WEFT_S32)
        t->c.type = WEFT_F32;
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
    for (int64_t i = 0; i < t->b.count; i++)
        t->a.values[i % t->k] = t->b.values[i] = i % t->k == 0 ? 256 : i % t->k >= 128;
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
    array_download(whole, NULL, whole->values);
    for (int64_t i = 0; result == PASSED && i < whole->count; i++)
        if (whole->values[i] != (i / 4 >= 2 && i % 4 >= 2 ? -1 : 1))
            result = failure("element %" PRId64 " of the matrix is %g", i, whole->values[i]);
    trial_free(t);
    return result;
}

static outcome largest_integer_terms(trial *t, const subject *s) {
    if (t->a.type != WEFT_U8 || !admit(t, s))
        return REFUSED;
    set_all(&t->a, 255);
    set_all(&t->b, 127);
    return expect_from(t, s, 0, t->k == 2 ? 64770 : 70000.0 * 255 * 127 - 0x1p32);
}

/* Negating -128, to move a sign from one input to the other, overflows. */
static outcome most_negative_integers(trial *t, const subject *s) {
    if (t->a.type != WEFT_S8 || !admit(t, s))
        return REFUSED;
    set_all(&t->a, -128);
    set_all(&t->b, -128);
    return expect_from(t, s, 0, 64 * 16384);
}

static outcome block_sum_beyond_f16(trial *t, const subject *s) {
    t->c.type = WEFT_F32;
    if (!admit(t, s))
        return REFUSED;
    set_all(&t->a, 4064);
    return expect_from(t, s, 0, 130048);
}

/* Rows (1, 2) and (3, 4) in a batch, and shared weights 5 and 7 with the zero points 1 and 3. The
 * two terms lie in two groups, or the two zero points in two columns. */
static outcome zero_points_under_broadcast(trial *t, const subject *s) {
    array *parts = t->weights.halves[0];
    const bool quantized = t->weights.encoding != 0;
    if (quantized && t->weights.encoding != WEFT_ENCODING_INT4)
        return REFUSED;
    t->batch[BATCH_AXES - 1] = 2;
    t->a.hidden = t->c.hidden = BATCH_BITS >> 1;
    t->weights.group = 16;
    array *zero_points = quantized ? &parts[ZERO_POINTS] : &t->sides[B_SCALING];
    *zero_points = (array){.type = WEFT_U8, .hidden = BATCH_BITS};
    if (!admit(t, s))
        return REFUSED;
    for (int64_t i = 0; i < t->a.count; i++)
        t->a.values[i] = i % 16 ? 0 : 1 + (double)i / 16;
    array *codes = quantized ? &parts[CODES] : &t->b;
    for (int64_t i = 0; i < codes->count; i++)
        codes->values[i] = (quantized ? 2 * i >= codes->count : i % 2) ? 7 : 5;
    for (int64_t i = 0; i < zero_points->count; i++)
        zero_points->values[i] = 2 * i >= zero_points->count ? 3 : 1;
    return expect_runs(t, s, 0, (const run[]){{2, 12}, {4, 28}}, 2);
}

/* Two rows in a batch share b through a stride of 0, but not its zero point, so they must not be
 * folded into one matrix. */
static outcome shared_weights_with_own_zero_points(trial *t, const subject *s) {
    array *zero_points = &t->sides[B_SCALING];
    t->batch[BATCH_AXES - 1] = 2;
    t->a.hidden = t->b.hidden = t->c.hidden = BATCH_BITS >> 1;
    t->b.repeated = 1 << (BATCH_AXES - 1);
    t->b.storage.shares_repeats = true;
    *zero_points = (array){.type = WEFT_S8, .hidden = BATCH_BITS >> 1};
    if (!admit(t, s))
        return REFUSED;
    for (int64_t i = 0; i < zero_points->count; i++)
        zero_points->values[i] = 2 * i < zero_points->count ? -1 : -2;
    return expect_runs(t, s, 0, (const run[]){{t->n, 32}, {2 * t->n, 48}}, 2);
}

/* Every normal fp8 number, once in a and once in b. */
static outcome every_fp8_number(trial *t, const subject *s) {
    outcome result = PASSED;
    t->c.type = WEFT_F32;
    for (int32_t turn = 0; turn < 2 && result == PASSED; turn++) {
        array *numbers = turn ? &t->b : &t->a, *identity = turn ? &t->a : &t->b;
        if (!admit(t, s))
            return REFUSED;
        for (int64_t i = 0; i < 256; i++) {
            const double x = decode_float(numbers->type, (uint16_t)i);
            const bool normal = isfinite(x) && ilogb(x) > -format_of(numbers->type).bias;
            numbers->values[i] = normal ? x : 0;
            identity->values[i] = i / 16 == i % 16;
        }
        result = expect_reference(t, s);
    }
    return result;
}

/* Groups of 0, 8, 8, 0 and 16 rows, with all the weights of group e at e + 1. */
static outcome empty_groups(trial *t, const subject *s) {
    static const double sizes[] = {0, 8, 8, 0, 16};
    make_grouped(t, COUNT_OF(sizes));
    if (t->weights.encoding > WEFT_ENCODING_INT4 || !admit(t, s))
        return REFUSED;
    memcpy(t->sides[GROUP_SIZES].values, sizes, sizeof sizes);
    array *weights = t->weights.encoding ? &t->weights.halves[0][SCALES] : &t->b;
    for (int64_t i = 0; i < weights->count; i++) {
        const int64_t group = i * COUNT_OF(sizes) / weights->count;
        weights->values[i] = (double)group + 1;
    }
    return expect_runs(t, s, 0, (const run[]){{8 * t->n, 32}, {16 * t->n, 48}, {32 * t->n, 80}}, 3);
}

/* More groups than any back end looks at in one go. */
static outcome hundreds_of_groups(trial *t, const subject *s) {
    make_grouped(t, t->m);
    t->contents = INTEGERS;
    if (!admit(t, s))
        return REFUSED;
    for (int64_t i = 0; i < t->m; i++)
        t->sides[GROUP_SIZES].values[i] = (double)(i % 3);
    return expect_reference(t, s);
}

/* Sets of families. Groups have the bits after those. */
enum {
    IN_FLOATS = 1 << FLOATS,
    IN_INT8 = 1 << INT8,
    IN_REQUANTIZED = 1 << REQUANTIZED,
    IN_FP8 = 1 << FP8,
    IN_QUANTIZED = 1 << QUANTIZED,
    WITH_FLOAT_A = IN_FLOATS | IN_FP8 | IN_QUANTIZED,
    UNGROUPED = (1 << FAMILIES) - 1,
    GROUPED = UNGROUPED << FAMILIES,
    EVERYWHERE = UNGROUPED | GROUPED
};

static const struct {
    outcome (*run)(trial *t, const subject *s);
    int64_t m, n, k;
    uint32_t features;
    bool is_grid_limit; /* large, and hard only for a GPU */
    bool overflows_f16;
} cases[] = {
    {sums_of_ones, .m = 17, 17, 1, EVERYWHERE},
    {only_the_old_output, .m = 2, 2, 2, EVERYWHERE},
    {only_the_old_output, .m = 2, 2, 0, EVERYWHERE},
    {sums_of_ones, .m = 1, 16, 9, EVERYWHERE},
    {nan_in_the_next_row, .m = 32, 32, 33, WITH_FLOAT_A | WITH_FLOAT_A << FAMILIES},
    {reversed_rows, .m = 2, 2, 2, UNGROUPED & ~IN_QUANTIZED},
    {each_pointer_misaligned, .m = 8, 8, 8, EVERYWHERE},
    {padded_output, .m = 130, 470, 16, EVERYWHERE},
    {long_sum_into_narrow_output, .m = 4, 4, 20000, IN_FLOATS},
    {blocks_of_one_matrix, .m = 4, 4, 4, IN_FLOATS},
    {sum_beyond_f16, .m = 1, 1, 64, IN_FLOATS | IN_FP8},
    {small_terms_after_a_large_one, .m = 1, 1, 4096, IN_FLOATS | IN_FP8 | IN_FP8 << FAMILIES},
    {times_identity, .m = 7, 13, 13, IN_FLOATS | IN_INT8},
    {rows_times_columns, .m = 33, 33, 64, IN_FLOATS | IN_INT8, .overflows_f16 = true},
    {sums_of_ones, .m = 32, 32, 32, EVERYWHERE},
    {very_tall, .m = 655360, 10, 10, IN_FLOATS | IN_QUANTIZED | IN_FLOATS << FAMILIES,
     .is_grid_limit = true},
    {very_many, .m = 2, 2, 2, IN_FLOATS | IN_INT8, .is_grid_limit = true},
    {largest_integer_terms, .m = 1, 1, 2, IN_INT8},
    {largest_integer_terms, .m = 1, 1, 70000, IN_INT8},
    {most_negative_integers, .m = 3, 3, 64, IN_INT8},
    {block_sum_beyond_f16, .m = 1, 1, 32, IN_QUANTIZED},
    {zero_points_under_broadcast, .m = 1, 2, 32, IN_QUANTIZED | IN_REQUANTIZED},
    {every_fp8_number, .m = 16, 16, 16, IN_FP8},
    {empty_groups, .m = 32, 24, 16, GROUPED},
    {shared_weights_with_own_zero_points, .m = 1, 2, 16, IN_REQUANTIZED},
    {hundreds_of_groups, .m = 300, 8, 16, (IN_FLOATS | IN_INT8) << FAMILIES},
};

const int32_t hard_case_count = COUNT_OF(cases);

/* Whether the subject takes an encoding in which K weights can all be 1, or needs none. */
static bool suits(const generator *g, int32_t encoding, int64_t k) {
    if (g->feature.family != QUANTIZED || encoding == 0)
        return g->feature.family != QUANTIZED && encoding == 0;
    const encoding_facts facts = facts_of((weft_encoding)encoding);
    return g->encodings >> encoding & 1 && facts.ones && (!facts.block || k % facts.block == 0);
}

static outcome run_case(const generator *g, int32_t index, input_types types, int32_t encoding) {
    trial t = usual_trial(g->feature, types, cases[index].m, cases[index].n, cases[index].k);
    if (encoding)
        t.weights = plain_weights((weft_encoding)encoding);
    if (cases[index].overflows_f16 && t.c.type == WEFT_F16)
        t.c.type = WEFT_F32;
    return cases[index].run(&t, &g->subject);
}

/* Runs the case in every type that the subject takes, whichever it was first reported in. */
outcome check_hard_case(const generator *g, rng *r, int32_t index) {
    const subject *s = &g->subject;
    if (!(cases[index].features >> (g->feature.family + g->feature.grouped * FAMILIES) & 1) ||
        (cases[index].is_grid_limit &&
         (g->scale < 1 || (s->device->is_cpu && (s->kernel || g->feature.family != FLOATS)))))
        return REFUSED;

    /* Emulators have time for one type and encoding of the other features, drawn at random. */
    const bool once = cases[index].is_grid_limit ||
                      (g->scale < 1 && (g->feature.family != FLOATS || g->feature.grouped));
    const int32_t encodings = LAST_ENCODING + 1, variants = g->type_count * encodings;
    const int64_t first = g->scale < 1 ? random_between(r, 0, variants - 1) : 0;
    outcome overall = REFUSED;
    for (int64_t turn = first; turn < first + variants; turn++) {
        const input_types types = g->types[turn % variants / encodings];
        const int32_t encoding = (int32_t)(turn % encodings);
        if ((g->feature.family == FLOATS && types.a != types.b) ||
            !suits(g, encoding, cases[index].k))
            continue;
        const outcome result = run_case(g, index, types, encoding);
        if (result == FAILED || (result == PASSED && once))
            return result;
        overall = result == PASSED ? PASSED : overall;
    }
    return overall;
}
