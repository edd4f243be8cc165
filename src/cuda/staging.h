/* Tensor-core kernels read 16-byte vectors of their own element type. An input that is not stored
 * so is first copied into the workspace; packed weights are such a copy, made once. */
#ifndef WEFT_CUDA_STAGING_H
#define WEFT_CUDA_STAGING_H

#include "cuda/product.h"

/* Packed weights are N rows of K, a gate's halves one after the other. */
enum { PACKED_PITCH = 0 }; /* index into weft_format's layout */

enum { WORKSPACE_ALIGNMENT = 256 };

/* Decides `needs_copy` and `transposed`. */
void choose_layout(const product *x, input *in);

/* The distinct matrices of an operand, which broadcasting makes fewer than the batch's. */
int64_t matrix_count(const batch_shape *batch, const int64_t *batch_stride);

/* The workspace for a copy of the input. */
int64_t copy_bytes(const product *x, const input *in);
/* At least copy_bytes for any layout of no more than `rows` rows, all matrices counted. */
int64_t copy_bytes_bound(arithmetic math, int64_t rows, int64_t k);

/* Whether the input must be copied, now that its address is known. */
bool must_copy(const product *x, const input *in);
/* Copies the inputs that must be, in one launch, and points the product at the copies. */
weft_status stage_inputs(product *x, char *workspace);

/* Elements from one bf16 part of a split input to the next. */
int64_t plane_stride(const product *x, const input *in);

/* The largest stride of which all the batch's are multiples, and in `extent` how many such steps
 * they span. It lets one axis of a tensor map stand for any number of batch axes. */
int64_t common_batch_stride(const batch_shape *batch, const int64_t *batch_stride, int64_t *extent);

void choose_packed_format(weft_format *format);
int64_t packed_offset(const weft_format *format, int64_t k, int64_t column);
weft_status pack_weights(const pack_job *job);

#endif
