/* Hashes of reproducible results, for comparing machines that cannot run in one process. */
#include <inttypes.h>
#include <stdio.h>

#include "checks.h"
#include "reference.h"
#include "support/number.h"

/* "product" lines hold on every device; the others on every CPU. */
static const struct {
    const char *name;
    weft_op_kind activation;
    bool biased, gated;
} epilogues[] = {
    {"product", 0, false, false},
    {"bias", 0, true, false},
    {"relu", WEFT_OP_RELU, true, false},
    {"gelu", WEFT_OP_GELU, true, false},
    {"gelu_tanh", WEFT_OP_GELU_TANH, true, false},
    {"silu", WEFT_OP_SILU, true, false},
    {"sigmoid", WEFT_OP_SIGMOID, true, false},
    {"tanh", WEFT_OP_TANH, true, false},
    {"swiglu", WEFT_OP_SILU, true, true},
    {"geglu", WEFT_OP_GELU, true, true},
};

static trial describe(weft_type type, const int64_t shape[3], int32_t epilogue) {
    trial t = plain_trial(type, shape[0], shape[1], shape[2]);
    t.contents = REALS;
    t.reproducible = true;
    t.variety = 16;
    if (epilogues[epilogue].biased) {
        trial_add_step(&t, weft_scale(2.7)); /* spreads the sums into the activations' tails */
        trial_add_step(&t, weft_add(NULL))->operand.hidden = BATCH_BITS | ROW_BIT;
    }
    const weft_op_kind activation = epilogues[epilogue].activation;
    if (activation)
        trial_add_step(&t, epilogues[epilogue].gated ? weft_gate(activation)
                                                     : weft_make_op(activation, NULL, 0, 0));
    trial_lay_out(&t);
    return t;
}

static outcome print_digest(const subject *s, weft_type type, int32_t epilogue) {
    static const int64_t shapes[][3] = {{1, 67, 700}, {5, 3, 9}, {37, 1, 513}, {29, 71, 300}};
    uint64_t digest = 0;
    for (int32_t i = 0; i < COUNT_OF(shapes); i++) {
        trial t = describe(type, shapes[i], epilogue);
        trial_fill(&t);
        const outcome result = trial_check(&t, s);
        for (int64_t j = 0; result == PASSED && j < t.c.count; j++)
            digest = mix(digest, bits_of(t.result[j]));
        trial_free(&t);
        if (result != PASSED)
            return result == FAILED ? FAILED : failure("%s", weft_last_error());
    }
    printf("%s %s %016" PRIx64 "\n", weft_type_name(type), epilogues[epilogue].name, digest);
    return PASSED;
}

outcome print_digests(const subject *s) {
    for (int32_t i = 0; i < COUNT_OF(epilogues); i++)
        if (print_digest(s, WEFT_F32, i) == FAILED || print_digest(s, WEFT_F64, i) == FAILED)
            return FAILED;
    return PASSED;
}
