/* From a caller's tensors and options to a problem. */
#ifndef WEFT_CORE_CALL_H
#define WEFT_CORE_CALL_H

#include "core/tensor.h"

typedef struct matmul_call {
    const weft_tensor *a, *b, *c;
    const weft_options *options; /* of today's size */
    bool will_run;               /* otherwise data pointers are not looked at */
    bool may_be_complex;         /* all three tensors have one type, and the caller sees to it */

    /* Found on the way. */
    byte_range c_range;
    int32_t batch_rank; /* the sums' axes before their rows and columns */
    int32_t sums_rank;  /* c's, and one more for groups */
} matmul_call;

/* Validates the call. The problem's batch count is 0 if the output is empty. */
weft_status build_problem(matmul_call *call, problem *p);

/* The rest are build_problem's parts. */

/* Checks that the types go together, and then that the device has what the problem needs. */
weft_status choose_accumulator(const matmul_call *call, problem *p);
weft_status check_features(const problem *p);

/* Whether the inputs are integers, fp8 or quantised weights, which never meet f64. */
bool has_narrow_inputs(const problem *p);

/* Checks a grouped call's shapes, and sets m and the groups. */
weft_status read_groups(const matmul_call *call, problem *p, bool gated);
weft_status read_scaling(const matmul_call *call, problem *p);

/* Turns the ops into alpha, beta and steps. */
weft_status build_epilogue(const matmul_call *call, problem *p);

/* a, b or c, or a tensor that is broadcast against it. */
void read_a_shaped(const matmul_call *call, const weft_tensor *tensor, operand *x);
void read_b_shaped(const matmul_call *call, const weft_tensor *tensor, operand *x);
void read_output_shaped(const matmul_call *call, const weft_tensor *tensor, operand *x);

/* Checks that an input has data and shares none of it with c. */
weft_status check_input(const matmul_call *call, const problem *p, const char *name,
                        const weft_tensor *input, byte_range range);

#endif
