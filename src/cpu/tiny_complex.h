/* Complex products for which planning would cost more than the arithmetic: those whose real form
 * fits on the stack, and dot products, which would be all expansion. */
#ifndef WEFT_CPU_TINY_COMPLEX_H
#define WEFT_CPU_TINY_COMPLEX_H

#include "core/problem.h"
#include "cpu/engine.h"

/* Both take the complex problem itself. */
bool is_tiny_complex(const engine *e, const problem *p);
void multiply_tiny_complex(const engine *e, const problem *p);

#endif
