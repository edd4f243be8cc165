/* Validates the zero points of integer inputs and the block scales of fp8 ones. */
#ifndef WEFT_CORE_SCALING_H
#define WEFT_CORE_SCALING_H

#include "core/operands.h"

weft_status read_scaling(const matmul_call *call, problem *p);

#endif
