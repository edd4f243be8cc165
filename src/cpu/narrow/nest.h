/* The loop nest that kernel.h describes. */
#ifndef WEFT_CPU_NARROW_NEST_H
#define WEFT_CPU_NARROW_NEST_H

#include "core/backend.h"

weft_status run_blocking(const problem *p, const offer *chosen);

#endif
