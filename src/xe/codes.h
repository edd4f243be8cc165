/* Quantised weights on the host, in the layout that kernels/arguments.h describes. */
#ifndef WEFT_XE_CODES_H
#define WEFT_XE_CODES_H

#include "core/backend.h"
#include "xe/kernels/arguments.h"

code_layout layout_of_codes(const weft_format *format);
/* The size of one matrix, in f32s. */
int64_t code_elements(const weft_format *format);

void put_codes(const weft_format *format, const code_block *block, void *matrix);
void get_codes(const weft_format *format, code_block *block, const void *matrix);

/* The terms of a sum. */
static inline int64_t stored_depth(const problem *p) {
    return p->k && is_quantized(p->b_format) ? p->b_format->quantization.depth : p->k;
}

#endif
