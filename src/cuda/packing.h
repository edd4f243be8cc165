/* Packed weights are the copy that staging.h describes, made once: N rows of K, a gate's halves one
 * after the other. For mma.sync, the rows of s8 weights are in the interleaved reorder. */
#ifndef WEFT_CUDA_PACKING_H
#define WEFT_CUDA_PACKING_H

#include "cuda/gpu.h"

enum { PACKED_PITCH, PACKED_REORDERED_BY }; /* indices into weft_format's layout */

void choose_packed_format(weft_format *format);
int64_t packed_offset(const weft_format *format, int64_t k, int64_t column);
weft_status pack_weights(const pack_job *job);

#endif
