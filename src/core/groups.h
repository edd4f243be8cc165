/* Validates the shapes and index vectors of a grouped product. */
#ifndef WEFT_CORE_GROUPS_H
#define WEFT_CORE_GROUPS_H

#include "core/operands.h"

/* Sets m and the groups. */
weft_status read_groups(const matmul_call *call, problem *p, bool gated);

#endif
