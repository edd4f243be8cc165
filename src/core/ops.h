/* Validates the chain of ops and turns it into alpha, beta and the epilogue's steps. */
#ifndef WEFT_CORE_OPS_H
#define WEFT_CORE_OPS_H

#include "core/operands.h"

weft_status build_epilogue(const matmul_call *call, problem *p);

#endif
