/* The arguments of weft_matmul from a fuzzer's bytes. */
#ifndef WEFT_TESTS_FUZZ_DRAW_CALL_H
#define WEFT_TESTS_FUZZ_DRAW_CALL_H

#include "draw_weights.h"

typedef struct sizes {
    int64_t m, n, k;
} sizes;

/* It points into itself. */
typedef struct call {
    weft_tensor a, b, c;
    weft_options options;
    weft_op ops[WEFT_MAX_OPS];
    weft_scaling scaling;
    weft_groups groups;
    weights w;
} call;

sizes draw_sizes(input *in);
double draw_factor(input *in);
/* All but ops, scaling and groups. */
weft_options draw_options(input *in);
/* Rarely moves an input into c's memory, where it may or may not share elements with c. */
void draw_aliasing(input *in, weft_tensor *x, const weft_tensor *c);
/* The caller frees `w.packed`. */
void draw_call(input *in, sizes s, call *result);

#endif
