/* Small complex products and triangles. Their copies fit on the stack, so they need no blocks. */
#ifndef WEFT_CPU_ON_STACK_H
#define WEFT_CPU_ON_STACK_H

#include "core/problem.h"
#include "cpu/engine.h"

bool fits_on_stack(const engine *e, const problem *p);
void multiply_on_stack(const engine *e, const problem *p);

/* Both at once, on a problem that it may overwrite. Of that it reads only the sizes, the operands,
 * the batch's rank, the accumulator, the factors, the triangle and `reproducible`. */
bool try_on_stack(const engine *e, problem *p);

#endif
