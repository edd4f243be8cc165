/* Learns which input types and precisions a kernel takes, by offering it each in several shapes. */
#include "generate.h"

static bool accepts(const subject *s, input_types types) {
    static const int64_t shapes[][3] = {{256, 256, 256}, {1, 256, 256},     {8, 256, 256},
                                        {256, 1, 256},   {256, 8, 256},     {4, 4, 4},
                                        {16, 16, 8192},  {2048, 2048, 2048}};
    enum { ORDERS = 4, PACKED_SHAPES = 2 };
    trial t = plain_trial(types.a, 0, 0, 0);
    t.b.type = types.b;
    t.precision = types.precision;
    for (int32_t variant = 0; variant <= ORDERS; variant++) {
        /* Packing is dear, so it is tried only for the usual types. */
        t.packing = variant == ORDERS ? PACKED : NOT_PACKED;
        if (t.packing && types.a != types.b && types.a != WEFT_F32)
            break;
        t.b.storage.transposed = variant & 1;
        t.a.storage.transposed = variant & 2;
        t.c.type = variant & 2 ? WEFT_F32 : types.a;
        for (int32_t i = 0; i < (t.packing ? PACKED_SHAPES : COUNT_OF(shapes)); i++) {
            t.m = shapes[i][0];
            t.n = t.packing ? 64 : shapes[i][1];
            t.k = t.packing ? 64 : shapes[i][2];
            trial_lay_out(&t);
            if (trial_is_accepted(&t, s))
                return true;
        }
    }
    return false;
}

generator generator_create(subject s, double scale) {
    static const weft_type types[] = {WEFT_F32, WEFT_F64, WEFT_BF16, WEFT_F16};
    static const weft_precision precisions[] = {WEFT_PRECISION_FULL, WEFT_PRECISION_TF32,
                                                WEFT_PRECISION_SPLIT};
    generator g = {.subject = s, .scale = scale};
    for (int32_t distance = 0; distance < COUNT_OF(types); distance++) {
        for (int32_t p = 0; p < COUNT_OF(precisions); p++) {
            for (int32_t i = 0; i < COUNT_OF(types); i++) {
                const input_types pair = {types[i], types[(i + distance) % COUNT_OF(types)],
                                          precisions[p]};
                const bool applies = p == 0 || pair.a == WEFT_F32 || pair.b == WEFT_F32;
                if (applies && accepts(&s, pair))
                    g.types[g.type_count++] = pair;
            }
        }
    }
    return g;
}
