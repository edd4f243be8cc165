/* Tensor-core kernels read 16-byte vectors of their own element type. An input that is not stored
 * so is first copied into the workspace. */
#ifndef WEFT_CUDA_STAGING_H
#define WEFT_CUDA_STAGING_H

#include "cuda/product.h"

enum {
    WORKSPACE_ALIGNMENT = 256,
    MAX_PARTIAL_BYTES = 32 << 20, /* more would leave L2 before it is reduced */
};

/* The contract's limit on scratch: the operands' size, and 64 MB. */
double scratch_limit(const problem *p);
/* Zero strides can describe inputs of any size in no memory at all. */
bool is_beyond_copying(const problem *p);

/* Decides `is_unfit`, `stays` and `transposed` for both inputs. */
void choose_layouts(product *x);

/* Whether it keeps vectors aligned, and fits a tensor map. */
static inline bool is_vector_stride(int64_t bytes) {
    return bytes % VECTOR_BYTES == 0 && bytes < (int64_t)1 << 40;
}

static inline bool needs_copy(const input *in) {
    return in->is_unfit && !in->stays;
}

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

/* A staged input, for a kernel that addresses global memory itself. */
direct_input direct_input_of(const product *x, const input *in);

/* Elements from one bf16 part of a split input to the next. */
int64_t plane_stride(const product *x, const input *in);

/* The largest stride of which all the batch's are multiples, and in `extent` how many such steps
 * they span. It lets one axis of a tensor map stand for any number of batch axes. */
int64_t common_batch_stride(const batch_shape *batch, const int64_t *batch_stride, int64_t *extent);

int64_t padded_pitch(int64_t length, int64_t lines, int64_t size);
/* Completes a job for `matrices` matrices. */
void divide_into_pieces(copy_job *job, int64_t matrices);
weft_status launch_copies(const gpu *g, copy_arguments *copies, weft_type type, void *stream);

#endif
