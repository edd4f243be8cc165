/* Runs a product: copies of unfit inputs, the kernel, and the reduction of a split K. */
#ifndef WEFT_CUDA_RUN_H
#define WEFT_CUDA_RUN_H

#include "cuda/product.h"

/* The workspace for the partial sums of `splits` splits. */
int64_t partial_bytes(const product *x, int64_t splits);

tile_grid make_grid(const product *x, const schedule *s);

weft_status run_product(product *x, const schedule *s);

#endif
