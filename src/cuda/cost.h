/* The cost model, which chooses a kernel's schedule from the shape and the device's properties. */
#ifndef WEFT_CUDA_COST_H
#define WEFT_CUDA_COST_H

#include "cuda/product.h"

enum { MIN_SPLIT_DEPTH = 128 }; /* a shallower split saves less than its reduction costs */

/* Completes a schedule whose `shared` and `columns` are set, and whose `splits` is an upper limit.
 */
void complete_schedule(const product *x, schedule *s);

/* The cheapest schedule, and its estimated seconds. */
double choose_schedule(const product *x, schedule *result);

#endif
