/* Grouped products on the CPU: each group is a plain product, for whichever kernel suits its size.
 * One that scatters keeps `is_grouped` and its part of `c_rows`, for the epilogue. */
#ifndef WEFT_CPU_GROUPS_H
#define WEFT_CPU_GROUPS_H

#include "core/backend.h"

extern const group_runner cpu_groups;

#endif
