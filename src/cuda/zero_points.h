/* The terms by which zero points correct an integer product: see zero_job. */
#ifndef WEFT_CUDA_ZERO_POINTS_H
#define WEFT_CUDA_ZERO_POINTS_H

#include "cuda/product.h"

int64_t zero_term_bytes(const product *x);
/* At least zero_term_bytes for any problem that is no larger. */
int64_t zero_term_bytes_bound(const problem *largest);

/* Works the terms out from the staged inputs, and points the epilogue at them. */
weft_status prepare_zero_terms(const product *x, char *workspace, epilogue *finish);

#endif
