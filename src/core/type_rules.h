/* Which types go together, what they sum in, and what that asks of a device. */
#ifndef WEFT_CORE_TYPE_RULES_H
#define WEFT_CORE_TYPE_RULES_H

#include "core/operands.h"

/* Checks that the types go together, and then that the device has what the problem needs. */
weft_status choose_accumulator(const matmul_call *call, problem *p);
weft_status check_features(const problem *p);

/* Whether the inputs are integers, fp8 or quantised weights, which never meet f64. */
bool has_narrow_inputs(const problem *p);

#endif
