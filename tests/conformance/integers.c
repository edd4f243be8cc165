/* Products of 8-bit integers over their whole range, which must be exact. */
#include "checks.h"
#include "reference.h"

/* Only Xe has integer kernels, and there the library's own choice may not refuse. */
static bool takes_integers(const subject *s) {
    const weft_tensor input = weft_matrix(NULL, WEFT_S8, 64, 64);
    const weft_tensor output = weft_matrix(NULL, WEFT_S32, 64, 64);
    const weft_options options = {
        .size = sizeof options, .device = s->device->handle, .kernel = s->kernel};
    char text[64];
    return (!s->kernel && strncmp(s->device->name, "xe", 2) == 0) ||
           weft_explain(&input, &input, &output, &options, text, sizeof text) != WEFT_UNSUPPORTED;
}

/* A row of 255 times a column of 127. */
static outcome check_largest_terms(const subject *s, int64_t k, double expected) {
    trial t = plain_trial(WEFT_S8, 1, 1, k);
    t.a.type = WEFT_U8;
    t.c.type = WEFT_S32;
    trial_lay_out(&t);
    trial_fill(&t);
    for (int64_t i = 0; i < k; i++) {
        t.a.values[i] = 255;
        t.b.values[i] = 127;
    }
    outcome result = trial_check(&t, s);
    if (result == PASSED && t.result[0] != expected)
        result = failure("the sum is %.0f, not %.0f", t.result[0], expected);
    trial_free(&t);
    return result;
}

static void make_integer(trial *t, rng *r) {
    t->a.type = one_in(r, 2) ? WEFT_S8 : WEFT_U8;
    t->b.type = WEFT_S8;
    t->contents = INTEGERS;
    if (t->c.type == WEFT_F64 || one_in(r, 3)) {
        t->c.type = WEFT_S32;
        t->step_count = 0;
        t->packing = t->packing ? PACKED : NOT_PACKED;
    }
    for (int32_t i = 0; i < t->step_count; i++)
        if (t->steps[i].operand.type == WEFT_F64)
            t->steps[i].operand.type = WEFT_F32;
}

outcome check_integers(const generator *g, rng *r, int32_t index) {
    static const shape_kind kinds[] = {TILE_EDGES, SEVERAL_RUNS, FEW_ROWS, BATCHED,    MEDIUM,
                                       DEEP,       TINY,         NO_SUMS,  FEW_COLUMNS};
    if (!takes_integers(&g->subject))
        return REFUSED;
    if (index == 0) /* beyond 16 bits */
        return check_largest_terms(&g->subject, 2, 64770);
    if (index == 1) /* beyond 32 */
        return check_largest_terms(&g->subject, 70000, 70000.0 * 255 * 127 - 0x1p32);
    trial t;
    if (!generate_trial(g, r, kinds[index % COUNT_OF(kinds)], make_integer, &t))
        return REFUSED;
    trial_fill(&t);
    const outcome result = trial_check(&t, &g->subject);
    trial_free(&t);
    return result;
}
