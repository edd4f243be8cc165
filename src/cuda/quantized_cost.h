/* Chooses how a kernel for quantised weights runs a product. */
#ifndef WEFT_CUDA_QUANTIZED_COST_H
#define WEFT_CUDA_QUANTIZED_COST_H

#include "cuda/product.h"

/* Returns the estimated seconds. */
double choose_quantized_schedule(const product *x, schedule *result);

#endif
