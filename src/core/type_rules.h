/* Which types go together, and what they sum in. */
#ifndef WEFT_CORE_TYPE_RULES_H
#define WEFT_CORE_TYPE_RULES_H

#include "core/operands.h"

/* Also checks that the types go together. */
weft_status choose_accumulator(const matmul_call *call, problem *p);

/* Whether the inputs are integers, fp8 or quantised weights, which never meet f64. */
bool has_narrow_inputs(const problem *p);

#endif
