/* The cost model, which chooses a kernel's schedule from the shape and the device's properties. */
#ifndef WEFT_CUDA_COST_H
#define WEFT_CUDA_COST_H

#include "cuda/product.h"

/* The cheapest schedule, and its estimated seconds. */
double choose_schedule(const product *x, schedule *result);

#endif
