/* The launches of the kernels for quantised weights, and their shared memory. */
#ifndef WEFT_CUDA_QUANTIZED_LAUNCH_H
#define WEFT_CUDA_QUANTIZED_LAUNCH_H

#include "cuda/product.h"
#include "cuda/quantized_arguments.h"

/* Hopper's thin tile does, and chooses among decoders of its own. */
static inline bool scales_sums(const product *x) {
    return x->kernel->family == FAMILY_WGMMA && x->kernel->code->rows == THIN_ROWS;
}

/* Small tiles leave room for a second block, so that the next kernel's can fill its ring early. */
static inline int32_t residents_of(const product *x) {
    return x->kernel->code->rows >= FULL_ROWS ? 1 : 2;
}

decoder_kind decoder_for(const product *x);
/* See coded_weights. */
bool decodes_by_lines(const product *x);

int32_t mma_shared_bytes(const product *x);

/* The workspace for a copy of a in the order of b's stored rows; 0 if none is made. */
int64_t reorder_bytes(const product *x);
/* Makes that copy, if any, and points the product at it. */
weft_status reorder_activations(product *x, char *workspace);

weft_status launch_quantized(const product *x, const schedule *s, const epilogue *finish);

#endif
