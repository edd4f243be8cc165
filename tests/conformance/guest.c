/* What the library's own choice promises on every device, besides the right result. */
#include <pthread.h>

#include "checks.h"
#include "reference.h"
#include "support/number.h"
#include "weights.h"

static trial trial_of(const generator *g, int64_t m, int64_t n, int64_t k) {
    trial t = usual_trial(g->feature, g->types[0], m, n, k);
    if (g->feature.family == QUANTIZED)
        t.weights = plain_weights(WEFT_ENCODING_INT4);
    trial_lay_out(&t);
    return t;
}

/* Returns what the refusal must say, or NULL past the last way. */
static const char *spoil(int32_t way, weft_tensor *a, weft_tensor *b, weft_tensor *c) {
    switch (way) {
    case 0:
        b->shape[0]--;
        return "the inner sizes must match";
    case 1:
        c->shape[1]--;
        return "c is 8x7";
    case 2:
        a->data = NULL;
        return "a is 8x8 but its data is null";
    case 3:
        b->stride[0] = INT64_MAX / 2;
        return "overflow";
    case 4:
        b->type = is_integer(a->type) ? WEFT_F16 : WEFT_S8;
        return weft_type_name(b->type);
    case 5:
        a->data = c->data;
        return "c overlaps a";
    case 6:
        b->data = c->data;
        return "c overlaps b";
    case 7:
        c->stride[0] = 7;
        return "c overlaps itself";
    default:
        return NULL;
    }
}

static outcome bad_input_is_refused(const generator *g) {
    if (g->feature.grouped || (g->feature.family != FLOATS && g->feature.family != INT8))
        return REFUSED;
    const target *device = g->subject.device;
    const weft_options options = {sizeof options, .device = device->handle};
    trial t = trial_of(g, 8, 8, 8);
    trial_fill(&t);
    array_upload(&t.a, device);
    array_upload(&t.b, device);
    array_upload(&t.c, device);
    outcome result = PASSED;
    for (int32_t way = 0; result == PASSED; way++) {
        weft_tensor a = t.a.view, b = t.b.view, c = t.c.view;
        const char *words = spoil(way, &a, &b, &c);
        if (!words)
            break;
        const weft_status status = weft_matmul(&a, &b, &c, &options);
        if (status != WEFT_INVALID || !strstr(weft_last_error(), words))
            result = failure("status %d and \"%s\", not a refusal with \"%s\"", (int)status,
                             weft_last_error(), words);
        else if (!array_is_intact(&t.c))
            result = failure("a refused call changed the output: %s", words);
    }
    trial_free(&t);
    return result;
}

typedef struct caller {
    pthread_t thread;
    const subject *s;
    trial t;
    outcome result;
} caller;

static void *check_once(void *argument) {
    caller *self = argument;
    trial t = self->t;
    trial_fill(&t);
    self->result = trial_check(&t, self->s);
    trial_free(&t);
    return NULL;
}

/* Among the shapes are a split K and inputs that a GPU must copy, which both take scratch. */
static outcome callers_on_small_stacks_share_the_device(const generator *g) {
    static const int64_t shapes[][3] = {{1, 256, 768}, {4, 8, 4096}, {67, 35, 129}};
    caller callers[2 * COUNT_OF(shapes)];
    const bool is_plain = g->feature.family == FLOATS && !g->feature.grouped;
    if ((g->scale < 1 && !is_plain) ||
        (g->feature.family == QUANTIZED && !(g->encodings >> WEFT_ENCODING_INT4 & 1)))
        return REFUSED;
    for (int32_t i = 0; i < COUNT_OF(callers); i++) {
        const int64_t *shape = shapes[i / 2];
        callers[i] = (caller){.s = &g->subject, .t = trial_of(g, shape[0], shape[1], shape[2])};
        callers[i].t.contents = INTEGERS;
        callers[i].t.seed = (uint64_t)i;
        if (i % 2 == 0) /* a driver that compiles a kernel needs a stack of the usual size */
            check_once(&callers[i]);
        if (callers[i].result == FAILED)
            return FAILED;
        callers[i].t.on_small_stack = true;
    }
    for (int32_t i = 0; i < COUNT_OF(callers); i++)
        if (pthread_create(&callers[i].thread, NULL, check_once, &callers[i]))
            give_up("cannot start a thread");
    outcome result = PASSED;
    for (int32_t i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(callers[i].thread, NULL);
        result = callers[i].result == PASSED ? result : FAILED;
    }
    return result;
}

/* A device may remember its choices. These calls differ only in ever stricter options. */
static outcome a_call_is_not_taken_for_an_earlier_one(const generator *g) {
    if (g->feature.family != FLOATS || g->feature.grouped)
        return REFUSED;
    static const int64_t shapes[][3] = {{4, 8, 4096}, {64, 64, 64}};
    outcome result = PASSED;
    for (int32_t i = 0; i < 3 * COUNT_OF(shapes) && result == PASSED; i++) {
        const int64_t *shape = shapes[i / 3];
        caller alone = {.s = &g->subject, .t = plain_trial(WEFT_F32, shape[0], shape[1], shape[2])};
        alone.t.contents = REALS;
        alone.t.precision = i % 3 == 0 ? WEFT_PRECISION_TF32 : WEFT_PRECISION_FULL;
        alone.t.reproducible = i % 3 == 2;
        trial_lay_out(&alone.t);
        check_once(&alone);
        result = alone.result;
    }
    return result;
}

static double byte_count(const array *x) {
    return (double)x->count * (double)element_size(x->type);
}

/* A plan's workspace serves the call at any alignment. The CPU has another bound, which
 * tests/contract holds it to. */
static outcome scratch_stays_within_the_operands(const generator *g) {
    static const int64_t shapes[][3] = {{8191, 8193, 4097}, {1, 65537, 8191},  {17, 15, 16777217},
                                        {4194305, 65, 63},  {65, 1048577, 63}, {1024, 1024, 65536}};
    if (g->subject.device->is_cpu || g->feature.grouped || g->feature.family == QUANTIZED)
        return REFUSED;
    const weft_options options = {sizeof options, .device = g->subject.device->handle};
    for (int32_t i = 0; i < COUNT_OF(shapes) * g->type_count; i++) {
        const int64_t *shape = shapes[i % COUNT_OF(shapes)];
        trial t =
            usual_trial(g->feature, g->types[i / COUNT_OF(shapes)], shape[0], shape[1], shape[2]);
        trial_lay_out(&t);
        weft_plan *plan = NULL;
        if (weft_plan_create(&t.a.view, &t.b.view, &t.c.view, &options, &plan))
            return failure("%s", weft_last_error());
        const double bytes = (double)weft_plan_workspace_size(plan);
        const double bound = byte_count(&t.a) + byte_count(&t.b) + byte_count(&t.c) + 0x1p26;
        weft_plan_free(plan);
        if (bytes > bound) {
            trial_print(&t);
            return failure("a workspace of %.0f bytes, where the bound is %.0f", bytes, bound);
        }
    }
    return PASSED;
}

static outcome (*const cases[])(const generator *g) = {
    bad_input_is_refused, callers_on_small_stacks_share_the_device,
    a_call_is_not_taken_for_an_earlier_one, scratch_stays_within_the_operands};

const int32_t guest_case_count = COUNT_OF(cases);

outcome check_guest(const generator *g, rng *r, int32_t index) {
    (void)r;
    return g->subject.kernel ? REFUSED : cases[index](g);
}
