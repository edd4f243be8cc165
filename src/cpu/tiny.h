/* Plain products that lie in L1, where planning blocks would cost more than the arithmetic. One
 * call of a kernel does each, after at most a transposition onto the stack. */
#ifndef WEFT_CPU_TINY_H
#define WEFT_CPU_TINY_H

#include "core/problem.h"
#include "cpu/engine.h"

bool is_tiny(const engine *e, const problem *p);

/* One matrix of the batch of a problem that is_tiny. */
void multiply_tiny(const engine *e, const problem *p, int64_t batch);

/* Lets cpu_shortcut work from now on. */
void open_shortcut(void);

#endif
