/* Activations and conversions over their whole range. The values enter as a tensor added to a
 * product of zeros, so that they reach the epilogue unrounded whatever the kernel's input type. */
#include "checks.h"
#include "reference.h"
#include "support/number.h"

static const weft_op_kind activations[] = {WEFT_OP_RELU, WEFT_OP_GELU,    WEFT_OP_GELU_TANH,
                                           WEFT_OP_SILU, WEFT_OP_SIGMOID, WEFT_OP_TANH};
static const weft_type conversions[][2] = {
    {WEFT_F32, WEFT_F16},  {WEFT_F32, WEFT_BF16}, {WEFT_F16, WEFT_F32}, {WEFT_BF16, WEFT_F32},
    {WEFT_F64, WEFT_F16},  {WEFT_F64, WEFT_BF16}, {WEFT_F64, WEFT_F32}, {WEFT_F16, WEFT_F64},
    {WEFT_BF16, WEFT_F64}, {WEFT_F32, WEFT_S8},   {WEFT_F32, WEFT_U8}};

/* Each activation in f32 and f64, alone and in a gate. */
enum { ACTIVATION_SWEEPS = 4 * COUNT_OF(activations), POINTS = 8192 };

const int32_t sweep_count = ACTIVATION_SWEEPS + COUNT_OF(conversions);

static double random_fraction(rng *r) {
    return (double)(random_bits(r) >> 11) * 0x1p-53;
}

static double activation_input(rng *r, weft_type type, int64_t index) {
    static const double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN};
    if (index < COUNT_OF(specials))
        return specials[index];
    const int widest = type == WEFT_F64 ? 1022 : 126;
    const double signed_fraction = 2 * random_fraction(r) - 1;
    switch (index % 4) {
    case 0: /* the whole range */
        return ldexp(signed_fraction, (int)random_between(r, -widest, widest));
    case 1: /* from where formulas cancel to where exp overflows */
        return ldexp(signed_fraction, (int)random_between(r, -12, 10));
    default: /* where the curves bend */
        return 10 * signed_fraction;
    }
}

/* Ties and their neighbours to past both ends of the range, and values that overflow an s32. */
static double requantizing_input(rng *r, int64_t index) {
    if (index < 64)
        return activation_input(r, WEFT_F32, index);
    return (double)random_between(r, -300, 560) / 2 *
           (1 + (double)random_between(r, -1, 1) * 0x1p-23);
}

/* A value of the narrower type, a tie between two of them, or the nearest thing to a tie. */
static double conversion_input(rng *r, weft_type from, weft_type to, int64_t index) {
    if (is_int8(to))
        return requantizing_input(r, index);
    const weft_type coarse = element_size(from) < element_size(to) ? from : to;
    const weft_type codes = coarse == WEFT_F16 ? WEFT_F16 : WEFT_BF16;
    const int fraction_bits = format_of(codes).fraction_bits;
    const uint16_t infinity = encode_float(codes, INFINITY);
    const uint16_t ends[] = {0, 1, (1 << fraction_bits) - 1, infinity - 1, infinity, 0x7FFF};
    const uint16_t code = index < 64 ? RANDOM_CHOICE(r, ends) : (uint16_t)(random_bits(r) & 0x7FFF);
    double x = decode_float(codes, code);
    if (coarse == from || !isfinite(x))
        return one_in(r, 2) ? x : -x;

    const double spacing = code ? x - decode_float(codes, code - 1) : 0;
    x += (double)random_between(r, 0, 1) * spacing * (to == WEFT_F32 ? 0x1p-17 : 0.5);
    x *= 1 + (double)random_between(r, -1, 1) * (from == WEFT_F64 ? 0x1p-52 : 0x1p-23);
    return one_in(r, 2) ? x : -x;
}

static trial describe_sweep(const generator *g, int32_t index) {
    trial t = usual_trial(g->feature, g->types[0], 0, 0, 8);
    if (index >= ACTIVATION_SWEEPS) {
        trial_add_step(&t, weft_add(NULL))->operand.type =
            conversions[index - ACTIVATION_SWEEPS][0];
        t.c.type = conversions[index - ACTIVATION_SWEEPS][1];
        return t;
    }
    const weft_op_kind activation = activations[index / 4];
    t.c.type = index & 1 ? WEFT_F64 : WEFT_F32;
    trial_add_step(&t, weft_add(NULL));
    trial_add_step(&t, index & 2 ? weft_gate(activation) : weft_make_op(activation, NULL, 0, 0));
    return t;
}

static bool find_shape(const generator *g, trial *t) {
    const int64_t points = 64 * (int64_t)ceil(POINTS * g->scale / 64);
    const int64_t row_counts[] = {points / 64, 1, points};
    for (int32_t i = 0; i < 2 * COUNT_OF(row_counts); i++) {
        t->m = row_counts[i / 2];
        t->n = points / t->m;
        t->b.storage.transposed = i % 2;
        trial_lay_out(t);
        if (trial_is_accepted(t, &g->subject))
            return true;
    }
    return false;
}

outcome check_sweep(const generator *g, rng *r, int32_t index) {
    trial t = describe_sweep(g, index);
    const bool converts = index >= ACTIVATION_SWEEPS;
    /* The other features share these epilogues. */
    if (g->feature.grouped || g->feature.family != (is_int8(t.c.type) ? REQUANTIZED : FLOATS) ||
        !find_shape(g, &t))
        return REFUSED;
    trial_fill(&t);
    memset(t.a.values, 0, t.a.count * sizeof(double));

    /* A gate's second half stays 1. */
    const array *x = &t.steps[0].operand;
    for (int64_t i = 0; i < t.c.count; i++) {
        const double value =
            converts ? conversion_input(r, x->type, t.c.type, i) : activation_input(r, x->type, i);
        x->values[i / t.n * x->size[COLUMN] + i % t.n] = narrow(x->type, value);
    }
    const outcome result = trial_check(&t, &g->subject);
    trial_free(&t);
    return result;
}
