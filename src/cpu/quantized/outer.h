/* The f32 outer kernel on staged activations and decoded weights, as part of a narrow kernel. */
#ifndef WEFT_CPU_QUANTIZED_OUTER_H
#define WEFT_CPU_QUANTIZED_OUTER_H

#include "cpu/narrow/kernel.h"

/* Sets all but the cost of decoding. */
void shape_for_outer(const problem *p, const engine *e, narrow_shape *shape);
void multiply_by_outer(const strip_product *product);

#endif
