/* The bids of the kernels for quantised weights. They run through run.h like any other. */
#ifndef WEFT_CUDA_QUANTIZED_H
#define WEFT_CUDA_QUANTIZED_H

#include "cuda/product.h"
#include "cuda/quantized_arguments.h"

const char *bid_quantized(const kernel *self, const problem *p, offer *result);
weft_status run_quantized(const problem *p, const offer *chosen);
void describe_quantized(const problem *p, const offer *chosen, char *text, size_t capacity);

/* At least the workspace that a copy of a takes, in any problem that is no larger. */
int64_t quantized_copy_bound(const problem *largest);

#endif
