/* Learns which types, precisions and encodings of a feature a kernel takes, by offering it each in
 * several shapes. */
#include "encoding.h"
#include "generate.h"
#include "groups.h"
#include "packing.h"
#include "support/number.h"
#include "weights.h"

trial usual_trial(feature f, input_types types, int64_t m, int64_t n, int64_t k) {
    trial t = plain_trial(types.a, m, n, k);
    t.b.type = types.b;
    t.precision = types.precision;
    if (f.family == FP8)
        t.c.type = WEFT_BF16;
    if (f.family == INT8 || f.family == REQUANTIZED)
        t.c.type = f.family == INT8 ? WEFT_S32 : WEFT_S8;
    if (f.grouped)
        make_grouped(&t, 2);
    return t;
}

/* `packed` is NULL or suits the trial's b, whose shape then stays. */
static bool takes_some_shape(const subject *s, trial *t, const weft_tensor *packed) {
    static const int64_t shapes[][3] = {{256, 256, 256},    {1, 256, 256}, {8, 256, 256},
                                        {2048, 2048, 2048}, {256, 1, 256}, {256, 8, 256},
                                        {16, 16, 8192},     {4, 4, 4}};
    enum { SHAPES_BY_ROWS = 4 };
    for (int32_t i = 0; i < (packed ? SHAPES_BY_ROWS : COUNT_OF(shapes)); i++) {
        t->m = shapes[i][0];
        t->n = packed ? t->n : shapes[i][1];
        t->k = packed ? t->k : shapes[i][2];
        trial_lay_out(t);
        if (trial_explain(t, s, packed) != WEFT_UNSUPPORTED)
            return true;
    }
    return false;
}

static bool takes_types(const subject *s, feature f, input_types types) {
    trial t = usual_trial(f, types, 0, 0, 0);
    const weft_type usual_output = t.c.type;
    for (int32_t order = 0; order < 4; order++) {
        t.b.storage.transposed = order & 1;
        t.a.storage.transposed = order & 2;
        t.c.type = order & 2 && f.family != REQUANTIZED ? WEFT_F32 : usual_output;
        if (takes_some_shape(s, &t, NULL))
            return true;
    }
    /* Packing is dear, so it is tried only for the usual types. */
    if (types.a != types.b && types.a != WEFT_F32 && types.a != WEFT_U8)
        return false;
    weft_tensor packed;
    t = usual_trial(f, types, 1, 64, 64);
    trial_lay_out(&t);
    if (pack_stand_in(&t, s->device, &packed))
        return false;
    const bool taken = takes_some_shape(s, &t, &packed);
    weft_pack_free(&packed);
    return taken;
}

/* Pairs of one type come first. */
static int32_t list_pairs(const weft_type *types, int32_t count, const weft_precision *precisions,
                          int32_t precision_count, input_types *list) {
    int32_t listed = 0;
    for (int32_t distance = 0; distance < count; distance++) {
        for (int32_t p = 0; p < precision_count; p++) {
            for (int32_t i = 0; i < count; i++) {
                const input_types pair = {types[i], types[(i + distance) % count], precisions[p]};
                if (p == 0 || is_fp8(pair.a) || pair.a == WEFT_F32 || pair.b == WEFT_F32)
                    list[listed++] = pair;
            }
        }
    }
    return listed;
}

static int32_t list_types(family f, input_types *list) {
    static const weft_type floats[] = {WEFT_F32, WEFT_F64, WEFT_BF16, WEFT_F16};
    static const weft_type fp8[] = {WEFT_E4M3, WEFT_E5M2};
    static const weft_type activations[] = {WEFT_BF16, WEFT_F32, WEFT_F16};
    static const weft_precision of_floats[] = {WEFT_PRECISION_FULL, WEFT_PRECISION_TF32,
                                               WEFT_PRECISION_SPLIT};
    static const weft_precision of_fp8[] = {WEFT_PRECISION_FULL, WEFT_PRECISION_FAST_FP8};
    switch (f) {
    case FLOATS:
        return list_pairs(floats, COUNT_OF(floats), of_floats, COUNT_OF(of_floats), list);
    case FP8:
        return list_pairs(fp8, COUNT_OF(fp8), of_fp8, COUNT_OF(of_fp8), list);
    case QUANTIZED:
        for (int32_t i = 0; i < 2 * COUNT_OF(activations); i++)
            list[i] = (input_types){activations[i / 2], WEFT_F32,
                                    i % 2 ? WEFT_PRECISION_INT8 : WEFT_PRECISION_FULL};
        return 2 * COUNT_OF(activations);
    default:
        list[0] = (input_types){WEFT_S8, WEFT_S8, WEFT_PRECISION_FULL};
        list[1] = (input_types){WEFT_U8, WEFT_S8, WEFT_PRECISION_FULL};
        return 2;
    }
}

static void probe_encoding(generator *g, weft_encoding encoding, int32_t count, bool *taken) {
    weft_tensor packed;
    trial t = usual_trial(g->feature, g->types[0], 1, 64, 256);
    t.weights = plain_weights(encoding);
    t.weights.group *= is_mxfp4(encoding) ? 1 : 4;
    trial_lay_out(&t);
    if (pack_stand_in(&t, g->subject.device, &packed))
        return;
    for (int32_t i = 0; i < count; i++) {
        t.a.type = t.c.type = g->types[i].a;
        t.precision = g->types[i].precision;
        if (takes_some_shape(&g->subject, &t, &packed)) {
            taken[i] = true;
            g->encodings |= 1U << encoding;
        }
    }
    weft_pack_free(&packed);
}

generator generator_create(subject s, feature f, uint32_t encodings, double scale) {
    generator g = {.subject = s, .feature = f, .scale = scale};
    const int32_t count = list_types(f.family, g.types);
    bool taken[COUNT_OF(g.types)] = {0};
    for (int32_t encoding = 1; f.family == QUANTIZED && encoding <= LAST_ENCODING; encoding++)
        if (encodings >> encoding & 1)
            probe_encoding(&g, (weft_encoding)encoding, count, taken);
    for (int32_t i = 0; i < count; i++)
        if (f.family == QUANTIZED ? taken[i] : takes_types(&s, f, g.types[i]))
            g.types[g.type_count++] = g.types[i];

    if (!s.kernel && g.type_count) { /* a device has all of a feature, or none */
        g.type_count = list_types(f.family, g.types);
        g.encodings = encodings;
    }
    return g;
}
