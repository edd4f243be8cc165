/* Runs a product: copies of unfit inputs, the kernel, and the reduction of a split K. */
#ifndef WEFT_CUDA_RUN_H
#define WEFT_CUDA_RUN_H

#include "cuda/product.h"

weft_status run_product(product *x, const schedule *s);

#endif
