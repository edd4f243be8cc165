/* Operands as the kernels see them: whether block messages can reach one, and copying it to where
 * they can. Packed weights are such a copy, made once. */
#ifndef WEFT_XE_MATRICES_H
#define WEFT_XE_MATRICES_H

#include "xe/kernels/arguments.h"
#include "xe/memory.h"

/* Copies have rows of whole cache lines. */
enum { LINE_BYTES = 64 };

typedef struct matrices {
    cl_mem buffer;
    view layout;
    int64_t rows, columns;
    int64_t second_half; /* the column where that of a gate's b starts; otherwise 0 */
} matrices;

view view_of(const operand *x);
batch_sizes sizes_of(const batch_shape *batch);
matrices matrices_of(const operand *x, int64_t rows, int64_t columns);
matrices activations_of(const problem *p);
matrices shaped_like_output(const problem *p, const operand *x, int64_t columns);
/* The problem's b, plain or packed. */
matrices weights_of(const problem *p);
/* A gate's halves become rows, which need no care, so the result has no `second_half`. */
matrices transposed(matrices x);

weft_status check_matrices(const weft_device *device, const char *name, matrices x,
                           const batch_shape *batch, uint32_t uses);

/* Whether block messages can take every matrix as it lies, given a first one that is aligned. It
 * looks at no address. */
bool has_block_layout(matrices x);
bool starts_aligned(matrices x);
/* Gives an axis of size 1, whose stride means nothing, the stride that a surface wants. */
matrices with_unit_strides(matrices x);

int64_t padded_columns(weft_type type, int64_t columns);
/* Matrices that a batch repeats are copied once. */
int64_t distinct_matrices(const view *layout, const batch_shape *batch);
int64_t copy_bytes(matrices x, const batch_shape *batch);
/* Replaces x by its copy at `offset` bytes into `buffer`, padded with zeros. */
weft_status repitch(const submission *work, matrices *x, const batch_shape *batch, cl_mem buffer,
                    int64_t offset);

void choose_format(weft_format *format);
int64_t packed_offset(const weft_format *format, int64_t k, int64_t column);
weft_status pack_weights(const pack_job *job);

#endif
