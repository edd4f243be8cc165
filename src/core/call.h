/* From a caller's tensors and options to a problem. */
#ifndef WEFT_CORE_CALL_H
#define WEFT_CORE_CALL_H

#include "core/operands.h"

/* Validates the call. The problem's batch count is 0 if the output is empty. */
weft_status build_problem(matmul_call *call, problem *p);

#endif
