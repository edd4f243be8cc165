/* What all kernels for quantised weights ask of their operands, whatever the ISA. */
#ifndef WEFT_CPU_QUANTIZED_OPERANDS_H
#define WEFT_CPU_QUANTIZED_OPERANDS_H

#include "core/arithmetic.h"
#include "cpu/narrow/kernel.h"
#include "cpu/quantized/layout.h"

static inline code_panels panels_of(const input_block *block) {
    return panels_from(block->p->b_format, block->b.data, block->half, block->first);
}

/* The codes of a block, for prefetching. Kernels find them again through panels_of. */
panel_set locate_codes(const input_block *block);

/* Rows of a strip of a in f32, as they meet `depth` stored rows of the weights. Both positions
 * count from the strip's start, and whatever lies beyond its depth is 0. */
void read_activations(const input_block *strip, int64_t row, int64_t rows, int64_t k, int64_t depth,
                      float *to, int64_t stride);

/* Floats from one staged row to the next: an odd number of cache lines, so as to share no set. */
static inline int64_t staged_stride(int64_t depth) {
    return (divide_up(depth, CODE_SLICE) | 1) * CODE_SLICE;
}

/* Stages a strip in f32, padded to whole slices. */
void stage_floats(const input_block *strip, char *to);

/* The least multiple of CODE_DEPTH that cuts the depth into as few blocks as `most` rows would. */
int64_t even_block_depth(int64_t depth, int64_t most);

#endif
