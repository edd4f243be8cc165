/* Plain products so brief that planning blocks would cost more than it saves. One call of a kernel
 * does each, or each thread's part of it, after at most two transpositions onto the stack. */
#ifndef WEFT_CPU_TINY_H
#define WEFT_CPU_TINY_H

#include "core/problem.h"
#include "cpu/engine.h"

bool is_tiny(const engine *e, const problem *p);

/* One matrix of the batch of a problem that is_tiny. */
void multiply_tiny(const engine *e, const problem *p, int64_t batch);

#endif
